//! The two shapes that things have: a box along the world's axes, and an upright cylinder.

use glam::{DVec2, DVec3};
use leo_sim::Object;

const WALL_M: f64 = 0.02;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Solid {
    pub centre: DVec3,
    pub half_m: DVec3,
    pub is_round: bool,
}

impl Solid {
    pub fn around(object: &Object) -> Self {
        let half_m = DVec3::from(object.size) / 2.0;
        let kind = object.kind().to_lowercase();
        Self {
            centre: object.position.into(),
            half_m,
            is_round: half_m.x == half_m.y && matches!(&*kind, "bottle" | "ball" | "sports ball"),
        }
    }

    /// The bottom and the four sides of a box with an open top.
    pub fn hollowed(self) -> [Self; 5] {
        let outwards = [DVec3::NEG_Z, DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y];
        outwards.map(|outwards| {
            let inset = (self.half_m - WALL_M / 2.0).max(DVec3::ZERO);
            Self {
                centre: self.centre + inset * outwards,
                half_m: self.half_m - inset * outwards.abs(),
                is_round: false,
            }
        })
    }

    pub fn top(&self) -> f64 {
        self.centre.z + self.half_m.z
    }

    pub fn bottom(&self) -> f64 {
        self.centre.z - self.half_m.z
    }

    /// To its outline as seen from above. Negative inside.
    pub fn distance_on_floor(&self, point: DVec2) -> f64 {
        let offset = point - self.centre.truncate();
        if self.is_round {
            return offset.length() - self.half_m.x;
        }
        beyond(offset.abs() - self.half_m.truncate())
    }

    /// To its surface. Negative inside.
    pub fn distance(&self, point: DVec3) -> f64 {
        let above = (point.z - self.centre.z).abs() - self.half_m.z;
        beyond(DVec2::new(self.distance_on_floor(point.truncate()), above))
    }

    /// Where the line `origin + t * direction` enters and leaves, as values of `t`.
    pub fn crossing(&self, origin: DVec3, direction: DVec3) -> Option<(f64, f64)> {
        let offset = origin - self.centre;
        let (mut enters, mut leaves) = (f64::NEG_INFINITY, f64::INFINITY);
        for axis in 0..3 {
            let half_m = self.half_m[axis];
            if direction[axis] != 0.0 {
                let [a, b] = [-half_m, half_m].map(|side| (side - offset[axis]) / direction[axis]);
                (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
            } else if offset[axis].abs() > half_m {
                return None;
            }
        }
        if self.is_round {
            let (offset, direction) = (offset.truncate(), direction.truncate());
            let pace = direction.length_squared().max(f64::EPSILON);
            let nearest = -offset.dot(direction) / pace;
            let slack = self.half_m.x.powi(2) - (offset + direction * nearest).length_squared();
            if slack < 0.0 {
                return None;
            }
            let half_chord = (slack / pace).sqrt();
            enters = enters.max(nearest - half_chord);
            leaves = leaves.min(nearest + half_chord);
        }
        (enters <= leaves).then_some((enters, leaves))
    }

    /// Points of a lattice that fills it, from its centre.
    pub fn lattice(&self) -> Vec<DVec3> {
        const SPACING_M: f64 = 0.02;
        const MOST_STEPS: f64 = 16.0;
        let shares = |half_m: f64| {
            let steps = (2.0 * half_m / SPACING_M).ceil().clamp(1.0, MOST_STEPS);
            (0..=steps as u8).map(move |step| 2.0 * f64::from(step) / steps - 1.0)
        };
        let mut points = Vec::new();
        for x in shares(self.half_m.x) {
            for y in shares(self.half_m.y) {
                let across = DVec2::new(x, y);
                let across = match self.is_round {
                    true => across.clamp_length_max(1.0),
                    false => across,
                };
                points.extend(shares(self.half_m.z).map(|z| across.extend(z) * self.half_m));
            }
        }
        points
    }
}

/// The signed distance from a rectangle, given how far a point lies beyond each pair of sides.
fn beyond(excess: DVec2) -> f64 {
    excess.max(DVec2::ZERO).length() + excess.max_element().min(0.0)
}
