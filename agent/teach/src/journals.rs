//! Takes examples from a flight's journal, so that what a larger model did can be done offline.

use leo_events::{EventKind, Outcome};
use leo_journal::{Entry, Flight};
use leo_planner::{Message, News, Request, ToolCall};
use leo_shorthand::{ASK, Tools};

use crate::Example;

/// One for each planned task that ended done, and whose calls follow from its words alone.
pub fn examples_in(flight: &Flight) -> Vec<Example> {
    let (mut examples, mut last_request) = (Vec::new(), None);
    for entry in &flight.entries {
        match entry {
            Entry::ModelRequest { body, .. } => last_request = Some(body),
            Entry::Event(event) => {
                let EventKind::End { outcome, .. } = event.kind else {
                    continue;
                };
                let body = last_request.take().filter(|_| outcome == Outcome::Done);
                let request = body.and_then(|body| serde_json::from_value(body.clone()).ok());
                let origin = format!("journal {}, at {:.0} s", flight.sequence, event.t);
                examples.extend(request.and_then(|request| example(&request, origin)));
            }
            _ => {}
        }
    }
    examples
}

fn example(request: &Request, origin: String) -> Option<Example> {
    let task = request
        .history
        .split_inclusive(Message::ends_task)
        .next_back()?;
    let [Message::Operator { text, .. }, rest @ ..] = task else {
        return None;
    };
    let words = Message::split_summary(text).1;
    let (mut asked, mut made) = (&[][..], Vec::new());
    let (mut has_news, mut planned_on_news) = (false, false);
    for message in rest {
        match message {
            Message::Operator { .. } => return None,
            Message::Assistant { calls, .. } => (asked, planned_on_news) = (calls, has_news),
            Message::ToolResult { call_id, ok, .. } => {
                let call = asked.iter().find(|call| call.id == *call_id)?;
                let tool = request.tools.iter().find(|tool| tool.name == call.name);
                let has_figures = (call.arguments.as_object()?.values()).any(|v| v.is_number());
                // A figure that was worked out on the day would be a confident mistake on another.
                let is_worked_out =
                    (planned_on_news && has_figures) || !has_its_position(call, words);
                if call.name == ASK || call.name == "listen" || is_worked_out {
                    return None;
                }
                has_news |= !ok || tool.is_some_and(|tool| tool.news != News::None);
                made.extend(ok.then(|| call.clone()));
            }
        }
    }
    (!made.is_empty()).then(|| Example {
        origin,
        words: words.into(),
        plan: Tools::new(&request.tools).write(&made),
    })
}

fn has_its_position(call: &ToolCall, words: &str) -> bool {
    let figures = words.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
    let said: Vec<f64> = (figures.filter_map(|n| n.trim_end_matches('.').parse().ok())).collect();
    let mut coordinates = ["x", "y"]
        .iter()
        .filter_map(|name| call.arguments[name].as_f64());
    call.arguments["points"].is_null() && coordinates.all(|number| said.contains(&number.abs()))
}
