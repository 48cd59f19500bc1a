//! Which messages the vehicle sends, how often, and how lately.

use std::collections::BTreeMap;
use std::time::Duration;

use leo_robot::{RobotTime, Topic};
use mavlink::Message;
use mavlink::dialects::common::MavMessage;

const WINDOW: Duration = Duration::from_secs(2);

struct Tally {
    id: u32,
    last_at: RobotTime,
    window_began_at: RobotTime,
    in_window: u32,
    rate_hz: Option<f64>,
}

/// It can hold no more entries than the dialect has messages.
#[derive(Default)]
pub(crate) struct Traffic(BTreeMap<&'static str, Tally>);

impl Traffic {
    pub fn saw(&mut self, now: RobotTime, message: &MavMessage) {
        let first = Tally {
            id: message.message_id(),
            last_at: now,
            window_began_at: now,
            in_window: 0,
            rate_hz: None,
        };
        self.0
            .entry(message.message_name())
            .and_modify(|tally| tally.count(now))
            .or_insert(first);
    }

    pub fn topics(&self, now: RobotTime) -> Vec<Topic> {
        let topic = |(name, tally): (&&str, &Tally)| {
            let age = now - tally.last_at;
            let has_ceased = |rate_hz: f64| age > WINDOW && age.as_secs_f64() * rate_hz > 3.0;
            Topic {
                name: (*name).into(),
                kind: format!("MAVLink message {}", tally.id),
                rate_hz: tally
                    .rate_hz
                    .map(|rate_hz| if has_ceased(rate_hz) { 0.0 } else { rate_hz }),
                age_s: Some(age.as_secs_f64()),
            }
        };
        self.0.iter().map(topic).collect()
    }
}

impl Tally {
    fn count(&mut self, now: RobotTime) {
        self.last_at = now;
        self.in_window += 1;
        let elapsed = now - self.window_began_at;
        if elapsed >= WINDOW {
            self.rate_hz = Some(f64::from(self.in_window) / elapsed.as_secs_f64());
            (self.window_began_at, self.in_window) = (now, 0);
        }
    }
}
