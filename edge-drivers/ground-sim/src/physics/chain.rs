//! The arm's forward kinematics. They share only the URDF with the planner that they judge.

use std::ops::RangeInclusive;

use glam::{DAffine3, DQuat, DVec3, EulerRot};
use urdf_rs::JointType;

const URDF: &str = include_str!("../../../../config/arms/simulated.urdf");

pub(crate) struct Joint {
    pub name: String,
    pub range: RangeInclusive<f64>,
    pub top_speed: f64,
    parent_from_joint: DAffine3,
    axis: DVec3,
}

impl Joint {
    fn new(joint: &urdf_rs::Joint) -> Self {
        let [roll, pitch, yaw] = joint.origin.rpy.0;
        let turn = DQuat::from_euler(EulerRot::ZYX, yaw, pitch, roll);
        Self {
            name: joint.name.clone(),
            range: joint.limit.lower..=joint.limit.upper,
            top_speed: joint.limit.velocity,
            parent_from_joint: DAffine3::from_rotation_translation(turn, joint.origin.xyz.0.into()),
            axis: joint.axis.xyz.0.into(),
        }
    }

    /// Where its servo gets to in `seconds`, from `position` towards `wanted`.
    pub fn follow(&self, position: f64, wanted: f64, seconds: f64) -> f64 {
        let most = self.top_speed * seconds;
        let reached = wanted.clamp(position - most, position + most);
        reached.clamp(*self.range.start(), *self.range.end())
    }
}

pub(crate) struct Chain {
    /// From the base outwards.
    pub joints: Vec<Joint>,
    /// Its position is the gap between the fingers.
    pub gripper: Joint,
    tool: Joint,
}

impl Chain {
    pub fn simulated() -> Self {
        let robot = urdf_rs::read_from_string(URDF).expect("the built-in URDF is sound");
        let of_type = |wanted| {
            let joints = robot.joints.iter();
            let found = joints.filter(move |joint| joint.joint_type == wanted);
            found.map(Joint::new)
        };
        let only = |wanted| of_type(wanted).next().expect("the built-in URDF has one");
        Self {
            joints: of_type(JointType::Revolute).collect(),
            gripper: only(JointType::Prismatic),
            tool: only(JointType::Fixed),
        }
    }

    /// Where each joint is, and the tool's frame: x out of the hand, and y across the fingers.
    pub fn on_body(&self, angles_rad: &[f64]) -> (Vec<DVec3>, DAffine3) {
        let mut body_from_link = DAffine3::IDENTITY;
        let mut origins = Vec::new();
        for (joint, &angle_rad) in self.joints.iter().zip(angles_rad) {
            body_from_link *=
                joint.parent_from_joint * DAffine3::from_axis_angle(joint.axis, angle_rad);
            origins.push(body_from_link.translation);
        }
        (origins, body_from_link * self.tool.parent_from_joint)
    }
}
