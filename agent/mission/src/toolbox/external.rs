//! Tools that act outside leo, where the gate cannot see, and what is asked before they run.

use leo_planner::ToolCall;
use leo_robot::Failure;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Observation, ToolError};
use crate::Context;
use crate::operator::Consent;

/// A tool whose parameters are known only at run time.
#[async_trait::async_trait]
pub trait External: Send + Sync {
    /// The arguments as the operator will be shown them, and as `run` will get them.
    fn check(&self, arguments: &Value) -> Result<Value, String>;

    /// The future is dropped when the operator stops or speaks.
    async fn run(&self, arguments: Value) -> Result<Observation, String>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    /// Changes nothing, so it also runs in a dry run, during a stop, and again on "resume".
    ReadOnly,
    /// Runs without confirmation.
    Approved,
    /// Needs confirmation wherever a motion would.
    Unapproved,
}

impl Context {
    /// Returns whether to run a tool that changes something: not in a dry run.
    pub(crate) async fn clear_external(
        &self,
        call: &ToolCall,
        trust: Trust,
        was_cut_off: bool,
    ) -> Result<bool, ToolError> {
        let status = self.robot.current_status().await;
        // A stop that has only just come leaves the call for "resume". A refusal would drop it.
        if self.interrupted.is_cancelled() {
            return Err(Failure::Interrupted { remaining: None }.into());
        }
        if status.stopped {
            let reason = format!("the robot is stopped, and {} is not read-only.", call.name);
            return Err(Failure::Refused(reason).into());
        }
        if status.dry_run {
            return Ok(false);
        }
        let shown = format!("{} {}", call.name, call.arguments);
        if was_cut_off {
            let question = format!(
                "{shown} was cut off, and may already have taken effect. Run it again? (yes/no)"
            );
            self.confirm(question, &call.name).await?;
        } else if trust == Trust::Unapproved && self.approvals.is_some() {
            let question = format!("Run {shown}? The gate cannot check what it does. (yes/no)");
            self.confirm(question, &call.name).await?;
        }
        Ok(true)
    }

    async fn confirm(&self, question: String, tool: &str) -> Result<(), ToolError> {
        let answer = self.ask(question).await.map_err(|error| match error {
            ToolError::Declined(_) => ToolError::Declined(format!("Nobody approved {tool}.")),
            other => other,
        })?;
        match Consent::of(&answer) {
            Some(Consent::Yes) => Ok(()),
            Some(Consent::No) => Err(ToolError::Declined(format!(
                "The operator rejected {tool}."
            ))),
            None => {
                self.inbox.interject(answer);
                Err(Failure::Interrupted { remaining: None }.into())
            }
        }
    }
}
