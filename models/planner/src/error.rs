//! Why a planner gave no reply, and whether to ask it again.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

const REFUSED: &str = "the provider refused this conversation: ";

// As in OpenAI's own client.
const MAX_RETRIES: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_JITTER: f64 = 0.25;

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    /// The caller folds old steps away and asks again.
    #[error("the conversation does not fit the model's context")]
    ContextFull,
    #[error("cancelled")]
    Cancelled,
    /// A failure that may pass.
    #[error("{reason}")]
    Unavailable {
        reason: String,
        /// How long the server asked to be left alone.
        retry_after: Option<Duration>,
    },
    /// A verdict on the content, which no other planner is asked to overrule.
    #[error("{REFUSED}{0}")]
    Refused(String),
    #[error("{0}")]
    Failed(String),
}

impl PlanError {
    /// Reads back the text of an error that ended a task, as a journal keeps it.
    pub fn from_text(text: String) -> Self {
        match text.strip_prefix(REFUSED) {
            Some(reason) => Self::Refused(reason.into()),
            None => Self::Failed(text),
        }
    }

    /// `None` when it is not worth another try, after this many `retries`.
    pub fn pause_before_retry(&self, retries: u32) -> Option<Duration> {
        let Self::Unavailable { retry_after, .. } = self else {
            return None;
        };
        // A fleet that lost its server at one moment should not come back at one moment.
        let chance = RandomState::new().hash_one(retries) as f64 / u64::MAX as f64;
        let backoff = || (FIRST_PAUSE * (1 << retries)).mul_f64(1.0 - MAX_JITTER * chance);
        (retries < MAX_RETRIES).then(|| retry_after.unwrap_or_else(backoff))
    }
}
