//! Asks the person at the client, by elicitation. The client's model has no way to answer.

use rmcp::model::{ClientResult, InputRequest, InputRequiredResult, InputResponses, ServerRequest};
use rmcp::model::{ElicitRequest, ElicitResult, ElicitationAction, ProtocolVersion};
use rmcp::service::{RequestContext, RoleServer};
use serde_json::json;

const FIELD: &str = "approve";
const MAX_NAME_CHARS: usize = 40;

pub type Request = RequestContext<RoleServer>;

/// How the journal names the client.
pub fn client_name(request: &Request) -> String {
    let name = request.client_info().map(|client| client.name);
    let name = name.as_deref().unwrap_or("client").chars();
    format!("MCP {}", name.take(MAX_NAME_CHARS).collect::<String>())
}

pub fn user_name(request: &Request) -> String {
    format!("user of {}", client_name(request))
}

pub fn can_ask(request: &Request) -> bool {
    let capabilities = request.client_capabilities();
    let elicitation = capabilities.and_then(|capabilities| capabilities.elicitation);
    // One that names no mode has forms.
    elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// From this version on, a server sends no requests. It ends the call with its question, and the
/// client calls again with the answer.
pub fn asks_by_reply(request: &Request) -> bool {
    let version = request.protocol_version();
    version.is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}

/// Anything but a plain yes is a no.
pub async fn ask(request: &Request, question: String) -> bool {
    let asking = ServerRequest::ElicitRequest(form(&question));
    let reply = request.peer.send_request(asking).await;
    matches!(reply, Ok(ClientResult::ElicitResult(answer)) if approves(&answer))
}

/// The client gives `state` back with the answer.
pub fn question_as_reply(question: &str, state: String) -> InputRequiredResult {
    let asking = InputRequest::Elicitation(form(question));
    InputRequiredResult::new(Some([(FIELD.into(), asking)].into()), Some(state))
}

pub fn is_approved(responses: Option<InputResponses>) -> bool {
    let answer = responses.and_then(|mut responses| responses.remove(FIELD));
    let answer = answer.and_then(|answer| serde_json::from_value(answer).ok());
    answer.as_ref().is_some_and(approves)
}

fn approves(answer: &ElicitResult) -> bool {
    let content = answer.content.as_ref();
    answer.action == ElicitationAction::Accept && content.is_some_and(|form| form[FIELD] == true)
}

fn form(question: &str) -> ElicitRequest {
    let form = json!({
        "mode": "form",
        "message": question,
        "requestedSchema": {
            "type": "object",
            "properties": { FIELD: { "type": "boolean", "title": "Go ahead", "default": false } },
            "required": [FIELD],
        },
    });
    ElicitRequest::new(
        serde_json::from_value(form).expect("the form is a constant but for its text"),
    )
}
