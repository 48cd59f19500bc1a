//! What the user adds to the built-in tools, and changes about them.

use std::collections::HashSet;
use std::sync::Arc;

use leo_planner::{News, ToolSpec};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{External, Function, IsCommand, Skill, Table, Tool, Trust};

/// The longest function name that OpenAI's protocol allows.
const MAX_NAME_BYTES: usize = 64;

#[derive(Clone, Default)]
pub struct Customisation {
    pub additions: Vec<Addition>,
    pub edits: Vec<Edit>,
}

#[derive(Clone)]
pub struct Addition {
    /// Its name, until an [`Edit`] gives it another.
    pub id: String,
    pub definition: Definition,
}

#[derive(Clone)]
pub enum Definition {
    /// One more name for the function of this tool.
    Alias(String),
    External {
        description: String,
        /// See [`ToolSpec::parameters`].
        parameters: Value,
        tool: Arc<dyn External>,
        trust: Trust,
    },
    Skill(Arc<Skill>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// The name that the tool was added under.
    pub id: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub enabled: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolProblem {
    pub id: String,
    pub cause: String,
}

/// Every planner's dialect, and a direct call, can write a name that passes.
pub fn check_tool_name(name: &str) -> Result<(), String> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if name.bytes().all(is_plain) && (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(());
    }
    Err(format!(
        "a name is 1 to {MAX_NAME_BYTES} ASCII letters, digits, _ and -"
    ))
}

impl Customisation {
    pub(super) fn apply_to(
        &self,
        built_in: Vec<Tool>,
        is_command: &IsCommand,
    ) -> (Table, Vec<ToolProblem>) {
        let mut problems = Vec::new();
        let mut note = |id: &str, cause: String| {
            let id = id.to_owned();
            problems.push(ToolProblem { id, cause });
        };
        let mut order: Vec<String> = built_in.iter().map(|tool| tool.id.clone()).collect();
        let mut taken: HashSet<String> = order.iter().cloned().collect();
        let mut claim = |name: &str| {
            check_tool_name(name)?;
            match taken.insert(name.into()) {
                true => Ok(()),
                false => Err(format!("the name {name} belongs to another tool")),
            }
        };

        let mut waiting = Vec::new();
        for addition in &self.additions {
            match claim(&addition.id) {
                Ok(()) => waiting.push(addition),
                Err(cause) => note(&addition.id, cause),
            }
        }
        order.extend(waiting.iter().map(|addition| addition.id.clone()));

        let mut edits = self.edits.clone();
        for edit in &mut edits {
            let renamed = match &edit.name {
                _ if !order.contains(&edit.id) => Err(no_such_tool(&edit.id)),
                Some(name) if *name != edit.id => claim(name),
                _ => Ok(()),
            };
            if let Err(cause) = renamed {
                note(&edit.id, cause);
                (edit.name, edit.enabled) = (None, false);
            }
        }
        let edit_of = |id: &str| edits.iter().find(|edit| edit.id == id);
        let mut shadowed = Vec::new();
        let mut edited = |mut tool: Tool| {
            if let Some(edit) = edit_of(&tool.id) {
                tool = edit.apply_to(tool);
            }
            let is_users =
                tool.spec.name != tool.id || self.additions.iter().any(|one| one.id == tool.id);
            if tool.enabled && is_users && is_command(&format!("/{}", tool.spec.name)) {
                tool.enabled = false;
                shadowed.push((tool.id.clone(), tool.spec.name.clone()));
            }
            tool
        };

        // A tool is made once all that it needs has been, so a circle is never made.
        let mut table = Table {
            tools: built_in.into_iter().map(&mut edited).collect(),
        };
        while let Some(ready) = waiting.iter().position(|one| one.lacks(&table).is_none()) {
            let addition = waiting.remove(ready);
            match addition.make(&table) {
                Ok(tool) => table.tools.push(edited(tool)),
                Err(cause) => note(&addition.id, cause),
            }
        }
        for (id, name) in shadowed {
            note(
                &id,
                format!("typing /{name} is a command to leo itself. Give it another `name`"),
            );
        }
        for addition in waiting {
            let needed = addition.lacks(&table).unwrap_or_default();
            let is_defined = order.iter().any(|id| {
                id == needed || edit_of(id).is_some_and(|edit| edit.name.as_deref() == Some(needed))
            });
            let cause = match is_defined {
                true => format!("it needs {needed}, which is broken or leads back to itself"),
                false => no_such_tool(needed),
            };
            note(&addition.id, cause);
        }
        table
            .tools
            .sort_by_cached_key(|tool| order.iter().position(|id| *id == tool.id));
        (table, problems)
    }
}

fn no_such_tool(name: &str) -> String {
    format!("this robot has no tool {name}")
}

impl Addition {
    fn lacks(&self, table: &Table) -> Option<&str> {
        let needs = match &self.definition {
            Definition::Alias(target) => vec![target.as_str()],
            Definition::External { .. } => Vec::new(),
            Definition::Skill(skill) => skill.steps.iter().map(|step| &*step.name).collect(),
        };
        needs
            .into_iter()
            .find(|name| table.known_as(name).is_none())
    }

    fn make(&self, table: &Table) -> Result<Tool, String> {
        match &self.definition {
            Definition::Alias(target) => {
                let target = table.known_as(target).ok_or_else(|| no_such_tool(target))?;
                let mut tool = target.clone();
                (tool.id, tool.spec.name) = (self.id.clone(), self.id.clone());
                tool.enabled = true;
                Ok(tool)
            }
            Definition::External {
                description,
                parameters,
                tool,
                trust,
            } => {
                let spec = ToolSpec {
                    name: self.id.clone(),
                    description: description.clone(),
                    parameters: parameters.clone(),
                    news: News::Answer,
                };
                Ok(Tool::new(spec, Function::External(tool.clone(), *trust)))
            }
            Definition::Skill(skill) => skill.make(&self.id, table),
        }
    }
}

impl Edit {
    fn apply_to(&self, mut tool: Tool) -> Tool {
        tool.spec.name = self.name.clone().unwrap_or(tool.spec.name);
        tool.spec.description = self.description.clone().unwrap_or(tool.spec.description);
        tool.enabled = self.enabled;
        tool
    }
}
