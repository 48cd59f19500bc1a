use super::*;

const FENCED: &str = "[limits]\nceiling_m = 10";
const OUT_AND_ON: &str = r#"
on_failure = "land"
[[step]]
task = "/uav_fly x=40 y=0 z=3"
retries = 3
fallback = ["/uav_fly x=0 y=-9 z=3"]
[[step]]
task = "/uav_fly x=0 y=9 z=3"
"#;

#[test]
fn the_square_is_flown_with_no_model_and_no_input_and_replays_the_same() {
    let site = site_with(&example("square"));
    let ended = site.simulate(None, &MISSION).finish();
    assert_verdict(&ended, "is done", 0);
    for corner in [[6.0, 0.0, 3.0], [6.0, 6.0, 3.0], [0.0, 6.0, 3.0]] {
        site.assert_passed_through(corner);
    }
    site.assert_landed_at_home();
    assert!(ended.transcript.contains("Planner: none"));
    assert!(ended.all("task").iter().all(|t| t["by"] == "mission m"));

    let shown = String::from_utf8(site.output(&["journal", "show"]).stdout).unwrap();
    assert!(
        shown.contains("[mission m] /uav_fly x=6 y=6 z=3"),
        "{shown}"
    );
    let replay = site.output(&["journal", "replay"]);
    assert!(replay.status.success(), "{replay:?}");
}

#[test]
fn steps_in_plain_language_go_to_the_planner() {
    let site = site_with(&example("inspect"));
    let planner = Planner::scripted(&[
        call("look_around", json!({})),
        answer("A bin, among other things."),
        call("go_to", json!({"object": "bin"})),
        answer("I am there."),
    ]);
    let args = ["--mission", "m.toml", "--world", "room"];
    assert_verdict(&site.simulate(Some(&planner), &args).finish(), "is done", 0);
    assert!(planner.shown(2).contains("Fly to the bin."));
    assert!(site.truth().iter().any(|line| position(line).x < -3.0));
    site.assert_landed_at_home();
}

#[test]
fn a_car_patrols_and_its_report_has_no_altitude() {
    let site = site_with(&example("patrol"));
    let mut command = site.run_command(None, &MISSION);
    command.args([
        "--sim",
        "car",
        "--sim-speed",
        "20",
        "--truth",
        "truth.jsonl",
    ]);
    assert_verdict(&site.spawn(&mut command).finish(), "is done", 0);
    let last = site.latest_truth().unwrap();
    site.assert_passed_through([2.0, 2.0, position(&last).z]);
    assert!(position(&last).truncate().length() < 0.3 && last["collisions"] == 0);

    assert!(
        site.output(&["journal", "export", "-o", "r.html"])
            .status
            .success()
    );
    let report = std::fs::read_to_string(site.path("r.html")).unwrap();
    assert!(report.contains("Path from above") && report.contains("by mission m"));
    assert!(!report.contains("Altitude") && !report.contains("Highest"));
}

#[test]
fn a_failed_step_is_retried_then_replaced_or_passed_over() {
    let mission = r#"
        [[step]]
        task = "/uav_fly x=0 y=0 z=50"
        retries = 2
        fallback = ["/uav_fly x=0 y=0 z=4", "/uav_fly x=3 y=0 z=4"]
        [[step]]
        task = "/uav_fly x=3 y=0 z=60"
        on_failure = "carry_on"
        [[step]]
        task = "/uav_fly x=3 y=3 z=4"
    "#;
    let site = site_with(mission).with("robot.toml", FENCED);
    let ended = site.simulate(None, &MISSION).finish();
    assert_verdict(&ended, "without step 2", 1);
    let ends = ended.all("end");
    let outcomes: Vec<_> = ends.iter().map(|end| end["outcome"] == "done").collect();
    assert_eq!(outcomes, [false, false, false, true, true, false, true]);
    site.assert_passed_through([3.0, 3.0, 4.0]);
    assert!(site.furthest("z") < 5.0);
}

#[test]
fn on_failure_stops_returns_or_lands_but_never_takes_off() {
    let too_high =
        "[[step]]\ntask = '/uav_fly x=5 y=0 z=50'\n[[step]]\ntask = '/uav_fly x=5 y=9 z=2'";
    let out = "[[step]]\ntask = '/uav_fly x=5 y=0 z=2'";
    for (choice, first, last_task, x) in [
        ("stop", out, "/uav_fly x=5 y=0 z=50", 0.0),
        ("return", out, "return", 0.0),
        ("land", out, "land", 5.0),
        ("return", "", "/uav_fly x=5 y=0 z=50", 0.0),
    ] {
        let mission = format!("on_failure = '{choice}'\n{first}\n{too_high}");
        let site = site_with(&mission).with("robot.toml", FENCED);
        let ended = site.simulate(None, &MISSION).finish();
        assert_verdict(&ended, "failed", 1);
        assert_eq!(tasks(&ended).pop(), Some(last_task));
        let last = site.latest_truth().unwrap();
        assert!(
            position(&last).distance(DVec3::X * x) < 0.4,
            "{choice}: {last}"
        );
        assert!(site.furthest("y") < 1.0);
        assert_eq!(site.furthest("z") > 1.0, !first.is_empty());
    }
}

#[test]
fn a_stop_or_any_other_line_ends_it_and_resume_does_not_restart_it() {
    for (line, verdict) in [("stop", "stopped it"), ("/wait seconds=1", "another order")] {
        let site = site_with(OUT_AND_ON);
        let mut run = site.simulate(None, &["--mission", "m.toml", "--sim-speed", "4"]);
        site.wait_for_truth(|truth| position(truth).x > 2.0);
        run.say(line);
        run.next("status", "NOT done");
        if line == "stop" {
            run.next("safety", "Stopped at");
            assert_eq!(site.let_pass(2.0)["airborne"], true);
            run.say("resume");
        }
        let ended = run.wait();
        assert_verdict(&ended, verdict, 1);
        let steps = ended
            .all("task")
            .into_iter()
            .filter(|t| t["by"].is_string());
        assert_eq!(steps.count(), 1, "{}", ended.transcript);
        site.assert_landed_at_home();
    }
}

#[test]
fn a_failsafe_or_the_pilot_ends_it_with_no_retry_fallback_or_landing_of_its_own() {
    for (fault, verdict) in [
        ("kind = 'battery'\npercent = 24", "battery_low"),
        ("kind = 'position_stale'\nseconds = 2", "position_stale"),
        ("kind = 'pilot_takeover'", "pilot took over"),
    ] {
        let site =
            site_with(OUT_AND_ON).with("world.toml", format!("[[fault]]\nat_s = 14\n{fault}"));
        let ended = site.simulate(None, &MISSION).finish();
        assert_verdict(&ended, verdict, 1);
        assert_eq!(tasks(&ended).len(), 1, "{}", ended.transcript);
    }
}

#[test]
fn a_battery_swap_in_a_pause_on_the_ground_ends_it() {
    let mission =
        "[[step]]\ntask = '/wait seconds=60'\non_failure = 'carry_on'\n[[step]]\ntask = '/takeoff'";
    let world = "[[fault]]\nat_s = 20\nkind = 'link_loss'\nseconds = 10";
    let site = site_with(mission).with("world.toml", world);
    assert_verdict(&site.simulate(None, &MISSION).finish(), "fell silent", 1);
    assert!(site.furthest("z") < 0.1);
}

#[test]
fn a_declined_step_is_not_tried_again() {
    let site = site_with("[[step]]\ntask = 'buzz the crowd'\nretries = 2\nfallback = ['/takeoff']");
    let planner = Planner::scripted(&[call("decline", json!({"reason": "It is unsafe."}))]);
    let ended = site.simulate(Some(&planner), &MISSION).finish();
    assert_verdict(&ended, "It is unsafe.", 1);
    assert_eq!((planner.requests().len(), tasks(&ended).len()), (1, 1));
}
