import pytest

from uav_rl_control.analysis.identify import airframe_text, read_log
from uav_rl_control.analysis.identify_plane import identify_plane
from uav_rl_control.settings.airframe import load_airframe
from uav_rl_control.settings.identify import IdentifySettings
from uav_rl_control.settings.schema import InputError


@pytest.fixture
def identify(shared, tmp_path):
    def run(spoil=lambda signals: None):
        log = read_log(path := shared / "px4" / "recordings" / "gz_cessna_roll_steps.ulg")
        spoil(log.vehicle.signals)
        (tmp_path / "mine.yaml").write_text(airframe_text(log, identify_plane(log, IdentifySettings("mine"), path)))
        return load_airframe(str(tmp_path / "mine.yaml"))

    return run


def test_the_gazebo_plane_is_found_as_its_step_responses_measured_it(identify):
    found, known = identify(), load_airframe("rc_cessna")
    for route in ("roll_by_attitude", "roll_by_lateral"):
        assert vars(getattr(found, route)) == pytest.approx(vars(getattr(known, route)), rel=0.12, abs=0.01)
    assert found.trim_throttle == pytest.approx(known.trim_throttle, abs=0.02)
    assert found.trim_pitch_deg == pytest.approx(known.trim_pitch_deg, abs=1)
    assert (found.source, found.min_airspeed_m_s, found.max_airspeed_m_s) == ("simulator", 10, 20)


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda signals: signals["setpoint/euler"].values.fill(0), "too little rolling that its setpoint explains"),
        (lambda signals: signals["estimate/airspeed"].values.fill(0), "0.0 s of usable flight"),
        (lambda signals: signals.pop("estimate/airspeed"), "has no airspeed_validated"),
    ],
)
def test_a_log_that_cannot_tell_is_refused(identify, spoil, says):
    with pytest.raises(InputError, match=says):
        identify(spoil)
