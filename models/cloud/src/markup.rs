//! Reasoning and calls that a server without the right parsers leaves in the reply's text.

use leo_planner::{Message, Reply, Request, ToolCall};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::names::ToolNames;
use crate::reply::{MAX_CALLS, parse_arguments};

const THINK: &str = "<think>";
const THINK_END: &str = "</think>";
const CALL: &str = "<tool_call>";
const CALL_END: &str = "</tool_call>";
const FENCE: &str = "```";

pub(crate) fn take_reasoning(reply: &mut Reply) -> Result<(), Failure> {
    let text = reply.text.trim_start();
    let parts = match text.strip_prefix(THINK) {
        Some(rest) => Some(rest.split_once(THINK_END).ok_or(Failure::CutShort)?),
        // A model that always thinks has the opening tag in its prompt.
        None => starts_of_lines(text, THINK_END)
            .next()
            .map(|at| (&text[..at], &text[at + THINK_END.len()..])),
    };
    if let Some((reasoning, rest)) = parts {
        reply.reasoning += reasoning.trim();
        reply.text = rest.trim_start().to_owned();
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCall {
    name: String,
    #[serde(alias = "parameters")]
    arguments: Option<Value>,
}

impl From<WrittenCall> for ToolCall {
    fn from(written: WrittenCall) -> Self {
        Self {
            id: String::new(),
            name: written.name,
            arguments: match written.arguments {
                Some(Value::String(text)) => parse_arguments(text),
                other => other.unwrap_or(json!({})),
            },
        }
    }
}

/// Text counts as calls only where a model trained on tools would put them: in tags on lines of
/// their own that end the reply, or as the whole reply. Anywhere else, it is being quoted.
pub(crate) fn take_calls(
    reply: &mut Reply,
    request: &Request,
    names: &ToolNames,
) -> Result<(), Failure> {
    if !reply.calls.is_empty() || request.tools.is_empty() {
        return Ok(());
    }
    let is_offered = |call: &WrittenCall| names.offered_as(&call.name).is_some();
    let bare = serde_json::from_str(&reply.text).ok().filter(is_offered);
    let (prose_bytes, written) = match (bare, starts_of_lines(&reply.text, CALL).next()) {
        (Some(call), _) => (0, vec![(reply.text.as_str(), call)]),
        (None, Some(at)) => (at, tagged_calls(&reply.text[at..])?),
        (None, None) => return Ok(()),
    };
    if written.is_empty() {
        return Ok(());
    }
    // A sign, a web page or the operator's own message may hold a call, for the model to read out.
    let heard: String = request.history.iter().map(what_was_heard).collect();
    if written
        .iter()
        .any(|(json, _)| heard.contains(&squeezed(json)))
    {
        return Ok(());
    }
    reply.calls = written.into_iter().map(|(_, call)| call.into()).collect();
    reply
        .text
        .truncate(reply.text[..prose_bytes].trim_end().len());
    Ok(())
}

/// Each call with its JSON, or none if prose follows them.
fn tagged_calls(mut text: &str) -> Result<Vec<(&str, WrittenCall)>, Failure> {
    let mut bodies = Vec::new();
    while let Some(rest) = text.strip_prefix(CALL) {
        let (body, rest) = rest.split_once(CALL_END).ok_or(Failure::CutShort)?;
        bodies.push(body);
        text = rest.trim_start();
    }
    if !text.is_empty() {
        return Ok(Vec::new());
    }
    if bodies.len() > MAX_CALLS {
        return Err(Failure::TooManyCalls);
    }
    let read = |body| match serde_json::from_str(body) {
        Ok(call) => Ok((body, call)),
        Err(_) => Err(Failure::BadCall(body.to_owned())),
    };
    bodies.into_iter().map(read).collect()
}

/// Where `tag` begins a line that is outside any code block.
fn starts_of_lines<'a>(text: &'a str, tag: &'a str) -> impl Iterator<Item = usize> + 'a {
    let (mut end, mut in_code) = (0, false);
    text.split_inclusive('\n').filter_map(move |line| {
        end += line.len();
        in_code ^= line.trim_start().starts_with(FENCE);
        (!in_code && line.starts_with(tag)).then_some(end - line.len())
    })
}

fn what_was_heard(message: &Message) -> String {
    match message {
        Message::Operator { text, .. } | Message::ToolResult { text, .. } => squeezed(text),
        Message::Assistant { .. } => String::new(),
    }
}

/// Without what changes when text is laid out anew, or put inside a JSON string.
fn squeezed(text: &str) -> String {
    let text = text.replace("\\n", "");
    let is_kept = |letter: &char| !letter.is_whitespace() && *letter != '\\';
    text.chars().filter(is_kept).collect()
}

/// Keeps thinking, and whatever may turn out to be a call, out of the streamed prose.
#[derive(Default)]
pub(crate) struct ProseOnly {
    part: Part,
    held: String,
}

#[derive(Default)]
enum Part {
    #[default]
    Opening,
    Thinking,
    Prose,
    Rest,
}

impl ProseOnly {
    pub fn push(&mut self, piece: &str) -> String {
        self.held += piece;
        loop {
            self.part = match self.part {
                Part::Opening => {
                    self.held = self.held.trim_start().to_owned();
                    match self.held.as_str() {
                        text if text.starts_with(THINK) => Part::Thinking,
                        text if THINK.starts_with(text) => return String::new(),
                        text if text.starts_with('{') => Part::Rest,
                        _ => Part::Prose,
                    }
                }
                Part::Thinking => match self.held.split_once(THINK_END) {
                    Some((_, rest)) => {
                        self.held = rest.to_owned();
                        Part::Opening
                    }
                    None => {
                        self.take_until_start_of(THINK_END);
                        return String::new();
                    }
                },
                Part::Prose => match self.held.find(CALL) {
                    Some(at) => {
                        self.part = Part::Rest;
                        return self.held.drain(..at).collect();
                    }
                    None => return self.take_until_start_of(CALL),
                },
                Part::Rest => {
                    self.held.clear();
                    return String::new();
                }
            };
        }
    }

    /// Holds back an ending that the next piece may complete to `tag`.
    fn take_until_start_of(&mut self, tag: &str) -> String {
        let start = self.held.rfind('<');
        let start = start.filter(|&at| tag.starts_with(&self.held[at..]));
        self.held
            .drain(..start.unwrap_or(self.held.len()))
            .collect()
    }
}
