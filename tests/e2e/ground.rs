//! Missions of the car and the dog. The scripted planners name things and never positions.

use glam::DVec2;
use leo_sim::World;

use crate::support::*;

const RADIUS_M: f64 = 0.35;

fn object(name: &str, position: [f64; 3], size: [f64; 3], more: &str) -> String {
    format!("[[object]]\nname = '{name}'\nposition = {position:?}\nsize = {size:?}\n{more}\n")
}

fn wall(x: f64, y: f64, size: [f64; 3]) -> String {
    object("wall", [x, y, size[2] / 2.0], size, "scenery = true")
}

fn bottle(x: f64, y: f64) -> String {
    object("bottle", [x, y, 0.15], [0.08, 0.08, 0.3], "movable = true")
}

/// From a point to the outline of a world's object.
fn gap_m(world: &World, name: &str, point: DVec3) -> f64 {
    let object = world
        .objects
        .iter()
        .find(|object| object.name == name)
        .unwrap();
    let beyond = (point - DVec3::from(object.position)).abs() - DVec3::from(object.size) / 2.0;
    beyond.truncate().max(DVec2::ZERO).length()
}

fn place_of(truth: &Value, name: &str) -> DVec3 {
    serde_json::from_value(truth["objects"][name].clone()).unwrap()
}

#[test]
fn the_car_hears_an_errand_in_the_cafe_runs_it_and_comes_back() {
    let world = World::load("cafe").unwrap();
    for (start, seed) in [("0,0,0,0", "0"), ("-1,1,0,-135", "1")] {
        let planner = Planner::scripted(&[
            calls(&[
                ("look_around", json!({})),
                ("go_to", json!({"object": "person", "next_to": "chair"})),
                ("listen", json!({})),
            ]),
            calls(&[
                ("search_area", json!({"object": "bottle"})),
                ("go_to", json!({"object": "bottle", "relation": "pick_up"})),
                ("arm_grasp", json!({"action": "grasp", "object": "bottle"})),
                ("go_to", json!({"object": "person", "next_to": "lamp"})),
                ("arm_grasp", json!({"action": "put"})),
                ("return_home", json!({})),
            ]),
            answer("The bottle is with the person by the lamp."),
        ]);
        let site = Site::new();
        let args = [
            "--sim",
            "car",
            "--world",
            "cafe",
            "--start",
            start,
            "--seed",
            seed,
            "Help the seated guest",
        ];
        let ended = site.simulate(Some(&planner), &args).finish();
        ended.assert("done", "");
        assert!(
            planner.shown(1).contains("fetch the bottle"),
            "{}",
            planner.shown(1)
        );

        let (truth, last) = (site.truth(), site.latest_truth().unwrap());
        assert!(truth.iter().any(|line| line["holding"] == "bottle"));
        let bottle = place_of(&last, "bottle");
        assert!(
            gap_m(&world, "person-2", bottle) < 1.0 && (bottle.z - 0.15).abs() < 0.01,
            "{last}"
        );
        assert!(
            position(&last).length() < 0.1 && last["holding"].is_null(),
            "{last}"
        );
        assert_eq!(last["collisions"], 0, "{last}");
        let nearest_m = |name| {
            truth
                .iter()
                .map(|line| gap_m(&world, name, position(line)))
                .fold(f64::MAX, f64::min)
        };
        for person in ["person-1", "person-2"] {
            assert!(
                (0.4..1.2).contains(&(nearest_m(person) - RADIUS_M)),
                "{}",
                nearest_m(person)
            );
        }
    }
}

#[test]
fn the_dog_walks_to_a_metre_short_of_the_chair() {
    let plan = [
        ("look_around", json!({})),
        ("go_to", json!({"object": "chair", "distance_m": 1})),
        ("lie_down", json!({})),
    ];
    let (site, planner) = (
        Site::new(),
        Planner::scripted(&[calls(&plan), answer("There.")]),
    );
    let args = [
        "--sim",
        "dog",
        "--world",
        "room",
        "Go and lie a metre from the chair",
    ];
    site.simulate(Some(&planner), &args)
        .finish()
        .assert("done", "");
    let last = site.latest_truth().unwrap();
    let gap_m = gap_m(&World::load("room").unwrap(), "chair-1", position(&last));
    assert!(
        (gap_m - 1.0).abs() <= 0.1 && last["collisions"] == 0,
        "{gap_m} {last}"
    );
}

#[test]
fn it_goes_through_a_door_by_laser_or_by_depth_alone_and_around_what_the_laser_passes_over() {
    for laser in [true, false] {
        let world = [
            format!("fence = [[-2, -4], [7, -4], [7, 4], [-2, 4]]\n[ground]\nlaser = {laser}\n"),
            wall(2.5, 3.1, [0.2, 2.0, 1.5]),
            wall(2.5, -1.6, [0.2, 5.0, 1.5]),
            wall(4.4, 0.3, [0.4, 0.8, 0.12]),
        ];
        let site = Site::new().with("world.toml", world.concat());
        site.simulate(None, &["--sim", "car", "/car_run x=5.5 y=-1 yaw=90"])
            .finish()
            .assert("done", "");
        let last = site.latest_truth().unwrap();
        let yaw_deg = last["yaw"].as_f64().unwrap();
        assert!(
            position(&last).distance(DVec3::new(5.5, -1.0, 0.0)) <= 0.1
                && (yaw_deg - 90.0).abs() <= 3.0,
            "{last}"
        );
        assert_eq!(last["collisions"], 0, "{last}");
    }
}

#[test]
fn with_no_way_it_says_so() {
    let fence = "fence = [[-2, -3], [6, -3], [6, 3], [-2, 3]]\n".to_owned();
    let site = Site::new().with("world.toml", fence + &wall(2.0, 0.0, [0.2, 6.0, 1.0]));
    let ended = site
        .simulate(None, &["--sim", "dog", "/dog_run x=4 y=0"])
        .finish();
    ended.assert("failed", "there is no way to x=4.0 y=0.0");
    assert_eq!(site.latest_truth().unwrap()["collisions"], 0);
}

#[test]
fn a_search_finds_what_a_wall_hides() {
    let world = wall(2.0, 0.0, [0.2, 3.0, 1.5]) + &bottle(3.2, 0.0);
    let site = Site::new().with("world.toml", world);
    let ended = site
        .simulate(None, &["--sim", "car", "/search_area object=bottle"])
        .finish();
    ended.assert("done", "");
    let found = &ended.all("observation")[0]["data"]["objects"][0]["position"];
    let found: DVec3 = serde_json::from_value(found.clone()).unwrap();
    assert!(found.distance(DVec3::new(3.2, 0.0, 0.15)) < 0.15, "{found}");
}

#[test]
fn it_grasps_a_thing_where_it_is_and_says_where_to_stand_when_it_cannot() {
    for (x, y) in [(0.4, 0.0), (0.68, 0.12), (0.55, -0.1), (1.5, 0.5)] {
        let site = Site::new().with("world.toml", bottle(x, y));
        let mut run = site.simulate(Some(&Planner::scripted(&[])), &["--sim", "car"]);
        if x > 1.0 {
            run.say("/arm_grasp action=grasp object=bottle");
            let refusal = run.next("observation", "out of the arm's reach");
            run.next("end", "failed");
            let advice = refusal["text"]
                .as_str()
                .unwrap()
                .split_once("stand at ")
                .unwrap()
                .1;
            run.order(&format!("/car_run {}", advice.split_once(',').unwrap().0));
        }
        run.order("/arm_grasp action=grasp");
        assert_eq!(site.let_pass(0.2)["holding"], "bottle");
        run.say("/arm_grasp action=grasp");
        run.next("end", "the gripper holds the bottle");
        run.order("/car_run x=0 y=0 yaw=180");
        run.order("/arm_grasp action=put");
        let last = site.let_pass(0.2);
        assert!(
            place_of(&last, "bottle").distance(DVec3::new(-0.5, 0.0, 0.15)) < 0.1,
            "{last}"
        );
        run.order("/arm_grasp action=grasp object=bottle");
        let last = site.let_pass(0.2);
        assert!(
            last["holding"] == "bottle" && last["collisions"] == 0,
            "{last}"
        );
    }
}

#[test]
fn a_grasp_that_was_stopped_with_the_arm_over_the_thing_can_be_resumed() {
    let site = Site::new().with("world.toml", bottle(0.6, 0.0));
    let mut run = site.simulate(
        Some(&Planner::scripted(&[])),
        &["--sim", "car", "--sim-speed", "2"],
    );
    run.say("/arm_grasp action=grasp");
    run.next("action", "arm_grasp");
    site.let_pass(2.5);
    run.say("stop");
    run.next("end", "stopped");
    site.let_pass(2.0);
    run.order("resume");
    let last = site.let_pass(0.2);
    assert!(
        last["holding"] == "bottle" && last["collisions"] == 0,
        "{last}"
    );
}

#[test]
fn a_ground_robot_is_offered_no_tool_that_it_lacks() {
    for (robot, own, foreign) in [
        ("car", ["car_run", "arm_grasp"], ["dog_run", "lie_down"]),
        ("dog", ["dog_run", "lie_down"], ["car_run", "arm_grasp"]),
    ] {
        let planner = Planner::scripted(&[answer("Hello.")]);
        Site::new()
            .simulate(Some(&planner), &["--sim", robot, "Say hello"])
            .finish()
            .assert("done", "");
        let request = &planner.requests()[0];
        let tools = request["tools"].as_array().unwrap();
        let has = |name: &str| tools.iter().any(|tool| tool["function"]["name"] == name);
        assert!(
            own.into_iter()
                .chain(["move", "turn", "face", "return_home"])
                .all(has)
        );
        assert!(
            !foreign
                .into_iter()
                .chain(["uav_fly", "land", "check_watchdog"])
                .any(has)
        );
        let text = request.to_string();
        assert!(
            !["aircraft", "Fly", "\"up\""]
                .iter()
                .any(|word| text.contains(word)),
            "{text}"
        );
    }
}

#[test]
fn a_drive_replays_the_same() {
    let site = Site::new();
    site.simulate(
        None,
        &["--sim", "car", "--world", "cafe", "/car_run x=2 y=-1"],
    )
    .finish()
    .assert("done", "");
    let replay = site.output(&["journal", "replay"]);
    assert!(replay.status.success(), "{replay:?}");
}
