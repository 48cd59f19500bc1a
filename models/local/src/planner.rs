//! The planner's async face. The model lives on threads of its own.

use std::sync::mpsc;
use std::thread;

use leo_hub::ModelFiles;
use leo_planner::{PlanError, Planner, Reply, Request, TextSink};
use rayon::ThreadPool;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::engine::Engine;
use crate::error::{Context, contain_panic};
use crate::generate::Listener;
use crate::threads::inference_pool;
use crate::{LoadError, LocalOptions, Model};

/// Answers one request at a time. Dropping it frees the model.
pub struct LocalPlanner {
    name: String,
    plans_after_results: bool,
    jobs: mpsc::Sender<Job>,
}

struct Job {
    request: Request,
    on_text: TextSink,
    cancel: CancellationToken,
    reply_to: oneshot::Sender<Result<Reply, PlanError>>,
}

impl LocalPlanner {
    /// Blocks for as long as it takes to read the weights, and to convert them the first time.
    pub fn load(files: ModelFiles, options: LocalOptions) -> Result<Self, LoadError> {
        let failed = |reason| LoadError {
            path: files.path().to_owned(),
            reason,
        };
        let pool = inference_pool(&options).map_err(failed)?;
        let engine = pool.install(|| {
            let model = Model::load(&files, &options)?;
            contain_panic(|| Engine::new(model, &options))
                .flatten()
                .map_err(failed)
        })?;
        let plans_after_results = engine.plans_after_results();
        let (jobs, queue) = mpsc::channel();
        thread::Builder::new()
            .name("planner".into())
            .spawn(move || serve(engine, &pool, queue))
            .context("cannot start the planner's thread")
            .map_err(failed)?;
        Ok(Self {
            name: files.name,
            plans_after_results,
            jobs,
        })
    }
}

fn serve(mut engine: Engine, pool: &ThreadPool, queue: mpsc::Receiver<Job>) {
    for job in queue {
        let work = || {
            let is_cancelled = || job.cancel.is_cancelled() || job.reply_to.is_closed();
            let on_text = |text: &str| {
                if !is_cancelled() {
                    (job.on_text)(text);
                }
            };
            let listener = Listener {
                on_text: &on_text,
                is_cancelled: &is_cancelled,
            };
            engine.plan(&job.request, &listener)
        };
        // The engine outlives a panic: its decoder counts a batch as read only once it is whole.
        let reply = contain_panic(|| pool.install(work)).unwrap_or_else(|crash| Err(crash.into()));
        let _ = job.reply_to.send(reply);
    }
}

#[async_trait::async_trait]
impl Planner for LocalPlanner {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn plans_after_results(&self) -> bool {
        self.plans_after_results
    }

    async fn plan(
        &self,
        request: &Request,
        on_text: TextSink,
        cancel: CancellationToken,
    ) -> Result<Reply, PlanError> {
        let (reply_to, reply) = oneshot::channel();
        // If the thread is gone, so is `reply_to`, and the wait below says so.
        let _ = self.jobs.send(Job {
            request: request.clone(),
            on_text,
            cancel: cancel.clone(),
            reply_to,
        });
        tokio::select! {
            biased;
            () = cancel.cancelled() => Err(PlanError::Cancelled),
            reply = reply => reply.context("the planner's thread has ended")?,
        }
    }
}
