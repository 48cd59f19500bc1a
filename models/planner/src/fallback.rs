//! Two planners, of which the second takes over from the first. The mission loop does the
//! switching, as only it knows about progress and refusals.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_util::sync::CancellationToken;

use crate::{PlanError, Planner, Reply, Request, TextSink};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// The second is the stronger. It finishes a task on which the first fails or gets stuck.
    Escalate,
    /// The second is the weaker. It plans for as long as the first is out of service.
    Cover,
}

pub struct Fallback {
    pub first: Arc<dyn Planner>,
    pub second: Arc<dyn Planner>,
    pub policy: Policy,
    second_is_announced: AtomicBool,
}

impl Fallback {
    pub fn new(first: Arc<dyn Planner>, second: Arc<dyn Planner>, policy: Policy) -> Self {
        Self {
            first,
            second,
            policy,
            second_is_announced: AtomicBool::new(false),
        }
    }

    /// Notes which of the two is about to be asked, and returns whether that is news.
    pub fn announce(&self, second: bool) -> bool {
        self.second_is_announced.swap(second, Ordering::Relaxed) != second
    }
}

#[async_trait::async_trait]
impl Planner for Fallback {
    fn name(&self) -> String {
        match self.first.outage() {
            Some(_) => self.second.name(),
            None => self.first.name(),
        }
    }

    async fn plan(
        &self,
        request: &Request,
        on_text: TextSink,
        cancel: CancellationToken,
    ) -> Result<Reply, PlanError> {
        self.first.plan(request, on_text, cancel).await
    }

    fn fallback(&self) -> Option<&Fallback> {
        Some(self)
    }
}
