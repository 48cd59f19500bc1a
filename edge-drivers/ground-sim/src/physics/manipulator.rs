//! The car's arm: its joints, and the room that it takes up.

use glam::{DAffine3, DVec3};

use super::{chain::Chain, hand::Hand};
use crate::TICK_S;

const LINK_RADIUS_M: f64 = 0.025;

/// Two ends and a radius.
pub(crate) type Limb = (DVec3, DVec3, f64);

/// The arm at one set of angles, in the body's frame.
pub(crate) struct Shape {
    /// From the shoulder outwards.
    pub links: Vec<Limb>,
    pub hand: [Limb; 3],
    pub body_from_tool: DAffine3,
}

pub(crate) struct Manipulator {
    pub chain: Chain,
    pub angles_rad: Vec<f64>,
    pub speeds_rad_s: Vec<f64>,
    pub hand: Hand,
}

impl Manipulator {
    /// Folded over the base, with the fingers shut.
    pub fn new() -> Self {
        let angles_rad = leo_arm::ArmConfig::simulated().rest.unwrap_or_default();
        Self {
            chain: Chain::simulated(),
            speeds_rad_s: vec![0.0; angles_rad.len()],
            angles_rad,
            hand: Hand::default(),
        }
    }

    /// Where the servos get to in one tick, if nothing is in the way.
    pub fn towards(&self, wanted_rad: &[f64]) -> Vec<f64> {
        let moves = self.angles_rad.iter().zip(wanted_rad);
        let joints = self.chain.joints.iter().zip(moves);
        joints
            .map(|(joint, (&angle, &wanted))| joint.follow(angle, wanted, TICK_S))
            .collect()
    }

    pub fn move_to(&mut self, angles_rad: Vec<f64>) {
        let moves = angles_rad.iter().zip(&self.angles_rad);
        self.speeds_rad_s = moves.map(|(to, from)| (to - from) / TICK_S).collect();
        self.angles_rad = angles_rad;
    }

    pub fn shape(&self) -> Shape {
        self.shape_at(&self.angles_rad)
    }

    pub fn shape_at(&self, angles_rad: &[f64]) -> Shape {
        let (origins, body_from_tool) = self.chain.on_body(angles_rad);
        let placed = |point| body_from_tool.transform_point3(point);
        let hand = self.hand.limbs(&self.chain.gripper);
        let links = origins.windows(2);
        Shape {
            links: links
                .map(|ends| (ends[0], ends[1], LINK_RADIUS_M))
                .collect(),
            hand: hand.map(|(from, to, radius_m)| (placed(from), placed(to), radius_m)),
            body_from_tool,
        }
    }
}
