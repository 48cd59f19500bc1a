//! The tools as they stand at one moment, and who may call which.

use leo_planner::ToolSpec;
use leo_robot::Failure;
use serde_json::Value;

use super::{Check, Function, ToolError};
use crate::tools::{LAND, RETURN_HOME};

#[derive(Clone)]
pub(crate) struct Tool {
    /// The name that it was added under. No other tool can take it.
    pub id: String,
    /// The id of the tool whose function this is.
    pub origin: String,
    pub spec: ToolSpec,
    pub function: Function,
    /// For a function whose argument is a Rust type.
    pub check_types: Option<Check>,
    pub enabled: bool,
    pub operator_only: bool,
    /// A disabled tool that this skill needs.
    pub lacks: Option<String>,
    /// How many calls it comes to.
    pub calls: usize,
}

impl Tool {
    pub fn new(spec: ToolSpec, function: Function) -> Self {
        Self {
            id: spec.name.clone(),
            origin: spec.name.clone(),
            spec,
            function,
            check_types: None,
            enabled: true,
            operator_only: false,
            lacks: None,
            calls: 1,
        }
    }

    pub fn check(&self, arguments: &Value, table: &Table) -> Result<(), String> {
        match &self.function {
            Function::External(external, _) => external.check(arguments).map(drop),
            Function::Skill(skill) => skill.expand(arguments, table).map(drop),
            _ => self.check_types.map_or(Ok(()), |check| check(arguments)),
        }
    }

    pub fn brings_down(&self) -> bool {
        [LAND, RETURN_HOME].contains(&self.origin.as_str())
    }

    fn is_usable(&self) -> bool {
        self.enabled && self.lacks.is_none()
    }

    fn is_offered(&self) -> bool {
        self.is_usable() && !self.operator_only
    }
}

/// One row of the tool table.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// The name that it was added under.
    pub id: String,
    pub spec: ToolSpec,
    pub enabled: bool,
    pub operator_only: bool,
    /// A disabled tool that keeps this skill from running.
    pub lacks: Option<String>,
}

pub(crate) struct Table {
    pub(super) tools: Vec<Tool>,
}

impl Table {
    pub fn offered(&self) -> Vec<ToolSpec> {
        let offered = self.tools.iter().filter(|tool| tool.is_offered());
        offered.map(|tool| tool.spec.clone()).collect()
    }

    /// What a planner calls the tool that was added as `id`, if it is offered.
    pub fn offered_name(&self, id: &str) -> Option<&str> {
        let tool = self.known_as(id).filter(|tool| tool.is_offered())?;
        Some(&tool.spec.name)
    }

    pub fn listing(&self) -> Vec<Listing> {
        let list = |tool: &Tool| Listing {
            id: tool.id.clone(),
            spec: tool.spec.clone(),
            enabled: tool.enabled,
            operator_only: tool.operator_only,
            lacks: tool.lacks.clone(),
        };
        self.tools.iter().map(list).collect()
    }

    /// The tool that a call to `name` reaches, if the caller may use it.
    pub fn admit(&self, name: &str, is_operator: bool) -> Result<&Tool, ToolError> {
        let refused = |reason| Err(Failure::Refused(reason).into());
        match self.known_as(name) {
            // No edit can take away the operator's way down.
            Some(tool) if is_operator && tool.brings_down() && tool.id == tool.origin => Ok(tool),
            Some(tool) if tool.spec.name != name => {
                Err(format!("{name} is now called {}.", tool.spec.name).into())
            }
            Some(tool) if !tool.enabled => refused(format!("{name} is disabled.")),
            Some(Tool {
                lacks: Some(step), ..
            }) => refused(format!("{name} needs {step}, which is disabled.")),
            Some(tool) if tool.operator_only && !is_operator => {
                refused(format!("only the operator may use {name}."))
            }
            Some(tool) => Ok(tool),
            None => {
                let usable = self.tools.iter().filter(|tool| match is_operator {
                    true => tool.is_usable(),
                    false => tool.is_offered(),
                });
                let names: Vec<_> = usable.map(|tool| tool.spec.name.as_str()).collect();
                let names = names.join(", ");
                Err(format!("There is no tool {name:?}. The tools are: {names}.").into())
            }
        }
    }

    pub fn parameter_type(&self, tool: &str, parameter: &str) -> Option<&str> {
        self.known_as(tool)?.spec.parameters["properties"][parameter]["type"].as_str()
    }

    pub(super) fn known_as(&self, name_or_id: &str) -> Option<&Tool> {
        self.tools
            .iter()
            .find(|tool| tool.spec.name == name_or_id || tool.id == name_or_id)
    }
}
