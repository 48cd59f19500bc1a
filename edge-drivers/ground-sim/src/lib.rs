//! A simulated car with an arm, and a simulated dog, behind a simulated ROS 2 bridge.
//!
//! [`GroundSimulator`] speaks zenoh-plugin-ros2dds's keys and bytes on a Zenoh session that it
//! is given. It has no clock of its own, and never uses DDS. Its worlds, faults and truth are
//! those of [`leo_sim`].

mod faults;
mod graph;
mod listener;
mod nodes;
mod physics;
mod simulator;

pub use leo_sim::GroundRobot;
pub use listener::listen;
pub use simulator::GroundSimulator;

/// The period of physics, control and odometry.
const TICK_MS: u64 = 20;
const TICK_S: f64 = TICK_MS as f64 / 1000.0;

#[derive(Debug, thiserror::Error)]
pub enum GroundSimError {
    #[error("the {0} starts on the ground: Z of the start must be 0")]
    StartsAirborne(GroundRobot),
    #[error("the {robot} cannot start at ({x}, {y}), where {touch}: choose another start")]
    StartsInside {
        robot: GroundRobot,
        x: f64,
        y: f64,
        touch: String,
    },
    #[error("the fault `{kind}` cannot happen to the {robot}: {why}")]
    Fault {
        kind: String,
        robot: GroundRobot,
        why: &'static str,
    },
    #[error("the simulated robot listens on loopback only, as anyone who reaches it can drive it")]
    NotLoopback,
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        address: std::net::SocketAddr,
        cause: zenoh::Error,
    },
    #[error(transparent)]
    TruthFile(#[from] std::io::Error),
    #[error(transparent)]
    Camera(#[from] leo_render::RenderError),
    #[error("the simulated robot cannot join its Zenoh session: {0}")]
    Zenoh(#[from] zenoh::Error),
}
