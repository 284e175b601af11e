import csv

import numpy as np
import pyarrow.parquet
import pytest
from made_logs import EPOCH_S, flight, report, rows, rows_of, write_bag, write_ulog

from uav_rl_control.analysis.metrics import summarise
from uav_rl_control.analysis.record import read_bag, read_flight, read_merged
from uav_rl_control.cli.main import main
from uav_rl_control.flight.envelope import STEP_NAMES, Fallback
from uav_rl_control.flight.messages import TEXT, VECTOR, pack_stamped
from uav_rl_control.flight.status import ARRIVED, Phase, Status
from uav_rl_control.geometry.geodesy import EARTH_RADIUS_M
from uav_rl_control.geometry.rotations import from_euler
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.sim.simulate import simulate

FAST, SLOW = flight()["VehicleOdometry"][0], flight()["VehicleStatus"][0]


def during(time_s, first_s=8, last_s=12):
    return (time_s >= first_s) & (time_s < last_s)


def oscillate(messages):
    messages["VehicleOdometry"][1]["angular_velocity"][:, 1] += 0.5 * np.sin(2 * np.pi * 6 * FAST) * during(FAST)


def saturate(messages):
    messages["ActuatorMotors"] = FAST, {"control": 0.6 + 0.4 * np.outer(during(FAST), np.arange(12) == 2)}


def drop_the_link(messages):
    messages["VehicleOdometry"] = (
        FAST[~during(FAST)],
        {key: each[~during(FAST)] for key, each in messages["VehicleOdometry"][1].items()},
    )


def reset(messages):
    messages["VehicleLocalPosition"][1].update(z_reset_counter=255 * (FAST < 8), delta_z=1.5)
    messages["VehicleOdometry"][1]["reset_counter"] = FAST >= 8


def lose_offboard(messages):
    messages["VehicleStatus"][1]["failsafe"] = during(SLOW)
    messages["FailsafeFlags"] = SLOW, {"offboard_control_signal_lost": during(SLOW)}


def flip(messages):
    messages["VehicleAttitude"][1]["q"] = from_euler(2.0 * during(FAST), 0, 0)


@pytest.mark.parametrize(
    ("fault", "level", "words", "duration_s"),
    [
        (oscillate, "warning", "oscillated in pitch at 6.0 Hz, by up to ±29 °/s", 4),
        (saturate, "warning", "a motor was at its limit", 4),
        (drop_the_link, "warning", "no state from PX4", 4),
        (reset, "warning", "reset its height by 1.50 m", 0),
        (lose_offboard, "warning", "failsafe after the offboard heartbeat was lost", 4),
        (flip, "problem", "tilted to an estimated 115°", 4),
    ],
)
def test_each_fault_is_found_once_at_its_time(tmp_path, fault, level, words, duration_s):
    fault(messages := flight())
    summary = summarise(read_flight(write_bag(tmp_path / "a.db3", rows(messages))))
    (found,) = summary["findings"]
    assert words in found["text"] and found["level"] == level and summary["passed"] == (level != "problem")
    assert (found["time_s"], found["duration_s"]) == pytest.approx(
        (8, duration_s), abs=1.0 if fault is oscillate else 0.02
    )


def test_handling_on_the_bench_is_no_fault(tmp_path):
    messages = flight()
    for fault in (oscillate, saturate, flip):
        fault(messages)
    messages["VehicleStatus"][1]["arming_state"] = 1
    assert summarise(read_flight(write_bag(tmp_path / "a.db3", rows(messages))))["findings"] == []


def test_tracking_in_a_failsafe_is_kept_apart(tmp_path):
    lose_offboard(messages := flight())
    roll = np.radians(20 * np.sin(np.pi * FAST / 20) + np.where(during(FAST), 10, 1))
    messages["VehicleAttitudeSetpoint"] = FAST, {"q_d": from_euler(roll, 0, np.pi / 2)}
    summary = summarise(read_flight(write_ulog(tmp_path / "a.ulg", messages)))
    assert (summary["fallback_s"], summary["estimated_tilt_rmse_deg"]) == pytest.approx((4, 1), abs=0.01)
    assert summary["in_fallback"]["estimated_tilt_rmse_deg"] == pytest.approx(10, abs=0.05)


def test_the_pilots_own_fallback_is_found_and_timed(tmp_path):
    simulate(load_mission("hover", duration_s=5), tmp_path / "bag")
    bag = read_bag(tmp_path / "bag")
    began_ns = bag.topics["/flight/status"].time_ns[-1]
    said = [
        (
            "/flight/status",
            TEXT,
            int(began_ns + at_s * 10**9),
            Status(Phase.MISSION, f"envelope: {STEP_NAMES[step]}").pack(),
        )
        for at_s, step in ((1, Fallback.FROZEN), (3, Fallback.NONE))
    ]
    summary = summarise(read_flight(write_bag(tmp_path / "a.db3", rows_of(bag) + said)))
    assert summary["fallback_s"] == pytest.approx(2) and summary["in_fallback"]["position_rmse_m"] < 0.2
    assert [each["time_s"] for each in summary["findings"] if each["kind"] == "fallback"] == [
        pytest.approx(1, abs=0.05)
    ]


def test_a_comparison_gives_ratios_to_the_first(tmp_path):
    logs = [write_ulog(tmp_path / "a.ulg", flight(10)), write_bag(tmp_path / "b.db3", rows(flight(25)))]
    summary = report(tmp_path, *logs, logs[0])
    assert summary["ratios"]["duration_s"] == [1, 2.5, 1] and summary["ratios"]["fallback_s"] == [None] * 3
    assert [each["log"] for each in summary["vehicles"]] == ["a.ulg (1)", "b.db3", "a.ulg (3)"]
    assert "×2.50" in (tmp_path / "report.html").read_text()


def test_ulogs_are_merged_by_gps_time_into_one_frame(tmp_path):
    # Both report the same local path, from origins 6 m apart; and the second began 0.5 s, or 5 m, later.
    other = flight(origin_lat=47 + np.degrees(6 / EARTH_RADIUS_M), north_m=0.01, kind=2, utc_s=EPOCH_S + 0.5)
    logs = (
        write_ulog(tmp_path / "a.ulg", flight(kind=2, utc_s=EPOCH_S)),
        write_ulog(tmp_path / "b.ulg", other, boot_s=5000),
    )
    summary = report(tmp_path, *logs, "--merge", status=1)
    (alignment,) = summary["alignment"]
    assert alignment["by"] == "GPS time" and (alignment["offset_s"], alignment["error_s"]) == pytest.approx(
        (0.5, 0.05), abs=1e-3
    )
    assert summary["least_separation_m"] == pytest.approx(np.linalg.norm([6.01, 5, 0.3]), abs=0.01)
    assert summary["problems"] == ["vehicle and vehicle (b.ulg) came within an estimated 7.8 m"]
    assert "to within 50 ms" in (tmp_path / "report.html").read_text()


def test_logs_that_are_not_one_flight_are_not_merged(tmp_path, capsys):
    first = write_ulog(tmp_path / "a.ulg", flight(5, utc_s=EPOCH_S))
    for utc_s, cause in ((EPOCH_S + 900, "895 s apart by GPS time"), (None, "cannot be aligned")):
        second = write_ulog(tmp_path / "b.ulg", flight(5, north_m=30, utc_s=utc_s))
        assert main(["report", str(first), str(second), "--merge", "--out", str(tmp_path)]) == 2
        assert cause in capsys.readouterr().err


def test_bags_that_share_only_their_recorders_clocks_say_that_the_error_is_unknown(tmp_path):
    bags = [write_bag(tmp_path / f"{north_m}.db3", rows(flight(5, north_m))) for north_m in (0, 30)]
    summary = report(tmp_path, *bags, "--merge")
    assert summary["alignment"][0]["error_s"] is None and summary["least_separation_m"] == pytest.approx(30)


def test_one_aircrafts_bag_and_ulog_are_one_vehicle(tmp_path):
    saturate(logged := flight())
    record = read_merged([write_bag(tmp_path / "a.db3", rows(flight())[1500:]), write_ulog(tmp_path / "a.ulg", logged)])
    (vehicle,), (alignment,) = record.vehicles, record.alignment
    assert "command/motors" in vehicle.signals and alignment.offset_s == pytest.approx(-4.97, abs=0.011)


def test_a_formations_own_bags_are_merged_by_their_radio_with_clocks_hours_apart(tmp_path):
    simulate(load_mission("paper_formation", duration_s=12, link={"delay_ms": 40}), tmp_path / "bag")
    bag, true = read_bag(tmp_path / "bag"), summarise(read_flight(tmp_path / "bag"))
    paths = [
        write_bag(
            tmp_path / f"{name}.db3",
            rows_of(bag, lambda topic, name=name: topic.startswith(f"/{name}/") and "gps" not in topic, later_s),
        )
        for name, later_s in (("follower_2", 7200), ("leader", 0), ("follower_1", 40_000))
    ]
    merged = report(tmp_path / "out", *paths, "--merge", status=int(not true["passed"]))
    assert {each["name"] for each in merged["vehicles"][1:]} == {"follower_1", "follower_2"}
    for alignment in merged["alignment"]:
        began_s = read_flight(tmp_path / alignment["log"]).start_utc_s % 100 - read_flight(paths[1]).start_utc_s
        assert "radio" in alignment["by"] and abs(alignment["offset_s"] - began_s) <= alignment["error_s"] < 0.07
    assert merged["mean_distance_m"] == pytest.approx(true["mean_distance_m"], abs=2)


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_export_holds_every_sample_in_si_and_enu(tmp_path, form):
    def table(name):
        if form == "parquet":
            return pyarrow.parquet.read_table(tmp_path / "out" / name).to_pylist()
        with (tmp_path / "out" / name).open(newline="") as file:
            return list(csv.DictReader(file))

    reset(messages := flight())
    arguments = [
        "export",
        str(write_ulog(tmp_path / "a.ulg", messages)),
        "--format",
        form,
        "--out",
        str(tmp_path / "out"),
    ]
    assert [main(arguments), main(arguments), main([*arguments, "--overwrite"])] == [0, 2, 0]
    files = {each["signal"]: each["file"] for each in table(f"signals.{form}")}
    position = table(files["estimate/position"])
    assert len(position) == 2001
    assert {key: float(value) for key, value in position[-1].items()} == {
        "t_s": 20,
        "east_m": 200,
        "north_m": 0,
        "up_m": 12,
    }
    assert float(table(files["estimate/euler"])[1000]["roll_rad"]) == pytest.approx(np.radians(20))
    assert [(float(each["t_s"]), each["kind"]) for each in table(f"events.{form}")] == [(8, "estimator reset")]


def test_a_logs_text_stays_text_in_csv_and_names_no_file(tmp_path):
    topics = ("/=a/../../@b", '/=a/+1,2\n"3', "/=a/+1;2 3")
    vectors = [(topic, VECTOR, EPOCH_S * 10**9, pack_stamped(0, (1, 2, 3))) for topic in topics]
    bag = write_bag(tmp_path / "a.db3", vectors + rows(flight(1), namespace="/=a"))
    assert main(["export", str(bag), "--out", str(tmp_path / "out")]) == 0
    with (tmp_path / "out/signals.csv").open(newline="") as file:
        listed = list(csv.DictReader(file))
    assert {each["vehicle"] for each in listed} == {"'=a"}
    assert {"../../@b", "'+1,2\n\"3", "'+1;2 3"} <= {each["signal"] for each in listed}
    assert {tmp_path / "out" / each["file"] for each in listed} == set((tmp_path / "out/signals").iterdir())
    assert len({each["file"] for each in listed}) == len(listed)


@pytest.mark.parametrize(("error_m", "passed"), [(0.9, True), (2.0, False)])
def test_a_goal_reached_only_by_a_poor_estimate_is_a_warning_within_reason(tmp_path, error_m, passed):
    simulate(load_mission("hover", goal_m=[3, 0, 3], duration_s=6), tmp_path / "bag")
    record = read_flight(tmp_path / "bag")
    record.vehicles[0].signals["truth/position"].values[:, 1] += error_m
    assert summarise(record)["problems"] == ["it did not reach the goal"]
    record.vehicles[0].statuses.append((6.0, ARRIVED))
    summary = summarise(record)
    assert (summary["passed"], summary["reached_goal"]) == (passed, False)
    assert summary["goal_missed_by_m"] == pytest.approx(error_m, abs=0.1)
