//! The physical side: the aircraft's body, its sensors and the things around it.

mod airframe;
mod battery;
mod estimator;
mod geodesy;
mod scene;

use std::f64::consts::{PI, TAU};

pub(crate) use airframe::{Actuation, Airframe, Grip};
pub(crate) use battery::{Battery, BatteryReading};
pub(crate) use estimator::{Estimate, Estimator, TrueState};
pub(crate) use geodesy::GlobalPosition;
use glam::DVec3;
use rand::Rng;
use rand_distr::StandardNormal;
pub(crate) use scene::Scene;

use crate::TICK_S;

/// The same direction, from -π to π.
pub(crate) fn wrap_angle(radians: f64) -> f64 {
    if radians.abs() <= PI {
        radians
    } else {
        (radians + PI).rem_euclid(TAU) - PI
    }
}

/// One tick of noise that has the deviation `spread` and forgets over `memory_s`.
fn wander(value: DVec3, spread: DVec3, memory_s: f64, rng: &mut impl Rng) -> DVec3 {
    let forgotten = TICK_S / memory_s;
    let kick = DVec3::from_array(std::array::from_fn(|_| rng.sample(StandardNormal)));
    value * (1.0 - forgotten) + kick * spread * (2.0 * forgotten).sqrt()
}
