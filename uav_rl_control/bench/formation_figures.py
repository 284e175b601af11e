"""The formation paper's Figures 6 to 10, from a model of its controller."""

import numpy as np
from numpy.typing import ArrayLike
from plotly.colors import qualitative
from plotly.subplots import make_subplots

from uav_rl_control.formation.q_network import QNetwork
from uav_rl_control.formation.state import DECISION_S
from uav_rl_control.geometry.arrays import wrap
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.settings.model_file import Model
from uav_rl_control.sim.conditions import paper_model
from uav_rl_control.sim.flock import EPISODE_STEPS
from uav_rl_control.training.formation_env import BENCHMARK, PaperEpisodes

_EPISODES = 2000
_NAMES = ("leader", "follower 1", "follower 2")
_PANELS = (
    ("Figure 6: average reward in training (Eq. 14), exploring included", "episodes", "reward"),
    ("Figure 7a: paths", "east (m)", "north (m)"),
    ("Figure 7b: from the leader, east (solid) and north (dotted)", "time (s)", "m"),
    ("Figure 8: distance to the leader, and between the followers", "time (s)", "m"),
    ("Figure 9: heading, from the leader's first", "time (s)", "°"),
    ("Figure 10: roll (solid) and its command (dotted)", "time (s)", "°"),
)


def page(model: Model) -> str:
    """As in the paper, Figures 7 to 10 show the episode with the highest reward. The title gives the mean beside it."""
    mission = load_mission("paper_formation")
    plane, band_m = mission.airframe, mission.scenario.band_m
    network, rng = QNetwork(model, "paper", plane, band_m), np.random.default_rng([0, BENCHMARK])
    episodes = PaperEpisodes(paper_model(plane), band_m, rng, ("join",), 2, _EPISODES)
    flock, steps, rewards = episodes.flock, [], np.zeros(_EPISODES)
    for _ in range(EPISODE_STEPS):
        command = network.decide(episodes.observe())
        steps.append([flock.position_m, flock.yaw_rad, flock.roll_rad, [flock.command_rad[0], *command.roll_rad]])
        rewards += episodes.step(command)[1].mean(axis=0) / EPISODE_STEPS
    position, *angles = np.transpose(np.array(steps)[..., rewards.argmax()], (1, 2, 0))
    yaw, roll, commanded = np.real(angles)
    time_s, offset = DECISION_S * np.arange(EPISODE_STEPS), position - position[0]

    figure = make_subplots(3, 2, subplot_titles=[title for title, _, _ in _PANELS], vertical_spacing=0.1)

    def draw(panel: int, x: ArrayLike, y: ArrayLike, who: int, dash: str = "solid", shape: str = "linear") -> None:
        line = {"color": qualitative.D3[who], "dash": dash, "shape": shape}
        name = (*_NAMES, "between the followers", "training")[who]
        place = {"row": 1 + panel // 2, "col": 1 + panel % 2}
        figure.add_scatter(x=x, y=y, line=line, name=name, mode="lines", showlegend=panel == 1 or who == 3, **place)
        figure.update_xaxes(title_text=_PANELS[panel][1], **place).update_yaxes(title_text=_PANELS[panel][2], **place)

    curve = model.array("learning_curve", None, 2)
    draw(0, curve[:, 0], curve[:, 1], 4)
    for who in range(len(_NAMES)):
        draw(1, position[who].real, position[who].imag, who)
        draw(4, time_s, np.degrees(np.unwrap(wrap(yaw[who]))), who)
        draw(5, time_s, np.degrees(roll[who]), who)
        draw(5, time_s, np.degrees(commanded[who]), who, "dot", "hv")
        if who:
            draw(2, time_s, offset[who].real, who)
            draw(2, time_s, offset[who].imag, who, "dot")
            draw(3, time_s, np.abs(offset[who]), who)
    draw(3, time_s, np.abs(position[1] - position[2]), 3)
    figure.add_hrect(*band_m, row=2, col=2, fillcolor="green", opacity=0.1, line_width=0)
    figure.update_yaxes(scaleanchor="x2", row=1, col=2)
    title = (
        f"The best of {_EPISODES} join episodes earns {rewards.max():.2f} a step; their mean is {rewards.mean():.2f}"
    )
    return figure.update_layout(title=title, height=1100, template="plotly_white").to_html(
        config={"displaylogo": False}
    )
