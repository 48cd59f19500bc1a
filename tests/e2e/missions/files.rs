use super::*;

#[test]
fn a_byte_order_mark_windows_line_ends_and_other_spellings_of_numbers_change_nothing() {
    let clean = "[[step]]\ntool = 'uav_fly'\nargs = { x = 3, y = 0, z = 200 }\nretries = 1\n\
                 fallback = ['/uav_fly x=3 y=0 z=2']\n";
    let variants = [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace("= 3", "= 3.0").replace("= 1", "= 1.0"),
    ];
    for mission in variants {
        let site = site_with(&mission);
        let ended = site.simulate(None, &MISSION).finish();
        assert_verdict(&ended, "is done", 0);
        let too_high = "/uav_fly x=3 y=0 z=200";
        assert_eq!(tasks(&ended), [too_high, too_high, "/uav_fly x=3 y=0 z=2"]);
        site.assert_passed_through([3.0, 0.0, 2.0]);
    }
}

#[test]
fn a_mistake_anywhere_is_named_with_its_line_before_anything_moves() {
    let too_many = "[[step]]\ntask = 'land'\n".repeat(2000);
    for (rest, complaints) in [
        ("task = '/uav_flie x=1'", &["line 4", "uav_flie"][..]),
        (
            "tool = 'uav_fly'\nargs = { x = 1, z = 2 }",
            &["line 4", "`y`"],
        ),
        (
            "tool = 'wait'\nargs = { seconds = nan }",
            &["line 3", "NaN"],
        ),
        ("task = '/forget id=bin'", &["line 4", "only the operator"]),
        ("task = 'land'\nretries = 1.5", &["line 5", "whole number"]),
        (
            "task = 'land'\non_failure = 'retrun'",
            &["line 5", "carry_on"],
        ),
        ("task = 'land'\nretry = 2", &["line 5", "retries"]),
        ("task = 'land'\ntool = 'land'", &["line 3", "either"]),
        ("task = ' '", &["line 3", "empty"]),
        ("task = '/a'\nfallback = [\n'/b']", &["line 4", "line 6"]),
        (&format!("task = 'land'\n{too_many}"), &["more than 2000"]),
    ] {
        let mission = format!("[[step]]\ntask = '/takeoff'\n[[step]]\n{rest}");
        let site = site_with(&format!("\u{feff}{}", mission.replace('\n', "\r\n")));
        let ended = site.simulate(None, &MISSION).finish();
        let is_named = complaints.iter().all(|c| ended.transcript.contains(c));
        assert!(ended.code == Some(2) && is_named, "{}", ended.transcript);
        assert!(tasks(&ended).is_empty());
    }
}

#[test]
fn a_ground_robot_has_nothing_to_land() {
    let site = site_with("on_failure = 'land'\n[[step]]\ntask = '/car_run x=1 y=0'");
    let car = |args| site.spawn(site.run_command(None, args).args(["--sim", "car"]));
    let ended = car(&MISSION).finish();
    let complaint = "line 1: this robot has nothing to land";
    assert!(ended.code == Some(2) && ended.transcript.contains(complaint));

    let mut run = car(&["/car_run x=5 y=0"]);
    run.next("action", "car_run");
    run.say("land");
    run.next("status", "nothing to land");
    let ended = run.finish();
    ended.assert("stopped", "");
    assert!(
        !ended.transcript.contains("aircraft"),
        "{}",
        ended.transcript
    );
}
