//! What is around the arm.

use glam::{DAffine3, DVec3, Vec3Swizzles};

use crate::grip::SEEN_ERROR_M;

/// A box whose sides lie along the world's axes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub name: String,
    pub centre: DVec3,
    pub size_m: DVec3,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workspace {
    pub world_from_body: DAffine3,
    pub people: Vec<Block>,
    /// What is being picked up or put down may be among them.
    pub things: Vec<Block>,
    /// How far every part of the arm stays from people.
    pub person_distance_m: f64,
}

impl Block {
    pub(crate) fn is_finite(&self) -> bool {
        self.centre.is_finite() && self.size_m.is_finite()
    }

    /// The thing being handled may not be quite where it seems, so the hand swings wide if it can.
    pub(crate) fn with_and_without_berth(&self) -> [Self; 2] {
        let wide = Self {
            size_m: self.size_m + SEEN_ERROR_M,
            ..self.clone()
        };
        [wide, self.clone()]
    }

    pub(crate) fn solid(&self) -> Solid {
        Solid {
            centre: self.centre,
            half_size_m: self.size_m.abs() / 2.0,
            corner_radius_m: 0.0,
        }
    }

    /// With its upright edges rounded off, as a box around a bottle should be.
    pub(crate) fn rounded(&self) -> Solid {
        let solid = self.solid();
        Solid {
            corner_radius_m: solid.half_size_m.xy().min_element(),
            ..solid
        }
    }
}

impl Workspace {
    pub(crate) fn is_finite(&self) -> bool {
        self.world_from_body.is_finite()
            && self.person_distance_m.is_finite()
            && self.people.iter().chain(&self.things).all(Block::is_finite)
    }
}

/// A box whose upright edges may be rounded, as far as to a cylinder.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Solid {
    pub centre: DVec3,
    pub half_size_m: DVec3,
    pub corner_radius_m: f64,
}

impl Solid {
    /// Negative inside, so that going deeper can be told from coming out.
    pub fn distance_m(&self, point: DVec3) -> f64 {
        let signed = |a: f64, b: f64| {
            if a > 0.0 && b > 0.0 {
                (a * a + b * b).sqrt()
            } else {
                a.max(b)
            }
        };
        let beyond = (point - self.centre).abs() - self.half_size_m;
        let corner = self.corner_radius_m;
        signed(
            signed(beyond.x + corner, beyond.y + corner) - corner,
            beyond.z,
        )
    }
}
