//! Scripted HTTP servers on loopback, and a planner pointed at them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use leo_cloud::{CloudOptions, CloudPlanner};
use leo_planner::{Message, PlanError, Planner, Reply, Request, ToolCall, ToolSpec};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub const KEY: &str = "sk-0123456789abcdef";

pub struct Received {
    pub head: String,
    pub body: Value,
    /// The connection stays open until this is dropped.
    pub connection: TcpStream,
}

fn listen() -> (CloudOptions, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let options = CloudOptions {
        base_url: format!("http://{}/v1/", listener.local_addr().unwrap()),
        api_key: Some(KEY.into()),
        model: "qwen-plus".into(),
        context_tokens: 8192,
        ..Default::default()
    };
    (options, listener)
}

fn receive(listener: &TcpListener) -> Option<Received> {
    let mut reader = BufReader::new(listener.accept().unwrap().0);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        reader
            .read_line(&mut head)
            .ok()
            .filter(|&bytes| bytes > 0)?;
    }
    let length = head
        .lines()
        .find_map(|l| l.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    Some(Received {
        head,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        connection: reader.into_inner(),
    })
}

impl Received {
    pub fn send(&self, response: &str, hang_up: bool) {
        // The client may have heard enough and left.
        let _ = (&self.connection).write_all(response.as_bytes());
        if hang_up {
            let _ = self.connection.shutdown(std::net::Shutdown::Write);
        }
    }

    pub fn is_probe(&self) -> bool {
        self.head.starts_with("GET /v1/models ")
    }
}

/// Returns options for the server, which sends `response` and then ends its side if `hang_up`.
pub fn serve_with(response: String, hang_up: bool) -> (CloudOptions, JoinHandle<Received>) {
    let (options, listener) = listen();
    let server = thread::spawn(move || {
        let received = receive(&listener).unwrap();
        received.send(&response, hang_up);
        received
    });
    (options, server)
}

pub type Log = Arc<Mutex<Vec<Received>>>;

/// A server that lasts. `answer` gets each request and those before it, which are all kept open.
pub fn keep_serving(
    answer: impl Fn(&Received, &[Received]) + Send + 'static,
) -> (CloudOptions, Log) {
    let ((options, listener), log) = (listen(), Log::default());
    let kept = log.clone();
    thread::spawn(move || {
        loop {
            if let Some(received) = receive(&listener) {
                let mut kept = kept.lock().unwrap();
                answer(&received, &kept);
                kept.push(received);
            }
        }
    });
    (options, log)
}

pub fn error(status: &str, error: Value) -> String {
    http(
        status,
        "application/json",
        &json!({"error": error}).to_string(),
    )
}

pub fn request_with(tools: &[&str]) -> Request {
    let tools = tools.iter().map(|&name| ToolSpec {
        name: name.into(),
        description: String::new(),
        parameters: json!({"type": "object"}),
        news: Default::default(),
    });
    Request {
        tools: tools.collect(),
        ..request()
    }
}

pub fn call(id: &str, name: &str, arguments: Value) -> ToolCall {
    ToolCall {
        id: id.into(),
        name: name.into(),
        arguments,
    }
}

pub fn serve(response: String) -> (CloudOptions, JoinHandle<Received>) {
    serve_with(response, true)
}

pub fn http(status: &str, content_type: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\ncontent-type: {content_type}\r\nconnection: close\r\n\r\n{body}")
}

pub fn plain(message: Value) -> String {
    let body = json!({"choices": [{"message": message}]});
    http("200 OK", "application/json", &body.to_string())
}

pub fn stream(events: &[String]) -> String {
    let body: String = events
        .iter()
        .map(|e| format!("data: {e}\r\n\r\n"))
        .collect();
    let body = format!("\u{feff}: keep-alive\n\n{body}");
    http("200 OK", "text/event-stream; charset=utf-8", &body)
}

pub fn delta(delta: Value) -> String {
    json!({"choices": [{"delta": delta, "finish_reason": null}], "usage": null}).to_string()
}

pub fn fragment(fragment: Value) -> String {
    delta(json!({"tool_calls": [fragment]}))
}

pub fn finish(reason: &str) -> String {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]}).to_string()
}

pub fn request() -> Request {
    Request {
        instructions: "You fly a drone.".into(),
        standing_orders: String::new(),
        tools: Vec::new(),
        history: vec![Message::Operator {
            text: "take off".into(),
            state: "on the ground".into(),
        }],
    }
}

/// Returns the result and the pieces of text that were streamed.
pub async fn plan(
    options: CloudOptions,
    request: &Request,
) -> (Result<Reply, PlanError>, Vec<String>) {
    let pieces = Arc::new(Mutex::new(Vec::new()));
    let sink = pieces.clone();
    let on_text = Arc::new(move |piece: &str| sink.lock().unwrap().push(piece.to_owned()));
    let planner = CloudPlanner::new(options).unwrap();
    let result = planner
        .plan(request, on_text, CancellationToken::new())
        .await;
    (result, pieces.lock().unwrap().clone())
}

pub async fn reply_to(response: String) -> Result<Reply, PlanError> {
    plan(serve(response).0, &request()).await.0
}
