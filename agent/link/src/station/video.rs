//! Video by pull: one frame is under way at a time, so none ever queues ahead of anything else.

use std::time::Duration;

use tokio::time::Instant;

use super::Fleet;
use crate::wire::Ask;
use crate::{Frame, Refusal, lock};

const WIDTHS_PX: [u32; 5] = [160, 240, 320, 480, 640];
const SHORTEST_PERIOD: Duration = Duration::from_millis(100);
/// The time that a frame may keep the link busy, beyond the round trip.
const SLOW: Duration = Duration::from_millis(250);
const QUICK: Duration = Duration::from_millis(80);

/// One stream of one robot. Nothing is sent except while [`Video::next`] is awaited.
pub struct Video {
    fleet: Fleet,
    id: String,
    stream: String,
    last_t: Option<f64>,
    /// An index into [`WIDTHS_PX`].
    size: usize,
    due: Instant,
}

impl Video {
    pub(super) fn new(fleet: Fleet, id: &str, stream: &str) -> Self {
        Self {
            fleet,
            id: id.into(),
            stream: stream.into(),
            last_t: None,
            size: WIDTHS_PX.len() / 2,
            due: Instant::now(),
        }
    }

    /// The newest frame that has not been returned yet. Frames shrink to fit a slow link.
    pub async fn next(&mut self) -> Result<Frame, Refusal> {
        loop {
            tokio::time::sleep_until(self.due).await;
            let asked = Instant::now();
            let (stream, after_t, width_px) =
                (self.stream.clone(), self.last_t, WIDTHS_PX[self.size]);
            let frame: Result<Option<Frame>, _> = self
                .fleet
                .read(
                    &self.id,
                    Ask::Frame {
                        stream,
                        after_t,
                        width_px,
                    },
                )
                .await;
            let took = asked.elapsed();
            // The link is left idle for a third of the time, for events and orders.
            self.due = asked + SHORTEST_PERIOD.max(took + (took / 2).min(SLOW * 4));
            let round_trip = lock(&self.fleet.remote(&self.id)?.state).round_trip;
            let busy = took.saturating_sub(round_trip.unwrap_or_default().min(SLOW));
            if busy > SLOW {
                self.size = self.size.saturating_sub(1);
            }
            if let Some(frame) = frame? {
                if busy < QUICK {
                    self.size = (self.size + 1).min(WIDTHS_PX.len() - 1);
                }
                self.last_t = Some(frame.t);
                return Ok(frame);
            }
        }
    }
}
