//! What the station's page shows of tools, commands and questions.

use leo_mission::{Definition, Listing, Trust};
use serde::{Deserialize, Serialize};

use crate::commands::{Preset, Runs};
use crate::definitions::Use;
use crate::{Extensions, Output, Process, State};

/// Begins the id of a server's row. No tool's name has a dot.
pub(crate) const SERVER_ID: &str = "mcp.";
pub(crate) const OFF_HERE: &str = "off: simulator only";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolTable {
    /// Goes back with a save, so that one operator's edit cannot undo another's.
    pub revision: String,
    pub rows: Vec<ToolRow>,
    /// What a new row may be bound to.
    pub functions: Vec<String>,
    /// Each with its file and line.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolRow {
    /// Absent in a new row.
    pub id: Option<String>,
    pub name: String,
    pub description: String,
    pub enabled: bool,
    /// `built-in`, `alias`, `skill`, `program`, `http`, `zenoh`, `ros`, `mcp`, `mcp server` or
    /// `broken`.
    pub kind: String,
    /// The function of a built-in tool or an alias, or the server of an MCP tool.
    pub function: String,
    /// In a new row, in place of `function`: the rest of its table, in TOML. The page is never
    /// sent one, as it may hold secrets.
    pub definition: Option<String>,
    /// Whether a save without this row deletes it.
    pub removable: bool,
    pub note: String,
}

impl Extensions {
    /// Whether the page may define commands and executable tools.
    pub fn may_define(&self) -> bool {
        self.0.host.simulated || self.0.host.allow_remote_definitions
    }

    pub fn questions(&self) -> Vec<String> {
        self.state().definitions.questions.clone()
    }

    pub fn tools(&self) -> ToolTable {
        let state = self.state();
        let listing = self.0.toolbox.listing();
        let built_in = self.0.toolbox.built_in();
        let is_built_in = |tool: &Listing| built_in.iter().any(|spec| spec.name == tool.id);
        let rows = listing.iter();
        let rows = rows.map(|tool| self.working_row(&state, tool, is_built_in(tool)));
        let mut rows: Vec<_> = rows.collect();
        let functions = rows.iter().filter(|row| row.kind != "alias");
        let functions = functions.filter_map(|row| row.id.clone()).collect();

        let absent = state.definitions.tools.iter();
        let absent = absent.filter(|entry| listing.iter().all(|tool| tool.id != entry.key));
        for entry in absent.filter(|entry| entry.kind.is_some()) {
            let tool = entry.parsed.as_ref().ok();
            let is_elsewhere = tool.is_some_and(|tool| tool.definition.is_none());
            let edit = tool.map(|tool| &tool.edit);
            rows.push(ToolRow {
                id: Some(entry.key.clone()),
                name: (edit.and_then(|edit| edit.name.clone())).unwrap_or(entry.key.clone()),
                description: (edit.and_then(|edit| edit.description.clone())).unwrap_or_default(),
                kind: entry
                    .kind
                    .filter(|_| is_elsewhere)
                    .unwrap_or("broken")
                    .into(),
                removable: self.may_remove(entry.kind),
                note: if is_elsewhere { OFF_HERE } else { "" }.into(),
                ..ToolRow::default()
            });
        }
        for entry in &state.definitions.servers {
            let server = state.servers.iter().find(|s| s.settings.name == entry.key);
            let note = match (&entry.parsed, server.map(|server| server.state.borrow())) {
                (Ok(Use::SimulatedOnly), _) => OFF_HERE,
                (_, Some(state)) if state.peer.is_some() => "connected",
                (_, Some(state)) if !state.was_tried => "starting",
                _ => "not connected",
            };
            rows.push(ToolRow {
                id: Some(format!("{SERVER_ID}{}", entry.key)),
                name: entry.key.clone(),
                enabled: matches!(entry.parsed, Ok(Use::On(_))),
                kind: "mcp server".into(),
                removable: self.may_define(),
                note: note.into(),
                ..ToolRow::default()
            });
        }
        ToolTable {
            revision: state.definitions.revision.clone(),
            rows,
            functions,
            problems: state.problems.iter().map(|p| p.text.clone()).collect(),
        }
    }

    /// The page may delete only what it could define again.
    fn may_remove(&self, kind: Option<&str>) -> bool {
        kind.is_some_and(|kind| self.may_define() || ["alias", "skill"].contains(&kind))
    }

    fn working_row(&self, state: &State, tool: &Listing, is_built_in: bool) -> ToolRow {
        let offered = state.servers.iter().find_map(|server| {
            let state = server.state.borrow();
            let offered = state.tools.iter().find(|offered| offered.id == tool.id)?;
            Some((server.settings.name.clone(), offered.definition.clone()))
        });
        let mut own = state.definitions.tools.iter();
        let own = own.find(|entry| entry.key == tool.id && !is_built_in && offered.is_none());
        let parsed = own.and_then(|entry| entry.parsed.as_ref().ok());
        let (kind, function, definition) =
            match (offered, parsed.and_then(|p| p.definition.clone())) {
                (Some((server, definition)), _) => ("mcp", server, Some(definition)),
                (_, Some(Definition::Alias(target))) => ("alias", target, None),
                (_, None) => ("built-in", tool.id.clone(), None),
                (_, definition) => {
                    let kind = own.and_then(|entry| entry.kind).unwrap_or_default();
                    (kind, String::new(), definition)
                }
            };
        let mut notes = Vec::new();
        if let Some(Definition::External { trust, .. }) = definition {
            notes.push(match trust {
                Trust::ReadOnly => "read-only",
                Trust::Approved => "approved",
                Trust::Unapproved => "asks first on a real robot",
            });
        }
        let lacks = tool.lacks.as_ref().map(|step| format!("needs {step}"));
        notes.extend(lacks.as_deref());
        notes.extend(tool.operator_only.then_some("operator only"));
        notes.extend(
            parsed
                .is_some_and(|p| p.simulated_only)
                .then_some("simulator only"),
        );
        ToolRow {
            id: Some(tool.id.clone()),
            name: tool.spec.name.clone(),
            description: tool.spec.description.clone(),
            enabled: tool.enabled,
            kind: kind.into(),
            function,
            definition: None,
            removable: self.may_remove(own.and_then(|entry| entry.kind)),
            note: notes.join(", "),
        }
    }

    /// The preset commands, and any that still runs after it was deleted from the file.
    pub fn processes(&self) -> Vec<Process> {
        let state = self.state();
        let defined = state.definitions.commands.iter().filter_map(|entry| {
            let runs = state.runs.get(&entry.key).cloned().unwrap_or_default();
            Some(runs.process(&entry.key, Some(state.preset(&entry.key).ok()?)))
        });
        let others = state
            .runs
            .iter()
            .filter(|(name, _)| state.preset(name).is_err());
        let others = others.map(|(name, runs)| runs.process(name, None));
        defined
            .chain(others.filter(|other| other.running))
            .collect()
    }

    pub fn start_process(&self, name: &str) -> Result<(), String> {
        let mut state = self.state();
        if state.closed {
            return Err("leo is exiting".into());
        }
        let runs = state.runs(name)?;
        runs.start(state.preset(name)?, &self.0.tasks)
            .map_err(|cause| format!("{name}: {cause}"))?;
        state.runs.insert(name.into(), runs);
        Ok(())
    }

    /// Returns at once. The state is `stopping` until all that it started has ended.
    pub fn stop_process(&self, name: &str) -> Result<(), String> {
        self.state().runs(name).map(|runs| runs.stop())
    }

    /// The lines from the cursor `after`, as far as they are still kept.
    pub fn output(&self, name: &str, after: u64) -> Result<Output, String> {
        self.state().runs(name).map(|runs| runs.output(after))
    }
}

impl State {
    fn preset(&self, name: &str) -> Result<&Preset, String> {
        let entry = self.definitions.commands.iter().find(|e| e.key == name);
        match entry.map(|entry| &entry.parsed) {
            Some(Ok(Use::On(preset))) => Ok(preset),
            Some(Ok(_)) => Err(format!("{name} is for the simulator only")),
            Some(Err(problem)) => Err(problem.clone()),
            None => Err(format!("there is no command {name:?}")),
        }
    }

    fn runs(&self, name: &str) -> Result<Runs, String> {
        match self.runs.get(name) {
            Some(runs) => Ok(runs.clone()),
            None => self.preset(name).map(|_| Runs::default()),
        }
    }
}
