//! Tells a server that is gone from one that is slow to begin.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::failure::Failure;
use crate::server::{Server, Sign};

/// After this much silence, the server is asked on another connection whether it is there.
const DOUBT_AFTER: Duration = Duration::from_secs(2);

/// How long a reply may keep silent while another planner stands by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Patience {
    /// From a server that answers other requests meanwhile.
    pub first_token: Duration,
    pub between_tokens: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            first_token: Duration::from_secs(15),
            between_tokens: Duration::from_secs(5),
        }
    }
}

impl Patience {
    /// Returns when the reply is to be given up on. `tokens` ticks as it grows.
    pub(crate) async fn run_out(self, server: &Server, mut tokens: watch::Receiver<()>) -> Failure {
        let began = Instant::now();
        let is_gone = async {
            sleep(DOUBT_AFTER).await;
            while server.probe().await == Sign::Alive {
                sleep(DOUBT_AFTER).await;
            }
        };
        tokio::select! {
            biased;
            _ = tokens.changed() => {}
            () = is_gone => return Failure::Silent(began.elapsed()),
            () = sleep(self.first_token) => return Failure::SlowToBegin(self.first_token),
        }
        while let Ok(Ok(())) = timeout(self.between_tokens, tokens.changed()).await {}
        Failure::Stalled(self.between_tokens)
    }
}
