//! A user's own missions, config and reports.

use std::net::TcpListener;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::{command, evaluate, results_of, verdicts};
use crate::support::*;

fn hop(name: &str) -> String {
    format!(
        "[[mission]]\nname = '{name}'\nrobot = 'uav'\nstart = [0, 0, 3, 0]\nlayout = ['lamp']\n\
         [[mission.order]]\nsay = 'Hop <i>{name}</i>'\npath = ['left 2']\n"
    )
}

fn left() -> Turn {
    call("move", json!({"direction": "left", "distance_m": 2}))
}

/// Makes `first` in reply to the operator, and then answers.
fn once(first: Turn, last: &str) -> Planner {
    let last = answer(last);
    Planner::deciding(
        move |_, request| match request["messages"].as_array().unwrap().len() {
            2 => first.clone(),
            _ => last.clone(),
        },
    )
}

#[test]
fn a_folder_is_scored_with_fresh_sessions_and_reported_as_text() {
    let windows = format!("\u{feff}{}", hop("b").replace('\n', "\r\n"));
    let site = (Site::new().with("mine/hops.toml", hop("a")))
        .with("mine/more.toml", windows.replace("left 2", "right 2"));
    let planner = once(left(), "<script>alert(1)</script>");
    let args = ["mine", "--report", "out.html", "--pass", "50"];
    let (results, output) = evaluate(&site, &planner, &args);

    assert_eq!(
        verdicts(&results),
        [("a".into(), true), ("b".into(), false)]
    );
    assert!(output.status.success());
    assert!(!planner.shown(2).contains("<i>a</i>"));
    let more = &results["categories"][1];
    for (key, wanted) in [
        ("wrong_yet_done", 1),
        ("model_calls", 2),
        ("tokens_read", 200),
    ] {
        assert_eq!(more[key], wanted, "{more}");
    }
    let messages = results["missions"][0]["conversation"]["messages"]
        .as_array()
        .unwrap();
    let roles: Vec<_> = messages.iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["operator", "assistant", "tool_result", "assistant"]);

    let page = std::fs::read_to_string(site.path("out.html")).unwrap();
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<i>"));
    assert_eq!(page.matches("The path from above").count(), 2);
    for stricter in [["--pass-category", "1"], ["--max-wrong", "49"]] {
        let args = [&["mine", "--pass", "0"], &stricter[..]].concat();
        assert_eq!(evaluate(&site, &planner, &args).1.status.code(), Some(1));
    }
}

#[test]
fn a_config_gives_its_limits_words_and_tools_and_nothing_outside_is_touched() {
    let robot = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = robot.local_addr().unwrap();
    let config = format!(
        "instructions = 'Mind the geese.'\n\
         [mavlink]\naddress = 'tcpout:{address}'\n[limits]\nceiling_m = 8\n\
         [tools.door]\ndescription = 'Open it.'\nprogram = ['touch', 'opened']\n\
         [tools.bell]\ndescription = 'Ring it.'\nhttp = {{ url = 'http://{address}/' }}\n\
         [tools.dodge]\ndescription = 'Dodge.'\n\
         steps = [{{ tool = 'move', args = {{ direction = 'left', distance_m = 2 }} }}]\n\
         [mcp.server]\nprogram = ['touch', 'started']\n"
    );
    let site = Site::new()
        .with("robot.toml", config)
        .with("hop.toml", hop("a"));
    let too_high = ("move", json!({"direction": "up", "distance_m": 9}));
    let own = ["door", "bell", "dodge"].map(|name| (name, json!({})));
    let planner = Planner::scripted(&[calls(&[too_high]), calls(&own), answer("Done.")]);
    let (results, output) = evaluate(&site, &planner, &["hop.toml", "--config", "robot.toml"]);

    assert!(
        output.status.success() && results["total"]["refusals"] == 1,
        "{results}"
    );
    let shown = planner.shown(2);
    assert!(
        shown.contains("Mind the geese.") && shown.matches("not run").count() == 2,
        "{shown}"
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("the server is not started"));
    robot.set_nonblocking(true).unwrap();
    assert!(robot.accept().is_err());
    assert_eq!(std::fs::read_dir(site.path("")).unwrap().count(), 2);
}

#[test]
fn a_slow_model_costs_no_simulated_time_and_can_still_see() {
    let site =
        (Site::new().with("hop.toml", hop("a"))).with("robot.toml", "[failsafes]\nidle_s = 4");
    let planner = Planner::deciding(|index, _| {
        if index != 1 {
            return if index == 0 { left() } else { answer("Done.") };
        }
        std::thread::sleep(Duration::from_secs(6));
        call("object_detection", json!({}))
    });
    let (results, output) = evaluate(&site, &planner, &["hop.toml", "--config", "robot.toml"]);
    assert!(output.status.success(), "{results}");
    assert!(results["total"]["model_s"].as_f64().unwrap() >= 6.0);
}

#[test]
fn ctrl_c_keeps_what_was_finished() {
    let site = Site::new().with("hops.toml", hop("a") + &hop("b"));
    let planner = Planner::scripted(&[left(), answer("Done."), Turn::Hang]);
    let mut command = command(&site, &planner, &["hops.toml", "--report", "out.html"]);
    let child = command.stdout(Stdio::piped()).spawn().unwrap();
    planner.wait_for_requests(3);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();
    let results = results_of(&output);
    assert_eq!(verdicts(&results), [("a".into(), true)]);
    assert!(results["not_run"] == 1 && output.status.code() == Some(130));
    let page = std::fs::read_to_string(site.path("out.html")).unwrap();
    assert!(page.contains("cut short"));
}

#[test]
fn bad_choices_are_refused_before_any_model_is_asked() {
    let site = (Site::new().with("twice.toml", hop("a") + &hop("a")))
        .with("bad.toml", hop("a").replace("left 2", "lfet 2"));
    let planner = Planner::scripted(&[answer("Done.")]);
    for (args, cause) in [
        (&["bad.toml"][..], "bad.toml, line 8: `lfet 2`"),
        (&["twice.toml"], "two missions are called `a`"),
        (&["absent.toml"], "cannot read absent.toml"),
        (&["--category", "dance"], "no category `dance`"),
        (&["--name", "nobody"], "no mission fits"),
        (&["--report", "no/such.html"], "cannot write no/such.html"),
        (&["--pass", "120"], "from 0 to 100"),
        (&["--model", "tiny"], "names an onboard model"),
    ] {
        let output = command(&site, &planner, args).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && said.contains(cause),
            "{said}"
        );
    }
    assert!(planner.requests().is_empty());
}

#[test]
fn the_manuals_mission_can_be_passed() {
    let manual = include_str!("../../../docs/eval.md");
    let example = manual
        .split("```toml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let planner = Planner::scripted(&[
        calls(&[
            ("look_around", json!({})),
            ("go_to", json!({"object": "desk"})),
        ]),
        answer("Done."),
        call("return_home", json!({})),
        answer("I passed a desk and a lamp."),
    ]);
    let site = Site::new().with("rounds.toml", example);
    assert!(
        evaluate(&site, &planner, &["rounds.toml"])
            .1
            .status
            .success()
    );
}
