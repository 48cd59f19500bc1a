//! Drives straight at one corner of a path.

use glam::DVec2;

use super::drive::Tick;
use super::terrain::{OPEN_M, Terrain};
use super::throttle::Throttle;
use crate::wrap_deg;

const REACHED_M: f64 = 0.025;
/// From this near, a corner's bearing swings too fast to steer by.
const CLOSING_M: f64 = 0.06;
const ALIGNED_DEG: f64 = 3.0;
/// Further off than this, the robot stops and turns.
const STEERABLE_DEG: f64 = 25.0;
/// A base never keeps exactly to its line.
const WANDER_M: f64 = 0.015;
/// With no margin at all. Each metre of margin adds a metre and a half a second.
const SQUEEZING_M_S: f64 = 0.15;
const SIDESTEP_M_S: f64 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Gait {
    Forwards,
    Backwards,
    /// In any direction, facing this way.
    Sidestep {
        yaw_deg: f64,
    },
}

#[derive(Debug)]
pub(super) struct Steering {
    gait: Gait,
    is_aligned: bool,
}

impl Steering {
    pub fn new(gait: Gait, throttle: &Throttle) -> Self {
        Self {
            gait,
            is_aligned: throttle.speed_m_s() > 0.0,
        }
    }

    pub fn is_forwards(&self) -> bool {
        self.gait == Gait::Forwards
    }

    /// Returns whether `corner` is reached. The path goes on for `run_on_m` without a stop.
    pub fn drive(
        &mut self,
        tick: &Tick,
        terrain: &Terrain,
        throttle: &mut Throttle,
        corner: DVec2,
        run_on_m: f64,
    ) -> bool {
        let (here, yaw_deg) = (tick.here(), tick.fix.pose.yaw_deg);
        let nose = DVec2::from_angle(yaw_deg.to_radians());
        let (towards, left_m) = (corner - here, corner.distance(here));
        let (heading, off_deg) = match self.gait {
            Gait::Forwards => (nose, nose.angle_to(towards).to_degrees()),
            Gait::Backwards => (-nose, (-nose).angle_to(towards).to_degrees()),
            Gait::Sidestep { yaw_deg: kept } => {
                (towards.normalize_or(nose), wrap_deg(kept - yaw_deg))
            }
        };
        let is_closing = self.is_aligned && left_m <= CLOSING_M;
        if left_m <= REACHED_M || is_closing && heading.dot(towards) <= REACHED_M / 2.0 {
            return true;
        }
        let within_deg = if self.is_aligned {
            STEERABLE_DEG
        } else {
            ALIGNED_DEG
        };
        self.is_aligned = is_closing || off_deg.abs() <= within_deg;

        // The path is checked as a line. This checks the way that the robot is really going.
        let sight_m = throttle.stopping_m().min(left_m + run_on_m);
        let free_m = terrain
            .first_under(-WANDER_M, here, here + heading * sight_m)
            .map(|blocked| blocked.distance(here));
        let room_m = (left_m + run_on_m).min(free_m.unwrap_or(f64::INFINITY));
        let margin_m = terrain.margin_m(here).max(0.0);
        let mut speed_m_s = throttle.speed_for_m_s(room_m);
        if margin_m < OPEN_M {
            speed_m_s = speed_m_s.min(SQUEEZING_M_S + 1.5 * margin_m);
        }
        if !self.is_forwards() {
            speed_m_s = speed_m_s.min(SIDESTEP_M_S);
        }
        let is_stopped = !self.is_aligned || free_m.is_some_and(|free_m| free_m <= CLOSING_M);
        let (linear_m_s, yaw_deg_s) = match (is_stopped, is_closing) {
            // Turning at speed would swing the robot off its line.
            (true, _) if throttle.speed_m_s() > SQUEEZING_M_S => (DVec2::ZERO, 0.0),
            (true, _) => (DVec2::ZERO, throttle.turn_for_deg_s(off_deg)),
            (false, true) => (heading * speed_m_s, 0.0),
            (false, false) => (heading * speed_m_s, throttle.steer_for_deg_s(off_deg)),
        };
        let mut body_m_s = nose.with_y(-nose.y).rotate(linear_m_s);
        if !matches!(self.gait, Gait::Sidestep { .. }) {
            body_m_s.y = 0.0;
        }
        throttle.ease_towards(body_m_s, yaw_deg_s, tick.elapsed_s);
        free_m
            .into_iter()
            .for_each(|free_m| throttle.brake_within(free_m));
        false
    }
}
