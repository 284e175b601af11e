import pytest

pytestmark = pytest.mark.px4


def test_by_scan_alone_it_leaves_a_dead_end_of_solid_boxes(fly):
    summary = fly("quadrotor", "dead_end")
    assert summary["reached_goal"] and summary["least_clearance_m"] > 0.15
