//! `leo import`, on folders in LEO-RobotAgent's format.

use crate::support::*;

const TOOLS: &str = r#"{
  "tools": [
    {"activation": true, "name": "go there", "func": "uav_fly", "description": "Fly to \"x, y, z\"."},
    {"activation": 1, "name": "hop", "func": "uav_fly", "description": "飞到那里。"},
    {"activation": false, "name": "object_detection", "func": "object_detection", "description": "As text."},
    {"activation": true, "name": "object_detection_json", "func": "object_detection_json", "description": "As data."},
    {"activation": false, "name": "vlm", "func": "vlm", "description": "Describe."},
    {"activation": false, "name": "dog_run", "func": "dog_run", "description": "Walk."},
    {"activation": true, "name": "car_run", "func": "car_run", "description": "Drive."},
    {"activation": true, "name": "land", "func": "speak", "description": "Say it."},
    {"activation": "false", "name": "listen", "func": "listen", "description": "Hear."},
    {"activation": true, "name": "sum", "func": "add", "description": "Add."},
    {"activation": true, "name": "halt", "func": "uav_fly"}
  ]
}
"#;
const QUESTIONS: &str =
    r#"{"question": [{"text": "Look around.\nThen 'land'."}, {"txt": "Oops."}]}"#;
const SERVICES: &str = r#"{"buttons": [
  {"label": "Bridge", "cmd": "roslaunch bridge bridge.launch", "args": "port:=9000"},
  {"label": "Bridge", "cmd": "cd && ./bridge"}
]}
"#;

fn folder(save: impl Fn(&str) -> String) -> Site {
    Site::new()
        .with("old/tools.json", save(TOOLS))
        .with("old/questions.json", save(QUESTIONS))
        .with("old/service.json", save(SERVICES))
        .with("old/vision_device.txt", save("uav\n"))
}

/// What it printed, and what it wrote.
fn import(site: &Site) -> (String, String) {
    let output = site.output(&["import", "old"]);
    assert!(output.status.success(), "{output:?}");
    let written = std::fs::read_to_string(site.path("robot.toml")).unwrap();
    (String::from_utf8(output.stdout).unwrap(), written)
}

#[test]
fn an_imported_folder_flies_and_what_was_left_out_is_listed() {
    let site = folder(str::to_owned);
    let (printed, written) = import(&site);
    for remark in [
        "row 3: it is object_detection in leo",
        "row 7: car_run is for a car",
        "row 8: the name \"land\"",
        "row 9: \"activation\" is \"false\"",
        "row 10: leo has no function \"add\"",
        "row 11: it cannot have the name \"halt\", as typing it stops",
        "questions.json, row 2: it has no \"text\"",
        "need ROS 1",
        "leo run --sim uav --config robot.toml",
    ] {
        assert!(printed.contains(remark), "{remark}\n{printed}");
    }
    let file: toml::Table = written.parse().unwrap();
    assert_eq!(
        file["questions"][0].as_str(),
        Some("Look around.\nThen 'land'.")
    );
    let line = |name: &str| file["commands"][name]["run"].as_str().unwrap();
    assert_eq!(line("Bridge"), "roslaunch bridge bridge.launch port:=9000");
    assert_eq!(line("Bridge 2"), "cd && ./bridge");

    let fly = call("go_there", json!({"x": 2, "y": 1, "z": 2}));
    let planner = Planner::scripted(&[fly, answer("There.")]);
    let ended = site.simulate(Some(&planner), &["Go."]).finish();
    ended.assert("done", "");
    assert!(
        !ended.transcript.contains("robot.toml"),
        "{}",
        ended.transcript
    );
    site.assert_passed_through([2.0, 1.0, 2.0]);
    let request = planner.requests().remove(0);
    let description = |name: &str| {
        let mut tools = request["tools"].as_array().unwrap().iter();
        let tool = tools.find(|tool| tool["function"]["name"] == name)?;
        tool["function"]["description"].as_str()
    };
    assert_eq!(description("hop"), Some("飞到那里。"));
    assert_eq!(description("object_detection"), Some("As data."));
    assert_eq!(description("land"), Some("Land here."));
    assert_eq!(["uav_fly", "vlm", "listen"].map(description), [None; 3]);
}

#[test]
fn files_saved_on_windows_give_the_same_result() {
    let on_windows = |text: &str| {
        let text = text.replace('\n', "\r\n").replace(": 1,", ": 1.0,");
        format!("\u{feff}{text}")
    };
    assert_eq!(import(&folder(on_windows)), import(&folder(str::to_owned)));
}

#[test]
fn nothing_is_overwritten_and_nothing_is_made_from_a_bad_folder() {
    let good = || folder(str::to_owned);
    for (site, cause) in [
        (good().with("robot.toml", "# mine"), "robot.toml exists"),
        (
            good().with("old/tools.json", "{\n\"tools\": [,]}"),
            "tools.json: expected value at line 2",
        ),
        (
            good().with("old/service.json", "[]"),
            "no list called \"buttons\"",
        ),
        (good().with("old/questions.json", b"\xff\xfe{\0"), "UTF-8"),
        (Site::new().with("old/notes.txt", ""), "has none of"),
        (Site::new(), "cannot read the folder"),
    ] {
        let before = std::fs::read(site.path("robot.toml")).ok();
        let output = site.output(&["import", "old"]);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && said.contains(cause),
            "{said}"
        );
        assert_eq!(std::fs::read(site.path("robot.toml")).ok(), before);
    }
}
