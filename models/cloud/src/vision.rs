//! Asks an OpenAI-compatible vision model about a picture.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use leo_planner::{PlanError, Reply};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use crate::server::Server;
use crate::{CloudOptions, SetupError};

/// Encoded, this stays under 10 MB.
const MAX_JPEG_MIB: usize = 7;
const MAX_QUESTION_CHARS: usize = 4000;
const DEFAULT_DEADLINE: Duration = Duration::from_secs(60);
const JPEG_SIGNATURE: [u8; 3] = [0xFF, 0xD8, 0xFF];

#[derive(Debug, thiserror::Error)]
pub enum VisionError {
    #[error("the picture is not a JPEG")]
    NotJpeg,
    #[error("the picture is larger than {MAX_JPEG_MIB} MiB")]
    PictureTooLarge,
    #[error("the question must have from 1 to {MAX_QUESTION_CHARS} characters")]
    Question,
    #[error("the picture and the question do not fit the vision model's context")]
    ContextFull,
    #[error("the vision model gave no answer in {0:?}")]
    Late(Duration),
    #[error("the vision model's answer was empty")]
    EmptyAnswer,
    #[error("{0}")]
    Failed(String),
}

#[derive(Debug)]
pub struct VisionClient {
    server: Server,
    deadline: Duration,
}

impl VisionClient {
    /// Checks the options. `context_tokens` is unused: only the server knows what a picture costs.
    pub fn new(options: CloudOptions) -> Result<Self, SetupError> {
        Ok(Self {
            server: Server::new(&options)?,
            deadline: DEFAULT_DEADLINE,
        })
    }

    /// How long a whole answer may take. The default is a minute.
    pub fn with_deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// Dropping the future abandons the request.
    pub async fn ask(&self, jpeg: &[u8], question: &str) -> Result<String, VisionError> {
        let body = body(&self.server.model, jpeg, question)?;
        let deadline = Instant::now() + self.deadline;
        match timeout_at(deadline, self.insist(&body, deadline)).await {
            Ok(Ok(reply)) if reply.text.trim().is_empty() => Err(VisionError::EmptyAnswer),
            Ok(Ok(reply)) => Ok(reply.text.trim().to_owned()),
            Ok(Err(PlanError::ContextFull)) => Err(VisionError::ContextFull),
            Ok(Err(other)) => Err(VisionError::Failed(other.to_string())),
            Err(_) => Err(VisionError::Late(self.deadline)),
        }
    }

    async fn insist(&self, body: &Value, deadline: Instant) -> Result<Reply, PlanError> {
        let mut retries = 0;
        loop {
            let result = self.server.chat(body, &|_| {}, None).await;
            let result = self.server.conclude(result);
            let pause = (result.as_ref().err()).and_then(|error| error.pause_before_retry(retries));
            match pause.filter(|pause| Instant::now() + *pause < deadline) {
                Some(pause) => sleep(pause).await,
                None => return result,
            }
            retries += 1;
        }
    }
}

fn body(model: &str, jpeg: &[u8], question: &str) -> Result<Value, VisionError> {
    if !jpeg.starts_with(&JPEG_SIGNATURE) {
        return Err(VisionError::NotJpeg);
    }
    if jpeg.len() > MAX_JPEG_MIB << 20 {
        return Err(VisionError::PictureTooLarge);
    }
    if !(1..=MAX_QUESTION_CHARS).contains(&question.trim().chars().count()) {
        return Err(VisionError::Question);
    }
    let url = format!("data:image/jpeg;base64,{}", STANDARD.encode(jpeg));
    let content = json!([
        {"type": "image_url", "image_url": {"url": url}},
        {"type": "text", "text": question.trim()},
    ]);
    // Streamed, because DashScope refuses a thinking model any other way.
    let messages = json!([{"role": "user", "content": content}]);
    Ok(json!({"model": model, "messages": messages, "stream": true}))
}
