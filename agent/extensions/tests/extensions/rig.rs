//! A robot's file in a folder of its own, and an agent on a simulated aircraft that uses it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use leo_events::{Event, EventKind};
use leo_extensions::{Extensions, Host, ToolRow};
use leo_mavlink::MavlinkDriver;
use leo_mission::{Agent, Equipment, Events, Inbox, Lifetime, Prompt, Sink, Toolbox};
use leo_planner::{PlanError, Planner, Reply, Request, TextSink};
use leo_robot::control::{Clock, Observer, Robot, TICK};
use leo_robot::{Limits, RobotTime, Status, Supervisor};
use leo_sim::UdpSimulator;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

pub async fn until<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let found = async {
        loop {
            match look() {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
    };
    let found = tokio::time::timeout(Duration::from_secs(120), found).await;
    found.expect("it never happened")
}

pub struct Rig {
    pub folder: TempDir,
    pub toolbox: Toolbox,
    pub extensions: Extensions,
}

impl Rig {
    pub async fn simulated(text: &str) -> Self {
        Self::new(text, |_| ()).await
    }

    pub async fn real(text: &str) -> Self {
        Self::new(text, |host| host.simulated = false).await
    }

    pub async fn new(text: &str, adjust: impl FnOnce(&mut Host)) -> Self {
        let folder = TempDir::new().unwrap();
        let mut host = Host {
            file: folder.path().join("robot.toml"),
            simulated: true,
            offline: false,
            allow_remote_definitions: false,
            ros: None,
            owned_topics: vec!["/cmd_vel".into(), "/navigate_to_pose".into()],
            report: Box::new(|_| ()),
        };
        std::fs::write(&host.file, text).unwrap();
        adjust(&mut host);
        let toolbox = leo_mission::tools::aircraft(Equipment {
            has_camera: true,
            ..Equipment::default()
        });
        Self {
            extensions: Extensions::start(host, toolbox.clone()).await.unwrap(),
            folder,
            toolbox,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn text(&self) -> String {
        std::fs::read_to_string(self.path("robot.toml")).unwrap()
    }

    pub fn offers(&self, name: &str) -> bool {
        self.toolbox.specs().iter().any(|spec| spec.name == name)
    }

    pub fn problems(&self) -> Vec<String> {
        self.extensions.tools().problems
    }

    /// Reads the table, changes it and saves it, as the page does.
    pub async fn save(&self, change: impl FnOnce(&mut Vec<ToolRow>)) -> Result<(), String> {
        let mut table = self.extensions.tools();
        change(&mut table.rows);
        let saved = self.extensions.save_tools(&table.revision, table.rows);
        saved.await
    }

    pub fn agent(&self) -> Operator {
        let simulator = UdpSimulator::private(Default::default(), None).unwrap();
        let address = format!("udpout:{}", simulator.address()).parse().unwrap();
        let driver = MavlinkDriver::new(
            leo_mavlink::link::open(&address).unwrap(),
            Default::default(),
        );
        let supervisor = Supervisor::new(driver, Limits::default(), Default::default(), false);
        let status = tokio::sync::watch::Sender::new(Status::default());
        let record = Arc::new(Record::default());
        let events = Events::new(status.subscribe(), vec![record.clone()]);
        let clock = Lockstep(simulator, RobotTime::ZERO);
        let robot = Robot::spawn(supervisor, clock, Record::default(), status).unwrap();
        let inbox = Inbox::new(Default::default(), robot.clone(), events.clone());
        let agent = Agent {
            robot,
            inbox: inbox.clone(),
            events,
            planner: record.clone(),
            toolbox: self.toolbox.clone(),
            eyes: None,
            prompt: Prompt::load(None, &Limits::default(), "").unwrap(),
            limits: Arc::default(),
            budgets: Default::default(),
            confirm_plans: false,
            history: Default::default(),
        };
        tokio::spawn(agent.run(Lifetime::UntilInputEnds));
        Operator { inbox, record }
    }
}

pub fn row<'a>(rows: &'a mut [ToolRow], id: &str) -> &'a mut ToolRow {
    let mut rows = rows.iter_mut();
    rows.find(|row| row.id.as_deref() == Some(id)).unwrap()
}

pub struct Operator {
    pub inbox: Inbox,
    record: Arc<Record>,
}

impl Operator {
    /// The text of the call's last observation, as an error if it failed.
    pub async fn call(&self, line: &str) -> Result<String, String> {
        self.inbox.hear(line);
        self.result().await
    }

    pub async fn result(&self) -> Result<String, String> {
        let is_end = |event: &EventKind| matches!(event, EventKind::End { .. });
        until(|| self.record.0.lock().unwrap().iter().position(is_end)).await;
        until(|| (!self.inbox.is_busy()).then_some(())).await;
        let events = std::mem::take(&mut *self.record.0.lock().unwrap());
        let result = events.iter().rev().find_map(|event| match event {
            EventKind::Observation { ok: true, text, .. } => Some(Ok(text.clone())),
            EventKind::Observation { text, .. } => Some(Err(text.clone())),
            _ => None,
        });
        result.unwrap_or_else(|| panic!("{events:?}"))
    }

    pub async fn assert_fails(&self, line: &str, cause: &str) {
        let result = self.call(line).await;
        let fits = result.as_ref().is_err_and(|text| text.contains(cause));
        assert!(fits, "{line}: {result:?}");
    }
}

#[derive(Default)]
struct Record(Mutex<Vec<EventKind>>);

impl Sink for Record {
    fn event(&self, event: &Event) {
        self.0.lock().unwrap().push(event.kind.clone());
    }
}

impl Observer for Record {
    fn safety(&mut self, _: String, _: Option<&'static str>) {}

    fn tick(&mut self, _: &Status) {}
}

#[async_trait::async_trait]
impl Planner for Record {
    fn name(&self) -> String {
        "none".into()
    }

    async fn plan(
        &self,
        _: &Request,
        _: TextSink,
        _: CancellationToken,
    ) -> Result<Reply, PlanError> {
        Err(PlanError::Failed("these tests make direct calls".into()))
    }
}

struct Lockstep(UdpSimulator, RobotTime);

impl Clock for Lockstep {
    fn now(&self) -> RobotTime {
        self.1
    }

    fn tick(&mut self) -> bool {
        self.1 += TICK;
        self.0.step(TICK).is_ok()
    }

    fn speed(&self, _: bool) -> f64 {
        1.0
    }
}
