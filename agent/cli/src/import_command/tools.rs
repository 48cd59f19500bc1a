//! The rows of `tools.json`, as changes to leo's built-in tools and as further names for them.

use std::collections::HashSet;

use leo_mission::{Equipment, Vocabulary, check_tool_name, tools};
use leo_robot::Body;
use leo_robot::gate::Chassis;
use serde_json::Value;
use toml_edit::{Table, value};

use super::{Remarks, Row};

const MAX_DESCRIPTION_BYTES: usize = 4096;
/// LEO-RobotAgent's functions that leo has too, and the robot of those that not all have.
const FUNCTIONS: [(&str, Option<&str>); 8] = [
    ("uav_fly", Some("uav")),
    ("car_run", Some("car")),
    ("arm_grasp", Some("car")),
    ("dog_run", Some("dog")),
    ("object_detection", None),
    ("vlm", None),
    ("speak", None),
    ("listen", None),
];

struct Tool<'a> {
    place: &'a str,
    name: String,
    function: &'static str,
    description: &'a str,
    enabled: bool,
}

pub(super) fn convert(rows: &[Row], robot: Option<&str>, remarks: &mut Remarks) -> Table {
    let mut tools = Vec::new();
    for row in rows {
        match read(row, robot, remarks) {
            Ok(tool) => tools.push(tool),
            Err(cause) => remarks.left_out.push(format!("{}: {cause}", row.place)),
        }
    }
    // A function's own table goes to the row of its own name, and to an active row before others.
    tools.sort_by_key(|tool| (tool.name != tool.function, !tool.enabled));

    let (mut tables, mut taken) = (Table::new(), built_in_names());
    for tool in &tools {
        let Tool { place, name, .. } = tool;
        let is_first = !tables.contains_key(tool.function);
        let has_own_name = name != tool.function;
        let named = match has_own_name {
            true if !taken.insert(name.clone()) => Err("another tool has it".into()),
            true if Vocabulary::default().is_stop(&format!("/{name}")) => {
                Err("typing it stops the robot".into())
            }
            true => check_tool_name(name),
            false => Ok(()),
        };
        let mut table = Table::new();
        match (named, is_first, has_own_name) {
            (Ok(()), true, false) => {}
            (Ok(()), true, true) => table["name"] = value(name),
            (Ok(()), false, true) => table["function"] = value(tool.function),
            (Err(cause), true, _) => {
                let function = tool.function;
                let kept =
                    format!("{place}: the name {name:?}, as {cause}. It is called {function}");
                remarks.left_out.push(kept);
            }
            (Ok(()), false, false) => {
                let twice = format!("{place}: it is {name} in leo, which another row has set");
                remarks.left_out.push(twice);
                continue;
            }
            (Err(cause), false, _) => {
                let unnamed = format!("{place}: it cannot have the name {name:?}, as {cause}");
                remarks.left_out.push(unnamed);
                continue;
            }
        }
        table["enabled"] = value(tool.enabled);
        match tool.description.len() {
            0 => {}
            1..=MAX_DESCRIPTION_BYTES => table["description"] = value(tool.description),
            _ => (remarks.left_out).push(format!("{place}: its description, which is over 4 KiB")),
        }
        tables[if is_first { tool.function } else { name }] = table.into();
    }

    if tools.iter().any(|tool| !tool.description.is_empty()) {
        let advice = "The descriptions are as they were, but leo's tools have typed parameters \
            and their own replies. Delete a description to get leo's";
        remarks.to_check.push(advice.into());
    }
    let off = tables
        .iter()
        .filter(|(_, table)| table["enabled"].as_bool() == Some(false));
    let off: Vec<_> = off.map(|(name, _)| name).collect();
    if !off.is_empty() {
        let advice = format!("These tools are off, as they were: {}", off.join(", "));
        remarks.to_check.push(advice);
    }
    for needed in ["vlm", "speak", "listen"] {
        if tools
            .iter()
            .any(|tool| tool.enabled && tool.function == needed)
        {
            let advice = format!("On a real robot, {needed} needs a [{needed}] table");
            remarks.to_check.push(advice);
        }
    }
    tables
}

fn read<'a>(row: &'a Row, robot: Option<&str>, remarks: &mut Remarks) -> Result<Tool<'a>, String> {
    let ours = |name| match name {
        "object_detection_json" => "object_detection",
        other => other,
    };
    let function = ours(row.required("func")?);
    let (function, owner) = (FUNCTIONS.into_iter())
        .find(|(known, _)| *known == function)
        .ok_or_else(|| {
            format!("leo has no function {function:?}. Define it as a program: docs/own-tools.md")
        })?;
    let enabled = match &row.fields["activation"] {
        Value::Bool(active) => *active,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::Null => false,
        // Python takes "false" for true, which is hardly what was meant.
        other => {
            remarks.to_check.push(format!(
                "{}: \"activation\" is {other}, not true or false, so {function} is off",
                row.place
            ));
            false
        }
    };
    if let Some((owner, robot)) = owner.zip(robot).filter(|(a, b)| enabled && a != b) {
        return Err(format!(
            "{function} is for a {owner}, and the robot is a {robot}"
        ));
    }
    let name = match row.text("name")? {
        "" => function.into(),
        name => ours(name).replace(' ', "_"),
    };
    Ok(Tool {
        place: &row.place,
        name,
        function,
        description: row.text("description")?,
        enabled,
    })
}

fn built_in_names() -> HashSet<String> {
    let equipment = Equipment {
        has_payload: true,
        has_camera: true,
        ..Equipment::default()
    };
    let chassis = Chassis {
        has_postures: true,
        ..Chassis::default()
    };
    let dog = tools::ground_robot(Body::Dog, &chassis, equipment.clone());
    let specs = [tools::aircraft(equipment).built_in(), dog.built_in()].concat();
    let others = FUNCTIONS
        .map(|(name, _)| name)
        .into_iter()
        .chain(["arm_rest"]);
    let names = specs.into_iter().map(|spec| spec.name);
    names.chain(others.map(String::from)).collect()
}
