//! Who is let in to the station's page, and `leo chat` through pipes.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use rustix::process::Signal;

use crate::support::*;

const LEO: &str = env!("CARGO_BIN_EXE_leo");
const UPGRADE: &str = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
    Sec-WebSocket-Key: bGVvIHN0YXRpb24gdGVzdA==\r\n";

struct Station {
    child: Child,
    /// Such as `127.0.0.1:8470`.
    host: String,
    token: String,
}

impl Station {
    fn start(args: &[&str]) -> (Self, Site) {
        let site = Site::new();
        let mut command = site.command(LEO);
        command.arg("station").args(args).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let address = lines.next().unwrap().unwrap();
        let address = address.strip_prefix("http://").unwrap();
        let (host, token) = address.split_once("/?token=").unwrap();
        let (host, token) = (host.into(), token.into());
        (Self { child, host, token }, site)
    }

    /// The head of the response.
    fn get(&self, path: &str, host: &str, headers: &str) -> String {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let request = format!("GET {path} HTTP/1.1\r\nHost: {host}\r\n{headers}\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        let lines = BufReader::new(stream).lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        head.join("\n")
    }

    /// The status of the page, and of its socket.
    fn statuses(&self, query: &str, host: &str, origin: &str) -> [String; 2] {
        [("/", ""), ("/socket", UPGRADE)].map(|(path, upgrade)| {
            let headers = format!("Origin: {origin}\r\n{upgrade}");
            self.get(&format!("{path}{query}"), host, &headers)[9..12].to_owned()
        })
    }
}

impl Drop for Station {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[test]
fn a_missing_or_wrong_token_a_foreign_origin_and_a_foreign_host_are_each_refused() {
    let (station, _site) = Station::start(&["--page-port", "0"]);
    let (host, token) = (station.host.as_str(), &station.token);
    let (query, origin) = (format!("?token={token}"), format!("http://{host}"));
    assert!(host.starts_with("127.0.0.1:") && token.len() >= 32);
    assert_eq!(station.statuses(&query, host, &origin), ["200", "101"]);

    let wrong = format!("?token={}", "0".repeat(token.len()));
    for query in ["", "?token=", &query[..query.len() - 1], &wrong] {
        assert_eq!(
            station.statuses(query, host, &origin),
            ["401"; 2],
            "{query}"
        );
    }
    for origin in ["http://example.com", "http://127.0.0.1:1", "null"] {
        assert_eq!(
            station.statuses(&query, host, origin),
            ["403"; 2],
            "{origin}"
        );
    }
    let rebound = host.replace("127.0.0.1", "example.com");
    let statuses = station.statuses(&query, &rebound, &format!("http://{rebound}"));
    assert_eq!(statuses, ["403"; 2]);

    let head = station.get(&format!("/{query}"), host, "");
    for rule in [
        "default-src 'none'",
        "frame-ancestors 'none'",
        "no-referrer",
    ] {
        assert!(head.contains(rule), "{head}");
    }
    for path in ["/../Cargo.toml", "/report/0", &format!("/report/{token}")] {
        assert!(station.get(path, host, "").contains("404"), "{path}");
    }
}

#[test]
fn a_busy_port_is_an_error_only_if_it_was_asked_for() {
    let ((first, site), (second, _site)) = (Station::start(&[]), Station::start(&[]));
    assert!(first.host != second.host && first.token != second.token);

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let output = site.output(&["station", "--page-port", &port]);
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains(&port));
}

fn chat(site: &Site, name: &str, args: &[&str]) -> Run {
    let mut command = site.command(LEO);
    command.args(["chat", "--json", "--wait", "120", "--name", name]);
    // A site of its own, only for its standard error.
    Site::new().spawn(command.args(args))
}

#[test]
fn chat_through_a_pipe_waits_for_its_task_and_a_later_one_gets_the_history() {
    let site = Site::new().linked();
    let planner = Planner::scripted(&[
        call("uav_fly", json!({"x": 4, "y": 2, "z": 3})),
        answer("I am there."),
    ]);
    let _robot = site.simulate(Some(&planner), &[]);
    let mut first = chat(&site, "ana", &[]);
    first.say("fly to 4, 2");
    let first = first.finish();
    first.assert("done", "");
    assert_eq!(first.all("task")[0]["by"], "ana");
    assert_eq!(first.all("answer")[0]["text"], "I am there.");
    site.assert_passed_through([4.0, 2.0, 3.0]);

    let mut second = chat(&site, "ben", &[]);
    second.say("/uav_fly x=900 y=0 z=3");
    let second = second.finish();
    second.assert("failed", "fence");
    assert_eq!(second.all("answer")[0], first.all("answer")[0]);

    let third = chat(&site, "cy", &["--no-history"]).finish();
    assert!(third.all("task").is_empty() && third.code == Some(0));
}

#[test]
fn ctrl_c_in_chat_stops_the_robot_without_control_and_control_is_handed_over() {
    let site = Site::new().linked();
    let planner = Planner::scripted(&[Turn::Hang]);
    let _robot = site.simulate(Some(&planner), &["--start", "0,0,3,0", "--sim-speed", "1"]);
    let (mut ana, mut ben) = (chat(&site, "ana", &[]), chat(&site, "ben", &[]));
    ben.next("status", "Nobody has control");
    ana.say("/uav_fly x=48 y=0 z=3");
    ben.next("status", "ana has control");
    ben.say("/land");
    ben.next("status", "Not taken: ana has control");
    site.wait_for_truth(|truth| position(truth).x > 1.0);
    ben.signal(Signal::INT);
    ben.next("status", "The stop is confirmed");
    let halted_x = position(&site.latest_truth().unwrap()).x;
    assert!(halted_x < 46.0 && position(&site.let_pass(2.0)).x < halted_x + 0.2);

    ben.say(":take");
    ana.next("status", "ben asks for control");
    ana.say(":give");
    ben.next("status", "You have control");
}

#[test]
fn chat_says_when_there_is_no_robot_or_more_than_one() {
    let site = Site::new().linked();
    let error = |args: &[&str]| {
        let output = site.output(args);
        (output.status.code() == Some(2)).then(|| String::from_utf8(output.stderr).unwrap())
    };
    let says = |args: &[&str], words| error(args).is_some_and(|error| error.contains(words));
    assert!(says(&["chat", "--wait", "0.2"], "No robot was found"));

    let planner = Planner::scripted(&[Turn::Hang]);
    let _robots = [(); 2].map(|()| site.simulate(Some(&planner), &["--sim-speed", "1"]));
    assert!((0..100).any(|_| says(&["chat"], "Name one with --robot")));
    assert!(says(
        &["chat", "--robot", "nobody", "--wait", "0.2"],
        "No robot"
    ));
}
