<?xml version="1.0"?>
<!-- Joints of two full turns, a wrist whose axes do not meet, and rounded right angles. -->
<robot name="six">
  <link name="arm_base"/>
  <link name="shoulder"/>
  <link name="upper_arm"/>
  <link name="upper_tube"/>
  <link name="upper_end"/>
  <link name="forearm"/>
  <link name="wrist_1"/>
  <link name="wrist_2"/>
  <link name="flange"/>
  <joint name="pan" type="revolute">
    <parent link="arm_base"/> <child link="shoulder"/>
    <origin xyz="0 0 0.15" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.28" upper="6.28" velocity="3" effort="10"/>
  </joint>
  <joint name="lift" type="revolute">
    <parent link="shoulder"/> <child link="upper_arm"/>
    <origin xyz="0 0 0" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.28" upper="6.28" velocity="3" effort="10"/>
  </joint>
  <joint name="upper_arm_offset" type="fixed">
    <parent link="upper_arm"/> <child link="upper_tube"/>
    <origin xyz="0 0 0.12" rpy="0 0 0"/>
  </joint>
  <joint name="upper_arm_end" type="fixed">
    <parent link="upper_tube"/> <child link="upper_end"/>
    <origin xyz="-0.36 0 0" rpy="0 0 0"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_end"/> <child link="forearm"/>
    <origin xyz="0 0 -0.1" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="3" effort="10"/>
  </joint>
  <joint name="wrist_1" type="revolute">
    <parent link="forearm"/> <child link="wrist_1"/>
    <origin xyz="-0.33 0 0.1" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.28" upper="6.28" velocity="3" effort="10"/>
  </joint>
  <joint name="wrist_2" type="revolute">
    <parent link="wrist_1"/> <child link="wrist_2"/>
    <origin xyz="0 -0.09 0" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.28" upper="6.28" velocity="3" effort="10"/>
  </joint>
  <joint name="wrist_3" type="revolute">
    <parent link="wrist_2"/> <child link="flange"/>
    <origin xyz="0 0.09 0" rpy="1.5708 3.1416 3.1416"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.28" upper="6.28" velocity="3" effort="10"/>
  </joint>
</robot>
