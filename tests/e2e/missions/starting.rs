use std::net::UdpSocket;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use mavlink::dialects::common::RC_CHANNELS_DATA;
use mavlink::{MAVLinkV2MessageRaw, MavHeader};
use rustix::process::Signal;

use super::*;

const HOP: &str = "[[step]]\ntask = '/takeoff altitude_m=2'\n[[step]]\ntask = 'land'";
const OFF_US: u16 = 1000;
const ON_US: u16 = 2000;

/// Stands between leo and the aircraft, and reports a switch on channel 7, unless it is 0.
struct Receiver {
    address: String,
    pulse_us: Arc<AtomicU16>,
}

impl Receiver {
    fn fitted_to(aircraft: &Aircraft, pulse_us: u16) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(1)))
            .unwrap();
        let address = format!("udpout:{}", socket.local_addr().unwrap());
        let autopilot = aircraft.address["udpout:".len()..].parse().unwrap();
        let pulse_us = Arc::new(AtomicU16::new(pulse_us));
        let switch = Arc::downgrade(&pulse_us);
        std::thread::spawn(move || {
            let (mut datagram, mut leo) = ([0; 65_536], None);
            while let Some(switch) = switch.upgrade() {
                let Ok((length, from)) = socket.recv_from(&mut datagram) else {
                    continue;
                };
                if from != autopilot {
                    leo = Some(from);
                    socket.send_to(&datagram[..length], autopilot).ok();
                } else if let Some(leo) = leo {
                    socket.send_to(&datagram[..length], leo).ok();
                    match switch.load(Ordering::SeqCst) {
                        0 => {}
                        pulse_us => drop(socket.send_to(rc_channels(pulse_us).raw_bytes(), leo)),
                    }
                }
            }
        });
        Self { address, pulse_us }
    }

    fn set(&self, pulse_us: u16) {
        self.pulse_us.store(pulse_us, Ordering::SeqCst);
    }
}

fn rc_channels(chan7_raw: u16) -> MAVLinkV2MessageRaw {
    let header = MavHeader {
        system_id: 1,
        component_id: 1,
        sequence: 0,
    };
    let channels = RC_CHANNELS_DATA {
        chan7_raw,
        chancount: 8,
        ..Default::default()
    };
    let mut frame = MAVLinkV2MessageRaw::new();
    frame.serialize_message_data(header, &channels);
    frame
}

#[test]
fn only_a_fresh_go_signal_starts_it_and_never_after_a_stop() {
    let site = site_with(HOP).with("robot.toml", "[mavlink]\ngo_channel = 7");
    let aircraft = Aircraft::start(&site, &["--sim-speed", "2"]);
    let receiver = Receiver::fitted_to(&aircraft, ON_US);
    let args = ["--wait-for-go", "--yes", "--mavlink", &receiver.address];
    let mut run = site.spawn(site.run_command(None, &MISSION).args(args));

    run.next("status", "not fresh");
    receiver.set(OFF_US);
    run.next("status", "is off");
    receiver.set(0);
    run.next("status", "no reading");
    receiver.set(ON_US);
    run.next("status", "not fresh");

    run.say("stop");
    let flip = |run: &mut Run| {
        receiver.set(OFF_US);
        run.next("status", "is off");
        receiver.set(ON_US);
    };
    flip(&mut run);
    run.next("status", "the operator has stopped the robot");
    assert_eq!(aircraft.commands_received(), 0);

    run.say("resume");
    flip(&mut run);
    assert_eq!(run.next("operator", "/mission")["by"], "go signal");
    run.next("status", "is done");
    assert_eq!(site.let_pass(8.0)["airborne"], false);
    run.signal(Signal::TERM);
    let ended = run.wait();
    assert_eq!((ended.code, tasks(&ended).len()), (Some(0), 2));
    assert!(site.furthest("z") > 1.7);
}

#[test]
fn waiting_for_go_needs_a_switch_and_leave_to_fly_unconfirmed() {
    for (config, complaint) in [("", "go_channel"), ("[mavlink]\ngo_channel = 7", "--yes")] {
        let site = site_with(HOP).with("robot.toml", config);
        let aircraft = Aircraft::start(&site, &[]);
        let args = ["--mission", "m.toml", "--wait-for-go"];
        let ended = aircraft.connect(None, &args).finish();
        let is_named = ended.transcript.contains(complaint);
        assert!(ended.code == Some(2) && is_named, "{}", ended.transcript);
    }
}

#[test]
fn a_command_line_that_is_run_again_does_not_start_a_real_robot() {
    let site = site_with("[[step]]\ntask = '/wait seconds=600'\n[[step]]\ntask = '/takeoff'");
    let aircraft = Aircraft::start(&site, &[]);
    let as_a_service = |args| {
        let ended = aircraft.connect(None, args).finish();
        assert_verdict(&ended, "is loaded", 1);
        assert!(tasks(&ended).is_empty());
    };
    as_a_service(&["--yes", "--mission", "m.toml"]);

    let once = ["--yes", "--mission", "m.toml", "--start-once", "field-3"];
    let mut run = aircraft.connect(None, &once);
    run.next("action", "wait");
    run.signal(Signal::KILL);
    run.wait();
    as_a_service(&once);
    assert_eq!(aircraft.commands_received(), 0);
}

#[test]
fn on_a_real_robot_each_plan_is_confirmed_and_with_nobody_there_nothing_moves() {
    let site = site_with(&format!("on_failure = 'carry_on'\n{HOP}"));
    let aircraft = Aircraft::start(&site, &["--sim-speed", "2"]);
    let mut run = aircraft.connect(None, &MISSION);
    run.say("/mission");
    assert_verdict(&run.finish(), "--yes", 1);
    assert_eq!(aircraft.commands_received(), 0);

    let mut run = aircraft.connect(None, &MISSION);
    run.say("/mission");
    run.next("question", "take off");
    run.say("yes");
    assert_verdict(&run.wait(), "is done", 0);
    assert!(site.furthest("z") > 1.7);
}

#[test]
fn an_operator_starts_a_mission_by_name_even_after_a_stop() {
    let site = Site::new()
        .with("robot.toml", "")
        .with("missions/hop.toml", HOP)
        .with("outside.toml", HOP);
    let planner = Planner::scripted(&[Turn::Hang]);
    let mut run = site.simulate(Some(&planner), &[]);
    for (line, complaint) in [
        ("/mission", "none is loaded"),
        ("/mission ../outside", "a name is"),
        ("/mission skip", "cannot read"),
    ] {
        run.say(line);
        run.next("status", complaint);
    }
    run.say("stop");
    run.say("/mission hop");
    run.next("status", "Mission hop is done");
    assert_eq!(run.finish().code, Some(0));
    assert!(site.furthest("z") > 1.7);
}
