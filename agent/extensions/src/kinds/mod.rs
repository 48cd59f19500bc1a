//! The kinds of tool that act outside leo, and the limits that they share.

pub(crate) mod http;
pub(crate) mod program;
pub(crate) mod ros;
pub(crate) mod zenoh;

use std::time::Duration;

use leo_mission::{External, Observation};
use serde_json::{Value, json};

use crate::schema::Parameters;

/// The most that is read of any reply. Far less of it is kept.
pub(crate) const MAX_REPLY_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Limits {
    /// In real time.
    pub timeout: Duration,
    pub max_output_bytes: usize,
}

impl Limits {
    pub fn new(timeout_s: Option<f64>, max_output_bytes: Option<usize>) -> Self {
        Self {
            timeout: Duration::from_secs_f64(timeout_s.unwrap_or(30.0)),
            // About a thousand tokens, which leaves a small model room for the task.
            max_output_bytes: max_output_bytes.unwrap_or(4096),
        }
    }
}

#[async_trait::async_trait]
pub(crate) trait Kind: Send + Sync {
    /// Refuses arguments that fit their types but could not be passed on as they are.
    fn check(&self, _arguments: &Value) -> Result<(), String> {
        Ok(())
    }

    /// Dropping the future must end the work.
    async fn call(&self, arguments: Value, limits: Limits) -> Result<Observation, String>;
}

pub(crate) struct Bounded {
    pub kind: Box<dyn Kind>,
    pub parameters: Parameters,
    pub limits: Limits,
}

#[async_trait::async_trait]
impl External for Bounded {
    fn check(&self, arguments: &Value) -> Result<Value, String> {
        let arguments = self.parameters.check(arguments)?;
        let passable = self.kind.check(&arguments);
        passable.map_err(|cause| format!("Bad arguments: {cause}."))?;
        Ok(arguments)
    }

    async fn run(&self, arguments: Value) -> Result<Observation, String> {
        let Limits {
            timeout,
            max_output_bytes,
        } = self.limits;
        match tokio::time::timeout(timeout, self.kind.call(arguments, self.limits)).await {
            Ok(Ok(observation)) => Ok(observation.cut_to(max_output_bytes)),
            Ok(Err(cause)) => {
                let cause = Observation::from(cause).cut_to(max_output_bytes.max(1024));
                Err(format!("Failed: {}", cause.text))
            }
            Err(_) => Err(format!(
                "Failed: it timed out after {} s, and may or may not have taken effect.",
                timeout.as_secs_f64()
            )),
        }
    }
}

/// A reply as text. If it is JSON, it is the observation's data too.
pub(crate) fn observe(reply: &[u8]) -> Observation {
    let text = String::from_utf8_lossy(reply);
    let text = text.trim_start_matches('\u{feff}').trim();
    match serde_json::from_str::<Value>(text) {
        Ok(value) => observe_json(value),
        Err(_) if text.is_empty() => "Done.".to_owned().into(),
        Err(_) => text.to_owned().into(),
    }
}

pub(crate) fn observe_json(value: Value) -> Observation {
    Observation {
        text: crate::template::as_text(&value),
        data: match value.is_object() {
            true => value,
            false => json!({ "result": value }),
        },
    }
}
