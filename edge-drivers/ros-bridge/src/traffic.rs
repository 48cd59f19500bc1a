//! How often each topic is received or sent.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use crate::{Bridge, Role, lock};

/// The rate is taken over this many messages.
const WINDOW: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct TopicReport {
    pub name: String,
    /// What the ROS side is: a `Publisher` of what we receive, a `Subscriber` to what we send.
    pub role: Role,
    /// None if it is not in the graph.
    pub ros_type: Option<String>,
    /// In real time. None if we do not use the topic.
    pub rate_hz: Option<f64>,
    /// Since the last message, if there was one.
    pub age: Option<Duration>,
}

#[derive(Default)]
pub(crate) struct Meter(Mutex<VecDeque<Instant>>);

impl Meter {
    pub fn count(&self, now: Instant) {
        let mut times = lock(&self.0);
        if times.len() == WINDOW {
            times.pop_front();
        }
        times.push_back(now);
    }

    pub fn is_unused(&self) -> bool {
        lock(&self.0).is_empty()
    }

    fn rate_and_age(&self, now: Instant) -> (f64, Option<Duration>) {
        let times = lock(&self.0);
        let (Some(&first), Some(&last)) = (times.front(), times.back()) else {
            return (0.0, None);
        };
        let count = times.len() as f64;
        let between = (count - 1.0) / (last - first).as_secs_f64().max(1e-3);
        // Once the next message is overdue, the rate falls.
        let until_now = count / (now - first).as_secs_f64().max(1e-3);
        (between.min(until_now), Some(now - last))
    }
}

/// Each subscription and each publisher has a meter, for as long as it lives.
#[derive(Default)]
pub(crate) struct Traffic(Mutex<Vec<(String, Role, Weak<Meter>)>>);

impl Traffic {
    pub fn meter(&self, name: &str, role: Role) -> Arc<Meter> {
        let (meter, mut meters) = (Arc::default(), lock(&self.0));
        meters.retain(|(.., meter)| meter.strong_count() > 0);
        meters.push((name.to_owned(), role, Arc::downgrade(&meter)));
        meter
    }
}

impl Bridge {
    /// Every topic that we use or that is in the graph, by name.
    pub fn topics(&self) -> Vec<TopicReport> {
        let blank = |name: &str, role| TopicReport {
            name: name.to_owned(),
            role,
            ros_type: self.bare_type(name, role),
            rate_hz: None,
            age: None,
        };
        let mut reports = BTreeMap::new();
        for found in self.graph().endpoints() {
            if matches!(found.role, Role::Publisher | Role::Subscriber) {
                let ros_type = Some(found.ros_type.clone());
                let report = TopicReport {
                    ros_type,
                    ..blank(&found.name, found.role)
                };
                reports.insert((found.name.clone(), found.role), report);
            }
        }
        let (now, meters) = (Instant::now(), lock(&self.traffic().0).clone());
        for (name, role, meter) in meters {
            let Some(meter) = meter.upgrade() else {
                continue;
            };
            let (rate_hz, age) = meter.rate_and_age(now);
            let report = reports
                .entry((name.clone(), role))
                .or_insert_with(|| blank(&name, role));
            report.rate_hz = Some(rate_hz.max(report.rate_hz.unwrap_or(0.0)));
            report.age = age.into_iter().chain(report.age).min();
        }
        reports.into_values().collect()
    }
}
