//! `leo import`: makes a robot's file from a LEO-RobotAgent `config` folder.

mod tools;

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;
use toml_edit::{Array, DocumentMut, Table, value};

const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_ROWS: usize = 256;
const MAX_LABEL_CHARS: usize = 60;
const FILES: [&str; 4] = [
    "tools.json",
    "questions.json",
    "service.json",
    "vision_device.txt",
];

#[derive(clap::Args)]
pub struct ImportArgs {
    /// LEO-RobotAgent's config folder, src/agent/config
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The file to make. It must not exist
    #[arg(long, short, value_name = "FILE", default_value = "robot.toml")]
    output: PathBuf,
}

#[derive(Default)]
struct Remarks {
    left_out: Vec<String>,
    to_check: Vec<String>,
}

/// One object of a file's list.
struct Row {
    /// Such as `tools.json, row 3`.
    place: String,
    fields: Value,
}

impl Row {
    /// Empty if the field is absent.
    fn text(&self, key: &str) -> Result<&str, String> {
        match &self.fields[key] {
            Value::Null => Ok(""),
            Value::String(text) => Ok(text.trim()),
            _ => Err(format!("\"{key}\" is not text")),
        }
    }

    fn required(&self, key: &str) -> Result<&str, String> {
        let text = Some(self.text(key)?).filter(|text| !text.is_empty());
        text.ok_or_else(|| format!("it has no \"{key}\""))
    }
}

pub fn run(args: ImportArgs) -> Result<()> {
    let folder = &args.folder;
    let mut remarks = Remarks::default();
    let names = std::fs::read_dir(folder)
        .and_then(|files| files.map(|file| Ok(file?.file_name())).collect())
        .with_context(|| format!("cannot read the folder {}", folder.display()));
    let mut names: Vec<_> = names?;
    names.sort();
    let (known, others): (Vec<_>, Vec<_>) =
        (names.iter()).partition(|name| FILES.iter().any(|file| name == file));
    ensure!(
        !known.is_empty(),
        "{} has none of {}. Give LEO-RobotAgent's src/agent/config",
        folder.display(),
        FILES.join(", ")
    );
    let unknown = |name: &&std::ffi::OsString| format!("{name:?}: leo does not know this file");
    remarks.left_out.extend(others.iter().map(unknown));

    let robot = robot(folder, &mut remarks)?;
    let keys = ["activation", "name", "func", "description"];
    let tools = rows(folder, "tools.json", "tools", &keys, &mut remarks)?;
    let tools = tools::convert(&tools, robot, &mut remarks);
    let questions = rows(
        folder,
        "questions.json",
        "question",
        &["text"],
        &mut remarks,
    )?;
    let questions = convert_questions(&questions, &mut remarks);
    let keys = ["label", "cmd", "args"];
    let buttons = rows(folder, "service.json", "buttons", &keys, &mut remarks)?;
    let commands = convert_buttons(&buttons, folder, &mut remarks);

    let summary = format!(
        "Tools: {}. Questions: {}. Commands: {}.",
        tools.len(),
        questions.len(),
        commands.len()
    );
    let mut document = DocumentMut::new();
    document["questions"] = value(questions);
    for (key, mut section) in [("tools", tools), ("commands", commands)] {
        section.set_implicit(true);
        document[key] = section.into();
    }
    let sim = robot.unwrap_or("uav");
    let text = format!("# Imported from LEO-RobotAgent. Simulate it with --sim {sim}.\n{document}");
    create(&args.output, &text)?;

    let output = args.output.display();
    println!("Wrote {output}. {summary}");
    for (heading, lines) in [
        ("Not carried over", remarks.left_out),
        ("To check", remarks.to_check),
    ] {
        if !lines.is_empty() {
            println!("\n{heading}:\n  - {}", lines.join("\n  - "));
        }
    }
    println!("\nTry it: leo run --sim {sim} --config {output} --station");
    Ok(())
}

fn create(path: &Path, text: &str) -> Result<()> {
    ensure!(
        text.len() <= MAX_FILE_BYTES,
        "the result would be over 1 MiB, which leo does not read"
    );
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => bail!(
            "{} exists, and is left as it is. Name another file with --output",
            path.display()
        ),
        written => written.with_context(|| format!("cannot write {}", path.display())),
    }
}

fn read(folder: &Path, name: &str, remarks: &mut Remarks) -> Result<Option<String>> {
    let path = folder.join(name);
    let mut text = String::new();
    let limit = MAX_FILE_BYTES as u64 + 1;
    match File::open(&path).and_then(|file| file.take(limit).read_to_string(&mut text)) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            remarks.left_out.push(format!("{name}: it is not there"));
            return Ok(None);
        }
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    ensure!(text.len() <= MAX_FILE_BYTES, "{name} is over 1 MiB");
    Ok(Some(text.trim_start_matches('\u{feff}').into()))
}

fn robot(folder: &Path, remarks: &mut Remarks) -> Result<Option<&'static str>> {
    let Some(text) = read(folder, "vision_device.txt", remarks)? else {
        return Ok(None);
    };
    let mut robots = ["uav", "car", "dog"].into_iter();
    let robot = robots.find(|robot| text.trim().eq_ignore_ascii_case(robot));
    if robot.is_none() {
        let cause = "vision_device.txt: it is not one of uav, car and dog";
        remarks.left_out.push(cause.into());
    }
    Ok(robot)
}

fn rows(
    folder: &Path,
    name: &str,
    list: &str,
    keys: &[&str],
    remarks: &mut Remarks,
) -> Result<Vec<Row>> {
    let Some(text) = read(folder, name, remarks)? else {
        return Ok(Vec::new());
    };
    let file: Value = serde_json::from_str(&text).map_err(|error| anyhow!("{name}: {error}"))?;
    let rows = file[list].as_array();
    let rows = rows.ok_or_else(|| anyhow!("{name}: it has no list called \"{list}\""))?;
    ensure!(rows.len() <= MAX_ROWS, "{name} has over {MAX_ROWS} rows");
    let mut note_others = |place: &str, object: &Value, known: &[&str]| {
        let given = object.as_object().into_iter().flat_map(|all| all.keys());
        let others = given.filter(|key| !known.contains(&key.as_str()));
        (remarks.left_out).extend(others.map(|key| format!("{place}: the field {key:?}")));
    };
    note_others(name, &file, &[list]);
    let row = |(fields, number): (&Value, u32)| {
        let place = format!("{name}, row {number}");
        note_others(&place, fields, keys);
        let fields = fields.clone();
        Row { place, fields }
    };
    Ok(rows.iter().zip(1..).map(row).collect())
}

fn convert_questions(rows: &[Row], remarks: &mut Remarks) -> Array {
    let mut questions = Array::new();
    for row in rows {
        match row.required("text") {
            Ok(text) => {
                questions.push_formatted(toml_edit::Value::from(text).decorated("\n  ", ""))
            }
            Err(cause) => remarks.left_out.push(format!("{}: {cause}", row.place)),
        }
    }
    questions.set_trailing_comma(true);
    questions.set_trailing("\n");
    questions
}

fn convert_buttons(rows: &[Row], folder: &Path, remarks: &mut Remarks) -> Table {
    // Its commands are written for the root of its workspace.
    let folder = folder.canonicalize().unwrap_or_default();
    let workspace = (folder.ends_with("src/agent/config")).then(|| folder.ancestors().nth(3));
    let workspace = workspace.flatten().and_then(Path::to_str);
    let (mut commands, mut on_ros_1) = (Table::new(), Vec::new());
    for row in rows {
        let read = || {
            Ok::<_, String>((
                row.required("label")?,
                row.required("cmd")?,
                row.text("args")?,
            ))
        };
        let (label, line) = match read() {
            Ok((label, cmd, args)) => (label, format!("{cmd} {args}")),
            Err(cause) => {
                remarks.left_out.push(format!("{}: {cause}", row.place));
                continue;
            }
        };
        let plain = label.chars().filter(|letter| !letter.is_control());
        let plain: String = plain.take(MAX_LABEL_CHARS).collect();
        let mut name = plain.clone();
        for number in 2.. {
            if !name.is_empty() && !commands.contains_key(&name) {
                break;
            }
            name = format!("{plain} {number}");
        }
        if name != label {
            let renamed = format!("{}: {label:?} is now called {name:?}", row.place);
            remarks.to_check.push(renamed);
        }
        if line.contains("rosrun ") || line.contains("roslaunch ") {
            on_ros_1.push(name.clone());
        }
        let mut command = Table::from_iter([("run", line.trim())]);
        if let Some(workspace) = workspace.filter(|_| line.contains("./")) {
            command["folder"] = value(workspace);
        }
        commands[&name] = command.into();
    }
    if !on_ros_1.is_empty() {
        remarks.to_check.push(format!(
            "These commands need ROS 1, which leo does not. Delete any that controls the robot, \
             as it would work against leo: {}",
            on_ros_1.join(", ")
        ));
    }
    commands
}
