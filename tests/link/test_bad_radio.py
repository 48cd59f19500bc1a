"""A robot and a station on two machines, with mutual TLS and a radio that fails."""

import json
import math
import threading
import time

import pytest

import page
from network import LEO, until

CUT_S = 60


def paired(network):
    ada, uav = network.machine("ada"), network.machine("uav")
    key = ada.pair("robot", "scout", "--address", uav.address)
    return ada, uav, ["--link-key", key, "--truth", uav.home / "truth.jsonl"]


def test_a_mission_finishes_through_a_cut_and_every_event_is_then_shown_once(network):
    ada, uav, options = paired(network)
    places = ["4,0", "4,4", "0,4", "-4,4", "-4,0", "2,-3"]
    planner = uav.python("scripted_planner.py", *places).wait_for("http")
    robot = uav.robot(*options, "--sim-speed", "3", planner=planner)
    robot.wait_for("Ready")
    chat = ada.start(LEO, "chat", "--json", "--wait", "120")
    chat.say("fly the round")
    chat.wait_for('"observation"')

    for machine in ada, uav:
        machine.lose(100)
    cut_at = time.monotonic()
    chat.say("/uav_fly x=-20 y=-20 z=9")
    assert json.loads(robot.wait_for('"type":"end"'))["outcome"] == "done"
    time.sleep(max(0, cut_at + CUT_S - time.monotonic()))
    assert not any('"type":"end"' in line for line in chat.lines)
    assert any("did not answer" in line for line in chat.lines), chat.lines
    for machine in ada, uav:
        machine.mend()

    chat.wait_for('"type":"end"')
    chat.say("/wait seconds=1")
    for program in robot, chat:
        until(
            lambda p=program: sum('"type":"end"' in line for line in p.lines) == 2,
            "two ends",
        )
    happened = robot.events()
    assert [event for event in chat.events() if event in happened] == happened
    tasks = [
        (event["text"], event["by"]) for event in happened if event["type"] == "task"
    ]
    assert tasks == [("fly the round", "ada"), ("/wait seconds=1", "ada")]
    assert sum(event["type"] == "observation" for event in happened) == len(places) + 1
    truth = uav.truth()
    assert math.dist([truth["x"], truth["y"], truth["z"]], [2, -3, 3]) < 0.5


@pytest.mark.parametrize("fault", ["30% loss", "64 kbit/s"])
def test_a_stop_arrives_over_a_poor_radio_with_video_running(network, fault):
    ada, uav, options = paired(network)
    robot = uav.robot(*options, "--world", "city", "--start", "0,0,25,0")
    robot.wait_for("Ready")
    address = page.serve(ada)
    tab, screen = page.Tab(ada, address), page.Tab(ada, address)
    tab.wait_for("scout", lambda robot: robot["online"], "the robot")
    frames, is_done = [], threading.Event()

    def watch():
        while not is_done.is_set():
            if "value" in screen.call({"frame": "camera"}, "scout"):
                frames.append(time.monotonic())
            else:
                time.sleep(0.2)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    until(lambda: len(frames) > 10, "video")
    robot.say("/uav_fly x=0 y=0 z=25 yaw=0")
    robot.wait_for('"type":"end"')
    # It shuttles for minutes, so there is something to stop however long the stop takes.
    robot.say(f"/follow_route 'points={json.dumps([point(n) for n in range(40)])}'")
    tab.wait_for("scout", lambda robot: robot["status"]["speed_m_s"] > 1, "speed")

    if fault == "30% loss":
        for machine in ada, uav:
            machine.lose(30)
        until(lambda: min(ada.packets_dropped(), uav.packets_dropped()) >= 3, "losses")
    else:
        for machine in ada, uav:
            machine.throttle(64)
        count = len(frames)
        until(lambda: len(frames) > count + 3, "video on a slow link")
    sent_at = time.monotonic()
    tab.call("stop", "scout")
    assert json.loads(robot.wait_for('"text":"stop"'))["by"] == "ada"
    arrived_at = time.monotonic()
    robot.wait_for("Stopped at")
    tab.wait_for(
        "scout", lambda robot: robot["stop"] == "confirmed", "the confirmation"
    )
    print(f"arrived in {arrived_at - sent_at:.2f} s, seen confirmed in", end=" ")
    print(f"{time.monotonic() - sent_at:.1f} s")
    stopped_t = uav.truth()["t"]
    for seconds in 3, 4, 5:
        until(lambda s=seconds: uav.truth()["t"] > stopped_t + s, "time to pass")
        assert uav.truth()["speed_m_s"] < 0.3
    assert json.loads(robot.wait_for('"outcome":"stopped"'))

    is_done.set()
    for machine in ada, uav:
        machine.mend()
    watcher.join()


def point(number):
    return {"x": 12 * (number % 2), "y": 0, "z": 25}
