"""The ROS messages that the Cyclone peers use."""

import math

from body import BEAMS, Body
from cyclone import Time, now, struct
from cyclonedds.idl.types import array, float32, float64, sequence

Header = struct("std_msgs/msg/Header", stamp=Time, frame=str)
Vector = struct("geometry_msgs/msg/Vector3", x=float64, y=float64, z=float64)
Quaternion = struct(
    "geometry_msgs/msg/Quaternion", x=float64, y=float64, z=float64, w=float64
)
Pose = struct("geometry_msgs/msg/Pose", position=Vector, orientation=Quaternion)
PoseStamped = struct("geometry_msgs/msg/PoseStamped", header=Header, pose=Pose)
Twist = struct("geometry_msgs/msg/Twist", linear=Vector, angular=Vector)
Odometry = struct(
    "nav_msgs/msg/Odometry",
    header=Header,
    child=str,
    pose=Pose,
    pose_covariance=array[float64, 36],
    twist=Twist,
    twist_covariance=array[float64, 36],
)
LaserScan = struct(
    "sensor_msgs/msg/LaserScan",
    header=Header,
    angles=array[float32, 3],
    times=array[float32, 2],
    limits=array[float32, 2],
    ranges=sequence[float32],
    intensities=sequence[float32],
)
Path = struct("nav_msgs/msg/Path", header=Header, poses=sequence[PoseStamped])
Numbers = sequence[float64]
JointState = struct(
    "sensor_msgs/msg/JointState",
    header=Header,
    names=sequence[str],
    positions=Numbers,
    velocities=Numbers,
    efforts=Numbers,
)
Point = struct(
    "trajectory_msgs/msg/JointTrajectoryPoint",
    positions=Numbers,
    velocities=Numbers,
    accelerations=Numbers,
    efforts=Numbers,
    duration=Time,
)
JointTrajectory = struct(
    "trajectory_msgs/msg/JointTrajectory",
    header=Header,
    names=sequence[str],
    points=sequence[Point],
)


def pose_of(body: Body):
    turned = Quaternion(0.0, 0.0, math.sin(body.yaw / 2), math.cos(body.yaw / 2))
    return Pose(Vector(body.x, body.y, 0.0), turned)


def odometry_of(body: Body):
    twist = Twist(Vector(body.forward, body.left, 0.0), Vector(0.0, 0.0, body.turn))
    exact = [0.0] * 36
    return Odometry(
        Header(now(), "odom"), "base_link", pose_of(body), exact, twist, exact
    )


def scan_of(body: Body):
    step = math.tau / BEAMS
    angles = [-math.pi, math.pi - step, step]
    header = Header(now(), "base_link")
    return LaserScan(header, angles, [0.0, 0.0], [0.05, 12.0], body.ranges(), [])
