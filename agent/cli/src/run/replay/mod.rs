//! `leo journal replay`: flies a recorded mission again in the simulator, with the recorded
//! replies in the model's place, and shows what went differently.

mod compare;
mod script;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use leo_journal::Flight;
use leo_mission::{History, Prompt};
use leo_terminal::neutralise;

use self::script::Script;
use super::connection::Connection;
use super::recorder::Header;
use super::senses::Devices;
use super::session::{Crew, Rules, Session};
use super::simulation::{Pace, Simulation};
use crate::config::Config;

const SPEED: f64 = 30.0;
/// A real flight that began lower than this began on the ground.
const AIRBORNE_M: f64 = 0.5;

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// A flight's number or a journal file [default: the latest]
    pub flight: Option<String>,
    /// Use this robot's limits, failsafes and budgets instead of the recorded ones
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use this world instead of the recorded one
    #[arg(long, value_name = "NAME|FILE")]
    world: Option<PathBuf>,
}

/// Returns whether the replay went as the recording did.
pub async fn replay(flight: &Flight, args: &ReplayArgs) -> Result<bool> {
    let header: Header = serde_json::from_value(flight.header.clone())
        .with_context(|| format!("flight {} does not say how it was set up", flight.sequence))?;
    let (mut rules, mut options) = (header.rules, header.simulator);
    rules.limits.geo_fence = header.geo_fence;
    if let Some(path) = &args.config {
        let changed = Rules::from_config(&Config::load(path)?, rules.limits.body)?;
        (rules.limits, rules.failsafes, rules.budgets) =
            (changed.limits, changed.failsafes, changed.budgets);
    }
    if let Some(world) = &args.world {
        options.world = leo_sim::World::load(world)?;
    }
    if let Some(pose) = flight
        .samples()
        .find_map(|sample| sample.pose)
        .filter(|_| !header.simulated)
    {
        options.start = [
            pose.x,
            pose.y,
            if pose.z > AIRBORNE_M { pose.z } else { 0.0 },
            pose.yaw,
        ];
    }
    let script = Arc::new(Script::of(flight)?);
    let recorded = compare::milestones(flight.events());
    ensure!(
        !recorded.is_empty(),
        "flight {} has no task to replay",
        flight.sequence
    );

    let (simulation, senses) = Simulation::new(
        rules.limits.body,
        &options,
        None,
        Pace::Always(SPEED),
        Devices::default(),
    )?;
    let connection = Connection::simulate(simulation, &[], &rules)?;
    let crew = Crew {
        planner: script.clone(),
        prompt: Prompt::load(None, &rules.limits, "")?,
        history: History::default(),
        senses,
    };
    let ticker = script.clone();
    let session = Session::start(
        rules,
        connection,
        crew,
        vec![script.clone()],
        move |status| ticker.tick(status),
    )?;
    super::extensions::avoid_commands(&session);
    let operating = script.operate(
        session.operator.clone(),
        session.robot.clone(),
        session.toolbox.clone(),
    );
    tokio::join!(biased; operating, session.run(script.lifetime()));

    let replayed = compare::milestones(script.replayed().iter());
    let differences = compare::differences(&recorded, &replayed);
    let mut out = std::io::stdout().lock();
    for line in &differences {
        writeln!(out, "{}", neutralise(line))?;
    }
    match differences.len() {
        0 => writeln!(
            out,
            "Flight {} replays the same: {} events match.",
            flight.sequence,
            recorded.len()
        )?,
        _ => writeln!(
            out,
            "Flight {} replays differently (- recorded, + replayed).",
            flight.sequence
        )?,
    }
    Ok(differences.is_empty())
}
