//! One robot's events in order, and a note whenever its link, its control or its stop changes.

use leo_events::{Event, EventKind};
use leo_link::{Fleet, RobotView, StopOutcome, StopState};

const STALE_AFTER_S: f64 = 3.0;
const ENTRIES_AT_ONCE: usize = 1000;

pub(super) struct Feed {
    pub id: String,
    /// The last entry shown.
    pub seq: u64,
    /// What was last said about the link, control and the stop.
    told: [Option<String>; 3],
}

impl Feed {
    pub fn new(robot: &RobotView, with_history: bool) -> Self {
        Self {
            id: robot.id.clone(),
            seq: if with_history { 0 } else { robot.last_seq },
            told: [Some(link(robot)), None, None],
        }
    }

    pub fn events(&mut self, fleet: &Fleet) -> Vec<Event> {
        let mut events = Vec::new();
        loop {
            let entries = fleet.entries(&self.id, self.seq, ENTRIES_AT_ONCE);
            let Some(last) = entries.last() else {
                return events;
            };
            self.seq = last.seq;
            events.extend(entries.iter().map(|entry| {
                // A type from a later release.
                entry.parsed().unwrap_or_else(|| Event {
                    t: entry.event["t"].as_f64().unwrap_or_default(),
                    kind: EventKind::Status {
                        text: entry.event.to_string(),
                    },
                })
            }));
        }
    }

    pub fn notes(&mut self, robot: &RobotView) -> Vec<String> {
        let now = [Some(link(robot)), Some(control(robot)), stop(robot)];
        let before = std::mem::replace(&mut self.told, now.clone());
        let pairs = now.into_iter().zip(before);
        pairs
            .filter(|(now, before)| now != before)
            .filter_map(|(now, _)| now)
            .collect()
    }

    /// A new stop is reported even if it ends as the last one did.
    pub fn forget_stop(&mut self) {
        self.told[2] = None;
    }
}

fn link(robot: &RobotView) -> String {
    match &robot.problem {
        Some(problem) => problem.clone(),
        None if robot.has_exited => "leo has exited on the robot.".into(),
        None if !robot.online => {
            "The link is LOST. What you miss will follow when it is back.".into()
        }
        None if robot.age_s.is_none_or(|age_s| age_s > STALE_AFTER_S) => {
            "The robot is silent.".into()
        }
        None => "The link is up.".into(),
    }
}

fn control(robot: &RobotView) -> String {
    let control = &robot.control;
    match (&control.holder, &control.asked_by) {
        _ if robot.watch_only => "This key may only watch and stop.".into(),
        (None, _) => "Nobody has control. Your first order takes it.".into(),
        (_, Some(asker)) if control.is_mine => format!("{asker} asks for control: :give or :keep."),
        _ if control.is_mine => "You have control.".into(),
        (Some(holder), _) if control.asked_by_me => {
            format!("{holder} has been asked for control. If they do not answer, :seize it.")
        }
        (Some(holder), _) => format!("{holder} has control. Ask for it with :take."),
    }
}

/// This station's own stop, or else anyone's.
fn stop(robot: &RobotView) -> Option<String> {
    let reported = robot.status.as_ref().and_then(|status| status.stop);
    let outcome = robot.stop.or(reported.map(|state| match state {
        StopState::Stopping => StopOutcome::Acknowledged,
        StopState::Confirmed => StopOutcome::Confirmed,
        StopState::Unconfirmed => StopOutcome::Unconfirmed,
    }));
    outcome.map(|outcome| outcome.to_string())
}
