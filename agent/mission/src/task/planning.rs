//! Asks the planner, within its deadline and its context, and again after a passing failure.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use leo_events::{EventKind, Outcome};
use leo_planner::{PlanError, Reply, Request};
use leo_robot::Signal;
use tokio::time::{Instant, sleep, timeout_at};

use super::relay::Turn;
use super::{Cut, Task};

/// With another planner standing by, no retry begins later than this after the first attempt.
const BRIEF_RETRIES: Duration = Duration::from_secs(2);

impl Task<'_> {
    /// `None` when the operator spoke first.
    pub(super) async fn ask_planner(&mut self) -> Result<Option<Reply>, Cut> {
        let most = self.agent.budgets.replies_without_progress;
        if self.progress.replies_without >= most {
            let last = self
                .last_failure
                .as_ref()
                .map(|(_, text)| format!(" The last: {text}"));
            let reason = format!("no progress in {most} replies.{}", last.unwrap_or_default());
            return Err(Cut::failed(reason));
        }
        self.choose_planner();
        let reply = loop {
            let turn = self.turn();
            match self.take_turn(&turn).await {
                Ok(reply) => break reply,
                Err(error @ PlanError::Refused(_)) => return Err(self.give_up(error).await),
                Err(_) if self.context.interrupted.is_cancelled() => return Ok(None),
                Err(error) if self.hand_over_after(&turn, &error) => {}
                Err(error) => return Err(self.give_up(error).await),
            }
        };
        self.tokens += reply.tokens_read + reply.tokens_written;
        if self.context.interrupted.is_cancelled() {
            return Ok(None);
        }
        self.note_reply(&reply);
        let events = &self.agent.events;
        let t = events.t();
        events.each(|sink| sink.model_reply(t, Ok(&reply)));
        let thought = (!reply.calls.is_empty()).then_some(&reply.text);
        for text in [Some(&reply.reasoning), thought].into_iter().flatten() {
            if !text.trim().is_empty() {
                events.emit(EventKind::Thought {
                    text: text.trim().into(),
                });
            }
        }
        Ok(Some(reply))
    }

    async fn give_up(&mut self, error: PlanError) -> Cut {
        let (events, text) = (&self.agent.events, error.to_string());
        let t = events.t();
        events.each(|sink| sink.model_reply(t, Err(&text)));
        if matches!(error, PlanError::Refused(_)) {
            return Cut(Outcome::Declined, text);
        }
        let reason = format!("the planner failed: {text}");
        self.agent
            .robot
            .signal(Signal::PlannerFailed(reason.clone()));
        self.agent.robot.current_status().await;
        Cut::failed(reason)
    }

    /// One planner's attempts at one reply, which share one budget.
    async fn take_turn(&mut self, turn: &Turn) -> Result<Reply, PlanError> {
        let began = Instant::now();
        let deadline = began + Duration::from_secs_f64(self.agent.budgets.planner_s);
        let retry_until = match turn.standby {
            Some(_) => deadline.min(began + BRIEF_RETRIES),
            None => deadline,
        };
        let mut retries = 0;
        loop {
            let error = match self.request_reply(turn, deadline).await {
                Err(error) if !self.context.interrupted.is_cancelled() => error,
                result => return result,
            };
            if matches!(error, PlanError::ContextFull) && self.fold_history() {
                continue;
            }
            let time_left = retry_until.saturating_duration_since(Instant::now());
            let pause = error.pause_before_retry(retries);
            let Some(pause) = pause.filter(|pause| *pause < time_left) else {
                return Err(error);
            };
            retries += 1;
            // This also ends whatever text the failed attempt had streamed.
            self.agent.events.emit(EventKind::Planner {
                name: turn.planner.name(),
                reason: format!("trying again in {:.1} s: {error}", pause.as_secs_f64()),
            });
            let waiting = self.context.interrupted.run_until_cancelled(sleep(pause));
            waiting.await.ok_or(PlanError::Cancelled)?;
        }
    }

    async fn request_reply(&self, turn: &Turn, deadline: Instant) -> Result<Reply, PlanError> {
        let agent = &self.agent;
        let request = Request {
            instructions: agent.prompt.instructions.clone(),
            standing_orders: agent.prompt.standing_orders.clone(),
            tools: agent.toolbox.specs(),
            history: agent.history.messages(),
        };
        let t = agent.events.t();
        agent.events.each(|sink| sink.model_request(t, &request));

        let cancel = self.context.interrupted.child_token();
        let _cancel_on_leaving = cancel.clone().drop_guard();
        let (events, abandoned) = (agent.events.clone(), cancel.clone());
        let on_text = Arc::new(move |text: &str| {
            if !abandoned.is_cancelled() {
                events.emit(EventKind::Delta { text: text.into() });
            }
        });
        let planner = &turn.planner;
        let planning = match &turn.standby {
            Some(standby) => {
                standby.stand_by(&request);
                planner.plan_or_give_way(&request, on_text, cancel.clone())
            }
            None => planner.plan(&request, on_text, cancel.clone()),
        };
        let planning = timeout_at(deadline, AssertUnwindSafe(planning).catch_unwind());
        let budget_s = agent.budgets.planner_s;
        match cancel.run_until_cancelled(planning).await {
            Some(Ok(Ok(reply))) => reply,
            Some(Ok(Err(_))) => Err(PlanError::Failed("it panicked".into())),
            Some(Err(_)) => Err(PlanError::Failed(format!("no reply in {budget_s} s"))),
            None => Err(PlanError::Cancelled),
        }
    }
}
