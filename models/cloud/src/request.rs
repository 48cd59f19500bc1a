//! Renders the neutral history as a chat-completions request.

use leo_planner::{Message, Request, ToolCall, ToolSpec};
use serde_json::{Value, json};

use crate::names::{CallIds, ToolNames};

/// JSON and Chinese both come to about this. English takes more bytes, so the estimate errs high.
const BYTES_PER_TOKEN: usize = 3;
const REPLY_RESERVE_TOKENS: usize = 1024;

pub(crate) fn body(model: &str, request: &Request, names: &ToolNames) -> Value {
    let mut messages = vec![json!({"role": "system", "content": request.instructions})];
    let mut ids = CallIds::default();
    messages.extend((request.history.iter()).map(|each| message(each, names, &mut ids)));
    let mut body = json!({
        "model": model,
        "messages": messages,
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    // OpenAI refuses an empty list.
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(|spec| tool(spec, names)).collect();
    }
    body
}

/// Some servers cut an overlong prompt without a word, so the size is judged here as well.
pub(crate) fn fits(body: &Value, context_tokens: usize) -> bool {
    let prompt_tokens = body.to_string().len() / BYTES_PER_TOKEN;
    prompt_tokens + REPLY_RESERVE_TOKENS.min(context_tokens / 8) <= context_tokens
}

fn tool(spec: &ToolSpec, names: &ToolNames) -> Value {
    json!({"type": "function", "function": {
        "name": names.for_server(&spec.name),
        "description": spec.description,
        "parameters": spec.parameters,
    }})
}

fn message(message: &Message, names: &ToolNames, ids: &mut CallIds) -> Value {
    match message {
        Message::Operator { text, state } => {
            json!({"role": "user", "content": with_state(text, state)})
        }
        Message::Assistant { text, calls } => {
            let mut message = json!({"role": "assistant", "content": text});
            if !calls.is_empty() {
                message["tool_calls"] = calls.iter().map(|each| call(each, names, ids)).collect();
            }
            message
        }
        Message::ToolResult {
            call_id,
            ok,
            text,
            state,
            ..
        } => {
            let verdict = if *ok { "" } else { "Failed: " };
            let content = with_state(&format!("{verdict}{text}"), state);
            json!({"role": "tool", "tool_call_id": ids.for_result(call_id), "content": content})
        }
    }
}

fn call(call: &ToolCall, names: &ToolNames, ids: &mut CallIds) -> Value {
    // Servers parse the arguments in the history, and refuse the request if they are no object.
    let arguments = match &call.arguments {
        object @ Value::Object(_) => object.to_string(),
        raw => json!({"invalid_arguments": raw}).to_string(),
    };
    json!({
        "id": ids.for_call(&call.id),
        "type": "function",
        "function": {"name": names.for_server(&call.name), "arguments": arguments},
    })
}

fn with_state(text: &str, state: &str) -> String {
    if state.is_empty() {
        text.to_owned()
    } else {
        format!("{text}\n\n[Robot state] {state}")
    }
}
