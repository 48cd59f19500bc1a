"""A base that serves NavigateToPose, on Cyclone DDS. It goes straight to the goal."""

import argparse
import itertools
import math
import time

from body import Body, report
from cyclone import SUCCEEDED, ActionServer, Participant, Time, now, struct, take
from cyclone_messages import (
    Header,
    LaserScan,
    Odometry,
    Path,
    PoseStamped,
    Twist,
    odometry_of,
    pose_of,
    scan_of,
)
from cyclonedds.idl.types import float32, int16, uint8, uint16

ACTION = "nav2_msgs/action/NavigateToPose"
SPEED_M_S = 0.15
TURN_RAD_S = 0.6


def steer(body: Body, goal) -> float | None:
    """Sets the velocity, and returns the distance left, or None on arrival."""
    east, north = goal.position.x - body.x, goal.position.y - body.y
    distance = math.hypot(east, north)
    is_there = distance < 0.03
    final_yaw = 2 * math.atan2(goal.orientation.z, goal.orientation.w)
    error = math.remainder(
        (final_yaw if is_there else math.atan2(north, east)) - body.yaw, math.tau
    )
    if is_there and abs(error) < 0.02:
        return None
    forward = SPEED_M_S if not is_there and abs(error) < 0.2 else 0.0
    body.command(forward, 0.0, max(-TURN_RAD_S, min(TURN_RAD_S, 2 * error)))
    return distance


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--humble", action="store_true")
    humble = parser.parse_args().humble
    Goal = struct(f"{ACTION}_Goal", pose=PoseStamped, behavior_tree=str)
    if humble:
        Result = struct(f"{ACTION}_Result", placeholder=uint8)
        result = Result(0)
    else:
        Result = struct(f"{ACTION}_Result", error_code=uint16, error_msg=str)
        result = Result(0, "")
    Feedback = struct(
        f"{ACTION}_Feedback",
        pose=PoseStamped,
        elapsed=Time,
        remaining=Time,
        recoveries=int16,
        distance=float32,
    )

    node, body = Participant(), Body()
    server = ActionServer(node, "navigate_to_pose", ACTION, Goal, Result, Feedback)
    commands = node.reader("rt/cmd_vel", Twist)
    odometry = node.writer("rt/odom", Odometry)
    scans = node.writer("rt/scan", LaserScan)
    plans = node.writer("rt/plan", Path)
    node.announce("nav2", gid_bytes=24 if humble else 16)

    was_navigating = False
    for tick in itertools.count():
        body.step()
        for twist in take(commands):
            body.command(twist.linear.x, 0.0, twist.angular.z)
        server.serve(result, report)
        if server.goal:
            distance = steer(body, server.goal.pose.pose)
            if distance is None:
                server.end(SUCCEEDED, result)
            elif tick % 3 == 0:
                here = PoseStamped(Header(now(), "odom"), pose_of(body))
                server.give_feedback(
                    Feedback(here, Time(0, 0), Time(0, 0), 0, distance)
                )
                plans.write(Path(here.header, [here, server.goal.pose]))
        if was_navigating and not server.goal:
            body.command(0.0, 0.0, 0.0)
        was_navigating = bool(server.goal)

        odometry.write(odometry_of(body))
        if tick % 3 == 0:
            scans.write(scan_of(body))
            body.report()
        time.sleep(1 / 30)


main()
