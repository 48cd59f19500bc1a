//! One browser tab's socket. The tab asks and the server answers, so nothing piles up for a tab
//! that is slow, and reading its next stop never waits for a write.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::future::{BoxFuture, ready};
use futures_util::{FutureExt, SinkExt, StreamExt};
use leo_link::{NUDGE_LAPSES_AFTER, Nudge, Order, Refusal, Video};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::server::Shared;

const MAX_UNANSWERED_CALLS: usize = 256;
const MAX_ENTRIES_PER_REPLY: usize = 2000;
const FLEET_EVERY: Duration = Duration::from_millis(100);
/// A frozen camera is not asked for ever on behalf of a tab that has looked away.
const FRAME_PATIENCE: Duration = Duration::from_secs(20);
/// An order given on the strength of an older view may have sat in a stalled tunnel.
const MAX_VIEW_AGE: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
struct Request {
    id: u64,
    robot: String,
    /// The server's clock in the last fleet that the tab has seen.
    clock_ms: u64,
    call: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Call {
    Stop,
    StopAll,
    Order(Order),
    Fleet,
    Entries { after: u64 },
    Frame(String),
    Map,
    Topics,
    Tools,
    Processes,
    Output { name: String, after: u64 },
    Missions,
    Report(u64),
}

type Answer = BoxFuture<'static, Result<Value, Refusal>>;

struct Tab {
    shared: Arc<Shared>,
    /// The robot, its stream, and the frames of that stream.
    video: Option<(String, String, Arc<Mutex<Video>>)>,
    /// The robot for which a key is down.
    nudged: Option<String>,
}

pub(crate) async fn serve(socket: WebSocket, shared: Arc<Shared>) {
    let (mut sink, mut messages) = socket.split();
    let (replies, mut unsent) = mpsc::channel::<Value>(MAX_UNANSWERED_CALLS);
    // Dropped with the tab, which ends whatever is still being fetched for it.
    let mut tasks = JoinSet::new();
    tasks.spawn(async move {
        while let Some(reply) = unsent.recv().await {
            if sink.send(Message::text(reply.to_string())).await.is_err() {
                break;
            }
        }
    });
    let mut tab = Tab {
        shared,
        video: None,
        nudged: None,
    };
    while let Some(Ok(message)) = messages.next().await {
        let Message::Text(text) = message else {
            continue;
        };
        let Ok(request) = serde_json::from_str::<Request>(&text) else {
            break;
        };
        let id = request.id;
        // First, so that a stop is made even when there is no room to answer it.
        let answer = tab.take(request);
        let Ok(slot) = replies.clone().try_reserve_owned() else {
            break;
        };
        while tasks.try_join_next().is_some() {}
        tasks.spawn(async move {
            slot.send(match answer.await {
                Ok(value) => json!({"id": id, "value": value}),
                Err(refusal) => json!({"id": id, "error": refusal.to_string()}),
            });
        });
    }
    if let Some(robot) = &tab.nudged {
        let release = Order::Nudge(Nudge::default());
        tokio::spawn(tab.shared.fleet.order(robot, release));
    }
}

impl Tab {
    fn take(&mut self, request: Request) -> Answer {
        let now_ms = self.shared.clock_ms();
        self.shared.called_ms.store(now_ms, Ordering::Relaxed);
        let call = match serde_json::from_value(request.call) {
            Ok(call) => call,
            Err(error) => return refuse(format!("The request is not valid: {error}.")),
        };
        let (robot, shared) = (request.robot, self.shared.clone());
        let fleet = shared.fleet.clone();
        match call {
            Call::Stop | Call::Order(_) if fleet.robot(&robot).is_none() => {
                refuse("No robot is chosen.")
            }
            Call::Stop => self.begin_stop(fleet.stop(&robot)),
            Call::StopAll => self.begin_stop(fleet.stop_all()),
            Call::Order(order) => self.order(robot, order, request.clock_ms),
            Call::Fleet => answer(async move {
                sleep(FLEET_EVERY).await;
                let clock_ms = shared.clock_ms();
                let (robots, troubles) = (fleet.robots(), fleet.troubles());
                Ok(json!({"clock_ms": clock_ms, "robots": robots, "troubles": troubles}))
            }),
            Call::Entries { after } => {
                answer(async move { Ok(fleet.entries(&robot, after, MAX_ENTRIES_PER_REPLY)) })
            }
            Call::Frame(stream) => self.frame(robot, stream),
            Call::Map => answer(async move { fleet.map(&robot).await }),
            Call::Topics => answer(async move { fleet.topics(&robot).await }),
            Call::Tools => answer(async move { fleet.tools(&robot).await }),
            Call::Processes => answer(async move { fleet.processes(&robot).await }),
            Call::Output { name, after } => {
                answer(async move { fleet.output(&robot, &name, after).await })
            }
            Call::Missions => answer(async move { fleet.missions(&robot).await }),
            Call::Report(number) => {
                answer(async move { Ok(shared.reports.keep(fleet.report(&robot, number).await?)) })
            }
        }
    }

    /// The answer is the time from which the fleet shows the stop's progress.
    fn begin_stop(&self, outcome: impl Future<Output: Send> + Send + 'static) -> Answer {
        tokio::spawn(outcome);
        answer(ready(Ok(self.shared.clock_ms())))
    }

    fn order(&mut self, robot: String, order: Order, seen_ms: u64) -> Answer {
        let view_age = Duration::from_millis(self.shared.clock_ms().saturating_sub(seen_ms));
        let is_late = match order {
            Order::Nudge(nudge) if nudge.is_release() => false,
            Order::Nudge(_) => view_age > FLEET_EVERY + NUDGE_LAPSES_AFTER,
            _ => view_age > MAX_VIEW_AGE,
        };
        if is_late && self.shared.fleet.is_stop(&order) {
            // Without the rest of its line, as in "stop and land".
            return answer(self.shared.fleet.order(&robot, Order::Stop));
        }
        if is_late {
            return refuse("Not sent: the page had fallen behind. Look again, then repeat it.");
        }
        if let Order::Nudge(nudge) = order {
            self.nudged = (!nudge.is_release()).then(|| robot.clone());
        }
        answer(self.shared.fleet.order(&robot, order))
    }

    fn frame(&mut self, robot: String, stream: String) -> Answer {
        self.video
            .take_if(|(watched, name, _)| (&*watched, &*name) != (&robot, &stream));
        let (_, _, video) = self.video.get_or_insert_with(|| {
            let video = self.shared.fleet.watch(&robot, &stream);
            (robot, stream, Arc::new(Mutex::new(video)))
        });
        let video = video.clone();
        answer(async move {
            let frame = timeout(FRAME_PATIENCE, async { video.lock().await.next().await }).await;
            let frame = frame.unwrap_or(Err(Refusal::Unacknowledged))?;
            Ok(json!({
                "t": frame.t,
                "detections": frame.detections,
                "jpeg_base64": STANDARD.encode(frame.jpeg),
            }))
        })
    }
}

fn answer<T: Serialize>(
    result: impl Future<Output = Result<T, Refusal>> + Send + 'static,
) -> Answer {
    result.map(|result| Ok(json!(result?))).boxed()
}

fn refuse(reason: impl Into<String>) -> Answer {
    ready(Err(Refusal::Declined(reason.into()))).boxed()
}
