"""A parked base whose gripper serves GripperCommand, on Cyclone DDS. It starts on a load."""

import time

from body import Arm, Body, report
from cyclone import ABORTED, SUCCEEDED, ActionServer, Participant, now, struct, take
from cyclone_messages import (
    Header,
    JointState,
    JointTrajectory,
    LaserScan,
    Odometry,
    Twist,
    odometry_of,
    scan_of,
)
from cyclonedds.idl.types import float64

ACTION = "control_msgs/action/GripperCommand"
LOAD_M = 0.05
STEP_M = 0.005


def main() -> None:
    state = {"position": float64, "effort": float64, "stalled": bool, "reached": bool}
    Goal = struct(f"{ACTION}_Goal", position=float64, max_effort=float64)
    Result, Feedback = (
        struct(f"{ACTION}_Result", **state),
        struct(f"{ACTION}_Feedback", **state),
    )
    node, body, arm = Participant(), Body(), Arm()
    server = ActionServer(
        node, "gripper_controller/gripper_cmd", ACTION, Goal, Result, Feedback
    )
    trajectories = node.reader("rt/arm_controller/joint_trajectory", JointTrajectory)
    node.reader("rt/cmd_vel", Twist)
    joint_states = node.writer("rt/joint_states", JointState)
    odometry, scans = (
        node.writer("rt/odom", Odometry),
        node.writer("rt/scan", LaserScan),
    )
    node.announce("arm", gid_bytes=16)

    gap_m, holding = LOAD_M, True
    while True:
        for trajectory in take(trajectories):
            point = trajectory.points[-1]
            arm.follow(trajectory.names, point.positions, point.duration)
        arm.step()
        server.serve(Result(gap_m, 0.0, False, False), report)
        if server.goal:
            error_m = server.goal.position - gap_m
            if holding and error_m < 0:
                # As the real controller does when the fingers stall.
                server.end(ABORTED, Result(gap_m, 10.0, True, False))
            elif abs(error_m) < 1e-6:
                server.end(SUCCEEDED, Result(gap_m, 0.0, False, True))
            else:
                gap_m, holding = gap_m + max(-STEP_M, min(STEP_M, error_m)), False
        joints = arm.joints | {"gripper_joint": gap_m}
        joint_states.write(
            JointState(Header(now(), ""), list(joints), list(joints.values()), [], [])
        )
        odometry.write(odometry_of(body))
        scans.write(scan_of(body))
        body.report(joints=joints, holding=holding)
        time.sleep(1 / 25)


main()
