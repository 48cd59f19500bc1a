//! What a replay needs to know of the user's tools. It holds no command line, address or key, so
//! nothing that is made from it can act outside leo.

use std::sync::Arc;
use std::time::Duration;

use leo_mission::{Addition, Customisation, Definition, Edit, External, Observation, Trust};
use leo_planner::ToolCall;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::schema::Parameters;
use crate::tool::skill;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    additions: Vec<(String, Shape)>,
    edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Shape {
    Alias(String),
    External {
        parameters: Value,
        trust: Trust,
    },
    Skill {
        parameters: Value,
        steps: Vec<ToolCall>,
        timeout: Option<Duration>,
        max_output_bytes: usize,
    },
}

impl Outline {
    pub fn of(customisation: Customisation) -> Self {
        let outline = |Addition { id, definition }| (id, Shape::of(definition));
        Self {
            additions: customisation.additions.into_iter().map(outline).collect(),
            edits: customisation.edits,
        }
    }

    /// The same tools, with `stand_in` answering for each that would act outside.
    pub fn with_stand_in(self, stand_in: &Arc<dyn External>) -> Customisation {
        let add = |(id, shape): (String, Shape)| {
            let definition = shape.define(stand_in).ok()?;
            Some(Addition { id, definition })
        };
        Customisation {
            additions: self.additions.into_iter().filter_map(add).collect(),
            edits: self.edits,
        }
    }
}

impl Shape {
    fn of(definition: Definition) -> Self {
        match definition {
            Definition::Alias(target) => Self::Alias(target),
            Definition::External {
                parameters, trust, ..
            } => Self::External { parameters, trust },
            Definition::Skill(skill) => Self::Skill {
                parameters: skill.parameters.clone(),
                steps: skill.steps.clone(),
                timeout: skill.timeout,
                max_output_bytes: skill.max_output_bytes,
            },
        }
    }

    fn define(self, stand_in: &Arc<dyn External>) -> Result<Definition, String> {
        let description = String::new();
        Ok(match self {
            Self::Alias(target) => Definition::Alias(target),
            Self::External { parameters, trust } => Definition::External {
                description,
                tool: Arc::new(Checked(Parameters(parameters.clone()), stand_in.clone())),
                parameters,
                trust,
            },
            Self::Skill {
                parameters,
                steps,
                timeout,
                max_output_bytes,
            } => skill(
                description,
                Parameters(parameters),
                steps,
                timeout,
                max_output_bytes,
            )?,
        })
    }
}

struct Checked(Parameters, Arc<dyn External>);

#[async_trait::async_trait]
impl External for Checked {
    fn check(&self, arguments: &Value) -> Result<Value, String> {
        self.1.check(&self.0.check(arguments)?)
    }

    async fn run(&self, arguments: Value) -> Result<Observation, String> {
        self.1.run(arguments).await
    }
}
