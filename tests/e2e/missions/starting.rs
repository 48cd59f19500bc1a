use std::io::{BufRead, BufReader};
use std::net::UdpSocket;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use leo_ros_bridge::{Role, StandIn};
use mavlink::dialects::common::RC_CHANNELS_DATA;
use mavlink::{MAVLinkV2MessageRaw, MavHeader};
use rustix::process::Signal;
use zenoh::Wait;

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

/// `leo sim`'s car, which `leo run` takes for a real one, with a switch on the topic `/go`.
struct Car {
    simulator: Child,
    endpoint: String,
    switch: Arc<AtomicU16>,
}

impl Car {
    fn start(site: &Site) -> Self {
        let mut command = site.command(env!("CARGO_BIN_EXE_leo"));
        command.args(["sim", "--robot", "car", "--truth", "truth.jsonl"]);
        let mut simulator = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(simulator.stdout.take().unwrap()).lines();
        let greeting = lines.next().unwrap().unwrap();
        let endpoint = greeting.rsplit(' ').next().unwrap().to_owned();
        let config = json!({
            "mode": "client",
            "connect": { "endpoints": [endpoint] },
            "scouting": { "multicast": { "enabled": false } },
        });
        let config = zenoh::Config::from_json5(&config.to_string()).unwrap();
        let session = zenoh::open(config).wait().unwrap();
        let switch = Arc::new(AtomicU16::new(ON_US));
        let position = Arc::downgrade(&switch);
        std::thread::spawn(move || {
            let node = StandIn::new(&session).unwrap();
            let _topic = node
                .announce(Role::Publisher, "/go", "std_msgs/msg/Bool")
                .unwrap();
            while let Some(position) = position.upgrade() {
                let is_on = position.load(Ordering::SeqCst) == ON_US;
                session
                    .put("go", vec![0, 1, 0, 0, u8::from(is_on)])
                    .wait()
                    .ok();
                std::thread::sleep(Duration::from_millis(100));
            }
        });
        Self {
            simulator,
            endpoint,
            switch,
        }
    }
}

impl Drop for Car {
    fn drop(&mut self) {
        self.simulator.kill().ok();
        self.simulator.wait().ok();
    }
}

#[test]
fn a_ground_robots_go_topic_starts_it_once_it_has_been_off() {
    let site = site_with("[[step]]\ntask = '/car_run x=1 y=0'");
    let car = Car::start(&site);
    let ros = "[ros]\nrobot = 'car'\ngo_topic = 'go'\nwaive_watchdog_check = true";
    let site = site.with("robot.toml", format!("{ros}\nconnect = '{}'", car.endpoint));
    let mut run = site.spawn(
        site.run_command(None, &MISSION)
            .args(["--wait-for-go", "--yes"]),
    );
    run.next("status", "not fresh");
    car.switch.store(OFF_US, Ordering::SeqCst);
    run.next("status", "is off");
    assert_eq!(site.furthest("x"), 0.0);
    car.switch.store(ON_US, Ordering::SeqCst);
    let verdict = run.next("status", "done");
    assert_eq!(verdict["text"], "Mission m is done.");
    assert!(position(&site.let_pass(2.0)).distance(DVec3::X) < 0.15);
    run.signal(Signal::TERM);
    assert_eq!(tasks(&run.wait()).len(), 1);
}

#[test]
fn an_id_is_used_up_although_the_robot_was_switched_off() {
    let site = site_with(HOP);
    let once = ["--yes", "--mission", "m.toml", "--start-once", "field-4"];
    let mut command = site.run_command(None, &once);
    let silence = UdpSocket::bind("127.0.0.1:0").unwrap();
    command.args([
        "--mavlink",
        &format!("udpout:{}", silence.local_addr().unwrap()),
    ]);
    assert!(
        site.spawn(&mut command)
            .finish()
            .transcript
            .contains("found no aircraft")
    );

    let aircraft = Aircraft::start(&site, &[]);
    assert_verdict(&aircraft.connect(None, &once).finish(), "is loaded", 1);
    assert_eq!(aircraft.commands_received(), 0);
}

#[test]
fn resume_after_a_stopped_mission_does_not_bring_back_the_task_from_before_it() {
    let site = Site::new()
        .with("robot.toml", "")
        .with("missions/idle.toml", "[[step]]\ntask = '/wait seconds=100'");
    let planner = Planner::scripted(&[Turn::Hang]);
    let mut run = site.simulate(Some(&planner), &["--sim-speed", "2"]);
    for line in ["/wait seconds=200", "/mission idle"] {
        run.say(line);
        run.next("action", "wait");
        run.say("stop");
        run.next("end", "stopped");
        site.let_pass(0.5);
    }
    run.say("resume");
    assert_eq!(tasks(&run.finish()).len(), 2);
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
