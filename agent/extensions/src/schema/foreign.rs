//! An MCP server's schema, cut down to what a model's grammar can express.
//!
//! What is left out only lets more through, and the server checks its arguments itself.

use serde_json::{Map, Value, json};

use super::check::conform;
use super::{MAX_DEPTH, Parameters, has_room, is_required, plain_numbers, properties};

/// References can make a small schema endless.
const MAX_NODES: usize = 2000;
const MAX_SCHEMA_BYTES: usize = 256 << 10;
const MAX_DESCRIPTION_BYTES: usize = 1024;

pub(crate) fn simplify(schema: &Value) -> Result<Parameters, String> {
    if schema.to_string().len() > MAX_SCHEMA_BYTES {
        return Err(format!("its schema is over {} KiB", MAX_SCHEMA_BYTES >> 10));
    }
    let root = plain_numbers(schema);
    let mut walk = Walk {
        root: &root,
        open_references: Vec::new(),
        nodes: 0,
    };
    let mut simple = walk.simplify(&root, 0);
    if walk.nodes > MAX_NODES {
        return Err(format!("its schema has more than {MAX_NODES} parts"));
    }
    // A function has one list of parameters, so alternatives become optional ones.
    if let Some(choices) = simple["anyOf"].as_array() {
        let all: Vec<_> = choices.iter().flat_map(properties).collect();
        let mut names: Vec<_> = all.iter().copied().map(|(name, _)| name).collect();
        names.sort_unstable();
        names.dedup();
        let either = |name: &String| {
            let forms = all.iter().copied().filter(|(other, _)| *other == name);
            (name.clone(), any_of(forms.map(|(_, form)| form.clone())))
        };
        let fields: Map<_, _> = names.into_iter().map(either).collect();
        simple = json!({"properties": fields});
    }
    let is_open = root["additionalProperties"] == true || root["additionalProperties"].is_object();
    Ok(Parameters(json!({
        "type": "object",
        "properties": simple.get("properties").unwrap_or(&json!({})),
        "required": simple.get("required").unwrap_or(&json!([])),
        "additionalProperties": is_open,
    })))
}

struct Walk<'a> {
    root: &'a Value,
    open_references: Vec<String>,
    nodes: usize,
}

impl Walk<'_> {
    fn simplify(&mut self, schema: &Value, depth: usize) -> Value {
        self.nodes += 1;
        if depth > MAX_DEPTH || self.nodes > MAX_NODES {
            return json!({});
        }
        let open = self.open_references.len();
        let schema = Value::Object(self.flatten(schema));
        let mut simple = match schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
            Some(choices) => {
                let mut shared = schema.as_object().cloned().unwrap_or_default();
                shared.retain(|key, _| !["anyOf", "oneOf", "description"].contains(&key.as_str()));
                let with_shared = |choice| json!({"allOf": [shared, choice]});
                let choices = choices.iter().map(with_shared);
                any_of(choices.map(|choice| self.simplify(&choice, depth + 1)))
            }
            None => match &schema["type"] {
                Value::Array(kinds) => {
                    any_of(kinds.iter().map(|kind| self.of_type(kind, &schema, depth)))
                }
                Value::Null if schema["properties"].is_object() => {
                    self.of_type(&"object".into(), &schema, depth)
                }
                kind => self.of_type(kind, &schema, depth),
            },
        };
        self.open_references.truncate(open);
        if let Some(text) = schema["description"].as_str() {
            simple["description"] = text[..text.floor_char_boundary(MAX_DESCRIPTION_BYTES)].into();
        }
        simple
    }

    /// Takes in what `$ref` and `allOf` point to. A reference that leads back to itself, or out
    /// of the schema, stands for any value.
    fn flatten(&mut self, schema: &Value) -> Map<String, Value> {
        let mut flat = schema.as_object().cloned().unwrap_or_default();
        let mut parts = Vec::new();
        if let Some(Value::String(reference)) = flat.remove("$ref")
            && !self.open_references.contains(&reference)
            && self.open_references.len() < 4 * MAX_DEPTH
            && let Some(target) = (reference.strip_prefix('#')).and_then(|at| self.root.pointer(at))
        {
            self.open_references.push(reference);
            parts.push(target.clone());
        }
        if let Some(Value::Array(all)) = flat.remove("allOf") {
            parts.extend(all);
        }
        for part in parts {
            for (key, value) in self.flatten(&part) {
                match (key.as_str(), flat.get_mut(&key), value) {
                    ("properties", Some(Value::Object(own)), Value::Object(more)) => {
                        own.extend(more);
                    }
                    ("required", Some(Value::Array(own)), Value::Array(more)) => own.extend(more),
                    (_, Some(_), _) => {}
                    (_, None, value) => drop(flat.insert(key, value)),
                }
            }
        }
        flat
    }

    fn of_type(&mut self, kind: &Value, schema: &Value, depth: usize) -> Value {
        let mut simple = json!({ "type": kind });
        match kind.as_str().unwrap_or_default() {
            "string" | "boolean" | "null" => {}
            "number" | "integer" => {
                for (bound, exclusive) in [
                    ("minimum", "exclusiveMinimum"),
                    ("maximum", "exclusiveMaximum"),
                ] {
                    let given = [&schema[bound], &schema[exclusive]];
                    if let Some(number) = given.into_iter().find(|given| given.is_number()) {
                        simple[bound] = number.clone();
                    }
                }
                if !has_room(&simple) {
                    simple = json!({ "type": kind });
                }
            }
            "array" if schema.get("prefixItems").is_some() => simple["items"] = json!({}),
            "array" => simple["items"] = self.simplify(&schema["items"], depth + 1),
            "object" => {
                let (mut fields, mut required) = (Map::new(), Vec::new());
                for (name, field) in properties(schema) {
                    let mut field = self.simplify(field, depth + 1);
                    match is_required(schema, name) {
                        true => required.push(name),
                        false => field = without_null(field),
                    }
                    fields.insert(name.clone(), field);
                }
                let is_open = match &schema["additionalProperties"] {
                    Value::Null => fields.is_empty(),
                    given => *given != false,
                };
                simple["properties"] = fields.into();
                simple["required"] = json!(required);
                simple["additionalProperties"] = is_open.into();
            }
            _ => simple = json!({}),
        }
        let listed = schema["enum"].as_array().into_iter().flatten();
        let choices = listed.chain(schema.get("const"));
        let choices = choices.filter(|choice| conform(choice, &simple, "").is_ok());
        let choices: Vec<_> = choices.cloned().collect();
        if !choices.is_empty() {
            simple["enum"] = choices.into();
        }
        simple
    }
}

fn any_of(choices: impl Iterator<Item = Value>) -> Value {
    let mut distinct = Vec::new();
    for choice in choices {
        if !distinct.contains(&choice) {
            distinct.push(choice);
        }
    }
    match distinct.len() {
        0 | 1 => distinct.pop().unwrap_or(json!({})),
        _ => json!({ "anyOf": distinct }),
    }
}

/// An optional parameter is one that is not required, rather than one that may be null.
fn without_null(schema: Value) -> Value {
    let Some(choices) = schema["anyOf"].as_array() else {
        return schema;
    };
    let others = choices.iter().filter(|choice| choice["type"] != "null");
    let mut simple = any_of(others.cloned());
    if let Some(description) = schema.get("description") {
        simple["description"] = description.clone();
    }
    simple
}
