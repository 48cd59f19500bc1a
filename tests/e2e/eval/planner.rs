//! A scripted planner that follows `solutions.txt`.
//!
//! `|` parts replies and `;` calls. Arguments come in the tool's own order, or as `key=value`. `>`
//! begins an answer, and a script that has run out answers "Done.". `[word]` is something that the
//! last result must hold, or the planner could not know to go on so. `{…}` is read from the
//! conversation, and never from the world.

use std::collections::HashMap;
use std::sync::Mutex;

use glam::DVec2;

use crate::support::*;

pub fn solutions() -> HashMap<&'static str, &'static str> {
    let lines = include_str!("solutions.txt").lines();
    let lines = lines.filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| line.split_once(": ")).collect()
}

/// Left for right and right for left, wherever a call gives a side.
pub fn mirrored(solution: &str) -> String {
    let swap = |call: &str| {
        let mut words: Vec<String> = call.split(' ').map(Into::into).collect();
        for at in 1..words.len() {
            let is_after = |tools: &[&str]| tools.contains(&words[at - 1].as_str());
            let is_side = is_after(&["move", "turn"]) || words[at].ends_with('}');
            words[at] = match words[at].as_str() {
                word if is_side && word.starts_with("left") => word.replace("left", "right"),
                word if is_side && word.starts_with("right") => word.replace("right", "left"),
                bearing if words.get(at + 1).is_some_and(|next| next == "body") => {
                    (-bearing.parse::<f64>().unwrap()).to_string()
                }
                word => word.into(),
            };
        }
        words.join(" ")
    };
    solution.split(';').map(swap).collect::<Vec<_>>().join(";")
}

/// `alter` is applied to each solution first.
pub fn following(alter: fn(&str) -> String) -> Planner {
    let solutions = solutions();
    let by_order: HashMap<_, _> = (leo_eval::built_in_suite().into_iter())
        .map(|mission| {
            (
                mission.orders[0].say.clone(),
                alter(solutions[&*mission.name]),
            )
        })
        .collect();
    let progress = Mutex::new((String::new(), 0));
    Planner::deciding(move |_, request| {
        let told = Told(request);
        let first = told.of("user")[0].split(STATE).next().unwrap().trim();
        let mut progress = progress.lock().unwrap();
        if progress.0 != first {
            *progress = (first.into(), 0);
        }
        let turn = by_order[first].split('|').nth(progress.1).unwrap_or(">");
        progress.1 += 1;
        told.reply(turn.trim()).unwrap_or_else(|| {
            eprintln!(
                "the conversation does not support `{turn}`: {}",
                told.last()
            );
            Turn::Status(400)
        })
    })
}

const STATE: &str = "[Robot state]";

struct Told<'a>(&'a Value);

fn number_after(text: &str, lead: &str) -> Option<f64> {
    let rest = text.split_once(lead)?.1;
    let mut parts = rest.split(|c: char| !c.is_ascii_digit() && !"-.".contains(c));
    parts.next()?.trim_end_matches('.').parse().ok()
}

fn point_in(text: &str) -> Option<DVec2> {
    Some(DVec2::new(
        number_after(text, "x=")?,
        number_after(text, "y=")?,
    ))
}

impl Told<'_> {
    fn messages(&self) -> impl Iterator<Item = &Value> {
        self.0["messages"].as_array().unwrap().iter()
    }

    fn of(&self, role: &str) -> Vec<&str> {
        let messages = self.messages().filter(|message| message["role"] == role);
        messages.filter_map(|m| m["content"].as_str()).collect()
    }

    fn last(&self) -> &str {
        self.messages().last().unwrap()["content"].as_str().unwrap()
    }

    /// The last result that is of a call which was made.
    fn result(&self) -> Option<&str> {
        let mut results = self.of("tool").into_iter().rev();
        results
            .find(|text| !text.contains("Not run."))?
            .split(STATE)
            .next()
    }

    /// The ids that the last result lists.
    fn listed(&self) -> Option<Vec<&str>> {
        let entries = self.result()?.split([':', ';']);
        Some(
            entries
                .filter_map(|entry| Some(entry.split_once(" at x=")?.0.trim()))
                .collect(),
        )
    }

    /// Of a thing as it was last reported, or of the robot at its nth order.
    fn place(&self, what: &str) -> Option<&str> {
        if let Ok(order) = what.parse::<usize>() {
            return Some(self.of("user")[order - 1].split_once(STATE)?.1);
        }
        self.of("tool").into_iter().rev().find_map(|text| {
            let result = text.split(STATE).next()?;
            Some(result.split_once(&format!("{what}-1 at "))?.1)
        })
    }

    fn look_up(&self, words: &[&str]) -> Option<String> {
        let state = self.last().split_once(STATE)?.1;
        let having = |kind: &str| {
            let ids = self.listed()?.into_iter();
            Some(ids.filter(|id| id.contains(kind)).collect::<Vec<_>>())
        };
        Some(match *words {
            ["z"] => number_after(state, "z=")?.to_string(),
            ["yaw"] => number_after(state, "yaw=")?.to_string(),
            ["battery"] => number_after(state, "battery ")?.to_string(),
            ["ceiling"] => {
                number_after(self.of("system")[0].split_once("z from")?.1, "to ")?.to_string()
            }
            ["range"] => format!("{:.1}", point_in(state)?.length()),
            ["range", thing] => {
                format!(
                    "{:.1}",
                    point_in(state)?.distance(point_in(self.place(thing)?)?)
                )
            }
            ["xy", what] => {
                point_in(self.place(what)?).map(|at| format!("x={} y={}", at.x, at.y))?
            }
            ["xyz", what] => {
                let z = number_after(self.place(what)?, "z=")?;
                format!("{} z={z}", self.look_up(&["xy", what])?)
            }
            ["kinds"] => self.listed()?.join(", "),
            ["id", kind] => having(kind)?.first()?.to_string(),
            ["count", kind] => having(kind)?.len().to_string(),
            ["whether", kind] => if having(kind)?.is_empty() {
                "No."
            } else {
                "Yes."
            }
            .into(),
            ["heard"] => (self.of("tool").iter())
                .find_map(|text| Some(text.split(STATE).next()?.split_once('"')?.1.into()))?,
            ["ring", ref centre @ .., radius, z, side] => {
                let centre = match centre {
                    [x, y] => DVec2::new(x.parse().ok()?, y.parse().ok()?),
                    thing => point_in(self.place(thing[0])?)?,
                };
                let spoke = (point_in(state)? - centre).normalize() * radius.parse::<f64>().ok()?;
                let (step_deg, z) = (
                    if side == "left" { 30.0 } else { -30.0 },
                    z.parse::<f64>().ok()?,
                );
                let corner = |index: u8| {
                    let turn = DVec2::from_angle((f64::from(index) * step_deg).to_radians());
                    let at = centre + turn.rotate(spoke);
                    json!({"x": at.x, "y": at.y, "z": z})
                };
                Value::from_iter((0..=12).map(corner)).to_string()
            }
            [climb] => {
                let height: f64 = climb.strip_suffix("-z")?.parse().ok()?;
                format!("{:.1}", height - number_after(state, "z=")?)
            }
            _ => return None,
        })
    }

    fn reply(&self, mut turn: &str) -> Option<Turn> {
        if let Some((word, rest)) = turn.strip_prefix('[').and_then(|t| t.split_once(']')) {
            self.result().filter(|result| result.contains(word))?;
            turn = rest;
        }
        let mut filled = String::new();
        while let Some((before, rest)) = turn.split_once('{') {
            let (inside, after) = rest.split_once('}')?;
            filled += before;
            filled += &self.look_up(&inside.split(' ').collect::<Vec<_>>())?;
            turn = after;
        }
        filled += turn;
        Some(match filled.strip_prefix('>').map(str::trim) {
            Some("") => answer("Done."),
            Some(text) => answer(text),
            None => {
                calls(&(filled.split(';').map(|call| self.call(call))).collect::<Option<Vec<_>>>()?)
            }
        })
    }

    fn call<'t>(&self, text: &'t str) -> Option<(&'t str, Value)> {
        let mut words = text.split_whitespace();
        let name = words.next()?;
        let mut tools = self.0["tools"]
            .as_array()?
            .iter()
            .map(|tool| &tool["function"]);
        let tool = tools.find(|tool| tool["name"] == name)?;
        let mut keys = tool["parameters"]["properties"].as_object()?.keys();
        let mut arguments = json!({});
        for word in words {
            let (key, value) = word
                .split_once('=')
                .or_else(|| Some((keys.next()?, word)))?;
            // Where the side makes no difference, so that the mirror leaves it alone.
            let value = if value == "either" { "left" } else { value };
            arguments[key] = serde_json::from_str(value).unwrap_or(value.into());
        }
        Some((name, arguments))
    }
}
