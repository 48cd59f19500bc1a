//! Turns what is left to go into a velocity within the limits.

use glam::DVec2;

use crate::Limits;
use crate::ground::Velocity;

/// Leaves room under each limit for the base's own overshoot.
const CRUISE_SHARE: f64 = 0.95;
/// Slowing down is planned at this share of the acceleration, as a base answers late.
const EASING_SHARE: f64 = 0.6;
const TURN_ACCELERATION_DEG_S2: f64 = 120.0;
/// Both gains are stable with up to 0.3 s from a command to its odometry.
const DISTANCE_GAIN_PER_S: f64 = 1.5;
const TURN_GAIN_PER_S: f64 = 2.0;
/// A base that has not moved for this long is taken to be in its dead band.
const DEAD_AFTER_S: f64 = 0.5;

/// The least that makes the base move, which is found by trying.
#[derive(Clone, Copy, Debug)]
struct Creep {
    least: f64,
    most: f64,
    unmoved_s: f64,
}

impl Creep {
    fn between(least: f64, most: f64) -> Self {
        Self {
            least,
            most,
            unmoved_s: 0.0,
        }
    }

    fn observe(&mut self, asked: f64, measured: f64, elapsed_s: f64) {
        let is_dead = asked >= 0.9 * self.least && measured < self.least / 3.0;
        self.unmoved_s = if is_dead {
            self.unmoved_s + elapsed_s
        } else {
            0.0
        };
        if self.unmoved_s > DEAD_AFTER_S {
            self.least = (self.least + self.most / 2.0 * elapsed_s).min(self.most);
        }
    }
}

#[derive(Debug)]
pub(super) struct Throttle {
    cruise_m_s: f64,
    acceleration_m_s2: f64,
    turn_deg_s: f64,
    /// In the robot's frame.
    linear_m_s: DVec2,
    yaw_deg_s: f64,
    linear_creep: Creep,
    turn_creep: Creep,
}

impl Throttle {
    pub fn new(limits: &Limits) -> Self {
        Self {
            cruise_m_s: limits.speed_m_s * CRUISE_SHARE,
            acceleration_m_s2: limits.acceleration_m_s2 * CRUISE_SHARE,
            turn_deg_s: limits.turn_deg_s * CRUISE_SHARE,
            linear_m_s: DVec2::ZERO,
            yaw_deg_s: 0.0,
            linear_creep: Creep::between(0.04, 0.2),
            turn_creep: Creep::between(4.0, 25.0),
        }
    }

    pub fn velocity(&self) -> Velocity {
        Velocity {
            forward_m_s: self.linear_m_s.x,
            left_m_s: self.linear_m_s.y,
            yaw_deg_s: self.yaw_deg_s,
        }
    }

    pub fn speed_m_s(&self) -> f64 {
        self.linear_m_s.length()
    }

    /// How far the robot needs to come to rest gently from full speed.
    pub fn stopping_m(&self) -> f64 {
        let easing_m = self.cruise_m_s.powi(2) / (2.0 * EASING_SHARE * self.acceleration_m_s2);
        easing_m.max(self.cruise_m_s / DISTANCE_GAIN_PER_S)
    }

    /// The speed from which the robot can still stop within `left_m`.
    pub fn speed_for_m_s(&self, left_m: f64) -> f64 {
        let eased_m_s = (2.0 * EASING_SHARE * self.acceleration_m_s2 * left_m).sqrt();
        let speed_m_s = eased_m_s.min(DISTANCE_GAIN_PER_S * left_m);
        speed_m_s.max(self.linear_creep.least).min(self.cruise_m_s)
    }

    /// For a turn on the spot, which must not fade away before its end.
    pub fn turn_for_deg_s(&self, left_deg: f64) -> f64 {
        let rate_deg_s = self
            .steer_for_deg_s(left_deg)
            .abs()
            .max(self.turn_creep.least);
        rate_deg_s.min(self.turn_deg_s).copysign(left_deg)
    }

    /// For keeping a heading on the move.
    pub fn steer_for_deg_s(&self, off_deg: f64) -> f64 {
        (TURN_GAIN_PER_S * off_deg).clamp(-self.turn_deg_s, self.turn_deg_s)
    }

    pub fn observe(&mut self, speed_m_s: f64, yaw_deg_s: f64, elapsed_s: f64) {
        self.linear_creep
            .observe(self.speed_m_s(), speed_m_s, elapsed_s);
        self.turn_creep
            .observe(self.yaw_deg_s.abs(), yaw_deg_s.abs(), elapsed_s);
    }

    pub fn ease_towards(&mut self, linear_m_s: DVec2, yaw_deg_s: f64, elapsed_s: f64) {
        self.linear_m_s = self
            .linear_m_s
            .move_towards(linear_m_s, self.acceleration_m_s2 * elapsed_s);
        let most_deg_s = TURN_ACCELERATION_DEG_S2 * elapsed_s;
        self.yaw_deg_s += (yaw_deg_s - self.yaw_deg_s).clamp(-most_deg_s, most_deg_s);
    }

    /// Brakes harder than the limit allows, if nothing less would stop within `free_m`.
    pub fn brake_within(&mut self, free_m: f64) {
        let most_m_s = (2.0 * self.acceleration_m_s2 * free_m).sqrt();
        self.linear_m_s = self.linear_m_s.clamp_length_max(most_m_s);
    }

    pub fn cut(&mut self) {
        (self.linear_m_s, self.yaw_deg_s) = (DVec2::ZERO, 0.0);
    }
}
