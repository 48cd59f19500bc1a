//! The robots and tools that an adapter was taught, which are kept beside it.

use leo_planner::ToolSpec;
use serde::{Deserialize, Serialize};

use crate::Record;

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Syllabus {
    format: u32,
    robots: Vec<Robot>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Robot {
    /// What the log calls it.
    pub name: String,
    pub tools: Vec<ToolSpec>,
}

impl Syllabus {
    pub const FILE: &str = "leo.json";

    pub fn new(robots: Vec<Robot>) -> Self {
        Self {
            format: FORMAT,
            robots,
        }
    }

    pub fn from_json(json: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Stamp {
            format: u32,
        }
        let damaged = |error| format!("{} is damaged: {error}", Self::FILE);
        let Stamp { format } = serde_json::from_slice(json).map_err(damaged)?;
        if format > FORMAT {
            return Err(format!(
                "it has format {format}, from a newer leo; this one reads up to {FORMAT}"
            ));
        }
        let syllabus: Self = serde_json::from_slice(json).map_err(damaged)?;
        match syllabus.robots.is_empty() {
            true => Err(format!("{} names no robot", Self::FILE)),
            false => Ok(syllabus),
        }
    }

    /// The taught robot whose tools are most like these.
    pub fn robot_with(&self, offered: &[ToolSpec]) -> &Robot {
        let differences = |robot: &&Robot| robot.compare(offered).iter().flatten().count();
        let closest = self.robots.iter().min_by_key(differences);
        closest.expect("a syllabus has a robot")
    }
}

impl Robot {
    /// How the offered tools differ from the taught ones, if they do.
    pub fn mismatch(&self, offered: &[ToolSpec]) -> Option<String> {
        const HEADINGS: [&str; 3] = [
            "It will not use",
            "It was taught other arguments for",
            "It cannot do orders that need",
        ];
        let lists = HEADINGS.iter().zip(self.compare(offered));
        let sentences: Vec<_> = (lists.filter(|(_, names)| !names.is_empty()))
            .map(|(heading, names)| format!("{heading} {}.", names.join(", ")))
            .collect();
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    /// The names of the tools that are new, changed and missing.
    fn compare<'a>(&'a self, offered: &'a [ToolSpec]) -> [Vec<&'a str>; 3] {
        let (mut new, mut changed) = (Vec::new(), Vec::new());
        for tool in offered {
            match self.tools.iter().find(|taught| taught.name == tool.name) {
                None => new.push(&*tool.name),
                Some(taught) if Record::of(&taught.parameters) != Record::of(&tool.parameters) => {
                    changed.push(&*tool.name);
                }
                Some(_) => {}
            }
        }
        let is_missing = |name: &&str| offered.iter().all(|tool| tool.name != *name);
        let taught = self.tools.iter().map(|tool| &*tool.name);
        [new, changed, taught.filter(is_missing).collect()]
    }
}
