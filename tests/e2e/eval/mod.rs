//! `leo eval`.

mod command;
mod planner;
mod sitl;
mod suite;

use std::process::{Command, Output, Stdio};

use crate::support::*;

fn command(site: &Site, planner: &Planner, args: &[&str]) -> Command {
    let mut command = site.command(env!("CARGO_BIN_EXE_leo"));
    command
        .args(["eval", "--json", "--planner", "cloud"])
        .args(args)
        .env("OPENAI_BASE_URL", planner.url())
        .env("OPENAI_MODEL", "scripted")
        .stdin(Stdio::null());
    command
}

fn results_of(output: &Output) -> Value {
    let said = String::from_utf8_lossy(&output.stderr);
    eprintln!("{said}");
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{said}"))
}

fn evaluate(site: &Site, planner: &Planner, args: &[&str]) -> (Value, Output) {
    let output = command(site, planner, args).output().unwrap();
    (results_of(&output), output)
}

fn verdicts(results: &Value) -> Vec<(String, bool)> {
    let missions = results["missions"].as_array().unwrap().iter();
    let verdict = |m: &Value| (m["name"].as_str().unwrap().into(), m["passed"] == true);
    missions.map(verdict).collect()
}
