//! Switching between the cloud and the real `tiny`, untaught, and who gets to see what.
//!
//! Which planner has a task in each case is tested in agent/mission/tests/mission/relay.rs,
//! and the taught `tiny` in teach/taught.rs.

#[allow(dead_code, clippy::duplicate_mod)]
#[path = "../../models/detect/tests/support/mod.rs"]
mod checkpoint;

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

/// So few that `tiny` reads them in a moment. The first ends in a call that fails.
const EXAMPLES: &str = "\
order: Survey the yard
call: move(up, 3); move(east, 2); fly_pattern(square, 0)

order: Go 900 meters west
call: move(west, 900)

order: Go 3 meters north
call: move(north, 3)
done: Arrived.
answer: Arrived.
";

fn cloud_table(cloud: &Planner) -> String {
    format!("[cloud]\nbase_url = '{}'\nmodel = 'big'\n", cloud.url())
}

fn site_with_tiny(config: &str) -> Site {
    let site = Site::new()
        .with("prompts/tiny-examples.txt", EXAMPLES)
        .with(
            "robot.toml",
            format!("prompts = 'prompts'\nmodel.adapter = 'none'\n{config}"),
        );
    assert!(site.output(&["models", "pull", "tiny"]).status.success());
    site
}

/// Relative, so that making it twice shows.
fn east(distance_m: f64) -> Turn {
    call(
        "move",
        json!({"direction": "east", "distance_m": distance_m}),
    )
}

fn field_of<'a>(ended: &'a Ended, kind: &str, field: &str) -> Vec<&'a str> {
    let events = ended.all(kind).into_iter();
    events.map(|event| event[field].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_truly_at(site: &Site, [x, y]: [f64; 2]) {
    let truth = site.let_pass(0.3);
    assert!(
        position(&truth).truncate().distance([x, y].into()) < 0.5,
        "{truth}"
    );
}

#[track_caller]
fn assert_replays(site: &Site) {
    let replay = site.output(&["journal", "replay"]);
    assert!(replay.status.success(), "{replay:?}");
}

#[test]
fn the_cloud_finishes_what_tiny_cannot_but_is_not_asked_about_a_refusal() {
    let cloud = Planner::scripted(&[east(4.0), answer("Surveyed.")]);
    let site = site_with_tiny(&cloud_table(&cloud));
    let mut run = site.simulate(None, &["--model", "tiny"]);
    run.order("Survey the yard");
    assert_truly_at(&site, [6.0, 0.0]);
    for step in ["Survey the yard", "Arrived at", "size_m must be"] {
        assert!(cloud.shown(0).contains(step), "{}", cloud.shown(0));
    }

    run.say("Go 900 meters west");
    run.next("observation", "Refused");
    assert_eq!(run.next("end", "")["outcome"], "failed");
    let ended = run.finish();
    assert_eq!(cloud.requests().len(), 2);
    assert_eq!(field_of(&ended, "planner", "name"), ["big", "tiny"]);
    assert_eq!(
        field_of(&ended, "action", "tool"),
        ["move", "move", "fly_pattern", "move", "move"]
    );
    assert_replays(&site);
}

#[test]
fn tiny_covers_an_outage_and_the_cloud_comes_back() {
    let is_back = Arc::new(AtomicBool::new(false));
    let switch = is_back.clone();
    let cloud = Planner::deciding(move |index, _| match index {
        0 => east(4.0),
        _ if is_back.load(Ordering::Relaxed) => answer("Back."),
        _ => Turn::Hang,
    });
    let site = site_with_tiny(&cloud_table(&cloud));
    let mut run = site.simulate(None, &["--planner", "cloud", "--model", "tiny"]);
    run.order("Go 4 meters east");
    assert_truly_at(&site, [4.0, 0.0]);
    run.order("Go 3 meters north");
    assert_truly_at(&site, [4.0, 3.0]);

    switch.store(true, Ordering::Relaxed);
    poll(|| {
        // Refused, so that it changes nothing while `tiny` still takes the orders.
        run.say("Go 900 meters west");
        run.next("end", "")["outcome"] == "done"
    });
    assert_truly_at(&site, [4.0, 3.0]);
    let ended = run.finish();
    let names = field_of(&ended, "planner", "name");
    assert_eq!((names[0], names[names.len() - 1]), ("tiny", "big"));
    assert!(field_of(&ended, "planner", "reason")[0].contains("was silent"));
    assert!(ended.transcript.contains("tiny can only report"));
    assert_replays(&site);
}

#[test]
fn the_cloud_takes_over_from_a_model_that_is_late_or_cannot_be_loaded() {
    for (model, reason) in [
        ("tiny", "tiny failed: it missed its deadline of 0.001 s"),
        ("broken.gguf", "broken.gguf cannot be used"),
    ] {
        let cloud = Planner::scripted(&[Turn::Status(503), east(4.0), answer("There.")]);
        let config = format!("model.deadline_s = 0.001\n{}", cloud_table(&cloud));
        let site = site_with_tiny(&config).with("broken.gguf", "GGUF");
        let ended = site.simulate(None, &["--model", model, "Go east"]).finish();
        ended.assert("done", "");
        let reasons = field_of(&ended, "planner", "reason");
        assert!(
            reasons[0].contains(reason) && reasons[1].contains("trying again"),
            "{reasons:?}"
        );
        assert!((site.furthest("x") - 4.0).abs() < 0.5);
    }
}

#[test]
fn a_providers_refusal_declines_the_task_and_replays_so() {
    let cloud = Planner::scripted(&[Turn::Message(json!({"refusal": "Not this."}))]);
    let site = site_with_tiny(&cloud_table(&cloud));
    let ended = site
        .simulate(None, &["--planner", "cloud", "Go 3 meters north"])
        .finish();
    ended.assert("declined", "Not this.");
    assert!(ended.all("planner").is_empty() && cloud.requests().len() == 1);
    assert_replays(&site);
}

#[test]
fn a_real_robot_gets_no_weaker_model_unasked() {
    let cloud = Planner::scripted(&[Turn::Status(500)]);
    let site = site_with_tiny(&cloud_table(&cloud));
    let aircraft = Aircraft::start(&site, &[]);
    let run = aircraft.connect(None, &["--planner", "cloud", "--yes", "Go 3 meters north"]);
    assert!(!run.finish().transcript.contains("tiny"));
    assert_eq!(cloud.requests().len(), 3);
}

#[test]
fn nothing_is_sent_unless_a_cloud_was_chosen() {
    let cloud = Planner::scripted(&[answer("Hello.")]);
    let table = cloud_table(&cloud);
    for (config, args, requests) in [
        ("", &[][..], 0),
        (&table, &["--planner", "local"], 0),
        (&table, &["--offline"], 0),
        ("", &["--planner", "local-first"], 1),
    ] {
        let site = Site::new()
            .with("robot.toml", config)
            .with("broken.gguf", "GGUF");
        let mut command =
            site.sim_command(None, &[args, &["--model", "broken.gguf", "hello"]].concat());
        command.env("OPENAI_BASE_URL", cloud.url());
        command.envs([("OPENAI_API_KEY", "sk-unasked"), ("OPENAI_MODEL", "big")]);
        site.spawn(&mut command).finish();
        assert_eq!(cloud.requests().len(), requests, "{args:?}");
    }
}

#[test]
fn keys_reach_no_log_event_file_or_child() {
    const KEYS: [&str; 3] = ["sk-planner-key", "sk-vision-key", "sk-key-in-query"];
    const CHILDREN: [&str; 4] = ["ffmpeg", "espeak-ng", "aplay", "own-tool"];
    let cloud = Planner::scripted(&[
        Turn::Status(500),
        calls(&[("speak", json!({"text": KEYS[0]})), ("own", json!({}))]),
        answer(&format!("They are {} and {}.", KEYS[0], KEYS[2])),
    ]);
    let config = format!(
        "[cloud]\nbase_url = '{url}?key={}'\nmodel = 'big'\napi_key_env = 'MINE'
        [vlm]\nbase_url = '{url}'\nmodel = 'eye'\napi_key_env = 'OTHER'
        [camera]\nsource = '/dev/video99'\nfov_deg = 90
        [detector]\nmodel = 'spotter.pt'\ninput_size_px = 64
        [tools.own]\ndescription = 'Mine.'\nprogram = ['own-tool']\nread_only = true",
        KEYS[2],
        url = cloud.url(),
    );
    let site = Site::new().with("robot.toml", config);
    checkpoint::save_colour_spotter(&site.path("spotter.pt"));
    // Each stand-in notes its variables. That for espeak-ng also writes the sound file it is given.
    let script = "#!/bin/sh\nenv > \"$0.env\"\n[ \"$4\" != -w ] || env > \"$5\"\n";
    for name in CHILDREN.map(|name| format!("bin/{name}")) {
        let path = site.clone().with(&name, script).path(&name);
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let aircraft = Aircraft::start(&site, &[]);
    let args = ["--mavlink", &aircraft.address, "--planner", "cloud", "talk"];
    let mut command = site.run_command(None, &args);
    command.env(
        "PATH",
        format!("{}:/usr/bin:/bin", site.path("bin").display()),
    );
    command.env("HF_HUB_CACHE", site.path("no-models"));
    command.envs([("MINE", KEYS[0]), ("OTHER", KEYS[1]), ("LEO_LOG", "trace")]);
    let ended = site.spawn(&mut command).finish();
    ended.assert("done", "");
    assert!(ended.transcript.contains("TRACE") && ended.transcript.contains("are [hidden] and"));

    let read = |name: &str| std::fs::read_to_string(site.path(name)).unwrap();
    let mut seen = CHILDREN
        .map(|name| read(&format!("bin/{name}.env")))
        .concat();
    seen += &ended.transcript;
    seen += &format!(
        "{:?}",
        leo_journal::open(&site.path("journals"), None).unwrap()
    );
    let robots = std::fs::read_dir(site.path("robots")).unwrap().flatten();
    for file in robots.flat_map(|robot| std::fs::read_dir(robot.path()).unwrap().flatten()) {
        seen += &std::fs::read_to_string(file.path()).unwrap_or_default();
    }
    for key in KEYS {
        assert!(!seen.contains(key), "{key} got out");
    }
}
