//! Draws scripts, tries their kinds in the simulator, and keeps what succeeds.

mod drafting;
mod trying;

use std::collections::BTreeSet;
use std::sync::Arc;

use leo_eval::{Mission, Order, RobotKind, Trial};
use leo_planner::Planner;
use leo_shorthand::{Robot, Syllabus, Tools};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::script::{Cue, Turn};
use crate::teacher::Teacher;
use crate::{Lesson, Library};

#[async_trait::async_trait(?Send)]
pub trait Simulator {
    async fn run(
        &self,
        mission: &Mission,
        seed: u64,
        planner: Arc<dyn Planner>,
    ) -> Result<Trial, String>;

    /// Takes a line of progress, for whoever waits.
    fn tell(&self, line: &str);
}

pub struct Course {
    pub library: Library,
    pub robots: Vec<RobotKind>,
    /// How many scripts are drawn, and the most missions that are simulated for their commonest kinds.
    pub lessons: usize,
    pub missions: usize,
    pub seed: u64,
}

pub struct Outcome {
    pub lessons: Vec<Lesson>,
    pub syllabus: Syllabus,
    pub missions_run: usize,
    pub missions_passed: usize,
    /// Scripts that were left out as their mission failed, and as the test suite has their words.
    pub failed: usize,
    pub in_the_suite: usize,
    /// The tools that no lesson shows.
    pub untaught: BTreeSet<String>,
}

/// A robot that is being taught.
struct Pupil {
    kind: RobotKind,
    taught: Robot,
    tools: Tools,
}

impl Course {
    pub async fn prepare(&self, simulator: &dyn Simulator) -> Result<Outcome, String> {
        let mut pupils = Vec::new();
        for &kind in &self.robots {
            pupils.push(self.meet(kind, simulator).await?);
        }
        let (drafts, in_the_suite) = drafting::draw(self, &pupils)?;
        let record = trying::try_kinds(self, &drafts, simulator).await?;
        let mut shown = BTreeSet::new();
        let lessons = drafts.iter().zip(1..).filter_map(|(draft, number)| {
            // Each has its own chance, so that a mission that goes otherwise changes no other.
            let mut random = ChaCha8Rng::seed_from_u64(self.seed);
            random.set_stream(number);
            let pupil = pupils
                .iter()
                .find(|pupil| pupil.kind == draft.script.robot)?;
            let recordings = record.vouches_for(draft)?;
            shown.extend(draft.calls.iter().flatten().map(|call| &call.name));
            Some(Lesson::new(
                draft,
                &pupil.taught.name,
                recordings,
                &mut random,
            ))
        });
        let lessons = Vec::from_iter(lessons);
        let offered = pupils.iter().flat_map(|pupil| &pupil.taught.tools);
        let untaught = offered.filter(|tool| !shown.contains(&tool.name));
        Ok(Outcome {
            untaught: untaught.map(|tool| tool.name.clone()).collect(),
            failed: drafts.len() - lessons.len(),
            lessons,
            syllabus: Syllabus::new(pupils.into_iter().map(|pupil| pupil.taught).collect()),
            missions_run: record.run,
            missions_passed: record.passed,
            in_the_suite,
        })
    }

    /// Only a session knows a robot's tools, so this begins one.
    async fn meet(&self, kind: RobotKind, simulator: &dyn Simulator) -> Result<Pupil, String> {
        let mission = Mission {
            name: kind.name().into(),
            robot: kind,
            payload: kind.body().flies().then(|| "ball".into()),
            orders: vec![Order {
                say: "Show your tools.".into(),
                ..Order::default()
            }],
            ..Mission::default()
        };
        let turn = Turn {
            cue: Cue::Order,
            words: String::new(),
            plan: leo_shorthand::REPORT.into(),
        };
        let teacher = Arc::new(Teacher::new(vec![turn], Default::default()));
        let tools = (simulator.run(&mission, 0, teacher).await?.conversation).tools;
        let name = match kind {
            RobotKind::Uav => "drone",
            _ => kind.name(),
        };
        Ok(Pupil {
            kind,
            tools: Tools::new(&tools),
            taught: Robot {
                name: name.into(),
                tools,
            },
        })
    }
}
