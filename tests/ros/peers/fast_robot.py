"""A differential base with a scanner and an arm: rclpy on Fast DDS."""

import argparse
import math
import time

import rclpy
from body import BEAMS, Arm, Body, report
from geometry_msgs.msg import Quaternion, TransformStamped, Twist, TwistStamped
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import Odometry, Path
from rclpy.action import ActionServer
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import JointState, LaserScan
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# The scanner faces backwards, by a quarter turn in each of two static transforms.
MOUNTS = [("base_link", "mast"), ("mast", "laser")]


def about_z(angle: float) -> Quaternion:
    return Quaternion(z=math.sin(angle / 2), w=math.cos(angle / 2))


def static_publisher(parent: str, child: str) -> Node:
    node = Node(f"{child}_mount")
    mount = TransformStamped(child_frame_id=child)
    mount.header.frame_id = parent
    mount.transform.translation.z = 0.1
    mount.transform.rotation = about_z(math.pi / 2)
    publisher = node.create_publisher(TFMessage, "/tf_static", LATCHED)
    publisher.publish(TFMessage(transforms=[mount]))
    return node


class Robot(Node):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__("robot", namespace=options.namespace)
        self.body = Body(pillar=options.pillar)
        self.arm = Arm()
        self.ticks = 0
        self.odometry = self.create_publisher(Odometry, "odom", 10)
        self.scans = self.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self.joint_states = self.create_publisher(JointState, "joint_states", 10)
        if options.stamped:
            self.create_subscription(TwistStamped, "cmd_vel", self.drive_stamped, 10)
        else:
            self.create_subscription(Twist, "cmd_vel", self.drive, 10)
        for controller in ["arm_controller", "gripper_controller"]:
            topic = f"{controller}/joint_trajectory"
            self.create_subscription(JointTrajectory, topic, self.follow, 10)
        if options.e_stop:
            self.create_publisher(Bool, "e_stop", LATCHED).publish(Bool(data=True))
        if options.nav2:
            self.create_publisher(Path, "plan", 1)
            ActionServer(self, NavigateToPose, "/navigate_to_pose", self.navigate)
        self.create_timer(1 / 30, self.tick)

    def drive(self, twist: Twist) -> None:
        self.body.step()
        self.body.command(twist.linear.x, 0.0, twist.angular.z)

    def drive_stamped(self, command: TwistStamped) -> None:
        """Ignores an old command, as diff_drive_controller does."""
        stamp = command.header.stamp
        if time.time() - (stamp.sec + stamp.nanosec / 1e9) < 0.5:
            self.drive(command.twist)

    def follow(self, trajectory: JointTrajectory) -> None:
        point = trajectory.points[-1]
        self.arm.follow(trajectory.joint_names, point.positions, point.time_from_start)

    def navigate(self, goal) -> NavigateToPose.Result:
        report("goal", x=goal.request.pose.pose.position.x)
        goal.succeed()
        return NavigateToPose.Result()

    def tick(self) -> None:
        body, stamp = self.body, self.get_clock().now().to_msg()
        body.step()
        odometry = Odometry(child_frame_id="base_link")
        odometry.header.stamp, odometry.header.frame_id = stamp, "odom"
        pose, twist = odometry.pose.pose, odometry.twist.twist
        pose.position.x, pose.position.y = body.x, body.y
        pose.orientation = about_z(body.yaw)
        twist.linear.x, twist.angular.z = body.forward, body.turn
        self.odometry.publish(odometry)

        self.arm.step()
        joints = self.arm.joints
        state = JointState(name=list(joints), position=list(joints.values()))
        state.header.stamp = stamp
        self.joint_states.publish(state)

        self.ticks += 1
        if self.ticks % 3 == 0:
            scan = LaserScan(range_min=0.05, range_max=12.0)
            scan.header.stamp, scan.header.frame_id = stamp, "laser"
            scan.angle_min, scan.angle_increment = -math.pi, math.tau / BEAMS
            scan.angle_max = math.pi - scan.angle_increment
            scan.ranges = body.ranges(mount_yaw=math.pi)
            self.scans.publish(scan)
            body.report(joints=joints)


def main() -> None:
    parser = argparse.ArgumentParser()
    for flag in ["--stamped", "--nav2", "--e-stop"]:
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--namespace", default="")
    parser.add_argument("--pillar", type=float, nargs=3, metavar=("X", "Y", "RADIUS"))
    options = parser.parse_args()
    rclpy.init(args=[])
    assert rclpy.get_rmw_implementation_identifier() == "rmw_fastrtps_cpp"
    executor = SingleThreadedExecutor()
    for node in [*(static_publisher(*mount) for mount in MOUNTS), Robot(options)]:
        executor.add_node(node)
    executor.spin()


main()
