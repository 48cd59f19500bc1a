//! Everything that the operator says, from any source, and the jobs that programs submit.

mod inbox;
mod jobs;
mod orders;
mod questions;
mod words;

pub use self::inbox::Inbox;
pub use self::jobs::{Busy, Job, JobOptions, JobReport, Observed, Reservation, Ticket};
pub(crate) use self::orders::{Order, Request};
pub use self::questions::Attendance;
pub(crate) use self::words::Consent;
pub use self::words::Vocabulary;
