//! The gate, the failsafe table and what they stand on, with no driver and no simulator.

mod battery;
mod bench;
mod envelope;
mod failsafe;
mod flight;
mod halting;
mod landing;
mod limits;
mod paths;
mod qgc_plan;
mod routing;
mod site;
mod takeoff;
mod zone;
