//! The client against scripted servers on loopback.

mod failures;
mod in_text;
mod mock;
mod outages;
mod providers;
mod vision;

use leo_planner::{Message, Reply, ToolSpec};
use serde_json::{Value, json};

use mock::*;

#[tokio::test]
async fn the_request_carries_tools_history_and_state() {
    let mut request = request();
    request.tools.push(ToolSpec {
        name: "land".into(),
        description: "Land here.".into(),
        parameters: json!({"type": "object"}),
        news: Default::default(),
    });
    request.history.extend([
        Message::Assistant {
            text: "Landing.".into(),
            calls: vec![call("c1", "land", json!("{oops"))],
        },
        Message::ToolResult {
            call_id: "c1".into(),
            tool: "land".into(),
            ok: false,
            text: "not JSON".into(),
            state: "at 3 m".into(),
        },
    ]);
    let (options, server) = serve(plain(json!({"content": "ok"})));
    plan(options, &request).await.0.unwrap();

    let received = server.join().unwrap();
    assert!(received.head.starts_with("POST /v1/chat/completions "));
    assert!(received.head.contains(&format!("Bearer {KEY}\r\n")));
    let function = json!({"name": "land", "arguments": r#"{"invalid_arguments":"{oops"}"#});
    let expected = json!({
        "model": "qwen-plus",
        "stream": true,
        "stream_options": {"include_usage": true},
        "tools": [{"type": "function", "function": {
            "name": "land", "description": "Land here.", "parameters": {"type": "object"}}}],
        "messages": [
            {"role": "system", "content": "You fly a drone."},
            {"role": "user", "content": "take off\n\n[Robot state] on the ground"},
            {"role": "assistant", "content": "Landing.",
             "tool_calls": [{"id": "c1", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": "c1",
             "content": "Failed: not JSON\n\n[Robot state] at 3 m"},
        ],
    });
    assert_eq!(received.body, expected);
}

#[tokio::test]
async fn a_stream_is_joined_by_index() {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 7,
        "prompt_tokens_details": {"cached_tokens": 60}});
    let response = stream(&[
        delta(json!({"reasoning_content": "Up ", "reasoning": "Up "})),
        delta(json!({"reasoning": "first.", "content": ""})),
        delta(json!({"content": "起飞"})),
        delta(json!({"content": " now", "tool_calls": null})),
        fragment(json!({"index": 0, "id": "a", "function": {"name": "fly", "arguments": "{\"z"}})),
        fragment(json!({"index": 1, "id": "b", "function": {"name": "land", "arguments": ""}})),
        fragment(json!({"index": 0, "id": "", "function": {"name": "", "arguments": "\":3}"}})),
        fragment(json!({"index": 0, "id": "", "function": {"name": null}})),
        fragment(json!({"index": 2, "id": ""})),
        finish("tool_calls"),
        json!({"choices": [], "usage": usage}).to_string(),
        "[DONE]".into(),
    ]);
    let (result, pieces) = plan(serve(response).0, &request()).await;
    assert_eq!(pieces, ["起飞", " now"]);
    let expected = Reply {
        text: "起飞 now".into(),
        reasoning: "Up first.".into(),
        calls: vec![
            call("a", "fly", json!({"z": 3})),
            call("b", "land", json!({})),
        ],
        tokens_read: 40,
        tokens_written: 7,
        doubt: None,
    };
    assert_eq!(result.unwrap(), expected);
}

#[tokio::test]
async fn calls_without_distinct_indexes_stay_apart() {
    for index in [json!(0), Value::Null] {
        let whole = |id| json!({"index": index, "id": id, "function": {"name": "wait"}});
        let events = [fragment(whole("a")), fragment(whole("b")), finish("stop")];
        let calls = reply_to(stream(&events)).await.unwrap().calls;
        assert_eq!(calls, ["a", "b"].map(|id| call(id, "wait", json!({}))));
    }
}

#[tokio::test]
async fn a_plain_reply_keeps_arguments_that_are_no_object_as_text() {
    let cases = [
        (json!("{\"z\": 3}"), json!({"z": 3})),
        (json!({"z": 4}), json!({"z": 4})),
        (json!(" "), json!({})),
        (Value::Null, json!({})),
        (json!("{z: 3"), json!("{z: 3")),
        (json!("[1]"), json!("[1]")),
    ];
    let sent = cases.each_ref();
    let sent = sent.map(|(sent, _)| json!({"function": {"name": "fly", "arguments": sent}}));
    let reply = reply_to(plain(json!({"content": null, "tool_calls": sent}))).await;
    let expected = cases.map(|(_, arguments)| call("", "fly", arguments));
    assert_eq!(reply.unwrap().calls, expected);
}
