//! The flight controller: the services that both firmwares share, and the
//! [`Firmware`] trait behind which each has its own rules.

mod ardupilot;
mod avionics;
mod commands;
mod ground_truth;
mod outputs;
mod parameters;
mod px4;
mod streams;
mod telemetry;

use glam::DVec3;

use crate::{
    Autopilot, TICK_MS, World,
    control::{Heading, Task},
    physics::Actuation,
    wire::{
        AUTOPILOT, Address, Command, Envelope, Outbox, Request, Setpoint,
        dialect::{HEARTBEAT_DATA, MavResult},
    },
};
use avionics::Avionics;
pub(crate) use avionics::{PositionReports, Senses};
pub(crate) use parameters::Definition;
use streams::Message;

/// The autopilot has been on for a while when the simulation starts.
const UPTIME_AT_START_MS: u64 = 60_000;
const UPTIME_AFTER_BOOT_MS: u64 = 4_000;

/// The parameters of both firmwares.
pub(crate) fn all_parameters() -> impl Iterator<Item = &'static Definition> {
    px4::PARAMETERS.iter().chain(ardupilot::PARAMETERS)
}

/// The rules in which PX4 and ArduPilot differ.
trait Firmware: Send + Sync {
    fn command(&mut self, command: &Command, avionics: &mut Avionics) -> MavResult;
    /// The SET_MODE message. Gives the command number to acknowledge, and the result.
    fn set_mode(&mut self, base: u8, custom: u32, avionics: &mut Avionics) -> (u16, MavResult);
    fn setpoint(&mut self, setpoint: &Setpoint, avionics: &mut Avionics);
    fn heard_heartbeat(&mut self, sender: Address, is_station: bool, avionics: &Avionics);
    fn parameters_changed(&mut self, avionics: &Avionics);
    fn pilot_takes_over(&mut self, avionics: &mut Avionics);
    /// One tick of timeouts, failsafes and automatic changes of mode.
    fn supervise(&mut self, avionics: &mut Avionics);
    fn follows_setpoints(&self) -> bool;
    fn passes_prearm_checks(&self, avionics: &Avionics) -> bool;
    fn mode_name(&self) -> &'static str;
    fn heartbeat(&self, avionics: &Avionics) -> HEARTBEAT_DATA;
}

fn load(avionics: &mut Avionics) -> Box<dyn Firmware> {
    match avionics.autopilot {
        Autopilot::Px4 => Box::new(px4::Px4::new(avionics)),
        Autopilot::ArduPilot => Box::new(ardupilot::ArduPilot::new(avionics)),
    }
}

pub(crate) struct FlightController {
    firmware: Box<dyn Firmware>,
    avionics: Avionics,
    ignores_setpoints_until_s: f64,
    /// The velocity that is kept while setpoints are ignored.
    runaway_m_s: Option<DVec3>,
    pub commands_received: u64,
    pub setpoints_received: u64,
}

impl FlightController {
    pub fn new(autopilot: Autopilot, world: &World, senses: Senses) -> Self {
        let mut avionics = Avionics::new(autopilot, world, senses, UPTIME_AT_START_MS);
        Self {
            firmware: load(&mut avionics),
            avionics,
            ignores_setpoints_until_s: 0.0,
            runaway_m_s: None,
            commands_received: 0,
            setpoints_received: 0,
        }
    }

    pub fn handle(&mut self, envelope: &Envelope, outbox: &mut Outbox) {
        if !envelope.target.includes(AUTOPILOT) {
            return;
        }
        let (firmware, avionics) = (&mut self.firmware, &mut self.avionics);
        match envelope.request {
            Request::Heartbeat {
                from_ground_station,
            } => firmware.heard_heartbeat(envelope.sender, from_ground_station, avionics),
            Request::Command(ref command) => {
                self.commands_received += u64::from(!commands::only_asks(command.id));
                let result = commands::serve_telemetry(command, avionics)
                    .unwrap_or_else(|| firmware.command(command, avionics));
                avionics.acknowledge(command.id, result, command.sender, outbox);
            }
            Request::SetMode {
                base_mode,
                custom_mode,
            } => {
                self.commands_received += 1;
                let (id, result) = firmware.set_mode(base_mode, custom_mode, avionics);
                avionics.acknowledge(id, result, envelope.sender, outbox);
            }
            Request::Setpoint(ref setpoint) => {
                self.setpoints_received += 1;
                firmware.setpoint(setpoint, avionics);
            }
            Request::DataStream { group, rate_hz } => {
                if avionics.autopilot == Autopilot::ArduPilot {
                    avionics.streams.set_group_rate(group, rate_hz);
                }
            }
            Request::ListParameters => {
                for value in avionics.parameters.list() {
                    avionics.speaker.send(&value, outbox);
                }
            }
            Request::ReadParameter { ref name, index } => {
                if let Some(value) = avionics.parameters.read(name, index) {
                    avionics.speaker.send(&value, outbox);
                }
            }
            Request::SetParameter {
                ref name,
                value,
                kind,
            } => {
                if let Some(echo) = avionics.parameters.write(name, value, kind) {
                    avionics.speaker.send(&echo, outbox);
                    firmware.parameters_changed(avionics);
                }
            }
        }
    }

    pub fn control(&mut self) -> Actuation {
        self.firmware.supervise(&mut self.avionics);
        self.run_away();
        self.avionics.drive_motors()
    }

    /// Overrides the task while setpoints are being ignored.
    fn run_away(&mut self) {
        let ignoring = self.avionics.uptime_s() < self.ignores_setpoints_until_s;
        let navigator = &mut self.avionics.navigator;
        if !self.firmware.follows_setpoints() || matches!(navigator.task, Task::Takeoff { .. }) {
            self.runaway_m_s = None;
        } else if ignoring {
            let present = self.avionics.senses.estimate.velocity;
            let kept = *self.runaway_m_s.get_or_insert(present);
            navigator.start(Task::Velocity(kept), Heading::KEEP);
        } else if self.runaway_m_s.take().is_some() {
            navigator.start(Task::HOLD, Heading::KEEP);
        }
    }

    pub fn sense(&mut self, senses: Senses) {
        self.avionics.senses = senses;
        self.avionics.uptime_ms += TICK_MS;
    }

    pub fn report(&mut self, outbox: &mut Outbox) {
        self.avionics.send_due_replies(outbox);
        for message in self.avionics.streams.take_due(self.avionics.uptime_ms) {
            telemetry::send(message, &*self.firmware, &mut self.avionics, outbox);
        }
    }

    pub fn is_armed(&self) -> bool {
        self.avionics.is_armed()
    }

    pub fn mode_name(&self) -> &'static str {
        self.firmware.mode_name()
    }

    pub fn latch_is_open(&self) -> bool {
        self.avionics.outputs.latch_is_open()
    }

    pub fn estimate_jumped(&mut self, by: DVec3) {
        let goal_is_own = !self.firmware.follows_setpoints();
        self.avionics.navigator.shift(by, goal_is_own);
        self.avionics.senses.estimate.position += by;
    }

    pub fn pilot_takes_over(&mut self) {
        self.firmware.pilot_takes_over(&mut self.avionics);
    }

    pub fn refuse_arming(&mut self, text: String) {
        self.avionics.failing_check = Some(text).filter(|text| !text.is_empty());
    }

    pub fn hide_parameter(&mut self, name: &str) {
        self.avionics.parameters.hide(name);
    }

    pub fn ignore_setpoints(&mut self, seconds: f64) {
        self.ignores_setpoints_until_s = self.avionics.uptime_s() + seconds;
    }

    pub fn power_off(&mut self) {
        self.avionics.disarm();
        self.firmware = load(&mut self.avionics);
        self.ignores_setpoints_until_s = 0.0;
    }

    pub fn boot(&mut self, senses: Senses) {
        self.avionics.restart(senses, UPTIME_AFTER_BOOT_MS);
        self.firmware = load(&mut self.avionics);
        self.avionics.streams.send_once(Message::Origin);
        self.avionics.streams.send_once(Message::Home);
    }
}
