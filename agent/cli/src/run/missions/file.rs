//! A mission's TOML file, and its check against the robot that is to run it.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use leo_mission::{Job, Toolbox, Vocabulary};
use leo_planner::ToolCall;
use leo_robot::bounded::whole;
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use crate::config::{locate, read_text};

const MAX_FILE_BYTES: u64 = 1 << 20;
/// Fallbacks count too.
const MAX_STEPS: usize = 2000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    /// End the mission, and hold.
    #[default]
    Stop,
    CarryOn,
    Return,
    Land,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MissionText {
    on_failure: Option<Spanned<OnFailure>>,
    #[serde(default)]
    step: Vec<Spanned<StepText>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StepText {
    task: Option<Spanned<String>>,
    tool: Option<Spanned<String>>,
    args: Option<toml::Table>,
    #[serde(default, deserialize_with = "whole::<0, 100, _, _>")]
    retries: u32,
    #[serde(default)]
    fallback: Vec<Spanned<String>>,
    on_failure: Option<Spanned<OnFailure>>,
}

/// Something from the file, with its line.
#[derive(Clone, Debug)]
pub struct Located<T> {
    line: usize,
    pub value: T,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub job: Located<Job>,
    pub retries: u32,
    /// Tried in the step's place once its retries are used up.
    pub fallback: Vec<Located<Job>>,
    pub on_failure: Located<OnFailure>,
}

#[derive(Clone, Debug)]
pub struct Mission {
    path: PathBuf,
    pub name: String,
    pub steps: Vec<Step>,
}

/// What a mission is checked against.
pub struct Abilities {
    pub toolbox: Toolbox,
    pub flies: bool,
    pub has_model: bool,
}

impl Mission {
    pub fn load(path: &Path) -> Result<Self> {
        let text = read_text(path, MAX_FILE_BYTES)?;
        let file: MissionText = toml::from_str(&text).map_err(|e| locate(&e, &text, path))?;
        let count: usize = file
            .step
            .iter()
            .map(|s| 1 + s.get_ref().fallback.len())
            .sum();
        ensure!(count > 0, "{} has no [[step]]", path.display());
        ensure!(
            count <= MAX_STEPS,
            "{} has more than {MAX_STEPS} steps and fallbacks",
            path.display()
        );
        let lines = Lines(text.match_indices('\n').map(|(at, _)| at).collect());
        let usual = file.on_failure.map(|choice| lines.locate(choice));
        let read = |step| {
            let Located { line, value } = lines.locate(step);
            Step::read(value, line, usual.as_ref(), &lines)
                .map_err(|cause| anyhow!("{}, line {line}: {cause}", path.display()))
        };
        let name = path.file_stem().unwrap_or_default();
        Ok(Self {
            path: path.into(),
            name: name.to_string_lossy().into_owned(),
            steps: file.step.into_iter().map(read).collect::<Result<_>>()?,
        })
    }

    pub fn needs_model(&self) -> bool {
        self.jobs().any(|job| is_for_the_planner(&job.value))
    }

    /// Names every step that this robot could not even begin.
    pub fn check(&self, robot: &Abilities) -> Result<()> {
        let mut problems: Vec<_> = self
            .jobs()
            .filter_map(|job| Some((job.line, robot.check(&job.value).err()?)))
            .collect();
        let endings = self.steps.iter().map(|step| &step.on_failure);
        problems.extend(
            endings
                .filter(|ending| ending.value == OnFailure::Land && !robot.flies)
                .map(|ending| (ending.line, NOTHING_TO_LAND.into())),
        );
        problems.sort();
        problems.dedup();
        let lines: Vec<_> = problems
            .iter()
            .map(|(line, cause)| format!("{}, line {line}: {cause}", self.path.display()))
            .collect();
        ensure!(lines.is_empty(), "{}", lines.join("\n"));
        Ok(())
    }

    fn jobs(&self) -> impl Iterator<Item = &Located<Job>> {
        let steps = self.steps.iter();
        steps.flat_map(|step| std::iter::once(&step.job).chain(&step.fallback))
    }
}

const NOTHING_TO_LAND: &str = "this robot has nothing to land";

impl Abilities {
    fn check(&self, job: &Job) -> Result<(), String> {
        let call = match job {
            Job::Call { tool, arguments } => ToolCall {
                id: String::new(),
                name: tool.clone(),
                arguments: arguments.clone(),
            },
            Job::Words(text) => match (text.strip_prefix('/'), Vocabulary::shortcut_tool(text)) {
                (Some(line), _) => self.toolbox.parse_call(line)?,
                (_, Some("land")) if !self.flies => return Err(NOTHING_TO_LAND.into()),
                (_, None) if !self.has_model => {
                    return Err("plain language needs a model, and none is loaded".into());
                }
                _ => return Ok(()),
            },
        };
        self.toolbox.check_call(&call)
    }
}

fn is_for_the_planner(job: &Job) -> bool {
    match job {
        Job::Words(text) => !text.starts_with('/') && Vocabulary::shortcut_tool(text).is_none(),
        Job::Call { .. } => false,
    }
}

impl Step {
    fn read(
        text: StepText,
        line: usize,
        usual: Option<&Located<OnFailure>>,
        lines: &Lines,
    ) -> Result<Self> {
        let words = |words: Spanned<String>| {
            let Located { line, value } = lines.locate(words);
            ensure!(!value.trim().is_empty(), "a task is empty");
            // Editors on Windows end a multi-line string's lines differently.
            let value = Job::Words(value.trim().replace("\r\n", "\n"));
            Ok(Located { line, value })
        };
        let job = match (text.task, text.tool, text.args) {
            (Some(task), None, None) => words(task)?,
            (None, Some(tool), args) => {
                let Located { line, value: tool } = lines.locate(tool);
                let arguments = json_of(args.unwrap_or_default().into())?;
                let value = Job::Call { tool, arguments };
                Located { line, value }
            }
            _ => bail!("a step has either `task`, or `tool` with its `args`"),
        };
        let own = text.on_failure.map(|choice| lines.locate(choice));
        let value = OnFailure::default();
        Ok(Self {
            job,
            retries: text.retries,
            fallback: text
                .fallback
                .into_iter()
                .map(words)
                .collect::<Result<_>>()?,
            on_failure: own.or(usual.cloned()).unwrap_or(Located { line, value }),
        })
    }
}

/// `3.0` becomes `3`, which suits a parameter of either kind.
fn json_of(value: toml::Value) -> Result<Value> {
    const LARGEST_EXACT: f64 = (1u64 << 53) as f64;
    Ok(match value {
        toml::Value::String(text) => text.replace("\r\n", "\n").into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) if !number.is_finite() => bail!("args: {number} is no number"),
        toml::Value::Float(number) if number.fract() == 0.0 && number.abs() <= LARGEST_EXACT => {
            (number as i64).into()
        }
        toml::Value::Float(number) => number.into(),
        toml::Value::Datetime(date) => bail!("args: put {date} in quotation marks"),
        toml::Value::Array(items) => items.into_iter().map(json_of).collect::<Result<_>>()?,
        toml::Value::Table(table) => {
            let pair = |(key, value)| Ok((key, json_of(value)?));
            Value::Object(table.into_iter().map(pair).collect::<Result<_>>()?)
        }
    })
}

/// Where each line of the file ends.
struct Lines(Vec<usize>);

impl Lines {
    fn locate<T>(&self, spanned: Spanned<T>) -> Located<T> {
        Located {
            line: self.0.partition_point(|end| *end < spanned.span().start) + 1,
            value: spanned.into_inner(),
        }
    }
}
