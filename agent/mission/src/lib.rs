//! The mission loop, its tools and the operator's inbox.
//!
//! An [`Agent`] takes orders from an [`Inbox`], asks a planner, calls the tools of a [`Toolbox`],
//! and reports through [`Events`].

mod agent;
mod approval;
mod budget;
mod context;
mod direct_call;
mod events;
mod history;
mod logbook;
mod operator;
mod prompt;
mod scene;
mod senses;
mod task;
mod toolbox;
pub mod tools;

pub use agent::{Agent, Lifetime};
pub use budget::Budgets;
pub use context::Context;
pub use events::{Events, Sink, event_pose};
pub use history::History;
pub use operator::*;
pub use prompt::Prompt;
pub use scene::Scene;
pub use senses::{Ears, Equipment, VisionModel, Voice};
pub use toolbox::*;
