//! Turns definitions and servers' tools into one customisation of the toolbox.

use leo_mission::{Addition, Customisation, Edit, ToolProblem};

use crate::Extensions;
use crate::definitions::{Definitions, Entry, Use};
use crate::mcp::Server;

pub(crate) struct Problem {
    /// Such as `tools.add`.
    pub about: String,
    pub text: String,
}

impl Extensions {
    /// Gives `try_out` what the definitions come to, and returns all that is wrong with them.
    pub(crate) fn assess(
        &self,
        definitions: &Definitions,
        servers: &[Server],
        try_out: impl FnOnce(Customisation) -> Vec<ToolProblem>,
    ) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut note = |section: &str, key: &str, text: String| {
            let about = format!("{section}.{key}");
            problems.push(Problem { about, text });
        };
        for problem in &definitions.problems {
            note("", "", problem.clone());
        }
        note_broken("tools", &definitions.tools, &mut note);
        note_broken("mcp", &definitions.servers, &mut note);
        note_broken("commands", &definitions.commands, &mut note);

        let mut customisation = Customisation::default();
        let mut ids: Vec<_> = (self.0.toolbox.built_in().into_iter())
            .map(|spec| spec.name)
            .collect();
        let mut offered = Vec::new();
        for entry in &definitions.servers {
            let server = servers.iter().find(|s| s.settings.name == entry.key);
            let Some(server) = server.filter(|_| matches!(entry.parsed, Ok(Use::On(_)))) else {
                continue;
            };
            let state = server.state.borrow();
            for cause in &state.problems {
                note("mcp", &entry.key, format!("{}: {cause}", entry.place));
            }
            offered.extend(state.tools.iter().map(|tool| (tool.clone(), entry)));
        }
        let built_in = ids.len();
        ids.extend(offered.iter().map(|(tool, _)| tool.id.clone()));
        for entry in &definitions.tools {
            let (id, exists) = (entry.key.clone(), ids.contains(&entry.key));
            if entry.kind.is_some() && exists {
                let owner = match ids[..built_in].contains(&id) {
                    true => "a built-in tool",
                    false => "a server's tool",
                };
                let text = format!("{}: {owner} has this name. Choose another", entry.place);
                note("tools", &id, text);
            } else if let Ok(tool) = &entry.parsed {
                let addition = tool.definition.clone();
                // Switching off what this robot lacks is no mistake.
                if exists || addition.is_some() || tool.edit.enabled {
                    customisation.edits.push(tool.edit.clone());
                }
                let addition = addition.map(|definition| Addition { id, definition });
                customisation.additions.extend(addition);
            } else if exists {
                // Whatever was meant, it may have been to switch the tool off.
                customisation.edits.push(Edit {
                    id,
                    name: None,
                    description: None,
                    enabled: false,
                });
            }
        }
        let additions = offered.iter().map(|(tool, _)| tool.clone());
        customisation.additions.extend(additions);

        // A server that has listed no tools yet is reported itself, if at all.
        let is_awaited = |cause: &str| {
            let (_, missing) = cause.split_once("has no tool ").unwrap_or_default();
            let mut tools = definitions.tools.iter().flat_map(|entry| &entry.parsed);
            let renamed = tools.find(|tool| tool.edit.name.as_deref() == Some(missing));
            let id = renamed.map_or(missing, |tool| &tool.edit.id);
            definitions.servers.iter().any(|server| {
                offered.iter().all(|(_, entry)| entry.key != server.key)
                    && id.starts_with(&format!("{}_", server.key))
            })
        };
        for ToolProblem { id, cause } in try_out(customisation) {
            let own = definitions.tools.iter().find(|entry| entry.key == id);
            let server = offered.iter().find(|(tool, _)| tool.id == id);
            match (own, server) {
                _ if is_awaited(&cause) => {}
                (
                    Some(Entry {
                        parsed: Ok(tool), ..
                    }),
                    _,
                ) if !tool.edit.enabled && cause.contains("has no tool") => {}
                (Some(entry), _) => note("tools", &id, format!("{}: {cause}", entry.place)),
                (_, Some((_, entry))) => {
                    note("mcp", &entry.key, format!("{}: {id}: {cause}", entry.place));
                }
                (None, None) => {}
            }
        }
        problems
    }
}

fn note_broken<T>(section: &str, entries: &[Entry<T>], note: &mut impl FnMut(&str, &str, String)) {
    for entry in entries {
        if let Err(text) = &entry.parsed {
            note(section, &entry.key, text.clone());
        }
    }
}
