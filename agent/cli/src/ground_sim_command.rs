//! `leo sim --robot car|dog`: a simulated ground robot alone, for any Zenoh client to drive.

use std::{io::Write, net::SocketAddr};

use anyhow::Context;
use leo_ground_sim::{GroundRobot, GroundSimulator};

use crate::sim_command::{SimFlags, keep_pace};

/// As wide as a detector's input.
const CAMERA_WIDTH_PX: u32 = 640;

/// Runs until the process is interrupted.
pub fn run(robot: GroundRobot, flags: &SimFlags, listen: SocketAddr) -> anyhow::Result<()> {
    let options = flags.options()?;
    let (session, endpoint) = leo_ground_sim::listen(listen)?;
    let mut simulator = GroundSimulator::new(robot, &options, flags.truth.as_deref(), session)?;
    simulator.add_camera(CAMERA_WIDTH_PX)?;
    writeln!(
        std::io::stdout(),
        "Simulating the {robot}. Connect with {endpoint}"
    )
    .context("cannot print the simulator's address")?;
    keep_pace(flags, |dt| simulator.step(dt))
}
