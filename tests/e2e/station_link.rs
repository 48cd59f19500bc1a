//! The robot's side of the link: a station's orders, judged by the simulator's truth.

use std::time::{Duration, Instant};

use leo_link::{
    Fleet, FleetOptions, Handover, Nudge, Order, Refusal, RobotView, StopOutcome, StopState,
    ToolRow, Zone,
};
use rustix::process::Signal;
use tokio::runtime::Runtime;

use crate::support::*;

const FORWARD: Nudge = Nudge {
    forward: 1.0,
    left: 0.0,
    up: 0.0,
    turn: 0.0,
};

#[track_caller]
fn until<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(
            start.elapsed() < Duration::from_secs(300),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

struct Station {
    fleet: Fleet,
    id: String,
    runtime: Runtime,
}

impl Station {
    fn join(site: &Site, operator: &str) -> Self {
        let runtime = Runtime::new().unwrap();
        let options = FleetOptions {
            home: site.path(""),
            operator: operator.into(),
            ..FleetOptions::default()
        };
        let fleet = runtime.block_on(async { Fleet::open(options) }).unwrap();
        let is_placed = |robot: &RobotView| {
            robot
                .status
                .as_ref()
                .is_some_and(|status| status.pose_is_fresh)
        };
        let id = until(|| fleet.robots().into_iter().find(is_placed)).id;
        Self { fleet, id, runtime }
    }

    fn order(&self, order: Order) -> Result<(), Refusal> {
        self.runtime.block_on(self.fleet.order(&self.id, order))
    }

    fn say(&self, text: &str) -> Result<(), Refusal> {
        self.order(Order::Say { text: text.into() })
    }

    fn status(&self) -> leo_link::Status {
        self.fleet.robot(&self.id).unwrap().status.unwrap()
    }

    /// Repeats the nudge as a page does, and then falls silent without a release.
    fn hold(&self, site: &Site, nudge: Nudge, is_enough: impl Fn(&Value) -> bool) -> Value {
        until(|| {
            match self.order(Order::Nudge(nudge)) {
                Ok(()) | Err(Refusal::Expired | Refusal::Unacknowledged) => {}
                Err(refusal) => panic!("{refusal}"),
            }
            site.latest_truth().filter(&is_enough)
        })
    }

    /// The robot's own answer, however busy the host is.
    fn refused_nudge(&self) -> String {
        until(|| match self.order(Order::Nudge(FORWARD)) {
            Err(Refusal::Expired | Refusal::Unacknowledged) => None,
            outcome => Some(outcome.unwrap_err().to_string()),
        })
    }
}

fn ready(site: &Site, planner: &Planner, args: &[&str]) -> Run {
    let mut run = site.simulate(Some(planner), args);
    run.next("status", "Ready");
    run
}

fn x(truth: &Value) -> f64 {
    position(truth).x
}

#[test]
fn one_station_commands_another_stops_and_the_journal_says_who() {
    let site = Site::new().linked();
    let planner = Planner::scripted(&[call("uav_fly", json!({"x": 45, "y": 0, "z": 3}))]);
    let mut run = ready(&site, &planner, &["--sim-speed", "2"]);
    let (ada, bo) = (Station::join(&site, "ada"), Station::join(&site, "bo"));
    ada.say("fly east").unwrap();
    assert_eq!(run.next("task", "fly east")["by"], "ada");
    site.wait_for_truth(|truth| x(truth) > 3.0);
    assert_eq!(
        bo.say("land"),
        Err(Refusal::NotInControl {
            holder: "ada".into()
        })
    );
    let map = ada.runtime.block_on(ada.fleet.map(&ada.id)).unwrap();
    assert!(
        map.trail.len() > 5 && map.path.last() == Some(&[45.0, 0.0, 3.0]),
        "{map:?}"
    );
    assert_eq!(
        map.fences,
        [Zone::Circle {
            centre: [0.0; 2],
            radius_m: 50.0
        }]
    );

    assert_eq!(
        bo.runtime.block_on(bo.fleet.stop(&bo.id)),
        StopOutcome::Confirmed
    );
    assert_eq!(run.next("operator", "stop")["by"], "bo");
    let (stopped, later) = (site.let_pass(0.2), site.let_pass(3.0));
    assert!(
        x(&stopped) < 44.0
            && x(&later) < x(&stopped) + 0.3
            && later["speed_m_s"].as_f64() < Some(0.3),
        "{stopped} {later}"
    );
    assert!(ada.refused_nudge().contains("stopped"));

    bo.order(Order::Control(Handover::Request)).unwrap();
    // On a host busy enough to silence ada, the request has been granted already.
    ada.order(Order::Control(Handover::Grant)).ok();
    bo.order(Order::GoTo {
        x: 2.0,
        y: 4.0,
        z: None,
    })
    .unwrap();
    run.next("end", "done");
    site.assert_passed_through([2.0, 4.0, 3.0]);
    bo.order(Order::ReturnHome).unwrap();
    run.next("end", "done");
    site.assert_landed_at_home();

    let missions = bo.runtime.block_on(bo.fleet.missions(&bo.id)).unwrap();
    assert_eq!(
        (&*missions[0].tasks[0].text, &*missions[0].tasks[0].outcome),
        ("fly east", "stopped")
    );
    let report = bo
        .runtime
        .block_on(bo.fleet.report(&bo.id, missions[0].number))
        .unwrap();
    assert!(report.contains("fly east") && report.contains("ada"));

    run.signal(Signal::TERM);
    let events = run.wait().events;
    until(|| ada.fleet.robot(&ada.id).filter(|robot| robot.has_exited));
    let entries = ada.fleet.entries(&ada.id, 0, usize::MAX);
    assert_eq!(
        entries
            .into_iter()
            .map(|entry| entry.event)
            .collect::<Vec<_>>(),
        events
    );
}

#[test]
fn a_nudge_on_a_real_aircraft_needs_no_approval_never_takes_off_and_lapses() {
    let site = Site::new().linked();
    let aircraft = Aircraft::start(&site, &[]);
    let planner = Planner::scripted(&[call("takeoff", json!({})), answer("Up.")]);
    let mut run = aircraft.connect(Some(&planner), &[]);
    run.next("status", "Ready");
    let station = Station::join(&site, "ada");
    assert!(station.refused_nudge().contains("does not take off"));
    assert_eq!(aircraft.commands_received(), 0);

    station.say("go up").unwrap();
    let question = until(|| station.status().question);
    let yes = |question| {
        station.order(Order::Answer {
            question,
            text: "yes".into(),
        })
    };
    assert!(question.is_plan && yes(question.id - 1).is_err());
    yes(question.id).unwrap();
    run.next("end", "done");
    station.order(Order::Nudge(Nudge::default())).unwrap();
    station.say("anything else?").unwrap();
    run.next("end", "done");

    let silent_at = station.hold(&site, FORWARD, |truth| x(truth) > 2.5);
    until(|| {
        Some(station.status()).filter(|status| status.task.is_none() && status.speed_m_s < 0.1)
    });
    let (rested, later) = (site.let_pass(3.0), site.let_pass(3.0));
    assert!(
        x(&later) < x(&silent_at) + 3.0 && (x(&later) - x(&rested)).abs() < 0.4,
        "{rested} {later}"
    );
    station.say("where are you?").unwrap();
    run.next("task", "where are you?");
    run.next("end", "");
    assert!(
        !planner
            .shown(planner.requests().len() - 1)
            .contains("/uav_fly")
    );
}

#[test]
fn a_car_is_nudged_sent_to_a_click_and_seen_through_its_camera() {
    let world =
        "[[object]]\nname = \"bottle\"\nposition = [4.0, 0.5, 0.15]\nsize = [0.1, 0.1, 0.3]";
    let site = Site::new().linked().with("world.toml", world);
    let mut run = ready(
        &site,
        &Planner::scripted(&[answer("No.")]),
        &["--sim", "car", "--sim-speed", "2"],
    );
    let station = Station::join(&site, "ada");
    let Station { fleet, id, runtime } = &station;
    until(|| {
        fleet
            .robot(id)
            .filter(|robot| robot.profile.streams == ["camera", "depth", "follow"])
    });
    for stream in ["camera", "depth", "follow"] {
        let frame = runtime.block_on(fleet.watch(id, stream).next()).unwrap();
        assert_eq!(
            image::load_from_memory(&frame.jpeg).unwrap().width(),
            frame.width_px
        );
        // The bottle is ahead, and a little to the left.
        let is_bottle = |seen: &leo_link::Detection| {
            seen.label.starts_with("bottle") && (0.35..0.5).contains(&seen.edges[0])
        };
        assert_eq!(
            frame.detections.iter().any(is_bottle),
            stream != "follow",
            "{:?}",
            frame.detections
        );
    }
    let topics = runtime.block_on(fleet.topics(id)).unwrap();
    assert!(
        topics
            .iter()
            .any(|topic| topic.name.contains("odom") && topic.age_s.is_some()),
        "{topics:?}"
    );

    station
        .order(Order::NamePlace {
            name: "dock".into(),
            x: 1.0,
            y: -1.0,
        })
        .unwrap();
    let objects = runtime.block_on(fleet.map(id)).unwrap().objects;
    assert!(
        objects
            .iter()
            .any(|o| o.is_place && o.name == "dock" && o.position == [1.0, -1.0, 0.0]),
        "{objects:?}"
    );

    station.hold(&site, FORWARD, |truth| x(truth) > 0.7);
    station.hold(
        &site,
        Nudge {
            turn: 1.0,
            ..Nudge::default()
        },
        |truth| truth["yaw"].as_f64().unwrap() > 40.0,
    );
    station
        .order(Order::GoTo {
            x: 1.0,
            y: -1.0,
            z: None,
        })
        .unwrap();
    run.next("task", "/car_run");
    run.next("end", "done");
    site.assert_passed_through([1.0, -1.0, 0.0]);
}

#[test]
fn losing_the_station_that_has_control_raises_the_failsafe() {
    let site = Site::new()
        .linked()
        .with("robot.toml", "[failsafes]\nground_link_lost = \"return\"");
    let mut run = ready(
        &site,
        &Planner::scripted(&[answer("No.")]),
        &["--sim-speed", "2"],
    );
    let station = Station::join(&site, "ada");
    station
        .order(Order::GoTo {
            x: 45.0,
            y: 0.0,
            z: None,
        })
        .unwrap();
    site.wait_for_truth(|truth| x(truth) > 2.0);
    drop(station);
    run.next("safety", "ground_link_lost");
    run.next("end", "");
    site.wait_for_truth(|truth| truth["armed"] == false);
    site.let_pass(3.0);
    site.assert_landed_at_home();

    // Someone at the robot's own terminal does not have to wait for that station.
    run.order("/uav_fly x=0 y=6 z=3");
    assert!(position(&site.let_pass(5.0)).y > 5.5);
}

#[test]
fn a_stop_is_no_longer_confirmed_while_a_failsafe_flies_the_aircraft() {
    let site = Site::new()
        .linked()
        .with("robot.toml", "[failsafes]\nground_link_lost = \"return\"");
    let planner = Planner::scripted(&[answer("No.")]);
    let _run = ready(&site, &planner, &["--sim-speed", "4"]);
    let (ada, bo) = (Station::join(&site, "ada"), Station::join(&site, "bo"));
    ada.say("/uav_fly x=45 y=0 z=3").unwrap();
    site.wait_for_truth(|truth| x(truth) > 10.0);
    let outcome = bo.runtime.block_on(bo.fleet.stop(&bo.id));
    assert_eq!(outcome, StopOutcome::Confirmed);
    ada.runtime.block_on(ada.fleet.step_away());
    let returning = until(|| Some(bo.status()).filter(|status| status.recovering));
    assert_eq!(returning.stop, Some(StopState::Unconfirmed));
}

#[test]
fn tools_are_saved_and_a_process_is_read_by_the_station_in_control() {
    let site = Site::new().linked().with("robot.toml", "# Ada's.\n");
    let mut run = ready(&site, &Planner::scripted(&[answer("No.")]), &[]);
    let (ada, bo) = (Station::join(&site, "ada"), Station::join(&site, "bo"));
    let Station { fleet, id, runtime } = &ada;
    let mut table = runtime.block_on(fleet.tools(id)).unwrap();
    table.rows.push(ToolRow {
        name: "linger".into(),
        description: "Stay a while.".into(),
        enabled: true,
        function: "wait".into(),
        ..ToolRow::default()
    });
    let save = Order::SaveTools {
        revision: table.revision,
        rows: table.rows,
    };
    ada.order(save.clone()).unwrap();
    run.next("status", "ada saves the tool table");
    assert!(matches!(ada.order(save.clone()), Err(Refusal::Declined(_))));
    assert!(matches!(bo.order(save), Err(Refusal::NotInControl { .. })));
    let saved = std::fs::read_to_string(site.path("robot.toml")).unwrap();
    assert!(saved.contains("# Ada's.") && saved.contains("linger"));
    ada.say("/linger seconds=1").unwrap();
    run.next("end", "done");

    let (name, command) = ("greeter".to_owned(), "echo well met".into());
    let start = Order::StartProcess { name: name.clone() };
    ada.order(Order::AddProcess { name, command }).unwrap();
    ada.order(start).unwrap();
    let read = |after| {
        runtime
            .block_on(fleet.output(id, "greeter", after))
            .unwrap()
    };
    let output = until(|| Some(read(0)).filter(|output| output.lines.contains(&"well met".into())));
    assert!(!read(output.next).lines.contains(&"well met".into()));
}

#[test]
fn a_simulated_robot_takes_no_key_and_no_address_that_is_meant_for_a_real_one() {
    let site = Site::new()
        .linked()
        .with("robot.toml", "[link]\nlisten = \"tls/127.0.0.1:1\"");
    let key = String::from_utf8(site.output(&["pair", "robot", "real"]).stdout).unwrap();
    assert!(
        site.output(&["pair", "install", key.trim()])
            .status
            .success()
    );
    let _run = ready(&site, &Planner::scripted(&[answer("No.")]), &[]);
    assert_ne!(Station::join(&site, "ada").id, "real");

    let site = Site::new().with("torn.key", "{\"format\": 1");
    for (option, value, complaint) in [
        ("--link-listen", "0.0.0.0:7450", "leo pair"),
        ("--link-key", "torn.key", "torn.key is not a file"),
        ("--link-connect", "udp/localhost:1", "HOST:PORT"),
    ] {
        let planner = Planner::scripted(&[answer("No.")]);
        let ended = site.simulate(Some(&planner), &[option, value]).finish();
        assert!(
            ended.code == Some(2) && ended.transcript.contains(complaint),
            "{}",
            ended.transcript
        );
    }
}
