//! Makes a task's answer out of what its tools observed, so that nothing in it is made up.

use leo_planner::{Message, News, ToolSpec};

/// The results that are worth most to the operator, and then how the task ended.
pub fn report(tools: &[ToolSpec], task: &[Message]) -> String {
    let news_of = |name: &str| {
        let tool = tools.iter().find(|tool| tool.name == name);
        tool.map_or(News::None, |tool| tool.news)
    };
    let mut results = Vec::new();
    let mut has_failed = false;
    for message in task {
        match message {
            // The calls after a failed one were not run, and it is the failure that counts.
            Message::ToolResult { ok, tool, text, .. } if !has_failed => {
                has_failed = !ok;
                results.push((if *ok { news_of(tool) } else { News::None }, text.as_str()));
            }
            Message::ToolResult { .. } => {}
            _ => has_failed = false,
        }
    }
    let best = results.iter().map(|result| result.0).max();
    let worthy = (results.iter()).filter(|(news, _)| *news != News::None && Some(*news) == best);
    let mut texts: Vec<_> = worthy.chain(results.last()).map(|r| r.1).collect();
    texts.dedup();
    texts.join(" ")
}
