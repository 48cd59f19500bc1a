//! The onboard model, which may be loaded late, and gives way to the cloud when it is slow or
//! in doubt.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use leo_hub::ModelFiles;
use leo_local::{LocalOptions, LocalPlanner};
use leo_planner::{PlanError, Planner, Reply, Request, TextSink};
use tokio_util::sync::CancellationToken;

const DEADLINE_S: f64 = 60.0;
/// The first prompt is some ten times as long as what a later step adds to it.
const FIRST_DEADLINE_S: f64 = 180.0;

type Loaded = Result<Arc<LocalPlanner>, String>;

pub struct Onboard {
    name: String,
    /// Begins when it is first awaited, and survives a wait that is cancelled.
    loading: Shared<BoxFuture<'static, Loaded>>,
    deadline_s: Option<f64>,
    has_replied: AtomicBool,
    /// Present if it is to read its prompt ahead of need.
    warming: Option<Once>,
    needed: CancellationToken,
}

impl Onboard {
    pub fn new(files: ModelFiles, options: LocalOptions, deadline_s: Option<f64>) -> Self {
        let name = files.name.clone();
        let loading = async {
            let loaded = tokio::task::spawn_blocking(|| LocalPlanner::load(files, options)).await;
            let loaded = loaded.map_err(|panic| panic.to_string())?;
            loaded.map(Arc::new).map_err(|error| error.to_string())
        };
        Self {
            name,
            loading: loading.boxed().shared(),
            deadline_s,
            has_replied: AtomicBool::new(false),
            warming: None,
            needed: CancellationToken::new(),
        }
    }

    /// Loads in the background now, and reads the instructions while the cloud has the first task.
    pub fn kept_ready(self) -> Self {
        let (name, loading) = (self.name.clone(), self.load());
        tokio::spawn(async move {
            if let Err(cause) = loading.await {
                tracing::warn!("{name} cannot take over if the cloud fails: {cause}");
            }
        });
        Self {
            warming: Some(Once::new()),
            ..self
        }
    }

    pub fn load(&self) -> impl Future<Output = Loaded> + use<> {
        self.loading.clone()
    }
}

#[async_trait::async_trait]
impl Planner for Onboard {
    fn name(&self) -> String {
        self.name.clone()
    }

    async fn plan(
        &self,
        request: &Request,
        on_text: TextSink,
        cancel: CancellationToken,
    ) -> Result<Reply, PlanError> {
        // What the warming has read so far stays in the model's cache.
        self.needed.cancel();
        let loaded = cancel.run_until_cancelled(self.load()).await;
        let model = (loaded.ok_or(PlanError::Cancelled)?).map_err(PlanError::Failed)?;
        let reply = model.plan(request, on_text, cancel).await?;
        self.has_replied.store(true, Ordering::Relaxed);
        Ok(reply)
    }

    async fn plan_or_give_way(
        &self,
        request: &Request,
        on_text: TextSink,
        cancel: CancellationToken,
    ) -> Result<Reply, PlanError> {
        let usual_s = match self.has_replied.load(Ordering::Relaxed) {
            true => DEADLINE_S,
            false => FIRST_DEADLINE_S,
        };
        let deadline_s = self.deadline_s.unwrap_or(usual_s);
        let planning = self.plan(request, on_text, cancel);
        let reply = tokio::time::timeout(Duration::from_secs_f64(deadline_s), planning).await;
        let late = |_| PlanError::Failed(format!("it missed its deadline of {deadline_s} s"));
        match reply.map_err(late)?? {
            Reply {
                doubt: Some(doubt), ..
            } => Err(PlanError::Failed(doubt)),
            reply => Ok(reply),
        }
    }

    fn stand_by(&self, request: &Request) {
        let Some(warming) = &self.warming else {
            return;
        };
        warming.call_once(|| {
            // A conversation from earlier runs might not fit, and then nothing would be read.
            let mut request = request.clone();
            request.history.truncate(1);
            let (loading, needed) = (self.load(), self.needed.clone());
            tokio::spawn(async move {
                if let Ok(model) = loading.await {
                    model.plan(&request, Arc::new(|_| {}), needed).await.ok();
                }
            });
        });
    }

    fn outage(&self) -> Option<String> {
        self.loading.peek()?.as_ref().err().cloned()
    }

    fn plans_after_results(&self) -> bool {
        !matches!(self.loading.peek(), Some(Ok(model)) if !model.plans_after_results())
    }
}
