//! Which of two planners has the task, and when one is asked again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use leo_events::{Event, EventKind, Outcome};
use leo_mission::{Agent, Inbox, Lifetime};
use leo_planner::{Fallback, Message, PlanError, Policy, Reply, ToolCall};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::bench::{Bench, Scripted, Step, aircraft};

fn calls(list: &[(&str, Value)]) -> Step {
    let calls = list.iter().map(|(name, arguments)| ToolCall {
        id: String::new(),
        name: (*name).into(),
        arguments: arguments.clone(),
    });
    Step::Say(Reply {
        calls: calls.collect(),
        ..Reply::default()
    })
}

/// Relative, so that making it twice shows.
fn east(distance_m: u32) -> Step {
    calls(&[(
        "move",
        json!({"direction": "east", "distance_m": distance_m}),
    )])
}

fn beyond_the_fence() -> Step {
    east(900)
}

fn nonsense() -> Step {
    calls(&[("teleport", json!({}))])
}

fn answer() -> Step {
    Step::Say(Reply {
        text: "There.".into(),
        ..Reply::default()
    })
}

fn broken() -> Step {
    Step::Fail(PlanError::Failed("broken".into()))
}

fn busy(retry_after_ms: u64) -> Step {
    Step::Fail(PlanError::Unavailable {
        reason: "busy".into(),
        retry_after: Some(Duration::from_millis(retry_after_ms)),
    })
}

struct Flight {
    first: Arc<Scripted>,
    second: Arc<Scripted>,
    bench: Bench,
    inbox: Inbox,
    events: UnboundedReceiver<Event>,
}

impl Flight {
    async fn new(policy: Policy, first: Vec<Step>, second: Vec<Step>) -> Self {
        Self::with(policy, Scripted::new("first", first), second, |_| {}).await
    }

    async fn with(
        policy: Policy,
        first: Scripted,
        second: Vec<Step>,
        adjust: impl FnOnce(&mut Agent),
    ) -> Self {
        let (first, second) = (Arc::new(first), Arc::new(Scripted::new("second", second)));
        let pair = Fallback::new(first.clone(), second.clone(), policy);
        let (bench, mut agent) = aircraft(Arc::new(pair)).await;
        adjust(&mut agent);
        let (inbox, events) = (agent.inbox.clone(), agent.events.subscribe());
        tokio::spawn(agent.run(Lifetime::UntilTold));
        Self {
            first,
            second,
            bench,
            inbox,
            events,
        }
    }

    async fn next<T>(&mut self, pick: impl Fn(EventKind) -> Option<T>) -> T {
        loop {
            let event = tokio::time::timeout(Duration::from_secs(300), self.events.recv()).await;
            if let Some(found) = pick(event.unwrap().unwrap().kind) {
                return found;
            }
        }
    }

    async fn end(&mut self) -> Outcome {
        let outcome = self.next(|event| match event {
            EventKind::End { outcome, .. } => Some(outcome),
            _ => None,
        });
        let outcome = outcome.await;
        wait_until(|| !self.inbox.is_busy()).await;
        outcome
    }

    async fn order(&mut self) -> Outcome {
        self.inbox.hear("go east");
        self.end().await
    }

    #[track_caller]
    fn assert_truly_at(&self, east_m: f64) {
        let truth = self.bench.simulator.lock().unwrap().truth();
        assert!((truth.x - east_m).abs() < 0.5, "{truth:?}");
    }

    /// Planner events, and the streamed text between them.
    fn story(&self) -> Vec<String> {
        let events = self.bench.events.lock().unwrap();
        let lines = events.iter().filter_map(|event| match event {
            EventKind::Planner { name, reason } => Some(format!("{name}: {reason}")),
            EventKind::Delta { text } => Some(text.clone()),
            _ => None,
        });
        lines.collect()
    }
}

async fn wait_until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed().as_secs() < 300);
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

#[tokio::test]
async fn the_second_finishes_the_task_and_the_next_starts_with_the_first() {
    let first = vec![east(2), broken(), east(1), answer()];
    let mut flight = Flight::new(Policy::Escalate, first, vec![east(4), answer()]).await;
    assert_eq!(flight.order().await, Outcome::Done);
    flight.assert_truly_at(6.0);
    assert_eq!(
        flight.second.requests.lock().unwrap()[0],
        flight.first.requests.lock().unwrap()[1]
    );
    assert_eq!(flight.order().await, Outcome::Done);
    flight.assert_truly_at(7.0);
    assert_eq!(
        flight.story(),
        [
            "I will",
            "second: first failed: broken",
            "first: each task starts with it"
        ]
    );
}

#[tokio::test]
async fn a_stuck_planner_is_relieved_within_the_same_budget() {
    for (second, outcome) in [
        (
            vec![nonsense(), nonsense(), east(3), answer()],
            Outcome::Done,
        ),
        (vec![nonsense(), nonsense(), nonsense()], Outcome::Failed),
    ] {
        let mut flight = Flight::new(Policy::Escalate, vec![nonsense(), nonsense()], second).await;
        assert_eq!(flight.order().await, outcome);
        assert_eq!(
            flight.story(),
            ["second: first made no progress in 2 replies"]
        );
    }
}

#[tokio::test]
async fn a_planner_that_can_only_report_is_relieved_at_its_first_failure() {
    let first = Scripted {
        only_reports: true,
        ..Scripted::new("first", [nonsense()])
    };
    let mut flight = Flight::with(Policy::Escalate, first, vec![east(3), answer()], |_| {}).await;
    assert_eq!(flight.order().await, Outcome::Done);
    assert_eq!(
        flight.story(),
        ["second: teleport failed, and first cannot try another way"]
    );
}

#[tokio::test]
async fn a_refused_order_gets_no_second_opinion() {
    let decline = || ("decline", json!({"reason": "Unsafe."}));
    let refused = || Step::Fail(PlanError::Refused("no".into()));
    for policy in [Policy::Escalate, Policy::Cover] {
        for (first, outcome) in [
            (vec![calls(&[decline()])], Outcome::Declined),
            (vec![refused()], Outcome::Declined),
            (
                vec![calls(&[("teleport", json!({})), decline()]), broken()],
                Outcome::Failed,
            ),
            (
                (0..5).map(|_| beyond_the_fence()).collect(),
                Outcome::Failed,
            ),
            (vec![beyond_the_fence(), east(1), broken()], Outcome::Failed),
            (vec![beyond_the_fence(), Step::Hang], Outcome::Failed),
        ] {
            let (steps, first) = (first.len(), Scripted::new("first", first));
            let hurry = |agent: &mut Agent| agent.budgets.planner_s = 0.1;
            let mut flight = Flight::with(policy, first, vec![answer()], hurry).await;
            assert_eq!(flight.order().await, outcome);
            assert_eq!(
                (flight.first.times_asked(), flight.second.times_asked()),
                (steps, 0)
            );
        }
    }
}

#[tokio::test]
async fn nor_does_a_plan_that_the_operator_rejected() {
    let first = Scripted {
        only_reports: true,
        ..Scripted::new("first", [east(3)])
    };
    let ask = |agent: &mut Agent| agent.confirm_plans = true;
    let mut flight = Flight::with(Policy::Escalate, first, vec![answer()], ask).await;
    flight.inbox.hear("go east");
    flight
        .next(|event| matches!(event, EventKind::Question { .. }).then_some(()))
        .await;
    flight.inbox.hear("no");
    assert_eq!(flight.end().await, Outcome::Declined);
    assert_eq!(flight.second.times_asked(), 0);
}

#[tokio::test]
async fn a_refusal_outlasts_a_stop_but_not_its_task() {
    let first = vec![beyond_the_fence(), Step::Hang, broken(), broken()];
    let mut flight = Flight::new(Policy::Escalate, first, vec![answer()]).await;
    flight.inbox.hear("go east");
    wait_until(|| flight.first.times_asked() == 2).await;
    flight.inbox.hear("stop");
    assert_eq!(flight.end().await, Outcome::Stopped);
    flight.inbox.hear("resume");
    assert_eq!(flight.end().await, Outcome::Failed);
    assert_eq!(flight.second.times_asked(), 0);
    assert_eq!(flight.order().await, Outcome::Done);
}

#[tokio::test]
async fn when_the_second_fails_too_the_task_goes_back_once() {
    let first = vec![broken(), east(2), broken()];
    let mut flight = Flight::new(Policy::Escalate, first, vec![east(1), broken(), answer()]).await;
    assert_eq!(flight.order().await, Outcome::Failed);
    assert_eq!(
        (flight.first.times_asked(), flight.second.times_asked()),
        (3, 2)
    );
}

#[tokio::test]
async fn a_cover_lasts_as_long_as_the_outage_even_in_mid_task() {
    let question = calls(&[("ask_operator", json!({"question": "Further?"}))]);
    let second = vec![east(1), answer(), east(2), question];
    let mut flight = Flight::new(Policy::Cover, vec![east(4), answer()], second).await;
    *flight.first.outage.lock().unwrap() = Some("down".into());
    assert_eq!(flight.order().await, Outcome::Done);
    flight.inbox.hear("go east");
    wait_until(|| flight.inbox.pending_question().is_some()).await;
    flight.first.outage.lock().unwrap().take();
    flight.inbox.hear("yes");
    assert_eq!(flight.end().await, Outcome::Done);
    flight.assert_truly_at(7.0);
    assert_eq!(
        flight.story(),
        ["second: down", "first: its server answers again"]
    );
}

#[tokio::test]
async fn a_stuck_planner_is_not_covered_for_by_a_weaker_one() {
    let first = (0..5).map(|_| nonsense()).collect();
    let mut flight = Flight::new(Policy::Cover, first, vec![answer()]).await;
    assert_eq!(flight.order().await, Outcome::Failed);
    assert_eq!(flight.second.times_asked(), 0);
}

#[tokio::test]
async fn what_was_folded_for_a_small_context_is_shown_to_the_next_planner() {
    let steps = (1..=5).map(east).chain([broken()]);
    let first = Scripted {
        max_messages: Some(5),
        ..Scripted::new("first", steps)
    };
    let mut flight = Flight::with(Policy::Escalate, first, vec![answer()], |_| {}).await;
    assert_eq!(flight.order().await, Outcome::Done);
    let history = &flight.second.requests.lock().unwrap()[0].history;
    let distances = history.iter().filter_map(|message| match message {
        Message::Assistant { calls, .. } => calls[0].arguments["distance_m"].as_u64(),
        _ => None,
    });
    assert_eq!(
        (distances.collect::<Vec<_>>(), history.len()),
        (vec![1, 2, 3, 4, 5], 11)
    );
}

#[tokio::test]
async fn a_short_pause_is_sat_out_and_a_long_one_is_covered() {
    let first = vec![busy(100), east(2), busy(60_000)];
    let mut flight = Flight::new(Policy::Cover, first, vec![answer()]).await;
    assert_eq!(flight.order().await, Outcome::Done);
    flight.assert_truly_at(2.0);
    assert_eq!(
        flight.story(),
        [
            "I will",
            "first: trying again in 0.1 s: busy",
            "I will",
            "second: first failed: busy"
        ]
    );
}

#[tokio::test]
async fn alone_a_planner_is_retried_twice_within_its_budget_until_a_stop() {
    let first = vec![busy(1), busy(1), busy(1), busy(301_000), busy(299_000)];
    let mut flight = Flight::new(Policy::Cover, first, Vec::new()).await;
    *flight.second.outage.lock().unwrap() = Some("it cannot be loaded".into());
    for times_asked in [3, 4] {
        assert_eq!(flight.order().await, Outcome::Failed);
        assert_eq!(flight.first.times_asked(), times_asked);
    }
    flight.inbox.hear("go east");
    wait_until(|| flight.first.times_asked() == 5).await;
    flight.inbox.hear("stop");
    assert_eq!(flight.end().await, Outcome::Stopped);
    assert_eq!(
        (flight.first.times_asked(), flight.second.times_asked()),
        (5, 0)
    );
}
