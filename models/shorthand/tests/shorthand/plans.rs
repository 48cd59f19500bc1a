use leo_shorthand::{Pending, Robot, Syllabus, Tools};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use regex::Regex;
use serde_json::{Value, json};

use crate::specs;

fn read(line: &str, pending: &str) -> Result<Value, String> {
    let tools = Tools::new(&specs());
    let pending = Pending(tools.read(pending, &Pending::default())?.calls);
    let calls = tools.read(line, &pending)?.calls;
    Ok(calls
        .iter()
        .map(|call| json!([call.name, call.arguments]))
        .collect())
}

fn allows(line: &str, may_report: bool, may_retry: bool) -> bool {
    let pattern = Tools::new(&specs()).pattern(may_report, may_retry);
    let whole = Regex::new(&format!("^(?:{pattern})$")).unwrap();
    whole.is_match(&format!(" {line}\n"))
}

#[test]
fn calls_are_read_and_written_back_as_the_grammar_has_them() {
    let tools = Tools::new(&specs());
    for (line, name, arguments) in [
        (
            "move forward left -1.5",
            "move",
            json!({"direction": "forward_left", "distance_m": -1.5}),
        ),
        ("move along 30", "move_along", json!({"bearing_deg": 30})),
        ("wait", "wait", json!({})),
        ("wait 4", "wait", json!({"seconds": 4})),
        (
            "go to trash can, beside next to lamp, distance 2",
            "go_to",
            json!({"object": "trash can", "relation": "beside", "next_to": "lamp", "distance_m": 2}),
        ),
        (
            "route points [ 1 2, -3 4] at x -60 15 fast true",
            "route",
            json!({"points": [{"x": 1, "y": 2}, {"x": -3, "y": 4}], "at_x": [-60, 15], "fast": true}),
        ),
        ("recall nearest", "recall", json!({"which": "nearest"})),
        (
            "recall chair, nearest",
            "recall",
            json!({"name": "chair", "which": "nearest"}),
        ),
        (
            "ask operator left, or right?",
            "ask_operator",
            json!({"question": "left, or right?"}),
        ),
    ] {
        assert_eq!(read(line, "report"), Ok(json!([[name, arguments]])));
        let calls = tools.read(line, &Pending::default()).unwrap().calls;
        assert_eq!(tools.write(&calls), line);
        assert!(allows(line, false, false), "{line}");
    }
}

#[test]
fn units_and_arithmetic_are_worked_out() {
    for (amount, distance_m) in [
        ("150 cm", 1.5),
        ("10 ft", 3.048),
        ("7/2", 3.5),
        ("50 cm*3", 1.5),
    ] {
        let line = format!("move left {amount}");
        assert_eq!(
            read(&line, "report").unwrap()[0][1]["distance_m"],
            distance_m
        );
        assert!(allows(&line, false, false), "{line}");
    }
    assert_eq!(read("wait 2 min", "report").unwrap()[0][1]["seconds"], 120);
}

#[test]
fn retry_skip_and_repeat_stand_for_calls() {
    for (line, meant) in [
        ("look around; retry", "look around; go to tv; wait 1"),
        ("wait 5; skip", "wait 5; wait 1"),
        (
            "wait 2; listen; repeat 2; wait",
            "wait 2; listen; wait 2; listen; wait",
        ),
    ] {
        assert_eq!(read(line, "go to tv; wait 1"), read(meant, "report"));
        assert!(allows(line, true, true));
    }
    assert!(!allows("retry", true, false) && !allows("report", false, true));
}

#[test]
fn a_bad_plan_is_an_error_that_names_the_call() {
    for (line, cause) in [
        ("wait; fly 3", "`fly 3` names no tool"),
        (
            "move sideways 3",
            "does not fit move(direction, distance_m)",
        ),
        ("move left 3/0", "does not fit"),
        ("wait 2 cm", "does not fit wait(seconds?)"),
        ("go to tv, distance 1 distance 2", "does not fit"),
        ("wait; repeat 99; repeat 99", "up to 200 calls"),
    ] {
        let error = read(line, "report").unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn whatever_is_read_means_the_same_once_written() {
    const PARTS: [&str; 22] = [
        "move", "along", "left", "forward", "go to", "route", "points", "[", "]", ",", ";", "-",
        "1", "2.5", "cm", "/", "recall", "wait", "é", "next to", "above", "repeat",
    ];
    let (tools, mut random) = (
        Tools::new(&specs()),
        rand_chacha::ChaCha8Rng::seed_from_u64(1),
    );
    let mut read_count = 0;
    for _ in 0..20_000 {
        let parts = (0..random.random_range(1..7)).map(|_| *PARTS.choose(&mut random).unwrap());
        let line = Vec::from_iter(parts).join(" ");
        if let Ok(plan) = tools.read(&line, &Pending::default())
            && !plan.calls.is_empty()
        {
            let again = tools.read(&tools.write(&plan.calls), &Pending::default());
            assert_eq!(again, Ok(plan), "{line}");
            read_count += 1;
        }
    }
    assert!(read_count > 500, "{read_count}");
}

#[test]
fn a_syllabus_finds_its_robot_and_says_how_the_tools_differ() {
    let robot = |name: &str, tools: &[_]| Robot {
        name: name.into(),
        tools: tools.to_vec(),
    };
    let all = specs();
    let json = serde_json::to_vec(&Syllabus::new(vec![
        robot("few", &all[..2]),
        robot("many", &all[1..]),
    ]));
    let syllabus = Syllabus::from_json(&json.unwrap()).unwrap();
    assert_eq!(syllabus.robot_with(&all[1..]).mismatch(&all[1..]), None);

    let mut offered = all[..all.len() - 1].to_vec();
    offered[1].description = "Worded otherwise, which a taught model never reads.".into();
    offered[2].parameters["required"] = json!(["seconds"]);
    let robot = syllabus.robot_with(&offered);
    assert_eq!(robot.name, "many");
    assert_eq!(
        robot.mismatch(&offered).unwrap(),
        "It will not use move. It was taught other arguments for wait. It cannot do orders that \
         need ask_operator."
    );
}

#[test]
fn format_1_opens_and_a_newer_one_is_refused() {
    let json = r#"{"format":1,"robots":[{"name":"drone","tools":[
        {"name":"land","description":"Land.","parameters":{"type":"object"},"news":"none"}]}]}"#;
    assert_eq!(
        Syllabus::from_json(json.as_bytes())
            .unwrap()
            .robot_with(&[])
            .name,
        "drone"
    );
    for (json, cause) in [
        (r#"{"format":2}"#, "newer leo"),
        (r#"{"format":1,"robots":[]}"#, "no robot"),
        ("{", "damaged"),
    ] {
        assert!(
            Syllabus::from_json(json.as_bytes())
                .unwrap_err()
                .contains(cause)
        );
    }
}
