//! Ties the world, the aircraft, its firmware and the link to one clock.

use std::time::Duration;

use glam::DVec3;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::{
    Fault, Options, ScheduledFault, TICK_MS, TICK_S, Truth,
    firmware::{FlightController, PositionReports, Senses},
    physics::{Actuation, Airframe, Battery, Estimator, Grip, Scene},
    wire::{Crowd, Inbox, Link, Outbox},
};

const TICK: Duration = Duration::from_millis(TICK_MS);
const BOOT_S: f64 = 4.0;

/// The simulated time at which each passing fault ends.
#[derive(Default)]
struct FaultEnds {
    position_stale_s: f64,
    position_nan_s: f64,
    estimator_failure_s: f64,
    transmitter_loss_s: f64,
    ground_station_loss_s: f64,
    push_s: f64,
    stuck_s: f64,
    camera_stale_s: f64,
}

/// One aircraft in one world. Deterministic for a seed.
pub struct Simulator {
    ticks: u64,
    /// Time that has been given but does not fill a tick yet.
    spare: Duration,
    /// Separate from the link's, so that traffic does not change the weather.
    weather: ChaCha8Rng,
    scene: Scene,
    airframe: Airframe,
    battery: Battery,
    estimator: Estimator,
    controller: FlightController,
    /// Set while the autopilot is restarting.
    boots_at_s: Option<f64>,
    crowd: Crowd,
    link: Link,
    inbox: Inbox,
    outbox: Outbox,
    /// Latest first.
    schedule: Vec<ScheduledFault>,
    fault_ends: FaultEnds,
    push_m_s: DVec3,
}

impl Simulator {
    pub fn new(options: Options) -> Self {
        let Options {
            autopilot,
            mut world,
            start: [x, y, z, yaw_deg],
            seed,
        } = options;
        let airframe = Airframe::new(DVec3::new(x, y, z.max(0.0)), yaw_deg.to_radians());
        let battery = Battery::full();
        let estimator = Estimator::new(&world.site);
        let senses = Senses::healthy(&estimator, &airframe, &battery);
        let controller = FlightController::new(autopilot, &world, senses);
        let mut schedule = std::mem::take(&mut world.faults);
        schedule.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));
        schedule.reverse();
        Self {
            ticks: 0,
            spare: Duration::ZERO,
            weather: ChaCha8Rng::seed_from_u64(seed),
            scene: Scene::new(world.objects, world.payload, airframe.position),
            airframe,
            battery,
            estimator,
            controller,
            boots_at_s: None,
            crowd: Crowd::new(world.bystanders, autopilot),
            link: Link::new(!seed),
            inbox: Inbox::new(),
            outbox: Outbox::default(),
            schedule,
            fault_ends: FaultEnds::default(),
            push_m_s: DVec3::ZERO,
        }
    }

    /// Puts a datagram on its way to the autopilot, which reads it during a later step.
    pub fn receive(&mut self, datagram: &[u8]) {
        self.link.send_to_vehicle(datagram.to_vec(), self.now_s());
    }

    /// Advances in whole ticks of 20 ms, and keeps the remainder for the next call.
    pub fn step(&mut self, dt: Duration) {
        self.spare = self.spare.saturating_add(dt);
        while self.spare >= TICK {
            self.spare -= TICK;
            self.tick();
        }
    }

    /// The next datagram from the aircraft. It may hold several frames.
    pub fn transmit(&mut self) -> Option<Vec<u8>> {
        self.link.arrival_at_peer(self.now_s())
    }

    pub fn truth(&self) -> Truth {
        let position = self.airframe.position;
        let [roll, pitch] = self.airframe.roll_and_pitch_rad().map(f64::to_degrees);
        Truth {
            t: self.now_s(),
            x: position.x,
            y: position.y,
            z: position.z,
            yaw: self.airframe.yaw_rad.to_degrees(),
            roll,
            pitch,
            speed_m_s: self.airframe.velocity.length(),
            collisions: self.airframe.collisions,
            holding: self.scene.held_payload().map(str::to_owned),
            objects: self.scene.movable_centres(),
            armed: self.controller.is_armed(),
            airborne: !self.airframe.supported,
            mode: self.controller.mode_name(),
            battery_percent: self.battery.percent(),
            camera_stale: self.now_s() < self.fault_ends.camera_stale_s,
            commands_received: self.controller.commands_received,
            setpoints_received: self.controller.setpoints_received,
            ground: None,
        }
    }

    pub fn inject(&mut self, fault: Fault) {
        let now_s = self.now_s();
        let ends = &mut self.fault_ends;
        match fault {
            Fault::PositionStale { seconds } => ends.position_stale_s = now_s + seconds,
            Fault::PositionNan { seconds } => ends.position_nan_s = now_s + seconds,
            Fault::PositionJump { by } => {
                self.estimator.jump(by.into());
                self.controller.estimate_jumped(by.into());
            }
            Fault::EstimatorFailure { seconds } => ends.estimator_failure_s = now_s + seconds,
            Fault::LinkLoss { seconds } => self.link.down_until_s = now_s + seconds,
            Fault::LinkNoise {
                loss,
                duplicate,
                delay_s,
                jitter_s,
            } => {
                self.link.loss = loss;
                self.link.duplicate = duplicate;
                self.link.delay_s = delay_s;
                self.link.jitter_s = jitter_s;
            }
            Fault::Garble { probability } => self.link.garble = probability,
            Fault::TransmitterLoss { seconds } => ends.transmitter_loss_s = now_s + seconds,
            Fault::GroundStationLoss { seconds } => ends.ground_station_loss_s = now_s + seconds,
            Fault::Battery { percent } => self.battery.set_percent(percent),
            Fault::BatteryUnknown => self.battery.monitored = false,
            Fault::Push {
                velocity_m_s,
                seconds,
            } => {
                self.push_m_s = velocity_m_s.into();
                ends.push_s = now_s + seconds;
            }
            Fault::Stuck { seconds } => ends.stuck_s = now_s + seconds,
            Fault::CameraStale { seconds } => ends.camera_stale_s = now_s + seconds,
            Fault::PilotTakeover => self.controller.pilot_takes_over(),
            Fault::RefuseArming { text } => self.controller.refuse_arming(text),
            Fault::Reboot => {
                self.controller.power_off();
                self.boots_at_s = Some(now_s + BOOT_S);
            }
            Fault::MissingParameter { name } => self.controller.hide_parameter(&name),
            Fault::IgnoreSetpoints { seconds } => self.controller.ignore_setpoints(seconds),
            // The aircraft has none of the parts that these strike.
            Fault::ScanStale { .. }
            | Fault::JointsStale { .. }
            | Fault::EmergencyStop { .. }
            | Fault::Slip => {}
        }
    }

    fn now_s(&self) -> f64 {
        (self.ticks * TICK_MS) as f64 / 1000.0
    }

    fn tick(&mut self) {
        let now_s = self.now_s();
        while let Some(due) = self.schedule.pop_if(|next| next.at_s <= now_s) {
            self.inject(due.fault);
        }
        if self.boots_at_s.take_if(|at_s| *at_s <= now_s).is_some() {
            self.estimator.restart_at(self.airframe.position);
            self.controller.boot(self.senses());
        }
        self.read_link();
        self.move_world();
        self.ticks += 1;
        self.write_link();
    }

    fn read_link(&mut self) {
        while let Some(datagram) = self.link.arrival_at_vehicle(self.now_s()) {
            if self.boots_at_s.is_some() {
                continue;
            }
            self.inbox.push(&datagram);
            while let Some(envelope) = self.inbox.next_envelope() {
                self.controller.handle(&envelope, &mut self.outbox);
            }
        }
    }

    fn move_world(&mut self) {
        let now_s = self.now_s();
        let mut actuation = self.controller.control();
        if self.battery.is_flat() {
            actuation = Actuation::OFF;
        }
        let grip = if now_s < self.fault_ends.stuck_s {
            Grip::Stuck
        } else if now_s < self.fault_ends.push_s {
            Grip::Pushed(self.push_m_s)
        } else {
            Grip::Free
        };
        self.airframe
            .advance(actuation, grip, &self.scene, &mut self.weather);
        self.battery.drain(self.airframe.thrust.length(), TICK_S);
        self.estimator.wander(&mut self.weather);
        self.scene.walk_to(now_s + TICK_S);
        self.scene
            .advance(&self.airframe, self.controller.latch_is_open());
    }

    fn write_link(&mut self) {
        let now_s = self.now_s();
        let station_is_up = now_s >= self.fault_ends.ground_station_loss_s;
        self.crowd
            .speak(self.ticks, station_is_up, &mut self.outbox);
        if self.boots_at_s.is_none() {
            self.controller.sense(self.senses());
            self.controller.report(&mut self.outbox);
        }
        for datagram in self.outbox.drain() {
            self.link.send_to_peer(datagram, now_s);
        }
    }

    fn senses(&self) -> Senses {
        let now_s = self.now_s();
        let ends = &self.fault_ends;
        let has_position = now_s >= ends.estimator_failure_s;
        Senses {
            has_position,
            position_reports: if !has_position || now_s < ends.position_stale_s {
                PositionReports::Withheld
            } else if now_s < ends.position_nan_s {
                PositionReports::NotANumber
            } else {
                PositionReports::Sound
            },
            hears_transmitter: now_s >= ends.transmitter_loss_s,
            hears_ground_station: self.crowd.has_ground_station()
                && now_s >= ends.ground_station_loss_s
                && now_s >= self.link.down_until_s,
            ..Senses::healthy(&self.estimator, &self.airframe, &self.battery)
        }
    }
}
