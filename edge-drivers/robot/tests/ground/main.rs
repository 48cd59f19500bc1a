//! The supervisor and the gate on the ground, with a base that is only a few lines of kinematics.

mod driving;
mod failsafes;
mod floor;
mod hostile;
mod nav2;
