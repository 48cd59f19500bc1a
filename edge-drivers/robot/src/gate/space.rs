//! Lets a tool ask where the gate would allow the robot, before it proposes anything.

use glam::DVec3;

use super::ground::Terrain;
use super::{Envelope, FloorMap, Obstacle};
use crate::{GeoOrigin, Limits};

pub struct Space<'a> {
    limits: &'a Limits,
    envelope: Envelope,
    obstacles: Vec<Obstacle>,
    map: FloorMap,
}

impl<'a> Space<'a> {
    pub fn new(
        limits: &'a Limits,
        geo_origin: Option<GeoOrigin>,
        obstacles: Vec<Obstacle>,
        map: FloorMap,
    ) -> Self {
        Self {
            limits,
            envelope: Envelope::new(limits, geo_origin, &obstacles),
            obstacles,
            map,
        }
    }

    pub fn obstacles(&self) -> &[Obstacle] {
        &self.obstacles
    }

    pub fn allows(&self, point: DVec3) -> bool {
        point.is_finite()
            && match self.limits.body.flies() {
                true => self.envelope.is_clear(point, point),
                false => {
                    Terrain::new(self.limits, &self.obstacles, &self.map).allows(point.truncate())
                }
            }
    }
}
