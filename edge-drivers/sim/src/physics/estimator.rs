//! What the autopilot believes about its own motion.

use glam::DVec3;
use rand::Rng;

use super::{Airframe, GlobalPosition, wander};
use crate::Site;

const ERROR_M: DVec3 = DVec3::splat(0.015);
const ERROR_MEMORY_S: f64 = 4.0;
const VELOCITY_ERROR_M_S: DVec3 = DVec3::splat(0.01);
const VELOCITY_ERROR_MEMORY_S: f64 = 0.3;

/// In the local frame: the world's axes, from the estimator's origin.
#[derive(Clone, Copy)]
pub(crate) struct Estimate {
    pub origin: GlobalPosition,
    pub position: DVec3,
    pub velocity: DVec3,
    pub acceleration: DVec3,
    /// Its direction is the body's up.
    pub thrust: DVec3,
    pub yaw_rad: f64,
    pub yaw_rate_rad_s: f64,
    pub supported: bool,
}

/// What a SITL build knows besides. It only reports it, and never flies by it.
#[derive(Clone, Copy)]
pub(crate) struct TrueState {
    pub place: GlobalPosition,
    pub velocity: DVec3,
    pub roll_rad: f64,
    pub pitch_rad: f64,
    pub yaw_rad: f64,
}

pub(crate) struct Estimator {
    world_origin: GlobalPosition,
    origin: GlobalPosition,
    origin_in_world: DVec3,
    jumps: DVec3,
    position_error: DVec3,
    velocity_error: DVec3,
}

impl Estimator {
    pub fn new(site: &Site) -> Self {
        let world_origin = GlobalPosition {
            latitude_deg: site.latitude,
            longitude_deg: site.longitude,
            altitude_m: site.altitude_m,
        };
        Self::starting_at(world_origin, site.estimator_origin.into())
    }

    fn starting_at(world_origin: GlobalPosition, origin_in_world: DVec3) -> Self {
        Self {
            world_origin,
            origin: world_origin.offset_by(origin_in_world),
            origin_in_world,
            jumps: DVec3::ZERO,
            position_error: DVec3::ZERO,
            velocity_error: DVec3::ZERO,
        }
    }

    /// An estimator that starts again takes the place where it is as its origin.
    pub fn restart_at(&mut self, world_position: DVec3) {
        *self = Self::starting_at(self.world_origin, world_position);
    }

    pub fn jump(&mut self, by: DVec3) {
        self.jumps += by;
    }

    pub fn wander(&mut self, rng: &mut impl Rng) {
        self.position_error = wander(self.position_error, ERROR_M, ERROR_MEMORY_S, rng);
        self.velocity_error = wander(
            self.velocity_error,
            VELOCITY_ERROR_M_S,
            VELOCITY_ERROR_MEMORY_S,
            rng,
        );
    }

    pub fn true_state(&self, airframe: &Airframe) -> TrueState {
        let [roll_rad, pitch_rad] = airframe.roll_and_pitch_rad();
        TrueState {
            place: self.world_origin.offset_by(airframe.position),
            velocity: airframe.velocity,
            roll_rad,
            pitch_rad,
            yaw_rad: airframe.yaw_rad,
        }
    }

    pub fn estimate(&self, airframe: &Airframe) -> Estimate {
        Estimate {
            origin: self.origin,
            position: airframe.position - self.origin_in_world + self.jumps + self.position_error,
            velocity: airframe.velocity + self.velocity_error,
            acceleration: airframe.acceleration,
            thrust: airframe.thrust,
            yaw_rad: airframe.yaw_rad,
            yaw_rate_rad_s: airframe.yaw_rate_rad_s,
            supported: airframe.supported,
        }
    }
}
