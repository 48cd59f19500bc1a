use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use leo_link::keys::{self, Authority, Role};
use leo_link::*;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::*;

/// A copy, as on the member's own machine.
fn issue(home: &Path, name: &str, role: Role) -> PathBuf {
    let mut authority = Authority::open(home, "ada").unwrap();
    let file = authority
        .add(name, role, &[], name.starts_with("script"))
        .unwrap();
    std::fs::copy(file, home.join(name)).unwrap();
    home.join(name)
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_says_who_may_do_what_and_a_revocation_reaches_a_running_robot() {
    let [office, on_board, field] = [(); 3].map(|()| tempdir().unwrap());
    let [rover, bo, watcher] = [
        ("r1", Role::Robot),
        ("bo", Role::Operator),
        ("eve", Role::Watcher),
    ]
    .map(|(name, role)| Some(issue(office.path(), name, role)));
    let robot = Robot::start(on_board.path(), rover.clone()).await;
    let join = |key, address| station(field.path(), "not believed", key, Some(address));
    let (pilot, watcher) = (
        join(bo.clone(), &robot.address),
        join(watcher, &robot.address),
    );
    assert!(
        heard_from(&watcher, "r1").await.watch_only && !heard_from(&pilot, "r1").await.watch_only
    );
    assert_eq!(
        watcher.order("r1", say("fly")).await,
        Err(Refusal::WatchOnly)
    );
    watcher.order("r1", say("stop")).await.unwrap();
    robot.emit("before");
    texts_up_to(&pilot, "r1", "before").await;
    pilot.order("r1", say("fly")).await.unwrap();
    assert_eq!(
        robot.notes().orders,
        [("eve".into(), Order::Stop), ("bo".into(), say("fly"))]
    );

    let founder = station(office.path(), "", None, Some(&robot.address));
    heard_from(&founder, "r1").await;
    Authority::open(office.path(), "ada")
        .unwrap()
        .revoke("bo")
        .unwrap();
    let problem = until("revoked", || pilot.robot("r1")?.problem).await;
    assert_eq!(problem, Refusal::Revoked.to_string());
    robot.emit("after");
    texts_up_to(&watcher, "r1", "after").await;
    assert_eq!(texts_up_to(&pilot, "r1", "before").await, ["before"]);
    assert_eq!(pilot.order("r1", Order::Stop).await, Err(Refusal::Revoked));
    assert_eq!(
        pilot.watch("r1", "camera").next().await,
        Err(Refusal::Revoked)
    );

    drop((founder, watcher));
    robot.end.close().await;
    let restarted = Robot::start(on_board.path(), rover).await;
    let pilot = join(bo, &restarted.address);
    assert_eq!(
        until("still revoked", || pilot.robot("r1")?.problem).await,
        problem
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_of_another_fleet_or_no_key_gets_nothing() {
    let [office, rival, on_board, field] = [(); 4].map(|()| tempdir().unwrap());
    let robot = Robot::start(
        on_board.path(),
        Some(issue(office.path(), "r1", Role::Robot)),
    )
    .await;
    let plain = robot
        .address
        .to_string()
        .replace("tls/", "tcp/")
        .parse()
        .unwrap();
    let wrong_key = Some(issue(rival.path(), "bo", Role::Operator));
    for (key, address, reason) in [
        (wrong_key, &robot.address, "another fleet"),
        (None, &plain, "without a key"),
    ] {
        let fleet = station(field.path(), "bo", key, Some(address));
        let trouble = until("trouble", || fleet.troubles().pop()).await;
        assert!(
            trouble.contains(reason) && fleet.robots().is_empty(),
            "{trouble}"
        );
    }

    // Whoever can read the robot's own key is on board already.
    let on_board = station(on_board.path(), "root", None, None);
    heard_from(&on_board, "r1").await;
    on_board.order("r1", Order::Land).await.unwrap();
    assert_eq!(robot.notes().orders, [("root@r1".into(), Order::Land)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_member_past_tls_needs_its_token_and_overhears_nobody() {
    let [office, rival, on_board] = [(); 3].map(|()| tempdir().unwrap());
    let robot = Robot::start(
        on_board.path(),
        Some(issue(office.path(), "r1", Role::Robot)),
    )
    .await;
    let mut client = read(&issue(office.path(), "script", Role::Operator));
    client["zenoh"]["connect"]["endpoints"] = json!([robot.address]);
    let session = bare_session(client["zenoh"].clone(), "client").await;
    let listener = session
        .declare_queryable("leo/**")
        .complete(true)
        .allowed_origin(zenoh::sample::Locality::Remote);
    let listener = listener.await.unwrap();
    let _double = session
        .liveliness()
        .declare_token("leo/r1/0000000000000001")
        .await
        .unwrap();
    let fleet = station(office.path(), "", None, Some(&robot.address));
    heard_from(&fleet, "r1").await;
    fleet.order("r1", say("a secret")).await.unwrap();
    assert!(fleet.robots().len() == 1 && listener.try_recv().unwrap().is_none());

    let session = bare_session(client["zenoh"].clone(), "client").await;
    let key = find_robot(&session).await;
    let foreign = read(&issue(rival.path(), "script", Role::Operator))["token"].clone();
    for (token, is_let_in) in [
        (Value::Null, false),
        (foreign, false),
        (client["token"].clone(), true),
    ] {
        let answer = ask_json(&session, &key, "status", json!({ "token": token })).await;
        assert!(
            answer["ok"] == is_let_in && answer["status"].is_object() == is_let_in,
            "{answer}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_routers_config_passes_a_fleet_and_keeps_members_apart() {
    let [office, on_board] = [(); 2].map(|()| tempdir().unwrap());
    let key = Some(issue(office.path(), "r1", Role::Robot));
    let client = issue(office.path(), "script", Role::Operator);
    let somewhere = ["127.0.0.1:1".parse().unwrap()];
    let file =
        Authority::open(office.path(), "ada")
            .unwrap()
            .add("hub", Role::Router, &somewhere, false);
    let mut config = zenoh::Config::from_file(file.unwrap()).unwrap();
    config
        .insert_json5("listen/endpoints", r#"["tls/127.0.0.1:0"]"#)
        .unwrap();
    let router = zenoh::open(config).await.unwrap();
    let address: Address = router.info().locators().await[0]
        .to_string()
        .parse()
        .unwrap();

    let mut settings = read(&client)["zenoh"].clone();
    settings["connect"]["endpoints"] = json!([address]);
    let session = bare_session(settings, "client").await;
    let listener = session
        .declare_queryable("leo/**")
        .complete(true)
        .await
        .unwrap();
    let (listen, connect) = (Some("127.0.0.1:0".parse().unwrap()), vec![address.clone()]);
    let end = RobotEnd::new(RobotOptions {
        home: on_board.path().into(),
        key,
        listen,
        connect,
        ..Default::default()
    })
    .unwrap();
    end.serve(std::sync::Arc::<NoteTaker>::default());
    let fleet = station(office.path(), "", None, Some(&address));
    heard_from(&fleet, "r1").await;
    fleet.order("r1", say("a secret")).await.unwrap();
    assert!(listener.try_recv().unwrap().is_none());

    Authority::open(office.path(), "ada")
        .unwrap()
        .revoke("r1")
        .unwrap();
    let problem = until("the robot is refused", || fleet.robot("r1")?.problem).await;
    assert_eq!(problem, "This robot's key has been revoked.");
    tokio::time::timeout(Duration::from_secs(60), end.close())
        .await
        .unwrap();
}

#[test]
fn key_files_are_private_and_survive_an_editor_but_not_a_forger() {
    let [office, field] = [(); 2].map(|()| tempdir().unwrap());
    let file = issue(office.path(), "eve", Role::Watcher);
    let text = std::fs::read_to_string(&file).unwrap();
    let install = |text: String| {
        std::fs::write(&file, text).unwrap();
        keys::install(field.path(), &file, false).map_err(|error| error.to_string())
    };
    let installed = install(format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    for path in [
        installed,
        office.path().join("keys/authority.json"),
        office.path().join("keys/issued/eve.key"),
    ] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert!(
        install(text.replace("watcher", "operator"))
            .unwrap_err()
            .contains("altered")
    );
    assert!(
        install(text.replace("\"format\": 1", "\"format\": 2"))
            .unwrap_err()
            .contains("upgrade leo")
    );
    assert!(
        install(text[..200].into())
            .unwrap_err()
            .contains("not a file that `leo pair` made")
    );
    let another = std::fs::read_to_string(issue(office.path(), "bo", Role::Operator)).unwrap();
    assert!(install(another).unwrap_err().contains("--replace"));
    assert!(Authority::open(field.path(), "eve").is_err());
    let mut authority = Authority::open(office.path(), "ada").unwrap();
    for name in ["bo", "", "../bo", "a/*"] {
        assert!(
            authority.add(name, Role::Operator, &[], false).is_err(),
            "{name}"
        );
    }
}
