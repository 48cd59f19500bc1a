//! What a station knows of one robot, across its restarts.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use leo_events::Event;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::StopOutcome;
use super::contact::Contact;
use crate::keys::Role;
use crate::wire::{Excerpt, News};
use crate::{Control, Profile, Status, StopState, lock};

/// Weeks of missions. Beyond it the oldest are forgotten, and remain in the robot's journal.
const MAX_HISTORY_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RobotView {
    /// The robot's name, with a number after it if another has the same.
    pub id: String,
    pub name: String,
    /// Its token is alive. A link that has just been cut shows first in `age_s`.
    pub online: bool,
    /// Its agent has said goodbye, so it is not the link that is lost.
    pub has_exited: bool,
    /// Why the robot will not talk to this station, such as its version or a revoked key.
    pub problem: Option<String>,
    pub watch_only: bool,
    pub profile: Profile,
    pub status: Option<Status>,
    pub control: Control,
    /// Of `status`, counting its time on the way.
    pub age_s: Option<f64>,
    pub round_trip_ms: Option<f64>,
    /// This station's last stop, until it is lifted.
    pub stop: Option<StopOutcome>,
    pub last_seq: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// Counts from 1, across the robot's restarts.
    pub seq: u64,
    /// Goes up by one with each restart.
    pub run: u32,
    /// As JSON, so that an event of a type that this station does not know is still passed on.
    pub event: Value,
}

impl Entry {
    pub fn parsed(&self) -> Option<Event> {
        Event::deserialize(&self.event).ok()
    }
}

pub(super) struct Remote {
    pub id: String,
    /// Absent for a robot that would not say.
    pub instance: Option<u64>,
    pub state: Mutex<State>,
    pub map_layers: tokio::sync::Mutex<Vec<Vec<u8>>>,
}

pub(super) struct State {
    pub contact: Arc<Contact>,
    pub has_exited: bool,
    pub problem: Option<String>,
    pub profile: Profile,
    pub round_trip: Option<Duration>,
    /// The run whose events are being read, and how far.
    pub reading: (u64, u64),
    pub stop: Option<StopOutcome>,
    /// On the link clock. An earlier status may show an earlier stop.
    pub stop_acknowledged: Option<Duration>,
    pub stops_sent: u64,
    /// Closes when the last order in line has been answered.
    pub last_in_line: Option<oneshot::Receiver<()>>,
    status: Option<(Status, Instant)>,
    control: Control,
    runs: u32,
    history: VecDeque<(u32, Box<str>)>,
    history_bytes: usize,
    last_seq: u64,
}

impl Remote {
    pub fn new(id: String, instance: Option<u64>, contact: Arc<Contact>) -> Self {
        let state = State {
            reading: (contact.run, 0),
            contact,
            has_exited: false,
            problem: None,
            profile: Profile::default(),
            round_trip: None,
            stop: None,
            stop_acknowledged: None,
            stops_sent: 0,
            last_in_line: None,
            status: None,
            control: Control::default(),
            runs: 1,
            history: VecDeque::new(),
            history_bytes: 0,
            last_seq: 0,
        };
        Self {
            id,
            instance,
            state: Mutex::new(state),
            map_layers: Default::default(),
        }
    }

    pub fn contact(&self) -> Arc<Contact> {
        Arc::clone(&lock(&self.state).contact)
    }

    pub fn view(&self) -> RobotView {
        let state = lock(&self.state);
        let role = state
            .contact
            .identity
            .as_ref()
            .map(|identity| identity.badge().role);
        RobotView {
            id: self.id.clone(),
            name: state.contact.name.clone(),
            online: state.contact.is_alive(),
            has_exited: state.has_exited,
            problem: state.problem.clone(),
            watch_only: role == Some(Role::Watcher),
            profile: state.profile.clone(),
            status: state.status.as_ref().map(|(status, _)| status.clone()),
            control: state.control.clone(),
            age_s: state
                .status
                .as_ref()
                .map(|(_, at)| at.elapsed().as_secs_f64()),
            round_trip_ms: state.round_trip.map(|time| time.as_secs_f64() * 1e3),
            stop: state.stop,
            last_seq: state.last_seq,
        }
    }

    pub fn entries(&self, after_seq: u64, max: usize) -> Vec<Entry> {
        let state = lock(&self.state);
        let forgotten = state.last_seq - state.history.len() as u64;
        let after_seq = after_seq.clamp(forgotten, state.last_seq);
        let lines = state
            .history
            .range((after_seq - forgotten) as usize..)
            .take(max);
        let entry = |(seq, (run, line)): (u64, &(u32, Box<str>))| Entry {
            seq,
            run: *run,
            event: serde_json::from_str(line).unwrap_or_else(|_| remark("An event was damaged.")),
        };
        (after_seq + 1..).zip(lines).map(entry).collect()
    }
}

/// The station's own word in a robot's history.
fn remark(text: &str) -> Value {
    json!({ "type": "status", "text": text, "t": 0.0, "from_station": true })
}

impl State {
    pub fn restarted_as(&mut self, contact: Arc<Contact>) {
        std::mem::replace(&mut self.contact, contact).ended.cancel();
        (self.status, self.control) = (None, Control::default());
        (self.stop, self.stop_acknowledged) = (None, None);
        self.has_exited = false;
    }

    pub fn begin_reading(&mut self, run: u64) {
        self.reading = (run, 0);
        self.runs += 1;
        self.remark("The robot's agent has restarted.");
    }

    pub fn remark(&mut self, text: &str) {
        self.push(&remark(text).to_string());
    }

    pub fn take_events(&mut self, excerpt: &Excerpt) {
        if excerpt.follows_gap {
            self.remark("The robot could not keep some events here. Its journal may have them.");
        }
        excerpt.lines.lines().for_each(|line| self.push(line));
        self.reading.1 = excerpt.next;
    }

    pub fn take_news(&mut self, news: News, took: Duration) {
        self.take_events(&news.events);
        // The stop may have arrived, and only its acknowledgement been lost.
        if self.stop == Some(StopOutcome::NotDelivered) && news.status.stop.is_some() {
            self.stop_acknowledged = Some(news.sampled);
        }
        if self.stop_acknowledged.is_some_and(|at| news.sampled >= at) {
            self.stop = news.status.stop.map(|state| match state {
                StopState::Stopping => StopOutcome::Acknowledged,
                StopState::Confirmed => StopOutcome::Confirmed,
                StopState::Unconfirmed => StopOutcome::Unconfirmed,
            });
            self.stop_acknowledged = self.stop.and(self.stop_acknowledged);
        }
        let (now, age) = (
            Instant::now(),
            self.contact.robot_clock().saturating_sub(news.sampled),
        );
        self.status = Some((news.status, now.checked_sub(age).unwrap_or(now)));
        self.control = news.control;
        self.has_exited = news.is_last;
        self.round_trip = Some(took.saturating_sub(news.held));
        self.problem = None;
    }

    fn push(&mut self, line: &str) {
        self.history.push_back((self.runs, line.into()));
        self.history_bytes += line.len();
        self.last_seq += 1;
        while self.history_bytes > MAX_HISTORY_BYTES
            && let Some((_, oldest)) = self.history.pop_front()
        {
            self.history_bytes -= oldest.len();
        }
    }
}
