//! One run of the binary, in a folder of its own.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use glam::DVec3;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::Planner;

/// Only there so that a broken build fails instead of hanging.
const GIVE_UP_AFTER: Duration = Duration::from_secs(300);
pub const LEO: &str = env!("CARGO_BIN_EXE_leo");

#[track_caller]
pub fn poll(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < GIVE_UP_AFTER, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn position(line: &Value) -> DVec3 {
    DVec3::from(["x", "y", "z"].map(|axis| line[axis].as_f64().unwrap()))
}

/// A working folder, which is also LEO_HOME.
#[derive(Clone)]
pub struct Site {
    folder: Arc<TempDir>,
    has_link: bool,
}

impl Site {
    pub fn new() -> Self {
        Self {
            folder: Arc::new(TempDir::new().unwrap()),
            has_link: false,
        }
    }

    /// Its runs open the link, and so stay up when their input ends.
    pub fn linked(self) -> Self {
        Self {
            has_link: true,
            ..self
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder.path())
            .env("LEO_HOME", self.folder.path());
        for name in [
            "OPENAI_BASE_URL",
            "OPENAI_API_KEY",
            "OPENAI_MODEL",
            "http_proxy",
            "HTTP_PROXY",
        ] {
            command.env_remove(name);
        }
        command
    }

    pub fn output(&self, args: &[&str]) -> Output {
        self.command(LEO)
            .args(args)
            .stdin(Stdio::null())
            .output()
            .unwrap()
    }

    /// `leo run --json`, with `robot.toml` if the site has one.
    pub fn run_command(&self, planner: Option<&Planner>, args: &[&str]) -> Command {
        let mut command = self.command(LEO);
        command.args(["run", "--json"]).args(args);
        let is_told =
            |arg: &&str| arg.starts_with("--link") || ["--station", "--no-link"].contains(arg);
        if !self.has_link && !args.iter().any(is_told) {
            command.arg("--no-link");
        }
        if self.path("robot.toml").exists() {
            command.args(["--config", "robot.toml"]);
        }
        if let Some(planner) = planner {
            command.args(["--planner", "cloud"]);
            command
                .env("OPENAI_BASE_URL", planner.url())
                .env("OPENAI_MODEL", "scripted")
                // No onboard model stands by for a scripted planner.
                .env("HF_HUB_CACHE", self.path("no-models"));
        }
        command
    }

    /// The same in the built-in simulator, by default as the aircraft, with `world.toml` if the site has one.
    pub fn sim_command(&self, planner: Option<&Planner>, args: &[&str]) -> Command {
        let mut command = self.run_command(planner, args);
        command.args(["--truth", "truth.jsonl"]);
        if !args.contains(&"--sim") {
            command.args(["--sim", "uav"]);
        }
        if !args.contains(&"--sim-speed") {
            command.args(["--sim-speed", "100"]);
        }
        if self.path("world.toml").exists() {
            command.args(["--world", "world.toml"]);
        }
        command
    }

    pub fn simulate(&self, planner: Option<&Planner>, args: &[&str]) -> Run {
        self.spawn(&mut self.sim_command(planner, args))
    }

    pub fn spawn(&self, command: &mut Command) -> Run {
        let stderr = std::fs::File::create(self.path("stderr")).unwrap();
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr)
            .spawn()
            .unwrap();
        let events = Arc::new(Mutex::new(Vec::new()));
        let (stdout, sink) = (child.stdout.take().unwrap(), events.clone());
        let reader = std::thread::spawn(move || {
            for line in BufReader::new(stdout).lines() {
                sink.lock()
                    .unwrap()
                    .push(serde_json::from_str(&line.unwrap()).unwrap());
            }
        });
        Run {
            site: self.clone(),
            child,
            events,
            reader: Some(reader),
            read_up_to: 0,
        }
    }

    /// Every whole line so far.
    pub fn truth(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.path("truth.jsonl")).unwrap_or_default();
        text.lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    }

    /// The last line from before the last task ended.
    pub fn truth_at_end(&self, ended: &Ended) -> Value {
        let end = ended
            .all("end")
            .pop()
            .unwrap_or_else(|| panic!("no end\n{}", ended.transcript));
        self.truth()
            .into_iter()
            .rfind(|line| line["t"].as_f64() <= end["t"].as_f64())
            .unwrap()
    }

    pub fn latest_truth(&self) -> Option<Value> {
        let text = std::fs::read_to_string(self.path("truth.jsonl")).ok()?;
        text.lines()
            .rev()
            .find_map(|line| serde_json::from_str(line).ok())
    }

    #[track_caller]
    pub fn wait_for_truth(&self, condition: impl Fn(&Value) -> bool) -> Value {
        let mut found = None;
        poll(|| {
            found = self.latest_truth().filter(&condition);
            found.is_some()
        });
        found.unwrap()
    }

    /// Lets that much simulated time pass, and returns the truth then.
    pub fn let_pass(&self, seconds: f64) -> Value {
        let until_s = self.wait_for_truth(|_| true)["t"].as_f64().unwrap() + seconds;
        self.wait_for_truth(|truth| truth["t"].as_f64().unwrap() >= until_s)
    }

    #[track_caller]
    pub fn assert_passed_through(&self, point: [f64; 3]) {
        let distances_m = self
            .truth()
            .into_iter()
            .map(|line| position(&line).distance(point.into()));
        let nearest_m = distances_m.fold(f64::INFINITY, f64::min);
        assert!(
            nearest_m < 0.3,
            "it came no nearer to {point:?} than {nearest_m} m"
        );
    }

    #[track_caller]
    pub fn assert_landed_at_home(&self) {
        let last = self.latest_truth().unwrap();
        assert!(
            position(&last).length() < 0.4 && last["airborne"] == false && last["collisions"] == 0,
            "{last}"
        );
    }

    pub fn furthest(&self, axis: &str) -> f64 {
        self.truth()
            .iter()
            .map(|line| line[axis].as_f64().unwrap())
            .fold(f64::MIN, f64::max)
    }
}

pub struct Run {
    site: Site,
    child: Child,
    events: Arc<Mutex<Vec<Value>>>,
    reader: Option<std::thread::JoinHandle<()>>,
    read_up_to: usize,
}

impl Run {
    pub fn say(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// The next event of this type whose JSON holds `words`.
    #[track_caller]
    pub fn next(&mut self, kind: &str, words: &str) -> Value {
        let mut found = None;
        poll(|| {
            let output_ended = self
                .reader
                .as_ref()
                .is_none_or(|reader| reader.is_finished());
            let events = self.events.lock().unwrap();
            let matches =
                |event: &Value| event["type"] == kind && event.to_string().contains(words);
            if let Some(offset) = events[self.read_up_to..].iter().position(matches) {
                self.read_up_to += offset + 1;
                found = Some(events[self.read_up_to - 1].clone());
            }
            found.is_some() || output_ended
        });
        found.unwrap_or_else(|| panic!("no {kind} with {words:?}\n{}", self.transcript()))
    }

    /// Gives an order, and returns its last observation once it is done.
    #[track_caller]
    pub fn order(&mut self, line: &str) -> Value {
        self.say(line);
        let end = self.next("end", "");
        assert_eq!(end["outcome"], "done", "{}", self.transcript());
        let events = self.events.lock().unwrap();
        events
            .iter()
            .rfind(|event| event["type"] == "observation")
            .cloned()
            .unwrap_or_default()
    }

    fn transcript(&self) -> String {
        let events = self.events.lock().unwrap();
        let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
        lines + &std::fs::read_to_string(self.site.path("stderr")).unwrap()
    }

    /// Ends the input, and waits for the exit.
    pub fn finish(mut self) -> Ended {
        self.child.stdin.take();
        self.wait()
    }

    /// Waits for the exit with the input still open.
    pub fn wait(mut self) -> Ended {
        poll(|| self.child.try_wait().unwrap().is_some());
        self.reader.take().unwrap().join().unwrap();
        Ended {
            code: self.child.wait().unwrap().code(),
            transcript: self.transcript(),
            events: self.events.lock().unwrap().clone(),
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub struct Ended {
    pub code: Option<i32>,
    pub events: Vec<Value>,
    /// The events, and then standard error.
    pub transcript: String,
}

impl Ended {
    pub fn all(&self, kind: &str) -> Vec<&Value> {
        self.events
            .iter()
            .filter(|event| event["type"] == kind)
            .collect()
    }

    /// Checks the last task's outcome and its reason, and the exit code that goes with it.
    #[track_caller]
    pub fn assert(&self, outcome: &str, reason: &str) {
        let end = self
            .all("end")
            .pop()
            .unwrap_or_else(|| panic!("no end\n{}", self.transcript));
        let fits = end["outcome"] == outcome
            && end["reason"].as_str().unwrap_or_default().contains(reason);
        assert!(
            fits && self.code == Some((outcome != "done").into()),
            "{:?}\n{}",
            self.code,
            self.transcript
        );
    }
}
