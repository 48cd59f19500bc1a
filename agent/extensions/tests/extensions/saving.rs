use std::fs;
use std::os::unix::fs::PermissionsExt;

use leo_extensions::ToolRow;

use crate::rig::{Rig, row};

const FILE: &str = "\
# My aircraft.
name = 'alpha'

[tools.wait]
enabled = true  # for now

# About the limits.
[limits]
ceiling_m = 20.0
# floor_m = 1
";

fn alias(name: &str, function: &str) -> ToolRow {
    ToolRow {
        name: name.into(),
        description: "Mine.".into(),
        enabled: true,
        function: function.into(),
        ..ToolRow::default()
    }
}

fn defined(name: &str, definition: &str) -> ToolRow {
    ToolRow {
        definition: Some(definition.into()),
        ..alias(name, "")
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_save_changes_only_what_was_edited_however_the_file_was_saved() {
    let expected = FILE.replace("true  #", "false  #")
        + "\n[tools.uav_fly]\nname = \"fly\"\n\
           \n[tools.look]\ndescription = \"Mine.\"\nfunction = \"object_detection\"\n";
    let on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for (before, after) in [
        (FILE.into(), expected.clone()),
        (on_windows(FILE), on_windows(&expected)),
    ] {
        let rig = Rig::real(&before).await;
        fs::rename(rig.path("robot.toml"), rig.path("real.toml")).unwrap();
        std::os::unix::fs::symlink("real.toml", rig.path("robot.toml")).unwrap();
        fs::set_permissions(rig.path("real.toml"), PermissionsExt::from_mode(0o640)).unwrap();
        let edit = |rows: &mut Vec<ToolRow>| {
            row(rows, "wait").enabled = false;
            row(rows, "uav_fly").name = "fly".into();
            rows.push(alias("look", "object_detection"));
        };
        rig.save(edit).await.unwrap();

        assert_eq!(rig.text(), after);
        assert!(rig.path("robot.toml").is_symlink());
        let permissions = rig.path("real.toml").metadata().unwrap().permissions();
        assert_eq!(permissions.mode() & 0o777, 0o640);
        assert_eq!(fs::read_dir(&rig.folder).unwrap().count(), 2);
        let offered = ["fly", "look", "uav_fly", "wait"].map(|name| rig.offers(name));
        assert_eq!(offered, [true, true, false, false]);
        let restarted = Rig::real(&after).await;
        assert_eq!(restarted.extensions.tools(), rig.extensions.tools());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn tables_of_every_spelling_can_be_edited_and_deleted() {
    for before in [
        "tools = { look = { function = 'recall' } } # kept\n",
        "# kept\ntools.wait.enabled = true\ntools.look.function = 'recall'\n",
        "[tools] # kept\nlook = { function = 'recall' }\n[limits]\n",
        "[limits]\n# kept\n[tools.look]\nfunction = 'recall'\n[budgets]\n",
        "[limits]\n# kept\n[tools.look]\nfunction = 'recall'",
    ] {
        let rig = Rig::real(before).await;
        let edit = |rows: &mut Vec<ToolRow>| {
            row(rows, "look").description = "A \"quoted\"\r\n[line]".into();
            row(rows, "turn").enabled = false;
        };
        rig.save(edit).await.unwrap();
        let mut rows = Rig::real(&rig.text()).await.extensions.tools().rows;
        assert_eq!(row(&mut rows, "look").description, "A \"quoted\"\r\n[line]");
        let delete = |rows: &mut Vec<ToolRow>| rows.retain(|row| row.name != "look");
        rig.save(delete).await.unwrap();
        assert!(!rig.offers("look") && !rig.offers("turn") && rig.offers("recall"));
        assert!(rig.text().contains("# kept"), "{}", rig.text());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_edit_on_disk_is_never_written_over() {
    let rig = Rig::real(FILE).await;
    let disable = |rows: &mut Vec<ToolRow>| row(rows, "turn").enabled = false;
    let mine = FILE.replace("20.0", "15.0") + "[tools.look]\nfunction = 'recall'\n";
    fs::write(rig.path("robot.toml"), &mine).unwrap();
    assert!(rig.save(disable).await.unwrap_err().contains("meanwhile"));
    assert_eq!(rig.text(), mine);

    fs::write(rig.path("robot.toml"), mine.replace("15.0", "12.0")).unwrap();
    rig.save(disable).await.unwrap();
    assert!(rig.text().contains("12.0") && rig.offers("look") && !rig.offers("turn"));

    fs::write(rig.path("robot.toml"), "half = [").unwrap();
    assert!(rig.save(|_| ()).await.unwrap_err().contains("line 1"));
    assert!(rig.offers("look"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_row_saves_nothing() {
    let rig = Rig::simulated(FILE).await;
    for (bad, cause) in [
        (alias("land", "wait"), "has this name"),
        (alias("two words", "wait"), "a name is"),
        (alias("look", "stare"), "no tool stare"),
        (defined("x", "steps = [{ tool = 'x' }]"), "back to itself"),
        (defined("x", "program = 'ls -l'"), "list of words"),
        (defined("x", "program = ["), "x: "),
    ] {
        let edit = |rows: &mut Vec<ToolRow>| {
            row(rows, "turn").enabled = false;
            rows.push(bad);
        };
        let refusal = rig.save(edit).await.unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
        assert!(rig.text() == FILE && rig.offers("turn"));
    }
    let take_land = |rows: &mut Vec<ToolRow>| {
        row(rows, "land").name = "down".into();
        row(rows, "takeoff").name = "land".into();
    };
    assert!(rig.save(take_land).await.unwrap_err().contains("belongs"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_real_robot_runs_nothing_that_a_page_defined_unless_its_file_allows_it() {
    let program = "program = ['echo', 'hi']\napproved = true\nsimulated_only = false";
    let real = Rig::real(FILE).await;
    for definition in [
        program,
        "http.url = 'http://127.0.0.1:1/'",
        "zenoh = { connect = 'tcp/127.0.0.1:1', key = 'a' }",
        "ros = { topic = 'a', type = 'std_msgs/Empty' }",
        "mcp.program = ['cat']",
        "function = 'wait'\napproved = true",
    ] {
        let refusal = real.save(|rows| rows.push(defined("x", definition))).await;
        assert!(refusal.unwrap_err().contains("allow_remote_definitions"));
    }
    assert!(real.extensions.add_process("x", "true").await.is_err());
    assert_eq!(real.text(), FILE);
    let skill = defined("down", "steps = [{ tool = 'land' }]");
    real.save(|rows| rows.push(skill)).await.unwrap();

    for allowed in [false, true] {
        let simulated = Rig::new(FILE, |host| host.allow_remote_definitions = allowed).await;
        let rows = [
            defined("hi", program),
            defined("srv", "mcp.program = ['true']"),
        ];
        simulated.save(|all| all.extend(rows)).await.unwrap();
        simulated.extensions.add_process("x", "true").await.unwrap();
        assert_eq!(simulated.agent().call("/hi").await, Ok("hi".into()));

        let real = Rig::real(&simulated.text()).await;
        assert_eq!(real.offers("hi"), allowed);
        assert_eq!(real.extensions.start_process("x").is_ok(), allowed);
        for id in ["hi", "mcp.srv"] {
            let enabled = real.save(|rows| row(rows, id).enabled = true).await;
            assert_eq!(enabled.is_ok(), allowed);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_robot_without_a_file_gets_one_and_a_newer_one_is_left_alone() {
    let own = |host: &mut leo_extensions::Host| host.file.set_file_name("robots/a/tools.toml");
    let rig = Rig::new("", own).await;
    assert!(!rig.path("robots").exists());
    let add = |rows: &mut Vec<ToolRow>| rows.push(alias("look", "recall"));
    rig.save(add).await.unwrap();
    let path = rig.path("robots/a/tools.toml");
    let text = fs::read_to_string(&path).unwrap();
    assert!(Rig::simulated(&text).await.offers("look"));

    fs::write(&path, text.replace("format = 1", "format = 2")).unwrap();
    assert!(rig.save(|_| ()).await.unwrap_err().contains("newer leo"));
}

#[tokio::test(flavor = "multi_thread")]
async fn each_broken_definition_is_reported_at_its_line_and_the_rest_work() {
    let sound = "[tools.look]\nfunction = 'recall'\n\n[tools.x]\ndescription = 'X.'\n";
    for (rest, line, cause) in [
        (
            "program = ['echo']\ntimeout_s = '3'",
            7,
            "expected a number",
        ),
        ("program = ['echo']\napprove = true", 7, "unknown field"),
        ("program = ['no-such-program']", 6, "no program"),
        ("program = ['echo', '{a}']", 6, "a is not a parameter"),
        ("program = ['echo']\nhttp.url = ''", 7, "does not go with"),
        ("function = 'wait'\nread_only = true", 7, "does not go with"),
        (
            "program = ['echo']\n[tools.x.parameters]\na = 'numbr'",
            8,
            "numbr",
        ),
        (
            "parameters.a = 'string'\nprogram = ['sh', '-ec', 'echo {a}']",
            7,
            "run as code",
        ),
        (
            "parameters.a = 'string'\nprogram = ['{a}']",
            7,
            "choose the program",
        ),
        (
            "parameters.a = 'string'\nhttp.url = 'http://{a}.test/'",
            7,
            "choose the server",
        ),
        (
            "program = ['env']\npass_env = ['OPENAI_API_KEY']",
            7,
            "leo's own keys",
        ),
        (
            "steps = [{ tool = 'wait', args.second = 1 }]",
            4,
            "no parameter second",
        ),
        ("steps = [{ tool = 'wait' }]", 4, "needs seconds"),
        ("", 4, "no tool x"),
    ] {
        let rig = Rig::simulated(&format!("{sound}{rest}")).await;
        let [problem] = &rig.problems()[..] else {
            panic!("{rest}: {:?}", rig.problems());
        };
        let place = format!("robot.toml, line {line}: tools.x");
        assert!(
            problem.starts_with(&place) && problem.contains(cause),
            "{problem}"
        );
        assert!(rig.offers("look") && !rig.offers("x"));
        rig.save(|rows| row(rows, "look").enabled = false)
            .await
            .unwrap();
    }
    let rig = Rig::simulated("questions = 3\nmcp = 1\n[tools.turn]\nenabled = 'no'").await;
    assert!(rig.problems().len() == 3 && !rig.offers("turn") && rig.offers("move"));
}

#[tokio::test(flavor = "multi_thread")]
async fn skills_that_multiply_are_refused() {
    let mut text = "[tools.s0]\nfunction = 'land'\n".to_owned();
    for n in 1..40 {
        let step = format!("{{ tool = 's{}' }}", n - 1);
        text += &format!("[tools.s{n}]\ndescription = 'Twice.'\nsteps = [{step}, {step}]\n");
    }
    let rig = Rig::simulated(&text).await;
    assert!(rig.offers("s6") && !rig.offers("s7") && !rig.offers("s39"));
    assert!(rig.problems()[0].contains("more than 200 calls"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_edit_holds_from_the_next_step_of_a_running_skill() {
    let rig = Rig::simulated(
        r#"
        [tools.hold]
        description = "Wait for a file."
        program = ["sh", "-c", "touch began; until rm go; do sleep 0.01; done"]
        [tools.hi]
        description = "Greet."
        program = ["echo", "hi"]
        [tools.both]
        description = "Both."
        steps = [{ tool = "hold" }, { tool = "hi" }]
        "#,
    )
    .await;
    let operator = rig.agent();
    for (enabled, expected) in [(true, "2. greet: hi"), (false, "greet is disabled")] {
        operator.inbox.hear("/both");
        crate::rig::until(|| fs::remove_file(rig.path("began")).ok()).await;
        let edit = |rows: &mut Vec<ToolRow>| {
            let row = row(rows, "hi");
            (row.name, row.enabled) = ("greet".into(), enabled);
        };
        rig.save(edit).await.unwrap();
        fs::write(rig.path("go"), "").unwrap();
        let result = operator.result().await;
        assert!(format!("{result:?}").contains(expected), "{result:?}");
        assert_eq!((result.is_ok(), rig.offers("both")), (enabled, enabled));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_needs_a_server_that_is_still_starting_is_not_called_broken() {
    let rig = Rig::simulated(
        "mcp.slow = { program = ['sleep', '600'], wait_s = 0.01 }\n\
         tools.slow_forecast.name = 'wind'\n\
         tools.gusts.function = 'wind'",
    )
    .await;
    assert_eq!(rig.problems(), [""; 0]);
    let mut rows = rig.extensions.tools().rows;
    assert_eq!(row(&mut rows, "mcp.slow").note, "starting");
    rig.extensions.close().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_that_has_been_moved_away_is_not_made_anew_without_its_settings() {
    let rig = Rig::simulated("limits.ceiling_m = 5\ntools.takeoff.enabled = false").await;
    std::fs::rename(rig.path("robot.toml"), rig.path("moved.toml")).unwrap();
    let refusal = rig.extensions.add_process("Date", "date").await;
    assert!(refusal.unwrap_err().contains("no longer there"));
    assert!(!rig.path("robot.toml").exists() && !rig.offers("takeoff"));
}
