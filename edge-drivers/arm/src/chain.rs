//! The joints from the base to the tool, and where they put each link.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DVec3};

use crate::{Joints, MAX_JOINTS};

/// In radians, or in metres for a sliding joint. A continuous joint's range is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JointLimits {
    pub lower: f64,
    pub upper: f64,
    /// Per second, with `speed_share` applied.
    pub speed: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Joint {
    /// From the link before, or from the body for the first joint.
    pub parent_from_joint: DAffine3,
    pub axis: DVec3,
    pub slides: bool,
    pub limits: JointLimits,
    /// The fixed joints between this one and the next, in the frame of the link that it moves.
    pub bends: Vec<DVec3>,
}

impl Joint {
    /// How far it can carry its link from its own origin.
    pub fn stroke_m(&self) -> f64 {
        if self.slides {
            self.limits.lower.abs().max(self.limits.upper.abs())
        } else {
            0.0
        }
    }

    /// Plans stop a little short of the limits, so that a joint that overshoots stays within them.
    pub fn planning_range(&self) -> (f64, f64) {
        let JointLimits { lower, upper, .. } = self.limits;
        let inset = ((upper - lower) * 0.005).min(0.01);
        (lower + inset, upper - inset)
    }

    /// Of the angles whole turns away from `position`, the permitted one nearest to `near`.
    pub fn nearest_turn(&self, position: f64, near: f64) -> f64 {
        if self.slides {
            return position;
        }
        let (lower, upper) = self.planning_range();
        let nearest = position + ((near - position) / TAU).round() * TAU;
        [nearest, nearest - TAU, nearest + TAU]
            .into_iter()
            .find(|angle| (lower..=upper).contains(angle))
            .unwrap_or(position)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Chain {
    /// Never empty.
    pub joints: Vec<Joint>,
    pub last_link_from_tool: DAffine3,
}

/// Each moving link's frame in the body's, and the tool's.
pub(crate) struct Frames {
    pub links: [DAffine3; MAX_JOINTS],
    pub tool: DAffine3,
}

impl Chain {
    pub fn frames(&self, positions: &Joints) -> Frames {
        let mut links = [DAffine3::IDENTITY; MAX_JOINTS];
        let mut frame = DAffine3::IDENTITY;
        for ((joint, &position), link) in self.joints.iter().zip(positions.iter()).zip(&mut links) {
            let motion = if joint.slides {
                DAffine3::from_translation(joint.axis * position)
            } else {
                DAffine3::from_axis_angle(joint.axis, position)
            };
            frame = frame * joint.parent_from_joint * motion;
            *link = frame;
        }
        Frames {
            links,
            tool: frame * self.last_link_from_tool,
        }
    }

    /// Where the first joint is, in the body frame.
    pub fn mount(&self) -> DVec3 {
        self.joints[0].parent_from_joint.translation
    }

    /// The tool is never farther than this from the mount.
    pub fn reach_m(&self) -> f64 {
        let offsets = self.joints[1..]
            .iter()
            .map(|joint| joint.parent_from_joint.translation.length());
        let strokes = self.joints.iter().map(Joint::stroke_m);
        offsets.chain(strokes).sum::<f64>() + self.last_link_from_tool.translation.length()
    }

    /// The same for every bend of the arm, which may lead away from the tool before it returns.
    pub fn length_m(&self) -> f64 {
        let bends = self.joints.iter().flat_map(|joint| &joint.bends);
        self.reach_m() + bends.map(|bend| bend.length()).fold(0.0, f64::max)
    }

    /// Positions made joint by joint, each then brought within its planning range.
    pub fn positions(&self, mut position: impl FnMut(usize, &Joint) -> f64) -> Joints {
        let mut positions = Joints::new(&[0.0; MAX_JOINTS][..self.joints.len()])
            .expect("the slice is no longer than the array");
        for (index, joint) in self.joints.iter().enumerate() {
            let (lower, upper) = joint.planning_range();
            positions[index] = position(index, joint).clamp(lower, upper);
        }
        positions
    }

    /// The `number`th of a fixed series of positions that fills the joints' ranges evenly, within
    /// half a turn of `near`. It stands in for random draws, so that every plan can be repeated.
    pub fn spread(&self, number: usize, near: &Joints) -> Joints {
        const PRIMES: [f64; MAX_JOINTS] = [2.0, 3.0, 5.0, 7.0, 11.0, 13.0, 17.0];
        self.positions(|index, joint| {
            let (mut lower, mut upper) = joint.planning_range();
            if !joint.slides && upper - lower > TAU {
                lower = (near[index] - PI).clamp(lower, upper - TAU);
                upper = lower + TAU;
            }
            lower + (0.5 + number as f64 * PRIMES[index].sqrt()).fract() * (upper - lower)
        })
    }
}

/// How far apart two sets of positions are, for choosing the shorter of two ways.
pub(crate) fn travel(from: &Joints, to: &Joints) -> f64 {
    let squares = from.iter().zip(to.iter()).map(|(a, b)| (a - b).powi(2));
    squares.sum::<f64>().sqrt()
}
