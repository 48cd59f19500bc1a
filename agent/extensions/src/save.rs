//! What the station's page may change, and how it gets into the robot's file.

use std::collections::HashSet;

use toml_edit::{DocumentMut, Item, Table};

use crate::definitions::Definitions;
use crate::file::{Editor, Stored};
use crate::page::{OFF_HERE, SERVER_ID};
use crate::{Extensions, ToolRow, lock};

const MAX_ROWS: usize = 1024;
/// With these alone, a tool does nothing that the operator could not order by other means.
const HARMLESS_KEYS: [&str; 5] = [
    "function",
    "steps",
    "parameters",
    "timeout_s",
    "max_output_bytes",
];
const NOT_ALLOWED: &str = "this robot does not take commands or executable tools from the page. \
    Put it in the robot's file, or set allow_remote_definitions = true there";

impl Extensions {
    /// Saves how `rows` differ from the table at `revision`: all of it, or nothing.
    pub async fn save_tools(&self, revision: &str, rows: Vec<ToolRow>) -> Result<(), String> {
        if rows.len() > MAX_ROWS {
            return Err(format!("a table has at most {MAX_ROWS} rows"));
        }
        let revision = revision.to_owned();
        self.save(move |extensions, editor| {
            let table = extensions.tools();
            if table.revision != revision {
                return Err("the tools were changed meanwhile. Look at them again".into());
            }
            let mut touched = HashSet::new();
            for old in table.rows.iter().filter(|row| row.removable) {
                if rows.iter().all(|row| row.id != old.id) {
                    let (section, key) = place(old);
                    editor.remove(section, key);
                }
            }
            for row in &rows {
                let changed = match table.rows.iter().find(|old| old.id == row.id) {
                    Some(old) => edit_row(editor, old, row),
                    None if row.id.is_some() => Err("there is no such tool now".into()),
                    None => extensions.add_row(editor, row).map(Some),
                };
                touched.extend(changed.map_err(|cause| format!("{}: {cause}", row.name))?);
            }
            Ok(touched)
        })
        .await
    }

    pub async fn add_process(&self, name: &str, command: &str) -> Result<(), String> {
        let (name, command) = (name.trim().to_owned(), command.to_owned());
        self.save(move |extensions, editor| {
            if !extensions.may_define() {
                return Err(NOT_ALLOWED.into());
            }
            if editor.has("commands", &name) {
                return Err(format!("there is a command {name:?} already"));
            }
            editor.set(("commands", &name), "run", command)?;
            extensions.confine(editor, ("commands", &name))?;
            Ok([format!("commands.{name}")].into())
        })
        .await
    }

    /// Stops it too.
    pub async fn remove_process(&self, name: &str) -> Result<(), String> {
        let key = name.to_owned();
        self.save(
            move |extensions, editor| match editor.has("commands", &key) {
                true if extensions.may_define() => {
                    editor.remove("commands", &key);
                    Ok(HashSet::new())
                }
                true => Err(NOT_ALLOWED.into()),
                false => Err(format!("there is no command {key:?}")),
            },
        )
        .await?;
        self.stop_process(name).ok();
        Ok(())
    }

    /// `change` returns the definitions that must be sound afterwards.
    async fn save(
        &self,
        change: impl FnOnce(&Self, &mut Editor) -> Result<HashSet<String>, String> + Send + 'static,
    ) -> Result<(), String> {
        let extensions = self.clone();
        let saved = tokio::task::spawn_blocking(move || extensions.save_now(change)).await;
        saved.map_err(|error| error.to_string())?
    }

    fn save_now(
        &self,
        change: impl FnOnce(&Self, &mut Editor) -> Result<HashSet<String>, String>,
    ) -> Result<(), String> {
        let _alone = lock(&self.0.saving);
        let host = &self.0.host;
        // An edit made on disk meanwhile is taken up first, and so is never written over.
        let stored = Stored::read(&host.file)?;
        // A new one in its place would start the robot without its limits the next time.
        if !stored.exists() && self.state().had_file {
            return Err(format!("{} is no longer there", host.file.display()));
        }
        let old_text = stored.text();
        self.adopt(Definitions::read(&old_text, host)?);

        let document = old_text.parse::<DocumentMut>();
        let mut editor = Editor(document.map_err(|error| error.message().to_owned())?);
        let unchanged = editor.0.to_string();
        let touched = change(self, &mut editor)?;
        let text = editor.0.to_string();
        if text == unchanged {
            return Ok(());
        }
        let definitions = Definitions::read(&text, host)?;
        {
            let state = self.state();
            let review = |customisation| self.0.toolbox.review(&customisation);
            let problems = self.assess(&definitions, &state.servers, review);
            let is_new = |about: &String| state.problems.iter().all(|old| old.about != *about);
            let mut fatal = problems.iter();
            if let Some(problem) = fatal.find(|p| touched.contains(&p.about) || is_new(&p.about)) {
                // Its line is one in a file that will not be written.
                let (_, unplaced) = problem.text.split_once(": ").unwrap_or_default();
                return Err(unplaced.into());
            }
        }
        stored.replace(&text)?;
        self.adopt(definitions);
        Ok(())
    }

    fn add_row(&self, editor: &mut Editor, row: &ToolRow) -> Result<String, String> {
        let key = row.name.trim();
        leo_mission::check_tool_name(key)?;
        let mut fields = match (&row.definition, row.function.as_str()) {
            (Some(text), "") => {
                let document = text.replace("\r\n", "\n").parse::<DocumentMut>();
                let not_toml = |error: toml_edit::TomlError| error.message().to_owned();
                document.map_err(not_toml)?.into_table()
            }
            (None, "") | (Some(_), _) => return Err("give a function or a definition".into()),
            (None, function) => Table::from_iter([("function", function)]),
        };
        let is_executable = fields.iter().any(|(key, _)| !HARMLESS_KEYS.contains(&key));
        if is_executable && !self.may_define() {
            return Err(NOT_ALLOWED.into());
        }
        let section = match fields.remove("mcp").map(Item::into_table) {
            None => "tools",
            Some(Ok(server)) if fields.is_empty() => {
                fields = server;
                "mcp"
            }
            Some(_) => return Err("a server is one table, `mcp`, and nothing else".into()),
        };
        if editor.has(section, key) {
            return Err("that name is taken".into());
        }
        let at = (section, key);
        if section == "tools" && !row.description.trim().is_empty() {
            editor.set(at, "description", row.description.trim())?;
        }
        for (field, item) in fields {
            if let Ok(value) = item.into_value() {
                editor.set(at, &field, value)?;
            }
        }
        if !row.enabled {
            editor.set(at, "enabled", false)?;
        }
        if is_executable {
            self.confine(editor, at)?;
        }
        Ok(format!("{section}.{key}"))
    }

    /// The same file may later run a real robot, which gave the page no such permission.
    fn confine(&self, editor: &mut Editor, at: (&str, &str)) -> Result<(), String> {
        match self.0.host.allow_remote_definitions {
            true => Ok(()),
            false => editor.set(at, "simulated_only", true),
        }
    }
}

fn place(row: &ToolRow) -> (&'static str, &str) {
    let id = row.id.as_deref().unwrap_or_default();
    id.strip_prefix(SERVER_ID)
        .map_or(("tools", id), |server| ("mcp", server))
}

/// Returns the definition, if it must now be sound. A broken one can still be switched off.
fn edit_row(editor: &mut Editor, old: &ToolRow, new: &ToolRow) -> Result<Option<String>, String> {
    let at @ (section, key) = place(old);
    if new.definition.is_some() || (new.function != old.function && old.kind != "alias") {
        return Err("to change what it does, delete it and add it again".into());
    }
    let mut is_changed = false;
    for (field, old, new) in [
        ("name", &old.name, &new.name),
        ("description", &old.description, &new.description),
        ("function", &old.function, &new.function),
    ] {
        if old.trim() != new.trim() {
            if section == "mcp" {
                return Err("a server can only be switched on and off".into());
            }
            editor.set(at, field, new.trim())?;
            is_changed = true;
        }
    }
    if new.enabled != old.enabled {
        if new.enabled && old.note == OFF_HERE {
            return Err("it is for the simulator only".into());
        }
        editor.set(at, "enabled", new.enabled)?;
        is_changed |= new.enabled;
    }
    Ok(is_changed.then(|| format!("{section}.{key}")))
}
