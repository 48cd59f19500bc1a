//! What the runtime remembers for the planner: where orders began, and what was left undone.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use glam::DVec3;
use leo_robot::{Pose, Situation, wrap_deg};

/// Of the first orders, and of the latest.
const KEPT_ORDERS: usize = 200;
const KEPT_CHARS: usize = 500;
/// Less than this is the estimate's noise.
const FLOWN_M: f64 = 0.3;
const DRIVEN_M: f64 = 0.15;
const TURNED_DEG: f64 = 10.0;

/// It lasts as long as the process.
#[derive(Clone, Default)]
pub(crate) struct Logbook {
    orders: usize,
    first_starts: Vec<Option<Situation>>,
    /// Those that moved or turned the robot, oldest first.
    earlier: VecDeque<Entry>,
    present: Entry,
    last_words: Option<String>,
    /// The present task's last move that did not reach its end.
    pub cut_short: Option<CutShort>,
    /// Where the robot was when it last heard someone.
    pub heard_at: Option<DVec3>,
    pub has_released_payload: bool,
}

/// One order.
#[derive(Clone, Default)]
pub(crate) struct Entry {
    /// From 1.
    number: usize,
    words: Option<String>,
    start: Option<Situation>,
    odometer_m: f64,
    has_moved: bool,
    has_turned: bool,
}

#[derive(Clone)]
pub(crate) struct CutShort {
    /// Only for a single leg, and unknown if that was resumed after a stop.
    pub from: Option<DVec3>,
    /// The corners of a route that are left before its end.
    pub via: Vec<Pose>,
    pub to: Pose,
}

/// A handle: its clones share one logbook.
#[derive(Clone, Default)]
pub(crate) struct SharedLogbook(Arc<Mutex<Logbook>>);

impl SharedLogbook {
    pub fn open(&self) -> MutexGuard<'_, Logbook> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Logbook {
    /// `words` is absent for an order that is off the record.
    pub fn begin_order(&mut self, words: Option<&str>, odometer_m: f64) {
        self.orders += 1;
        let has_room = self.first_starts.len() < KEPT_ORDERS;
        self.first_starts.extend(has_room.then_some(None));
        self.take_up(Entry {
            number: self.orders,
            words: words.map(|words| words.chars().take(KEPT_CHARS).collect()),
            odometer_m,
            ..Entry::default()
        });
    }

    /// Makes `entry` the present order, as it is again when it is resumed.
    pub fn take_up(&mut self, entry: Entry) {
        let ended = std::mem::replace(&mut self.present, entry);
        if ended.number != self.present.number {
            self.last_words = ended.words.clone().or(self.last_words.take());
        }
        if ended.has_moved || ended.has_turned {
            self.earlier.push_back(ended);
        }
        self.earlier
            .retain(|entry| entry.number != self.present.number);
        self.earlier
            .drain(..self.earlier.len().saturating_sub(KEPT_ORDERS));
        self.cut_short = None;
    }

    pub fn present(&self) -> Entry {
        self.present.clone()
    }

    /// The first position that an order knows is where it began.
    pub fn note_position(&mut self, now: Situation) {
        let start = *self.present.start.get_or_insert(now);
        self.present.has_moved |= is_elsewhere(start, now.pose);
        self.present.has_turned = has_turned(start, now.pose);
        if let Some(first) = self
            .first_starts
            .get_mut(self.present.number.wrapping_sub(1))
        {
            *first = Some(start);
        }
    }

    /// A round trip leaves no trace in where it ends.
    pub fn note_route(&mut self, from: Situation, route: &[Pose]) {
        self.present.has_moved |= route.iter().any(|&pose| is_elsewhere(from, pose));
    }

    /// Where the present order began, if it has moved or turned the robot by the time it is `at`.
    pub fn start_left_behind(&self, at: Pose) -> Option<Situation> {
        let has_left = |start: &Situation| {
            self.present.has_moved || is_elsewhere(*start, at) || has_turned(*start, at)
        };
        self.present.start.filter(has_left)
    }

    /// Where the earlier orders that moved the robot began, the latest first. Orders that only
    /// turned it count when there are no others.
    pub fn earlier_starts(&self) -> Vec<Situation> {
        let any_moved = self.earlier.iter().any(|entry| entry.has_moved);
        let entries = self.earlier.iter().rev();
        let entries = entries.filter(|entry| entry.has_moved == any_moved);
        entries.filter_map(|entry| entry.start).collect()
    }

    /// `number` counts from 1.
    pub fn start_of_order(&self, number: usize) -> Option<Situation> {
        *self.first_starts.get(number.checked_sub(1)?)?
    }

    pub fn last_words(&self) -> Option<&str> {
        self.last_words.as_deref()
    }

    /// The odometer's reading when the present order began, if that has moved the robot.
    pub fn set_out_at_m(&self) -> Option<f64> {
        self.present.has_moved.then_some(self.present.odometer_m)
    }
}

fn is_elsewhere(from: Situation, pose: Pose) -> bool {
    let least_m = if from.body.flies() { FLOWN_M } else { DRIVEN_M };
    from.pose.position.distance(pose.position) > least_m
}

fn has_turned(from: Situation, pose: Pose) -> bool {
    wrap_deg(pose.yaw_deg - from.pose.yaw_deg).abs() > TURNED_DEG
}
