//! Logs and panic messages go to standard error through a queue, which a stalled terminal
//! cannot turn into a stalled robot.

use std::sync::mpsc;
use std::time::Duration;

use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const QUEUED_LINES: usize = 1000;
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

pub struct Logging(Option<WorkerGuard>);

/// `LEO_LOG` sets the level, from `error` to `trace`.
pub fn start() -> Logging {
    let queue = NonBlockingBuilder::default().buffered_lines_limit(QUEUED_LINES);
    let (writer, guard) = queue.finish(std::io::stderr());
    let level = std::env::var("LEO_LOG")
        .ok()
        .and_then(|level| level.parse().ok());
    // Zenoh warns every second about a peer out of reach, which leo reports once in its own words.
    let wanted = Targets::new()
        .with_default(level.unwrap_or(LevelFilter::WARN))
        .with_target("zenoh", level.unwrap_or(LevelFilter::OFF));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_ansi(false)
        .without_time();
    tracing_subscriber::registry()
        .with(lines)
        .with(wanted)
        .init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Logging(Some(guard))
}

impl Drop for Logging {
    fn drop(&mut self) {
        let (guard, (flushing, flushed)) = (self.0.take(), mpsc::channel::<()>());
        std::thread::spawn(move || drop((guard, flushing)));
        flushed.recv_timeout(FLUSH_PATIENCE).ok();
    }
}
