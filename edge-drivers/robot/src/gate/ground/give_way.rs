//! Waits for whoever is about to cross the way. A walker is faster than the robot, so swerving
//! would only race them.

use std::time::Duration;

use glam::DVec2;

use super::drive::Tick;
use crate::RobotTime;

/// From the side of a person that a sensor sees to their other side.
const SHOULDERS_M: f64 = 0.3;
/// On top of the distance that it takes to stop.
const LOOK_AHEAD_M: f64 = 0.5;
const STRIDE_M: f64 = 0.1;
/// In a stream of people, or beside something that only seems to move, it goes on in the end.
const PATIENCE: Duration = Duration::from_secs(30);
/// A walker is lost for a moment as they pass behind something.
const LINGER: Duration = Duration::from_millis(600);

#[derive(Debug, Default)]
pub(super) struct GiveWay {
    /// When it began to wait, and when it last had a reason to.
    waiting: Option<(RobotTime, RobotTime)>,
}

impl GiveWay {
    pub fn is_waiting(&self) -> bool {
        self.waiting
            .is_some_and(|(since, last)| last - since < PATIENCE)
    }

    pub fn observe(&mut self, tick: &Tick, corners: impl Iterator<Item = DVec2>, stopping_m: f64) {
        let (limits, kept_m) = (tick.gate.limits(), kept_m(tick));
        let way = way_ahead(tick.here(), corners, stopping_m + LOOK_AHEAD_M);
        let is_crossed = tick.gate.ground.map.lanes(tick.now).any(|lane| {
            // A robot that is in someone's way already does better to get out of it.
            let here_m = lane.distance_m(tick.here());
            let leads_in = |point: &DVec2| lane.distance_m(*point) < kept_m.min(here_m);
            here_m > limits.radius_m + SHOULDERS_M && way.iter().any(leads_in)
        });
        self.waiting = match self.waiting {
            _ if !is_crossed => self.waiting.filter(|(_, last)| tick.now - *last < LINGER),
            Some((since, _)) => Some((since, tick.now)),
            None => Some((tick.now, tick.now)),
        };
    }
}

/// Whether what blocks the way at `blocked` is a walker, and far enough ahead to be waited for.
pub(super) fn will_pass(tick: &Tick, blocked: DVec2, stopping_m: f64) -> bool {
    let mut lanes = tick.gate.ground.map.lanes(tick.now);
    blocked.distance(tick.here()) > stopping_m + LOOK_AHEAD_M
        && lanes.any(|lane| lane.distance_m(blocked) < kept_m(tick) + SHOULDERS_M)
}

fn kept_m(tick: &Tick) -> f64 {
    let limits = tick.gate.limits();
    limits.radius_m + limits.person_distance_m + SHOULDERS_M
}

fn way_ahead(mut at: DVec2, corners: impl Iterator<Item = DVec2>, length_m: f64) -> Vec<DVec2> {
    let mut way = Vec::new();
    for corner in corners {
        while at != corner && (way.len() as f64) * STRIDE_M < length_m {
            at = at.move_towards(corner, STRIDE_M);
            way.push(at);
        }
    }
    way
}
