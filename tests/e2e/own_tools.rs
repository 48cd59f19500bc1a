//! Tools that a robot's file defines, through the binary.

use rustix::process::Signal;

use crate::support::*;

const MANUAL: &str = include_str!("../../docs/own-tools.md");

/// `mark` adds a line to `marks`. `linger` does too, and then waits, with two descendants.
const MARKS: &str = r#"
[tools.mark]
description = "Leave a mark."
parameters.n = { type = "integer", default = 1 }
program = ["tee", "-a", "marks"]

[tools.linger]
description = "Leave a mark, and wait the first time."
timeout_s = 600
program = ["sh", "-c", """
cat >> marks
[ -e pids ] && exit
trap '' TERM
sleep 600 & echo $! > new
setsid sleep 600 & echo $! $$ >> new
mv new pids
wait"""]
"#;

fn with_tools(text: &str) -> Site {
    Site::new().with("robot.toml", text)
}

/// The manual's TOML block that holds `words`.
fn from_manual(words: &str) -> &'static str {
    let mut blocks = MANUAL.split("```").filter_map(|b| b.strip_prefix("toml\n"));
    blocks.find(|block| block.contains(words)).unwrap()
}

fn marks(site: &Site) -> usize {
    let marks = std::fs::read_to_string(site.path("marks"));
    marks.unwrap_or_default().lines().count()
}

fn wait_for_family(site: &Site) -> Vec<String> {
    poll(|| site.path("pids").exists());
    let pids = std::fs::read_to_string(site.path("pids")).unwrap();
    let pids: Vec<_> = pids.split_whitespace().map(String::from).collect();
    assert!(pids.len() == 3 && pids.iter().all(|pid| is_alive(pid)));
    pids
}

fn is_alive(pid: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}

#[track_caller]
fn assert_replays(site: &Site) {
    let replay = site.output(&["journal", "replay"]);
    assert!(replay.status.success(), "{replay:?}");
}

fn offered(planner: &Planner) -> Vec<String> {
    let request = planner.requests().remove(0);
    let tools = request["tools"].as_array().unwrap().iter();
    let name = |tool: &Value| tool["function"]["name"].as_str().unwrap().to_owned();
    tools.map(name).collect()
}

fn actions(ended: &Ended) -> Vec<&str> {
    let actions = ended.all("action").into_iter();
    actions
        .map(|event| event["tool"].as_str().unwrap())
        .collect()
}

#[test]
fn the_manuals_add_works_however_the_file_was_saved() {
    let clean = from_manual("[tools.add]");
    assert!(MANUAL.contains("--config robot.toml \"/add a=2 b=3\""));
    let ended = with_tools(clean).simulate(None, &["/add a=2 b=3"]).finish();
    ended.assert("done", "");
    assert_eq!(ended.all("observation")[0]["text"], "5");

    let typed = format!("\u{feff}{clean}timeout_s = 200\nmax_output_bytes = 99.0\n");
    let sum = call("add", json!({"a": -2.25, "b": 1234567.0}));
    let planner = Planner::scripted(&[sum, answer("Done.")]);
    let site = with_tools(&typed.replace('\n', "\r\n"));
    let ended = site.simulate(Some(&planner), &["Add them."]).finish();
    assert_eq!(ended.all("observation")[0]["data"]["result"], 1234564.75);
    assert!(offered(&planner).contains(&"add".into()));
}

#[test]
fn the_manuals_other_definitions_load_and_its_skill_flies() {
    let blocks = [
        "questions =",
        "tools.note",
        "tools.set_light",
        "tools.open_door",
        "tools.lamp",
        "tools.hop",
        "tools.hover",
    ];
    let site = with_tools(&blocks.map(from_manual).join("\n"));
    let mut run = site.simulate(None, &[]);
    run.order("/note text='$(touch hacked); `touch hacked`'");
    run.order("/hop x=4 y=2");
    run.order("/hover seconds=1");
    let ended = run.finish();
    assert_eq!(
        actions(&ended),
        ["note", "hop", "fly", "wait", "return_home", "hover"]
    );
    site.assert_passed_through([4.0, 2.0, 3.0]);
    site.assert_landed_at_home();
    assert_replays(&site);
    let log = std::fs::read_to_string(site.path("inspection.jsonl")).unwrap();
    assert_eq!(
        log,
        "{\"text\":\"$(touch hacked); `touch hacked`\",\"level\":\"info\"}\n"
    );
    assert!(!site.path("hacked").exists());
    assert_eq!(ended.transcript.matches("robot.toml, line").count(), 2);
    assert_eq!(
        ended.transcript.matches("no connection to ROS 2").count(),
        2
    );
}

#[test]
fn a_ground_robot_takes_ros_tools_but_none_on_its_drivers_topics() {
    let drive = "[tools.drive]\ndescription = 'Drive.'\n\
                 ros = { topic = 'cmd_vel', type = 'geometry_msgs/Twist' }\n\
                 [tools.button]\ndescription = 'Read.'\n\
                 ros = { read_topic = 'e_stop', type = 'std_msgs/Bool' }\n";
    let site = with_tools(&format!("{drive}{}", from_manual("tools.lamp")));
    let ended = site
        .spawn(&mut site.run_command(None, &["--sim", "car", "/button"]))
        .finish();
    ended.assert("done", "");
    assert_eq!(ended.all("observation")[0]["data"], json!({"data": false}));
    assert_eq!(ended.transcript.matches("robot.toml, line").count(), 1);
    assert!(
        ended
            .transcript
            .contains("line 3: tools.drive.ros.topic: a driver owns /cmd_vel")
    );
}

#[test]
fn a_broken_definition_is_reported_as_the_manual_shows_and_the_others_work() {
    let broken = from_manual("[tools.add]").replace("a = \"number\"", "a = \"numbr\"");
    let ended = with_tools(&(broken + MARKS))
        .simulate(None, &["/mark"])
        .finish();
    ended.assert("done", "");
    let texts = ended
        .all("status")
        .into_iter()
        .filter_map(|status| status["text"].as_str());
    let reports: Vec<_> = texts.filter(|text| text.contains("numbr")).collect();
    assert!(
        reports.len() == 1 && MANUAL.contains(reports[0]),
        "{reports:?}"
    );
}

#[test]
fn a_program_is_held_to_its_limits_and_sees_no_key_and_no_input_of_leo() {
    let site = with_tools(
        r#"
        [cloud]
        base_url = "http://127.0.0.1:1/v1"
        model = "unused"
        api_key_env = "ROS_CLOUD"
        [tools.env]
        description = "Variables."
        program = ["sh", "-c", "cat; env; sleep 600 &"]
        pass_env = ["MINE"]
        max_output_bytes = 100000
        [tools.slow]
        description = "Slow."
        program = ["sleep", "600"]
        timeout_s = 0.2
        [tools.chatty]
        description = "Long."
        program = ["seq", "100000"]
        max_output_bytes = 8
        [tools.endless]
        description = "Endless."
        program = ["yes"]
        timeout_s = 250
        [tools.list]
        description = "List."
        parameters.path = "string"
        program = ["ls", "{path}"]
        "#,
    );
    let mut command = site.sim_command(None, &[]);
    let secrets = ["OPENAI_API_KEY", "ROS_CLOUD", "ROS_TOKEN", "UNRELATED"];
    command.envs(secrets.map(|name| (name, "hush-hush")));
    let mut run = site.spawn(command.envs([("MINE", "passed"), ("ROS_DISTRO", "jazzy")]));
    let text = run.order("/env")["text"].to_string();
    assert!(text.contains("MINE=passed") && text.contains("ROS_DISTRO=jazzy"));
    assert_eq!(
        run.order("/chatty")["text"],
        "1\n2\n3\n4\n… (cut off at 8 bytes)"
    );
    for (line, cause) in [
        ("/slow", "timed out after 0.2 s"),
        ("/endless", "16 MiB"),
        ("/list path=absent", "ls exited with 2. ls: "),
        ("/list path=--help", "for an option"),
        ("/list", "path is missing"),
    ] {
        run.say(line);
        assert_eq!(run.next("observation", cause)["ok"], false);
        run.next("end", "failed");
    }
    assert!(!run.finish().transcript.contains("hush-hush"));
}

#[test]
fn a_stop_ends_a_program_and_resume_asks_before_it_runs_again() {
    let skill = "[tools.all]\ndescription = 'All.'\n\
                 steps = [{ tool = 'mark' }, { tool = 'linger' }, { tool = 'mark' }]";
    for (reply, outcome, marks_at_end) in [("yes", "done", 4), ("no", "declined", 2)] {
        let site = with_tools(&format!("{MARKS}{skill}"));
        let mut run = site.simulate(None, &["/all"]);
        let family = wait_for_family(&site);
        run.say("stop");
        run.next("observation", "may already have taken effect");
        run.next("end", "stopped");
        poll(|| !family.iter().any(|pid| is_alive(pid)));
        run.say("resume");
        run.next("question", "Run it again?");
        assert_eq!(marks(&site), 2);
        run.say(reply);
        run.finish().assert(outcome, "");
        assert_replays(&site);
        assert_eq!(marks(&site), marks_at_end);
    }
}

#[test]
fn a_question_during_a_stop_may_only_read() {
    let read = "[tools.read]\ndescription = 'Read.'\nprogram = ['echo', '7']\nread_only = true";
    let site = with_tools(&format!("{MARKS}{read}"));
    let both = calls(&[("read", json!({})), ("mark", json!({}))]);
    let planner = Planner::scripted(&[both, answer("Seven.")]);
    let mut run = site.simulate(Some(&planner), &[]);
    run.order("/takeoff");
    run.say("stop and tell me what the gauge shows");
    assert_eq!(run.next("observation", "read")["text"], "7");
    run.next("observation", "the robot is stopped");
    assert_eq!(marks(&site), 0);
}

#[test]
fn a_real_robot_shows_a_skills_motions_as_one_plan() {
    let site = with_tools(from_manual("tools.hop"));
    let aircraft = Aircraft::start(&site, &[]);
    let mut run = aircraft.connect(None, &["/hop x=4 y=2"]);
    let plan = run.next("question", "x=4.0 y=2.0")["text"].to_string();
    assert!(plan.contains("wait 2 s") && plan.contains("home"), "{plan}");
    run.say("no");
    run.finish().assert("declined", "rejected");
    assert!(site.furthest("z") < 0.2);
}

#[test]
fn no_descendant_outlives_a_killed_leo() {
    let site = with_tools(MARKS);
    let run = site.simulate(None, &["/linger"]);
    let family = wait_for_family(&site);
    run.signal(Signal::KILL);
    poll(|| !family.iter().any(|pid| is_alive(pid)));
}

#[test]
fn a_real_robot_asks_unless_a_tool_is_read_only_or_approved_and_a_dry_run_only_reads() {
    let like_mark = |name: &str, flag: &str| {
        format!(
            "[tools.{name}]\ndescription = 'M.'\nprogram = ['tee', '-a', 'marks']\n{flag} = true\n"
        )
    };
    let others = "[tools.alias]\nfunction = 'mark'\n\
                  [tools.skill]\ndescription = 'S.'\nsteps = [{ tool = 'mark', args.n = 7 }]\n";
    let flagged = like_mark("read", "read_only") + &like_mark("approved", "approved");
    let site = with_tools(&format!("{MARKS}{others}{flagged}"));
    let aircraft = Aircraft::start(&site, &[]);
    let planner = Planner::scripted(&[answer("Every call here is direct.")]);

    let mut run = aircraft.connect(Some(&planner), &[]);
    for line in ["/mark n=7", "/alias n=7", "/skill"] {
        run.say(line);
        run.next("question", r#"{\"n\":7}"#);
        run.say("no");
        run.next("end", "declined");
    }
    assert_eq!(marks(&site), 0);
    run.order("/read");
    run.order("/approved");
    run.say("/mark");
    run.next("question", "");
    run.say("yes");
    run.next("end", "done");
    run.finish();
    assert_replays(&site);
    assert_eq!(marks(&site), 3);

    let mut run = aircraft.connect(Some(&planner), &["--dry-run"]);
    for line in ["/mark", "/approved", "/skill", "/read"] {
        run.order(line);
    }
    run.finish();
    assert_eq!(marks(&site), 4);
}

const PATROL: &str = r#"
[tools.patrol]
description = "Out and back."
parameters.far_m = "number"
steps = [
  { tool = "takeoff" },
  { tool = "mark" },
  { tool = "move", args = { direction = "east", distance_m = "{far_m}" } },
  { tool = "mark" },
]
"#;

#[test]
fn a_skill_that_is_stopped_and_resumed_repeats_no_step_and_no_metre() {
    let site = with_tools(&format!("{MARKS}{PATROL}"));
    let planner = Planner::scripted(&[call("patrol", json!({"far_m": 40})), answer("Done.")]);
    let mut run = site.simulate(Some(&planner), &["--sim-speed", "5", "Patrol."]);
    site.wait_for_truth(|truth| position(truth).x > 3.0);
    run.say("stop");
    run.next("end", "stopped");
    run.say("resume");
    let ended = run.finish();
    ended.assert("done", "");
    assert_eq!(
        actions(&ended),
        ["patrol", "takeoff", "mark", "move", "move", "mark"]
    );
    assert_eq!(marks(&site), 2);
    assert!((site.furthest("x") - 40.0).abs() < 0.5);
    assert!(planner.shown(1).contains("Ended at step 3 of 4"));
}

#[test]
fn a_skills_steps_meet_the_gate_and_the_budget() {
    let site = with_tools(&format!("{MARKS}{PATROL}"));
    let ended = site.simulate(None, &["/patrol far_m=9000"]).finish();
    ended.assert("failed", "Refused");
    assert!(marks(&site) == 1 && site.furthest("x") < 1.0);

    let site = with_tools(&format!("budgets.steps = 3\n{MARKS}{PATROL}"));
    let ended = site.simulate(None, &["/patrol far_m=5"]).finish();
    ended.assert("failed", "used up its 3 steps");
    assert!(marks(&site) == 1 && site.furthest("x") < 1.0);

    let brief = "[tools.brief]\ndescription = 'Brief.'\ntimeout_s = 2\n\
                 steps = [{ tool = 'wait', args.seconds = 60 }, { tool = 'mark' }]";
    let site = with_tools(&format!("{MARKS}{brief}"));
    let ended = site.simulate(None, &["/brief"]).finish();
    ended.assert("failed", "the skill is out of time");
    assert_eq!(marks(&site), 0);
}

#[test]
fn safety_follows_the_function_and_not_its_name() {
    let site = with_tools(
        r#"
        [tools]
        land = { name = "alight", enabled = false }
        return_home = { name = "back" }
        forget = { name = "erase" }
        wipe = { function = "forget" }
        tidy = { description = "Tidy.", steps = [{ tool = "wipe", args.id = "person" }] }
        "#,
    );
    let erase = |name| call(name, json!({"id": "person"}));
    let turns = [
        erase("erase"),
        erase("wipe"),
        call("tidy", json!({})),
        call("alight", json!({})),
    ];
    let planner = Planner::scripted(&[&turns[..], &[answer("No.")]].concat());
    let mut run = site.simulate(Some(&planner), &[]);
    run.order("/uav_fly x=3 y=0 z=2");
    run.say("Forget the person, and land.");
    for _ in 0..3 {
        run.next("observation", "only the operator may use");
    }
    run.next("observation", "alight is disabled");
    run.next("end", "failed");
    run.order("land");
    assert_eq!(site.let_pass(0.2)["airborne"], false);
    run.order("/uav_fly x=3 y=0 z=2");
    run.order("return");
    site.let_pass(0.2);
    site.assert_landed_at_home();
    let offered = offered(&planner);
    for name in [
        "land",
        "alight",
        "return_home",
        "forget",
        "erase",
        "wipe",
        "tidy",
    ] {
        assert!(!offered.contains(&name.into()), "{name}");
    }
    assert!(offered.contains(&"back".into()));
}

#[test]
fn a_server_that_never_answers_does_not_keep_the_robot_from_working() {
    let servers = "[mcp.mute]\nprogram = ['sleep', '600']\nwait_s = 0.1\n\
                   [mcp.broken]\nprogram = ['sh', '-c', 'echo No module named x >&2; exit 1']\nwait_s = 120\n";
    let ended = with_tools(&format!("{servers}{MARKS}"))
        .simulate(None, &["/mark"])
        .finish();
    ended.assert("done", "");
    for report in [
        "mute is still starting",
        "line 4: mcp.broken: it exited with 1. No module named x",
    ] {
        assert!(ended.transcript.contains(report), "{}", ended.transcript);
    }
}

#[test]
fn nothing_more_is_done_outside_once_a_pilot_or_a_failsafe_has_the_robot() {
    let skill = "[tools.gauge]\ndescription = 'Slow.'\ntimeout_s = 600\n\
                 program = ['sh', '-c', 'until [ -e read ]; do sleep 0.1; done']\n\
                 [tools.sow]\ndescription = 'Sow.'\n\
                 steps = [{ tool = 'takeoff' }, { tool = 'gauge' }, { tool = 'mark' }]";
    for fault in ["'pilot_takeover'", "'battery'\npercent = 24"] {
        let world = format!("[[fault]]\nat_s = 20\nkind = {fault}");
        let site = with_tools(&format!("{MARKS}{skill}")).with("world.toml", world);
        let mut run = site.simulate(None, &["/sow"]);
        run.next("action", "gauge");
        run.next("safety", "");
        let site = site.with("read", "");
        run.next("observation", "so it was not run");
        assert_eq!((run.finish().code, marks(&site)), (Some(1), 0));
    }
}

#[test]
fn a_tool_cannot_have_a_name_that_is_a_command_when_typed() {
    let site = with_tools(
        r#"
        stop_words = ["whoosh"]
        [tools]
        emergency_stop = { description = "Cut.", program = ["true"] }
        mission = { function = "wait" }
        takeoff = { name = "whoosh" }
        pause = { name = "pause_pump", description = "Pause.", program = ["true"] }
        "#,
    );
    let ended = site.simulate(None, &["/pause_pump"]).finish();
    ended.assert("done", "");
    for (line, id, name) in [
        (4, "emergency_stop", "emergency_stop"),
        (5, "mission", "mission"),
        (6, "takeoff", "whoosh"),
    ] {
        let report = format!("line {line}: tools.{id}: typing /{name} is a command");
        assert!(ended.transcript.contains(&report), "{}", ended.transcript);
    }
}
