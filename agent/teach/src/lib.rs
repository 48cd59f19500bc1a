//! Makes the conversations from which a small model learns a robot's tools.
//!
//! Scripts are drawn from a [`Library`] of wording. A [`Course`] sorts them into kinds, and has the
//! teacher play missions of each kind in the simulator. Scripts whose kind succeeds there become
//! [`Lesson`]s, with the failures and recoveries that really happened.

mod course;
mod draw;
mod journals;
mod kind;
mod lesson;
mod library;
mod mission;
mod numbers;
mod recoveries;
mod script;
mod teacher;
mod variation;

pub use course::{Course, Outcome, Simulator};
pub use journals::examples_in;
pub use lesson::Lesson;
pub use library::{Example, Library};
