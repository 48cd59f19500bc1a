//! Parameters as a robot's file declares them.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::check::conform;
use super::{MAX_DEPTH, Parameters, has_room, plain_numbers};
use crate::fault::Fault;

const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Declared {
    #[serde(rename = "type")]
    kind: String,
    description: Option<String>,
    #[serde(default)]
    optional: bool,
    default: Option<Value>,
    #[serde(rename = "enum")]
    choices: Option<Vec<Value>>,
    minimum: Option<Value>,
    maximum: Option<Value>,
    items: Option<Value>,
    properties: Option<Map<String, Value>>,
}

pub(crate) fn declare(parameters: &Map<String, Value>) -> Result<Parameters, Fault> {
    let schema = object(parameters, 0).map_err(|fault| fault.inside("parameters"))?;
    Ok(Parameters(schema))
}

fn object(fields: &Map<String, Value>, depth: usize) -> Result<Value, Fault> {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, declared) in fields {
        if !crate::template::is_identifier(name) {
            let cause = "a parameter's name is letters, digits and _, and begins with no digit";
            return Err(Fault::at(name, cause));
        }
        let (schema, is_required) =
            field(&plain_numbers(declared), depth).map_err(|fault| fault.inside(name))?;
        properties.insert(name.clone(), schema);
        required.extend(is_required.then_some(name));
    }
    Ok(json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    }))
}

/// Also returns whether a value must be given.
fn field(declared: &Value, depth: usize) -> Result<(Value, bool), Fault> {
    if depth > MAX_DEPTH {
        return Err(format!("it is nested more than {MAX_DEPTH} deep").into());
    }
    let declared = match declared {
        Value::String(kind) => Declared {
            kind: kind.clone(),
            ..Declared::default()
        },
        Value::Object(_) => Declared::deserialize(declared).map_err(|error| error.to_string())?,
        _ => return Err("give a type, such as \"number\", or a table with a `type`".into()),
    };
    let mut schema = match (declared.kind.as_str(), declared.items, declared.properties) {
        (kind, ..) if !TYPES.contains(&kind) => {
            return Err(format!("the type {kind:?} is not one of {}", TYPES.join(", ")).into());
        }
        ("array", Some(items), None) => {
            let (items, _) = field(&items, depth + 1).map_err(|fault| fault.inside("items"))?;
            json!({"type": "array", "items": items})
        }
        ("object", None, Some(fields)) => {
            object(&fields, depth + 1).map_err(|fault| fault.inside("properties"))?
        }
        ("object", None, None) => json!({"type": "object", "additionalProperties": true}),
        (kind, None, None) => json!({ "type": kind }),
        _ => return Err("`items` is for an array, and `properties` for an object".into()),
    };
    for (key, bound) in [("minimum", declared.minimum), ("maximum", declared.maximum)] {
        match bound {
            Some(bound)
                if bound.is_number() && ["number", "integer"].contains(&&*declared.kind) =>
            {
                schema[key] = bound;
            }
            Some(_) => return Err(Fault::at(key, "a bound is a number, for a number")),
            None => {}
        }
    }
    if !has_room(&schema) {
        return Err("no value lies between its bounds, or they are beyond 9e15".into());
    }
    if let Some(choices) = declared.choices {
        if choices.is_empty() {
            return Err(Fault::at("enum", "it has no choices"));
        }
        for choice in &choices {
            conform(choice, &schema, "each choice").map_err(|cause| Fault::at("enum", cause))?;
        }
        schema["enum"] = choices.into();
    }
    if let Some(description) = declared.description {
        schema["description"] = description.into();
    }
    let is_required = !declared.optional && declared.default.is_none();
    if let Some(default) = declared.default {
        schema["default"] =
            conform(&default, &schema, "it").map_err(|cause| Fault::at("default", cause))?;
    }
    Ok((schema, is_required))
}
