//! Short calls such as `move(left, 4)`: their grammar, and how to write and read them.
//!
//! Arguments are positional, in the order of declaration, with the optional ones last.

use leo_planner::{ToolCall, ToolSpec};
use leo_shorthand::{Record, Shape, word};
use serde_json::{Map, Value};

use crate::dialect::MAX_CALLS;
use crate::grammar::literal;

const TERMINALS: &str = r#"
NUMBER: /(0|[1-9][0-9]{0,6})(\.[0-9]{1,9})?/
INTEGER: /0|[1-9][0-9]{0,8}/
STRING: /"[^"\\\x00-\x1F]{1,160}"/
"#;
const MAX_LIST_ITEMS: usize = 24;
const CALL_SEPARATOR: &str = "; ";

pub(super) struct Signatures(Vec<(String, Record)>);

/// How a value is put in a short call.
trait Notation {
    fn lark(&self) -> String;
    fn write(&self, value: &Value) -> String;
    fn read(&self, input: &mut &str) -> Option<Value>;
}

impl Notation for Shape {
    fn lark(&self) -> String {
        match self {
            Self::Number { whole: true } => r#""-"? INTEGER"#.into(),
            Self::Number { whole: false } => r#""-"? NUMBER"#.into(),
            Self::Text => "STRING".into(),
            Self::Choice(values) => {
                let words: Vec<_> = values.iter().map(|value| literal(&word(value))).collect();
                format!("({})", words.join(" | "))
            }
            Self::List(item) => {
                let (item, more) = (item.lark(), MAX_LIST_ITEMS - 1);
                format!(r#""[" {item} (", " {item}){{0,{more}}} "]""#)
            }
            Self::Record(record) => record.lark(),
        }
    }

    /// History may hold arguments that do not fit. Those are written as JSON.
    fn write(&self, value: &Value) -> String {
        match (self, value) {
            (Self::Choice(_), _) => word(value),
            (Self::List(item), Value::Array(items)) => {
                let items: Vec<_> = items.iter().map(|value| item.write(value)).collect();
                format!("[{}]", items.join(", "))
            }
            (Self::Record(record), Value::Object(_)) => record.write(value),
            _ => (value.as_f64()).map_or_else(|| value.to_string(), |number| number.to_string()),
        }
    }

    fn read(&self, input: &mut &str) -> Option<Value> {
        match self {
            Self::Number { .. } => take_until(input, &[',', ')', ']'])
                .parse()
                .ok()
                .filter(Value::is_number),
            Self::Text => {
                eat(input, "\"")?;
                let text = take_until(input, &['"']);
                eat(input, "\"").map(|()| text.into())
            }
            Self::Choice(values) => {
                let begun = values
                    .iter()
                    .filter(|value| input.starts_with(&word(value)));
                let value = begun.max_by_key(|value| word(value).len())?;
                eat(input, &word(value)).map(|()| value.clone())
            }
            Self::List(item) => {
                eat(input, "[")?;
                let mut items = vec![item.read(input)?];
                while eat(input, ",").is_some() {
                    items.push(item.read(input)?);
                }
                eat(input, "]").map(|()| items.into())
            }
            Self::Record(record) => record.read(input),
        }
    }
}

impl Notation for Record {
    fn lark(&self) -> String {
        let mut rest = String::new();
        for (index, (_, shape)) in self.fields.iter().enumerate().rev() {
            let lead = if index == 0 { OPENING } else { ", " };
            rest = format!("{} {} {rest}", literal(lead), shape.lark());
            if index >= self.required {
                rest = format!("({rest})?");
            }
        }
        format!(r#""(" {rest} ")""#)
    }

    fn write(&self, value: &Value) -> String {
        let is_given = |(name, _): &(String, Shape)| !value[name].is_null();
        let count = self
            .fields
            .iter()
            .rposition(is_given)
            .map_or(0, |last| last + 1);
        let arguments: Vec<_> = (self.fields[..count].iter())
            .map(|(name, shape)| shape.write(&value[name]))
            .collect();
        let opening = if count == 0 { "" } else { OPENING };
        format!("({opening}{})", arguments.join(", "))
    }

    fn read(&self, input: &mut &str) -> Option<Value> {
        eat(input, "(")?;
        let mut arguments = Map::new();
        for (index, (name, shape)) in self.fields.iter().enumerate() {
            if index >= self.required && input.starts_with(')') {
                break;
            }
            if index > 0 {
                eat(input, ",")?;
            }
            arguments.insert(name.clone(), shape.read(input)?);
        }
        eat(input, ")").map(|()| arguments.into())
    }
}

/// After a space, a word is the same token as in the order, which a small model copies far better.
const OPENING: &str = " ";

impl Signatures {
    pub fn new(tools: &[ToolSpec]) -> Self {
        let signature = |tool: &ToolSpec| (tool.name.clone(), Record::of(&tool.parameters));
        Self(tools.iter().map(signature).collect())
    }

    pub fn offers(&self, name: &str) -> bool {
        self.record(name).is_some()
    }

    /// One line a tool, such as `uav_fly(x, y, z, yaw?)`.
    pub fn listing(&self) -> String {
        let line = |(name, record): &(String, Record)| {
            let fields = record.fields.iter().enumerate().map(|(index, (field, _))| {
                format!("{field}{}", if index < record.required { "" } else { "?" })
            });
            format!("{name}({})", fields.collect::<Vec<_>>().join(", "))
        };
        self.0.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    /// Rules that define `calls`, if there is a tool to call.
    pub fn lark(&self) -> Option<String> {
        let call =
            |(name, record): &(String, Record)| format!("{} {}", literal(name), record.lark());
        let calls: Vec<_> = self.0.iter().map(call).collect();
        let (separator, more) = (literal(CALL_SEPARATOR), MAX_CALLS - 1);
        (!calls.is_empty()).then(|| {
            let calls = calls.join(" | ");
            format!("calls: call ({separator} call){{0,{more}}}\ncall: {calls}{TERMINALS}")
        })
    }

    pub fn write(&self, calls: &[ToolCall]) -> String {
        let write = |call: &ToolCall| match self.record(&call.name) {
            Some(record) => format!("{}{}", call.name, record.write(&call.arguments)),
            None => format!("{}()", call.name),
        };
        calls
            .iter()
            .map(write)
            .collect::<Vec<_>>()
            .join(CALL_SEPARATOR)
    }

    /// `None` unless all of the text is calls to these tools.
    pub fn read(&self, mut text: &str) -> Option<Vec<ToolCall>> {
        let input = &mut text;
        let mut calls = Vec::new();
        loop {
            let name = take_until(input, &['(']);
            calls.push(ToolCall {
                id: String::new(),
                name: name.to_owned(),
                arguments: self.record(name)?.read(input)?,
            });
            if eat(input, ";").is_none() {
                return input.is_empty().then_some(calls);
            }
        }
    }

    fn record(&self, name: &str) -> Option<&Record> {
        let signature = self.0.iter().find(|(offered, _)| offered == name);
        signature.map(|(_, record)| record)
    }
}

/// Skips `expected` and any spaces after it.
fn eat(input: &mut &str, expected: &str) -> Option<()> {
    *input = input.strip_prefix(expected)?.trim_start();
    Some(())
}

fn take_until<'a>(input: &mut &'a str, ends: &[char]) -> &'a str {
    let (taken, rest) = input.split_at(input.find(ends).unwrap_or(input.len()));
    *input = rest;
    taken
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn signatures() -> Signatures {
        let point =
            json!({"type": "object", "required": ["x"], "properties": {"x": {"type": "number"}}});
        let properties = json!({
            "fast": {"type": ["boolean", "null"]},
            "way": {"type": "string", "enum": ["north", "northeast"]},
            "points": {"type": "array", "items": point},
            "note": {"type": "string"},
        });
        Signatures::new(&[ToolSpec {
            name: "go".into(),
            description: String::new(),
            parameters: json!({"properties": properties, "required": ["way", "points"]}),
            news: Default::default(),
        }])
    }

    #[test]
    fn calls_are_read_as_they_are_written() {
        let text = r#"go( northeast, [( -1.5), ( 2)], true, "a, b); c"); go( north, [( 0)])"#;
        let calls = signatures().read(text).unwrap();
        let points = json!([{"x": -1.5}, {"x": 2}]);
        let first = json!({"way": "northeast", "points": points, "fast": true, "note": "a, b); c"});
        assert_eq!(calls[0].arguments, first);
        assert_eq!(signatures().write(&calls), text);
    }

    #[test]
    fn calls_that_do_not_fit_are_not_read() {
        for text in [
            "",
            "stay()",
            "go(north)",
            "go(south,[(1)])",
            "go(north,[(x)])",
            "go(north,[(1)])!",
        ] {
            assert_eq!(signatures().read(text), None, "{text}");
        }
    }
}
