//! The words, labels and colours of each event.

use crossterm::style::{Color, ContentStyle, Stylize};
use leo_events::{Event, EventKind, Outcome};
use serde_json::Value;

/// The width of the time and the label, under which a text's later lines are indented.
pub(crate) const MARGIN_COLUMNS: usize = 17;
/// Of a longer path, the start and the end are shown.
const MAX_PATH_POINTS: usize = 12;

/// An event as it is printed without colour, with no final newline. A delta has no text of its
/// own: it comes again in a thought or an answer.
pub fn plain_text(event: &Event) -> Option<String> {
    let block = Block::of(event)?;
    Some(block.margin() + &indent(&block.body))
}

/// An event, or other data whose maps have strings for keys, as one line of JSON,
/// with no final newline and nothing that a terminal would obey.
pub fn json_line(data: &impl serde::Serialize) -> String {
    let json = serde_json::to_string(data).expect("its maps have strings for keys");
    let mut line = String::with_capacity(json.len());
    for character in json.chars() {
        if is_command(character) {
            line += &format!("\\u{:04x}", u32::from(character));
        } else {
            line.push(character);
        }
    }
    line
}

/// Makes control characters visible and harmless. Newlines are kept.
pub fn neutralise(text: &str) -> String {
    let harmless = |character| match character {
        '\n' => Some('\n'),
        '\t' => Some(' '),
        '\r' => None,
        // Unicode has a picture for each of these, such as ␛.
        '\0'..' ' => char::from_u32(0x2400 + u32::from(character)),
        _ if is_command(character) => Some(char::REPLACEMENT_CHARACTER),
        _ => Some(character),
    };
    text.chars().filter_map(harmless).collect()
}

/// Controls, and the separators and direction overrides that rearrange a line.
fn is_command(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Keeps a text out of the margin, where it could pass for another event.
pub(crate) fn indent(body: &str) -> String {
    body.replace('\n', &format!("\n{:MARGIN_COLUMNS$}", ""))
}

pub(crate) struct Block {
    t: f64,
    label: &'static str,
    style: ContentStyle,
    /// Already neutralised.
    pub(crate) body: String,
}

impl Block {
    pub(crate) fn of(event: &Event) -> Option<Self> {
        let plain = ContentStyle::new();
        let in_colour = |colour| plain.with(colour);
        let (label, style, body) = match &event.kind {
            EventKind::Delta { .. } => return None,
            EventKind::Status { text } => ("status", plain.dim(), text.clone()),
            EventKind::Task { text, by } => ("task", plain.bold(), signed(text, by)),
            EventKind::Planner { name, reason } => (
                "planner",
                in_colour(Color::DarkCyan),
                format!("{name}: {reason}"),
            ),
            EventKind::Operator { text, by } => ("operator", plain.bold(), signed(text, by)),
            EventKind::Thought { text } => ("thought", plain, text.clone()),
            EventKind::Action { tool, args } => {
                ("action", in_colour(Color::Blue), call_text(tool, args))
            }
            EventKind::Observation { ok: true, text, .. } => {
                ("observed", in_colour(Color::DarkYellow), text.clone())
            }
            EventKind::Observation { tool, text, .. } => {
                ("FAILED", in_colour(Color::Red), format!("{tool}: {text}"))
            }
            EventKind::Question { text } => {
                ("QUESTION", in_colour(Color::DarkCyan).bold(), text.clone())
            }
            EventKind::Safety { text, failsafe } => {
                let trigger = failsafe.as_ref().map(|name| format!(" [failsafe: {name}]"));
                let body = format!("{text}{}", trigger.unwrap_or_default());
                ("SAFETY", in_colour(Color::Magenta).bold(), body)
            }
            EventKind::Answer { text } => ("answer", in_colour(Color::DarkGreen), text.clone()),
            EventKind::End {
                outcome,
                reason,
                steps,
                tokens,
                seconds,
                path,
                distance_m,
            } => {
                let (word, style) = match outcome {
                    Outcome::Done => ("done", plain),
                    Outcome::Failed => ("failed", in_colour(Color::Red)),
                    Outcome::Stopped => ("stopped", plain),
                    Outcome::Declined => ("declined", plain),
                };
                let reason = reason.as_ref().map(|reason| format!(": {reason}"));
                let plural = if *steps == 1 { "" } else { "s" };
                let body = format!(
                    "{word}{}\n{seconds:.1} s, {steps} step{plural}, {tokens} tokens, \
                     {distance_m:.1} m travelled\n{}",
                    reason.unwrap_or_default(),
                    path_text(path)
                );
                ("end", style, body)
            }
        };
        Some(Self {
            t: event.t,
            label,
            style,
            body: neutralise(body.trim()),
        })
    }

    /// Text that is still being written, and so is not yet known as a thought or an answer.
    pub(crate) fn streamed(t: f64, text: &str) -> Self {
        Self {
            t,
            label: "model",
            style: ContentStyle::new(),
            body: neutralise(text),
        }
    }

    pub(crate) fn margin(&self) -> String {
        format!("{:>7.1} {:<8} ", self.t, self.label)
    }

    pub(crate) fn paint(&self, text: &str, colour: bool) -> String {
        if colour {
            self.style.apply(text).to_string()
        } else {
            text.to_owned()
        }
    }
}

fn signed(text: &str, by: &Option<String>) -> String {
    match by {
        Some(by) => format!("[{by}] {text}"),
        None => text.to_owned(),
    }
}

/// Reads like the direct call that an operator would type.
fn call_text(tool: &str, args: &Value) -> String {
    match args {
        Value::Object(args) => args.iter().fold(tool.to_owned(), |text, (name, value)| {
            format!("{text} {name}={value}")
        }),
        Value::Null => tool.to_owned(),
        raw => format!("{tool} {raw}"),
    }
}

fn path_text(path: &[[f64; 3]]) -> String {
    if path.is_empty() {
        return String::new();
    }
    let point_text = |point: &[f64; 3]| {
        // Adding zero turns -0.0 into 0.0.
        let [x, y, z] = point.map(|metres| (metres * 10.0).round() / 10.0 + 0.0);
        format!("({x:.1}, {y:.1}, {z:.1})")
    };
    let mut points: Vec<String> = path.iter().map(point_text).collect();
    if points.len() > MAX_PATH_POINTS {
        let middle = MAX_PATH_POINTS / 2..points.len() - MAX_PATH_POINTS / 2;
        let gap = format!("{} more", middle.len());
        points.splice(middle, [gap]);
    }
    format!("path {}", points.join(" → "))
}
