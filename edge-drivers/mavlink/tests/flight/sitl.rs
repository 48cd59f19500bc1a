//! A driver that may fly only a software autopilot.

use std::cell::RefCell;
use std::rc::Rc;

use glam::DVec2;
use leo_mavlink::{DriverOptions, GroundTruth, Link, MavlinkDriver};
use leo_robot::control::TICK;
use leo_robot::{GeoOrigin, LatLon, Motion, Pose, Report, RobotTime, Supervisor};
use leo_sim::{Autopilot, Fault, Options, Simulator, Site, Truth};
use mavlink::dialects::common::{MavMessage, MavModeFlag};
use mavlink::{MAVLinkV2MessageRaw, MavlinkReader};

use crate::rig::{BOTH, Outcome, go};

/// Gives what arrives in each message's place.
type Alteration = fn(MavMessage) -> Vec<MavMessage>;

struct Line {
    simulator: Simulator,
    alter: Alteration,
}

struct AlteredLink(Rc<RefCell<Line>>);

impl Link for AlteredLink {
    fn receive(&mut self, sink: &mut dyn FnMut(&[u8])) {
        let line = &mut *self.0.borrow_mut();
        while let Some(datagram) = line.simulator.transmit() {
            let mut frames = MavlinkReader::new(&datagram[..]);
            while let Ok((header, message)) = frames.read_any_message() {
                for message in (line.alter)(message) {
                    let mut frame = MAVLinkV2MessageRaw::new();
                    frame.serialize_message(header, &message);
                    sink(frame.raw_bytes());
                }
            }
        }
    }

    fn send(&mut self, frames: &[u8]) {
        self.0.borrow_mut().simulator.receive(frames);
    }
}

struct Guarded {
    line: Rc<RefCell<Line>>,
    supervisor: Supervisor<MavlinkDriver<AlteredLink>>,
    heard: GroundTruth,
    now: RobotTime,
}

impl Guarded {
    fn new(autopilot: Autopilot, alter: Alteration) -> Self {
        let simulator = Simulator::new(Options {
            autopilot,
            ..Options::default()
        });
        let line = Rc::new(RefCell::new(Line { simulator, alter }));
        let mut driver = MavlinkDriver::new(AlteredLink(line.clone()), DriverOptions::default());
        let mut guarded = Self {
            heard: driver.require_sitl(),
            supervisor: Supervisor::new(driver, Default::default(), Default::default(), false),
            line,
            now: RobotTime::ZERO,
        };
        guarded.run_for(5.0);
        guarded
    }

    /// Ends early with a motion's outcome.
    fn run_for(&mut self, seconds: f64) -> Option<Outcome> {
        let end = self.now + RobotTime::from_secs_f64(seconds);
        while self.now < end {
            self.now += TICK;
            self.line.borrow_mut().simulator.step(TICK);
            self.supervisor.step(self.now);
            while let Some(report) = self.supervisor.next_report() {
                if let Report::Finished(outcome) = report {
                    return Some(outcome);
                }
            }
        }
        None
    }

    fn perform(&mut self, motion: Motion) -> Result<(), String> {
        self.supervisor.begin(motion)?;
        let outcome = self.run_for(120.0).expect("the motion never ended");
        outcome.map(drop).map_err(|failure| failure.to_string())
    }

    fn truth(&self) -> Truth {
        self.line.borrow().simulator.truth()
    }
}

fn without_truth(message: MavMessage) -> Vec<MavMessage> {
    match message {
        MavMessage::HIL_STATE_QUATERNION(_) | MavMessage::SIM_STATE(_) => vec![],
        other => vec![other],
    }
}

#[test]
fn the_truth_on_the_wire_is_the_simulators_and_not_the_estimators() {
    let site = Site::default();
    let origin = GeoOrigin {
        on_globe: LatLon::new(site.latitude, site.longitude).unwrap(),
        in_world: DVec2::ZERO,
    };
    for autopilot in BOTH {
        let mut guarded = Guarded::new(autopilot, |message| vec![message]);
        let by = [3.0, -2.0, 1.0];
        (guarded.line.borrow_mut().simulator).inject(Fault::PositionJump { by });
        guarded.run_for(1.0);
        let route = Motion::Route(vec![Pose::new(9.0, -6.0, 4.0, 130.0)]);
        guarded.supervisor.begin(route).unwrap();
        while guarded.run_for(0.2).is_none() {
            let (heard, truth) = (guarded.heard.latest().unwrap(), guarded.truth());
            let at = origin.world_from_globe(heard.place);
            let errors = [
                at.distance(DVec2::new(truth.x, truth.y)) / 0.2,
                (heard.altitude_m - site.altitude_m - truth.z) / 0.1,
                (heard.speed_m_s - truth.speed_m_s) / 0.3,
                (heard.yaw_deg - truth.yaw) / 4.0,
                (heard.roll_deg - truth.roll) / 4.0,
                (heard.pitch_deg - truth.pitch) / 4.0,
            ];
            assert!(errors.iter().all(|e| e.abs() < 1.0), "{heard:?} {truth:?}");
        }
        assert!(guarded.truth().x > 8.0);
    }
}

#[test]
fn what_may_have_motors_is_sent_no_command() {
    use Autopilot::{ArduPilot, Px4};
    let in_the_loop: Alteration = |mut message| {
        if let MavMessage::HEARTBEAT(heartbeat) = &mut message {
            heartbeat.base_mode |= MavModeFlag::MAV_MODE_FLAG_HIL_ENABLED;
        }
        vec![message]
    };
    let on_a_board: Alteration = |mut message| {
        if let MavMessage::AUTOPILOT_VERSION(version) = &mut message {
            version.board_version = 140 << 16;
        }
        vec![message]
    };
    let beside_a_board: Alteration = |message| {
        let MavMessage::AUTOPILOT_VERSION(mut board) = message.clone() else {
            return vec![message];
        };
        board.vendor_id = 0x26ac;
        vec![MavMessage::AUTOPILOT_VERSION(board), message]
    };
    let beside_a_twin: Alteration = |message| {
        let MavMessage::ATTITUDE(mut twin) = message.clone() else {
            return vec![message];
        };
        twin.time_boot_ms += 100_000;
        vec![message, MavMessage::ATTITUDE(twin)]
    };
    let without_version: Alteration = |message| match message {
        MavMessage::AUTOPILOT_VERSION(_) => vec![],
        other => vec![other],
    };
    let unplaced: Alteration = |mut message| {
        match &mut message {
            MavMessage::SIM_STATE(state) => (state.lat_int, state.lon_int) = (0, 0),
            MavMessage::HIL_STATE_QUATERNION(state) => (state.lat, state.lon) = (0, 0),
            _ => {}
        }
        vec![message]
    };
    for (autopilot, alter, cause) in [
        (Px4, without_truth as Alteration, "sends no HIL_STATE"),
        (ArduPilot, without_truth, "sends no SIM_STATE"),
        (Px4, in_the_loop, "board"),
        (ArduPilot, on_a_board, "board"),
        (Px4, beside_a_board, "board"),
        (ArduPilot, beside_a_twin, "a second autopilot"),
        (Px4, without_version, "sends no AUTOPILOT_VERSION"),
        (Px4, unplaced, "no exact position"),
        (ArduPilot, unplaced, "no exact position"),
    ] {
        let mut guarded = Guarded::new(autopilot, alter);
        let doubt = guarded.heard.latest().unwrap_err();
        assert!(doubt.contains(cause), "{doubt}");
        guarded.perform(go(0.0, 0.0, 3.0)).unwrap_err();
        guarded.run_for(10.0);
        let truth = guarded.truth();
        assert_eq!(truth.commands_received + truth.setpoints_received, 0);
    }
}

#[test]
fn once_the_truth_stops_it_may_land_and_not_take_off_again() {
    for autopilot in BOTH {
        let mut guarded = Guarded::new(autopilot, |message| vec![message]);
        guarded.perform(go(2.0, 0.0, 3.0)).unwrap();
        guarded.line.borrow_mut().alter = without_truth;
        guarded.run_for(4.0);
        guarded.perform(Motion::ReturnHome).unwrap();
        let before = guarded.truth().commands_received;
        let refusal = guarded.perform(go(0.0, 0.0, 3.0)).unwrap_err();
        assert!(refusal.contains("has stopped"), "{refusal}");
        guarded.run_for(5.0);
        assert!(!guarded.truth().armed && guarded.truth().commands_received == before);
    }
}
