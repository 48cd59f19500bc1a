//! Decides which of two planners has the task.
//!
//! A switch happens only while a reply is awaited, when every call made so far has its result in
//! the history. So it can neither repeat nor lose one.

use std::sync::Arc;

use leo_events::EventKind;
use leo_planner::{Fallback, Message, PlanError, Planner, Policy, Reply};
use leo_robot::Failure;

use super::Task;
use crate::{History, ToolError};

const DECLINE: &str = "decline";
const BACK: &str = "its server answers again";

#[derive(Default)]
pub(super) struct Relay {
    on_second: bool,
    /// The task stays with the planner that has it.
    settled: bool,
    /// Whether the task's last reply was the second planner's.
    second_replied: Option<bool>,
    unfolded: Option<Unfolded>,
}

/// The history as it would be had it not been folded to fit one planner's context.
struct Unfolded {
    history: History,
    /// How many of the folded history's messages it accounts for.
    seen: usize,
}

pub(super) struct Turn {
    pub planner: Arc<dyn Planner>,
    /// The one that would take over.
    pub standby: Option<Arc<dyn Planner>>,
}

impl Relay {
    /// What was refused gets no second opinion, whatever goes wrong later in the task.
    pub fn note_failure(&mut self, error: &ToolError) {
        self.settled |= matches!(error, ToolError::Motion(Failure::Refused(_)));
    }

    /// Other tasks may add to the history before this one is resumed.
    pub fn for_resuming(self) -> Self {
        Self {
            unfolded: None,
            ..self
        }
    }

    /// The planner that has the task, and the other.
    fn seats<'a>(&self, pair: &'a Fallback) -> [&'a Arc<dyn Planner>; 2] {
        match self.on_second {
            true => [&pair.second, &pair.first],
            false => [&pair.first, &pair.second],
        }
    }

    fn catch_up(&mut self, folded: &History) -> Option<History> {
        let Unfolded { mut history, seen } = self.unfolded.take()?;
        for message in folded.messages().into_iter().skip(seen) {
            history.push(message);
        }
        Some(history)
    }
}

impl Task<'_> {
    pub(super) fn turn(&self) -> Turn {
        let Some(pair) = self.agent.planner.fallback() else {
            return Turn {
                planner: self.agent.planner.clone(),
                standby: None,
            };
        };
        let [planner, other] = self.relay.seats(pair);
        Turn {
            planner: planner.clone(),
            standby: (!self.relay.settled && other.outage().is_none()).then(|| other.clone()),
        }
    }

    /// Makes the switches whose reasons are known before anyone is asked.
    pub(super) fn choose_planner(&mut self) {
        let planner = self.agent.planner.clone();
        let Some(pair) = planner.fallback() else {
            return;
        };
        let reason = match (self.relay.on_second, pair.policy) {
            _ if self.relay.settled => None,
            (false, Policy::Escalate) => {
                let reason = pair.first.outage().or_else(|| self.why_stuck(&*pair.first));
                self.relay.settled = reason.is_some();
                reason
            }
            (false, Policy::Cover) => {
                (pair.first.outage()).filter(|_| pair.second.outage().is_none())
            }
            (true, Policy::Escalate) => None,
            (true, Policy::Cover) => pair.first.outage().is_none().then(|| BACK.into()),
        };
        match (reason, self.relay.on_second, pair.policy) {
            (Some(reason), ..) => self.switch(pair, reason),
            (None, false, Policy::Cover) if !self.relay.settled => {
                self.announce_planner(pair, BACK)
            }
            (None, false, Policy::Escalate) if !self.relay.settled => {
                self.announce_planner(pair, "each task starts with it");
            }
            (None, ..) => self.announce_planner(pair, "the task stays with it"),
        }
    }

    /// Leaves the second planner the larger half of the task's replies without progress.
    fn why_stuck(&self, planner: &dyn Planner) -> Option<String> {
        let (name, replies) = (planner.name(), self.progress.replies_without);
        if replies >= (self.agent.budgets.replies_without_progress / 2).max(1) {
            return Some(format!("{name} made no progress in {replies} replies"));
        }
        let (tool, _) = self.last_failure.as_ref()?;
        (!planner.plans_after_results() && self.follows_a_result())
            .then(|| format!("{tool} failed, and {name} cannot try another way"))
    }

    fn follows_a_result(&self) -> bool {
        let last = self.agent.history.messages().pop();
        matches!(last, Some(Message::ToolResult { .. }))
    }

    /// Returns whether the other planner now has the task.
    pub(super) fn hand_over_after(&mut self, turn: &Turn, error: &PlanError) -> bool {
        let planner = self.agent.planner.clone();
        // The first was hurried, so it may yet do better with its whole budget. That is the last
        // switch, which keeps two failing planners from passing the task to and fro.
        let goes_back = self.relay.on_second && !self.relay.settled;
        let Some(pair) = (planner.fallback()).filter(|_| goes_back || turn.standby.is_some())
        else {
            return false;
        };
        self.relay.settled = goes_back;
        self.switch(pair, format!("{} failed: {error}", turn.planner.name()));
        true
    }

    fn switch(&mut self, pair: &Fallback, reason: String) {
        self.relay.on_second = !self.relay.on_second;
        if let Some(whole) = self.relay.catch_up(&self.agent.history) {
            self.agent.history = whole;
        }
        self.announce_planner(pair, &reason);
    }

    fn announce_planner(&self, pair: &Fallback, reason: &str) {
        if pair.announce(self.relay.on_second) {
            self.agent.events.emit(EventKind::Planner {
                name: self.relay.seats(pair)[0].name(),
                reason: reason.into(),
            });
        }
    }

    pub(super) fn note_reply(&mut self, reply: &Reply) {
        // A refusal counts even if an earlier call's failure keeps it from being run.
        let table = self.agent.toolbox.table();
        self.relay.settled |= reply.calls.iter().any(|call| {
            let tool = table.admit(&call.name, false);
            tool.is_ok_and(|tool| tool.origin == DECLINE)
        });
        let planner = self.turn().planner;
        let on_second = self.relay.on_second;
        if self.relay.second_replied.replace(on_second) == Some(!on_second)
            && !planner.plans_after_results()
            && self.follows_a_result()
        {
            self.agent.events.safety(format!(
                "{} can only report on a task that it takes over half way. Check that no step of \
                 the order is left.",
                planner.name()
            ));
        }
    }

    /// Makes the history shorter for the planner that has the task, and returns whether it could.
    pub(super) fn fold_history(&mut self) -> bool {
        let history = &mut self.agent.history;
        if self.agent.planner.fallback().is_none() {
            return history.fold();
        }
        let whole = (self.relay.catch_up(history)).unwrap_or_else(|| history.clone());
        let is_shorter = history.fold();
        self.relay.unfolded = Some(Unfolded {
            history: whole,
            seen: history.messages().len(),
        });
        is_shorter
    }
}
