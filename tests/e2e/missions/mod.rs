//! Mission files: their steps, what ends them, and what may start them.

mod files;
mod starting;
mod steps;

use crate::support::*;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../config/missions");
const MISSION: [&str; 2] = ["--mission", "m.toml"];

fn example(name: &str) -> String {
    std::fs::read_to_string(format!("{EXAMPLES}/{name}.toml")).unwrap()
}

fn site_with(mission: &str) -> Site {
    Site::new().with("m.toml", mission)
}

fn tasks(ended: &Ended) -> Vec<&str> {
    let tasks = ended.all("task").into_iter();
    tasks.map(|task| task["text"].as_str().unwrap()).collect()
}

/// Checks the last word on the mission, and the exit code.
#[track_caller]
fn assert_verdict(ended: &Ended, verdict: &str, code: i32) {
    let statuses = ended.all("status").into_iter();
    let mut texts = statuses.map(|status| status["text"].as_str().unwrap());
    let last = texts.rfind(|text| text.starts_with("Mission "));
    assert!(
        last.is_some_and(|text| text.contains(verdict)) && ended.code == Some(code),
        "{:?}\n{}",
        ended.code,
        ended.transcript
    );
}
