//! What a taught model reads:
//!
//! ```text
//! # did look around
//!  drone: fly above the tv => go to tv, above
//! failed: no tv is known => search area tv; retry
//! ok => report
//! ```

use leo_planner::{Message, News, ToolCall, ToolSpec};

use crate::{ASK, DECLINE, Pending, REPORT, Tools};

const EARLIER_TASKS: usize = 3;
const EARLIER_PLAN_BYTES: usize = 240;
const BRIEF_WORDS: usize = 9;
const ARROW: &str = "=>";

/// What the model is told before a reply.
#[derive(Clone, Debug, PartialEq)]
pub enum Told {
    Order(String),
    /// The operator spoke in mid-task.
    Correction(String),
    /// What a tool quotes: an answer, or someone's speech.
    Said(String),
    /// The operator's answer, when asked whether the last plan is right.
    Sure(String),
    Done,
    /// Another planner made the last calls, and may have left some for later.
    HandedOver,
    /// The opening words of a result.
    Seen(String),
    Failed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    pub told: Told,
    pub reply: String,
    /// It is there to be read, and is no example to follow.
    pub is_given: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Log {
    pub robot: String,
    /// The plans of the last few tasks.
    pub earlier: Vec<String>,
    pub exchanges: Vec<Exchange>,
}

/// A conversation as the model is to see it. The last exchange has no reply yet, unless the task
/// is over.
pub struct Reading<'a> {
    pub log: Log,
    pub pending: Pending,
    /// The present task's messages.
    pub task: &'a [Message],
}

/// What the operator is asked when the model doubts `line`.
pub fn question_about(line: &str) -> String {
    match line {
        REPORT => "I am not sure that I have done all of it. What is left to do?".into(),
        _ => format!("I am not sure what you mean. Shall I do this: {line}?"),
    }
}

impl Log {
    /// Pieces of text in turn, each with whether it is the model's to write.
    pub fn pieces(&self) -> Vec<(String, bool)> {
        // A model's first token draws attention from all others, so it is one that says nothing.
        let mut prompt = String::from("#");
        let forgotten = self.earlier.len().saturating_sub(EARLIER_TASKS);
        for plan in &self.earlier[forgotten..] {
            prompt += &format!(" did {plan}\n");
        }
        let mut pieces = Vec::new();
        for exchange in &self.exchanges {
            prompt += &match &exchange.told {
                Told::Order(words) => format!(" {}: {}", self.robot, tidied(words)),
                Told::Correction(words) => format!("but: {}", tidied(words)),
                Told::Said(words) => format!("said: {}", tidied(words)),
                Told::Sure(words) => format!("sure? {}", tidied(words)),
                Told::Done => "ok".into(),
                Told::HandedOver => "left to do".into(),
                Told::Seen(brief) => format!("ok: {brief}"),
                Told::Failed(brief) => format!("failed: {brief}"),
            };
            pieces.push((format!("{} {ARROW}", std::mem::take(&mut prompt)), false));
            if !exchange.reply.is_empty() {
                pieces.push((format!(" {}\n", exchange.reply), !exchange.is_given));
            }
        }
        pieces
    }

    pub fn text(&self) -> String {
        self.pieces().into_iter().map(|piece| piece.0).collect()
    }
}

impl<'a> Reading<'a> {
    pub fn new(robot: &str, specs: &[ToolSpec], history: &'a [Message]) -> Self {
        let tools = Tools::new(specs);
        let mut tasks = history.split_inclusive(Message::ends_task).rev();
        let task = tasks.next().unwrap_or_default();
        let plans = tasks.filter_map(|task| plan_of(task, specs, &tools));
        let mut earlier = Vec::from_iter(plans.take(EARLIER_TASKS));
        earlier.reverse();
        let (exchanges, pending) = exchanges(task, specs, &tools);
        let log = Log {
            robot: robot.into(),
            earlier,
            exchanges,
        };
        Self { log, pending, task }
    }
}

/// What a task set out to do, without its recoveries. `None` if it did nothing.
fn plan_of(task: &[Message], specs: &[ToolSpec], tools: &Tools) -> Option<String> {
    let did = |m: &Message| matches!(m, Message::ToolResult { ok: true, tool, .. } if tool != ASK);
    let acts = |line: &String| {
        tools.read(line, &Pending::default()).is_ok_and(|plan| {
            let is_deed = |call: &ToolCall| call.name != ASK && call.name != DECLINE;
            !plan.resumes && plan.calls.iter().any(is_deed)
        })
    };
    let (exchanges, _) = exchanges(task, specs, tools);
    let lines = exchanges.into_iter().map(|exchange| exchange.reply);
    let mut plan = Vec::from_iter(lines.filter(acts)).join("; ");
    while plan.len() > EARLIER_PLAN_BYTES {
        plan = plan.split_once("; ")?.1.into();
    }
    (task.iter().any(did) && !plan.is_empty()).then_some(plan)
}

fn exchanges(task: &[Message], specs: &[ToolSpec], tools: &Tools) -> (Vec<Exchange>, Pending) {
    let (mut exchanges, mut pending) = (Vec::<Exchange>::new(), Pending::default());
    let mut told = None;
    for (index, message) in task.iter().enumerate() {
        match message {
            Message::Operator { text, .. } => {
                told = Some(match told {
                    Some(Told::Order(so_far)) => Told::Order(format!("{so_far} {text}")),
                    Some(Told::Correction(so_far)) => Told::Correction(format!("{so_far} {text}")),
                    _ if exchanges.is_empty() => Told::Order(Message::split_summary(text).1.into()),
                    _ => Told::Correction(text.clone()),
                });
            }
            Message::Assistant { text, calls } => {
                // A taught model's thought is its plan, as it wrote it.
                let own = tools.read(text, &pending).ok();
                let reply = match own {
                    _ if calls.is_empty() => REPORT.into(),
                    Some(_) => Vec::from_iter(text.split_whitespace()).join(" "),
                    None => tools.write(calls),
                };
                let is_doubted = calls.first().is_some_and(|call| {
                    call.name == ASK && call.arguments["question"] == question_about(&reply)
                });
                exchanges.push(Exchange {
                    told: told.take().unwrap_or(Told::Done),
                    reply,
                    is_given: is_doubted,
                });
                let results = task[index + 1..].iter().map_while(|message| match message {
                    Message::ToolResult { ok, tool, text, .. } => Some((*ok, tool, text)),
                    _ => None,
                });
                let failure = results.clone().enumerate().find(|(_, result)| !result.0);
                told = match (failure, results.last()) {
                    (Some((at, (_, _, text))), _) => {
                        pending = Pending(calls.iter().skip(at).map(unnamed).collect());
                        Some(Told::Failed(brief(text)))
                    }
                    (None, Some((_, _, text))) if is_doubted => {
                        pending = Pending(own.unwrap_or_default().calls);
                        Some(Told::Sure(quoted(text).unwrap_or_default()))
                    }
                    (None, Some((_, tool, text))) => {
                        pending = Pending::default();
                        let answers =
                            |spec: &ToolSpec| spec.name == *tool && spec.news == News::Answer;
                        let answers = specs.iter().any(answers);
                        Some(match quoted(text).filter(|_| answers || tool == ASK) {
                            Some(words) => Told::Said(words),
                            None if own.is_none() => Told::HandedOver,
                            None if answers => Told::Seen(brief(text)),
                            None => Told::Done,
                        })
                    }
                    (None, None) => None,
                };
            }
            Message::ToolResult { .. } => {}
        }
    }
    exchanges.extend(told.map(|told| Exchange {
        told,
        reply: String::new(),
        is_given: false,
    }));
    (exchanges, pending)
}

fn unnamed(call: &ToolCall) -> ToolCall {
    ToolCall {
        id: String::new(),
        ..call.clone()
    }
}

/// What someone said, where a result ends by quoting it after "said:" or "answered:".
fn quoted(text: &str) -> Option<String> {
    let (_, rest) = (text.split_once("said: \"")).or_else(|| text.split_once("answered: \""))?;
    Some(
        rest.strip_suffix('"')?
            .replace("\\n", " ")
            .replace('\\', ""),
    )
}

/// The first few words of a result, less its labels and figures.
fn brief(text: &str) -> String {
    let pieces = text.split('(');
    let unlabelled: String = pieces
        .map(|piece| piece.split_once(')').map_or(piece, |(_, after)| after))
        .collect();
    let unlabelled = unlabelled.trim().trim_start_matches("Failed:");
    let sentence = unlabelled.split(". ").next().unwrap_or_default();
    let mut words = Vec::new();
    for word in sentence.split_whitespace() {
        if word != "m" && !word.contains(|letter: char| letter.is_ascii_digit()) {
            words.push(word);
        }
        // A list follows, unless this is the verdict that opens the sentence.
        if word.ends_with(':') && words.len() > 1 {
            break;
        }
    }
    words.truncate(BRIEF_WORDS);
    tidied(words.join(" ").trim_end_matches([':', ',']))
}

/// In lower case and after a space, a word or a minus sign is the same token wherever it stands.
/// A line break or an arrow in someone's text would let it forge a part of the log.
fn tidied(text: &str) -> String {
    let text = text.to_lowercase().replace(ARROW, "->");
    let text = text.replace(['−', '–'], "-").replace('’', "'");
    let text = text
        .replace(" ,", ",")
        .replace(" . ", ". ")
        .replace(" ;", ";");
    let mut spaced = String::with_capacity(text.len());
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        let is_minus = letter == '-' && letters.peek().is_some_and(char::is_ascii_digit);
        if is_minus && !spaced.ends_with(|last: char| last.is_ascii_digit()) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let words = Vec::from_iter(spaced.split_whitespace()).join(" ");
    words.trim_end_matches(['.', '!', ' ']).into()
}
