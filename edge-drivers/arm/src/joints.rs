//! Positions of an arm's joints, and the steps that a plan is made of.

use std::ops::{Deref, DerefMut};

/// The most joints that an arm may have.
pub const MAX_JOINTS: usize = 7;

/// One position for each joint, from the base outwards: radians, or metres for a sliding joint.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Joints {
    positions: [f64; MAX_JOINTS],
    count: usize,
}

impl Joints {
    /// `None` if there are more than [`MAX_JOINTS`].
    pub fn new(positions: &[f64]) -> Option<Self> {
        let mut joints = Self {
            count: positions.len(),
            ..Self::default()
        };
        joints
            .positions
            .get_mut(..positions.len())?
            .copy_from_slice(positions);
        Some(joints)
    }

    /// The largest difference in any one joint. It is infinite if a position is not a number or
    /// the counts differ, so that such joints never pass for having arrived.
    pub fn max_gap(&self, other: &Self) -> f64 {
        if self.count != other.count {
            return f64::INFINITY;
        }
        self.iter()
            .zip(other.iter())
            .map(|(a, b)| (a - b).abs())
            .map(|gap| if gap.is_nan() { f64::INFINITY } else { gap })
            .fold(0.0, f64::max)
    }

    /// The point `share` of the way along the straight line to `to`.
    pub fn lerp(&self, to: &Self, share: f64) -> Self {
        let mut between = *self;
        for (position, end) in between.iter_mut().zip(to.iter()) {
            *position = *position * (1.0 - share) + end * share;
        }
        between
    }
}

impl Deref for Joints {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.positions[..self.count]
    }
}

impl DerefMut for Joints {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.positions[..self.count]
    }
}

/// One thing for the arm to do. The next step starts when this one has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArmStep {
    /// Move along the straight line in joint space, from standstill to standstill.
    Move(Joints),
    Open,
    Close,
}
