//! Missions that score a planner by the simulator's truth.
//!
//! A [`Mission`] and a seed give a [`Scenario`]. An [`Examiner`] plays its operator in a simulated
//! session, and has the [`judge`] decide each order. The [`Trial`]s add up to [`Results`].

mod conversation;
mod examiner;
mod judge;
mod layout;
mod mission;
mod report;
mod results;
mod suite;

pub use conversation::Conversation;
pub use examiner::Examiner;
pub use judge::{Episode, Moment, judge};
pub use layout::Scenario;
pub use mission::*;
pub use report::html_report;
pub use results::{Cost, LeftOut, Results, Score, Trial};
pub use suite::built_in_suite;
