//! Text and values in which `{name}` stands for an argument. What is put in is never read again.

use serde_json::Value;

use crate::schema::{Parameters, plain_numbers};

#[derive(Clone, Debug)]
enum Part {
    Literal(String),
    Argument(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Text(Vec<Part>);

pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// Splits `{name}rest`.
fn placeholder(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('{')?;
    let (name, rest) = inside.split_at(inside.find(['{', '}'])?);
    Some((name, rest.strip_prefix('}')?)).filter(|_| is_identifier(name))
}

impl Text {
    /// `{{name}}` is the text `{name}`. Other braces are themselves.
    pub fn parse(text: &str, parameters: &Parameters) -> Result<Self, String> {
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some(brace) = rest.find('{') {
            let (before, from_brace) = rest.split_at(brace);
            let doubled = placeholder(&from_brace[1..])
                .and_then(|(name, after)| Some((name, after.strip_prefix('}')?)));
            let (part, after) = match (doubled, placeholder(from_brace)) {
                (Some((name, after)), _) => (Part::Literal(format!("{{{name}}}")), after),
                (_, Some((name, _))) if parameters.get(name).is_none() => {
                    return Err(format!(
                        "{name} is not a parameter. For the braces themselves, write {{{{{name}}}}}"
                    ));
                }
                (_, Some((name, _))) if parameters.may_be_absent(name) => {
                    return Err(format!("{name} is used here, so it needs a default"));
                }
                (_, Some((name, after))) => (Part::Argument(name.into()), after),
                (None, None) => (Part::Literal("{".into()), &from_brace[1..]),
            };
            parts.extend([Part::Literal(before.into()), part]);
            rest = after;
        }
        parts.push(Part::Literal(rest.into()));
        Ok(Self(parts))
    }

    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| match part {
            Part::Argument(name) => Some(name.as_str()),
            Part::Literal(_) => None,
        })
    }

    pub fn fill(&self, arguments: &Value) -> String {
        self.fill_with(arguments, |text| text)
    }

    pub fn fill_with(&self, arguments: &Value, escape: impl Fn(String) -> String) -> String {
        let fill = |part: &Part| match part {
            Part::Literal(text) => text.clone(),
            Part::Argument(name) => escape(as_text(&arguments[name])),
        };
        self.0.iter().map(fill).collect()
    }
}

pub(crate) fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// JSON in which a string that is all one `{name}` becomes that argument, with its type.
#[derive(Clone, Debug)]
pub(crate) enum Json {
    Fixed(Value),
    Argument(String),
    Text(Text),
    List(Vec<Json>),
    /// A field whose argument was not given is left out.
    Object(Vec<(String, Json)>),
}

impl Json {
    pub fn parse(value: &Value, parameters: &Parameters) -> Result<Self, String> {
        Ok(match value {
            Value::String(text) => {
                let parsed = Text::parse(text, parameters)?;
                match placeholder(text) {
                    Some((name, "")) => Self::Argument(name.into()),
                    _ => Self::Text(parsed),
                }
            }
            Value::Array(items) => {
                let items = items.iter().map(|item| Self::parse(item, parameters));
                Self::List(items.collect::<Result<_, _>>()?)
            }
            Value::Object(fields) => {
                let parse = |(key, field): (&String, &Value)| {
                    let field = match field.as_str().and_then(placeholder) {
                        Some((name, "")) if parameters.get(name).is_some() => {
                            Self::Argument(name.into())
                        }
                        _ => Self::parse(field, parameters)?,
                    };
                    Ok((key.clone(), field))
                };
                Self::Object(fields.iter().map(parse).collect::<Result<_, String>>()?)
            }
            // TOML has no null. This is what becomes of its nan and inf.
            Value::Null => return Err("a number must be finite".into()),
            fixed => Self::Fixed(plain_numbers(fixed)),
        })
    }

    pub fn fill(&self, arguments: &Value) -> Value {
        match self {
            Self::Fixed(value) => value.clone(),
            Self::Argument(name) => arguments[name].clone(),
            Self::Text(text) => text.fill(arguments).into(),
            Self::List(items) => items.iter().map(|item| item.fill(arguments)).collect(),
            Self::Object(fields) => fields
                .iter()
                .map(|(key, field)| (key.clone(), field.fill(arguments)))
                .filter(|(_, field)| !field.is_null())
                .collect(),
        }
    }
}
