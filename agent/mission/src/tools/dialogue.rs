//! Tools with which the planner turns to the operator.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Context, Observation, ToolError};

/// Ask the operator when an order is unclear, and wait for the answer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AskOperator {
    question: String,
}

pub async fn ask_operator(args: AskOperator, context: Context) -> Result<Observation, ToolError> {
    let answer = context.ask(args.question).await?;
    Ok(format!("The operator answered: {answer:?}").into())
}

/// Turn down an order that is unsafe or impossible. This ends the task.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decline {
    reason: String,
}

pub async fn decline(args: Decline, _: Context) -> Result<Observation, ToolError> {
    Err(ToolError::Declined(args.reason))
}
