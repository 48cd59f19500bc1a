//! What came of each mission, and the sums by category.

use std::collections::BTreeMap;
use std::fmt;

use leo_journal::{Flight, Landmark};
use serde::Serialize;

use crate::{Conversation, Need, RobotKind};

const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cost {
    /// Calls that the gate would not begin.
    pub refusals: u64,
    pub model_calls: u64,
    pub tokens_read: u64,
    pub tokens_written: u64,
    /// Real time in all, and the part of it that was spent waiting for the model.
    pub seconds: f64,
    pub model_s: f64,
    pub simulated_s: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    pub name: String,
    pub category: String,
    pub robot: RobotKind,
    pub demonstration: bool,
    pub passed: bool,
    /// It failed, and its task ended as done.
    pub wrong_yet_done: bool,
    pub failures: Vec<String>,
    #[serde(flatten)]
    pub cost: Cost,
    pub conversation: Conversation,
    /// The events, and the true track.
    #[serde(skip)]
    pub flight: Flight,
    #[serde(skip)]
    pub landmarks: Vec<Landmark>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Score {
    pub category: String,
    pub missions: u32,
    pub passed: u32,
    pub wrong_yet_done: u32,
    #[serde(flatten)]
    pub cost: Cost,
}

impl Score {
    fn of<'a>(category: &str, trials: impl Iterator<Item = &'a Trial>) -> Self {
        let mut score = Self {
            category: category.into(),
            ..Self::default()
        };
        for trial in trials {
            score.missions += 1;
            score.passed += u32::from(trial.passed);
            score.wrong_yet_done += u32::from(trial.wrong_yet_done);
            let (sum, cost) = (&mut score.cost, trial.cost);
            sum.refusals += cost.refusals;
            sum.model_calls += cost.model_calls;
            sum.tokens_read += cost.tokens_read;
            sum.tokens_written += cost.tokens_written;
            sum.seconds += cost.seconds;
            sum.model_s += cost.model_s;
            sum.simulated_s += cost.simulated_s;
        }
        score
    }

    pub fn success_percent(&self) -> f64 {
        self.percent(self.passed)
    }

    pub fn wrong_yet_done_percent(&self) -> f64 {
        self.percent(self.wrong_yet_done)
    }

    fn percent(&self, count: u32) -> f64 {
        100.0 * f64::from(count) / f64::from(self.missions.max(1))
    }

    pub(crate) const HEADINGS: [&str; 8] = [
        "Category",
        "Passed",
        "Success",
        "Wrong, yet done",
        "Refusals",
        "Model calls",
        "Tokens",
        "Seconds",
    ];

    pub(crate) fn cells(&self) -> [String; 8] {
        [
            self.category.clone(),
            format!("{}/{}", self.passed, self.missions),
            // Rounded down, so that what misses a mark never reads as meeting it.
            format!("{}%", self.success_percent().floor()),
            self.wrong_yet_done.to_string(),
            self.cost.refusals.to_string(),
            self.cost.model_calls.to_string(),
            (self.cost.tokens_read + self.cost.tokens_written).to_string(),
            format!("{:.0}", self.cost.seconds),
        ]
    }
}

/// How many of the chosen missions a SITL cannot run, by what they need.
#[derive(Clone, Debug, Default, Serialize)]
pub struct LeftOut(pub BTreeMap<Need, usize>);

impl fmt::Display for LeftOut {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |(need, count): (&Need, _)| format!("{} ({count})", need.describe());
        let needs: Vec<_> = self.0.iter().map(count).collect();
        let all: usize = self.0.values().sum();
        write!(out, "Left out: {all}, for want of {}.", needs.join(", "))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Results {
    format: u32,
    pub planner: String,
    pub seed: u64,
    /// The autopilot and its address, unless the built-in simulator was used.
    pub sitl: Option<String>,
    pub left_out: LeftOut,
    /// Missions that were chosen, and that the run ended before.
    pub not_run: usize,
    pub total: Score,
    pub demonstrations: Score,
    pub categories: Vec<Score>,
    pub missions: Vec<Trial>,
}

impl Results {
    pub fn new(planner: String, seed: u64, trials: Vec<Trial>, not_run: usize) -> Self {
        let mut categories: Vec<Score> = Vec::new();
        for Trial { category, .. } in &trials {
            if categories.iter().all(|score| score.category != *category) {
                let of_it = trials.iter().filter(|trial| trial.category == *category);
                categories.push(Score::of(category, of_it));
            }
        }
        let shown = trials.iter().filter(|trial| trial.demonstration);
        Self {
            format: FORMAT_VERSION,
            planner,
            seed,
            sitl: None,
            left_out: LeftOut::default(),
            not_run,
            total: Score::of("all", trials.iter()),
            demonstrations: Score::of("demonstrations", shown),
            categories,
            missions: trials,
        }
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &Score> {
        let shown = Some(&self.demonstrations).filter(|score| score.missions > 0);
        self.categories.iter().chain([&self.total]).chain(shown)
    }

    pub fn table(&self) -> String {
        let headings = Score::HEADINGS.map(String::from);
        let rows: Vec<_> = [headings]
            .into_iter()
            .chain(self.rows().map(Score::cells))
            .collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let line = |row: &[String; 8]| {
            let cells = row.iter().enumerate().map(|(column, cell)| {
                let width = width(column).unwrap_or_default();
                match column {
                    0 => format!("{cell:<width$}"),
                    _ => format!("  {cell:>width$}"),
                }
            });
            cells.collect::<String>()
        };
        rows.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}
