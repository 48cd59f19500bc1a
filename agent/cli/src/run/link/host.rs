//! What a station sees of this robot.

use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use leo_link::{
    Frame, Host, Map, Mission, Order, Output, Process, Profile, Question, Status, StopState,
    ToolRow, ToolTable, Topic,
};
use leo_mission::{Events, event_pose};
use leo_robot::Body;

use super::map::Chart;
use super::orders::Hands;
use super::video::Cameras;
use super::{About, Story, lock, missions, start_of};
use crate::run::extensions::Extensions;
use crate::run::operator::{Gesture, Presence};
use crate::run::session::Session;

const MOVING_M_S: f64 = 0.1;

pub(super) struct OnBoard {
    about: About,
    body: Body,
    heights_m: (f64, f64),
    hands: Hands,
    events: Events,
    chart: Chart,
    cameras: Arc<Cameras>,
    presence: Mutex<Option<Presence>>,
}

impl OnBoard {
    pub fn new(
        about: About,
        story: Arc<Mutex<Story>>,
        session: &Session,
        extensions: &Extensions,
    ) -> Self {
        Self {
            about,
            body: session.limits.body,
            heights_m: (session.limits.floor_m, session.limits.ceiling_m),
            hands: Hands::new(story, session, extensions),
            events: session.events.clone(),
            chart: Chart::start(session),
            cameras: Arc::new(Cameras::of(session)),
            presence: Mutex::default(),
        }
    }
}

/// For work that would keep the mission loop waiting.
async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|cause| cause.to_string())?
}

#[async_trait::async_trait]
impl Host for OnBoard {
    fn profile(&self) -> Profile {
        let body = match self.body {
            Body::Aircraft => "uav",
            Body::Car => "car",
            Body::Dog => "dog",
        };
        Profile {
            body: body.into(),
            simulated: self.about.simulated,
            dry_run: self.about.dry_run,
            flies: self.body.flies(),
            heights_m: self.body.flies().then_some(self.heights_m),
            streams: self.cameras.streams(),
            preset_questions: self.hands.extensions.questions(),
            may_define_commands: self.hands.extensions.may_define(),
        }
    }

    fn status(&self) -> Status {
        let status = self.hands.robot.status();
        let telemetry = status.telemetry;
        let fresh_fix = telemetry.fresh_fix(status.now);
        let question = self.hands.pending_question().map(|(id, text)| Question {
            id,
            text: start_of(&text),
            is_plan: self.hands.inbox.awaits_approval(),
        });
        let speed_m_s = fresh_fix.map_or(0.0, |fix| fix.velocity_m_s.length());
        // A stop holds against leo's own orders only.
        let is_moved_by_another = status.recovering
            || (telemetry.taken_over && (telemetry.airborne || speed_m_s > MOVING_M_S));
        let story = lock(&self.hands.story);
        Status {
            t: status.now.as_secs_f64(),
            pose: telemetry.fix.map(|fix| event_pose(fix.pose)),
            pose_is_fresh: fresh_fix.is_some(),
            speed_m_s: speed_m_s as f32,
            battery_percent: telemetry.battery_percent.map(|percent| percent as f32),
            mode: telemetry.mode.into(),
            armed: telemetry.armed,
            airborne: telemetry.airborne,
            taken_over: telemetry.taken_over,
            recovering: status.recovering,
            stop: status.stop.map(|stop| match stop {
                leo_robot::StopState::Stopping => StopState::Stopping,
                leo_robot::StopState::Confirmed if is_moved_by_another => StopState::Unconfirmed,
                leo_robot::StopState::Confirmed => StopState::Confirmed,
                leo_robot::StopState::Unconfirmed => StopState::Unconfirmed,
            }),
            task: story.task.clone(),
            question,
            planner: story.planner.clone(),
        }
    }

    fn is_stop(&self, line: &str) -> bool {
        self.hands.inbox.is_stop(line)
    }

    fn carry_out(&self, by: &str, order: Order) -> BoxFuture<'static, Result<(), String>> {
        self.hands.carry_out(by, order)
    }

    fn note(&self, text: String) {
        self.events.status(text);
    }

    fn ground_link(&self, up: bool) {
        self.hands.operator.make(Gesture::GroundLink { up });
    }

    fn attended(&self, attended: bool) {
        *lock(&self.presence) = attended.then(|| self.hands.operator.attend());
    }

    async fn map(&self) -> Map {
        self.chart.map().await
    }

    async fn frame(
        &self,
        stream: &str,
        after_t: Option<f64>,
        width_px: u32,
    ) -> Result<Option<Frame>, String> {
        let (cameras, stream) = (Arc::clone(&self.cameras), stream.to_owned());
        aside(move || cameras.frame(&stream, after_t, width_px)).await
    }

    async fn topics(&self) -> Vec<Topic> {
        let side = if self.body.flies() {
            "MAVLink"
        } else {
            "ROS 2"
        };
        let shown = |topic: leo_robot::Topic| Topic {
            side: side.into(),
            name: topic.name,
            kind: topic.kind,
            rate_hz: topic.rate_hz.map(|rate| rate as f32),
            age_s: topic.age_s.map(|age| age as f32),
        };
        self.hands
            .robot
            .overview()
            .await
            .topics
            .into_iter()
            .map(shown)
            .collect()
    }

    async fn tools(&self) -> Result<ToolTable, String> {
        let table = self.hands.extensions.tools();
        let shown = |row: leo_extensions::ToolRow| ToolRow {
            id: row.id,
            name: row.name,
            description: row.description,
            enabled: row.enabled,
            kind: row.kind,
            function: row.function,
            // It may hold a secret, such as a header for an HTTP tool.
            definition: None,
            removable: row.removable,
            note: row.note,
        };
        Ok(ToolTable {
            revision: table.revision,
            rows: table.rows.into_iter().map(shown).collect(),
            functions: table.functions,
            problems: table.problems,
        })
    }

    async fn processes(&self) -> Vec<Process> {
        let shown = |process: leo_extensions::Process| Process {
            name: process.name,
            command: process.command,
            running: process.running,
            state: process.state,
        };
        self.hands
            .extensions
            .processes()
            .into_iter()
            .map(shown)
            .collect()
    }

    async fn output(&self, name: &str, after: u64) -> Result<Output, String> {
        let leo_extensions::Output { lines, next } = self.hands.extensions.output(name, after)?;
        Ok(Output { lines, next })
    }

    async fn missions(&self) -> Result<Vec<Mission>, String> {
        let about = self.about.clone();
        aside(move || missions::list(&about)).await
    }

    async fn report(&self, number: u64) -> Result<String, String> {
        let about = self.about.clone();
        aside(move || missions::report(&about, number)).await
    }
}
