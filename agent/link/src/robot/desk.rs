//! Decides which orders take effect: each once, none late, and none that a stop has overtaken.
//! It takes the time as an argument.

use std::collections::HashMap;
use std::time::Duration;

use super::control::{Caller, Controller, JSON_SEAT};
use crate::{Order, Refusal, wire};

/// Longer than any station waits, so that a late copy hears the truth about the first.
const REMEMBERED_FOR: Duration = Duration::from_secs(60);
/// Ten times what a key held down for a minute sends.
const MAX_REMEMBERED: usize = 3000;
/// How far a station's reckoning of our clock may run ahead.
const CLOCK_SLACK: Duration = Duration::from_millis(250);

#[derive(Clone, Debug)]
pub(super) struct Arrival {
    pub caller: Caller,
    pub id: u64,
    pub issued: Duration,
    pub order: Order,
    /// It is a stop, or a line that begins with one.
    pub stops: bool,
}

pub(super) fn is_current(now: Duration, issued: Duration, lifetime: Duration) -> bool {
    issued <= now + CLOCK_SLACK && now.saturating_sub(issued) <= lifetime
}

/// `T` is what every copy of an order is answered with.
pub(super) struct Desk<T> {
    pub controller: Controller,
    answered: HashMap<(Caller, u64), (Duration, T)>,
    /// When the last stop arrived.
    stopped_at: Duration,
    /// The station that sent it, and what stands in for `stopped_at` there. Its stamps tell its
    /// earlier orders from those that it gave while the stop was on its way.
    stopper: Option<(Caller, Duration)>,
    last_nudge: Option<(Caller, Duration)>,
}

impl<T: Clone> Desk<T> {
    pub fn new() -> Self {
        Self {
            controller: Controller::default(),
            answered: HashMap::new(),
            stopped_at: Duration::ZERO,
            stopper: None,
            last_nudge: None,
        }
    }

    /// What is said at the robot's own terminal overtakes orders as a stop does.
    pub fn overtake_from_on_board(&mut self, at: Duration) {
        (self.stopped_at, self.stopper) = (self.stopped_at.max(at), None);
    }

    /// `act` gets the order to carry out, `None` if the desk has done all that it asks, or why it
    /// is refused. It is not called for a copy of an order that has been answered.
    pub fn receive(
        &mut self,
        now: Duration,
        arrival: Arrival,
        act: impl FnOnce(&mut Controller, Result<Option<Order>, Refusal>) -> T,
    ) -> T {
        self.answered
            .retain(|_, (at, _)| now.saturating_sub(*at) <= REMEMBERED_FOR);
        let key = (arrival.caller.clone(), arrival.id);
        if let Some((_, answer)) = self.answered.get(&key) {
            return answer.clone();
        }
        let is_full = self.answered.len() >= MAX_REMEMBERED;
        let verdict = if is_full && !arrival.stops {
            Err(format!("More than {MAX_REMEMBERED} orders have come in a minute.").into())
        } else {
            self.judge(now, arrival)
        };
        // A watcher's refused orders must not fill the desk for the operator.
        let is_remembered = !is_full && verdict != Err(Refusal::WatchOnly);
        let answer = act(&mut self.controller, verdict);
        if is_remembered {
            self.answered.insert(key, (now, answer.clone()));
        }
        answer
    }

    fn judge(&mut self, now: Duration, arrival: Arrival) -> Result<Option<Order>, Refusal> {
        let Arrival {
            caller,
            issued,
            order,
            stops,
            ..
        } = arrival;
        let is_fresh = is_current(now, issued, wire::lifetime(&order));
        let stopped_at = match &self.stopper {
            Some((stopper, at)) if *stopper == caller => *at,
            _ => self.stopped_at,
        };
        let is_overtaken = issued < stopped_at;
        if stops {
            if !is_current(now, issued, wire::STOP_LIFETIME) {
                return Err(Refusal::Expired);
            }
            self.stopped_at = now;
            // A JSON client may put one stamp on many orders.
            self.stopper =
                (caller.seat != JSON_SEAT).then(|| (caller.clone(), stopped_at.max(issued)));
            // What follows the stop in a line, as in "stop and land", is an order like any other.
            // But whoever only stops a robot must not become the operator on whom it relies.
            let is_whole = order != Order::Stop
                && is_fresh
                && !is_overtaken
                && !caller.watch_only
                && (self.controller.holds(&caller) || self.controller.is_free());
            return Ok(Some(if is_whole { order } else { Order::Stop }));
        }
        if caller.watch_only {
            return Err(Refusal::WatchOnly);
        }
        if !is_fresh {
            return Err(Refusal::Expired);
        }
        match &order {
            Order::Control(how) => {
                return self.controller.hand_over(now, &caller, *how).map(|()| None);
            }
            Order::Nudge(nudge) if !nudge.is_in_range() => {
                return Err("Each part of a nudge is between -1 and 1."
                    .to_owned()
                    .into());
            }
            Order::Nudge(_) => {
                let is_later = |(last, at): &(Caller, Duration)| *last == caller && *at > issued;
                if self.last_nudge.as_ref().is_some_and(is_later) {
                    return Err(Refusal::Overtaken);
                }
            }
            _ => {}
        }
        if is_overtaken && may_move_the_robot(&order) {
            return Err(Refusal::Overtaken);
        }
        self.controller.claim(now, &caller)?;
        if matches!(order, Order::Nudge(_)) {
            self.last_nudge = Some((caller, issued));
        }
        Ok(Some(order))
    }
}

fn may_move_the_robot(order: &Order) -> bool {
    !matches!(
        order,
        Order::NamePlace { .. }
            | Order::SaveTools { .. }
            | Order::AddProcess { .. }
            | Order::RemoveProcess { .. }
            | Order::StopProcess { .. }
    )
}
