//! Plays a script in the simulator, in the place of a model.

use std::sync::{Mutex, MutexGuard, PoisonError};

use leo_planner::{PlanError, Planner, Reply, Request, TextSink};
use leo_shorthand::{Exchange, REPORT, Reading, Told, Tools, report};
use tokio_util::sync::CancellationToken;

use crate::recoveries::{Recoveries, with_fetch};
use crate::script::{Cue, Turn};

/// One reply of the last task, with whether it was the script's next.
pub(crate) type Played = (Exchange, bool);

pub(crate) struct Teacher {
    recoveries: Recoveries,
    progress: Mutex<Progress>,
}

struct Progress {
    turns_left: std::iter::Peekable<std::vec::IntoIter<Turn>>,
    played: Vec<Played>,
}

impl Teacher {
    pub fn new(turns: Vec<Turn>, recoveries: Recoveries) -> Self {
        let progress = Progress {
            turns_left: turns.into_iter().peekable(),
            played: Vec::new(),
        };
        Self {
            recoveries,
            progress: progress.into(),
        }
    }

    /// Also says whether every turn of the script came about.
    pub fn played(&self) -> (Vec<Played>, bool) {
        let mut progress = self.progress();
        let is_whole = progress.turns_left.peek().is_none();
        (progress.played.clone(), is_whole)
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait::async_trait]
impl Planner for Teacher {
    fn name(&self) -> String {
        "teacher".into()
    }

    async fn plan(
        &self,
        request: &Request,
        _: TextSink,
        _: CancellationToken,
    ) -> Result<Reply, PlanError> {
        let Reading { log, pending, task } = Reading::new("", &request.tools, &request.history);
        let nothing_told = || PlanError::Failed("there is nothing to reply to".into());
        let told = log.exchanges.last().ok_or_else(nothing_told)?.told.clone();
        let mut progress = self.progress();
        let recovery = self.recoveries.reply(&log.exchanges);
        // A look that went wrong does not show that a thing is absent.
        let is_next = |turn: &Turn| {
            is_due(turn.cue, &told) && (turn.cue != Cue::No || !self.recoveries.foresees(&told))
        };
        let scripted = progress.turns_left.next_if(is_next);
        let is_scripted = scripted.is_some();
        let line = (scripted.map(|turn| turn.plan))
            .or(recovery)
            .unwrap_or(REPORT.into());
        let latest = progress.played.iter().rfind(|played| played.1);
        let written = with_fetch(&line, latest.map_or("", |played| &played.0.reply));
        let plan = Tools::new(&request.tools).read(&written, &pending);
        let calls = plan.map_err(PlanError::Failed)?.calls;

        if matches!(told, Told::Order(_)) {
            progress.played.clear();
        }
        let exchange = Exchange {
            told,
            reply: line,
            is_given: false,
        };
        progress.played.push((exchange, is_scripted));
        Ok(Reply {
            text: match calls.is_empty() {
                true => report(&request.tools, &task),
                false => written,
            },
            calls,
            ..Reply::default()
        })
    }
}

fn is_due(cue: Cue, told: &Told) -> bool {
    matches!(
        (cue, told),
        (Cue::Before | Cue::Order, Told::Order(_))
            | (Cue::Correction, Told::Correction(_))
            | (Cue::Answer | Cue::Heard, Told::Said(_))
            | (Cue::Yes, Told::Done | Told::Seen(_))
            | (Cue::No, Told::Failed(_) | Told::Seen(_))
            | (Cue::Blocked | Cue::Refused, Told::Failed(_))
    )
}
