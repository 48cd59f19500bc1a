//! `--mavlink`, with `leo sim` for the SITL. These run in real time, so their cases run side by side.

use std::net::UdpSocket;
use std::process::Stdio;
use std::thread::{scope, spawn};

use mavlink::dialects::common::MavMessage;
use mavlink::{MAVLinkV2MessageRaw, MavlinkReader};
use rustix::process::{Pid, Signal, kill_process};

use super::{command, evaluate, results_of, verdicts};
use crate::support::*;

/// The autopilot waits for a busy host.
const PATIENT: &str = "[parameters]\nCOM_OF_LOSS_T = 60\nCOM_DISARM_PRFLT = 0\nDISARM_DELAY = 0";

fn mission(name: &str, setting: &str, order: &str) -> String {
    format!(
        "[[mission]]\nname = '{name}'\n{setting}\n[[mission.order]]\nsay = 'Do {name}'\n{order}\n"
    )
}

fn hop(name: &str, start: &str) -> String {
    let setting = format!("robot = 'uav'\nextras = 2\nstart = {start}");
    mission(name, &setting, "path = ['left 1.5']")
}

fn shift(direction: &str) -> Turn {
    call("move", json!({"direction": direction, "distance_m": 1.5}))
}

fn sitl(autopilot: &str, missions: String) -> (Site, Aircraft) {
    let site = (Site::new().with("world.toml", PATIENT)).with("missions.toml", missions);
    let aircraft = Aircraft::start(&site, &["--autopilot", autopilot, "--sim-speed", "4"]);
    (site, aircraft)
}

/// Returns the address of a link on which `alter` edits or drops each of the aircraft's messages.
fn relay(aircraft: &Aircraft, alter: fn(MavMessage) -> Option<MavMessage>) -> String {
    let autopilot = aircraft.address.strip_prefix("udpout:").unwrap();
    let autopilot = autopilot.parse().unwrap();
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = format!("udpout:{}", socket.local_addr().unwrap());
    spawn(move || {
        let (mut datagram, mut leo) = ([0; 4096], autopilot);
        while let Ok((length, sender)) = socket.recv_from(&mut datagram) {
            if sender != autopilot {
                leo = sender;
                socket.send_to(&datagram[..length], autopilot).ok();
                continue;
            }
            let mut frames = MavlinkReader::new(&datagram[..length]);
            while let Ok((header, message)) = frames.read_any_message() {
                if let Some(message) = alter(message) {
                    let mut frame = MAVLinkV2MessageRaw::new();
                    frame.serialize_message(header, &message);
                    socket.send_to(frame.raw_bytes(), leo).ok();
                }
            }
        }
    });
    address
}

fn right_passes_and_mirrored_fails(autopilot: &str) {
    let missions = [
        hop("right", "[0.6, 0, 2, 0]"),
        hop("mirrored", "[0, 1.5, 2, 0]"),
        mission("drive", "robot = 'car'", ""),
        mission(
            "visit",
            "robot = 'uav'\nlayout = ['tv']",
            "path = ['near tv']",
        ),
        mission("look", "robot = 'uav'", "tells = ['view']"),
    ];
    let (site, aircraft) = sitl(autopilot, missions.concat());
    let done = answer("Done.");
    let planner = Planner::scripted(&[shift("left"), done.clone(), shift("right"), done]);
    let args = [
        "missions.toml",
        "--mavlink",
        &aircraft.address,
        "--report",
        "out.html",
    ];
    let (results, output) = evaluate(&site, &planner, &args);

    let wanted = [("right".into(), true), ("mirrored".into(), false)];
    assert_eq!(verdicts(&results), wanted, "{autopilot}");
    assert_eq!(output.status.code(), Some(1));
    let failure = results["missions"][1]["failures"][0].as_str().unwrap();
    assert!(failure.contains("strayed"), "{failure}");
    assert!(!planner.shown(2).contains("Do right"));
    for point in [[0.6, 0.0], [0.6, 1.5], [0.0, 1.5]] {
        site.assert_passed_through([point[0], point[1], 2.0]);
    }
    site.let_pass(0.3);
    site.assert_landed_at_home();

    let left_out = json!({"ground_robot": 1, "objects": 1, "camera": 1});
    assert_eq!(results["left_out"], left_out);
    let page = std::fs::read_to_string(site.path("out.html")).unwrap();
    for told in [&page, &*String::from_utf8_lossy(&output.stderr)] {
        assert!(told.contains("Left out: 3, for want of a ground robot (1)"));
    }
    assert!(page.contains(&aircraft.address));
}

/// The estimator shows the move that was asked for, and the truth shows none.
fn the_estimator_is_not_believed() {
    let (site, aircraft) = sitl("px4", hop("unmoved", "[0, 0, 2, 0]"));
    let address = relay(&aircraft, |mut message| {
        if let MavMessage::HIL_STATE_QUATERNION(truth) = &mut message {
            truth.lat = 473_977_420;
        }
        Some(message)
    });
    let planner = Planner::scripted(&[shift("left"), answer("Done.")]);
    let (results, _) = evaluate(&site, &planner, &["missions.toml", "--mavlink", &address]);
    site.assert_passed_through([0.0, 1.5, 2.0]);
    let failure = results["missions"][0]["failures"][0].as_str().unwrap();
    assert!(failure.contains("never did step 1"), "{failure}");
}

#[test]
fn a_sitl_is_flown_from_each_start_judged_by_its_truth_and_landed() {
    scope(|cases| {
        cases.spawn(|| right_passes_and_mirrored_fails("px4"));
        cases.spawn(|| right_passes_and_mirrored_fails("ardupilot"));
        cases.spawn(the_estimator_is_not_believed);
        cases.spawn(ctrl_c_lands_a_mission_that_began_on_the_ground);
    });
}

fn ctrl_c_lands_a_mission_that_began_on_the_ground() {
    let (site, aircraft) = sitl("ardupilot", hop("parked", "[0, 0, 0, 30]"));
    let planner = Planner::scripted(&[call("takeoff", json!({})), Turn::Hang]);
    let args = ["missions.toml", "--mavlink", &aircraft.address];
    let mut command = command(&site, &planner, &args);
    let child = command.stdout(Stdio::piped()).spawn().unwrap();
    planner.wait_for_requests(2);
    assert_eq!(site.let_pass(0.1)["airborne"], true);
    let before_ctrl_c = site.truth();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();

    assert!(results_of(&output)["not_run"] == 1 && output.status.code() == Some(130));
    let is_parked_at_start = |truth: &Value| {
        let turned_deg = truth["yaw"].as_f64().unwrap();
        truth["armed"] == false && (turned_deg - 30.0).abs() < 5.0
    };
    assert!(before_ctrl_c.iter().any(is_parked_at_start));
    assert_eq!(site.let_pass(0.3)["armed"], false);
    site.assert_landed_at_home();
}

fn assert_refused(site: &Site, address: &str, cause: &str) {
    let planner = Planner::scripted(&[shift("left")]);
    let args = ["missions.toml", "--mavlink", address];
    let output = command(site, &planner, &args).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(2) && said.contains(cause),
        "{said}"
    );
    assert!(output.stdout.is_empty() && planner.requests().is_empty());
}

#[test]
fn what_is_not_a_parked_sitl_gets_no_command() {
    let site = || Site::new().with("missions.toml", hop("hop", "'random'"));
    let without_truth = |autopilot, cause| {
        let site = site();
        let aircraft = Aircraft::start(&site, &["--autopilot", autopilot]);
        let address = relay(&aircraft, |message| match message {
            MavMessage::HIL_STATE_QUATERNION(_) | MavMessage::SIM_STATE(_) => None,
            other => Some(other),
        });
        assert_refused(&site, &address, cause);
        assert_eq!(aircraft.commands_received(), 0);
    };
    scope(|cases| {
        cases.spawn(|| without_truth("px4", "sends no HIL_STATE_QUATERNION"));
        cases.spawn(|| without_truth("ardupilot", "sends no SIM_STATE"));
        let site = site();
        let flying = Aircraft::start(&site, &["--start", "0,0,3,0"]);
        assert_refused(&site, &flying.address, "land and disarm it first");
        assert_eq!(flying.commands_received(), 0);
        assert_refused(&site, "serial:absent:57600", "not on a serial port");
    });
}
