//! One arm on one base: how it is built, and where its joints put it.

use glam::{DAffine3, DVec3, Vec3Swizzles};

use crate::chain::Chain;
use crate::shape::{Shape, outline, overhang_m};
use crate::workspace::Solid;
use crate::{ArmConfig, JointLimits, Joints, urdf};

pub const SIMULATED_URDF: &str = include_str!("../../../config/arms/simulated.urdf");

/// A quintic spline's top speed over its mean. A cubic's is less.
const PEAK_SPEED_RATIO: f64 = 1.875;
/// Keeps short moves from being jerks.
const SHORTEST_MOVE_S: f64 = 0.5;
/// A folded arm sags, and its controller stops near the goal rather than on it.
const TUCK_TOLERANCE_M: f64 = 0.02;

/// What is wrong with the `[arm]` table or its URDF.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ArmError(String);

impl ArmError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub(crate) config: ArmConfig,
    pub(crate) chain: Chain,
    pub(crate) shape: Shape,
    pub(crate) names: Vec<String>,
    pub(crate) rest: Joints,
}

impl Arm {
    pub fn new(config: &ArmConfig, urdf_text: &str) -> Result<Self, ArmError> {
        let (chain, names) = urdf::read(config, urdf_text)?;
        let mut arm = Self {
            config: config.clone(),
            shape: Shape::new(&chain, config, root_m(&chain, config)),
            chain,
            names,
            rest: Joints::default(),
        };
        arm.rest = arm.choose_rest()?;
        Ok(arm)
    }

    /// The simulated car's arm.
    pub fn simulated() -> Self {
        Self::new(&ArmConfig::simulated(), SIMULATED_URDF).expect("the built-in arm is valid")
    }

    pub fn config(&self) -> &ArmConfig {
        &self.config
    }

    /// The moving joints from the base outwards, without the gripper's.
    pub fn joint_names(&self) -> &[String] {
        &self.names
    }

    pub fn joint_limits(&self) -> Vec<JointLimits> {
        self.chain.joints.iter().map(|joint| joint.limits).collect()
    }

    /// Where the arm waits, and carries things.
    pub fn rest(&self) -> Joints {
        self.rest
    }

    /// The point between the fingertips. Its x points out of the hand, and they close along its y.
    pub fn body_from_tool(&self, positions: &Joints) -> DAffine3 {
        self.chain.frames(positions).tool
    }

    /// The line that the arm follows in the body frame: the mount, each bend, the palm, the tool.
    pub fn link_points(&self, positions: &Joints) -> Vec<DVec3> {
        let frames = self.chain.frames(positions);
        let mut points = vec![self.chain.mount()];
        for (link, frame) in frames.links.iter().enumerate().take(self.names.len()) {
            let outline = outline(&self.chain, &self.config, link);
            points.extend(outline.iter().map(|&at| frame.transform_point3(at)));
        }
        points.push(frames.tool.translation);
        points.dedup_by(|a, b| a.distance(*b) < 1e-9);
        points
    }

    /// How long a move from standstill to standstill must take for no joint to be too fast.
    pub fn move_seconds(&self, from: &Joints, to: &Joints) -> f64 {
        let ends = from.iter().zip(to.iter());
        (self.chain.joints.iter().zip(ends))
            .map(|(joint, (start, end))| {
                PEAK_SPEED_RATIO * (end - start).abs() / joint.limits.speed
            })
            .fold(SHORTEST_MOVE_S, f64::max)
    }

    /// Whether the whole arm is over the base, so that the base may drive.
    pub fn is_tucked(&self, positions: &Joints) -> bool {
        self.check_numbers(positions).is_ok()
            && overhang_m(self, &self.shape, positions) <= TUCK_TOLERANCE_M
    }

    /// Whether it lacks the joints to choose which way the hand faces, as well as its tilt.
    pub(crate) fn has_few_joints(&self) -> bool {
        self.names.len() < 6
    }

    /// The direction from the mount to a point in the body frame.
    pub(crate) fn bearing(&self, point: DVec3) -> f64 {
        (point - self.chain.mount()).xy().to_angle()
    }

    pub(crate) fn base(&self) -> Solid {
        base(&self.config)
    }
}

/// It goes on below the floor, so that the way out of it is never downwards.
fn base(config: &ArmConfig) -> Solid {
    let radius_m = config.base_radius_m;
    Solid {
        centre: DVec3::Z * -radius_m,
        half_size_m: DVec3::new(radius_m, radius_m, radius_m + config.base_height_m),
        corner_radius_m: radius_m,
    }
}

/// How much of the arm after its second joint cannot help being in or against the base.
fn root_m(chain: &Chain, config: &ArmConfig) -> f64 {
    const NEAR_M: f64 = 0.02;
    let middle = chain.spread(0, &chain.positions(|_, _| 0.0));
    let Some(second) = chain.joints.get(1) else {
        return 0.0;
    };
    let shoulder = (chain.frames(&middle).links[0] * second.parent_from_joint).translation;
    let room_m = base(config).distance_m(shoulder).min(shoulder.z);
    2.0 * (config.link_radius_m + NEAR_M - room_m).max(0.0)
}
