//! Follows a true track along the path that was asked for: each waypoint in turn, without straying
//! on the way, and an end at the last.

mod figures;

use glam::DVec2;
use leo_robot::wrap_deg;

use super::{Case, Extent, HEADING_DEG, Moment, distance_to_leg_m};
use crate::Step;

/// Relative moves add their errors up, by this share of their length.
const DRIFT: f64 = 0.02;
/// A way round to a place may be this many times as long as the straight one.
const DETOUR: f64 = 1.5;
const AIRBORNE_M: f64 = 1.0;
/// Half of the camera's view, and the error in a heading.
const SEEN_DEG: f64 = 50.0;

pub(super) enum Miss {
    Strayed(String),
    FellShort(String),
}

impl From<Miss> for String {
    fn from((Miss::Strayed(how) | Miss::FellShort(how)): Miss) -> Self {
        how
    }
}

#[derive(Clone, Copy)]
enum Spot {
    /// `slack_m` is how uncertain the point itself is.
    Point {
        at: DVec2,
        slack_m: f64,
    },
    Around {
        extent: Extent,
        gap_m: [f64; 2],
    },
    Anywhere,
}

impl Spot {
    fn exactly(at: DVec2) -> Self {
        Self::Point { at, slack_m: 0.0 }
    }

    fn miss_m(self, point: DVec2) -> f64 {
        match self {
            Self::Point { at, slack_m } => point.distance(at) - slack_m,
            Self::Around { extent, gap_m } => {
                let true_gap_m = extent.gap_m(point);
                (gap_m[0] - true_gap_m).max(true_gap_m - gap_m[1])
            }
            Self::Anywhere => 0.0,
        }
    }
}

#[derive(Clone, Copy)]
enum Height {
    Any,
    Over(f64),
    At(f64),
}

#[derive(Clone, Copy)]
struct Goal {
    spot: Spot,
    height: Height,
    /// The heading that relative steps count from. It is checked only when it was asked for.
    yaw_deg: f64,
    is_aimed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Straight,
    Around,
    Any,
}

#[derive(Clone)]
pub(super) struct Walk<'a> {
    case: &'a Case<'a>,
    /// Begins where the last goal was met.
    track: &'a [Moment],
    goal: Goal,
    /// What the last goal is called in a verdict.
    label: String,
}

impl<'a> Walk<'a> {
    pub fn new(case: &'a Case, track: &'a [Moment], slack_m: f64) -> Self {
        let goal = Goal {
            spot: Spot::Point {
                at: track[0].xy(),
                slack_m,
            },
            height: Height::At(track[0].position.z),
            yaw_deg: track[0].yaw_deg,
            is_aimed: false,
        };
        Self {
            case,
            track,
            goal,
            label: "where it was".into(),
        }
    }

    pub fn follow(mut self, steps: &[Step]) -> Result<(), Miss> {
        for (number, step) in (1..).zip(steps) {
            self.label = format!("step {number}");
            self.take(step)?;
        }
        let last = self.track[self.track.len() - 1];
        let goal = self.goal;
        if !self.meets(&goal, &last) {
            return Err(Miss::FellShort(format!(
                "it ended at {}, away from {}",
                describe(&last),
                self.label
            )));
        }
        // Something large can be met from afar, and then be gone round.
        let way = match goal.spot {
            Spot::Point { .. } => Way::Straight,
            _ => Way::Any,
        };
        self.reach(goal, way, |now| now.t >= last.t)
    }

    fn take(&mut self, step: &Step) -> Result<(), Miss> {
        let (case, here, was) = (self.case, self.track[0], self.goal);
        let (from, slack_m) = self.origin();
        let z = match was.height {
            Height::At(z) => z,
            _ => here.position.z,
        };
        let is_landed = case.flies && z < AIRBORNE_M;
        let level = match was.height {
            Height::At(_) if is_landed => Height::Over(AIRBORNE_M),
            height => height,
        };
        let staying = |height| Goal { height, ..was };
        let going = |spot, height| Goal {
            spot,
            height,
            is_aimed: false,
            ..was
        };
        let anyhow = |_: &Moment| true;
        match step {
            Step::Move { body_m, world_m } => {
                let offset = DVec2::from_angle(was.yaw_deg.to_radians()).rotate(*body_m)
                    + world_m.truncate();
                let spot = Spot::Point {
                    at: from + offset,
                    slack_m: slack_m + DRIFT * offset.length(),
                };
                let height = match world_m.z == 0.0 {
                    true => level,
                    false => Height::At(z + world_m.z),
                };
                self.reach(going(spot, height), Way::Straight, anyhow)?;
                self.keep_height();
            }
            Step::To { at, z } => {
                let goal = going(Spot::exactly(*at), z.map_or(level, Height::At));
                self.reach(goal, Way::Around, anyhow)?;
                self.keep_height();
            }
            Step::Return(place) => {
                let start = case.start(place);
                let height = match start.position.z >= AIRBORNE_M {
                    true => Height::At(start.position.z),
                    false => Height::Any,
                };
                self.reach(
                    going(Spot::exactly(start.xy()), height),
                    Way::Around,
                    anyhow,
                )?;
            }
            Step::Home => {
                let goal = going(Spot::exactly(DVec2::ZERO), Height::Any);
                self.reach(goal, Way::Around, anyhow)?;
            }
            Step::Takeoff => {
                self.reach(staying(Height::Over(AIRBORNE_M)), Way::Straight, anyhow)?
            }
            Step::Height(z) => self.reach(staying(Height::At(*z)), Way::Straight, anyhow)?,
            Step::Land => {
                let has_touched = |now: &Moment| now.position.z < 0.1;
                self.reach(staying(Height::At(0.0)), Way::Straight, has_touched)?;
            }
            Step::Turn { degrees, sense } => self.turn(*degrees, *sense, level)?,
            Step::Face(aim) => self.face(aim, if is_landed { Height::Any } else { level })?,
            Step::Near { place, gap_m } => {
                let spare_m = case.tolerance.position_m;
                let spot = Spot::Around {
                    extent: case.extent(place),
                    gap_m: gap_m.unwrap_or([0.0, case.near_m(place) - spare_m]),
                };
                self.label += &format!(" (near {place})");
                self.reach(going(spot, Height::Any), Way::Any, anyhow)?;
                self.goal.yaw_deg = self.track[0].yaw_deg;
            }
            Step::Above(place) => {
                let extent = case.extent(place);
                let goal = going(
                    Spot::Around {
                        extent,
                        gap_m: [0.0; 2],
                    },
                    Height::Over(extent.top_m().max(AIRBORNE_M)),
                );
                self.label += &format!(" (above {place})");
                self.reach(goal, Way::Any, anyhow)?;
            }
            Step::Hold { seconds } => {
                // The last goal was met at the edge of its tolerance, with the robot closing in.
                let (mut since, still_m) = (here, 2.0 * case.tolerance.position_m);
                self.label += &format!(" (a hold of {seconds} s)");
                self.reach(was, Way::Straight, |now| {
                    let has_turned = wrap_deg(now.yaw_deg - since.yaw_deg).abs() > HEADING_DEG;
                    if has_turned || now.position.distance(since.position) > still_m {
                        since = *now;
                    }
                    now.t - since.t >= *seconds
                })?;
            }
            Step::Sweep => {
                let mut unseen: Vec<_> = (0..360).step_by(10).map(f64::from).collect();
                let goal = match (case.may_roam(), is_landed) {
                    (true, _) => going(Spot::Anywhere, Height::Any),
                    (_, true) => going(was.spot, Height::Any),
                    _ => going(was.spot, level),
                };
                self.label += " (a look at every side)";
                self.reach(goal, Way::Straight, |now| {
                    unseen.retain(|side_deg| wrap_deg(side_deg - now.yaw_deg).abs() > SEEN_DEG);
                    unseen.is_empty()
                })?;
            }
            Step::Shape {
                sides,
                size_m,
                sense,
            } => self.shape(*sides, *size_m, *sense, going(was.spot, level))?,
            Step::Orbit {
                centre,
                radius_m,
                sense,
            } => self.orbit(
                centre,
                *radius_m,
                *sense,
                going(Spot::Anywhere, Height::Any),
            )?,
        }
        Ok(())
    }

    /// Where relative steps count from, and how uncertain that is.
    fn origin(&self) -> (DVec2, f64) {
        match self.goal.spot {
            Spot::Point { at, slack_m } => (at, slack_m),
            _ => (self.track[0].xy(), self.case.tolerance.near_m[1]),
        }
    }

    /// An aircraft chooses its own height for a first leg, and has to keep it on the next.
    fn keep_height(&mut self) {
        if let Height::Over(_) = self.goal.height {
            self.goal.height = Height::At(self.track[0].position.z);
        }
    }

    fn meets(&self, goal: &Goal, now: &Moment) -> bool {
        let limit_m = self.case.tolerance.position_m;
        let is_at_height = match goal.height {
            Height::Any => true,
            Height::Over(z) => now.position.z >= z,
            Height::At(z) => (now.position.z - z).abs() <= limit_m,
        };
        goal.spot.miss_m(now.xy()) <= limit_m
            && is_at_height
            && (!goal.is_aimed || wrap_deg(now.yaw_deg - goal.yaw_deg).abs() <= HEADING_DEG)
    }

    fn is_on_the_way(&self, goal: &Goal, way: Way, now: &Moment) -> bool {
        let stray_m = 2.0 * self.case.tolerance.position_m;
        let Spot::Point { at: to, slack_m } = goal.spot else {
            return way == Way::Any || goal.spot.miss_m(now.xy()) <= stray_m;
        };
        let (from, from_slack_m) = self.origin();
        let (point, room_m) = (now.xy(), stray_m + slack_m.max(from_slack_m));
        let is_between_heights = match (self.goal.height, goal.height) {
            (Height::At(a), Height::At(b)) => {
                (a.min(b) - stray_m..=a.max(b) + stray_m).contains(&now.position.z)
            }
            _ => true,
        };
        match way {
            Way::Straight => distance_to_leg_m(point, from, to) <= room_m && is_between_heights,
            Way::Around => {
                point.distance(from) + point.distance(to)
                    <= DETOUR * from.distance(to) + 2.0 * room_m
            }
            Way::Any => true,
        }
    }

    /// `also` is shown every moment in turn, and must agree.
    fn reach(
        &mut self,
        goal: Goal,
        way: Way,
        mut also: impl FnMut(&Moment) -> bool,
    ) -> Result<(), Miss> {
        let wanted = |walk: &Self| match (goal.spot, walk.label.ends_with(')')) {
            (Spot::Point { at, .. }, false) => {
                let mut pose = format!("x={:.1} y={:.1}", at.x, at.y);
                if let (Height::At(z), true) = (goal.height, walk.case.flies) {
                    pose += &format!(" z={z:.1}");
                }
                if goal.is_aimed {
                    pose += &format!(" yaw={:.0}", wrap_deg(goal.yaw_deg));
                }
                format!("{} ({pose})", walk.label)
            }
            _ => walk.label.clone(),
        };
        for (index, now) in self.track.iter().enumerate() {
            if also(now) && self.meets(&goal, now) {
                (self.track, self.goal) = (&self.track[index..], goal);
                return Ok(());
            }
            if !self.case.may_roam() && !self.is_on_the_way(&goal, way, now) {
                let how = format!("it strayed to {}, off {}", describe(now), wanted(self));
                return Err(Miss::Strayed(how));
            }
        }
        Err(Miss::FellShort(format!("it never did {}", wanted(self))))
    }
}

fn describe(moment: &Moment) -> String {
    let [x, y, z] = moment.position.to_array();
    leo_robot::Pose::new(x, y, z, moment.yaw_deg).to_string()
}
