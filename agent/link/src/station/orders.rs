//! Sends orders until they are acknowledged or expire, and follows a stop to its end.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;
use tokio::sync::oneshot;

use super::contact::{Contact, Letter};
use super::remote::Remote;
use super::{Fleet, Shared};
use crate::wire::{self, Ask};
use crate::{Order, Refusal, lock};

const RESEND_EVERY: Duration = Duration::from_millis(750);
/// How long after an order has expired its acknowledgement may still be on the way.
const LAST_ANSWER: Duration = Duration::from_secs(2);
/// The robot gives its own verdict within 10 s.
const CONFIRMATION_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StopOutcome {
    Sent,
    /// The robot has the stop, and is not yet seen to be at rest.
    Acknowledged,
    Confirmed,
    /// The robot has the stop, and its telemetry has not shown it at rest in time.
    Unconfirmed,
    /// The robot never acknowledged it.
    NotDelivered,
}

impl fmt::Display for StopOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sent => "The stop is sent, and not yet acknowledged.",
            Self::Acknowledged => "The robot has the stop.",
            Self::Confirmed => "The stop is confirmed.",
            Self::Unconfirmed => "The robot has the stop, but it is NOT confirmed.",
            Self::NotDelivered => "The stop was NOT acknowledged: the robot may still be moving.",
        })
    }
}

impl Fleet {
    /// Whether `order` is a stop, or a line with one in it.
    pub fn is_stop(&self, order: &Order) -> bool {
        match order {
            Order::Say { text } => self.shared.is_stop.is_some_and(|is_stop| is_stop(text)),
            order => *order == Order::Stop,
        }
    }

    /// `Ok` is the robot's acknowledgement. Orders to one robot take effect in the order of these
    /// calls, whether or not their futures are awaited. A stop or a nudge waits for no other.
    pub fn order(
        &self,
        id: &str,
        order: Order,
    ) -> impl Future<Output = Result<(), Refusal>> + Send + use<> {
        let station = Arc::clone(&self.shared);
        let task = self.remote(id).map(|robot| match order {
            _ if self.is_stop(&order) => {
                self.shared.runtime.spawn(send_stop(station, robot, order))
            }
            Order::Nudge(_) => self.shared.runtime.spawn(send_nudge(&robot, order)),
            _ => self.shared.runtime.spawn(send_in_turn(robot, order)),
        });
        async { task?.await.unwrap_or(Err(Refusal::Unacknowledged)) }
    }

    /// Sends the stop at once. The future is its outcome: `Acknowledged` only if it was lifted
    /// before it could be confirmed.
    pub fn stop(&self, id: &str) -> impl Future<Output = StopOutcome> + Send + use<> {
        let (sent, robot, mut changes) =
            (self.order(id, Order::Stop), self.remote(id), self.changes());
        async move {
            let (Ok(()), Ok(robot)) = (sent.await, robot) else {
                return StopOutcome::NotDelivered;
            };
            let verdict = async {
                loop {
                    let stop = lock(&robot.state).stop;
                    match stop {
                        Some(StopOutcome::Sent | StopOutcome::Acknowledged) => {
                            changes.changed().await.ok()?
                        }
                        outcome => return outcome.or(Some(StopOutcome::Acknowledged)),
                    }
                }
            };
            let verdict = tokio::time::timeout(CONFIRMATION_PATIENCE, verdict).await;
            verdict.ok().flatten().unwrap_or(StopOutcome::Unconfirmed)
        }
    }

    /// Every robot whose agent has not exited, as one that is out of reach may come back in time.
    pub fn stop_all(&self) -> impl Future<Output = Vec<(String, StopOutcome)>> + Send + use<> {
        let running = self.robots().into_iter().filter(|robot| !robot.has_exited);
        let ids: Vec<_> = running.map(|robot| robot.id).collect();
        let stops: Vec<_> = ids.iter().map(|id| self.stop(id)).collect();
        async {
            ids.into_iter()
                .zip(futures_util::future::join_all(stops).await)
                .collect()
        }
    }
}

/// Later orders wait for it, and earlier ones that have not left yet never will.
fn send_stop(
    station: Arc<Shared>,
    robot: Arc<Remote>,
    stop: Order,
) -> impl Future<Output = Result<(), Refusal>> {
    let (turn, next) = oneshot::channel();
    let mut state = lock(&robot.state);
    state.stops_sent += 1;
    state.last_in_line = Some(next);
    (state.stop, state.stop_acknowledged) = (Some(StopOutcome::Sent), None);
    let (contact, number) = (Arc::clone(&state.contact), state.stops_sent);
    drop(state);
    station.announce();
    let expires = Instant::now() + wire::STOP_LIFETIME;
    let letter = contact.write(Ask::Order(stop)).map(Letter::before_all_else);
    async move {
        let _turn: oneshot::Sender<()> = turn;
        let outcome = async { deliver(&contact, &letter?, expires).await }.await;
        let mut state = lock(&robot.state);
        if state.stops_sent == number {
            let is_delivered = outcome.is_ok() && Arc::ptr_eq(&state.contact, &contact);
            state.stop = Some(if is_delivered {
                StopOutcome::Acknowledged
            } else {
                StopOutcome::NotDelivered
            });
            state.stop_acknowledged = is_delivered.then(|| contact.robot_clock());
        }
        station.announce();
        outcome
    }
}

/// The next one is its retry.
fn send_nudge(robot: &Remote, order: Order) -> impl Future<Output = Result<(), Refusal>> + use<> {
    let contact = robot.contact();
    let letter = contact.write(Ask::Order(order));
    async move {
        let route = contact
            .routes
            .borrow()
            .first()
            .cloned()
            .ok_or(Refusal::Unreachable)?;
        contact.send(&letter?, &route, LAST_ANSWER).await.map(drop)
    }
}

fn send_in_turn(robot: Arc<Remote>, order: Order) -> impl Future<Output = Result<(), Refusal>> {
    let (turn, next) = oneshot::channel();
    let mut state = lock(&robot.state);
    let ahead = state.last_in_line.replace(next);
    let (contact, stops_before) = (Arc::clone(&state.contact), state.stops_sent);
    drop(state);
    // Stamped now and not at its turn, or it would pass for later than a stop that comes between.
    let expires = Instant::now() + wire::lifetime(&order);
    let letter = contact.write(Ask::Order(order));
    async move {
        let _turn: oneshot::Sender<()> = turn;
        if let Some(ahead) = ahead {
            ahead.await.ok();
        }
        if lock(&robot.state).stops_sent != stops_before {
            Err(Refusal::Overtaken)
        } else if !contact.is_alive() {
            Err(Refusal::Unreachable)
        } else if Instant::now() >= expires {
            Err(Refusal::Expired)
        } else {
            deliver(&contact, &letter?, expires).await?;
            lock(&robot.state)
                .stop
                .take_if(|stop| *stop == StopOutcome::NotDelivered);
            Ok(())
        }
    }
}

/// Sends copies by every route until one is answered. An earlier copy's answer counts too.
async fn deliver(contact: &Contact, letter: &Letter, expires: Instant) -> Result<(), Refusal> {
    let given_up = expires + LAST_ANSWER;
    let (mut copies, mut resend) = (FuturesUnordered::new(), tokio::time::interval(RESEND_EVERY));
    loop {
        tokio::select! {
            _ = resend.tick() => {
                let Some(patience) = given_up.checked_duration_since(Instant::now()) else {
                    return Err(Refusal::Unacknowledged);
                };
                let routes = contact.routes.borrow().clone();
                for route in routes.into_iter().filter(|_| Instant::now() < expires) {
                    copies.push(async move { contact.send(letter, &route, patience).await });
                }
            }
            Some(answer) = copies.next() => {
                if answer != Err(Refusal::Unacknowledged) {
                    return answer.map(drop);
                }
            }
        }
    }
}
