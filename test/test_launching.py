"""Plans for real PX4, against an install that is only the right files."""

import sys
from xml.etree import ElementTree

import pytest
from processes import mentioning
from pymavlink.dialects.v20 import common

from uav_rl_control.launching import px4_install, sitl
from uav_rl_control.launching.debrief import debrief
from uav_rl_control.launching.plan import Plan
from uav_rl_control.launching.process import Tool
from uav_rl_control.launching.runner import Running, fly
from uav_rl_control.launching.simulation import plan_flight
from uav_rl_control.settings.launch import LaunchOptions
from uav_rl_control.settings.schema import InputError
from uav_rl_control.sim.sih import SihTruth
from uav_rl_control.sim.simulate import simulate


@pytest.fixture
def install(tmp_path, monkeypatch):
    root, programs = tmp_path / "PX4", tmp_path / "bin"
    airframes = [
        f"etc/init.d-posix/airframes/{name}" for name in ("4001_gz_x500", "4003_gz_rc_cessna", "10040_sihsim_quadx")
    ]
    models = [f"share/gz/models/{name}/model.sdf" for name in ("x500", "rc_cessna")]
    for path in [
        *(root / name for name in ("bin/px4", "bin/px4-gz_bridge", *airframes, *models)),
        programs / "gz",
        programs / "MicroXRCEAgent",
    ]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("#!/bin/sh\necho 8.10.0\n")
        path.chmod(0o755)
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("PX4_DIR", str(root))
    monkeypatch.setattr(px4_install, "_PACKAGES", (tmp_path / "no_package",))
    monkeypatch.setattr(sitl, "gazebo_bindings", lambda: None)
    monkeypatch.setattr(sitl, "_LOCK", str(tmp_path / "lock-{}"))
    return root


@pytest.fixture
def plan(tmp_path):
    return lambda scenario, **options: plan_flight(LaunchOptions(scenario, out=str(tmp_path / "out"), **options))


def test_each_plane_gets_its_own_px4(install, plan, monkeypatch):
    monkeypatch.setenv("PX4_SIM_MODEL", "gz_x500")
    before = sorted(install.rglob("*"))
    planned = plan("paper_formation", sim="gazebo", followers=3, namespace="fleet")
    px4s = [process for process in planned.processes if process.name.startswith("px4")]
    names = ["leader", "follower_1", "follower_2", "follower_3"]
    assert [each.environment["PX4_UXRCE_DDS_NS"] for each in px4s] == [f"fleet/{name}" for name in names]
    assert [each.arguments[3] for each in px4s] == list("0123")
    assert {(each.environment["PX4_SYS_AUTOSTART"], each.environment["PX4_SIM_MODEL"]) for each in px4s} == {
        ("4003", "")
    }
    assert all(str(planned.out) in each.arguments[5] for each in px4s)
    assert "UXRCE_DDS_PTCFG 1" in (planned.out / "run/px4_hooks/px4-rc.simulator").read_text()
    assert planned.environment["GZ_IP"] == "127.0.0.1"
    assert sorted(install.rglob("*")) == before


def test_obstacles_become_solid_bodies(install, plan):
    world = ElementTree.parse(plan("paper_static", sim="gazebo").out / "run/world.sdf")
    bodies = [model for model in world.iter("model") if model.get("name").startswith("obstacle")]
    assert [body.find("link/collision/geometry")[0].tag for body in bodies] == ["sphere"] * 3 + ["cylinder", "cone"]
    assert (bodies[3].findtext("pose"), bodies[3].findtext("link/collision/pose")) == ("4 7 0 0 0 0", "0 0 3 0 0 0")


@pytest.mark.parametrize(
    ("sim", "keys", "says"),
    [
        ("gazebo", {"events": [{"at_s": 1, "motor_loss": {"motor": 0, "fraction": 0.3}}]}, r"events\[0\].motor_loss"),
        ("gazebo", {"events": [{"at_s": 1, "inertia_scale": 2}]}, r"events\[0\].inertia_scale"),
        ("gazebo", {"link": {"delay_ms": 40}}, "cannot simulate link"),
        ("gazebo", {"vehicle": "sih_quadx"}, "cannot simulate vehicle sih_quadx"),
        ("sih", {"events": [{"at_s": 1, "payload": {"mass_kg": 1}}], "wind": {"gust_m_s": 1}}, r"payload, wind"),
        ("sih", {"kind": "formation"}, "sih flies only the quadrotor"),
    ],
)
def test_what_a_simulator_cannot_do_is_refused_by_name(install, plan, scenario_file, tmp_path, sim, keys, says):
    with pytest.raises(InputError, match=says):
        plan(scenario_file(**keys), sim=sim)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("missing", "says"),
    [
        ("PX4/bin/px4", "holds no built PX4.*building_px4"),
        ("PX4/bin/px4-gz_bridge", "built without Gazebo"),
        ("PX4/share/gz/models/x500/model.sdf", "has no x500"),
        ("bin/MicroXRCEAgent", "agent.*not on PATH.*uxrce_dds"),
        ("bin/gz", "Gazebo.*not on PATH.*ubuntu.sh"),
    ],
)
def test_a_missing_piece_is_named_with_its_guide(install, plan, tmp_path, missing, says):
    (tmp_path / missing).unlink()
    with pytest.raises(InputError, match=says):
        plan("paper_static", sim="gazebo")


def test_px4s_package_is_the_last_resort(install, plan, monkeypatch):
    monkeypatch.delenv("PX4_DIR")
    with pytest.raises(InputError, match="PX4 was not found"):
        plan("paper_static", sim="sih")
    monkeypatch.setattr(px4_install, "_PACKAGES", (install,))
    assert "sih_quadx" in plan("paper_static", sim="sih").greeting


def test_a_wrong_parameter_file_or_namespace_is_refused(plan, tmp_path):
    (tmp_path / "mine.yaml").write_text("/**:\n  ros__parameters:\n    state_timeout: 1\n")
    with pytest.raises(InputError, match=r"mine.yaml: state_timeout: unknown key; did you mean state_timeout_s"):
        plan("paper_static", params_file=str(tmp_path / "mine.yaml"))
    with pytest.raises(InputError, match="not a ROS namespace"):
        plan("paper_static", namespace="a b; c")


def test_a_stubborn_tool_and_its_children_are_ended(tmp_path):
    script = f"trap '' INT TERM; sh -c 'sleep 600; : {tmp_path}' & echo up; wait"
    tool = Tool("stubborn", ("sh", "-c", script), tmp_path / "tool.log")
    with Running(Plan([tool], {}, tmp_path, "")) as running:
        while not (tool.log.exists() and tool.log.read_text()):
            assert not running.ended()
    assert not mentioning(tmp_path)


def test_a_tool_that_dies_is_named_with_the_end_of_its_log(tmp_path, capfd):
    dying = Tool("agent", ("sh", "-c", "echo port taken; exit 3"), tmp_path / "agent.log")
    assert fly(Plan([dying, Tool("world", ("sleep", "600"), tmp_path / "world.log")], {}, tmp_path, "")) == 1
    assert "agent ended early, with status 3" in (printed := capfd.readouterr().out)
    assert "port taken" in printed


def test_without_the_plotting_library_it_says_how_to_get_the_report(tmp_path, mission, monkeypatch, capsys):
    simulate(mission(duration_s=1), tmp_path / "bag")
    for name in ("uav_rl_control.analysis.report", "uav_rl_control.analysis.plots"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setitem(sys.modules, "plotly.offline", None)
    planned = Plan([Tool("world", (), tmp_path)], {}, tmp_path, "")
    assert debrief(planned, planned.simulator, 0) == 0
    assert f"uav-rl report {tmp_path / 'bag'} --out {tmp_path}" in capsys.readouterr().out


@pytest.mark.parametrize("version_1", [False, True])
def test_sihs_truth_is_read_as_pymavlink_writes_it(version_1):
    link, truth = common.MAVLink(None), SihTruth()
    state = link.hil_state_quaternion_encode(0, (1, 0, 0, 0), 0, 0, 0, 473980710, 85461640, 2500, *[0] * 8)
    truth.read(state.pack(link, version_1) + link.attitude_encode(1500, *[0] * 6).pack(link, version_1))
    assert truth.time_s == 1.5
    assert truth.pose == pytest.approx([0, 11.12, 2.5, 0.7071, 0, 0, 0.7071], abs=0.01)
