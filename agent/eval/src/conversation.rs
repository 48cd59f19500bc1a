//! The whole conversation of a mission, with whatever a small context had to fold away.

use leo_mission::History;
use leo_planner::{Message, Request, ToolSpec};
use serde::{Deserialize, Serialize};

/// In the planners' neutral form. See [`Request`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub instructions: String,
    pub standing_orders: String,
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
}

/// The part of the history's stored form that is needed here.
#[derive(Deserialize)]
struct StoredHistory {
    tasks: Vec<StoredTask>,
}

#[derive(Deserialize)]
struct StoredTask {
    messages: Vec<Message>,
    /// Results that were dropped, with their replies.
    folded_steps: usize,
}

#[derive(Default)]
pub(crate) struct Transcriber {
    pub conversation: Conversation,
    /// Where the present task's messages begin.
    task_at: usize,
}

impl Transcriber {
    pub fn begin_task(&mut self) {
        self.task_at = self.conversation.messages.len();
    }

    pub fn note_request(&mut self, request: &Request) {
        let kept = &mut self.conversation;
        kept.instructions.clone_from(&request.instructions);
        kept.standing_orders.clone_from(&request.standing_orders);
        kept.tools.clone_from(&request.tools);
    }

    /// Adds what is new in the present task. Replies are not counted, as folding does not count them.
    pub fn note_history(&mut self, history: &History) {
        let stored =
            serde_json::to_value(history).and_then(serde_json::from_value::<StoredHistory>);
        let Some(task) = stored.ok().and_then(|mut stored| stored.tasks.pop()) else {
            return;
        };
        let is_reply = |message: &Message| matches!(message, Message::Assistant { .. });
        let messages = &mut self.conversation.messages;
        let kept = messages[self.task_at..].iter().filter(|m| !is_reply(m));
        let mut known = kept.count().saturating_sub(task.folded_steps);
        messages.extend(task.messages.into_iter().skip_while(|message| {
            let is_known = known > 0;
            known -= usize::from(is_known && !is_reply(message));
            is_known
        }));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_a_fold_drops_is_kept_and_nothing_is_kept_twice() {
        let order = json!({"role": "operator", "text": "patrol", "state": ""});
        let reply = |text| json!({"role": "assistant", "text": text, "calls": []});
        let result = json!({
            "role": "tool_result", "call_id": "1", "tool": "wait", "ok": true, "text": "", "state": ""
        });
        let [first, second, third, last] = ["first", "second", "third", "last"].map(reply);
        let mut transcriber = Transcriber::default();
        for (messages, folded_steps) in [
            (json!([order]), 0),
            (json!([order, first, result]), 0),
            (json!([order, first, result, second, result]), 0),
            (json!([order, second, result, third, result]), 1),
            (json!([order, third, result, last]), 2),
        ] {
            let task = json!({"messages": messages, "folded_steps": folded_steps});
            let history = json!({"folded_tasks": [], "tasks": [task]});
            transcriber.note_history(&serde_json::from_value(history).unwrap());
        }
        assert_eq!(
            json!(transcriber.conversation.messages),
            json!([order, first, result, second, result, third, result, last])
        );
    }
}
