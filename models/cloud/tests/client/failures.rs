use std::io::Read;
use std::sync::Arc;

use leo_cloud::{CloudOptions, CloudPlanner};
use leo_planner::{PlanError, Planner};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::mock::*;

fn options(base_url: &str) -> CloudOptions {
    CloudOptions {
        base_url: base_url.into(),
        api_key: Some(KEY.into()),
        model: "m".into(),
        context_tokens: 1000,
        ..Default::default()
    }
}

/// A port that refuses connections for as long as the socket is kept.
fn dead_port() -> (tokio::net::TcpSocket, CloudOptions) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let options = options(&format!("http://{}/v1", socket.local_addr().unwrap()));
    (socket, options)
}

#[tokio::test]
async fn each_failure_names_its_cause_and_yields_no_call() {
    let half = || fragment(json!({"index": 0, "function": {"name": "fly", "arguments": "{"}}));
    let json = |status, body: &str| http(status, "application/json", body);
    let overloaded = json!({"error": {"message": "overloaded"}}).to_string();
    let many = vec![json!({"function": {"name": "wait"}}); 257];
    let huge = "x".repeat(17 << 20);
    let cases = [
        (stream(&[half()]), "broke off"),
        (
            stream(&[half(), finish("length"), "[DONE]".into()]),
            "token limit",
        ),
        (
            stream(&[half(), finish("content_filter")]),
            "content_filter",
        ),
        (
            stream(&[half(), overloaded.clone()]),
            "reported an error: overloaded",
        ),
        (stream(&[half(), "{\"choi".into()]), "not JSON"),
        (stream(&["[DONE]".into()]), "no message"),
        (stream(std::slice::from_ref(&huge)), "more than 16 MiB"),
        (json("200 OK", &huge), "more than 16 MiB"),
        (
            json("200 OK", "<html>Sign in</html>"),
            "not JSON: <html>Sign in",
        ),
        (json("200 OK", "{}"), "not a chat completion"),
        (json("200 OK", r#"{"choices": 3}"#), "not a chat completion"),
        (json("200 OK\r\ncontent-length: 99", "{"), "broke off"),
        (
            json("401 Unauthorized", ""),
            "401 Unauthorized (check the API key)",
        ),
        (
            json("503 Busy", &overloaded),
            "503 Service Unavailable: overloaded",
        ),
        (
            json("307 Moved\r\nlocation: /elsewhere", ""),
            "redirects are not followed",
        ),
        (
            plain(json!({"tool_calls": many})),
            "more than 256 tool calls",
        ),
        (String::new(), "gave no answer"),
    ];
    for (response, cause) in cases {
        let error = reply_to(response).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error:?} should say {cause:?}");
    }
}

#[tokio::test]
async fn a_dead_port_is_named() {
    let (_socket, options) = dead_port();
    let address = options.base_url.clone();
    let error = plan(options, &request()).await.0.unwrap_err().to_string();
    assert!(
        error.contains(&address) && error.contains("refused"),
        "{error}"
    );
}

#[tokio::test]
async fn a_full_context_is_told_by_estimate_or_by_the_server() {
    let (_socket, options) = dead_port();
    let mut long = request();
    long.instructions = "word ".repeat(1000);
    let result = plan(options, &long).await.0;
    assert!(matches!(result, Err(PlanError::ContextFull)), "{result:?}");

    let body = json!({"error": {"code": "context_length_exceeded", "message": "too long"}});
    let result = reply_to(http("400 Bad", "application/json", &body.to_string())).await;
    assert!(matches!(result, Err(PlanError::ContextFull)), "{result:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn cancelling_in_mid_stream_closes_the_connection() {
    let (options, server) = serve_with(stream(&[delta(json!({"content": "I will"}))]), false);
    let cancel = CancellationToken::new();
    let trigger = cancel.clone();
    let on_text = Arc::new(move |_: &str| trigger.cancel());
    let planner = CloudPlanner::new(options).unwrap();
    let result = planner.plan(&request(), on_text, cancel).await;
    assert!(matches!(result, Err(PlanError::Cancelled)), "{result:?}");
    let mut connection = server.join().unwrap().connection;
    assert_eq!(connection.read(&mut [0]).unwrap(), 0);
}

#[tokio::test]
async fn an_echoed_key_is_hidden() {
    // The second is placed so that shortening the message would cut it in two.
    let body = json!({"error": {"message": format!("{KEY} {} {KEY}", "x".repeat(280))}});
    let error = reply_to(http("401 No", "application/json", &body.to_string())).await;
    let error = error.unwrap_err().to_string();
    assert!(
        error.contains("[hidden]") && !error.contains("sk-"),
        "{error}"
    );

    let (start, end) = KEY.split_at(6);
    let pieces = ["Bad key ", start, end, " it says"].map(|text| delta(json!({"content": text})));
    let response = stream(&[pieces.as_slice(), &[finish("stop")]].concat());
    let (reply, pieces) = plan(serve(response).0, &request()).await;
    assert_eq!(reply.unwrap().text, "Bad key [hidden] it says");
    assert_eq!(pieces.concat(), "Bad key [hidden] it says");
}

#[tokio::test]
async fn credentials_in_the_url_are_sent_and_never_shown() {
    let basic = "cGlsb3Q6cEBzcw==";
    let echo = format!("pilot p@ss p%40ss {basic} token-in-query");
    let (mut options, server) = serve(http("403 No", "text/plain", &echo));
    options.base_url = options.base_url.replace("//", "//pilot:p%40ss@") + "?key=token-in-query";
    options.api_key = None;
    let planner = CloudPlanner::new(options.clone()).unwrap();
    let error = plan(options.clone(), &request()).await.0.unwrap_err();
    let shown = format!("{options:?} {planner:?} {error}");
    for secret in echo.split(' ') {
        assert!(!shown.contains(secret), "{shown}");
    }
    let head = server.join().unwrap().head;
    assert!(head.contains("/v1/chat/completions?key=token-in-query "));
    assert!(head.contains(&format!("Basic {basic}")));
}

#[test]
fn bad_options_are_refused_without_being_quoted() {
    let mut bad_key = options("http://127.0.0.1/v1");
    bad_key.api_key = Some("secret\nkey".into());
    let cases = [
        (options("me:secret@127.0.0.1/v1"), "neither http"),
        (options("http://me:secret@127.0.0.1:port/"), "invalid port"),
        (bad_key, "API key"),
    ];
    for (options, cause) in cases {
        let shown = format!(
            "{options:?} {}",
            CloudPlanner::new(options.clone()).unwrap_err()
        );
        assert!(
            shown.contains(cause) && !shown.contains("secret"),
            "{shown}"
        );
    }
}
