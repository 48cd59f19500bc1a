//! Remembers that the server is out of service, so that no step waits to find that out again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::task::AbortHandle;

use crate::server::{Server, Sign};

const FIRST_REST: Duration = Duration::from_secs(4);
const LONGEST_REST: Duration = Duration::from_secs(120);
const PROBE_EVERY: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct Breaker(Mutex<State>);

#[derive(Default)]
struct State {
    /// Doubles with each outage that follows another with no reply in between.
    rest: Duration,
    outage: Option<Outage>,
}

struct Outage {
    reason: String,
    /// Ends when the server is worth another request.
    probing: AbortHandle,
}

impl Drop for Outage {
    fn drop(&mut self) {
        self.probing.abort();
    }
}

impl Breaker {
    pub fn outage(&self) -> Option<String> {
        let state = self.state();
        let outage = state.outage.as_ref()?;
        (!outage.probing.is_finished()).then(|| outage.reason.clone())
    }

    pub fn close(&self) {
        *self.state() = State::default();
    }

    pub fn open(&self, server: &Arc<Server>, reason: String, retry_after: Option<Duration>) {
        let is_new = self.outage().is_none();
        let mut state = self.state();
        if is_new {
            state.rest = (state.rest * 2).clamp(FIRST_REST, LONGEST_REST);
        }
        let rest = state.rest.max(retry_after.unwrap_or_default());
        let server = Arc::clone(server);
        let probing = tokio::spawn(async move {
            tokio::time::sleep(rest).await;
            while server.probe().await == Sign::Absent {
                tokio::time::sleep(PROBE_EVERY).await;
            }
        });
        state.outage = Some(Outage {
            reason,
            probing: probing.abort_handle(),
        });
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
