//! The ground station, as a page in a browser and as a chat in a terminal.

mod access;
mod chat;
mod files;
mod reports;
mod server;
mod tab;

pub use crate::chat::{ChatError, ChatOptions, chat};
pub use crate::server::{DEFAULT_PORT, serve_page};
