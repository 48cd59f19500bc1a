<?xml version="1.0"?>
<!-- A small arm that turns at its foot and bends in one plane, with a kink in its upper arm. -->
<robot name="four">
  <link name="footprint"/>
  <link name="plate"/>
  <link name="link1"/>
  <link name="link2"/>
  <link name="link3"/>
  <link name="link4"/>
  <link name="end_effector"/>
  <link name="finger"/>
  <joint name="mount" type="fixed">
    <parent link="footprint"/> <child link="plate"/>
    <origin xyz="0.04 0 0.11" rpy="0 0 0"/>
  </joint>
  <joint name="joint1" type="revolute">
    <parent link="plate"/> <child link="link1"/>
    <origin xyz="0.012 0 0.017" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8" upper="2.8" velocity="4.8" effort="10"/>
  </joint>
  <joint name="joint2" type="revolute">
    <parent link="link1"/> <child link="link2"/>
    <origin xyz="0 0 0.06" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.8" upper="1.57" velocity="4.8" effort="10"/>
  </joint>
  <joint name="joint3" type="revolute">
    <parent link="link2"/> <child link="link3"/>
    <origin xyz="0.024 0 0.128" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.94" upper="1.38" velocity="4.8" effort="10"/>
  </joint>
  <joint name="joint4" type="revolute">
    <parent link="link3"/> <child link="link4"/>
    <origin xyz="0.124 0 0" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.8" upper="2.04" velocity="4.8" effort="10"/>
  </joint>
  <joint name="tip" type="fixed">
    <parent link="link4"/> <child link="end_effector"/>
    <origin xyz="0.126 0 0" rpy="0 0 0"/>
  </joint>
  <joint name="gripper" type="prismatic">
    <parent link="link4"/> <child link="finger"/>
    <origin xyz="0.08 0.02 0" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.01" upper="0.019" velocity="0.1" effort="10"/>
  </joint>
</robot>
