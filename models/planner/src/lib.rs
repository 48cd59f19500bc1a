//! What every planner is asked and what it answers.
//!
//! History is kept in this neutral form. Each planner renders it in its own model's dialect.

mod error;
mod fallback;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub use error::PlanError;
pub use fallback::{Fallback, Policy};

/// A tool as a planner sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema object with no `$ref`. Its properties are in declaration order.
    pub parameters: Value,
    /// Never sent to a cloud, nor shown to a model.
    #[serde(default)]
    pub news: News,
}

/// What a tool's result is worth to the operator, for a planner whose answers are made of results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum News {
    /// It only says that the deed was done.
    #[default]
    None,
    /// What a look turned up, which may be only a step towards something else.
    Findings,
    /// The tool is called for what it tells.
    Answer,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Pairs the call with its result. The mission loop fills in an empty one.
    pub id: String,
    pub name: String,
    /// An object, or the raw text when a model's arguments were not JSON.
    pub arguments: Value,
}

/// One step of the conversation.
///
/// `state` says where the robot was when the message was added. It stays with its message, so
/// that a later prompt begins with the earlier one and a model reads only what is new.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    /// A task, or something that the operator said during one.
    Operator { text: String, state: String },
    /// Every call is followed by its `ToolResult`, in order.
    Assistant { text: String, calls: Vec<ToolCall> },
    ToolResult {
        call_id: String,
        tool: String,
        ok: bool,
        text: String,
        state: String,
    },
}

impl Message {
    /// Comes before the order's own words when a stopped task is taken up again.
    pub const RESUMING: &str = "The stop is lifted. Finish what is left of this order: ";

    /// A reply without calls is the last of its task.
    pub fn ends_task(&self) -> bool {
        matches!(self, Self::Assistant { calls, .. } if calls.is_empty())
    }

    /// The first order of a history may follow a summary of folded tasks: a heading that ends with a
    /// colon, some lines, and an empty line. Returns that summary, or nothing, and the order.
    pub fn split_summary(text: &str) -> (&str, &str) {
        let is_summary = |(summary, _): &(&str, &str)| {
            (summary.split_once('\n')).is_some_and(|(heading, _)| heading.ends_with(':'))
        };
        (text.split_once("\n\n").filter(is_summary)).unwrap_or(("", text))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The system prompt, with the robot's limits and `standing_orders` in it.
    pub instructions: String,
    /// The operator's own standing instructions, for a dialect that brings its own system prompt.
    pub standing_orders: String,
    pub tools: Vec<ToolSpec>,
    /// Starts with an `Operator` message, and never ends with an `Assistant` one.
    pub history: Vec<Message>,
}

/// A reply without calls is the final answer. With calls, `text` is the thought behind them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// What a thinking model reasoned first. It is shown, and is not kept in the history.
    pub reasoning: String,
    pub calls: Vec<ToolCall>,
    /// Why it asks the operator in place of acting, for a caller that has another planner to ask.
    #[serde(skip)]
    pub doubt: Option<String>,
    /// Prompt tokens that had to be read, not counting those already cached.
    pub tokens_read: u64,
    pub tokens_written: u64,
}

/// Receives a reply's prose piece by piece as it is written. Tool calls are left out.
pub type TextSink = std::sync::Arc<dyn Fn(&str) + Send + Sync>;

#[async_trait::async_trait]
pub trait Planner: Send + Sync {
    /// The model's name, as shown to the operator.
    fn name(&self) -> String;

    /// Work ends promptly when `cancel` fires or the future is dropped.
    async fn plan(
        &self,
        request: &Request,
        on_text: TextSink,
        cancel: CancellationToken,
    ) -> Result<Reply, PlanError>;

    /// Like `plan`, when another planner could take over: it may give up sooner.
    async fn plan_or_give_way(
        &self,
        request: &Request,
        on_text: TextSink,
        cancel: CancellationToken,
    ) -> Result<Reply, PlanError> {
        self.plan(request, on_text, cancel).await
    }

    /// Another planner is being asked `request`, and this one may have to take over. Does not wait.
    fn stand_by(&self, _request: &Request) {}

    /// Why there is no point in asking at present.
    fn outage(&self) -> Option<String> {
        None
    }

    /// False for a model that makes calls only in reply to the operator, and after a result can
    /// only report it.
    fn plans_after_results(&self) -> bool {
        true
    }

    /// The two planners that this one stands for, if it does.
    fn fallback(&self) -> Option<&Fallback> {
        None
    }
}
