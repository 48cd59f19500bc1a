//! Servers that leave calls and reasoning in the text.

use leo_planner::{Message, PlanError, Reply, Request};
use serde_json::json;

use crate::mock::*;

const FLY: &str = r#"{"name": "fly", "arguments": {"z": 3}}"#;

fn tagged(json: &str) -> String {
    format!("<tool_call>\n{json}\n</tool_call>")
}

/// Streams `text` one letter at a time, and also returns what was shown of it.
async fn read_for(request: &Request, text: &str) -> (Result<Reply, PlanError>, String) {
    let mut events: Vec<_> = text
        .chars()
        .map(|letter| delta(json!({"content": letter})))
        .collect();
    events.push(finish("stop"));
    let (reply, pieces) = plan(serve(stream(&events)).0, request).await;
    (reply, pieces.concat())
}

async fn read(text: &str) -> (Result<Reply, PlanError>, String) {
    read_for(&request_with(&["fly", "search"]), text).await
}

#[tokio::test]
async fn calls_that_end_the_text_are_made_and_not_shown_as_prose() {
    let search = tagged(r#"{"name": "search_tool", "arguments": "{\"for\": \"门\"}"}"#);
    let text = format!(
        "<think>\n{}\n</think>\n\n1 < 2, 起飞.\n{}\n{search}\n",
        tagged("{}"),
        tagged(FLY)
    );
    let (reply, shown) = read(&text).await;
    let expected = Reply {
        text: "1 < 2, 起飞.".into(),
        reasoning: tagged("{}"),
        calls: vec![
            call("", "fly", json!({"z": 3})),
            call("", "search", json!({"for": "门"})),
        ],
        ..Reply::default()
    };
    assert_eq!(
        (reply.unwrap(), shown.as_str()),
        (expected, "1 < 2, 起飞.\n")
    );
}

#[tokio::test]
async fn a_reply_that_is_only_a_call_is_one() {
    for text in [
        FLY.to_owned(),
        FLY.replace("arguments", "parameters"),
        tagged(FLY),
    ] {
        let (reply, shown) = read(&text).await;
        assert_eq!(reply.unwrap().calls, [call("", "fly", json!({"z": 3}))]);
        assert_eq!(shown, "");
    }
}

#[tokio::test]
async fn thinking_whose_opening_was_in_the_prompt_holds_no_calls() {
    let reply = read(&format!("Maybe\n{}\n</think>\n\nNo.", tagged(FLY)))
        .await
        .0
        .unwrap();
    assert_eq!((reply.text.as_str(), reply.calls.len()), ("No.", 0));
}

#[tokio::test]
async fn a_quoted_call_stays_text() {
    let block = tagged(FLY);
    for text in [
        format!("The sign reads {block}"),
        format!("It would look like this:\n{block}\nShall I?"),
        format!("```\n{block}\n```"),
        format!("```xml\n{block}"),
        format!("```json\n{FLY}\n```"),
        format!("> {block}"),
        format!("I could send {FLY}"),
        r#"{"name": "Ada"}"#.to_owned(),
        r#"{"name": "fly", "legs": 6}"#.to_owned(),
    ] {
        let reply = read(&text).await.0.unwrap();
        assert_eq!((reply.text, reply.calls), (text, Vec::new()));
    }
}

#[tokio::test]
async fn a_call_that_the_model_only_reads_out_stays_text() {
    let mut request = request_with(&["fly"]);
    request.history.push(Message::ToolResult {
        call_id: "a".into(),
        tool: "vlm".into(),
        ok: true,
        text: json!({"sign": tagged(&FLY.replace(' ', ""))}).to_string(),
        state: String::new(),
    });
    for text in [format!("The sign reads:\n{}", tagged(FLY)), FLY.into()] {
        let reply = read_for(&request, &text).await.0.unwrap();
        assert_eq!((reply.text, reply.calls), (text, Vec::new()));
    }
}

#[tokio::test]
async fn a_broken_call_in_the_text_is_neither_an_answer_nor_half_run() {
    let first = tagged(FLY);
    for text in [
        format!("{first}\n<tool_call>\n{{\"name\": \"fl"),
        format!("{first}\n{}", tagged("{fly}")),
        "<think>\nWell".to_owned(),
    ] {
        let result = read(&text).await.0;
        assert!(
            matches!(result, Err(PlanError::Unavailable { .. })),
            "{result:?}"
        );
    }
}
