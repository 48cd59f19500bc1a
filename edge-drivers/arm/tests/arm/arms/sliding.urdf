<?xml version="1.0"?>
<!-- A carriage on a mast, two level links, and a hand that always points down. -->
<robot name="sliding">
  <link name="chassis"/>
  <link name="carriage"/>
  <link name="upper_arm"/>
  <link name="forearm"/>
  <link name="hand"/>
  <link name="grip"/>
  <joint name="mast" type="prismatic">
    <parent link="chassis"/> <child link="carriage"/>
    <origin xyz="0.1 0 0.25" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="0" upper="0.6" velocity="0.2" effort="10"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="carriage"/> <child link="upper_arm"/>
    <origin xyz="0.05 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.6" upper="2.6" velocity="2" effort="10"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/> <child link="forearm"/>
    <origin xyz="0.27 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.7" upper="2.7" velocity="2" effort="10"/>
  </joint>
  <joint name="wrist" type="revolute">
    <parent link="forearm"/> <child link="hand"/>
    <origin xyz="0.25 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 -1"/>
    <limit lower="-3" upper="3" velocity="0" effort="10"/>
  </joint>
  <joint name="tip" type="fixed">
    <parent link="hand"/> <child link="grip"/>
    <origin xyz="0 0 -0.25" rpy="0 0 0"/>
  </joint>
</robot>
