use leo_extensions::Extensions;

use crate::rig::{Rig, until};

async fn state_at_end(extensions: &Extensions, name: &str) -> String {
    let ended = || {
        let mut all = extensions.processes().into_iter();
        all.find(|process| process.name == name && !process.running)
    };
    until(ended).await.state
}

fn is_alive(pid: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_command_shows_its_output_and_how_it_ended() {
    let rig = Rig::simulated("questions = ['Where?']").await;
    let commands = &rig.extensions;
    assert_eq!(commands.questions(), ["Where?"]);
    let line = r"cat; printf '\033[31mred\033[0m\r\n1%%\r99%%\n'; printf 错 >&2; exit 3";
    commands.add_process("My check", line).await.unwrap();
    assert!(commands.add_process("My check", "true").await.is_err());
    assert_eq!(commands.processes()[0].state, "not started");

    commands.start_process("My check").unwrap();
    assert_eq!(state_at_end(commands, "My check").await, "exited with 3");
    let output = commands.output("My check", 0).unwrap();
    assert_eq!(output.lines, ["red", "99%", "错"]);
    assert_eq!(commands.output("My check", 2).unwrap().lines, ["错"]);
    assert_eq!(output.next, 3);

    commands.remove_process("My check").await.unwrap();
    assert!(commands.processes().is_empty() && commands.start_process("My check").is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn output_is_bounded() {
    let rig =
        Rig::simulated("commands.flood.run = 'seq 5000; head -c 400000 /dev/zero | tr \"\\0\" x'")
            .await;
    rig.extensions.start_process("flood").unwrap();
    state_at_end(&rig.extensions, "flood").await;
    let output = rig.extensions.output("flood", 0).unwrap();
    assert_eq!(output.lines[0], "4201");
    assert!(output.lines.concat().len() <= 64 << 10 && output.next < 5200);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stop_and_a_close_end_all_that_a_command_started() {
    let rig = Rig::simulated(
        r#"
        [commands.stubborn]
        run = """
        trap '' TERM
        sleep 600 & echo $!
        setsid sh -c 'echo $$; exec sleep 600' &
        wait"""
        "#,
    )
    .await;
    let commands = &rig.extensions;
    for (after, closing) in [(0, false), (2, true)] {
        commands.start_process("stubborn").unwrap();
        assert!(commands.start_process("stubborn").is_err());
        let lines = || Some(commands.output("stubborn", after).unwrap().lines);
        let pids = until(|| lines().filter(|lines| lines.len() == 2)).await;
        assert!(pids.iter().all(|pid| is_alive(pid)));
        match closing {
            true => commands.close().await,
            false => commands.stop_process("stubborn").unwrap(),
        }
        assert_eq!(state_at_end(commands, "stubborn").await, "stopped");
        until(|| pids.iter().all(|pid| !is_alive(pid)).then_some(())).await;
    }
}
