//! `/tool key=value …`, which calls a tool with no model.

use leo_planner::ToolCall;
use serde_json::{Map, Value};

use crate::Toolbox;

/// `line` is without its slash. A value is JSON, except where the tool wants text.
pub(crate) fn parse(line: &str, toolbox: &Toolbox) -> Result<ToolCall, String> {
    let words = shlex::split(line).ok_or("a quotation mark is not closed")?;
    let (name, pairs) = words
        .split_first()
        .ok_or("a tool's name must follow the slash")?;
    let table = toolbox.table();
    let mut arguments = Map::new();
    for pair in pairs {
        let (key, text) = pair
            .split_once('=')
            .ok_or_else(|| format!("{pair:?} is not key=value; quote a value that has spaces"))?;
        let value = match table.parameter_type(name, key) {
            Some("string") => None,
            // Rust's own parser also takes +3, .5 and 3., which people type and JSON forbids.
            Some("number") => text
                .parse::<f64>()
                .ok()
                .filter(|n| n.is_finite())
                .map(Value::from),
            _ => serde_json::from_str(text).ok(),
        };
        if arguments
            .insert(key.into(), value.unwrap_or(text.into()))
            .is_some()
        {
            return Err(format!("{key} is given twice"));
        }
    }
    Ok(ToolCall {
        id: String::new(),
        name: name.clone(),
        arguments: arguments.into(),
    })
}
