"""leo and its embedded bridge, against rclpy on Fast DDS."""

import signal
import subprocess

import pytest

from programs import ARM, CAR, REST


def test_twist_drives_round_a_pillar_to_a_pose(peer, leo):
    """The pillar is seen in its place only if both static transforms have arrived."""
    robot = peer("fast_robot", "--pillar", 1.0, 0.2, 0.1)
    assert leo(CAR, "/car_run x=2 y=0.5 yaw=90").finish() == 0
    robot.assert_stands_at(2, 0.5, 90)


def test_twist_stamped_drives_to_a_pose_in_a_namespace(peer, leo):
    robot = peer("fast_robot", "--stamped", "--namespace", "tb3")
    config = CAR + 'namespace = "tb3"\ndistro = "kilted"\nlocalhost_only = true\n'
    assert leo(config, "/car_run x=1 y=0.5 yaw=90", ROS_DISTRO="humble").finish() == 0
    robot.assert_stands_at(1, 0.5, 90)


def test_the_arm_moves(peer, leo):
    robot = peer("fast_robot")

    def joints() -> list[float]:
        return list(robot.truth()["joints"].values())[:6]

    assert joints() != pytest.approx(REST, abs=0.2)
    assert leo(CAR + ARM, "/arm_rest").finish() == 0
    assert joints() == pytest.approx(REST, abs=0.03)


def test_exit_leaves_the_base_still_and_zenoh_never_listened(peer, leo):
    robot = peer("fast_robot")
    agent = leo(CAR, "/car_run x=3 y=0")
    agent.until(lambda: robot.truth()["x"] > 0.2)
    sockets = subprocess.check_output(["ss", "-Htulnp"], text=True).splitlines()
    own = [line.split() for line in sockets if f"pid={agent.process.pid}," in line]
    assert own, "DDS's own sockets should be listed"
    assert not [line for line in own if line[4].endswith((":7446", ":7447"))]
    assert all(line[0] == "udp" or line[4].startswith("127.0.0.1:") for line in own)

    agent.process.send_signal(signal.SIGTERM)
    agent.finish()
    truth = robot.truth()
    assert not truth["moving"] and truth["x"] < 2.5


def test_an_e_stop_latched_before_the_start_holds(peer, leo):
    robot = peer("fast_robot", "--e-stop")
    agent = leo(CAR, "/car_run x=1 y=0")
    agent.until(lambda: "emergency stop" in agent.text())
    agent.process.terminate()
    assert agent.finish() != 0
    robot.assert_never_moved()


def test_an_action_server_gets_no_goal_from_leo_but_does_from_rclpy(peer, leo):
    robot = peer("fast_robot", "--nav2")
    agent = leo(CAR + 'drive = "nav2"\n', "/car_run x=1 y=0")
    assert agent.finish() != 0
    assert (
        "Fast DDS" in agent.text()
        and "RMW_IMPLEMENTATION=rmw_cyclonedds_cpp" in agent.text()
    )

    peer("fast_client")
    goals = robot.until(lambda: robot.events("goal"))
    assert [goal["x"] for goal in goals] == [7]
