<?xml version="1.0"?>
<!-- Four joints that turn without end, on a tilted mount. -->
<robot name="seven">
  <link name="chassis"/>
  <link name="foot"/>
  <link name="link_1"/>
  <link name="link_2"/>
  <link name="link_3"/>
  <link name="link_4"/>
  <link name="link_5"/>
  <link name="link_6"/>
  <link name="bracelet"/>
  <joint name="mount" type="fixed">
    <parent link="chassis"/> <child link="foot"/>
    <origin xyz="0.12 0 0.22" rpy="0.05 0.1 0.3"/>
  </joint>
  <joint name="joint_1" type="continuous">
    <parent link="foot"/> <child link="link_1"/>
    <origin xyz="0 0 0.14" rpy="3.1416 0 0"/>
    <axis xyz="0 0 1"/>
  </joint>
  <joint name="joint_2" type="revolute">
    <parent link="link_1"/> <child link="link_2"/>
    <origin xyz="0 0.005 -0.12" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.3" upper="2.3" velocity="1.4" effort="10"/>
  </joint>
  <joint name="joint_3" type="continuous">
    <parent link="link_2"/> <child link="link_3"/>
    <origin xyz="0 -0.2 -0.006" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/>
  </joint>
  <joint name="joint_4" type="revolute">
    <parent link="link_3"/> <child link="link_4"/>
    <origin xyz="0 0.006 -0.2" rpy="1.5708 0 0"/>
    <axis xyz="0 0 2"/>
    <limit lower="-2.6" upper="2.6" velocity="1.4" effort="10"/>
  </joint>
  <joint name="joint_5" type="continuous">
    <parent link="link_4"/> <child link="link_5"/>
    <origin xyz="0 -0.2 -0.006" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/>
  </joint>
  <joint name="joint_6" type="revolute">
    <parent link="link_5"/> <child link="link_6"/>
    <origin xyz="0 0 -0.11" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.2" upper="2.2" velocity="1.2" effort="10"/>
  </joint>
  <joint name="joint_7" type="continuous">
    <parent link="link_6"/> <child link="bracelet"/>
    <origin xyz="0 -0.1 0" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/>
  </joint>
</robot>
