//! A sequence of calls under one name. The mission loop makes each like any other call.

use std::sync::Arc;
use std::time::Duration;

use leo_planner::{News, ToolCall, ToolSpec};
use serde_json::Value;

use super::{Function, Table, Tool};

/// With the steps of the skills inside it.
const MAX_CALLS: usize = 200;

/// Checks a skill's arguments, and gives those of each of its steps.
pub type Fill = dyn Fn(&Value) -> Result<Vec<Value>, String> + Send + Sync;

pub struct Skill {
    pub description: String,
    /// See [`ToolSpec::parameters`].
    pub parameters: Value,
    /// Only the names of their arguments count. `fill` gives the values.
    pub steps: Vec<ToolCall>,
    pub fill: Box<Fill>,
    /// On the robot's clock. The task's own limit holds in any case.
    pub timeout: Option<Duration>,
    pub max_output_bytes: usize,
}

impl Skill {
    pub(super) fn make(self: &Arc<Self>, id: &str, table: &Table) -> Result<Tool, String> {
        let spec = ToolSpec {
            name: id.into(),
            description: self.description.clone(),
            parameters: self.parameters.clone(),
            news: News::Answer,
        };
        let mut skill = Tool::new(spec, Function::Skill(self.clone()));
        for (step, number) in self.steps.iter().zip(1..) {
            let tool = table.step(step)?;
            check_argument_names(step, &tool.spec.parameters)
                .map_err(|cause| format!("step {number}: {} {cause}", step.name))?;
            skill.calls += tool.calls;
            skill.operator_only |= tool.operator_only;
            let disabled = (!tool.enabled).then(|| tool.spec.name.clone());
            skill.lacks = skill.lacks.or(disabled).or(tool.lacks.clone());
        }
        if skill.calls > MAX_CALLS {
            return Err(format!("it comes to more than {MAX_CALLS} calls"));
        }
        Ok(skill)
    }

    /// Its steps, with those of the skills inside it. They name tools by id, which outlasts a
    /// change of name.
    pub(crate) fn expand(&self, arguments: &Value, table: &Table) -> Result<Vec<ToolCall>, String> {
        let mut calls = Vec::new();
        for (step, arguments) in self.steps.iter().zip((self.fill)(arguments)?) {
            let tool = table.step(step)?;
            match &tool.function {
                Function::Skill(inner) => calls.extend(inner.expand(&arguments, table)?),
                _ => {
                    tool.check(&arguments, table)
                        .map_err(|cause| format!("In the step {}: {cause}", step.name))?;
                    calls.push(ToolCall {
                        id: String::new(),
                        name: tool.id.clone(),
                        arguments,
                    });
                }
            }
        }
        Ok(calls)
    }
}

impl Table {
    pub fn under_present_name(&self, step: &ToolCall) -> ToolCall {
        let name = self.step(step).map_or(&step.name, |tool| &tool.spec.name);
        ToolCall {
            name: name.clone(),
            ..step.clone()
        }
    }

    fn step(&self, step: &ToolCall) -> Result<&Tool, String> {
        self.known_as(&step.name)
            .ok_or_else(|| format!("this robot has no tool {}", step.name))
    }
}

/// A slip in the last step is better found before the first is flown.
fn check_argument_names(step: &ToolCall, schema: &Value) -> Result<(), String> {
    let mut given = step.arguments.as_object().into_iter().flatten();
    if let Some((name, _)) = given.find(|(name, _)| schema["properties"].get(name).is_none()) {
        return Err(format!("has no parameter {name}"));
    }
    let required = schema["required"].as_array().into_iter().flatten();
    let mut required = required.filter_map(Value::as_str);
    match required.find(|name| step.arguments.get(name).is_none()) {
        Some(name) => Err(format!("needs {name}")),
        None => Ok(()),
    }
}
