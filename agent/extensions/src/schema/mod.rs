//! A tool's parameters, as the small part of JSON Schema that every planner can follow.

mod check;
mod declared;
mod foreign;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

pub(crate) use self::declared::declare;
pub(crate) use self::foreign::simplify;

/// How deep lists and objects may be inside one another.
const MAX_DEPTH: usize = 8;
/// Beyond this, a float skips whole numbers, and a grammar cannot be made for a bound.
const MAX_EXACT: f64 = 9e15;

/// A schema of type `object`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parameters(pub Value);

impl Parameters {
    pub fn schema(&self) -> Value {
        self.0.clone()
    }

    /// The arguments with their defaults, and with 3.0 written as 3.
    pub fn check(&self, arguments: &Value) -> Result<Value, String> {
        if !arguments.is_object() {
            return Err("Bad arguments: they must be one JSON object.".into());
        }
        check::conform(arguments, &self.0, "").map_err(|cause| format!("Bad arguments: {cause}."))
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0["properties"].get(name)
    }

    pub fn may_be_absent(&self, name: &str) -> bool {
        !is_required(&self.0, name) && self.0["properties"][name].get("default").is_none()
    }

    /// A value of the right type for each parameter but the lists, to try a definition with.
    pub fn sample(&self) -> Value {
        let sample = |(name, schema): (&String, &Value)| {
            let value = match schema["type"].as_str()? {
                "string" => "text".into(),
                "number" | "integer" => 0.into(),
                "boolean" => false.into(),
                "object" => Map::new().into(),
                _ => return None,
            };
            Some((name.clone(), value))
        };
        Value::Object(properties(&self.0).filter_map(sample).collect())
    }
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn is_required(schema: &Value, name: &str) -> bool {
    let required = schema["required"].as_array();
    required.is_some_and(|names| names.iter().any(|required| required == name))
}

/// Writes every 3.0 as 3, so that the two spellings give the same result.
pub(crate) fn plain_numbers(value: &Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => match number.as_f64() {
            Some(float) if float.fract() == 0.0 && float.abs() < MAX_EXACT => (float as i64).into(),
            _ => value.clone(),
        },
        Value::Array(items) => items.iter().map(plain_numbers).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| (name.clone(), plain_numbers(field)))
            .collect(),
        _ => value.clone(),
    }
}

/// Whether some number of the schema's type lies between its bounds.
fn has_room(schema: &Value) -> bool {
    let low = schema["minimum"].as_f64().unwrap_or(-MAX_EXACT);
    let high = schema["maximum"].as_f64().unwrap_or(MAX_EXACT);
    let is_ordered = match schema["type"] == "integer" {
        true => low.ceil() <= high.floor(),
        false => low <= high,
    };
    is_ordered && low.abs() <= MAX_EXACT && high.abs() <= MAX_EXACT
}
