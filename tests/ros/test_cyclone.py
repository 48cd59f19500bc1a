"""leo and its embedded bridge, against action servers and a bare Go2 on Cyclone DDS."""

import time

from programs import ARM, CAR, GO2

NAV2 = CAR + 'drive = "nav2"\n'
SUCCEEDED, CANCELLED = 4, 5
DISCOVERY_S = 5


def test_a_goal_outlasts_zenohs_default_timeout_and_gives_feedback(peer, leo):
    robot = peer("cyclone_nav2")
    agent = leo(NAV2, "/car_run x=2 y=0.5 yaw=0")
    assert agent.finish() == 0
    robot.assert_stands_at(2, 0.5, 0)
    [goal], [result] = robot.events("goal"), robot.events("result")
    assert result["status"] == SUCCEEDED and result["t"] - goal["t"] > 12
    assert "m to go" in agent.text()
    assert not robot.events("cancel")


def test_stop_cancels_that_goal_on_humble(peer, leo):
    robot = peer("cyclone_nav2", "--humble")
    agent = leo(NAV2 + 'distro = "humble"\ninterface = "lo"\n', "/car_run x=3 y=0")
    agent.until(lambda: robot.truth()["x"] > 0.1)
    agent.say("stop")
    agent.process.stdin.close()
    assert agent.finish() == 1
    assert agent.events("end")[-1]["outcome"] == "stopped"
    [goal] = robot.events("goal")
    assert {cancel["uuid"] for cancel in robot.events("cancel")} == {goal["uuid"]}
    assert [result["status"] for result in robot.events("result")] == [CANCELLED]
    truth = robot.truth()
    assert not truth["moving"] and truth["x"] < 2


def test_a_fast_dds_server_that_joins_later_keeps_the_goal_from_both(peer, leo):
    robot = peer("cyclone_nav2")
    agent = leo(NAV2, "/car_run x=3 y=0")
    agent.until(lambda: robot.events("goal"))
    agent.say("stop")
    agent.until(lambda: agent.events("end"))
    intruder = peer("fast_robot", "--nav2", "--namespace", "other")
    time.sleep(DISCOVERY_S)
    agent.say("/car_run x=1 y=0")
    agent.until(lambda: agent.events("end")[1:])
    assert [end["outcome"] for end in agent.events("end")] == ["stopped", "failed"]
    assert "Fast DDS" in agent.text()
    assert len(robot.events("goal")) == 1 and not intruder.events("goal")


def test_gripper_command_holds_a_load_and_puts_it_down(peer, leo):
    robot = peer("cyclone_arm")
    assert leo(CAR + ARM + 'kind = "action"\n', "/arm_grasp action=put").finish() == 0
    first, *_, last = robot.events("goal")
    assert "position=0.0," in first["text"] and "position=0.12," in last["text"]
    released = next(truth for truth in robot.events("truth") if not truth["holding"])
    assert released["joints"]["shoulder_lift_joint"] > 0, (
        "it should reach forwards first"
    )
    assert not robot.events("cancel")


def test_a_go2_that_is_no_ros_node_stands_up_and_walks(peer, leo):
    dog = peer("bare_go2")
    assert leo(GO2, "/dog_run x=1 y=0.5 yaw=90").finish() == 0
    dog.assert_stands_at(1, 0.5, 90)
    stand_up, balance_stand, move, stop_move = 1004, 1002, 1008, 1003
    requests = [request["api"] for request in dog.events("request")]
    assert (
        requests.index(stand_up) < requests.index(balance_stand) < requests.index(move)
    )
    assert requests[-1] == stop_move
