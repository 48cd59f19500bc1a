//! ROS 2 message definitions, as `.msg` and `.srv` files give them.

use std::collections::HashMap;

use serde_json::Value;

const MAX_DEPTH: usize = 16;
const MAX_FIELDS: usize = 10_000;
const BUILT_IN: &str = include_str!("built_in.msg");

#[derive(Clone, Debug)]
pub(super) struct Field {
    pub name: String,
    pub shape: Shape,
    pub default: Option<Value>,
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Bool,
    Integer { bytes: usize, signed: bool },
    Float { bytes: usize },
    Text { max_bytes: Option<usize> },
    Message(Vec<Field>),
    Array(Box<Shape>, usize),
    Sequence(Box<Shape>, Option<usize>),
}

/// Definitions by `package/Name`.
pub(super) struct Catalogue<'a> {
    definitions: HashMap<String, Vec<&'a str>>,
    fields_read: usize,
}

impl<'a> Catalogue<'a> {
    /// `own` defines `own_type`. Each line `MSG: package/Name` begins a type that it uses, as in
    /// a bag file.
    pub fn new(own_type: &str, own: Option<&'a str>) -> Self {
        let mut definitions = HashMap::new();
        for (mut name, text) in [(String::new(), Some(BUILT_IN)), (short(own_type), own)] {
            let Some(text) = text else { continue };
            let mut lines = Vec::new();
            for line in text.lines().map(str::trim) {
                match line.strip_prefix("MSG:") {
                    Some(next) => {
                        let done = std::mem::replace(&mut name, short(next.trim()));
                        definitions.insert(done, std::mem::take(&mut lines));
                    }
                    None if line.starts_with(['=', '#']) || line.is_empty() => {}
                    None => lines.push(line),
                }
            }
            definitions.insert(name, lines);
        }
        Self {
            definitions,
            fields_read: 0,
        }
    }

    /// A message's one part, or a service's request and response.
    pub fn parts(&mut self, ros_type: &str) -> Result<Vec<Shape>, String> {
        self.read(&short(ros_type), 0)
    }

    fn read(&mut self, name: &str, depth: usize) -> Result<Vec<Shape>, String> {
        if depth > MAX_DEPTH {
            return Err(format!("{name} is nested more than {MAX_DEPTH} deep"));
        }
        let lines = self.definitions.get(name).cloned();
        let lines =
            lines.ok_or_else(|| format!("{name} is not built in, and has no definition"))?;
        let package = name.split('/').next().unwrap_or_default();
        let mut parts = Vec::new();
        for part in lines.split(|line| line.starts_with("---")) {
            let fields = part.iter().map(|line| self.field(line, package, depth));
            let fields = fields.filter_map(Result::transpose);
            parts.push(Shape::Message(fields.collect::<Result<_, _>>()?));
        }
        Ok(parts)
    }

    /// `None` for a constant, which takes no room in a message.
    fn field(&mut self, line: &str, package: &str, depth: usize) -> Result<Option<Field>, String> {
        self.fields_read += 1;
        if self.fields_read > MAX_FIELDS {
            return Err(format!("it has more than {MAX_FIELDS} fields"));
        }
        let malformed = || format!("{line:?} is not a type and a name");
        let (kind, rest) = line.split_once(char::is_whitespace).ok_or_else(malformed)?;
        let rest = rest.trim_start();
        let name_ends = rest.find([' ', '\t', '=', '#']).unwrap_or(rest.len());
        let (name, rest) = (&rest[..name_ends], rest[name_ends..].trim_start());
        if !crate::template::is_identifier(name) {
            return Err(malformed());
        }
        if rest.starts_with('=') {
            return Ok(None);
        }
        let count = |digits: &str| digits.parse::<usize>().map_err(|_| malformed());
        let (element, length) = match kind.strip_suffix(']').and_then(|k| k.split_once('[')) {
            Some((element, length)) => (element, Some(length)),
            None => (kind, None),
        };
        let integer = |bytes, signed| Shape::Integer { bytes, signed };
        let element = match element {
            "bool" => Shape::Bool,
            "byte" | "char" | "uint8" => integer(1, false),
            "uint16" => integer(2, false),
            "uint32" => integer(4, false),
            "uint64" => integer(8, false),
            "int8" => integer(1, true),
            "int16" => integer(2, true),
            "int32" => integer(4, true),
            "int64" => integer(8, true),
            "float32" => Shape::Float { bytes: 4 },
            "float64" => Shape::Float { bytes: 8 },
            "string" => Shape::Text { max_bytes: None },
            _ if element.starts_with("wstring") => return Err("wstring is not supported".into()),
            _ => match element.strip_prefix("string<=") {
                Some(bound) => Shape::Text {
                    max_bytes: Some(count(bound)?),
                },
                None if element.contains('/') => self.read(&short(element), depth + 1)?.remove(0),
                None => (self.read(&format!("{package}/{element}"), depth + 1)?).remove(0),
            },
        };
        let shape = match length {
            None => element,
            Some("") => Shape::Sequence(element.into(), None),
            Some("0") => return Err(malformed()),
            Some(length) => match length.strip_prefix("<=") {
                Some(bound) => Shape::Sequence(element.into(), Some(count(bound)?)),
                None => Shape::Array(element.into(), count(length)?),
            },
        };
        let default = default_value(rest, &shape);
        Ok(Some(Field {
            name: name.into(),
            default: default.map_err(|()| format!("the default in {line:?} cannot be read"))?,
            shape,
        }))
    }
}

fn default_value(text: &str, shape: &Shape) -> Result<Option<Value>, ()> {
    if let Some(quote) = text.chars().next().filter(|c| ['"', '\''].contains(c)) {
        let (inside, _) = text[1..].split_once(quote).ok_or(())?;
        return Ok(Some(inside.into()));
    }
    let text = text.split('#').next().unwrap_or_default().trim();
    Ok(Some(match (shape, text) {
        (_, "") => return Ok(None),
        (Shape::Text { .. }, _) => text.into(),
        (Shape::Bool, "1" | "true" | "True") => true.into(),
        (Shape::Bool, "0" | "false" | "False") => false.into(),
        _ => serde_json::from_str(text).map_err(drop)?,
    }))
}

fn short(ros_type: &str) -> String {
    ros_type.replace("/msg/", "/").replace("/srv/", "/")
}
