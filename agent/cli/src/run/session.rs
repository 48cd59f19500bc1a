//! Starts the control thread and the mission loop on a connected robot.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow};
use leo_events::{EventKind, Outcome};
use leo_mavlink::DriverOptions;
use leo_mission::{
    Agent, Budgets, Equipment, Events, History, Inbox, Lifetime, Prompt, Sink, Toolbox, Vocabulary,
    tools,
};
use leo_perception::{Perception, Update};
use leo_planner::Planner;
use leo_robot::control::{Observer, Robot};
use leo_robot::failsafe::FailsafeOptions;
use leo_robot::gate::Chassis;
use leo_robot::{Body, Driver, Limits, RobotTime, Signal, Status, Supervisor};
use leo_ros_bridge::Bridge;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::connection::{Connection, RobotClock, RobotDriver};
use super::follow_view::FollowView;
use super::operator::Operator;
use super::senses::Senses;
use crate::config::Config;

/// How long the first task waits for telemetry. Without it, the gate says what is missing.
const TELEMETRY_PATIENCE: Duration = Duration::from_secs(6);
/// Fast DDS can take seconds more to deliver what was latched.
const ROS_TELEMETRY_PATIENCE: Duration = Duration::from_secs(12);
/// A ground robot reports its battery about once a second, if at all.
const BATTERY_PATIENCE: Duration = Duration::from_millis(1500);

/// Autopilots begin with a position a second, until they have been asked for more.
const STEADY_FOR: Duration = Duration::from_millis(400);

const LAST_SAMPLES: Duration = Duration::from_millis(200);

/// Every setting that decides how the robot behaves. The journal keeps them for a replay, so
/// nothing secret belongs here.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    pub limits: Limits,
    pub failsafes: FailsafeOptions,
    pub budgets: Budgets,
    pub driver: DriverOptions,
    pub vocabulary: Vocabulary,
    pub confirm_plans: bool,
    pub dry_run: bool,
}

impl Rules {
    pub fn from_config(config: &Config, body: Body) -> Result<Self> {
        Ok(Self {
            limits: config
                .limits
                .for_body(body)
                .map_err(|cause| anyhow!(cause))?,
            failsafes: config.failsafes,
            budgets: config.budgets,
            driver: DriverOptions {
                system_id: config.mavlink.system_id,
                waive_failsafe_check: config.mavlink.waive_failsafe_check,
                waive_battery_check: config.mavlink.waive_battery_check,
                payload: config.payload,
                go_channel: config.mavlink.go_channel,
            },
            vocabulary: config.stop_words.clone(),
            confirm_plans: !config.autonomous,
            dry_run: false,
        })
    }
}

/// What was settled before the robot was taken in hand.
pub struct Setup {
    pub name: String,
    pub body: Body,
    pub simulated: bool,
    pub dry_run: bool,
    pub offline: bool,
    pub confirm_plans: bool,
    pub config: Config,
    pub config_path: Option<PathBuf>,
    /// `LEO_HOME`.
    pub home: PathBuf,
    /// A simulated robot shares it with the real one of the same name.
    pub robot_folder: PathBuf,
    pub planner_name: String,
    pub ros: Option<Bridge>,
    /// The ROS 2 names that only a driver may write to.
    pub owned_topics: Vec<String>,
}

pub struct Session {
    pub operator: Operator,
    pub toolbox: Toolbox,
    pub eyes: Option<Perception>,
    pub limits: Arc<Limits>,
    pub follow_view: Option<FollowView>,
    pub robot: Robot,
    pub inbox: Inbox,
    pub events: Events,
    agent: Agent,
}

/// What the robot is run with.
pub struct Crew {
    pub planner: Arc<dyn Planner>,
    pub prompt: Prompt,
    pub history: History,
    pub senses: Senses,
}

struct ControlObserver<F> {
    events: Events,
    eyes: Option<Perception>,
    on_tick: F,
}

impl<F: FnMut(&Status) + Send + 'static> Observer for ControlObserver<F> {
    fn safety(&mut self, text: String, failsafe: Option<&'static str>) {
        let failsafe = failsafe.map(Into::into);
        self.events.emit(EventKind::Safety { text, failsafe });
    }

    fn tick(&mut self, status: &Status) {
        if let Some(eyes) = &self.eyes {
            if status.arm_is_out {
                eyes.note_arm_is_out(status.now);
            }
            eyes.record(&status.telemetry);
        }
        (self.on_tick)(status);
    }
}

fn control<F: FnMut(&Status) + Send + 'static>(
    driver: impl Driver + Send + 'static,
    chassis: Chassis,
    rules: &Rules,
    clock: RobotClock,
    observer: ControlObserver<F>,
    status: watch::Sender<Status>,
) -> std::io::Result<Robot> {
    let mut supervisor =
        Supervisor::new(driver, rules.limits.clone(), rules.failsafes, rules.dry_run)
            .with_chassis(chassis);
    if observer.eyes.is_some() {
        supervisor.signal(Signal::Surroundings {
            frame_at: RobotTime::ZERO,
            obstacles: Vec::new(),
            floor_scan: None,
        });
    }
    Robot::spawn(supervisor, clock, observer, status)
}

impl Session {
    pub fn start(
        rules: Rules,
        connection: Connection,
        crew: Crew,
        sinks: Vec<Arc<dyn Sink>>,
        on_tick: impl FnMut(&Status) + Send + 'static,
    ) -> Result<Self> {
        let Crew {
            planner,
            prompt,
            history,
            senses,
        } = crew;
        let to_robot = Arc::new(OnceLock::<Robot>::new());
        let eyes = senses.sight.map(|sight| {
            let to_robot = Arc::clone(&to_robot);
            sight.open(
                move |Update {
                          frame_at,
                          obstacles,
                          floor_scan,
                      }| {
                    to_robot.wait().signal(Signal::Surroundings {
                        frame_at,
                        obstacles,
                        floor_scan,
                    });
                },
            )
        });
        let eyes = eyes.transpose()?;
        let body = rules.limits.body;
        if let Some(eyes) = eyes.as_ref().filter(|_| !body.flies()) {
            eyes.scan_floor_up_to(rules.limits.height_m);
        }
        let detector = eyes
            .as_ref()
            .map(|eyes| format!(" Detector: {}.", eyes.detector_label()));

        let status = watch::Sender::new(Status {
            body,
            ..Status::default()
        });
        let events = Events::new(status.subscribe(), sinks);
        events.status(format!(
            "{} {}. Planner: {}.{}{}",
            if connection.is_simulated() {
                "Simulated"
            } else {
                "Connected to"
            },
            connection.description,
            planner.name(),
            detector.unwrap_or_default(),
            if rules.dry_run {
                " Dry run: nothing will move."
            } else {
                ""
            },
        ));

        let observer = ControlObserver {
            events: events.clone(),
            eyes: eyes.clone(),
            on_tick,
        };
        let equipment = Equipment {
            has_payload: rules.driver.payload.is_some(),
            has_camera: eyes.is_some(),
            ..senses.equipment
        };
        let clock = connection.clock;
        let (toolbox, robot) = match connection.driver {
            RobotDriver::Aircraft(driver, _) => (
                tools::aircraft(equipment),
                control(*driver, Chassis::default(), &rules, clock, observer, status)?,
            ),
            RobotDriver::Ground(driver, chassis) => (
                tools::ground_robot(body, &chassis, equipment),
                control(*driver, chassis, &rules, clock, observer, status)?,
            ),
        };
        to_robot.get_or_init(|| robot.clone());
        let inbox = Inbox::new(rules.vocabulary, robot.clone(), events.clone());
        let agent = Agent {
            robot: robot.clone(),
            inbox: inbox.clone(),
            events: events.clone(),
            planner,
            toolbox: toolbox.clone(),
            eyes: eyes.clone(),
            prompt,
            limits: rules.limits.into(),
            budgets: rules.budgets,
            confirm_plans: rules.confirm_plans,
            history,
        };
        Ok(Self {
            operator: Operator::new(&inbox, &robot, &events),
            toolbox,
            eyes,
            limits: Arc::clone(&agent.limits),
            follow_view: None,
            robot,
            inbox,
            events,
            agent,
        })
    }

    pub async fn run(self, lifetime: Lifetime) -> Option<Outcome> {
        let mut lacking_at = self.robot.current_status().await.now;
        let flies = self.limits.body.flies();
        let give_up_at = lacking_at
            + if flies {
                TELEMETRY_PATIENCE
            } else {
                ROS_TELEMETRY_PATIENCE
            };
        let battery_due_at = lacking_at + BATTERY_PATIENCE;
        let is_ready = |status: &Status| {
            let telemetry = status.telemetry;
            let is_current = telemetry
                .fix
                .is_some_and(|fix| status.now - fix.at() < STEADY_FOR / 2);
            let ground = telemetry.ground;
            let is_lacking = match flies {
                true => telemetry.battery_percent.is_none(),
                false => ground
                    .base_fault
                    .or(ground.scan_fault)
                    .or(ground.arm_fault)
                    .is_some(),
            };
            let awaits_battery = telemetry.battery_percent.is_none() && status.now < battery_due_at;
            if !is_current || is_lacking || awaits_battery {
                lacking_at = status.now;
            }
            status.now >= give_up_at.min(lacking_at + STEADY_FOR)
        };
        self.robot.wait_until(is_ready).await;
        let eyes = self.agent.eyes.clone();
        if let Some(eyes) = &eyes {
            let first_picture = tokio::select! {
                view = eyes.look(RobotTime::ZERO) => view.map(drop),
                _ = self.robot.wait_until(|status| status.now >= give_up_at + TELEMETRY_PATIENCE) => {
                    Err(eyes.last_error().unwrap_or("no picture has come".into()))
                }
            };
            if let Err(cause) = first_picture {
                self.events.safety(format!("The robot cannot see: {cause}"));
            }
        }
        if lifetime != Lifetime::OneTask {
            self.events
                .status("Ready. Type an order, or \"stop\" or Esc at any time.");
        }
        let outcome = self.agent.run(lifetime).await;
        // Telemetry and the simulator's truth are sampled, and should show how it all ended.
        let end = self.robot.status().now + LAST_SAMPLES;
        self.robot.wait_until(|status| status.now >= end).await;
        self.robot.quit().await;
        eyes.iter()
            .for_each(|eyes| eyes.close(super::EXIT_PATIENCE));
        outcome
    }
}
