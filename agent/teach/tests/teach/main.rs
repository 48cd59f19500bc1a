//! With a stand-in for the simulator, which offers a few tools and passes or fails as it is told.
//! tests/e2e/teach.rs has the real one.

use std::path::Path;
use std::sync::Arc;

use leo_eval::{Conversation, Mission, RobotKind, Trial};
use leo_planner::{Message, Planner, Request, ToolSpec};
use leo_teach::{Course, Library, Outcome, Simulator};
use serde_json::json;

struct StandIn {
    /// A mission fails if its plan calls this.
    broken_tool: &'static str,
}

#[async_trait::async_trait(?Send)]
impl Simulator for StandIn {
    async fn run(
        &self,
        mission: &Mission,
        _: u64,
        planner: Arc<dyn Planner>,
    ) -> Result<Trial, String> {
        let tool = |name: &str, argument: &str, schema| ToolSpec {
            name: name.into(),
            description: String::new(),
            parameters: json!({"properties": {argument: schema}, "required": [argument]}),
            news: Default::default(),
        };
        let request = Request {
            instructions: String::new(),
            standing_orders: String::new(),
            tools: vec![
                tool("beep", "times", json!({"type": "integer"})),
                tool("lamp", "state", json!({"enum": ["on", "off"]})),
            ],
            history: vec![Message::Operator {
                text: mission.orders[0].say.clone(),
                state: String::new(),
            }],
        };
        let reply = planner
            .plan(&request, Arc::new(|_| {}), Default::default())
            .await;
        let broken = reply
            .unwrap()
            .calls
            .into_iter()
            .filter(|call| call.name == self.broken_tool);
        let failures = Vec::from_iter(broken.map(|call| call.name));
        Ok(Trial {
            name: mission.name.clone(),
            category: String::new(),
            robot: mission.robot,
            demonstration: false,
            passed: failures.is_empty(),
            wrong_yet_done: false,
            failures,
            cost: Default::default(),
            conversation: Conversation {
                tools: request.tools,
                ..Conversation::default()
            },
            flight: Default::default(),
            landmarks: Vec::new(),
        })
    }

    fn tell(&self, _: &str) {}
}

async fn prepare(text: &str, seed: u64, broken_tool: &'static str) -> Result<Outcome, String> {
    // In place of the built-in mix, whose tools are not offered here.
    let files = [
        (Path::new("mine.txt"), text),
        (Path::new("fallbacks.txt"), ""),
        (Path::new("mix.txt"), "[lesson]\n{own}"),
    ];
    let course = Course {
        library: Library::new(&files)?,
        robots: vec![RobotKind::Dog],
        lessons: 60,
        missions: 10,
        seed,
    };
    course.prepare(&StandIn { broken_tool }).await
}

fn texts(outcome: &Outcome) -> Vec<String> {
    let text = |lesson: &leo_teach::Lesson| lesson.pieces.iter().map(|p| p.0.as_str()).collect();
    outcome.lessons.iter().map(text).collect()
}

const MINE: &str = "\
# My tools
3* (sound|toot) {2..4} x, then {2..3 words} x => beep {2..4}; beep {2..3 words}
put it {state}, not {state2} => lamp {state}
[state]
on => on
off => off
";

#[tokio::test]
async fn words_and_plan_share_each_draw() {
    let texts = texts(&prepare(MINE, 0, "").await.unwrap());
    assert_eq!(texts.len(), 60);
    for text in &texts {
        let (words, rest) = text.split_once(" => ").unwrap();
        let plan = rest.lines().next().unwrap();
        let fits = match Vec::from_iter(plan.split([' ', ';']))[..] {
            ["beep", first, "", "beep", second] => {
                words.contains(&format!(" {first} x"))
                    && words.contains(" two x") == (second == "2")
            }
            // The rest of a plan may be handed over.
            ["beep", first] => words.contains(&format!(" {first} x")),
            ["lamp", state] => {
                words.contains(&format!("it {state}")) && !words.contains(&format!("not {state}"))
            }
            _ => false,
        };
        assert!(fits, "{text}");
    }
    for variety in ["sound", "toot", "lamp on", "lamp off"] {
        assert!(texts.iter().any(|text| text.contains(variety)), "{variety}");
    }
}

#[tokio::test]
async fn a_seed_gives_the_same_lessons_however_the_file_was_saved() {
    let saved = format!("\u{feff}{}", MINE.replace('\n', " \t\r\n\r\n"));
    let first = prepare(MINE, 1, "").await.unwrap().lessons;
    assert_eq!(prepare(&saved, 1, "").await.unwrap().lessons, first);
    assert_ne!(prepare(MINE, 2, "").await.unwrap().lessons, first);
}

#[tokio::test]
async fn what_fails_in_the_simulator_is_not_taught() {
    let outcome = prepare(MINE, 0, "lamp").await.unwrap();
    assert!(outcome.failed > 0 && outcome.lessons.len() + outcome.failed == 60);
    assert!(texts(&outcome).iter().all(|text| !text.contains("=> lamp")));
    assert_eq!(Vec::from_iter(outcome.untaught), ["lamp"]);
}

#[tokio::test]
async fn no_sentence_of_the_test_suite_is_taught() {
    let suite = leo_eval::built_in_suite();
    let said = suite
        .iter()
        .map(|mission| mission.orders[0].say.to_uppercase());
    let plain = said
        .filter(|words| !words.contains(['{', '|', '\n']))
        .take(20);
    let lines: String = plain.map(|words| format!("{words} => lamp on\n")).collect();
    let files = [
        (Path::new("fallbacks.txt"), ""),
        (
            Path::new("mix.txt"),
            &*format!("[lesson]\n{lines}20* toot => beep 1"),
        ),
    ];
    let course = Course {
        library: Library::new(&files).unwrap(),
        robots: vec![RobotKind::Dog],
        lessons: 20,
        missions: 10,
        seed: 0,
    };
    let outcome = course.prepare(&StandIn { broken_tool: "" }).await.unwrap();
    // A failure must not print the suite's words.
    assert!(
        outcome.in_the_suite > 0 && texts(&outcome).iter().all(|text| !text.contains("=> lamp"))
    );
}

#[tokio::test]
async fn a_mistake_names_its_line() {
    for (line, cause) in [
        ("beep twice", "write `words => plan`"),
        ("beep twice => bep 2", "`bep 2` names no tool"),
        ("light up => lamp bright", "does not fit lamp(state)"),
        ("beep => beep {2..5}", "the words lack `{2..5}`"),
        ("beep {often} => beep 2", "there is no pool `often`"),
        ("beep {5..2} => beep 2", "is not like"),
        ("beep {1..5 by 0} => beep 2", "is not like"),
        ("beep {2..5 => beep 2", "not closed"),
        ("beep {own} => beep 2", "nest too deeply"),
        (
            "beep => beep 1 // again => beep 2",
            "a later turn begins with",
        ),
        ("[mine boat]", "`boat` is not"),
        ("0* beep => beep 1", "a weight is from 1"),
    ] {
        let error = prepare(&format!("# Mine\n{line}"), 0, "")
            .await
            .err()
            .unwrap();
        assert!(
            error.starts_with("mine.txt, line 2: ") && error.contains(cause),
            "{error}"
        );
    }
}
