<?xml version="1.0"?>
<!-- The simulated car's arm. base_link is on the floor, under the centre of the car.
     With every joint at zero the arm points straight up. Only the joints are used. -->
<robot name="simulated_arm">
  <link name="base_link"/>
  <link name="turret"/>
  <link name="upper_arm"/>
  <link name="forearm"/>
  <link name="wrist"/>
  <link name="hand"/>
  <link name="palm"/>
  <link name="finger"/>
  <link name="tool"/>

  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link"/>
    <child link="turret"/>
    <origin xyz="0.1 0 0.26"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.1" upper="3.1" velocity="2.5" effort="30"/>
  </joint>
  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="turret"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0.08"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.6" upper="2.2" velocity="2.5" effort="30"/>
  </joint>
  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0 0 0.34"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.2" upper="2.8" velocity="2.5" effort="20"/>
  </joint>
  <joint name="forearm_roll_joint" type="revolute">
    <parent link="forearm"/>
    <child link="wrist"/>
    <origin xyz="0 0 0.16"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.1" upper="3.1" velocity="3" effort="10"/>
  </joint>
  <joint name="wrist_pitch_joint" type="revolute">
    <parent link="wrist"/>
    <child link="hand"/>
    <origin xyz="0 0 0.16"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.1" upper="2.1" velocity="3" effort="10"/>
  </joint>
  <joint name="wrist_roll_joint" type="revolute">
    <parent link="hand"/>
    <child link="palm"/>
    <origin xyz="0 0 0.05"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.1" upper="3.1" velocity="3" effort="10"/>
  </joint>

  <!-- Midway between the fingertips: x points out of the hand, and the fingers close along y. -->
  <joint name="tool_joint" type="fixed">
    <parent link="palm"/>
    <child link="tool"/>
    <origin xyz="0 0 0.11" rpy="0 -1.5707963267948966 0"/>
  </joint>
  <!-- Its position is the gap between the fingers. -->
  <joint name="gripper_joint" type="prismatic">
    <parent link="palm"/>
    <child link="finger"/>
    <origin xyz="0 0 0.04"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.12" velocity="0.2" effort="40"/>
  </joint>
</robot>
