"""What each follower of a flock has last heard, over a link of ten broadcasts a second that delays and loses them."""

import numpy as np

from uav_rl_control.formation.state import DECISION_S
from uav_rl_control.formation.tracks import Track
from uav_rl_control.geometry.arrays import Mask
from uav_rl_control.sim.flock import TICK_S, TICKS, Flock


class FlockRadio:
    """Arrays run by sender, follower and episode. Only the first few aircraft need be listened to."""

    def __init__(self, flock: Flock, rng: np.random.Generator, senders: int, everyone: Track) -> None:
        self._flock, self._rng, self._senders = flock, rng, slice(senders)
        aircraft, episodes = flock.yaw_rad.shape
        self._shape = senders, aircraft - 1, episodes
        self._heard = Track(*(np.broadcast_to(each[:senders, None], self._shape) for each in everyone))
        self._earlier: tuple[np.ndarray, ...] = ()
        self._cells = np.arange(senders * episodes).reshape(senders, 1, episodes)
        self._delay = np.rint(flock.conditions.link_delay_s / TICK_S).astype(int)

    @property
    def heard(self) -> Track:
        conditions, heard = self._flock.conditions, self._heard
        command = heard.command_rad.copy()
        command[0] = np.where(conditions.shares_command, command[0], np.nan)
        unnoticed_s = (1 - conditions.gps_time) * self._delay * TICK_S
        return heard._replace(command_rad=command, age_s=np.maximum(heard.age_s - unnoticed_s, 0.0))

    def listen(self, everyone: Track, down: Mask | bool = False) -> None:
        """Call after each step. A link that is down loses the whole second."""
        latest = self._flock.ticks(self._senders)
        missed = self._rng.geometric(1 - self._flock.conditions.link_loss, self._shape) - 1
        back = self._delay + missed
        kept = [np.concatenate(pair) for pair in zip(self._earlier, latest, strict=True)] if self._earlier else latest
        arrived = (missed < TICKS) & (back < len(kept[0])) & np.logical_not(down)
        cells = np.maximum(len(kept[0]) - 1 - back, 0) * self._cells.size + self._cells
        slow = (each[self._senders, None] for each in everyone[len(kept) : -1])
        fresh = *(each.take(cells) for each in kept), *slow, back * TICK_S
        old = self._heard._replace(age_s=self._heard.age_s + DECISION_S)
        self._heard = Track(*(np.where(arrived, *pair) for pair in zip(fresh, old, strict=True)))
        self._earlier = latest
