//! Makes a skill's calls, each through the same gate, journal and budgets as any other.

use leo_planner::ToolCall;
use serde_json::json;

use super::{Called, Task, interrupted, is_interruption, observed};

use crate::toolbox::{Function, Skill, Table};
use crate::{Observation, ToolError};

impl Task<'_> {
    /// A skill's steps, or else the call itself.
    pub(super) fn spell_out(&self, table: &Table, call: &ToolCall) -> Vec<ToolCall> {
        if let Ok(Function::Skill(skill)) = self.admit(table, call).map(|tool| &tool.function)
            && let Ok(steps) = skill.expand(&call.arguments, table)
        {
            let steps = steps.iter().map(|step| table.under_present_name(step));
            return steps.collect();
        }
        vec![call.clone()]
    }

    /// Returns the first failure, if any, and what came of each step. After an interruption,
    /// `self.work` begins with the steps that are left, so that none is made twice.
    pub(super) async fn use_skill(
        &mut self,
        call: &ToolCall,
        skill: &Skill,
        table: &Table,
    ) -> (Called, String) {
        self.announce(call);
        let mut lines = Vec::new();
        let mut results = Vec::new();
        let mut deadline = self.deadline();
        if let Some(timeout) = skill.timeout {
            deadline = deadline.min(self.agent.robot.status().now + timeout);
        }
        let (steps, mut ending): (_, Result<(), ToolError>) =
            match skill.expand(&call.arguments, table) {
                Ok(steps) => (steps, Ok(())),
                Err(cause) => (Vec::new(), Err(cause.into())),
            };
        let mut headline = ending.as_ref().err().map(ToString::to_string);
        for (step, number) in steps.iter().zip(1..) {
            let table = self.agent.toolbox.table();
            let step = table.under_present_name(step);
            let called = if let Err(reason) = self.check_steps() {
                Err(format!("Failed: {reason}.").into())
            } else if self.context.interrupted.is_cancelled() {
                self.work.calls = vec![step.clone()];
                Err(interrupted())
            } else {
                self.take_step(&step, None, deadline).await
            };
            let Observation { text, data } = observed(&called);
            let Err(error) = called else {
                lines.push(format!("{number}. {}: {text}", step.name));
                results.push(json!({ "tool": step.name, "data": data }));
                continue;
            };
            if is_interruption(&error) {
                let left = steps[number..].iter();
                let left = left.map(|step| table.under_present_name(step));
                self.work.calls.extend(left);
            }
            let before = if number > 1 { " Done before it:" } else { "" };
            headline = Some(format!(
                "Ended at step {number} of {}, {}. {text}{before}",
                steps.len(),
                step.name
            ));
            ending = Err(error);
            break;
        }
        let lines: Vec<_> = headline.into_iter().chain(lines).collect();
        let observation = Observation {
            text: lines.join("\n"),
            data: json!({ "steps": results }),
        };
        let observation = observation.cut_to(skill.max_output_bytes);
        self.report(call, ending.is_ok(), observation.clone());
        let text = observation.text.clone();
        (ending.map(|()| observation), text)
    }
}
