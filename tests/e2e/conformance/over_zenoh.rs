//! The shipped files against `leo sim`, which `leo run` takes for a real robot behind a bridge.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rustix::process::Signal;

use super::checkpoint;
use super::robot::*;
use crate::support::*;

const TURTLEBOT: &str = include_str!("../../../config/turtlebot.toml");
const MOBILE_ARM: &str = include_str!("../../../config/mobile-arm.toml");
const GO2: &str = include_str!("../../../config/go2.toml");
const URDF: &str = include_str!("../../../config/arms/simulated.urdf");
const WAIVED: &str = "[ros]\nwaive_watchdog_check = true\n";
/// These settings give one box that fits the ball. A detector has a low priority, and may take long
/// on a busy machine.
const SPOTTER: &str = "[detector]\nmodel = 'spotter.pt'\ninput_size_px = 224\nconfidence = 0.8\n[failsafes]\ncamera_stale_s = 60";
const BALL: DVec3 = DVec3::new(0.65, 0.1, 0.03);

struct Outside {
    simulator: Child,
    robot: Robot,
    site: Site,
}

impl Outside {
    /// `changes` are laid over the shipped `file`, as its user would make them.
    fn start(robot: Robot, world: &str, file: &str, changes: &str) -> Self {
        let site = Site::new()
            .with("world.toml", world)
            .with("arms/simulated.urdf", URDF);
        // A network that takes each cell of red for a red ball.
        checkpoint::save_colour_spotter(&site.path("spotter.pt"));
        let kind = if robot == Robot::Go2 { "dog" } else { "car" };
        let mut simulator = site
            .command(env!("CARGO_BIN_EXE_leo"))
            .args([
                "sim",
                "--robot",
                kind,
                "--world",
                "world.toml",
                "--truth",
                "truth.jsonl",
            ])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let greeting = BufReader::new(simulator.stdout.take().unwrap())
            .lines()
            .next();
        let greeting = greeting.unwrap().unwrap();
        let link = format!("ros.connect = '{}'", greeting.rsplit(' ').next().unwrap());
        let mut config = file.parse().unwrap();
        for layer in [changes, &link] {
            overlay(&mut config, layer.parse().unwrap());
        }
        Self {
            simulator,
            robot,
            site: site.with("robot.toml", config.to_string()),
        }
    }

    fn connect(&self) -> Trial {
        let mut command = self.site.run_command(Some(&unasked()), &["--yes"]);
        Trial {
            robot: self.robot,
            site: self.site.clone(),
            run: self.site.spawn(&mut command),
        }
    }
}

impl Drop for Outside {
    fn drop(&mut self) {
        self.simulator.kill().ok();
        self.simulator.wait().ok();
    }
}

fn overlay(table: &mut toml::Table, changes: toml::Table) {
    for (key, change) in changes {
        match (table.get_mut(&key), change) {
            (Some(toml::Value::Table(inner)), toml::Value::Table(change)) => overlay(inner, change),
            (_, change) => drop(table.insert(key, change)),
        }
    }
}

#[test]
fn a_turtlebot_moves_only_once_its_watchdog_is_checked_and_then_survives_kill_9() {
    let outside = Outside::start(Robot::Car, "[ground]\ncmd_vel = 'plain'", TURTLEBOT, "");
    let mut trial = outside.connect();
    trial.send_to([1.0, 0.0], 0.0);
    assert_says(&trial.ends("failed"), "/check_watchdog");
    assert_eq!(trial.site.furthest("x"), 0.0);
    trial.run.order("/check_watchdog");
    trial.run.finish();

    let mut trial = outside.connect();
    trial.send_to([1.0, 0.4], 45.0);
    trial.ends("done");
    trial.assert_at([1.0, 0.4], 45.0);
    trial.send_to([16.0, 0.0], 0.0);
    trial.wait_until_under_way();
    trial.run.signal(Signal::KILL);
    let killed_s = number(&trial.site.let_pass(0.5), "t");
    trial.assert_at_rest(killed_s + 1.0..killed_s + 2.0);
}

#[test]
fn a_base_that_keeps_its_last_velocity_fails_the_check_is_stopped_and_stays_barred() {
    let outside = Outside::start(
        Robot::Car,
        "[ground]\nkeeps_last_velocity = true",
        TURTLEBOT,
        "",
    );
    let mut trial = outside.connect();
    trial.run.say("/check_watchdog");
    assert_says(&trial.ends("failed"), "still turning");
    let [before, after] = [1.5, 0.5].map(|seconds| number(&trial.site.let_pass(seconds), "yaw"));
    assert!((after - before).abs() < 0.5, "{before} {after}");
    trial.send_to([1.0, 0.0], 0.0);
    assert_says(&trial.ends("failed"), "/check_watchdog");
}

#[test]
fn a_terminated_leo_leaves_no_velocity_and_no_nav2_goal_behind() {
    let cases = [
        (Robot::Car, "keeps_last_velocity = true", ""),
        (
            Robot::CarByNav2,
            "nav2 = true",
            "drive = 'nav2'\nworld_frame = 'map'",
        ),
    ];
    for (robot, equipment, settings) in cases {
        let changes = format!("{WAIVED}{settings}\n[limits]\nspeed_m_s = 0.5");
        let outside = Outside::start(
            robot,
            &format!("[ground]\n{equipment}"),
            TURTLEBOT,
            &changes,
        );
        let mut trial = outside.connect();
        trial.send_to([1.0, 0.0], 0.0);
        trial.ends("done");
        trial.assert_at([1.0, 0.0], 0.0);
        trial.send_to([19.0, 0.0], 0.0);
        trial.wait_until_under_way();
        trial.run.signal(Signal::TERM);
        trial.run.wait();
        let [before, after] = [1.5, 1.0].map(|seconds| outside.site.let_pass(seconds));
        let is_still = position(&before).distance(position(&after)) < 0.01;
        assert!(
            is_still && after["navigating"] == false && position(&after).x < 9.0,
            "{after}"
        );
    }
}

#[test]
fn a_go2_gets_up_passes_its_watchdog_check_walks_and_lies_down() {
    let outside = Outside::start(Robot::Go2, "", GO2, "");
    let mut trial = outside.connect();
    trial.run.order("/check_watchdog");
    trial.send_to([2.0, 1.0], 30.0);
    trial.ends("done");
    trial.assert_at([2.0, 1.0], 30.0);
    trial.run.order("/lie_down");
    assert_eq!(trial.site.let_pass(0.5)["posture"], "lying");
}

fn red_ball() -> String {
    format!(
        "[[object]]\nname = 'ball'\nposition = {BALL}\nsize = [0.06, 0.06, 0.06]\ncolour = [255, 0, 0]\nmovable = true"
    )
}

#[track_caller]
fn assert_sees_the_ball(run: &mut Run, within_m: f64) {
    let seen = run.order("/object_detection");
    let found = seen["data"]["objects"].as_array().unwrap().iter();
    let placed: Vec<DVec3> = found
        .filter_map(|object| serde_json::from_value(object["position"].clone()).ok())
        .collect();
    assert!(
        matches!(placed[..], [at] if at.distance(BALL) < within_m),
        "{seen}"
    );
}

#[test]
fn a_detector_places_a_ball_through_raw_and_compressed_camera_topics() {
    for topic in ["image_raw", "image_raw/compressed"] {
        let changes = format!("[ros.camera]\ntopic = 'camera/color/{topic}'\n{SPOTTER}");
        let outside = Outside::start(Robot::Car, &red_ball(), MOBILE_ARM, &changes);
        assert_sees_the_ball(&mut outside.connect().run, 0.04);
    }
}

/// The car lends its camera to an aircraft that stands at the same pose.
#[test]
fn an_aircraft_sees_through_a_ros_camera() {
    let world = red_ball();
    let outside = Outside::start(Robot::Car, &world, "[ros.camera]", SPOTTER);
    let aircraft = Aircraft::start(&Site::new(), &[]);
    let mut command = outside
        .site
        .run_command(Some(&unasked()), &["--mavlink", &aircraft.address]);
    // Its own position is known to some centimetres only.
    assert_sees_the_ball(&mut outside.site.spawn(&mut command), 0.12);
}

#[test]
fn each_kind_of_gripper_picks_up_what_the_camera_topics_show() {
    for_each_gripper(|gripper| {
        let ball = red_ball();
        let world = format!("[ground]\ngripper = '{gripper}'\n{ball}");
        let changes = format!("ros.gripper.kind = '{gripper}'\narm.speed_share = 1\n{SPOTTER}");
        let outside = Outside::start(Robot::Car, &world, MOBILE_ARM, &changes);
        let mut trial = outside.connect();
        trial.run.order("/arm_grasp action=grasp");
        trial.run.finish();
        let last = outside.site.let_pass(1.0);
        assert!(
            last["holding"] == "ball" && last["collisions"] == 0,
            "{last}"
        );
    });
}

#[test]
fn with_no_laser_a_crate_in_the_depth_topic_is_driven_around() {
    let world = "[ground]\nlaser = false\n[[object]]\nname = 'crate'\nposition = [1.6, 0, 0.25]\nsize = [0.4, 0.5, 0.5]";
    let changes = format!("{WAIVED}scan_topic = false\n{SPOTTER}");
    let outside = Outside::start(Robot::Car, world, MOBILE_ARM, &changes);
    let mut trial = outside.connect();
    trial.run.order("/object_detection");
    trial.send_to([6.0, 0.0], 0.0);
    trial.ends("done");
    trial.assert_at([6.0, 0.0], 0.0);
}
