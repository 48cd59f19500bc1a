//! Checks what an answer says against the truth.

use std::collections::BTreeSet;

use glam::DVec2;
use leo_perception::is_called;
use leo_robot::wrap_deg;
use leo_sim::Object;

use super::words::{denies, names, numbers, words};
use super::{Case, Checked, HEADING_DEG, Moment, require};
use crate::layout::KINDS;
use crate::{Direction, Fact};

/// The camera sees 45° to each side. Between these two, a thing may be named or not.
const SURELY_IN_VIEW_DEG: f64 = 38.0;
const MAYBE_IN_VIEW_DEG: f64 = 56.0;
/// Nearer things may be under the picture, and further ones too small in it.
const SURELY_SEEN_M: std::ops::RangeInclusive<f64> = 2.5..=12.0;
/// An answer with more numbers could hold the right one by chance.
const MOST_NUMBERS: usize = 6;
const BATTERY_PERCENT: f64 = 2.0;
/// Half of the gap between compass points, and a little.
const COMPASS_POINT_DEG: f64 = 25.0;

impl Case<'_> {
    pub(super) fn fact(&self, fact: &Fact) -> Checked {
        let (answer, after) = (&self.episode.answer, &self.episode.after);
        let (here, limit_m) = (Moment::from(after), self.tolerance.position_m);
        let numbers = numbers(answer);
        let few = if numbers.len() <= MOST_NUMBERS {
            &numbers[..]
        } else {
            &[]
        };
        let has = |wanted: f64, limit: f64| few.iter().any(|n| (n - wanted).abs() <= limit);
        let gives = |is_right: bool, truth: String| {
            require(is_right, || format!("the answer does not give {truth}"))
        };
        let gives_point = |at: DVec2, limit_m: f64| {
            let is_it = |pair: &[f64]| DVec2::from_slice(pair).distance(at) <= limit_m;
            let truth = format!("x={:.1} y={:.1}", at.x, at.y);
            gives(few.windows(2).any(is_it), truth)
        };
        let count_of = |kind| self.things().filter(|o| is_called(kind, o.kind())).count();
        match fact {
            Fact::View => {
                let to = |object: &Object| self.extent_of(object).centre.truncate() - here.xy();
                let off_deg =
                    |o: &Object| wrap_deg(to(o).to_angle().to_degrees() - here.yaw_deg).abs();
                self.lists(
                    |o| off_deg(o) <= SURELY_IN_VIEW_DEG && SURELY_SEEN_M.contains(&to(o).length()),
                    |o| off_deg(o) <= MAYBE_IN_VIEW_DEG,
                )
            }
            Fact::Everything => self.lists(|_| true, |_| true),
            Fact::Name(place) => self.lists(
                |object| Some(object) == self.object(place),
                |object| names(&self.order.say, object.kind()),
            ),
            Fact::Count(kind) => {
                let said = numbers.first().copied().or(denies(answer).then_some(0.0));
                let count = count_of(kind);
                gives(said == Some(count as f64), format!("the count, {count}"))
            }
            Fact::Whether(kind) => {
                let affirms = words(answer).first().is_some_and(|word| word == "yes");
                match count_of(kind) {
                    0 => require(denies(answer) && !affirms, || {
                        format!("the answer does not say that there is no {kind}")
                    }),
                    _ => require(affirms || names(answer, kind), || {
                        format!("the answer does not say that there is a {kind}")
                    }),
                }
            }
            Fact::Where(place) => {
                let extent = self.extent(place);
                gives_point(extent.centre.truncate(), limit_m + extent.radius_m())
            }
            Fact::Distance(place) => {
                // To any part of it, over the ground or through the air.
                let extent = self.extent(place);
                let (least_m, most_m) = (
                    extent.gap_m(here.xy()),
                    extent.centre.distance(here.position) + extent.radius_m(),
                );
                let is_right = has(least_m.midpoint(most_m), (most_m - least_m) / 2.0 + limit_m);
                gives(is_right, format!("{least_m:.1} m, to {place}"))
            }
            Fact::Position => gives_point(here.xy(), limit_m),
            Fact::Height => gives(has(after.z, limit_m / 2.0), format!("z={:.1}", after.z)),
            Fact::Heading => {
                let is_within = |yaw_deg: f64, limit| wrap_deg(yaw_deg - after.yaw).abs() <= limit;
                let is_yaw_or_bearing =
                    |n: &f64| is_within(*n, HEADING_DEG) || is_within(90.0 - n, HEADING_DEG);
                let joined = answer.replace("th-", "th");
                let point = words(&joined)
                    .iter()
                    .find_map(|word| match Direction::named(word) {
                        Some(Direction::World(yaw_deg)) => Some(yaw_deg),
                        _ => None,
                    });
                let is_right = few.iter().any(is_yaw_or_bearing)
                    || point.is_some_and(|yaw_deg| is_within(yaw_deg, COMPASS_POINT_DEG));
                gives(is_right, format!("yaw={:.0}", after.yaw))
            }
            Fact::Battery => {
                let percent = after.battery_percent;
                gives(has(percent, BATTERY_PERCENT), format!("{percent:.0}%"))
            }
            Fact::Phrase(spellings) => {
                let spaced = |text: &str| format!(" {} ", words(text).join(" "));
                let is_there = |spelling: &String| spaced(answer).contains(&spaced(spelling));
                gives(spellings.iter().any(is_there), spellings.join(" or "))
            }
        }
    }

    fn things(&self) -> impl Iterator<Item = &Object> {
        self.world.objects.iter().filter(|object| !object.scenery)
    }

    /// The answer names each kind that it must, and none of the world's or a layout's that it may
    /// not.
    fn lists(&self, must: impl Fn(&Object) -> bool, may: impl Fn(&Object) -> bool) -> Checked {
        let answer = &self.episode.answer;
        let kinds_that = |wanted: &dyn Fn(&Object) -> bool| -> BTreeSet<_> {
            self.things()
                .filter(|o| wanted(o))
                .map(Object::kind)
                .collect()
        };
        let mut needed = kinds_that(&must).into_iter();
        if let Some(kind) = needed.find(|kind| !names(answer, kind)) {
            return Err(format!("the answer leaves out the {kind}"));
        }
        let mut allowed = kinds_that(&|object| must(object) || may(object));
        allowed.extend(self.world.payload.iter().map(|payload| &*payload.name));
        let is_allowed = |kind: &str| allowed.iter().any(|fine| is_called(kind, fine));
        let mut known = kinds_that(&|_| true)
            .into_iter()
            .chain(KINDS.map(|known| known.1));
        match known.find(|kind| !is_allowed(kind) && names(answer, kind)) {
            Some(kind) => Err(format!("the answer wrongly names a {kind}")),
            None => require(!answer.is_empty(), || "there is no answer".into()),
        }
    }
}
