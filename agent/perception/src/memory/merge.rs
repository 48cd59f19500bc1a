//! Decides which remembered object each detection is, and which objects have gone.

use std::{cmp::Reverse, sync::Arc};

use leo_robot::RobotTime;

use super::{MAX_NAME_CHARS, MAX_OBJECTS, Memory, Object, is_person, words};
use crate::{Bounds, Detection, Placement, Seen, Sight, sight::Vacancy};

const SPECK_PX: f64 = 3.0;
const WALKING_M_S: f64 = 2.5;
/// How far from its old place a thing may turn up and still be taken for the same.
const FURTHEST_MOVE_M: f64 = 3.0;
const FURTHEST_WALK_M: f64 = 15.0;
/// Three frames that show its place empty, or twelve without depth that do not show the object.
const ENOUGH_ABSENCE: u32 = 12;
const ABSENCE_WHEN_EMPTY: u32 = 4;
/// Ranks every match by a move behind every match in place.
const MOVE_PENALTY_M: f64 = 1000.0;

impl Memory {
    /// Takes in one frame's detections. Also returns the boxes of the objects that were seen.
    pub fn observe(&mut self, sight: &Sight, detections: &[Detection]) -> (Vec<Seen>, Vec<Bounds>) {
        self.merge(sight, detections, true)
    }

    /// The same, but things stay as they are remembered.
    pub(crate) fn observe_people(
        &mut self,
        sight: &Sight,
        detections: &[Detection],
    ) -> (Vec<Seen>, Vec<Bounds>) {
        self.merge(sight, detections, false)
    }

    fn merge(
        &mut self,
        sight: &Sight,
        detections: &[Detection],
        with_things: bool,
    ) -> (Vec<Seen>, Vec<Bounds>) {
        let mut views = sight.locate(detections);
        // No turn brings the top or the bottom of the picture to its middle, so a strip there is
        // all that will be seen from here. It is kept, as an estimate.
        for (view, detection) in views.iter_mut().zip(detections) {
            if let Some(view) = view.as_mut().filter(|_| !is_person(&detection.name)) {
                view.estimated |=
                    sight.is_sliver(detection.box_px) && !sight.touches_a_side(detection.box_px);
            }
        }
        let shown: Vec<_> = views.iter().flatten().map(|view| view.bounds).collect();
        let matches = self.pair_up(sight, detections, &views);
        let mut seen = Vec::new();
        let mut measured = Vec::new();
        for ((detection, view), matched) in detections.iter().zip(&views).zip(matches) {
            // A sliver is too easily misplaced to be given a place, but no person may be missed.
            let counts = matched.is_some()
                || is_person(&detection.name)
                || !((sight.is_sliver(detection.box_px) && sight.touches_a_side(detection.box_px))
                    || view.is_some_and(|v| is_speck(&v, sight)));
            let object = view
                .as_ref()
                .filter(|_| counts && (with_things || is_person(&detection.name)))
                .map(|view| {
                    let index = matched.unwrap_or_else(|| self.add(detection, view));
                    let object = &mut Arc::make_mut(&mut self.objects)[index];
                    if !is_misplaced(object, view, detection, sight) {
                        object.absorb(view, sight.eye(), sight.frame.at);
                    }
                    object.last_seen = Some(sight.frame.at);
                    object.track.absence = 0;
                    object.confidence = object.confidence.midpoint(detection.confidence);
                    &*object
                });
            measured.extend(object.filter(|o| !o.estimated).map(Object::bounds));
            seen.push(Seen {
                id: object.map(|object| object.id.clone()),
                name: detection.name.clone(),
                confidence: detection.confidence,
                position: object.map(|o| o.position),
                estimated: object.is_some_and(|o| o.estimated),
                bearing_deg: sight.bearing_deg(detection.box_px),
                box_px: detection.box_px,
            });
        }
        if with_things {
            self.drop_the_gone(sight, &shown);
        }
        (seen, measured)
    }

    /// For each detection, the index of its object. No object gets two, which keeps neighbours apart.
    fn pair_up(
        &self,
        sight: &Sight,
        detections: &[Detection],
        views: &[Option<Placement>],
    ) -> Vec<Option<usize>> {
        let mut pairs = Vec::new();
        for (slot, (detection, view)) in detections.iter().zip(views).enumerate() {
            let Some(view) = view else { continue };
            let namesakes = self
                .objects
                .iter()
                .enumerate()
                .filter(|(_, o)| o.name == detection.name);
            pairs.extend(namesakes.filter_map(|(index, o)| {
                Some((mismatch_m(o, view, detection, sight)?, slot, index))
            }));
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut matches = vec![None; detections.len()];
        for (_, slot, index) in pairs {
            if matches[slot].is_none() && !matches.contains(&Some(index)) {
                matches[slot] = Some(index);
            }
        }
        matches
    }

    fn add(&mut self, detection: &Detection, view: &Placement) -> usize {
        let stem: String = words::plain(&detection.name)
            .replace(' ', "-")
            .chars()
            .take(MAX_NAME_CHARS)
            .collect();
        let number = Arc::make_mut(&mut self.numbers)
            .entry(stem.clone())
            .or_default();
        *number = number.wrapping_add(1);
        let object = Object {
            confidence: detection.confidence,
            estimated: view.estimated,
            ..Object::new(
                format!("{stem}-{number}"),
                detection.name.clone(),
                view.bounds,
                view.doubt_m,
            )
        };
        Arc::make_mut(&mut self.objects).push(object);
        self.objects.len() - 1
    }

    fn drop_the_gone(&mut self, sight: &Sight, shown: &[Bounds]) {
        let now = Some(sight.frame.at);
        let objects = Arc::make_mut(&mut self.objects);
        let present: Vec<_> = objects
            .iter()
            .filter(|o| o.last_seen == now)
            .cloned()
            .collect();
        objects.retain_mut(|object| {
            if object.last_seen == now {
                return true;
            }
            object.track.absence = match sight.vacancy(object.bounds(), shown) {
                Vacancy::Unknown => object.track.absence,
                Vacancy::Occupied => 0,
                Vacancy::Unproven => object.track.absence + 1,
                Vacancy::Empty => object.track.absence + ABSENCE_WHEN_EMPTY,
            };
            // Two glimpses of one thing's ends make two objects, until a view shows it whole.
            let is_part_of = |whole: &Object| {
                whole.name == object.name && whole.bounds().contains(object.position)
            };
            object.track.absence < ENOUGH_ABSENCE && !present.iter().any(is_part_of)
        });
        if objects.len() > MAX_OBJECTS {
            let mut by_worth: Vec<_> = objects
                .iter()
                .map(|o| (o.is_person(), o.last_seen, o.id.clone()))
                .collect();
            by_worth.sort_by_key(|(is_person, last_seen, _)| Reverse((*is_person, *last_seen)));
            let surplus = by_worth.split_off(MAX_OBJECTS);
            objects.retain(|object| surplus.iter().all(|(_, _, id)| *id != object.id));
        }
    }
}

/// A pixel or two of depth may belong to anything, and no later view could show them gone.
fn is_speck(view: &Placement, sight: &Sight) -> bool {
    let distance_m = view.bounds.centre().distance(sight.eye());
    view.bounds.size_m().max_element() * sight.frame.intrinsics.fx < SPECK_PX * distance_m
}

/// How badly a view fits an object, or `None` if it cannot be the same thing.
fn mismatch_m(
    object: &Object,
    view: &Placement,
    detection: &Detection,
    sight: &Sight,
) -> Option<f64> {
    let gap_m = object.bounds().gap_m(view.bounds);
    let offset_m = object.position.distance(view.bounds.centre());
    if gap_m <= object.track.doubt_m.max(view.doubt_m) {
        return Some(offset_m + gap_m);
    }
    if is_misplaced(object, view, detection, sight) {
        return Some(MOVE_PENALTY_M + offset_m);
    }
    let unseen_s = seconds_since(object.last_seen, sight.frame.at);
    let has_walked = object.is_person() && (object.track.is_walking || unseen_s < 0.5);
    let reach_m = if has_walked {
        (WALKING_M_S * unseen_s).min(FURTHEST_WALK_M)
    } else {
        FURTHEST_MOVE_M
    };
    let is_plausible = gap_m <= reach_m + view.doubt_m
        && match sight.vacancy(object.bounds(), &[]) {
            Vacancy::Empty => has_walked || object.estimated || !view.estimated,
            Vacancy::Occupied => false,
            Vacancy::Unknown | Vacancy::Unproven => has_walked,
        };
    is_plausible.then_some(MOVE_PENALTY_M + offset_m)
}

/// The object is still where it was, and the box is around it: the view has taken the depth of
/// something else in the box.
fn is_misplaced(object: &Object, view: &Placement, detection: &Detection, sight: &Sight) -> bool {
    let is_there = || match sight.vacancy(object.bounds(), &[]) {
        Vacancy::Occupied => true,
        Vacancy::Unknown | Vacancy::Unproven => view.estimated,
        Vacancy::Empty => false,
    };
    object.bounds().gap_m(view.bounds) > object.track.doubt_m
        && !object.estimated
        && sight.shows_within(object.position, detection.box_px)
        && is_there()
}

fn seconds_since(then: Option<RobotTime>, now: RobotTime) -> f64 {
    then.map_or(f64::INFINITY, |then| now.saturating_sub(then).as_secs_f64())
}
