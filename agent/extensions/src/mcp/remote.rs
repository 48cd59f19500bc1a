//! One of a server's tools, as one of the robot's.

use std::sync::Arc;

use leo_mission::{Addition, Definition, Observation, Trust};
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Tool};
use serde_json::Value;
use tokio::sync::watch;

use super::{Settings, State};
use crate::kinds::{Bounded, Kind, Limits, observe, observe_json};

const MAX_DESCRIPTION_BYTES: usize = 2048;

pub(super) fn addition(
    tool: &Tool,
    settings: &Arc<Settings>,
    state: watch::Receiver<State>,
) -> Result<Addition, String> {
    let parameters = crate::schema::simplify(&Value::Object((*tool.input_schema).clone()))?;
    let description = tool.description.as_deref().unwrap_or(&tool.name).trim();
    let description = &description[..description.floor_char_boundary(MAX_DESCRIPTION_BYTES)];
    let is_unfit = |letter: char| !letter.is_ascii_alphanumeric() && letter != '-';
    let definition = Definition::External {
        description: description.into(),
        parameters: parameters.schema(),
        tool: Arc::new(Bounded {
            kind: Box::new(Remote {
                name: tool.name.to_string(),
                settings: settings.clone(),
                state,
            }),
            parameters,
            limits: settings.limits,
        }),
        // A server's own word that a tool is harmless is not the operator's.
        trust: match settings.read_only.has(&tool.name) {
            true => Trust::ReadOnly,
            false if settings.approved.has(&tool.name) => Trust::Approved,
            false => Trust::Unapproved,
        },
    };
    let id = format!("{}_{}", settings.name, tool.name.replace(is_unfit, "_"));
    Ok(Addition { id, definition })
}

struct Remote {
    name: String,
    settings: Arc<Settings>,
    state: watch::Receiver<State>,
}

#[async_trait::async_trait]
impl Kind for Remote {
    async fn call(&self, arguments: Value, _: Limits) -> Result<Observation, String> {
        let server = &self.settings.name;
        let peer = self.state.borrow().peer.clone();
        let peer = peer.ok_or_else(|| format!("the server {server} is not connected."))?;
        let call = CallToolRequestParams::new(self.name.clone())
            .with_arguments(arguments.as_object().cloned().unwrap_or_default());
        // When this is dropped, the server is sent a cancellation.
        match peer.call_tool_once(call).await {
            Ok(CallToolResponse::Complete(result)) => self.observe(result),
            Ok(_) => Err(format!(
                "{server} wants more input or a later visit, and gets neither."
            )),
            Err(error) => Err(self.settings.without_key(&format!("{server}: {error}"))),
        }
    }
}

impl Remote {
    fn observe(&self, result: CallToolResult) -> Result<Observation, String> {
        let as_text = |block: &ContentBlock| match block {
            ContentBlock::Text(text) => text.text.clone(),
            other => {
                let block = serde_json::to_value(other).unwrap_or_default();
                let text = block["resource"]["text"].as_str().or(block["uri"].as_str());
                text.map_or_else(|| format!("({} left out)", block["type"]), Into::into)
            }
        };
        let text: Vec<_> = result.content.iter().map(as_text).collect();
        let text = self.settings.without_key(&text.join("\n"));
        if result.is_error == Some(true) {
            return Err(text);
        }
        let mut observation = observe(text.as_bytes());
        let data = result.structured_content.map(|data| data.to_string());
        let data = data.map(|data| self.settings.without_key(&data));
        match data.as_deref().map(serde_json::from_str) {
            Some(Ok(data)) if text.is_empty() => observation = observe_json(data),
            Some(Ok(data)) => observation.data = observe_json(data).data,
            _ => {}
        }
        if observation.data.to_string().len() > 2 * self.settings.limits.max_output_bytes {
            observation.data = serde_json::json!({ "truncated": true });
        }
        Ok(observation)
    }
}
