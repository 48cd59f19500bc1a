//! `leo teach`: writes a folder of lessons, with the script that trains an adapter on them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use leo_eval::{Mission, Trial};
use leo_planner::Planner;
use leo_shorthand::Syllabus;
use leo_teach::{Course, Library, Outcome, Simulator};
use leo_terminal::neutralise;

use super::eval::{Bench, robots_for, say};
use super::planner::adapter;
use crate::config::{Config, read_text};
use crate::sim_command::SimulatedRobot;

const MAX_FILE_BYTES: u64 = 16 << 20;
const LESSONS_FILE: &str = "lessons.jsonl";
const TRAINER: [(&str, &[u8]); 2] = [
    (
        "train.py",
        include_bytes!("../../../../models/teach/train.py"),
    ),
    (
        "requirements.txt",
        include_bytes!("../../../../models/teach/requirements.txt"),
    ),
];

#[derive(clap::Args)]
pub struct TeachArgs {
    /// Your own examples, as lines of `words => plan`
    #[arg(value_name = "FILE")]
    examples: Vec<PathBuf>,
    /// A new or empty folder for the lessons and the trainer
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
    /// A robot's TOML file, for its tools and limits. The robot is not reached
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Only these robots [default: all, or the one that --config is for]
    #[arg(long, value_name = "ROBOT,…", value_delimiter = ',')]
    robot: Vec<SimulatedRobot>,
    /// Also learn the finished tasks of this flight: its number, or its file
    #[arg(long, value_name = "FLIGHT")]
    journal: Vec<String>,
    /// How many lessons to draw
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    lessons: u32,
    /// How many missions to simulate, besides one for each tool that they leave out
    #[arg(long, value_name = "N", default_value_t = 60)]
    missions: usize,
    /// Seeds the wording, the layouts and the simulator's noise
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

pub async fn command(args: TeachArgs) -> Result<()> {
    let _logging = crate::logging::start();
    let config = args.config.as_deref().map(Config::load).transpose()?;
    let config = config.unwrap_or_default();
    let course = Course {
        library: args.library()?,
        robots: robots_for(&args.robot, &config)?,
        lessons: args.lessons as usize,
        missions: args.missions,
        seed: args.seed,
    };
    // An adapter that took hours to train may be in there.
    let out = args.out.display();
    fs::create_dir_all(&args.out).with_context(|| format!("cannot make {out}"))?;
    let is_empty = fs::read_dir(&args.out)?.next().is_none();
    ensure!(is_empty, "{out} is not empty: give --out a new folder");

    let bench = Bench::new(config, args.config.clone())?;
    let outcome = (course.prepare(&bench).await).map_err(|cause| anyhow!(neutralise(&cause)))?;
    write(&outcome, &args.out)?;
    if !outcome.untaught.is_empty() {
        let names = Vec::from_iter(outcome.untaught.iter().map(String::as_str));
        say(&format!("No lesson shows {}.", names.join(", ")));
    }
    println!(
        "{} of {} simulated missions passed. {} lessons are in {out}. Left out: {} whose kind of \
         mission did not pass, and {} that the test suite has.\n\nTo train on them:\n    pip install \
         -r {out}/requirements.txt\n    python {out}/train.py",
        outcome.missions_passed,
        outcome.missions_run,
        outcome.lessons.len(),
        outcome.failed,
        outcome.in_the_suite,
    );
    Ok(())
}

impl TeachArgs {
    fn library(&self) -> Result<Library> {
        let texts = self
            .examples
            .iter()
            .map(|file| read_text(file, MAX_FILE_BYTES));
        let texts: Vec<_> = texts.collect::<Result<_>>()?;
        let files = self.examples.iter().zip(&texts);
        let files: Vec<_> = files.map(|(file, text)| (&**file, &**text)).collect();
        let mut library = Library::new(&files).map_err(|cause| anyhow!(neutralise(&cause)))?;
        for which in &self.journal {
            let flight = leo_journal::open(&leo_journal::home()?.join("journals"), Some(which))?;
            let examples = leo_teach::examples_in(&flight);
            ensure!(
                !examples.is_empty(),
                "flight {which} has no planned task that ended done, and whose calls follow from \
                 its words alone"
            );
            for example in examples {
                say(&format!(
                    "{}: {} => {}",
                    example.origin, example.words, example.plan
                ));
                library.add(example);
            }
        }
        Ok(library)
    }
}

fn write(outcome: &Outcome, folder: &Path) -> Result<()> {
    let lines = (outcome.lessons.iter()).map(|lesson| Ok(serde_json::to_string(lesson)? + "\n"));
    let lessons: String = lines.collect::<Result<_>>()?;
    let syllabus = serde_json::to_string(&outcome.syllabus)? + "\n";
    let made = [
        (LESSONS_FILE, lessons.as_bytes()),
        (Syllabus::FILE, syllabus.as_bytes()),
    ];
    let of_adapter =
        adapter::FOR_TINY.map(|(name, bytes)| (Path::new(adapter::TINY_FOLDER).join(name), bytes));
    fs::create_dir(folder.join(adapter::TINY_FOLDER))?;
    made.into_iter()
        .chain(TRAINER)
        .map(|(name, bytes)| (name.into(), bytes))
        .chain(of_adapter)
        .try_for_each(|(name, bytes)| {
            let path = folder.join(name);
            fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))
        })
}

#[async_trait::async_trait(?Send)]
impl Simulator for Bench {
    async fn run(
        &self,
        mission: &Mission,
        seed: u64,
        planner: Arc<dyn Planner>,
    ) -> Result<Trial, String> {
        let trial = Bench::run(self, mission, seed, planner).await;
        trial.map_err(|cause| format!("{cause:#}"))
    }

    fn tell(&self, line: &str) {
        say(line);
    }
}
