//! An agent on a simulated aircraft, and a planner that follows a script.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use leo_events::{Event, EventKind};
use leo_mavlink::{Link, MavlinkDriver};
use leo_mission::{Agent, Events, Inbox, Prompt, Sink, tools};
use leo_planner::{PlanError, Planner, Reply, Request, TextSink};
use leo_robot::control::{Clock, Observer, Robot, TICK};
use leo_robot::{Limits, RobotTime, Status, Supervisor};
use leo_sim::Simulator;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Bench {
    pub simulator: Arc<Mutex<Simulator>>,
    now: RobotTime,
    pub events: Arc<Mutex<Vec<EventKind>>>,
}

impl Link for Bench {
    fn receive(&mut self, sink: &mut dyn FnMut(&[u8])) {
        while let Some(datagram) = self.simulator.lock().unwrap().transmit() {
            sink(&datagram);
        }
    }

    fn send(&mut self, frames: &[u8]) {
        self.simulator.lock().unwrap().receive(frames);
    }
}

impl Clock for Bench {
    fn now(&self) -> RobotTime {
        self.now
    }

    fn tick(&mut self) -> bool {
        self.now += TICK;
        self.simulator.lock().unwrap().step(TICK);
        true
    }

    fn speed(&self, _: bool) -> f64 {
        20.0
    }
}

impl Observer for Bench {
    fn safety(&mut self, _: String, _: Option<&'static str>) {}

    fn tick(&mut self, _: &Status) {}
}

impl Sink for Bench {
    fn event(&self, event: &Event) {
        self.events.lock().unwrap().push(event.kind.clone());
    }
}

pub async fn aircraft(planner: Arc<dyn Planner>) -> (Bench, Agent) {
    let bench = Bench {
        simulator: Arc::new(Mutex::new(Simulator::new(Default::default()))),
        now: RobotTime::ZERO,
        events: Arc::default(),
    };
    let status = tokio::sync::watch::Sender::new(Status::default());
    let events = Events::new(status.subscribe(), vec![Arc::new(bench.clone())]);
    let driver = MavlinkDriver::new(bench.clone(), Default::default());
    let supervisor = Supervisor::new(driver, Limits::default(), Default::default(), false);
    let robot = Robot::spawn(supervisor, bench.clone(), bench.clone(), status).unwrap();
    robot.wait_until(|status| status.now.as_secs() >= 3).await;
    let inbox = Inbox::new(Default::default(), robot.clone(), events.clone());
    let agent = Agent {
        robot,
        inbox,
        events,
        planner,
        toolbox: tools::aircraft(Default::default()),
        eyes: None,
        prompt: Prompt::load(None, &Limits::default(), "").unwrap(),
        limits: Arc::default(),
        budgets: Default::default(),
        confirm_plans: false,
        history: Default::default(),
    };
    (bench, agent)
}

pub enum Step {
    Say(Reply),
    /// Streams some text first.
    Fail(PlanError),
    Hang,
}

#[derive(Default)]
pub struct Scripted {
    pub name: &'static str,
    pub steps: Mutex<VecDeque<Step>>,
    /// Those that fitted its context.
    pub requests: Mutex<Vec<Request>>,
    pub outage: Mutex<Option<String>>,
    pub max_messages: Option<usize>,
    pub only_reports: bool,
}

impl Scripted {
    pub fn new(name: &'static str, steps: impl IntoIterator<Item = Step>) -> Self {
        Self {
            name,
            steps: Mutex::new(steps.into_iter().collect()),
            ..Self::default()
        }
    }

    pub fn times_asked(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

#[async_trait::async_trait]
impl Planner for Scripted {
    fn name(&self) -> String {
        self.name.into()
    }

    async fn plan(
        &self,
        request: &Request,
        on_text: TextSink,
        _: CancellationToken,
    ) -> Result<Reply, PlanError> {
        if self
            .max_messages
            .is_some_and(|most| request.history.len() > most)
        {
            return Err(PlanError::ContextFull);
        }
        self.requests.lock().unwrap().push(request.clone());
        let step = self.steps.lock().unwrap().pop_front();
        match step {
            Some(Step::Say(reply)) => Ok(reply),
            Some(Step::Fail(error)) => {
                on_text("I will");
                Err(error)
            }
            Some(Step::Hang) => std::future::pending().await,
            None => Err(PlanError::Failed("its script has ended".into())),
        }
    }

    fn outage(&self) -> Option<String> {
        self.outage.lock().unwrap().clone()
    }

    fn plans_after_results(&self) -> bool {
        !self.only_reports
    }
}
