//! What a tool's schema allows, reduced to what a short call can say.

use serde_json::Value;

/// Bounds on numbers are left to the tool, which refuses with a reason. A grammar would turn 500
/// into 50 without a word.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Number { whole: bool },
    Choice(Vec<Value>),
    Text,
    List(Box<Shape>),
    Record(Record),
}

/// Fields are in the order of declaration, with the optional ones last.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub fields: Vec<(String, Shape)>,
    pub required: usize,
}

impl Shape {
    fn of(schema: &Value) -> Self {
        let is_null = |kind: &Value| kind == "null" || kind["type"] == "null";
        if let Some(values) = schema["enum"].as_array() {
            return Self::Choice(values.iter().filter(|v| !v.is_null()).cloned().collect());
        }
        if let Some(options) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
            let constants = options.iter().filter_map(|option| option.get("const"));
            let constants: Vec<_> = constants.cloned().collect();
            return match options.iter().find(|option| !is_null(option)) {
                Some(first) if constants.is_empty() => Self::of(first),
                _ => Self::Choice(constants),
            };
        }
        let kind = match &schema["type"] {
            Value::Array(kinds) => kinds.iter().find(|kind| !is_null(kind)),
            kind => Some(kind),
        };
        match kind.and_then(Value::as_str) {
            Some("number") => Self::Number { whole: false },
            Some("integer") => Self::Number { whole: true },
            Some("boolean") => Self::Choice(vec![true.into(), false.into()]),
            Some("array") => Self::List(Box::new(Self::of(&schema["items"]))),
            Some("object") => Self::Record(Record::of(schema)),
            _ => Self::Text,
        }
    }
}

impl Record {
    pub fn of(schema: &Value) -> Self {
        let required_names = schema["required"].as_array();
        let is_required =
            |name: &str| required_names.is_some_and(|all| all.iter().any(|n| n == name));
        let mut fields: Vec<_> = (schema["properties"].as_object().into_iter().flatten())
            .map(|(name, field)| (name.clone(), Shape::of(field)))
            .collect();
        fields.sort_by_key(|(name, _)| !is_required(name));
        let required = fields.iter().filter(|(name, _)| is_required(name)).count();
        Self { fields, required }
    }
}

/// A choice is written bare.
pub fn word(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
