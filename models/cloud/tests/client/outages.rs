//! Giving way to another planner, and coming back.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use leo_cloud::{CloudOptions, CloudPlanner};
use leo_planner::{PlanError, Planner, Reply};
use serde_json::json;

use crate::mock::*;

const NEVER: Duration = Duration::from_secs(300);
const SOON: Duration = Duration::from_millis(50);

fn planner(mut options: CloudOptions, first_token: Duration, between: Duration) -> CloudPlanner {
    (
        options.patience.first_token,
        options.patience.between_tokens,
    ) = (first_token, between);
    CloudPlanner::new(options).unwrap()
}

async fn ask(planner: &CloudPlanner) -> Result<Reply, PlanError> {
    let (request, on_text) = (request(), Arc::new(|_: &str| {}));
    planner
        .plan_or_give_way(&request, on_text, Default::default())
        .await
}

async fn assert_gives_way(planner: &CloudPlanner, cause: &str) {
    let error = ask(planner).await.unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
    assert_eq!(planner.outage(), Some(error));
}

async fn wait_until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < NEVER);
        tokio::time::sleep(SOON).await;
    }
}

fn model_list() -> String {
    http("200 OK", "application/json", r#"{"data": []}"#)
}

#[tokio::test]
async fn a_black_hole_is_given_up_on_long_before_a_slow_model_would_be() {
    let (options, _log) = keep_serving(|_, _| {});
    assert_gives_way(&planner(options, NEVER, NEVER), "was silent").await;
}

#[tokio::test]
async fn a_server_that_answers_probes_may_think_in_silence() {
    let (options, _log) = keep_serving(|request, earlier| {
        if request.is_probe() {
            request.send(&model_list(), true);
        }
        if earlier.len() == 2 {
            earlier[0].send(&plain(json!({"content": "At last."})), true);
        }
    });
    let reply = ask(&planner(options, NEVER, SOON)).await;
    assert_eq!(reply.unwrap().text, "At last.");
}

#[tokio::test]
async fn keep_alives_are_no_beginning_and_a_stall_ends_the_wait() {
    let idle = stream(&[delta(json!({"role": "assistant", "content": ""}))]);
    let (options, _open) = serve_with(idle, false);
    assert_gives_way(&planner(options, SOON, NEVER), "had not begun").await;

    let (options, _open) = serve_with(stream(&[delta(json!({"reasoning": "Hm"}))]), false);
    assert_gives_way(&planner(options, NEVER, SOON), "stalled").await;
}

#[tokio::test]
async fn the_outage_lasts_until_a_probe_gets_through() {
    let is_up = Arc::new(AtomicBool::new(false));
    let switch = is_up.clone();
    let (options, log) = keep_serving(move |request, _| {
        let response = match (is_up.load(Ordering::Relaxed), request.is_probe()) {
            (false, _) => error("503 Down", json!({})),
            (true, true) => model_list(),
            (true, false) => plain(json!({"content": "Back."})),
        };
        request.send(&response, true);
    });
    let planner = planner(options, NEVER, NEVER);
    assert_gives_way(&planner, "503").await;
    wait_until(|| log.lock().unwrap().len() == 2).await;
    assert!(log.lock().unwrap()[1].is_probe() && planner.outage().is_some());

    switch.store(true, Ordering::Relaxed);
    wait_until(|| planner.outage().is_none()).await;
    assert_eq!(ask(&planner).await.unwrap().text, "Back.");
}

#[tokio::test]
async fn not_even_a_probe_comes_before_retry_after() {
    let (options, _log) = keep_serving(|request, _| {
        request.send(&error("429 Slow\r\nretry-after: 6", json!({})), true);
    });
    let (planner, began) = (planner(options, NEVER, NEVER), Instant::now());
    assert_gives_way(&planner, "a pause of 6.0 s").await;
    wait_until(|| planner.outage().is_none()).await;
    assert!(began.elapsed() >= Duration::from_secs(6));
}

#[tokio::test]
async fn a_refusal_and_a_full_context_are_no_outage() {
    for code in ["DataInspectionFailed", "context_length_exceeded"] {
        let planner = planner(
            serve(error("400 Bad", json!({"code": code}))).0,
            NEVER,
            NEVER,
        );
        assert!(ask(&planner).await.is_err() && planner.outage().is_none());
    }
}
