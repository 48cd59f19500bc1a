//! Chooses the missions that are worth simulating, and keeps how each kind went.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use leo_eval::{Scenario, Trial};
use leo_planner::Message;

use super::{Course, Simulator};
use crate::kind::Draft;
use crate::lesson::Recording;
use crate::mission::{Twist, mission_for};
use crate::teacher::{Played, Teacher};

/// A mission can fail by the luck of its layout or its numbers.
const ATTEMPTS: usize = 3;
const SCRIPTS_CONSIDERED: usize = 200;
/// A script that branches on a result is lost without a mission of its kind.
const BRANCH_WORTH: usize = 6;

#[derive(Default)]
struct Kind {
    recordings: Vec<Recording>,
    /// Its plainest mission was tried, and never succeeded.
    has_failed: bool,
}

#[derive(Default)]
pub(super) struct Record {
    kinds: BTreeMap<String, Kind>,
    /// Each robot's tools that have had a part in a mission that succeeded.
    proven: HashSet<(&'static str, String)>,
    pub run: usize,
    pub passed: usize,
}

impl Record {
    /// The missions that show how this script goes on. A script of a rare kind has none, and is
    /// kept if each of its tools has worked in some other. `None` if it is not to be taught.
    pub fn vouches_for(&self, draft: &Draft) -> Option<&[Recording]> {
        let kind = self.kinds.get(&draft.kind());
        let recordings = kind.map_or(&[][..], |kind| &kind.recordings);
        let is_plausible = !kind.is_some_and(|kind| kind.has_failed)
            && draft.script.branch().is_none()
            && self.has_proven(draft);
        (is_plausible || !recordings.is_empty()).then_some(recordings)
    }

    fn add(&mut self, attempt: &Attempt, tried: Vec<Tried>, simulator: &dyn Simulator) {
        let kind = self.kinds.entry(attempt.kind.into()).or_default();
        for (draft, trial, played) in tried {
            self.run += 1;
            let verdict = match trial.failures.is_empty() {
                true => "passed".into(),
                false => format!(
                    "FAILED: {}: {}",
                    draft.script.origin,
                    trial.failures.join("; ")
                ),
            };
            let (number, twist) = (self.run, attempt.twist);
            simulator.tell(&format!(
                "[{number}] {} ({twist:?}) {verdict}",
                attempt.kind
            ));
            if attempt.is_plainest {
                kind.has_failed = !trial.failures.is_empty();
            }
            if trial.failures.is_empty() {
                self.passed += 1;
                let called = trial
                    .conversation
                    .messages
                    .into_iter()
                    .filter_map(|m| match m {
                        Message::ToolResult { tool, ok, .. } if ok => {
                            Some((trial.robot.name(), tool))
                        }
                        _ => None,
                    });
                self.proven.extend(called.chain(tools_of(draft)));
                let names = draft.names.clone();
                kind.recordings.push(Recording { played, names });
            }
        }
    }

    fn has_proven(&self, draft: &Draft) -> bool {
        tools_of(draft).all(|tool| self.proven.contains(&tool))
    }
}

fn tools_of(draft: &Draft) -> impl Iterator<Item = (&'static str, String)> {
    let calls = draft.calls.iter().flatten();
    calls.map(|call| (draft.script.robot.name(), call.name.clone()))
}

pub(super) async fn try_kinds(
    course: &Course,
    drafts: &[Draft],
    simulator: &dyn Simulator,
) -> Result<Record, String> {
    let mut kinds: BTreeMap<String, Vec<&Draft>> = BTreeMap::new();
    for draft in drafts {
        kinds.entry(draft.kind()).or_default().push(draft);
    }
    let mut missions = Vec::new();
    for (kind, drafts) in &mut kinds {
        let branches = drafts[0].script.branch().is_some();
        let worth = drafts.len() * if branches { BRANCH_WORTH } else { 1 };
        drafts.truncate(SCRIPTS_CONSIDERED);
        // Those of a middling size come first: they are quick, and long enough for things to happen.
        drafts.sort_by_key(|draft| draft.bulk());
        let middle = drafts.len() / 3;
        drafts.rotate_left(middle);
        for (index, twist) in Twist::all_for(drafts[0]).into_iter().enumerate() {
            missions.push(Attempt {
                worth: worth * 12 / (index + 1),
                kind,
                drafts,
                twist,
                is_plainest: index == 0,
            });
        }
    }
    missions.sort_by_key(|mission| std::cmp::Reverse(mission.worth));

    // One at a time: side by side they starve each other, and things fail that should not.
    let mut record = Record::default();
    for attempt in &missions {
        let has_failed = (record.kinds.get(attempt.kind)).is_some_and(|kind| kind.has_failed);
        let is_needed = attempt.is_plainest && !record.has_proven(attempt.drafts[0]);
        if !has_failed && (record.run < course.missions || is_needed) {
            record.add(attempt, attempt.make(course, simulator).await?, simulator);
        }
    }
    Ok(record)
}

/// One twist of one kind, with the scripts that could show it.
struct Attempt<'a> {
    worth: usize,
    kind: &'a str,
    drafts: &'a [&'a Draft],
    twist: Twist,
    is_plainest: bool,
}

type Tried<'a> = (&'a Draft, Trial, Vec<Played>);

impl Attempt<'_> {
    /// Goes on until a mission passes.
    async fn make(
        &self,
        course: &Course,
        simulator: &dyn Simulator,
    ) -> Result<Vec<Tried<'_>>, String> {
        let staged = self.drafts.iter().filter_map(|draft| {
            let (mission, turns) = mission_for(draft, self.twist)?;
            Scenario::new(&mission, course.seed).ok()?;
            Some((*draft, mission, turns))
        });
        let mut tried: Vec<Tried> = Vec::new();
        for (draft, mission, turns) in staged.take(ATTEMPTS - usize::from(!self.is_plainest)) {
            let teacher = Arc::new(Teacher::new(turns, course.library.recoveries.clone()));
            let mut trial = simulator
                .run(&mission, course.seed, teacher.clone())
                .await?;
            let (played, is_whole) = teacher.played();
            if !is_whole {
                trial
                    .failures
                    .push("a turn of its script never came about".into());
            }
            tracing::debug!("{}: {played:?}", self.kind);
            let has_passed = trial.failures.is_empty();
            tried.push((draft, trial, played));
            if has_passed {
                break;
            }
        }
        Ok(tried)
    }
}
