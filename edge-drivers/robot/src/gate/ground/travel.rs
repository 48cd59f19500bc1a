//! Takes the robot to one pose, by given corners or by a path that it plans and plans again.

use std::collections::VecDeque;
use std::time::Duration;

use glam::DVec2;

use super::drive::{StepState, Tick};
use super::give_way::{self, GiveWay};
use super::search::{Outcome, SPARE_M, Search};
use super::steering::{Gait, Steering};
use super::terrain::Terrain;
use super::throttle::Throttle;
use crate::{Failure, Pose, RobotTime, wrap_deg};

const TURNED_DEG: f64 = 0.8;
/// Outside these, the robot corrects itself, until it has tried too often.
const ARRIVED: (f64, f64) = (0.06, 2.0);
const NEAR_ENOUGH: (f64, f64) = (0.1, 3.0);
const MAX_CORRECTIONS: u32 = 4;
/// 30°.
const GENTLE_BEND_COSINE: f64 = 0.87;
const PASSING_M: f64 = 0.3;
const SAME_HEADING_DEG: f64 = 10.0;
const BEHIND_DEG: f64 = 120.0;
/// A path this short is not worth turning for.
const SHUFFLE_M: f64 = 0.6;
/// Too short to need a look.
const CORRECTION_M: f64 = 0.15;
/// Whoever blocks the only way may be about to step aside.
const NO_WAY_PATIENCE: Duration = Duration::from_secs(5);
const SEARCH_AGAIN_AFTER: Duration = Duration::from_secs(1);
const MAX_PLANS: u32 = 500;

#[derive(Debug)]
pub(super) struct Travel {
    pub to: Pose,
    corners: VecDeque<DVec2>,
    /// Absent when the corners were given.
    planning: Option<Planning>,
    steering: Option<Steering>,
    give_way: GiveWay,
    on_the_spot: bool,
    has_turned: bool,
    corrections: u32,
}

#[derive(Debug, Default)]
struct Planning {
    is_needed: bool,
    search: Option<Box<Search>>,
    plans: u32,
    trusted_since: RobotTime,
    /// When the first and the last of a run of searches failed.
    no_way: Option<(RobotTime, RobotTime)>,
}

impl Travel {
    /// With no corners, it is a turn on the spot.
    pub fn through(corners: Vec<DVec2>, to: Pose) -> Self {
        Self {
            to,
            on_the_spot: corners.is_empty(),
            corners: corners.into(),
            planning: None,
            steering: None,
            give_way: GiveWay::default(),
            has_turned: false,
            corrections: 0,
        }
    }

    pub fn planned(to: Pose) -> Self {
        let planning = Planning {
            is_needed: true,
            ..Planning::default()
        };
        Self {
            planning: Some(planning),
            ..Self::through(vec![to.position.truncate()], to)
        }
    }

    pub fn corners(&self) -> impl Iterator<Item = DVec2> {
        self.corners.iter().copied()
    }

    /// Whether it stands still by choice.
    pub fn is_pausing(&self) -> bool {
        self.is_planning() || self.give_way.is_waiting()
    }

    fn is_planning(&self) -> bool {
        self.planning
            .as_ref()
            .is_some_and(|planning| planning.is_needed)
    }

    pub fn advance(&mut self, tick: &Tick, throttle: &mut Throttle) -> StepState {
        if self.corners.is_empty() {
            return self.arrive(tick, throttle);
        }
        self.give_way
            .observe(tick, self.corners.iter().copied(), throttle.stopping_m());
        let trusted_since = self
            .planning
            .as_ref()
            .map(|planning| planning.trusted_since);
        let known = tick
            .terrain()
            .trusting_since(trusted_since.unwrap_or_default());
        let terrain = known.clone().leaving(tick.here(), 0.0);
        if self.give_way.is_waiting() {
            // The present path may be a way around the walker.
            self.planning
                .iter_mut()
                .for_each(|planning| planning.is_needed = true);
            let ahead = tick.here()
                + tick.fix.velocity_m_s.truncate().normalize_or_zero() * throttle.stopping_m();
            match terrain.first_under(0.0, tick.here(), ahead) {
                Some(_) => throttle.cut(),
                None => throttle.ease_towards(DVec2::ZERO, 0.0, tick.elapsed_s),
            }
            return StepState::Underway;
        }
        if !self.is_planning()
            && let Some(blocked) = terrain.first_blocked(tick.here(), self.corners())
            && !give_way::will_pass(tick, blocked, throttle.stopping_m())
        {
            match &mut self.planning {
                Some(planning) => planning.is_needed = true,
                None => return StepState::GivenUp(Failure::Blocked(terrain.explain(blocked))),
            }
        }
        if let Some(planning) = self.planning.as_mut().filter(|planning| planning.is_needed) {
            match planning.advance(tick, known, self.to.position.truncate()) {
                Ok(Some(corners)) => (self.corners, self.steering) = (corners.into(), None),
                Ok(None) => {
                    throttle.cut();
                    return StepState::Underway;
                }
                Err(failure) => return StepState::GivenUp(failure),
            }
        }
        self.follow(tick, &terrain, throttle);
        StepState::Underway
    }

    fn follow(&mut self, tick: &Tick, terrain: &Terrain, throttle: &mut Throttle) {
        let (here, corner) = (tick.here(), self.corners[0]);
        let gait = self.steering.is_none().then(|| self.gait_to(corner, tick));
        let steering = self
            .steering
            .get_or_insert_with(|| Steering::new(gait.unwrap_or(Gait::Forwards), throttle));
        let onwards = self.corners.get(1).copied().filter(|&next| {
            let [inbound, outbound] = [corner - here, next - corner].map(DVec2::normalize_or_zero);
            steering.is_forwards() && inbound.dot(outbound) >= GENTLE_BEND_COSINE
        });
        let run_on_m = onwards.map_or(0.0, |next| next.distance(corner).min(PASSING_M));
        let is_reached = steering.drive(tick, terrain, throttle, corner, run_on_m);
        let can_cut = |next| terrain.first_under(SPARE_M, here, next).is_none();
        if is_reached || here.distance(corner) <= run_on_m / 2.0 && onwards.is_some_and(can_cut) {
            self.corners.pop_front();
            (self.steering, self.has_turned) = (None, false);
        }
    }

    /// A robot faces where it goes, unless it is to end up facing as it does now, and nobody
    /// could be near the way.
    fn gait_to(&self, corner: DVec2, tick: &Tick) -> Gait {
        let (here, yaw_deg) = (tick.here(), tick.fix.pose.yaw_deg);
        let towards = corner - here;
        let off_deg = wrap_deg(towards.to_angle().to_degrees() - yaw_deg).abs();
        let keeps_heading = wrap_deg(self.to.yaw_deg - yaw_deg).abs() <= SAME_HEADING_DEG
            && self.corners.len() == 1
            && (self.planning.is_none() || towards.length() <= SHUFFLE_M);
        let is_safe_unseen = || towards.length() <= CORRECTION_M || tick.is_clear_unseen(corner);
        // Only the camera shows what is lower than the laser.
        let is_better_seen =
            tick.gate.has_camera && off_deg > BEHIND_DEG && towards.length() > SHUFFLE_M;
        if !keeps_heading || is_better_seen {
            Gait::Forwards
        } else if tick.gate.ground.chassis.sidesteps
            && off_deg > SAME_HEADING_DEG
            && is_safe_unseen()
        {
            Gait::Sidestep {
                yaw_deg: self.to.yaw_deg,
            }
        } else if off_deg >= 180.0 - SAME_HEADING_DEG && is_safe_unseen() {
            Gait::Backwards
        } else {
            Gait::Forwards
        }
    }

    fn arrive(&mut self, tick: &Tick, throttle: &mut Throttle) -> StepState {
        let left_deg = wrap_deg(self.to.yaw_deg - tick.fix.pose.yaw_deg);
        let has_overshot =
            left_deg * throttle.velocity().yaw_deg_s < 0.0 && left_deg.abs() < ARRIVED.1;
        self.has_turned |= left_deg.abs() <= TURNED_DEG || has_overshot;
        let yaw_deg_s = if self.has_turned {
            0.0
        } else {
            throttle.turn_for_deg_s(left_deg)
        };
        throttle.ease_towards(DVec2::ZERO, yaw_deg_s, tick.elapsed_s);
        if !self.has_turned || throttle.velocity() != Default::default() || !tick.is_at_rest() {
            return StepState::Underway;
        }
        let goal = self.to.position.truncate();
        let left_m = if self.on_the_spot {
            0.0
        } else {
            tick.here().distance(goal)
        };
        let is_within = |(most_m, most_deg)| left_m <= most_m && left_deg.abs() <= most_deg;
        let has_tried = self.corrections >= MAX_CORRECTIONS;
        if is_within(if has_tried { NEAR_ENOUGH } else { ARRIVED }) {
            return StepState::Done;
        }
        if has_tried {
            return StepState::GivenUp(Failure::Aborted(format!(
                "the robot cannot settle nearer than {left_m:.2} m and {:.0}° to {}.",
                left_deg.abs(),
                self.to
            )));
        }
        self.corrections += 1;
        self.has_turned = false;
        self.corners.extend((left_m > ARRIVED.0).then_some(goal));
        StepState::Underway
    }
}

impl Planning {
    /// `None` while there is no path yet.
    fn advance(
        &mut self,
        tick: &Tick,
        known: Terrain,
        goal: DVec2,
    ) -> Result<Option<Vec<DVec2>>, Failure> {
        if self
            .no_way
            .is_some_and(|(_, last)| tick.now - last < SEARCH_AGAIN_AFTER)
        {
            return Ok(None);
        }
        let is_taken = known.check_point(goal).err();
        // Any way at all is better than none, and the robot may have come in by it.
        let spare_m = if self.no_way.is_some() {
            SPARE_M * 0.6
        } else {
            SPARE_M
        };
        let terrain = known.leaving(tick.here(), spare_m);
        let outcome = match &mut self.search {
            _ if is_taken.is_some() => Outcome::NoWay,
            Some(search) => search.advance(&terrain),
            search => {
                self.plans += 1;
                search
                    .insert(Search::new(&terrain, tick.here(), goal).into())
                    .advance(&terrain)
            }
        };
        let no_way = |why| {
            Failure::NoWay(format!(
                "there is no way to x={:.1} y={:.1}: {why}. Choose another place, or tell the operator.",
                goal.x, goal.y
            ))
        };
        match outcome {
            _ if self.plans > MAX_PLANS => {
                Err(no_way("every path found has turned out to be blocked"))
            }
            Outcome::Searching => Ok(None),
            Outcome::Found(corners) => {
                (self.is_needed, self.search, self.no_way) = (false, None, None);
                Ok(Some(corners))
            }
            Outcome::NoWay => {
                let first = self.no_way.map_or(tick.now, |(first, _)| first);
                (self.search, self.no_way) = (None, Some((first, tick.now)));
                self.trusted_since = tick.began_at;
                match (tick.now - first >= NO_WAY_PATIENCE, is_taken) {
                    (false, _) => Ok(None),
                    (true, Some(reason)) => Err(Failure::Blocked(reason)),
                    (true, None) => Err(no_way("what lies between leaves no gap wide enough")),
                }
            }
        }
    }
}
