"""Sends one NavigateToPose goal, to x = 7, from rclpy on Fast DDS."""

import rclpy
from body import report
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient

rclpy.init(args=[])
node = rclpy.create_node("client")
client = ActionClient(node, NavigateToPose, "navigate_to_pose")
client.wait_for_server()
goal = NavigateToPose.Goal()
goal.pose.pose.position.x = 7.0
sent = client.send_goal_async(goal)
report("sent")
rclpy.spin(node)
