mod logs;
mod plans;

use leo_planner::{News, ToolSpec};
use serde_json::{Value, json};

fn tool(name: &str, news: News, required: &[&str], properties: Value) -> ToolSpec {
    ToolSpec {
        name: name.into(),
        description: String::new(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
        news,
    }
}

fn specs() -> Vec<ToolSpec> {
    let (number, text) = (json!({"type": "number"}), json!({"type": "string"}));
    let ways = json!({"enum": ["left", "forward", "forward_left"]});
    let point =
        json!({"type": "object", "required": ["x", "y"], "properties": {"x": number, "y": number}});
    vec![
        tool(
            "move",
            News::None,
            &["direction", "distance_m"],
            json!({"direction": ways, "distance_m": number}),
        ),
        tool(
            "move_along",
            News::None,
            &["bearing_deg"],
            json!({"bearing_deg": number}),
        ),
        tool("wait", News::None, &[], json!({"seconds": number})),
        tool(
            "go_to",
            News::None,
            &["object"],
            json!({"object": text, "relation": {"enum": ["above", "beside"]}, "next_to": text, "distance_m": number}),
        ),
        tool(
            "route",
            News::None,
            &[],
            json!({
                "points": {"type": "array", "items": point},
                "at_x": {"type": "array", "items": number},
                "fast": {"type": "boolean"},
            }),
        ),
        tool("look_around", News::Findings, &[], json!({})),
        tool(
            "recall",
            News::Answer,
            &[],
            json!({"name": text, "which": {"enum": ["nearest"]}}),
        ),
        tool("listen", News::Answer, &[], json!({})),
        tool(
            "ask_operator",
            News::None,
            &["question"],
            json!({"question": text}),
        ),
    ]
}
