//! The go switch and the list of messages, through a relay that adds what a receiver would.

use std::cell::RefCell;
use std::rc::Rc;

use leo_mavlink::{DriverOptions, Link, MavlinkDriver};
use leo_robot::control::TICK;
use leo_robot::gate::Command;
use leo_robot::{Driver, RobotTime};
use leo_sim::{Autopilot, Fault, Options, Simulator};
use mavlink::dialects::common::RC_CHANNELS_DATA;
use mavlink::{MAVLinkV2MessageRaw, MavHeader};

use crate::rig::BOTH;

struct Aircraft {
    simulator: Simulator,
    /// Channel 7's pulse width, and the number of channels.
    receiver: Option<(u16, u8)>,
    system_id: u32,
}

struct Relay(Rc<RefCell<Aircraft>>);

impl Link for Relay {
    fn receive(&mut self, sink: &mut dyn FnMut(&[u8])) {
        let mut aircraft = self.0.borrow_mut();
        while let Some(datagram) = aircraft.simulator.transmit() {
            sink(&datagram);
        }
        if let Some((chan7_raw, chancount)) = aircraft.receiver {
            let channels = RC_CHANNELS_DATA {
                chan6_raw: 2000,
                chan7_raw,
                chan8_raw: 2000,
                chancount,
                ..Default::default()
            };
            let header = MavHeader {
                system_id: aircraft.system_id,
                component_id: 1,
                sequence: 0,
            };
            let mut frame = MAVLinkV2MessageRaw::new();
            frame.serialize_message_data(header, &channels);
            sink(frame.raw_bytes());
        }
    }

    fn send(&mut self, frames: &[u8]) {
        self.0.borrow_mut().simulator.receive(frames);
    }
}

struct Bench {
    aircraft: Rc<RefCell<Aircraft>>,
    driver: MavlinkDriver<Relay>,
    now: RobotTime,
}

impl Bench {
    fn new(autopilot: Autopilot) -> Self {
        let aircraft = Rc::new(RefCell::new(Aircraft {
            simulator: Simulator::new(Options {
                autopilot,
                ..Options::default()
            }),
            receiver: None,
            system_id: 1,
        }));
        let options = DriverOptions {
            go_channel: Some(7),
            ..DriverOptions::default()
        };
        Self {
            driver: MavlinkDriver::new(Relay(aircraft.clone()), options),
            aircraft,
            now: RobotTime::ZERO,
        }
    }

    /// Each value that the signal takes meanwhile.
    fn receive(&mut self, receiver: Option<(u16, u8)>, seconds: f64) -> Vec<Option<bool>> {
        self.aircraft.borrow_mut().receiver = receiver;
        let end = self.now + RobotTime::from_secs_f64(seconds);
        let mut signal = Vec::new();
        while self.now < end {
            self.now += TICK;
            self.aircraft.borrow_mut().simulator.step(TICK);
            self.driver.poll(self.now);
            self.driver.command(self.now, &Command::SILENT);
            signal.push(self.driver.telemetry().go_signal);
        }
        signal.dedup();
        signal
    }

    fn switch(&mut self, pulse_us: u16, seconds: f64) -> Vec<Option<bool>> {
        self.receive(Some((pulse_us, 8)), seconds)
    }
}

const ON: Option<bool> = Some(true);
const OFF: Option<bool> = Some(false);

#[test]
fn the_go_signal_follows_its_channel_and_has_no_value_without_a_valid_reading() {
    for autopilot in BOTH {
        let mut bench = Bench::new(autopilot);
        assert_eq!(bench.receive(None, 8.0), [None]);
        assert_eq!(bench.switch(1500, 2.0), [None]);
        assert_eq!(bench.switch(1000, 1.0), [OFF]);
        assert_eq!(bench.switch(1500, 2.0), [OFF]);
        assert_eq!(bench.switch(2000, 1.0), [ON]);
        assert_eq!(bench.receive(None, 2.0), [ON, None]);
        for invalid in [(0, 8), (u16::MAX, 8), (2000, 6), (2000, 0)] {
            assert_eq!(bench.switch(1000, 2.0), [None, OFF]);
            assert_eq!(bench.receive(Some(invalid), 0.1), [None]);
        }
        bench.aircraft.borrow_mut().system_id = 2;
        assert_eq!(bench.switch(2000, 3.0), [None]);
    }
}

#[test]
fn a_lost_transmitter_or_a_reboot_interrupts_the_go_signal_although_values_keep_coming() {
    for autopilot in BOTH {
        for fault in [Fault::TransmitterLoss { seconds: 4.0 }, Fault::Reboot] {
            let mut bench = Bench::new(autopilot);
            assert_eq!(bench.switch(1000, 20.0).last(), Some(&OFF));
            bench.aircraft.borrow_mut().simulator.inject(fault.clone());
            assert_eq!(bench.switch(1000, 20.0), [OFF, None, OFF], "{fault:?}");
        }
    }
}

#[test]
fn topics_give_each_message_with_its_rate_and_age() {
    let mut bench = Bench::new(Autopilot::Px4);
    bench.switch(1000, 10.0);
    bench.receive(None, 5.0);
    let topics = bench.driver.topics();
    let rate_and_age = |name: &str| {
        let topic = topics.iter().find(|topic| topic.name == name).unwrap();
        (topic.rate_hz.unwrap(), topic.age_s.unwrap())
    };
    for (name, rate_hz, age_s) in [
        ("ATTITUDE", 20.0, 0.0),
        ("SYS_STATUS", 4.0, 0.1),
        ("RC_CHANNELS", 0.0, 5.0),
    ] {
        let seen = rate_and_age(name);
        assert!(
            (seen.0 - rate_hz).abs() <= rate_hz / 10.0 && (seen.1 - age_s).abs() < 0.2,
            "{name}: {seen:?}"
        );
    }
}
