//! Builds a reply from a stream's chunks. A plain reply is a stream of one chunk.

use leo_planner::{Reply, ToolCall};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::failure::Failure;

pub(crate) const MAX_CALLS: usize = 256;

/// Called whenever the reply grows, with the new text if there is any.
pub(crate) type OnText<'a> = &'a mut (dyn FnMut(&str) + Send);

// Every field is optional, as servers differ in what they leave out and what they send as null.
#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Content>,
    message: Option<Content>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Content {
    content: Option<String>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    tool_calls: Option<Vec<CallFragment>>,
}

#[derive(Deserialize)]
struct CallFragment {
    index: Option<u64>,
    id: Option<String>,
    function: Option<Function>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    arguments: Option<Value>,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

#[derive(Default)]
pub(crate) struct PartialReply {
    reply: Reply,
    calls: Vec<PartialCall>,
    refusal: String,
    has_content: bool,
    finish_reason: Option<String>,
}

impl PartialReply {
    pub(crate) fn add(&mut self, json: &str, on_text: OnText<'_>) -> Result<(), Failure> {
        let value: Value =
            serde_json::from_str(json).map_err(|_| Failure::NotJson(json.to_owned()))?;
        if !value["error"].is_null() || value["object"] == "error" {
            return Err(Failure::Reported(json.to_owned()));
        }
        let chunk =
            Chunk::deserialize(&value).map_err(|error| Failure::NotChat(error.to_string()))?;
        if let Some(usage) = chunk.usage {
            let count = |pointer| usage.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
            let cached = count("/prompt_tokens_details/cached_tokens");
            self.reply.tokens_read = count("/prompt_tokens").saturating_sub(cached);
            self.reply.tokens_written = count("/completion_tokens");
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else {
            return Ok(());
        };
        if let Some(reason) = non_empty(choice.finish_reason) {
            self.finish_reason = Some(reason);
        }
        match (choice.delta, choice.message) {
            (Some(delta), _) => self.add_content(delta, false, on_text),
            (None, Some(message)) => self.add_content(message, true, on_text),
            (None, None) => Ok(()),
        }
    }

    fn add_content(
        &mut self,
        content: Content,
        calls_are_whole: bool,
        on_text: OnText<'_>,
    ) -> Result<(), Failure> {
        self.has_content = true;
        // Some servers send the same reasoning under both names.
        let reasoning = non_empty(content.reasoning_content).or(non_empty(content.reasoning));
        let (text, refusal) = (non_empty(content.content), non_empty(content.refusal));
        let fragments = content.tool_calls.unwrap_or_default();
        if text.is_some() || reasoning.is_some() || refusal.is_some() || !fragments.is_empty() {
            on_text(text.as_deref().unwrap_or_default());
        }
        self.reply.reasoning.extend(reasoning);
        self.reply.text.extend(text);
        self.refusal.extend(refusal);
        for fragment in fragments {
            self.add_call(fragment, calls_are_whole)?;
        }
        Ok(())
    }

    fn add_call(&mut self, fragment: CallFragment, is_whole: bool) -> Result<(), Failure> {
        let Function { name, arguments } = fragment.function.unwrap_or_default();
        let (index, id, name) = (fragment.index, non_empty(fragment.id), non_empty(name));
        // A server that numbers no call, or every call 0, marks the next one by its name and id.
        let continues = |call: &PartialCall| {
            let other_id = id.as_ref().is_some_and(|id| *id != call.id);
            let unmarked = index.is_none() && id.is_none();
            !is_whole && (name.is_none() || call.name.is_empty() || !(other_id || unmarked))
        };
        let latest = self
            .calls
            .iter()
            .rposition(|call| index.is_none() || call.index == index);
        let position = match latest.filter(|&position| continues(&self.calls[position])) {
            Some(position) => position,
            None if self.calls.len() == MAX_CALLS => return Err(Failure::TooManyCalls),
            None => {
                self.calls.push(PartialCall {
                    index,
                    ..PartialCall::default()
                });
                self.calls.len() - 1
            }
        };
        let call = &mut self.calls[position];
        if call.id.is_empty() {
            call.id.extend(id);
        }
        if call.name.is_empty() {
            call.name.extend(name);
        }
        match arguments {
            Some(Value::String(piece)) => call.arguments.push_str(&piece),
            Some(parsed) => call.arguments.push_str(&parsed.to_string()),
            None => {}
        }
        Ok(())
    }

    pub(crate) fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    pub(crate) fn has_finish_reason(&self) -> bool {
        self.finish_reason.is_some()
    }

    pub(crate) fn finish(mut self) -> Result<Reply, Failure> {
        match self.finish_reason.as_deref() {
            _ if !self.refusal.is_empty() => return Err(Failure::Refused(self.refusal)),
            Some(reason @ "content_filter") => return Err(Failure::Refused(reason.to_owned())),
            Some("length") => return Err(Failure::OutOfTokens),
            Some(reason @ ("error" | "abort")) => {
                return Err(Failure::Aborted(reason.to_owned()));
            }
            _ if !self.has_content => return Err(Failure::NotChat("it has no message".into())),
            _ => {}
        }
        self.calls
            .retain(|call| !(call.name.is_empty() && call.arguments.is_empty()));
        if self.calls.iter().any(|call| call.name.is_empty()) {
            return Err(Failure::NotChat("a tool call has no name".into()));
        }
        self.calls.sort_by_key(|call| call.index);
        let calls = self.calls.into_iter().map(|call| ToolCall {
            id: call.id,
            name: call.name,
            arguments: parse_arguments(call.arguments),
        });
        Ok(Reply {
            calls: calls.collect(),
            ..self.reply
        })
    }
}

pub(crate) fn parse_arguments(text: String) -> Value {
    match serde_json::from_str(&text) {
        Ok(object @ Value::Object(_)) => object,
        _ if matches!(text.trim(), "" | "null") => json!({}),
        _ => Value::String(text),
    }
}

fn non_empty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
