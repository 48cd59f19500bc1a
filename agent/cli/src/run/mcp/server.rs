//! What the client is offered, and where each of its calls goes.

use std::sync::Arc;

use leo_mission::{Inbox, Job, Toolbox};
use leo_perception::Perception;
use leo_robot::control::Robot;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
    Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RoleServer, SubscriptionContext};
use rmcp::{ErrorData, ServerHandler};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::calls::Calls;
use super::consent::{self, Request};
use super::senses;
use crate::run::session::{Session, Setup};

const STOP: &str = "stop";
const RESUME: &str = "resume";
const STATE: &str = "robot_state";
const CAMERA: &str = "camera";
/// A client's model talks to its own user.
const FOR_OUR_PLANNER: [&str; 2] = ["ask_operator", "decline"];
/// Arguments go into the journal and to every station.
const MAX_ARGUMENT_BYTES: usize = 256 << 10;

pub struct Server {
    calls: Calls,
    toolbox: Toolbox,
    inbox: Inbox,
    robot: Robot,
    eyes: Option<Perception>,
    name: String,
    simulated: bool,
    flies: bool,
    client_gone: CancellationToken,
}

impl Server {
    pub fn new(setup: &Setup, session: &Session) -> Self {
        let client_gone = CancellationToken::new();
        Self {
            calls: Calls::new(session, client_gone.clone()),
            toolbox: session.toolbox.clone(),
            inbox: session.inbox.clone(),
            robot: session.robot.clone(),
            eyes: session.eyes.clone(),
            name: setup.name.clone(),
            simulated: setup.simulated,
            flies: setup.body.flies(),
            client_gone,
        }
    }

    /// Cancelling it ends every call.
    pub fn client_gone(&self) -> CancellationToken {
        self.client_gone.clone()
    }

    fn tools(&self) -> Vec<Tool> {
        let own = |name, description, read_only| {
            let no_arguments = json!({ "type": "object", "properties": {} });
            tool(name, description, no_arguments).annotate(
                ToolAnnotations::new()
                    .read_only(read_only)
                    .destructive(false),
            )
        };
        let mut tools = vec![
            own(
                STOP,
                "Stop the robot now, whatever it is doing. It then stays still until a person agrees to `resume`.",
                false,
            ),
            own(
                RESUME,
                "Ask the user to let the robot move again after a stop, a failsafe or a pilot's takeover.",
                false,
            ),
            own(
                STATE,
                "The robot's pose, battery and mode, and the objects that it knows of.",
                true,
            ),
        ];
        if self.eyes.is_some() {
            tools.push(own(CAMERA, "A new picture from the robot's camera.", true));
        }
        let offered = self.toolbox.listing().into_iter().filter(|tool| {
            tool.enabled
                && tool.lacks.is_none()
                && !tool.operator_only
                && !FOR_OUR_PLANNER.contains(&tool.id.as_str())
                && ![STOP, RESUME, STATE, CAMERA].contains(&tool.spec.name.as_str())
        });
        tools.extend(offered.map(|t| tool(&t.spec.name, &t.spec.description, t.spec.parameters)));
        tools
    }

    async fn state(&self) -> CallToolResponse {
        let mut state = senses::state(&self.robot.current_status().await, self.eyes.as_ref());
        state["name"] = self.name.as_str().into();
        state["simulated"] = self.simulated.into();
        state["busy"] = self.inbox.is_busy().into();
        CallToolResult::structured(state).into()
    }
}

fn tool(name: &str, description: &str, parameters: Value) -> Tool {
    let schema = parameters.as_object().cloned().unwrap_or_default();
    Tool::new(name.to_owned(), description.to_owned(), Arc::new(schema))
}

pub fn success(text: impl Into<String>) -> CallToolResponse {
    CallToolResult::success(vec![ContentBlock::text(text)]).into()
}

pub fn failure(text: impl Into<String>) -> CallToolResponse {
    CallToolResult::error(vec![ContentBlock::text(text)]).into()
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools();
        ServerConfig::new(tools.enable_tool_list_changed().build())
            .with_server_info(Implementation::new("leo", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!(
                "These tools control {}, a {} {}. Units are metres and degrees: x east, y north, z \
                 up, yaw anticlockwise from east. Make one call at a time. Each returns once \
                 telemetry shows it finished. The robot refuses what breaks its limits and says \
                 why: do not look for a way around a refusal.{}",
                self.name,
                if self.simulated { "simulated" } else { "REAL" },
                if self.flies {
                    "aircraft"
                } else {
                    "ground robot"
                },
                if self.flies {
                    " Land when you are done: left hovering, it returns home."
                } else {
                    ""
                },
            ))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Request,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: Request,
    ) -> Result<CallToolResponse, ErrorData> {
        if call.name == STOP {
            return Ok(self.calls.stop(&request).await);
        }
        if let Some(state) = &call.request_state {
            let approved = consent::is_approved(call.input_responses);
            return Ok(self.calls.go_on(state, approved, &request).await);
        }
        if !self.tools().iter().any(|tool| tool.name == call.name) {
            let text = format!("there is no tool {:.80}", call.name);
            return Err(ErrorData::invalid_params(text, None));
        }
        let arguments = Value::Object(call.arguments.unwrap_or_default());
        Ok(match (call.name.as_ref(), &self.eyes) {
            (RESUME, _) => self.calls.resume(&request).await,
            (STATE, _) => self.state().await,
            (CAMERA, Some(eyes)) => match senses::picture(eyes, &self.robot).await {
                Ok(picture) => picture.into(),
                Err(cause) => failure(format!("Failed: {cause}.")),
            },
            _ if arguments.to_string().len() > MAX_ARGUMENT_BYTES => failure(format!(
                "Bad arguments: they are over {} KiB.",
                MAX_ARGUMENT_BYTES >> 10
            )),
            (name, _) => {
                let tool = name.into();
                self.calls
                    .make(Job::Call { tool, arguments }, &request)
                    .await
            }
        })
    }

    /// Clients that open with a handshake hear of changed tools unasked.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.toolbox.changes();
        tokio::spawn(async move {
            while changes.changed().await.is_ok()
                && context.peer.notify_tool_list_changed().await.is_ok()
            {}
        });
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.toolbox.changes();
        loop {
            tokio::select! {
                () = subscription.cancelled() => return Ok(()),
                () = self.client_gone.cancelled() => return Ok(()),
                Ok(()) = changes.changed() => {
                    // It fails where the client subscribed to something else.
                    subscription.sink().notify_tool_list_changed().await.ok();
                }
            }
        }
    }
}
