//! The supervisor, the gate and the driver against the simulator, with no socket and no sleeping.
//! Every test runs against both autopilots, and is judged by the simulator's truth.

mod failsafes;
mod flying;
mod hostile;
mod listening;
mod operator;
mod preflight;
mod rig;
mod sitl;
