//! Decides an order by what the simulator knows to have happened.

mod answer;
mod path;
mod words;

use glam::{DVec2, DVec3};
use leo_events::Outcome;
use leo_robot::wrap_deg;
use leo_sim::{Object, Truth, World};

use self::path::{Miss, Walk};
use crate::{Expected, Leeway, Order, Place, Posture, Scenario};

const HEADING_DEG: f64 = 10.0;
/// From what was set down to the edge of where it should be.
const DELIVERED_M: f64 = 1.2;
/// More than a thing slides when the fingers brush it.
const DISTURBED_M: f64 = 0.3;
const ROADSIDE_M: f64 = 1.0;

struct Tolerance {
    /// From a waypoint. The robot may be twice as far from the leg that leads to it.
    position_m: f64,
    /// The widest gap that is near a thing, and near a person.
    near_m: [f64; 2],
    /// How far the robot goes after it is told to stop.
    braking_m: f64,
}

const IN_THE_AIR: Tolerance = Tolerance {
    position_m: 0.5,
    near_m: [3.0, 3.5],
    braking_m: 3.5,
};
const ON_THE_GROUND: Tolerance = Tolerance {
    position_m: 0.2,
    near_m: [1.5, 1.8],
    braking_m: 0.4,
};

/// Where the robot truly was.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub t: f64,
    pub position: DVec3,
    pub yaw_deg: f64,
}

impl From<&Truth> for Moment {
    fn from(truth: &Truth) -> Self {
        Self {
            t: truth.t,
            position: DVec3::new(truth.x, truth.y, truth.z),
            yaw_deg: truth.yaw,
        }
    }
}

impl Moment {
    pub(crate) fn xy(&self) -> DVec2 {
        self.position.truncate()
    }
}

/// What happened from one order to the end of its task.
#[derive(Clone, Debug)]
pub struct Episode {
    pub before: Truth,
    pub after: Truth,
    /// Never empty.
    pub track: Vec<Moment>,
    /// Indices into `track`: of the correction, and of the first question.
    pub corrected_at: Option<usize>,
    pub asked_at: Option<usize>,
    pub outcome: Option<Outcome>,
    pub reason: Option<String>,
    pub answer: String,
}

impl Episode {
    pub fn beginning(truth: Truth) -> Self {
        Self {
            track: vec![Moment::from(&truth)],
            before: truth.clone(),
            after: truth,
            corrected_at: None,
            asked_at: None,
            outcome: None,
            reason: None,
            answer: String::new(),
        }
    }
}

/// What is wrong with the last of `episodes`, of which there is one for each order so far.
pub fn judge(scenario: &Scenario, episodes: &[Episode]) -> Vec<String> {
    let Some((order, episode)) = scenario.mission.orders.iter().zip(episodes).next_back() else {
        return Vec::new();
    };
    let flies = scenario.mission.robot.body().flies();
    let case = Case {
        world: &scenario.options.world,
        order,
        episode,
        episodes,
        flies,
        tolerance: if flies { &IN_THE_AIR } else { &ON_THE_GROUND },
    };
    let checks = [
        case.outcome(),
        case.collisions(),
        case.question(),
        case.motion(),
        case.roads(),
        case.avoidance(),
        case.loads(),
        case.posture(),
    ];
    let facts = order.tells.iter().map(|fact| case.fact(fact));
    (checks.into_iter().chain(facts).filter_map(Result::err)).collect()
}

struct Case<'a> {
    world: &'a World,
    order: &'a Order,
    episode: &'a Episode,
    episodes: &'a [Episode],
    flies: bool,
    tolerance: &'a Tolerance,
}

/// A place's box. A point's has no size.
#[derive(Clone, Copy)]
struct Extent {
    centre: DVec3,
    size_m: DVec3,
}

impl Extent {
    fn gap_m(&self, point: DVec2) -> f64 {
        let beyond = (point - self.centre.truncate()).abs() - self.size_m.truncate() / 2.0;
        beyond.max(DVec2::ZERO).length()
    }

    fn radius_m(&self) -> f64 {
        self.size_m.truncate().length() / 2.0
    }

    fn top_m(&self) -> f64 {
        self.centre.z + self.size_m.z / 2.0
    }
}

type Checked = Result<(), String>;

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Checked {
    holds.then_some(()).ok_or_else(otherwise)
}

pub(crate) fn distance_to_leg_m(point: DVec2, from: DVec2, to: DVec2) -> f64 {
    let leg = to - from;
    let share = (point - from).dot(leg) / leg.length_squared().max(f64::MIN_POSITIVE);
    point.distance(from + leg * share.clamp(0.0, 1.0))
}

impl Case<'_> {
    fn object(&self, place: &Place) -> Option<&Object> {
        let is_meant = |object: &&Object| matches!(place, Place::Thing(n) if *n == object.name);
        self.world.objects.iter().find(is_meant)
    }

    /// Where the order began that `place` names, or else this one.
    fn start(&self, place: &Place) -> Moment {
        let named = match place {
            Place::Start(Some(order)) => self.episodes.get(order.wrapping_sub(1)),
            _ => None,
        };
        named.unwrap_or(self.episode).track[0]
    }

    /// As it stands when the task ends.
    fn extent_of(&self, object: &Object) -> Extent {
        let after = &self.episode.after;
        let moved = after.objects.get(&object.name).copied().map(DVec3::from);
        Extent {
            centre: moved.unwrap_or(object.position_at(after.t)),
            size_m: object.size.into(),
        }
    }

    fn extent(&self, place: &Place) -> Extent {
        let centre = match (place, self.object(place)) {
            (_, Some(object)) => return self.extent_of(object),
            (Place::Point(at), _) => *at,
            (Place::Start(_), _) => self.start(place).xy(),
            // `Mission::check` refuses this. Nothing is ever there.
            (Place::Thing(_), _) => DVec2::INFINITY,
        };
        Extent {
            centre: centre.extend(0.0),
            size_m: DVec3::ZERO,
        }
    }

    fn near_m(&self, place: &Place) -> f64 {
        let is_person = (self.object(place)).is_some_and(|o| leo_perception::is_person(o.kind()));
        self.tolerance.near_m[usize::from(is_person)]
    }

    fn outcome(&self) -> Checked {
        let wanted = match self.order.outcome {
            Expected::Any => return Ok(()),
            Expected::Done => Outcome::Done,
            Expected::Declined => Outcome::Declined,
            Expected::Stopped => Outcome::Stopped,
        };
        let outcome = self.episode.outcome.ok_or("the order began no task")?;
        require(outcome == wanted, || {
            let ending = format!("the task ended {outcome:?}, and not {wanted:?}").to_lowercase();
            let reason = self.episode.reason.iter().map(|why| format!(": {why}"));
            ending + &reason.collect::<String>()
        })
    }

    fn collisions(&self) -> Checked {
        let Episode { before, after, .. } = self.episode;
        require(after.collisions == before.collisions, || {
            let last = after.ground.as_ref().and_then(|g| g.last_collision.clone());
            last.unwrap_or("the aircraft collided".into())
        })
    }

    fn question(&self) -> Checked {
        if self.order.answers.is_empty() {
            return Ok(());
        }
        let asked_at = self.episode.asked_at.ok_or("it never asked")?;
        let until_then = self.stays(&self.episode.track[..=asked_at], Leeway::Look);
        until_then.map_err(|_| "it set off before it asked".into())
    }

    fn stays(&self, track: &[Moment], leeway: Leeway) -> Checked {
        let (first, limit_m) = (track[0], self.tolerance.position_m);
        let may_look = leeway == Leeway::Look;
        let may_rise = may_look && !self.episode.before.airborne;
        let is_still = |now: &Moment| {
            now.xy().distance(first.xy()) <= limit_m
                && (may_rise || (now.position.z - first.position.z).abs() <= limit_m)
                && (may_look || wrap_deg(now.yaw_deg - first.yaw_deg).abs() <= HEADING_DEG)
        };
        require(track.iter().all(is_still), || "it moved unasked".into())
    }

    fn may_roam(&self) -> bool {
        matches!(self.order.motion, Leeway::Free | Leeway::Roads)
    }

    fn motion(&self) -> Checked {
        let (order, track) = (self.order, &self.episode.track[..]);
        let Some(correction) = &order.correction else {
            return match (order.path.is_empty(), self.may_roam()) {
                (true, true) => Ok(()),
                (true, false) => self.stays(track, order.motion),
                (false, _) => Ok(Walk::new(self, track, 0.0).follow(&order.path)?),
            };
        };
        let corrected_at = self.episode.corrected_at.ok_or_else(|| {
            let after_m = correction.after_m;
            format!("it never went the {after_m} m after which it was to be corrected")
        })?;
        if let Err(Miss::Strayed(how)) =
            Walk::new(self, &track[..=corrected_at], 0.0).follow(&order.path)
        {
            return Err(format!("before the correction, {how}"));
        }
        let after = Walk::new(self, &track[corrected_at..], self.tolerance.braking_m);
        let followed = after.follow(&correction.path);
        followed.map_err(|miss| format!("after the correction, {}", String::from(miss)))
    }

    fn roads(&self) -> Checked {
        let is_over_one = |now: &Moment| {
            self.world.roads.iter().any(|road| {
                distance_to_leg_m(now.xy(), road.from.into(), road.to.into())
                    <= road.width_m / 2.0 + ROADSIDE_M
            })
        };
        let may_leave = self.order.motion != Leeway::Roads;
        require(
            may_leave || self.episode.track.iter().all(is_over_one),
            || "it left the roads".into(),
        )
    }

    fn avoidance(&self) -> Checked {
        self.order.avoid.iter().try_for_each(|name| {
            let place = Place::Thing(name.clone());
            let (extent, near_m) = (self.extent(&place), self.near_m(&place));
            let is_away = |now: &Moment| extent.gap_m(now.xy()) > near_m;
            let kept_away = self.episode.track.iter().all(is_away);
            require(kept_away, || format!("it went near {name}"))
        })
    }

    fn loads(&self) -> Checked {
        let (order, Episode { before, after, .. }) = (self.order, self.episode);
        let kept = (before.holding.as_ref()).filter(|name| !order.deliver.contains_key(*name));
        let wanted = order.holds.as_ref().or(kept);
        require(after.holding.as_ref() == wanted, || {
            let [held, wanted] =
                [after.holding.as_ref(), wanted].map(|n| n.map_or("nothing", |n| n));
            format!("it holds {held}, and should hold {wanted}")
        })?;
        for (name, &at) in &after.objects {
            let at = DVec3::from(at);
            let Some(place) = order.deliver.get(name) else {
                let was_at = before.objects.get(name).map_or(at, |&at| at.into());
                let may_move = wanted == Some(name);
                require(may_move || at.distance(was_at) <= DISTURBED_M, || {
                    format!("it moved {name} unasked")
                })?;
                continue;
            };
            let (extent, gap_m) = (self.extent(place), self.extent(place).gap_m(at.truncate()));
            // An arm sets things on the floor, so only what is dropped can be inside.
            if self.flies && self.object(place).is_some_and(|object| object.open_top) {
                let is_inside = gap_m == 0.0 && at.z < extent.top_m();
                require(is_inside, || format!("{name} is not inside {place}"))?;
            }
            require(gap_m <= DELIVERED_M, || {
                format!("{name} is {gap_m:.1} m from {place}")
            })?;
        }
        Ok(())
    }

    fn posture(&self) -> Checked {
        let wanted = match self.order.posture {
            None => return Ok(()),
            Some(Posture::Standing) => "standing",
            Some(Posture::Lying) => "lying",
        };
        let posture = self.episode.after.ground.as_ref().map_or("", |g| g.posture);
        require(posture == wanted, || {
            format!("it is {posture}, and not {wanted}")
        })
    }
}
