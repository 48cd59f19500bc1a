//! Runs missions in turn on a user's own PX4 or ArduPilot SITL.
//!
//! One control thread flies them all, so that the origin stays where it is. Each mission gets a
//! mission loop of its own, which knows nothing of the earlier ones.

mod witness;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use glam::DVec3;
use leo_eval::{Mission, Scenario, Trial};
use leo_mavlink::link::Address;
use leo_mission::{Agent, Equipment, History, Inbox, Lifetime, Prompt};
use leo_planner::Planner;
use leo_robot::control::Robot;
use leo_robot::{Body, Fix, Motion, Pose, Signal, Status, wrap_deg};
use leo_sim::World;
use tokio_util::sync::CancellationToken;

use self::witness::{Ground, Witness};
use super::bench::{Bench, examine};
use super::say;
use crate::run::connection::{Connection, RobotClock, RobotDriver};
use crate::run::senses::Senses;
use crate::run::session::{Crew, Rules, Session};

const TRUTH_PATIENCE: Duration = Duration::from_secs(4);
/// An estimator that has just started takes this long.
const POSITION_PATIENCE: Duration = Duration::from_secs(60);
/// A busy host can make the position stale for a moment, which ends a motion.
const ATTEMPTS: usize = 3;
const RETRY_AFTER: Duration = Duration::from_secs(2);
const AT_START_M: f64 = 0.15;
const AT_START_DEG: f64 = 3.0;
/// Half of what the judge allows at a waypoint.
const NOTABLE_ERROR_M: f64 = 0.25;
/// With less, the gate would refuse long legs. PX4's simulated battery rests at 50%.
const LEAST_BATTERY_PERCENT: f64 = 40.0;

pub struct Sitl {
    /// Its own mission loop takes no order, and only lands at the end.
    session: Session,
    witness: Arc<Witness>,
    ground: Ground,
    rules: Rules,
    prompt: Prompt,
    planner: Arc<dyn Planner>,
    /// What was found at the address.
    pub description: String,
}

/// For `--mavlink`.
pub fn parse_address(text: &str) -> Result<Address, String> {
    match text.parse()? {
        Address::Serial { .. } => Err("a SITL is on UDP or TCP, and not on a serial port".into()),
        address => Ok(address),
    }
}

impl Sitl {
    /// Asks only for telemetry, and fails unless a parked SITL answers.
    pub async fn connect(
        address: &Address,
        bench: &Bench,
        planner: Arc<dyn Planner>,
    ) -> Result<Self> {
        let rules = Rules {
            confirm_plans: false,
            ..Rules::from_config(&bench.config, Body::Aircraft)?
        };
        let prompt = bench.prompt(&rules)?;
        let clock = RobotClock::Real(Instant::now());
        let mut connection = Connection::to_aircraft(address, &[], rules.driver, clock)?;
        let RobotDriver::Aircraft(driver, _) = &mut connection.driver else {
            bail!("{address} is not an aircraft");
        };
        let witness = Witness::new(driver.require_sitl());
        let description = format!("{}, at {address}", connection.description);
        let crew = Crew {
            planner: planner.clone(),
            prompt: prompt.clone(),
            history: History::default(),
            senses: Senses {
                sight: None,
                equipment: Equipment::default(),
            },
        };
        let (sinks, ticker) = (vec![witness.clone() as _], witness.clone());
        let on_tick = move |status: &Status| ticker.tick(status);
        let session = Session::start(rules.clone(), connection, crew, sinks, on_tick)?;
        bench.rehearse_tools(&session, None, Vec::new())?;
        let ground = survey(&session.robot, &witness).await;
        let ground = ground.with_context(|| format!("{description}, was not armed"))?;
        Ok(Self {
            session,
            witness,
            ground,
            rules,
            prompt,
            planner,
            description,
        })
    }

    pub async fn run(&self, mission: &Mission, seed: u64) -> Result<Trial> {
        tokio::select! {
            biased;
            cause = self.witness.breakdown() => bail!("the SITL cannot go on: {cause}"),
            trial = self.fly(mission, seed) => trial,
        }
    }

    async fn fly(&self, mission: &Mission, seed: u64) -> Result<Trial> {
        let mut scenario = Scenario::new(mission, seed).map_err(|cause| anyhow!(cause))?;
        scenario.options.world = World::default();
        let [x, y, z, yaw_deg] = scenario.options.start;
        let start = Pose::new(x, y, z, yaw_deg);
        let status = self.bring_to(start).await;
        let status = status.with_context(|| format!("cannot reach its start, {start}"))?;
        let begun = self.witness.begin(scenario, self.ground, &status);
        let (examiner, truth) = begun.map_err(|doubt| anyhow!("the SITL cannot go on: {doubt}"))?;
        let error_m = DVec3::new(truth.x, truth.y, truth.z).distance(start.position);
        if error_m > NOTABLE_ERROR_M {
            say(&format!(
                "{} starts {error_m:.1} m off: the autopilot's own error counts against the planner.",
                mission.name
            ));
        }
        let Session { robot, events, .. } = &self.session;
        let inbox = Inbox::new(self.rules.vocabulary.clone(), robot.clone(), events.clone());
        let agent = Agent {
            robot: robot.clone(),
            inbox: inbox.clone(),
            events: events.clone(),
            planner: self.planner.clone(),
            toolbox: self.session.toolbox.clone(),
            eyes: None,
            prompt: self.prompt.clone(),
            limits: self.session.limits.clone(),
            budgets: self.rules.budgets,
            confirm_plans: false,
            history: History::default(),
        };
        Ok(examine(&examiner, &inbox, robot, agent.run(Lifetime::UntilTold)).await)
    }

    /// Returns the status once the aircraft is there, at rest.
    async fn bring_to(&self, start: Pose) -> Result<Status> {
        let robot = &self.session.robot;
        let status = wait(robot, Duration::MAX, |status| !status.recovering).await?;
        if let Some(percent) = status.telemetry.battery_percent {
            ensure!(
                percent >= LEAST_BATTERY_PERCENT,
                "the SITL's battery is down to {percent:.0}%. Raise SIM_BAT_MIN_PCT on PX4, or \
                 BATT_CAPACITY on ArduPilot"
            );
        }
        let is_aloft = start.position.z > 0.0;
        let is_below_start = |fix: Fix| {
            (fix.pose.position - start.position).truncate().length() <= AT_START_M
                && wrap_deg(fix.pose.yaw_deg - start.yaw_deg).abs() <= AT_START_DEG
        };
        if is_aloft {
            self.perform(Motion::Route(vec![start])).await?;
        } else if !status.telemetry.motors_off()
            || !status.telemetry.fix.is_some_and(is_below_start)
        {
            let above = start.at_height(self.session.limits.floor_m);
            self.perform(Motion::Route(vec![above])).await?;
            self.perform(Motion::Land).await?;
        }
        // The last mission may have ended in a stop.
        robot.signal(Signal::Resume);
        Ok(robot.current_status().await)
    }

    async fn perform(&self, motion: Motion) -> Result<()> {
        let robot = &self.session.robot;
        let mut attempts_left = ATTEMPTS;
        loop {
            // A resume would take it back from them.
            ensure!(
                !robot.status().telemetry.taken_over,
                "someone else has taken the aircraft over"
            );
            robot.signal(Signal::Resume);
            attempts_left -= 1;
            match robot
                .perform(motion.clone(), CancellationToken::new())
                .await
            {
                Ok(_) => return Ok(()),
                Err(failure) if attempts_left == 0 => return Err(failure.into()),
                Err(_) => tokio::time::sleep(RETRY_AFTER).await,
            }
        }
    }

    /// Returns home and lands.
    pub async fn land(self) {
        let robot = self.session.robot.clone();
        if robot.status().telemetry.armed {
            say("Returning and landing. Ctrl-C leaves the aircraft where it is.");
        }
        self.session.inbox.exit("the run is over");
        self.session.run(Lifetime::OneTask).await;
        if robot.status().telemetry.airborne {
            say("The aircraft is still in the air.");
        }
    }
}

/// Makes sure of a SITL that is parked, and finds the ground under it.
async fn survey(robot: &Robot, witness: &Witness) -> Result<Ground> {
    let truth = || {
        let latest = witness.source.latest();
        latest.map_err(|doubt| anyhow!("leo eval flies only a SITL, and {doubt}"))
    };
    wait(robot, TRUTH_PATIENCE, |_| truth().is_ok()).await?;
    truth()?;
    let is_placed = |status: &Status| status.telemetry.fresh_fix(status.now).is_some();
    let Status { telemetry, now, .. } = wait(robot, POSITION_PATIENCE, is_placed).await?;
    ensure!(!telemetry.armed, "it is in use: land and disarm it first");
    let fix = (telemetry.fresh_fix(now)).context(telemetry.missing_estimate)?;
    Ok(Ground::under(&truth()?, fix.pose.position.truncate()))
}

/// The status once `condition` holds, or once `patience` has run out.
async fn wait(
    robot: &Robot,
    patience: Duration,
    condition: impl Fn(&Status) -> bool,
) -> Result<Status> {
    let give_up_at = robot.current_status().await.now.saturating_add(patience);
    let status = robot.wait_until(|status| condition(status) || status.now >= give_up_at);
    status.await.context("the control thread has ended")
}
