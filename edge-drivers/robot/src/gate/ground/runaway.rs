//! Notices a base that goes or turns faster than its commands can explain.

use super::drive::Tick;
use crate::Limits;
use crate::ground::Velocity;

/// No base slows down more gently, unless the limit on acceleration is lower still.
const SLOWEST_BRAKING_M_S2: f64 = 0.3;
const SLOWEST_BRAKING_DEG_S2: f64 = 50.0;
const UNASKED_M_S: f64 = 0.2;
const UNASKED_DEG_S: f64 = 15.0;
const PATIENCE_S: f64 = 1.0;

#[derive(Debug)]
pub(super) struct RunawayWatch {
    /// The speed, and the turn to the left and to the right.
    bounds: [Bound; 3],
    beyond_s: f64,
}

#[derive(Debug)]
struct Bound {
    explained: f64,
    braking_per_s: f64,
    unasked: f64,
}

impl RunawayWatch {
    pub fn new(limits: &Limits) -> Self {
        let speed = Bound {
            explained: limits.speed_m_s,
            braking_per_s: SLOWEST_BRAKING_M_S2.min(limits.acceleration_m_s2),
            unasked: UNASKED_M_S,
        };
        let turn = || Bound {
            explained: limits.turn_deg_s,
            braking_per_s: SLOWEST_BRAKING_DEG_S2,
            unasked: UNASKED_DEG_S,
        };
        Self {
            bounds: [speed, turn(), turn()],
            beyond_s: 0.0,
        }
    }

    pub fn observe(&mut self, asked: Velocity, tick: &Tick) {
        let yaw_deg_s = tick.telemetry.ground.yaw_rate_deg_s;
        let asked_and_measured = [
            (
                asked.forward_m_s.hypot(asked.left_m_s),
                tick.fix.velocity_m_s.length(),
            ),
            (asked.yaw_deg_s, yaw_deg_s),
            (-asked.yaw_deg_s, -yaw_deg_s),
        ];
        let mut is_beyond = false;
        for (bound, (asked, measured)) in self.bounds.iter_mut().zip(asked_and_measured) {
            let braked = bound.explained - bound.braking_per_s * tick.elapsed_s;
            bound.explained = braked.max(asked).max(0.0);
            is_beyond |= measured > bound.explained + bound.unasked;
        }
        self.beyond_s = if is_beyond {
            self.beyond_s + tick.elapsed_s
        } else {
            0.0
        };
    }

    pub fn has_run_away(&self) -> bool {
        self.beyond_s >= PATIENCE_S
    }
}
