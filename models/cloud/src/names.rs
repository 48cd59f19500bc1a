//! Tools' names and calls' ids, in the forms that every provider accepts.

use std::collections::{HashMap, HashSet};

use leo_planner::ToolSpec;

const MAX_NAME_CHARS: usize = 64;
/// OpenAI's limit, which vLLM's own ids exceed.
const MAX_ID_CHARS: usize = 40;
/// DashScope keeps this name for itself, and may stand behind any address.
const RESERVED_NAME: &str = "search";

fn is_allowed(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-".contains(letter)
}

fn is_plain(text: &str, max_chars: usize) -> bool {
    (1..=max_chars).contains(&text.len()) && text.chars().all(is_allowed)
}

fn is_valid_name(name: &str) -> bool {
    is_plain(name, MAX_NAME_CHARS) && name != RESERVED_NAME
}

/// Leaves room for a number.
fn alias_stem(name: &str) -> String {
    let letters = name.chars().take(MAX_NAME_CHARS - 16);
    let plain = letters.map(|letter| if is_allowed(letter) { letter } else { '_' });
    plain.chain("_tool".chars()).collect()
}

/// From each offered tool's name to the one that the server knows it by.
pub(crate) struct ToolNames<'a>(HashMap<&'a str, String>);

impl<'a> ToolNames<'a> {
    pub fn new(tools: &'a [ToolSpec]) -> Self {
        let mut taken: HashSet<_> = tools.iter().map(|tool| tool.name.clone()).collect();
        let names = tools.iter().map(|tool| {
            let name = tool.name.as_str();
            match is_valid_name(name) {
                true => (name, name.to_owned()),
                false => (name, take_unused(&alias_stem(name), &mut taken)),
            }
        });
        Self(names.collect())
    }

    /// The history may also name tools that are gone, or that a model made up.
    pub fn for_server(&self, name: &str) -> String {
        match self.0.get(name) {
            Some(known) => known.clone(),
            None if is_valid_name(name) => name.to_owned(),
            None => alias_stem(name),
        }
    }

    pub fn offered_as(&self, sent: &str) -> Option<&'a str> {
        let found = self.0.iter().find(|(_, known)| *known == sent);
        found.map(|(name, _)| *name)
    }
}

/// Another planner may have made the history's ids, and some number each reply's calls anew.
#[derive(Default)]
pub(crate) struct CallIds {
    taken: HashSet<String>,
    latest: HashMap<String, String>,
}

impl CallIds {
    pub fn for_call(&mut self, id: &str) -> String {
        let sent = match is_plain(id, MAX_ID_CHARS) && self.taken.insert(id.into()) {
            true => id.to_owned(),
            false => take_unused(&format!("call_{}", self.taken.len()), &mut self.taken),
        };
        self.latest.insert(id.into(), sent.clone());
        sent
    }

    pub fn for_result<'a>(&'a self, id: &'a str) -> &'a str {
        self.latest.get(id).map_or(id, String::as_str)
    }
}

fn take_unused(stem: &str, taken: &mut HashSet<String>) -> String {
    let (mut name, mut number) = (stem.to_owned(), 1);
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{stem}_{number}");
    }
    name
}
