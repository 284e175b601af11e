import dataclasses
import json
import shutil

import numpy as np
import pytest

from uav_rl_control.cli.main import main
from uav_rl_control.settings.files import read_yaml, share_dir
from uav_rl_control.settings.mission import load_mission, mission_from_data, mission_to_data
from uav_rl_control.settings.model_file import load_model, save_model
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.settings.schema import parse

CLEAN = "kind: quadrotor\nduration_s: 5.0\nseed: 10\nlink: {loss: 0.001}\ngoal_m: [1.0, 2.0, 3.0]\n"
QUAD, FORMATION = "kind: quadrotor\n", "kind: formation\n"


@pytest.fixture
def refusal(tmp_path, capsys):
    def run(text, *options):
        path = tmp_path / "mine.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        assert main(["simulate", str(path), "--out", str(tmp_path / "out"), *options]) == 2
        assert not (tmp_path / "out").exists()
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return run


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"# Zürich, 20 °C\n---\n{CLEAN}obstacles:\nwind:\n".encode(),
        CLEAN.replace("0.001", "1e-3").replace(".0", "").replace("seed: 10", "seed: 010").encode(),
        CLEAN.replace("5.0", '"5"').replace("seed: 10", "seed: 10.0").encode(),
    ],
)
def test_a_file_as_people_save_it_means_the_same(tmp_path, saved):
    (tmp_path / "clean.yaml").write_text(CLEAN)
    (tmp_path / "saved.yaml").write_bytes(saved)
    assert load_mission(str(tmp_path / "saved.yaml")).scenario == load_mission(str(tmp_path / "clean.yaml")).scenario


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (QUAD + "gaol_m: [1, 2, 3]", "gaol_m: unknown key; did you mean goal_m?"),
        (QUAD + "goal_m: [1, 2]", "goal_m: expected a list of 3, got a list of 2"),
        (QUAD + "goal_m: [1, 2, -3]", "goal_m: a height of -3 m is below the floor"),
        (QUAD + "speed_m_s: 2,5", "speed_m_s: expected a number, got '2,5'"),
        (QUAD + "speed_m_s: .nan", "speed_m_s: expected a number"),
        (QUAD + "duration_s: 1:30", "duration_s: expected a number"),
        (QUAD + "duration_s: 1e9", "duration_s: 1000000000 is outside 0.1 to 14400"),
        (QUAD + "seed: 1\nseed: 2", "seed: given twice (line 3)"),
        (QUAD + "obstacles: [{shape: spere, radius_m: 1}]", "obstacles[0].shape: 'spere' is not allowed; did you mean"),
        (QUAD + "obstacles: [{shape: cone, radius_m: 1, base_m: [0, 0, 0]}]", "obstacles[0].height_m: missing"),
        (QUAD + "events: [{at_s: 1}]", "events[0]: an event needs"),
        (QUAD + "vehicle: x5000", "vehicle: x5000: no such file, and none is shipped by that name; did you mean x500?"),
        (QUAD + "vehicle: rc_cessna", "vehicle: rc_cessna is a plane"),
        (QUAD + "link:\n\tloss: 0", "line 3: not valid YAML"),
        (QUAD + "seed: !!python/object:os.system x", "not valid YAML"),
        (FORMATION + "followers: 1000", "followers: 1000 is outside 1 to 32"),
        (FORMATION + "band_m: [60, 40]", "band_m: the inner distance"),
        (FORMATION + "leader: {roll_deg: [[0, 45]]}", "leader.roll_deg: followers cannot keep up"),
        (FORMATION + "leader: {airspeed_m_s: 30}", "leader.airspeed_m_s: rc_cessna can follow 12 to 18"),
        ("kind: boat", "kind: 'boat' is unknown"),
        (QUAD + "seed:\xa01\nspeed_m_s: 2", "no-break space"),
        ("", "expected keys and values"),
        ("# é\n".encode("latin-1") + QUAD.encode(), "save it as UTF-8"),
        pytest.param("#" * 2_000_000, "larger than the limit", id="huge"),
        pytest.param("[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_a_wrong_scenario_is_refused_by_file_key_and_cause(refusal, text, says):
    line = refusal(text)
    assert "mine.yaml: " in line
    assert says in line


def test_a_wrong_airframe_is_refused_by_its_own_name(refusal, tmp_path):
    text = (share_dir() / "config/airframes/x500.yaml").read_text()
    (tmp_path / "frame.yaml").write_text(text.replace("mass_kg: 2.064", "mass_kg: -2"))
    assert "frame.yaml: mass_kg: -2 is outside" in refusal(QUAD + "vehicle: frame.yaml")


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda model: model.arrays.pop("bias_1"), "bias_1: missing"),
        (lambda model: model.arrays.update(weight_0=np.zeros((3, 3))), "weight_0: has shape (3, 3)"),
        (lambda model: model.arrays["weight_2"].fill(np.nan), "weight_2: holds values that are not finite"),
        (lambda model: model.about.update(band_m=[20, 30]), "band_m: is [20, 30], but [40.0, 60.0] is needed"),
        (lambda model: model.about["fits"].update(airspeed_lag_s=[8, 9]), "was trained for airspeed_lag_s from 8 to 9"),
        (lambda model: model.about.update(kind="avoidance"), "kind: is 'avoidance'"),
    ],
)
def test_a_wrong_model_is_refused(refusal, tmp_path, change, says):
    model = load_model("formation")
    change(model)
    save_model(model, tmp_path / "net.npz")
    assert f"net.npz: {says}" in refusal(FORMATION + "model: net.npz")


def test_a_damaged_newer_or_pickled_model_is_refused(refusal, tmp_path):
    path, whole = tmp_path / "net.npz", (share_dir() / "models/formation.npz").read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:3000] + bytes(500) + whole[3500:]):
        path.write_bytes(damaged)
        assert "net.npz: not a model file, or damaged" in refusal(FORMATION + "model: net.npz")
    np.savez(path, about=json.dumps({"format_version": 99}))
    assert "format_version: is 99" in refusal(FORMATION + "model: net.npz")
    np.savez(path, about=json.dumps({"format_version": 1}), weights=np.array([object()]))
    assert "not a model file" in refusal(FORMATION + "model: net.npz")


def test_wrong_options_are_refused(refusal):
    assert "does not fly a quadrotor" in refusal(QUAD, "--controller", "dqn")
    assert "seed: -1 is outside" in refusal(QUAD, "--seed=-1")


def test_files_are_found_beside_the_scenario(tmp_path):
    shutil.copy(share_dir() / "config/airframes/sih_quadx.yaml", tmp_path / "frame.yaml")
    (tmp_path / "mine.yaml").write_text(QUAD + "vehicle: frame.yaml")
    assert load_mission(str(tmp_path / "mine.yaml")).airframe.mass_kg == 1


@pytest.mark.parametrize("path", sorted((share_dir() / "config/scenarios").iterdir()), ids=lambda path: path.stem)
def test_shipped_scenarios_survive_a_manifest(path):
    mission = load_mission(path.stem)
    again = mission_from_data(json.loads(json.dumps(mission_to_data(mission))))
    assert (
        dataclasses.replace(again.scenario, vehicle=mission.scenario.vehicle, model=mission.scenario.model)
        == mission.scenario
    )
    assert again.airframe == mission.airframe
    assert all(np.array_equal(again.model.arrays[key], array) for key, array in mission.model.arrays.items())


def test_the_parameter_file_lists_every_default():
    values = read_yaml(share_dir() / "config/params.yaml")["/**"]["ros__parameters"]
    assert parse(PilotSettings, values) == PilotSettings()
    assert {"simulation", "autostart", "shadow", *values} == {field.name for field in dataclasses.fields(PilotSettings)}
