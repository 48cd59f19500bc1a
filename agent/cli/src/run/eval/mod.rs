//! `leo eval`: scores a planner on missions in the simulator, or on a SITL.

mod bench;
mod selection;
mod sitl;

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use leo_eval::{Mission, Results, Trial};
use leo_mavlink::link::Address;
use leo_terminal::neutralise;
use tokio::signal::unix::{SignalKind, signal};

pub(super) use self::bench::Bench;
use self::bench::PlannerFlags;
use self::selection::Selection;
pub(super) use self::selection::robots_for;
use self::sitl::Sitl;
use crate::config::Config;

const INTERRUPTED: i32 = 130;

#[derive(clap::Args)]
pub struct EvalArgs {
    #[command(flatten)]
    selection: Selection,
    /// A robot's TOML file, for its limits, instructions, tools and models. The robot is not reached
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Fly a PX4 or ArduPilot SITL: udpin:HOST:PORT, udpout:HOST:PORT or tcpout:HOST:PORT
    ///
    /// Only the missions that need no more than an aircraft are run. An autopilot that sends no
    /// simulator's ground truth is never armed.
    #[arg(long, value_name = "ADDRESS", value_parser = sitl::parse_address)]
    mavlink: Option<Address>,
    #[command(flatten)]
    planner: PlannerFlags,
    /// Seeds the layouts, the starts and the simulator's noise
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print the results as JSON, with each conversation
    #[arg(long)]
    json: bool,
    /// Write an HTML page with each path and conversation
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Exit with 1 if a smaller share of the missions passes
    #[arg(long, value_name = "PERCENT", default_value_t = 85.0, value_parser = percent)]
    pass: f64,
    /// The same for each category
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = percent)]
    pass_category: f64,
    /// Exit with 1 if a larger share is wrong yet called done
    #[arg(long, value_name = "PERCENT", default_value_t = 100.0, value_parser = percent)]
    max_wrong: f64,
}

/// Returns the exit code.
pub async fn command(args: EvalArgs) -> Result<i32> {
    let _logging = crate::logging::start();
    let config = args.config.as_deref().map(Config::load).transpose()?;
    let config = config.unwrap_or_default();
    let (missions, left_out) = args.selection.load(&config, args.mavlink.is_some())?;
    if !left_out.0.is_empty() {
        say(&format!("To run: {}. {left_out}", missions.len()));
    }
    let mut bench = Bench::new(config, args.config.clone())?;
    let planner = bench.load_planner(&args.planner).await?;
    // A run can take hours, so a report that cannot be written is found out first.
    if let Some(path) = &args.report {
        let opened = File::options().append(true).create(true).open(path);
        opened.with_context(|| format!("cannot write {}", path.display()))?;
    }

    let sitl = match &args.mavlink {
        Some(address) => Some(Sitl::connect(address, &bench, planner.clone()).await?),
        None => None,
    };

    let run_one = async |mission: &Mission| match &sitl {
        Some(sitl) => sitl.run(mission, args.seed).await,
        None => bench.run(mission, args.seed, planner.clone()).await,
    };
    let mut trials: Vec<Trial> = Vec::new();
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interruption = async || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    let ran = tokio::select! {
        ran = run_all(run_one, &missions, &mut trials) => ran,
        () = interruption() => Ok(()),
    };
    let flown = sitl.as_ref().map(|sitl| sitl.description.clone());
    if let Some(sitl) = sitl {
        tokio::select! {
            () = sitl.land() => {}
            () = interruption() => {}
        }
    }
    let places: HashMap<_, _> = missions.iter().map(|m| &m.name).zip(0..).collect();
    trials.sort_by_key(|trial| places[&trial.name]);
    let not_run = missions.len() - trials.len();
    let mut results = Results::new(planner.name(), args.seed, trials, not_run);
    (results.sitl, results.left_out) = (flown, left_out);
    let shortfalls = args.shortfalls(&results);
    let written = args.report.iter().try_for_each(|path| {
        let written = std::fs::write(path, leo_eval::html_report(&results));
        written.with_context(|| format!("cannot write {}", path.display()))
    });
    let text = match args.json {
        true => leo_terminal::json_line(&results),
        false => neutralise(&results.table()),
    };
    writeln!(std::io::stdout(), "{}", text.trim_end())?;
    if not_run > 0 {
        say(&format!("Cut short, with {not_run} not run."));
    }
    shortfalls.iter().for_each(|shortfall| say(shortfall));
    ran.and(written)?;
    Ok(match not_run {
        0 => (!shortfalls.is_empty()).into(),
        _ => INTERRUPTED,
    })
}

async fn run_all(
    run_one: impl AsyncFn(&Mission) -> Result<Trial>,
    missions: &[Mission],
    trials: &mut Vec<Trial>,
) -> Result<()> {
    // Each robot has its own prompt, which a model would have to read again at every change.
    let mut missions = Vec::from_iter(missions);
    missions.sort_by_key(|mission| mission.robot);
    for mission in &missions {
        let trial = run_one(mission).await;
        let trial = trial.with_context(|| neutralise(&mission.name))?;
        let verdict = match trial.passed {
            true => "passed".into(),
            false => format!("FAILED: {}", trial.failures.join("; ")),
        };
        let (number, all) = (trials.len() + 1, missions.len());
        say(&format!("[{number}/{all}] {} {verdict}", trial.name));
        trials.push(trial);
    }
    Ok(())
}

impl EvalArgs {
    fn shortfalls(&self, results: &Results) -> Vec<String> {
        let categories = results.categories.iter();
        let marks = categories.map(|score| (score, self.pass_category));
        let under = marks
            .chain([(&results.total, self.pass)])
            .filter(|(score, mark)| score.success_percent() < *mark)
            .map(|(score, mark)| format!("Under the pass mark of {mark}%: {}.", score.category));
        let too_wrong = (results.total.wrong_yet_done_percent() > self.max_wrong)
            .then(|| format!("Over {}% are wrong yet called done.", self.max_wrong));
        under.chain(too_wrong).collect()
    }
}

fn percent(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    let percent = number.filter(|percent| (0.0..=100.0).contains(percent));
    percent.ok_or_else(|| "a percentage is from 0 to 100".into())
}

pub(super) fn say(text: &str) {
    writeln!(std::io::stderr(), "{}", neutralise(text)).ok();
}
