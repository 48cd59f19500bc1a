//! The mission loop through its public API, on a simulated aircraft.

mod bench;
mod panic;
mod relay;
