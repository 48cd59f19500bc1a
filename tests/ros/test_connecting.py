"""Wrong settings, and a bridge that runs outside leo."""

import pytest

from programs import CAR, GO2

CONNECT = 'connect = "tcp/127.0.0.1:7447"\n'


def test_each_wrong_setting_is_named(peer, leo):
    """They run side by side, as each waits out discovery."""
    robot = peer("fast_robot")
    causes = {
        'distro = "humble"': "so the distro is wrong",
        "domain = 3": "no ROS node is seen in domain 3",
        'namespace = "tb3"': "did you mean /odom?",
        'interface = "eth7"': "ros.interface",
        CONNECT: "no zenoh-bridge-ros2dds answers at tcp/127.0.0.1:7447",
    }
    agents = {setting: leo(CAR + setting, "/car_run x=1 y=0") for setting in causes}
    for setting, agent in agents.items():
        assert agent.finish() != 0
        assert causes[setting] in agent.text() and "panicked" not in agent.text()
    robot.assert_never_moved()


def test_a_running_bridge_with_a_namespace_carries_a_drive(peer, leo, running_bridge):
    robot = peer("fast_robot")
    running_bridge("/bot1")
    config = CAR + CONNECT + 'bridge_namespace = "bot1"\n'
    assert leo(config, "/car_run x=0.5 y=0 yaw=45").finish() == 0
    robot.assert_stands_at(0.5, 0, 45)


@pytest.mark.parametrize(
    ("server", "goals"), [(["cyclone_nav2"], 1), (["fast_robot", "--nav2"], 0)]
)
def test_the_guard_holds_through_a_running_bridge(
    peer, leo, running_bridge, server, goals
):
    robot = peer(*server)
    running_bridge("/bot1")
    config = CAR + CONNECT + 'bridge_namespace = "bot1"\ndrive = "nav2"\n'
    agent = leo(config, "/car_run x=0.3 y=0 yaw=0")
    assert (agent.finish() == 0, "Fast DDS" in agent.text()) == (goals == 1, goals == 0)
    assert len(robot.events("goal")) == goals


def test_a_running_bridge_says_what_a_go2_needs(peer, leo, running_bridge):
    peer("bare_go2")
    running_bridge("/")
    agent = leo(GO2 + CONNECT, "/dog_run x=0.5 y=0")
    assert agent.finish() != 0
    assert "ros2 topic echo /api/sport/request unitree_api/msg/Request" in agent.text()


def test_a_running_bridge_carries_a_go2s_commands_once_a_node_listens(
    peer, leo, running_bridge
):
    dog = peer("bare_go2", "--listener")
    running_bridge("/")
    assert leo(GO2 + CONNECT, "/dog_run x=0.5 y=0 yaw=0").finish() == 0
    dog.assert_stands_at(0.5, 0, 0)
