//! Feeds the journal.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use glam::DVec2;
use leo_events::{Event, Sample};
use leo_journal::Journal;
use leo_mavlink::Firmware;
use leo_mission::{Events, Sink, event_pose};
use leo_planner::{Reply, Request};
use leo_robot::qgc_plan::GeoFence;
use leo_robot::{RobotTime, Status, Zone};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::connection::{Connection, RobotDriver};
use super::operator::Gesture;
use super::session::{Rules, Setup};
use super::target::Target;

const SAMPLE_EVERY: Duration = Duration::from_millis(100);

/// What a journal begins with.
#[derive(Serialize, Deserialize)]
pub struct Header {
    robot: String,
    pub simulated: bool,
    planner: String,
    fence_radius_m: Option<f64>,
    pub rules: Rules,
    pub geo_fence: Option<GeoFence>,
    /// For a real flight, only the firmware is known.
    pub simulator: leo_sim::Options,
}

impl Header {
    pub(super) fn new(
        setup: &Setup,
        rules: &Rules,
        connection: &Connection,
        target: &Target,
    ) -> Self {
        Self {
            robot: setup.name.clone(),
            simulated: setup.simulated,
            planner: setup.planner_name.clone(),
            fence_radius_m: match rules.limits.local_fence() {
                Some(Zone::Circle { centre, radius_m }) if centre == DVec2::ZERO => Some(radius_m),
                _ => None,
            },
            rules: rules.clone(),
            geo_fence: rules.limits.geo_fence.clone(),
            simulator: match (target, &connection.driver) {
                (Target::Simulator(_, options), _) => options.as_ref().clone(),
                (_, RobotDriver::Ground(..)) => leo_sim::Options::default(),
                (_, RobotDriver::Aircraft(_, identity)) => leo_sim::Options {
                    autopilot: match identity.firmware {
                        Firmware::Px4 => leo_sim::Autopilot::Px4,
                        Firmware::ArduPilot => leo_sim::Autopilot::ArduPilot,
                    },
                    ..Default::default()
                },
            },
        }
    }
}

/// A model's reply as the journal keeps it.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum RecordedReply {
    Failure { error: String },
    Reply(Reply),
}

/// Turns a disk's trouble into `safety` events, whose stream comes to exist after the disk is opened.
#[derive(Clone, Default)]
pub struct Alarm(Arc<OnceLock<Events>>);

impl Alarm {
    pub fn connect(&self, events: &Events) {
        self.0.get_or_init(|| events.clone());
    }

    /// Waits for [`Alarm::connect`], so it is for a writer's own thread.
    pub fn raise(&self, text: String) {
        self.0.wait().safety(text);
    }
}

pub struct Recorder {
    journal: Journal,
}

impl Recorder {
    pub fn create(
        folder: &Path,
        max_mb: Option<u64>,
        header: &Header,
        alarm: Alarm,
    ) -> Result<Arc<Self>> {
        let limits = max_mb.map_or_else(Default::default, |mb| leo_journal::Limits {
            total_bytes: mb * 1_000_000,
        });
        let header = serde_json::to_value(header)?;
        let journal = Journal::create(folder, limits, header, move |trouble| alarm.raise(trouble))?;
        Ok(Arc::new(Self { journal }))
    }

    pub fn gesture(&self, now: RobotTime, gesture: &Gesture) {
        self.journal.input(now.as_secs_f64(), json!(gesture));
    }

    /// To be called on every control tick.
    pub fn sampler(self: &Arc<Self>) -> impl FnMut(&Status) + Send + 'static {
        let (recorder, mut due) = (Arc::clone(self), RobotTime::ZERO);
        move |status| {
            if status.now < due {
                return;
            }
            due = (due + SAMPLE_EVERY).max(status.now);
            let telemetry = status.telemetry;
            let fix = telemetry.fresh_fix(status.now);
            recorder.journal.sample(&Sample {
                t: status.now.as_secs_f64(),
                pose: fix.map(|fix| event_pose(fix.pose)),
                speed_m_s: fix.map_or(0.0, |fix| {
                    (fix.velocity_m_s.length() * 100.0).round() / 100.0
                }),
                battery_percent: telemetry.battery_percent,
                armed: telemetry.armed,
                airborne: telemetry.airborne,
                mode: telemetry.mode.into(),
            });
        }
    }

    pub fn close(&self, patience: Duration) {
        self.journal.close(patience);
    }
}

#[async_trait::async_trait]
impl Sink for Recorder {
    fn event(&self, event: &Event) {
        self.journal.event(event);
    }

    fn model_request(&self, t: f64, request: &Request) {
        self.journal.model_request(t, json!(request));
    }

    fn model_reply(&self, t: f64, reply: Result<&Reply, &str>) {
        let recorded = match reply {
            Ok(reply) => RecordedReply::Reply(reply.clone()),
            Err(error) => RecordedReply::Failure {
                error: error.into(),
            },
        };
        self.journal.model_reply(t, json!(recorded));
    }

    async fn sync(&self) -> Result<(), String> {
        self.journal.sync().await.map_err(|error| error.to_string())
    }
}
