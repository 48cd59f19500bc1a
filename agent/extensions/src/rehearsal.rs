//! A robot's tools as a planner meets them, with nothing done outside leo.

use std::sync::{Arc, Mutex};

use leo_mission::{Definition, External, Observation, Toolbox};
use serde_json::Value;
use tokio_util::task::TaskTracker;

use crate::definitions::Definitions;
use crate::file::Stored;
use crate::{Extensions, Host, Shared};

/// Checks its arguments as the real tool does.
struct StandIn(Arc<dyn External>);

#[async_trait::async_trait]
impl External for StandIn {
    fn check(&self, arguments: &Value) -> Result<Value, String> {
        self.0.check(arguments)
    }

    async fn run(&self, _: Value) -> Result<Observation, String> {
        let text = "This is a simulation, so the call was accepted and not run.";
        Ok(text.to_owned().into())
    }
}

impl Extensions {
    /// Skills, names and descriptions hold as usual. Tools that would act outside are offered and
    /// never run, and no server is started.
    pub fn rehearse(mut host: Host, toolbox: Toolbox) -> Result<(), String> {
        host.file = std::path::absolute(&host.file).map_err(|error| error.to_string())?;
        let host = Arc::new(host);
        let definitions = Definitions::read(&Stored::read(&host.file)?.text(), &host)?;
        let extensions = Self(Arc::new(Shared {
            host: host.clone(),
            toolbox: toolbox.clone(),
            state: Mutex::default(),
            saving: Mutex::default(),
            tasks: TaskTracker::new(),
        }));
        let problems = extensions.assess(&definitions, &[], |mut customisation| {
            for addition in &mut customisation.additions {
                if let Definition::External { tool, .. } = &mut addition.definition {
                    *tool = Arc::new(StandIn(tool.clone()));
                }
            }
            toolbox.customise(customisation)
        });
        for problem in problems {
            (host.report)(&problem.text);
        }
        for server in &definitions.servers {
            (host.report)(&format!(
                "{}: the server is not started, so its tools are left out",
                server.place
            ));
        }
        Ok(())
    }
}
