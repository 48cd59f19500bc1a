//! What a flight comes to, in a few figures.

use std::path::Path;

use leo_events::{EventKind, Outcome};

use crate::read::{self, ModelCalls};
use crate::{Entry, Flight, JournalError, folder};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub robot: Option<String>,
    pub planner: Option<String>,
    pub simulated: bool,
    pub tasks: Vec<TaskSummary>,
    /// The triggers that fired, each named once.
    pub failsafes: Vec<String>,
    pub complete: bool,
    /// The earliest and the latest time on the robot's clock.
    pub span_s: Option<(f64, f64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TaskSummary {
    pub text: String,
    pub outcome: Option<Outcome>,
}

impl TaskSummary {
    pub fn outcome_word(&self) -> &'static str {
        self.outcome.map_or("unfinished", outcome_word)
    }
}

pub(crate) fn outcome_word(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Done => "done",
        Outcome::Failed => "failed",
        Outcome::Stopped => "stopped",
        Outcome::Declined => "declined",
    }
}

impl Summary {
    pub(crate) fn of(flight: &Flight) -> Self {
        let mut summary = Self::default();
        flight.entries.iter().for_each(|entry| summary.add(entry));
        summary.with_header_of(flight)
    }

    /// Such as `2:05`, or `1:02:05` from an hour on.
    pub fn duration_text(&self) -> String {
        let seconds = self.span_s.map_or(0.0, |(start, end)| end - start).round() as u64;
        match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
            (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
            (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
        }
    }

    fn with_header_of(self, flight: &Flight) -> Self {
        let text = |field: &str| flight.header[field].as_str().map(str::to_owned);
        Self {
            robot: text("robot"),
            planner: text("planner"),
            simulated: flight.header["simulated"] == true,
            complete: flight.complete,
            ..self
        }
    }

    fn add(&mut self, entry: &Entry) {
        let t = entry.t();
        let (start, end) = self.span_s.unwrap_or((t, t));
        self.span_s = Some((start.min(t), end.max(t)));
        let Entry::Event(event) = entry else { return };
        match &event.kind {
            EventKind::Task { text, .. } => self.tasks.push(TaskSummary {
                text: text.clone(),
                outcome: None,
            }),
            EventKind::End { outcome, .. } => {
                if let Some(task) = self.tasks.last_mut() {
                    task.outcome.get_or_insert(*outcome);
                }
            }
            EventKind::Safety {
                failsafe: Some(trigger),
                ..
            } if !self.failsafes.contains(trigger) => {
                self.failsafes.push(trigger.clone());
            }
            _ => {}
        }
    }
}

#[derive(Debug)]
pub struct Listed {
    pub sequence: u64,
    pub bytes: u64,
    /// An agent is still writing it.
    pub live: bool,
    pub summary: Result<Summary, JournalError>,
}

/// Every flight in `dir`, oldest first. Each is read when the iterator comes to it.
pub fn list(
    dir: &Path,
) -> Result<impl ExactSizeIterator<Item = Listed> + DoubleEndedIterator + use<>, JournalError> {
    Ok(folder::scan(dir)?.into_iter().map(|(sequence, files)| {
        let bytes = files.iter().map(|file| file.bytes).sum();
        let paths = read::paths_of(files);
        let mut summary = Summary::default();
        let flight = read::read_flight(&paths, ModelCalls::Skip, &mut |entry| summary.add(&entry));
        Listed {
            sequence,
            bytes,
            live: paths
                .iter()
                .any(|path| matches!(folder::lock_if_idle(path), Ok(None))),
            summary: flight.map(|flight| summary.with_header_of(&flight)),
        }
    }))
}
