//! The prompt files of the short dialect.

use std::path::Path;
use std::{fs, io};

use leo_planner::Message;

use super::calls::Signatures;
use crate::error::{Context, Result, bail};

const SYSTEM_FILE: &str = "tiny-system.txt";
const EXAMPLES_FILE: &str = "tiny-examples.txt";
const BUILT_IN_SYSTEM: &str = include_str!("../../../../../config/prompts/tiny-system.txt");
const BUILT_IN_EXAMPLES: &str = include_str!("../../../../../config/prompts/tiny-examples.txt");

pub(super) struct Prompts {
    pub system: String,
    pub opening: Examples,
    /// These come between the earlier tasks and the current order.
    pub reminders: Examples,
}

/// Each is a conversation. They are kept as text, since the tools come with the request.
pub(super) struct Examples(Vec<Vec<Line>>);

struct Line {
    number: usize,
    kind: Kind,
    text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Names a tool without which the example is left out.
    Needs,
    State,
    Order,
    Call,
    Done,
    Failed,
    Answer,
}

impl Prompts {
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        let read = |name: &str, built_in: &str| {
            let Some(path) = folder.map(|folder| folder.join(name)) else {
                return Ok(built_in.to_owned());
            };
            match fs::read_to_string(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(built_in.to_owned()),
                text => (text.map(|text| text.trim_start_matches('\u{FEFF}').to_owned()))
                    .context(format!("cannot read {}", path.display())),
            }
        };
        let (opening, reminders) = parse(&read(EXAMPLES_FILE, BUILT_IN_EXAMPLES)?)?;
        Ok(Self {
            system: read(SYSTEM_FILE, BUILT_IN_SYSTEM)?,
            opening,
            reminders,
        })
    }
}

impl Examples {
    /// The examples that use no tool but these, one after the other.
    pub fn messages(&self, tools: &Signatures) -> Result<Vec<Message>> {
        let is_offered = |line: &Line| {
            let mut names = line
                .text
                .split(';')
                .filter_map(|call| Some(call.split_once('(')?.0));
            match line.kind {
                Kind::Needs => tools.offers(&line.text),
                Kind::Call => names.all(|name| tools.offers(name.trim())),
                _ => true,
            }
        };
        let mut messages = Vec::new();
        let mut state = String::new();
        let usable = self.0.iter().filter(|lines| lines.iter().all(is_offered));
        for line in usable.flatten() {
            let text = line.text.clone();
            messages.push(match line.kind {
                Kind::Needs => continue,
                Kind::State => {
                    state = text;
                    continue;
                }
                Kind::Order => Message::Operator {
                    text,
                    state: std::mem::take(&mut state),
                },
                Kind::Call => Message::Assistant {
                    text: String::new(),
                    calls: tools.read(&text).context(format!(
                        "{EXAMPLES_FILE}, line {}: `{text}` does not fit the tool's arguments",
                        line.number
                    ))?,
                },
                Kind::Done | Kind::Failed => Message::ToolResult {
                    call_id: String::new(),
                    tool: String::new(),
                    ok: line.kind == Kind::Done,
                    text,
                    state: std::mem::take(&mut state),
                },
                Kind::Answer => Message::Assistant {
                    text,
                    calls: Vec::new(),
                },
            });
        }
        Ok(messages)
    }
}

/// Lines are `kind: text`. An empty one ends an example, and `---` ends the opening examples.
fn parse(file: &str) -> Result<(Examples, Examples)> {
    let mut sections = [vec![Vec::new()], vec![Vec::new()]];
    let mut section = 0;
    for (number, line) in (1..).zip(file.lines().map(str::trim)) {
        let (label, text) = line.split_once(':').unwrap_or((line, ""));
        let kind = match label {
            "needs" => Kind::Needs,
            "state" => Kind::State,
            "order" => Kind::Order,
            "call" => Kind::Call,
            "done" => Kind::Done,
            "failed" => Kind::Failed,
            "answer" => Kind::Answer,
            "" => {
                sections[section].push(Vec::new());
                continue;
            }
            "---" => {
                section = 1;
                continue;
            }
            comment if comment.starts_with('#') => continue,
            _ => bail!(
                "{EXAMPLES_FILE}, line {number}: a line starts with needs:, state:, order:, call:, \
                 done:, failed: or answer:"
            ),
        };
        let text = text.trim().to_owned();
        if let Some(example) = sections[section].last_mut() {
            example.push(Line { number, kind, text });
        }
    }
    Ok(sections.map(Examples).into())
}
