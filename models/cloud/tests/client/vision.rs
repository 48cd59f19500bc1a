//! The vision client against the same scripted servers.

use std::time::Duration;

use leo_cloud::{VisionClient, VisionError};
use serde_json::json;

use crate::mock::*;

/// Its base64 has a `/`, a `+` and padding, so another alphabet would show.
const JPEG: &[u8] = &[0xFF, 0xD8, 0xFF, 0xF8];

async fn answer_to(response: String) -> Result<String, VisionError> {
    let client = VisionClient::new(serve(response).0).unwrap();
    client.ask(JPEG, "What is this?").await
}

#[tokio::test]
async fn the_picture_goes_as_a_data_url_and_the_answer_is_joined() {
    let pieces = [
        json!({"reasoning": "Hm."}),
        json!({"content": "A red "}),
        json!({"content": "chair.\n"}),
    ];
    let events = [&pieces.map(delta)[..], &[finish("stop")]].concat();
    let (options, server) = serve(stream(&events));
    let client = VisionClient::new(options).unwrap();
    assert_eq!(client.ask(JPEG, "这是什么?").await.unwrap(), "A red chair.");

    let received = server.join().unwrap();
    assert!(received.head.starts_with("POST /v1/chat/completions "));
    assert!(received.head.contains(&format!("Bearer {KEY}\r\n")));
    let content = json!([
        {"type": "image_url", "image_url": {"url": "data:image/jpeg;base64,/9j/+A=="}},
        {"type": "text", "text": "这是什么?"},
    ]);
    let messages = json!([{"role": "user", "content": content}]);
    let expected = json!({"model": "qwen-plus", "messages": messages, "stream": true});
    assert_eq!(received.body, expected);
}

#[tokio::test]
async fn thinking_is_not_an_answer() {
    let answer = answer_to(plain(json!({"content": "<think>Legs.</think>\nA chair."}))).await;
    assert_eq!(answer.unwrap(), "A chair.");
    let answer = answer_to(plain(json!({"content": "<think>Legs.</think> "}))).await;
    assert!(matches!(answer, Err(VisionError::EmptyAnswer)));
}

#[tokio::test]
async fn an_echoed_key_is_hidden() {
    let answer = answer_to(plain(json!({"content": format!("It reads {KEY}")}))).await;
    assert_eq!(answer.unwrap(), "It reads [hidden]");
    let refusal = http("401 Unauthorized", "text/plain", &format!("bad key {KEY}"));
    let message = answer_to(refusal).await.unwrap_err().to_string();
    assert!(
        message.ends_with("(check the API key): bad key [hidden]"),
        "{message}"
    );
}

#[tokio::test]
async fn a_picture_beyond_the_context_is_named_as_such() {
    let refusal = http("400 Bad Request", "text/plain", "exceed_context_size_error");
    assert!(matches!(
        answer_to(refusal).await,
        Err(VisionError::ContextFull)
    ));
}

#[tokio::test]
async fn a_silent_server_is_given_up_on() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let client = client_of(&silent).with_deadline(Duration::from_millis(50));
    assert!(matches!(
        client.ask(JPEG, "Well?").await,
        Err(VisionError::Late(_))
    ));
}

#[tokio::test]
async fn bad_input_is_refused_before_anything_is_sent() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let client = client_of(&server);
    let huge = [JPEG, &vec![0; 7 << 20]].concat();
    assert!(matches!(
        client.ask(b"\x89PNG", "What?").await,
        Err(VisionError::NotJpeg)
    ));
    assert!(matches!(
        client.ask(&huge, "What?").await,
        Err(VisionError::PictureTooLarge)
    ));
    for question in [" ", &"?".repeat(4001)] {
        assert!(matches!(
            client.ask(JPEG, question).await,
            Err(VisionError::Question)
        ));
    }
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}

fn client_of(server: &std::net::TcpListener) -> VisionClient {
    let options = leo_cloud::CloudOptions {
        base_url: format!("http://{}/v1", server.local_addr().unwrap()),
        api_key: None,
        model: "qwen-vl-plus".into(),
        ..Default::default()
    };
    VisionClient::new(options).unwrap()
}

#[tokio::test]
async fn qwen_vl_is_told_not_to_think_and_is_asked_again_when_throttled() {
    let (mut options, log) = keep_serving(|request, earlier| {
        let response = match earlier {
            [] => error(
                "429 Slow\r\nretry-after-ms: 5",
                json!({"code": "limit_requests"}),
            ),
            _ => stream(&[delta(json!({"content": "A chair."})), finish("stop")]),
        };
        request.send(&response, true);
    });
    options.provider = Some(leo_cloud::Provider::Dashscope);
    let answer = VisionClient::new(options).unwrap().ask(JPEG, "What?").await;
    assert_eq!(answer.unwrap(), "A chair.");
    assert_eq!(log.lock().unwrap()[1].body["enable_thinking"], false);
}
