//! The flight journal: MCAP files that survive a crash.
//!
//! Callers put records in a queue and never touch the disk. One thread writes them, and another
//! prunes old flights.

mod folder;
mod format;
mod part;
mod prune;
mod queue;
mod read;
mod report;
mod summary;
mod writer;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use leo_events::{Event, Sample};
use serde_json::Value;

use crate::format::{Record, Topic};
use crate::queue::Queue;

pub use crate::folder::{home, is_journal};
pub use crate::read::{Entry, Flight, open, open_without_model_calls};
pub use crate::report::{Landmark, html_page, html_report, html_sections};
pub use crate::summary::{Listed, Summary, TaskSummary, list};

const PATIENCE_ON_DROP: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// For all the flights in the folder together.
    pub total_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            total_bytes: 1_000_000_000,
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum JournalError {
    #[error("cannot {action} {}: {cause}", .path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: Arc<io::Error>,
    },
    #[error("there is no home folder for the journals: set LEO_HOME")]
    NoHome,
    #[error("there are no flights in {}", .0.display())]
    NoFlights(PathBuf),
    #[error("there is no flight {sequence} in {}", .dir.display())]
    NoSuchFlight { dir: PathBuf, sequence: u64 },
    #[error("{} is not a leo journal", .0.display())]
    NotAJournal(PathBuf),
    #[error(
        "{} is in journal format {version}, and this leo reads up to format {}: upgrade leo",
        .path.display(), format::VERSION
    )]
    NewerFormat { path: PathBuf, version: u64 },
    #[error("an event was left out of the journal: it was too large, or the disk too far behind")]
    EventLost,
    #[error("the journal is closed")]
    Closed,
}

impl JournalError {
    fn io(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io {
            action,
            path: path.to_owned(),
            cause: Arc::new(cause),
        }
    }

    fn is(&self, kind: io::ErrorKind) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == kind)
    }
}

/// The record of one run. Only `create` and `close` block the calling thread.
pub struct Journal {
    queue: Arc<Queue>,
}

impl Journal {
    /// Starts the next flight in `dir`. A full disk is no error: it goes to `on_trouble`, which is
    /// only ever called from the journal's own threads, and so may write an event.
    pub fn create(
        dir: impl AsRef<Path>,
        limits: Limits,
        header: Value,
        on_trouble: impl Fn(String) + Send + 'static,
    ) -> Result<Self, JournalError> {
        let queue = writer::spawn(dir.as_ref(), limits, header, Box::new(on_trouble))?;
        Ok(Self { queue })
    }

    pub fn event(&self, event: &Event) {
        self.queue.push(Record::event(event));
    }

    pub fn sample(&self, sample: &Sample) {
        for record in Record::sample(sample) {
            self.queue.push(record);
        }
    }

    pub fn model_request(&self, t: f64, body: Value) {
        self.queue
            .push(Record::model_call(Topic::ModelRequest, t, body));
    }

    pub fn model_reply(&self, t: f64, body: Value) {
        self.queue
            .push(Record::model_call(Topic::ModelReply, t, body));
    }

    /// What the operator typed or pressed, as it came.
    pub fn input(&self, t: f64, body: Value) {
        self.queue.push(Record::model_call(Topic::Input, t, body));
    }

    /// Waits until all that was handed in so far is on disk. It fails promptly on a full disk, but
    /// waits for as long as a hung one does, so a stop must not depend on it.
    pub async fn sync(&self) -> Result<(), JournalError> {
        let answer = self.queue.request_sync()?;
        answer.await.unwrap_or(Err(JournalError::Closed))
    }

    /// Writes what is queued and the file's index, waiting no longer than `patience` for that.
    pub fn close(&self, patience: Duration) {
        self.queue.close();
        self.queue.wait_for_writer(patience);
    }

    /// The file being written, or the one that will be once the disk has room for it.
    pub fn path(&self) -> PathBuf {
        self.queue.path()
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if !self.queue.is_closed() {
            self.close(PATIENCE_ON_DROP);
        }
    }
}
