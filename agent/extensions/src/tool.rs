//! One `[tools.NAME]` table: a change to an existing tool, or a new one.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use leo_mission::{Definition, Edit, Skill, Trust};
use leo_planner::ToolCall;
use leo_robot::bounded::some_positive;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Site;
use crate::children::Launcher;
use crate::definitions::{output_limit, yes};
use crate::fault::Fault;
use crate::kinds::http::{Http, HttpConfig};
use crate::kinds::program::Program;
use crate::kinds::ros::{Ros, RosConfig};
use crate::kinds::zenoh::{Query, ZenohConfig};
use crate::kinds::{Bounded, Kind, Limits};
use crate::schema::{Parameters, declare};
use crate::template::Json;

/// Every description is in every prompt.
const MAX_DESCRIPTION_BYTES: usize = 4096;

const COMMON_KEYS: [&str; 4] = ["name", "description", "enabled", "simulated_only"];
const CALL_KEYS: [&str; 3] = ["parameters", "timeout_s", "max_output_bytes"];
const TRUST_KEYS: [&str; 2] = ["read_only", "approved"];
pub(crate) const PROGRAM_KEYS: [&str; 3] = ["folder", "env", "pass_env"];

/// The key that makes a table a new tool, and what such a tool is called.
pub(crate) const KINDS: [(&str, &str); 6] = [
    ("function", "alias"),
    ("steps", "skill"),
    ("program", "program"),
    ("http", "http"),
    ("zenoh", "zenoh"),
    ("ros", "ros"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct ToolConfig {
    name: Option<String>,
    description: Option<String>,
    #[serde(default = "yes")]
    enabled: bool,
    #[serde(default)]
    simulated_only: bool,

    function: Option<String>,
    steps: Option<Vec<Step>>,
    #[serde(default, deserialize_with = "words")]
    program: Option<Vec<String>>,
    http: Option<HttpConfig>,
    zenoh: Option<ZenohConfig>,
    ros: Option<RosConfig>,

    #[serde(default)]
    parameters: Map<String, Value>,
    #[serde(default, deserialize_with = "some_positive::<86_400, _>")]
    timeout_s: Option<f64>,
    #[serde(default, deserialize_with = "output_limit")]
    max_output_bytes: Option<usize>,
    read_only: Option<bool>,
    #[serde(default)]
    approved: bool,
    folder: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    pass_env: Vec<String>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table with a `tool` and its `args`"
)]
struct Step {
    tool: String,
    #[serde(default)]
    args: Map<String, Value>,
}

pub(crate) fn words<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<Option<Vec<String>>, D::Error> {
    let expected = "it is a list of words in quotes, such as [\"python3\", \"add.py\"]";
    Option::deserialize(input).map_err(|_| serde::de::Error::custom(expected))
}

pub(crate) struct Tool {
    pub edit: Edit,
    /// Absent for a change to an existing tool.
    pub definition: Option<Definition>,
    pub simulated_only: bool,
}

impl Tool {
    pub fn new(id: &str, config: ToolConfig, keys: &[&str], site: &Site) -> Result<Self, Fault> {
        check_keys(keys)?;
        let description = config.description.as_deref().map(str::trim);
        if description.is_some_and(|text| !(1..=MAX_DESCRIPTION_BYTES).contains(&text.len())) {
            let cause = format!("it is 1 to {MAX_DESCRIPTION_BYTES} bytes long");
            return Err(Fault::at("description", cause));
        }
        let is_elsewhere = config.simulated_only && !site.host.simulated;
        Ok(Self {
            definition: match is_elsewhere {
                true => None,
                false => config.define(site)?,
            },
            edit: Edit {
                id: id.into(),
                description: description.map(Into::into),
                name: config.name,
                enabled: config.enabled && !is_elsewhere,
            },
            simulated_only: config.simulated_only,
        })
    }
}

/// A key that would have no effect is a mistake, and `approved` or `read_only` a dangerous one.
fn check_keys(keys: &[&str]) -> Result<(), Fault> {
    let kinds = KINDS.iter().filter(|(key, _)| keys.contains(key));
    let (kind, own): (_, &[&[&str]]) = match kinds.collect::<Vec<_>>()[..] {
        [] => ("", &[]),
        [("function", _)] => ("function", &[]),
        [("steps", _)] => ("steps", &[&CALL_KEYS]),
        [("program", _)] => ("program", &[&CALL_KEYS, &TRUST_KEYS, &PROGRAM_KEYS]),
        [(kind, _)] => (*kind, &[&CALL_KEYS, &TRUST_KEYS]),
        [(one, _), (other, _), ..] => {
            return Err(Fault::at(other, format!("it does not go with `{one}`")));
        }
    };
    let own = own.concat();
    let is_stray = |key: &&&str| **key != kind && !COMMON_KEYS.contains(key) && !own.contains(key);
    match keys.iter().find(is_stray) {
        Some(key) if kind.is_empty() => Err(Fault::at(
            key,
            "it is for a new tool, which needs one of program, http, zenoh, ros and steps",
        )),
        Some(key) => Err(Fault::at(key, format!("it does not go with `{kind}`"))),
        None => Ok(()),
    }
}

impl ToolConfig {
    fn define(&self, site: &Site) -> Result<Option<Definition>, Fault> {
        if let Some(function) = &self.function {
            return Ok(Some(Definition::Alias(function.clone())));
        }
        let parameters = declare(&self.parameters)?;
        let limits = Limits::new(self.timeout_s, self.max_output_bytes);
        let description = || {
            let missing = "it needs a description, by which the planner chooses it";
            self.description.clone().ok_or(missing)
        };
        if let Some(steps) = &self.steps {
            let call = |step: &Step| ToolCall {
                id: String::new(),
                name: step.tool.clone(),
                arguments: step.args.clone().into(),
            };
            let steps = steps.iter().map(call).collect();
            let timeout = self.timeout_s.map(Duration::from_secs_f64);
            let skill = skill(
                description()?,
                parameters,
                steps,
                timeout,
                limits.max_output_bytes,
            );
            return skill.map(Some).map_err(|cause| Fault::at("steps", cause));
        }
        let Some(kind) = self.kind(&parameters, site)? else {
            return Ok(None);
        };
        let only_reads = self
            .ros
            .as_ref()
            .is_some_and(|ros| ros.read_topic.is_some());
        Ok(Some(Definition::External {
            description: description()?,
            parameters: parameters.schema(),
            tool: Arc::new(Bounded {
                kind,
                parameters,
                limits,
            }),
            trust: match self.read_only.unwrap_or(only_reads) {
                true => Trust::ReadOnly,
                false if self.approved => Trust::Approved,
                false => Trust::Unapproved,
            },
        }))
    }

    fn kind(&self, parameters: &Parameters, site: &Site) -> Result<Option<Box<dyn Kind>>, Fault> {
        Ok(Some(if let Some(words) = &self.program {
            let launcher = Launcher::new(site, self.folder.as_deref(), &self.env, &self.pass_env)?;
            let program = Program::new(words, parameters, launcher);
            Box::new(program.map_err(|cause| Fault::at("program", cause))?)
        } else if let Some(http) = &self.http {
            Box::new(Http::new(http, parameters, site).map_err(|fault| fault.inside("http"))?)
        } else if let Some(zenoh) = &self.zenoh {
            Box::new(Query::new(zenoh, parameters, site).map_err(|fault| fault.inside("zenoh"))?)
        } else if let Some(ros) = &self.ros {
            Box::new(Ros::new(ros, parameters, site).map_err(|fault| fault.inside("ros"))?)
        } else {
            return Ok(None);
        }))
    }
}

/// The arguments of `steps` are templates.
pub(crate) fn skill(
    description: String,
    parameters: Parameters,
    steps: Vec<ToolCall>,
    timeout: Option<Duration>,
    max_output_bytes: usize,
) -> Result<Definition, String> {
    if steps.is_empty() {
        return Err("there are none".into());
    }
    let parse = |(step, number): (&ToolCall, u32)| {
        Json::parse(&step.arguments, &parameters).map_err(|cause| format!("step {number}: {cause}"))
    };
    let templates: Vec<_> = steps.iter().zip(1..).map(parse).collect::<Result<_, _>>()?;
    Ok(Definition::Skill(Arc::new(Skill {
        description,
        parameters: parameters.schema(),
        steps,
        fill: Box::new(move |arguments| {
            let arguments = parameters.check(arguments)?;
            Ok(templates.iter().map(|step| step.fill(&arguments)).collect())
        }),
        timeout,
        max_output_bytes,
    })))
}
