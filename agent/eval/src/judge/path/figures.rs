//! Turns, shapes and orbits.

use std::f64::consts::TAU;

use glam::DVec2;
use leo_robot::wrap_deg;

use super::{DRIFT, Goal, Height, Miss, Spot, Walk, Way};
use crate::judge::{HEADING_DEG, Moment};
use crate::{Aim, Place};

/// A heading counts once the turn has slowed to this, and not when it is swept past.
const SETTLED_DEG_S: f64 = 30.0;
const CIRCLE_POINTS: u32 = 12;
/// A circle is flown as a polygon, which may be this share of the radius inside it.
const ROUNDNESS: f64 = 0.1;
const FULL_ORBIT_DEG: f64 = 335.0;
const SHAPE_STEP_DEG: usize = 2;

impl Walk<'_> {
    pub(super) fn turn(
        &mut self,
        degrees: f64,
        sense: Option<f64>,
        height: Height,
    ) -> Result<(), Miss> {
        // A car comes to a leg's end up to a quarter turn off its heading.
        let least_deg = degrees - 90.0 - HEADING_DEG;
        let attempt = |sense: f64| {
            let mut walk = self.clone();
            let goal = Goal {
                yaw_deg: self.goal.yaw_deg + degrees * sense,
                is_aimed: true,
                height,
                ..self.goal
            };
            let (mut last, mut turned_deg) = (self.track[0], 0.0);
            walk.reach(goal, Way::Straight, |now| {
                turned_deg += wrap_deg(now.yaw_deg - last.yaw_deg) * sense;
                has_settled(&mut last, now) && (degrees < 180.0 || turned_deg >= least_deg)
            })?;
            Ok(walk)
        };
        *self = match sense {
            Some(sense) => attempt(sense)?,
            None => attempt(1.0).or_else(|_: Miss| attempt(-1.0))?,
        };
        Ok(())
    }

    pub(super) fn face(&mut self, aim: &Aim, height: Height) -> Result<(), Miss> {
        let case = self.case;
        let wanted_deg = |from: &Moment| match aim {
            Aim::Yaw(yaw_deg) => *yaw_deg,
            Aim::AsAt(start) => case.start(start).yaw_deg,
            Aim::At(place) => {
                let towards = case.extent(place).centre.truncate() - from.xy();
                towards.to_angle().to_degrees()
            }
        };
        let goal = Goal {
            height,
            is_aimed: false,
            ..self.goal
        };
        let mut last = self.track[0];
        self.label += &format!(" (facing yaw={:.0})", wrap_deg(wanted_deg(&last)));
        self.reach(goal, Way::Straight, |now| {
            has_settled(&mut last, now)
                && wrap_deg(now.yaw_deg - wanted_deg(now)).abs() <= HEADING_DEG
        })?;
        (self.goal.yaw_deg, self.goal.is_aimed) = (wanted_deg(&self.track[0]), true);
        Ok(())
    }

    pub(super) fn shape(
        &mut self,
        sides: Option<u32>,
        size_m: f64,
        sense: Option<f64>,
        end: Goal,
    ) -> Result<(), Miss> {
        let corners = sides.unwrap_or(CIRCLE_POINTS);
        let bend_rad = TAU / f64::from(corners);
        let (side_m, spare_m) = match sides {
            Some(_) => (size_m, DRIFT * 2.0 * size_m),
            None => (2.0 * size_m * (bend_rad / 2.0).sin(), ROUNDNESS * size_m),
        };
        let (from, slack_m) = self.origin();
        let attempt = |(first_deg, sense): (u32, f64)| {
            let (mut walk, mut at) = (self.clone(), from);
            walk.goal.height = end.height;
            for corner in 0..corners {
                let angle =
                    f64::from(first_deg).to_radians() + sense * bend_rad * f64::from(corner);
                at += DVec2::from_angle(angle) * side_m;
                let slack_m = slack_m + spare_m;
                let goal = Goal {
                    spot: Spot::Point { at, slack_m },
                    height: walk.goal.height,
                    ..end
                };
                walk.reach(goal, Way::Straight, |_| true).ok()?;
                walk.keep_height();
            }
            Some(walk)
        };
        let senses = sense.map_or(vec![1.0, -1.0], |sense| vec![sense]);
        let mut ways_round = senses.into_iter().flat_map(|sense| {
            let firsts_deg = (0..360).step_by(SHAPE_STEP_DEG);
            firsts_deg.map(move |first_deg| (first_deg, sense))
        });
        let fitted = ways_round.find_map(attempt);
        *self = fitted.ok_or_else(|| {
            Miss::FellShort(format!("its track is not the shape of {}", self.label))
        })?;
        Ok(())
    }

    pub(super) fn orbit(
        &mut self,
        centre: &Place,
        radius_m: f64,
        sense: Option<f64>,
        end: Goal,
    ) -> Result<(), Miss> {
        let middle = self.case.extent(centre).centre.truncate();
        let band_m = self.case.tolerance.position_m + ROUNDNESS * radius_m;
        let (mut last, mut swept_deg) = (self.track[0].xy() - middle, 0.0);
        self.label += &format!(" (a circle around {centre})");
        self.reach(end, Way::Any, |now| {
            let spoke = now.xy() - middle;
            swept_deg = match (spoke.length() - radius_m).abs() <= band_m {
                true => swept_deg + last.angle_to(spoke).to_degrees(),
                false => 0.0,
            };
            last = spoke;
            sense.map_or(f64::abs(swept_deg), |sense| swept_deg * sense) >= FULL_ORBIT_DEG
        })
    }
}

/// Also moves `last` on to `now`.
fn has_settled(last: &mut Moment, now: &Moment) -> bool {
    let last = std::mem::replace(last, *now);
    wrap_deg(now.yaw_deg - last.yaw_deg).abs() <= SETTLED_DEG_S * (now.t - last.t)
}
