//! Mission reports that a tab has fetched and may now show.
//!
//! A report is HTML from a robot, and can read its own address. So that address holds a ticket
//! that is good for this one report, and never the token.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use crate::access::Secret;

const MAX_KEPT: usize = 8;

#[derive(Default)]
pub(crate) struct Reports(Mutex<VecDeque<(Secret, String)>>);

impl Reports {
    /// Returns the path at which it is served.
    pub fn keep(&self, html: String) -> String {
        let ticket = Secret::random();
        let path = format!("/report/{}", ticket.as_str());
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.truncate(MAX_KEPT - 1);
        kept.push_front((ticket, html));
        path
    }

    pub fn find(&self, offered: &str) -> Option<String> {
        let kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (_, html) = kept.iter().find(|(ticket, _)| ticket.matches(offered))?;
        Some(html.clone())
    }
}
