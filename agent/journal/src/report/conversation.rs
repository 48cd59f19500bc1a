//! The events, as a table.

use leo_events::{EventKind, Outcome};
use maud::{Markup, html};
use serde_json::Value;

use crate::Flight;
use crate::summary::outcome_word;

pub(super) fn draw(flight: &Flight) -> Markup {
    let mut actions = 0;
    let rows = flight.events().filter_map(|event| {
        actions += usize::from(matches!(event.kind, EventKind::Action { .. }));
        Some((event.t, row(&event.kind, actions)?))
    });
    html! {
        table {
            @for (t, (label, content)) in rows {
                tr class=(label) {
                    td.time { (format!("{t:.1} s")) }
                    th scope="row" { (label) }
                    td.text { (content) }
                }
            }
        }
    }
}

fn row(kind: &EventKind, action_number: usize) -> Option<(&'static str, Markup)> {
    let said = |label, text: &str| (label, html! { (text.trim()) });
    let signed = |label, text: &str, by: &Option<String>| {
        let words = html! { (text.trim()) @if let Some(by) = by { small { "by " (by) } } };
        (label, words)
    };
    Some(match kind {
        EventKind::Delta { .. } => return None,
        EventKind::Status { text } => said("status", text),
        EventKind::Task { text, by } => signed("task", text, by),
        EventKind::Planner { name, reason } => ("planner", html! { b { (name) } ": " (reason) }),
        EventKind::Thought { text } => said("thought", text),
        EventKind::Operator { text, by } => signed("operator", text, by),
        EventKind::Question { text } => said("question", text),
        EventKind::Answer { text } => said("answer", text),
        EventKind::Observation { ok: true, text, .. } => said("observed", text),
        EventKind::Observation { text, .. } => said("failed", text),
        EventKind::Action { tool, args } => {
            let call = html! {
                span.number { (action_number) }
                code {
                    b { (tool) }
                    @match args {
                        Value::Object(args) => {
                            @for (name, value) in args { " " (name) "=" (value) }
                        }
                        raw => { " " (raw) }
                    }
                }
            };
            ("action", call)
        }
        EventKind::Safety { text, failsafe } => {
            let trigger = html! { @if let Some(name) = failsafe { " (failsafe: " (name) ")" } };
            ("safety", html! { (text) (trigger) })
        }
        EventKind::End {
            outcome,
            reason,
            steps,
            tokens,
            seconds,
            distance_m,
            ..
        } => {
            let plural = if *steps == 1 { "" } else { "s" };
            let ending = html! {
                b.outcome.done[*outcome == Outcome::Done] { (outcome_word(*outcome)) }
                @if let Some(reason) = reason { ": " (reason) }
                small {
                    (format!("{seconds:.1} s · {steps} step{plural} · {tokens} tokens · "))
                    (format!("{distance_m:.1} m travelled"))
                }
            };
            ("end", ending)
        }
    })
}
