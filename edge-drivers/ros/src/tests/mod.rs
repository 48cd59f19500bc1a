//! The driver against a robot that each test plays by hand, message by message.
//!
//! They live inside the crate because only the gate can make a `Command`.

mod arm;
mod camera;
mod config;
mod damage;
mod go2;
mod laser;
mod nav2;
mod odometry;
mod rig;
mod takeover;
mod velocity;
