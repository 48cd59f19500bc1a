//! The state and services that either firmware works with.

use std::collections::VecDeque;

use glam::DVec3;

use super::{
    ardupilot,
    outputs::Outputs,
    parameters::Parameters,
    px4,
    streams::{Message, Streams},
};
use crate::{
    Autopilot, World,
    control::{Heading, Navigator, ReturnLeg, Task, Tuning},
    physics::{
        Actuation, Airframe, Battery, BatteryReading, Estimate, Estimator, GlobalPosition,
        TrueState,
    },
    wire::{
        AUTOPILOT, Acknowledgement, Address, Outbox, Speaker,
        dialect::{MavResult, MavSeverity},
    },
};

/// PX4 passes texts through a queue, so they trail the acknowledgement that they explain.
const PX4_TEXT_DELAY_S: f64 = 0.1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PositionReports {
    Sound,
    Withheld,
    NotANumber,
}

/// All that the firmware knows of the world.
#[derive(Clone, Copy)]
pub(crate) struct Senses {
    pub estimate: Estimate,
    pub true_state: TrueState,
    pub battery: Option<BatteryReading>,
    /// Without it, height and attitude are still known.
    pub has_position: bool,
    pub position_reports: PositionReports,
    pub hears_transmitter: bool,
    pub hears_ground_station: bool,
}

impl Senses {
    pub fn healthy(estimator: &Estimator, airframe: &Airframe, battery: &Battery) -> Self {
        Self {
            estimate: estimator.estimate(airframe),
            true_state: estimator.true_state(airframe),
            battery: battery.reading(),
            has_position: true,
            position_reports: PositionReports::Sound,
            hears_transmitter: true,
            hears_ground_station: false,
        }
    }
}

pub(super) struct Avionics {
    pub autopilot: Autopilot,
    pub uptime_ms: u64,
    pub senses: Senses,
    /// In the estimator's frame.
    pub home: DVec3,
    pub navigator: Navigator,
    pub parameters: Parameters,
    pub streams: Streams,
    pub outputs: Outputs,
    pub speaker: Speaker,
    /// An injected pre-arm failure.
    pub failing_check: Option<String>,
    armed_at_s: Option<f64>,
    has_flown_since_arming: bool,
    last_active_s: f64,
    /// Each with the time at which it is due.
    texts: VecDeque<(f64, MavSeverity, String)>,
    final_result: Option<(f64, Acknowledgement)>,
}

fn tuning(autopilot: Autopilot) -> &'static Tuning {
    match autopilot {
        Autopilot::Px4 => &Tuning::PX4,
        Autopilot::ArduPilot => &Tuning::ARDUPILOT,
    }
}

impl Avionics {
    /// Home is the world's origin. An aircraft that is in the air is armed.
    pub fn new(autopilot: Autopilot, world: &World, senses: Senses, uptime_ms: u64) -> Self {
        let definitions = match autopilot {
            Autopilot::Px4 => px4::PARAMETERS,
            Autopilot::ArduPilot => ardupilot::PARAMETERS,
        };
        let airborne = !senses.estimate.supported;
        Self {
            autopilot,
            uptime_ms,
            senses,
            home: -DVec3::from(world.site.estimator_origin),
            navigator: Navigator::new(tuning(autopilot), &senses.estimate),
            parameters: Parameters::new(autopilot, definitions, &world.parameters),
            streams: Streams::new(autopilot),
            outputs: Outputs::new(world.payload.as_ref()),
            speaker: Speaker::new(AUTOPILOT),
            failing_check: None,
            armed_at_s: airborne.then_some(0.0),
            has_flown_since_arming: airborne,
            last_active_s: 0.0,
            texts: VecDeque::new(),
            final_result: None,
        }
    }

    /// Parameters outlive a restart. Requested streams and home do not.
    pub fn restart(&mut self, senses: Senses, uptime_ms: u64) {
        self.uptime_ms = uptime_ms;
        self.senses = senses;
        self.home = senses.estimate.position;
        self.navigator = Navigator::new(tuning(self.autopilot), &senses.estimate);
        self.streams = Streams::new(self.autopilot);
        self.speaker = Speaker::new(AUTOPILOT);
        self.texts.clear();
        self.final_result = None;
        self.disarm();
    }

    pub fn uptime_s(&self) -> f64 {
        self.uptime_ms as f64 / 1000.0
    }

    pub fn position(&self) -> DVec3 {
        self.senses.estimate.position
    }

    /// A place in the local frame. What is not finite means "as now".
    pub fn locate(&self, latitude_deg: f64, longitude_deg: f64, altitude_m: f64) -> DVec3 {
        let place = self.senses.estimate.origin.offset_to(GlobalPosition {
            latitude_deg,
            longitude_deg,
            altitude_m,
        });
        let or_here = |given: bool, place: DVec3| if given { place } else { self.position() };
        let level = or_here(place.truncate().is_finite(), place);
        level.with_z(or_here(place.z.is_finite(), place).z)
    }

    pub fn is_armed(&self) -> bool {
        self.armed_at_s.is_some()
    }

    /// Arming moves home to where the aircraft is.
    pub fn arm(&mut self) {
        self.armed_at_s = Some(self.uptime_s());
        self.last_active_s = self.uptime_s();
        self.has_flown_since_arming = false;
        self.home = self.position();
        self.streams.send_once(Message::Home);
    }

    pub fn disarm(&mut self) {
        self.armed_at_s = None;
        self.navigator.motors_stopped();
    }

    pub fn has_flown_since_arming(&self) -> bool {
        self.has_flown_since_arming
    }

    /// How long the aircraft has sat armed on the ground with its motors idle.
    pub fn idle_for_s(&self) -> Option<f64> {
        (self.is_armed() && self.navigator.is_landed())
            .then(|| self.uptime_s() - self.last_active_s)
    }

    /// Climbs to `height_m` above home, flies there and lands. Near home it climbs
    /// only to a cone of `cone_slope`, and it never descends to return.
    pub fn start_return(&mut self, height_m: f64, cone_slope: f64) {
        let distance_m = (self.position() - self.home).truncate().length();
        let altitude_m = self.home.z + height_m.min(distance_m * cone_slope);
        let task = Task::Return {
            altitude_m: altitude_m.max(self.position().z),
            leg: ReturnLeg::Climb,
        };
        self.navigator.start(task, Heading::AlongPath);
    }

    pub fn drive_motors(&mut self) -> Actuation {
        let Some(armed_at_s) = self.armed_at_s else {
            return Actuation::OFF;
        };
        let now_s = self.uptime_s();
        let actuation = self
            .navigator
            .fly(&self.senses.estimate, self.home, now_s - armed_at_s);
        let flying = !self.navigator.is_landed();
        self.has_flown_since_arming |= flying;
        if flying || self.navigator.is_spooling_up() {
            self.last_active_s = now_s;
        }
        actuation
    }

    pub fn inform(&mut self, text: impl Into<String>) {
        self.say(MavSeverity::MAV_SEVERITY_INFO, text.into());
    }

    pub fn warn(&mut self, text: impl Into<String>) {
        self.say(MavSeverity::MAV_SEVERITY_WARNING, text.into());
    }

    pub fn alarm(&mut self, text: impl Into<String>) {
        self.say(MavSeverity::MAV_SEVERITY_CRITICAL, text.into());
    }

    fn say(&mut self, severity: MavSeverity, mut text: String) {
        let mut due_s = self.uptime_s();
        if self.autopilot == Autopilot::Px4 {
            // The tab tells a ground station that the same news also comes as an event.
            text.push('\t');
            due_s += PX4_TEXT_DELAY_S;
        }
        self.texts.push_back((due_s, severity, text));
    }

    pub fn acknowledge(&mut self, id: u16, result: MavResult, to: Address, outbox: &mut Outbox) {
        self.send_due_replies(outbox);
        let acknowledgement = Acknowledgement {
            command: id,
            result,
            target: to,
        };
        self.speaker.send(&acknowledgement, outbox);
    }

    /// Accepts a command that is in progress now, after `delay_s`.
    pub fn accept_later(&mut self, id: u16, to: Address, delay_s: f64) {
        let acknowledgement = Acknowledgement {
            command: id,
            result: MavResult::MAV_RESULT_ACCEPTED,
            target: to,
        };
        let due_s = self.uptime_s() + delay_s;
        self.final_result.get_or_insert((due_s, acknowledgement));
    }

    pub fn send_due_replies(&mut self, outbox: &mut Outbox) {
        let now_s = self.uptime_s();
        while let Some((_, severity, text)) = self.texts.pop_front_if(|text| text.0 <= now_s) {
            self.speaker.send_text(severity, &text, outbox);
        }
        if let Some((_, result)) = self.final_result.take_if(|result| result.0 <= now_s) {
            self.speaker.send(&result, outbox);
        }
    }
}
