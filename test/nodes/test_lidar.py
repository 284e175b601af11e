from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float64MultiArray


def test_scans_reach_the_pilot_through_the_perception_node(attach):
    user = attach(scenario="dead_end", autostart=False, namespace="uav1")
    scans, reduced = user.listen(LaserScan, "/uav1/scan"), user.listen(Float64MultiArray, "/uav1/perception/scan")
    diagnostics = user.listen(DiagnosticArray, "/diagnostics", 10)
    user.until(lambda: scans and reduced and diagnostics and diagnostics[-1].status[0].message.startswith("ready"))
    assert scans[-1].header.frame_id == "uav1/lidar" and len(scans[-1].ranges) == 360
    assert 3 < len(reduced[-1].data) < 3 * 20
