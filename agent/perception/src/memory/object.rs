//! One remembered object, and how a new view changes it.

use std::time::Duration;

use glam::DVec3;
use leo_robot::{RobotTime, gate::Obstacle};

use super::is_person;
use crate::{Bounds, Placement};

/// A person who covers this much within `STRIDE_TIME` is walking.
const STRIDE_M: f64 = 0.6;
const STRIDE_TIME: Duration = Duration::from_secs(2);
/// After this long, the spot where someone walked by is no more dangerous than any other.
const PASSER_BY_LIFETIME: Duration = Duration::from_secs(10);
/// A walker's box takes in where they will be by the time that the robot has noticed and stopped.
const FORESIGHT_S: f64 = 2.5;
const FASTEST_M_S: f64 = 3.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// Such as `chair-2`. For a named place, the name.
    pub id: String,
    pub name: String,
    /// The centre.
    pub position: DVec3,
    pub size_m: DVec3,
    pub confidence: f32,
    /// `None` for a named place, and for what has not been seen since a restart.
    pub last_seen: Option<RobotTime>,
    /// Placed by the ray to the ground, and never yet by depth.
    pub estimated: bool,
    /// A name that an operator gave to a position. It has no size.
    pub is_place: bool,
    pub(super) track: Track,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Track {
    /// The least doubt of the views that have set each side: the low three, then the high three.
    side_doubt_m: [[f64; 3]; 2],
    pub doubt_m: f64,
    /// The evidence, since it was last seen, that it has gone.
    pub absence: u32,
    pub is_walking: bool,
    velocity_m_s: DVec3,
    stride_start: Option<(RobotTime, DVec3)>,
}

impl Object {
    pub(super) fn new(id: String, name: String, bounds: Bounds, doubt_m: f64) -> Self {
        Self {
            id,
            name,
            position: bounds.centre(),
            size_m: bounds.size_m(),
            confidence: 1.0,
            last_seen: None,
            estimated: false,
            is_place: false,
            track: Track {
                side_doubt_m: [[f64::INFINITY; 3]; 2],
                doubt_m,
                absence: 0,
                is_walking: false,
                velocity_m_s: DVec3::ZERO,
                stride_start: None,
            },
        }
    }

    pub fn place(name: &str, position: DVec3) -> Self {
        Self {
            is_place: true,
            ..Self::new(name.into(), name.into(), Bounds::point(position), 0.0)
        }
    }

    pub fn bounds(&self) -> Bounds {
        Bounds::around(self.position, self.size_m)
    }

    pub fn is_person(&self) -> bool {
        !self.is_place && is_person(&self.name)
    }

    /// With a depth camera, an estimate is of something out of range. It can be metres off, and
    /// depth will place the thing before the robot gets there. People count all the same.
    pub(crate) fn obstacle(&self, now: RobotTime, camera_has_depth: bool) -> Option<Obstacle> {
        let is_person = self.is_person();
        let unseen = self
            .last_seen
            .map_or(Duration::ZERO, |at| now.saturating_sub(at));
        let has_passed = self.track.is_walking && unseen > PASSER_BY_LIFETIME;
        let is_vague = self.estimated && camera_has_depth && !is_person;
        let ahead_m = self.track.velocity_m_s * FORESIGHT_S;
        (!has_passed && !is_vague).then(|| Obstacle {
            name: self.id.clone(),
            centre: self.position + ahead_m / 2.0,
            size_m: self.size_m + ahead_m.abs(),
            is_person,
        })
    }

    pub(super) fn absorb(&mut self, view: &Placement, eye: DVec3, at: RobotTime) {
        let has_left = self.bounds().gap_m(view.bounds) > self.track.doubt_m + view.doubt_m;
        if view.estimated && !self.estimated && !has_left {
            return;
        }
        let mut bounds = self.bounds();
        if self.estimated != view.estimated
            || (!self.is_person() && (has_left || self.has_shifted(view)))
        {
            bounds = view.bounds;
            self.estimated = view.estimated;
            self.track.side_doubt_m = [[f64::INFINITY; 3]; 2];
            self.track.doubt_m = view.doubt_m;
        } else if self.is_person() {
            bounds = bounds.shifted(step(bounds, view));
        }
        let bounds = self.track.refine(bounds, view, eye);
        (self.position, self.size_m) = (bounds.centre(), bounds.size_m());
        if self.is_person() {
            self.track.note_stride(self.position, view.doubt_m, at);
        }
    }

    /// A view from another side moves one side of the box. Only a move takes two the same way.
    fn has_shifted(&self, view: &Placement) -> bool {
        let (low, high) = (
            view.bounds.low - self.bounds().low,
            view.bounds.high - self.bounds().high,
        );
        let shift = low.min(high).max(DVec3::ZERO) + low.max(high).min(DVec3::ZERO);
        !view.partial && shift.length() > view.doubt_m.max(self.track.doubt_m)
    }
}

/// How far a person has moved: all the way to a whole view, and just enough to hold a partial one.
fn step(bounds: Bounds, view: &Placement) -> DVec3 {
    let overhang = (view.bounds.high - bounds.high).max(DVec3::ZERO)
        + (view.bounds.low - bounds.low).min(DVec3::ZERO);
    let offset = view.bounds.centre() - bounds.centre();
    let step = if view.partial { overhang } else { offset }.with_z(0.0);
    if step.length() > view.doubt_m / 2.0 {
        step
    } else {
        DVec3::ZERO
    }
}

impl Track {
    /// A view proves that the object reaches at least so far. That it reaches no further shows
    /// only when nothing hides it, and only on the sides that the camera can see.
    fn refine(&mut self, bounds: Bounds, view: &Placement, eye: DVec3) -> Bounds {
        let towards_eye = (eye - bounds.centre()).normalize_or_zero();
        let mut sides = [bounds.low, bounds.high];
        for (end, (outwards, seen)) in [(-1.0, view.shown.low), (1.0, view.shown.high)]
            .into_iter()
            .enumerate()
        {
            for axis in 0..3 {
                let best_m = &mut self.side_doubt_m[end][axis];
                let change_m = seen[axis] - sides[end][axis];
                let is_much_better = !view.partial && view.doubt_m < 0.7 * *best_m;
                let is_in_sight = !view.partial && towards_eye[axis] * outwards > -0.4;
                let gain = match change_m * outwards > 0.0 {
                    _ if view.doubt_m > 2.0 * best_m.min(self.doubt_m) => continue,
                    _ if is_much_better => 1.0,
                    true => 0.5,
                    false if is_in_sight => 0.2,
                    false => continue,
                };
                sides[end][axis] += gain * change_m;
                if !view.partial {
                    *best_m = best_m.min(view.doubt_m);
                }
            }
        }
        self.doubt_m = self.doubt_m.min(view.doubt_m);
        Bounds {
            low: sides[0].min(sides[1]),
            high: sides[0].max(sides[1]),
        }
    }

    fn note_stride(&mut self, position: DVec3, doubt_m: f64, at: RobotTime) {
        let (since, start) = *self.stride_start.get_or_insert((at, position));
        let is_over = at.saturating_sub(since) > STRIDE_TIME;
        let has_strode = (position - start).truncate().length() > STRIDE_M + doubt_m;
        if has_strode || is_over {
            self.is_walking = has_strode && !is_over;
            let stride_s = at.saturating_sub(since).as_secs_f64();
            let velocity_m_s =
                ((position - start).with_z(0.0) / stride_s).clamp_length_max(FASTEST_M_S);
            self.velocity_m_s = if self.is_walking && velocity_m_s.is_finite() {
                velocity_m_s
            } else {
                DVec3::ZERO
            };
            self.stride_start = Some((at, position));
        }
    }
}
