//! A simulated multicopter that speaks MAVLink as PX4 or as ArduPilot Copter.
//!
//! [`Simulator`] owns no socket and no clock: feed it datagrams and time, then
//! poll it for datagrams. [`UdpSimulator`] puts it on a socket. The worlds, the
//! faults and the truth are shared with the ground robots' simulator.
//!
//! Everything in here is in metres, with x east, y north, z up and yaw
//! anticlockwise from +x. North-east-down exists only on the wire.

mod control;
mod fault;
mod firmware;
mod options;
mod physics;
mod simulator;
mod truth;
mod udp;
mod wire;
mod world;

pub use fault::{Fault, ScheduledFault};
pub use options::{Autopilot, Options, UnknownAutopilot};
pub use simulator::Simulator;
pub use truth::{GroundTruth, Truth, TruthFile};
pub use udp::UdpSimulator;
pub use world::{
    Bystanders, Dds, Facing, GripperInterface, GroundRobot, GroundSetup, Object, Payload,
    Quadruped, Road, Site, TwistKind, UnknownGroundRobot, Walk, World, WorldError,
};

/// The period of physics, control and telemetry.
const TICK_MS: u64 = 20;
const TICK_S: f64 = TICK_MS as f64 / 1000.0;
const GRAVITY_M_S2: f64 = 9.806_65;
