use leo_planner::ToolSpec;
use leo_shorthand::Tools;
use regex::Regex;

use super::{site_with_new_tool, teach};
use crate::support::*;

/// Each lesson's pieces, with whether the model is to write them.
fn lessons(site: &Site) -> Vec<Vec<(String, bool)>> {
    let file = std::fs::read_to_string(site.path("course/lessons.jsonl")).unwrap();
    let pieces = |line| serde_json::from_str::<Value>(line).unwrap()["pieces"].take();
    (file
        .lines()
        .map(|line| serde_json::from_value(pieces(line)).unwrap()))
    .collect()
}

fn texts(site: &Site) -> Vec<String> {
    let text = |pieces: Vec<(String, bool)>| pieces.into_iter().map(|piece| piece.0).collect();
    lessons(site).into_iter().map(text).collect()
}

#[test]
fn lessons_hold_the_users_tool_and_real_recoveries_and_fit_the_grammar() {
    let site = site_with_new_tool();
    let args = [
        "--config",
        "robot.toml",
        "--robot",
        "uav",
        "--lessons",
        "900",
        "--missions",
        "25",
    ];
    teach(&site, &[&args[..], &["beacon.txt"]].concat());
    let texts = texts(&site);
    for wanted in [
        "=> beacon red",
        "is known => look around; retry",
        "=> decline that is",
    ] {
        assert!(texts.iter().any(|text| text.contains(wanted)), "{wanted}");
    }
    assert!(
        !site.path("beacon.log").exists(),
        "a user's tool was really run"
    );

    let syllabus = std::fs::read(site.path("course/leo.json")).unwrap();
    let tools = serde_json::from_slice::<Value>(&syllabus).unwrap()["robots"][0]["tools"].take();
    let tools: Vec<ToolSpec> = serde_json::from_value(tools).unwrap();
    let grammar = Regex::new(&format!("^(?:{})$", Tools::new(&tools).pattern(true, true))).unwrap();
    for (reply, _) in lessons(&site).iter().flatten().filter(|piece| piece.1) {
        assert!(grammar.is_match(reply), "{reply:?} could never be written");
    }
    for file in [
        "train.py",
        "requirements.txt",
        "tiny-adapter/adapter_model.safetensors",
    ] {
        assert!(site.path("course").join(file).is_file(), "{file}");
    }
}

#[test]
fn every_built_in_line_is_a_plan_for_some_robot() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../config/lessons");
    let files = std::fs::read_dir(folder)
        .unwrap()
        .map(|file| file.unwrap().path());
    let files =
        Vec::from_iter(files.filter(|file| file.extension().is_some_and(|end| end == "txt")));
    let mut args = vec!["--lessons", "1", "--missions", "0"];
    args.extend(files.iter().map(|file| file.to_str().unwrap()));
    // Files that are named are checked line by line.
    teach(&Site::new(), &args);
}

#[test]
fn what_a_cloud_model_did_becomes_a_lesson_unless_it_worked_figures_out() {
    let cloud = Planner::scripted(&[
        call("move", json!({"direction": "up", "distance_m": 4})),
        call("face", json!({"direction": "north"})),
        answer("On watch."),
        call("uav_fly", json!({"x": 1.7, "y": 2.2, "z": 4})),
        answer("There."),
        call("move", json!({"direction": "up", "distance_m": 900})),
        answer("It is too high."),
    ]);
    let site = Site::new();
    let mut run = site.simulate(Some(&cloud), &[]);
    run.order("Take up the {night} watch");
    run.order("Go a little way into the yard");
    run.say("Go to the moon");
    run.next("end", "failed");
    run.finish();

    teach(
        &site,
        &[
            "--journal",
            "1",
            "--robot",
            "uav",
            "--lessons",
            "20",
            "--missions",
            "0",
        ],
    );
    let texts = texts(&site).concat();
    assert!(
        texts.contains("watch => move up 4; face north\n"),
        "{texts}"
    );
    assert!(
        !texts.contains("fly 1.7") && !texts.contains("up 900"),
        "{texts}"
    );
}

#[test]
fn bad_input_is_named_and_nothing_is_overwritten() {
    let site = site_with_new_tool().with("trained/adapter/leo.json", "kept");
    for (args, cause) in [
        (&["--out", "trained"][..], "trained is not empty"),
        (&["--out", "new", "absent.txt"], "cannot read absent.txt"),
        (
            &[
                "--out",
                "new",
                "--lessons",
                "1",
                "--robot",
                "uav",
                "beacon.txt",
            ],
            "beacon.txt, line 1: `beacon",
        ),
        (&["--out", "new", "--journal", "7"], "7"),
    ] {
        let output = site.output(&[&["teach"], args].concat());
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && said.contains(cause),
            "{said}"
        );
    }
    assert_eq!(
        std::fs::read(site.path("trained/adapter/leo.json")).unwrap(),
        b"kept"
    );
}
