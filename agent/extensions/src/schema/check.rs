//! Holds a value against a schema.

use serde_json::{Map, Value};

use super::{is_required, plain_numbers, properties};

/// `path` names the value in an error.
pub(super) fn conform(value: &Value, schema: &Value, path: &str) -> Result<Value, String> {
    if let Some(choices) = schema["anyOf"].as_array() {
        let mut causes = Vec::new();
        for choice in choices {
            match conform(value, choice, path) {
                Ok(value) => return Ok(value),
                Err(cause) => causes.push(cause),
            }
        }
        return Err(causes.join(", or "));
    }
    let value = plain_numbers(value);
    let wanted = match schema["type"].as_str() {
        Some("string") if !value.is_string() => Some("text"),
        Some("number") if !value.is_number() => Some("a number"),
        Some("integer") if !value.is_i64() && !value.is_u64() => Some("a whole number"),
        Some("boolean") if !value.is_boolean() => Some("true or false"),
        Some("array") if !value.is_array() => Some("a list"),
        Some("object") if !value.is_object() => Some("an object"),
        Some("null") if !value.is_null() => Some("null"),
        _ => None,
    };
    if let Some(wanted) = wanted {
        return Err(format!("{path} must be {wanted}"));
    }
    if let Some(choices) = schema["enum"]
        .as_array()
        .filter(|all| !all.contains(&value))
    {
        let choices: Vec<_> = choices.iter().map(Value::to_string).collect();
        return Err(format!("{path} must be one of {}", choices.join(", ")));
    }
    if let Some(number) = value.as_f64() {
        if let Some(least) = schema["minimum"].as_f64().filter(|&least| number < least) {
            return Err(format!("{path} must be at least {least}"));
        }
        if let Some(most) = schema["maximum"].as_f64().filter(|&most| number > most) {
            return Err(format!("{path} must be at most {most}"));
        }
    }
    match value {
        Value::Array(items) if schema["items"].is_object() => {
            let conform_item =
                |(index, item)| conform(item, &schema["items"], &format!("{path}[{index}]"));
            items.iter().enumerate().map(conform_item).collect()
        }
        Value::Object(fields) if schema["type"] == "object" => conform_fields(fields, schema, path),
        other => Ok(other),
    }
}

fn conform_fields(
    mut fields: Map<String, Value>,
    schema: &Value,
    path: &str,
) -> Result<Value, String> {
    let inside = |name: &str| match path {
        "" => name.to_owned(),
        _ => format!("{path}.{name}"),
    };
    let unknown = fields
        .keys()
        .find(|name| schema["properties"].get(name).is_none());
    if let Some(name) = unknown.filter(|_| schema["additionalProperties"] != true) {
        let known: Vec<_> = properties(schema).map(|(name, _)| name.as_str()).collect();
        return Err(match known.is_empty() {
            true => format!("{} is unknown, and nothing is expected", inside(name)),
            false => format!("{} is not one of {}", inside(name), known.join(", ")),
        });
    }
    let mut conformed = Map::new();
    for (name, schema_of_field) in properties(schema) {
        let is_required = is_required(schema, name);
        // Models write null for what they mean to leave out.
        let given = fields.shift_remove(name);
        let given = given.filter(|value| is_required || !value.is_null());
        match given.as_ref().or(schema_of_field.get("default")) {
            Some(value) => {
                let value = conform(value, schema_of_field, &inside(name))?;
                conformed.insert(name.clone(), value);
            }
            None if is_required => return Err(format!("{} is missing", inside(name))),
            None => {}
        }
    }
    conformed.extend(fields);
    Ok(conformed.into())
}
