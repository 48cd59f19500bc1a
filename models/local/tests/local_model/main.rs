//! One binary for all of these, since each would link candle again.

mod bad_files;
mod decoder;
mod lora;
mod parity;
mod planner;
mod support;
mod tiny;
mod toy_model;
