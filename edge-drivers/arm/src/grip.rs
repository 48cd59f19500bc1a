//! What the gripper can hold, and how it holds it.

use glam::{DAffine3, DQuat, DVec3, Vec3Swizzles};

use crate::Arm;
use crate::shape::Shape;

/// A box from a camera can be this much larger than the thing in it, and this far off.
pub(crate) const SEEN_ERROR_M: f64 = 0.03;
/// The height of a tall thing, such as a bottle, over the opening of a gripper that suits it.
pub(crate) const TALL_CARGO: f64 = 2.5;

/// How a thing is held, so that it can be put down the same way up.
#[derive(Clone, Debug, PartialEq)]
pub struct Grip(pub(crate) Option<Held>);

impl Grip {
    /// For something that is found in the gripper. It is taken to be tall and held by its top, so
    /// it may be dropped, but is not pressed into the floor.
    pub fn unknown() -> Self {
        Self(None)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Held {
    pub name: String,
    pub size_m: DVec3,
    pub tool_from_cargo: DAffine3,
    /// The tool's rotation when the thing is upright and straight ahead of the mount.
    pub upright: DQuat,
    /// From the thing's underside up to the tool.
    pub height_m: f64,
}

impl Arm {
    pub(crate) const LONGEST_CARGO_M: f64 = 0.6;

    pub(crate) fn could_hold(&self, size_m: DVec3) -> bool {
        self.opens_to(size_m.xy().min_element()) && size_m.max_element() <= Self::LONGEST_CARGO_M
    }

    pub(crate) fn opens_to(&self, seen_width_m: f64) -> bool {
        let opening_m = self.config.gripper_opening_m;
        seen_width_m <= opening_m + SEEN_ERROR_M.min(opening_m / 4.0)
    }

    pub(crate) fn held(&self, grip: &Grip) -> Held {
        grip.0.clone().unwrap_or_else(|| {
            let size_m = DVec3::new(0.66, 0.66, TALL_CARGO) * self.config.gripper_opening_m;
            let upright = DQuat::from_rotation_y(30_f64.to_radians());
            let height_m = size_m.z - 0.6 * self.config.finger_length_m.min(size_m.z / 2.0);
            let below = DAffine3::from_translation(DVec3::Z * (size_m.z / 2.0 - height_m));
            Held {
                name: "what it put down".into(),
                size_m,
                tool_from_cargo: DAffine3::from_quat(upright.inverse()) * below,
                upright,
                height_m,
            }
        })
    }

    pub(crate) fn shape_with(&self, held: &Held) -> Shape {
        self.shape
            .carrying(&self.chain, held.tool_from_cargo, held.size_m)
    }
}
