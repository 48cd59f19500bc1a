use leo_link::*;
use serde_json::json;
use tempfile::tempdir;
use zenoh::Wait;

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn orders_take_effect_in_the_order_given_and_say_who_gave_them() {
    let home = tempdir().unwrap();
    let (robot, fleet) = (
        Robot::start(home.path(), None).await,
        station(home.path(), "ada", None, None),
    );
    heard_from(&fleet, "rover").await;
    let given: Vec<_> = (0..30)
        .map(|count| ("ada".to_owned(), say(&count.to_string())))
        .collect();
    let sent: Vec<_> = given
        .iter()
        .map(|(_, order)| fleet.order("rover", order.clone()))
        .collect();
    for acknowledgement in sent.into_iter().rev() {
        acknowledgement.await.unwrap();
    }
    assert_eq!(robot.notes().orders, given);

    let too_long = fleet
        .order("rover", say(&"x".repeat(MAX_MESSAGE_BYTES)))
        .await;
    assert!(matches!(too_long, Err(Refusal::TooLarge { .. })));
    fleet.close().await;
    until("the ground link is lost", || {
        (robot.notes().ground_link.last() == Some(&false)).then_some(())
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stop_waits_out_a_break_in_the_link_and_no_other_order_does() {
    let (home, elsewhere) = (tempdir().unwrap(), tempdir().unwrap());
    let robot = Robot::start(home.path(), None).await;
    let radio = Radio::to(&robot.address).await;
    let fleet = station(elsewhere.path(), "ada", None, Some(&radio.address));
    heard_from(&fleet, "rover").await;
    // An earlier stop's confirmation must not pass for this one's.
    robot.notes().status.stop = Some(StopState::Confirmed);
    radio.is_cut.send_replace(true);
    until("offline", || {
        fleet.robot("rover").filter(|robot| !robot.online)
    })
    .await;
    assert_eq!(
        fleet.order("rover", say("fly")).await,
        Err(Refusal::Unreachable)
    );
    let stop = fleet.stop_all();
    assert_eq!(fleet.robot("rover").unwrap().stop, Some(StopOutcome::Sent));

    radio.is_cut.send_replace(false);
    until("acknowledged", || {
        fleet
            .robot("rover")
            .filter(|robot| robot.stop == Some(StopOutcome::Acknowledged))
    })
    .await;
    robot.notes().status.stop = Some(StopState::Unconfirmed);
    assert_eq!(stop.await, [("rover".into(), StopOutcome::Unconfirmed)]);
    assert_eq!(robot.notes().orders, [("ada".into(), Order::Stop)]);
    fleet.order("rover", Order::Resume).await.unwrap();
    until("lifted", || {
        fleet.robot("rover").filter(|robot| robot.stop.is_none())
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_order_that_waits_its_turn_cannot_undo_a_stop_from_anywhere() {
    let home = tempdir().unwrap();
    let robot = Robot::start(home.path(), None).await;
    let [ada, bo] = ["ada", "bo"].map(|name| station(home.path(), name, None, None));
    heard_from(&ada, "rover").await;
    heard_from(&bo, "rover").await;
    for source in ["another station", "the robot's terminal", "a typed line"] {
        let (release, held_up_by) = tokio::sync::oneshot::channel();
        robot.notes().held_up_by = Some(held_up_by);
        let slow = ada.order("rover", Order::StopProcess { name: "x".into() });
        until("taken", || robot.notes().held_up_by.is_none().then_some(())).await;
        let waiting = ada.order("rover", say("fly"));
        match source {
            "another station" => bo.order("rover", Order::Stop).await.unwrap(),
            "a typed line" => ada.order("rover", say("stop")).await.unwrap(),
            _ => robot.emit_as("operator", "Esc"),
        }
        robot.emit(source);
        texts_up_to(&ada, "rover", source).await;
        drop(release);
        slow.await.unwrap();
        assert_eq!(waiting.await, Err(Refusal::Overtaken), "{source}");
    }
    let (stop, land) = (
        ada.order("rover", say("stop")),
        ada.order("rover", Order::Land),
    );
    assert_eq!((stop.await, land.await), (Ok(()), Ok(())));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_typed_stop_waits_out_a_break_in_the_link() {
    let (home, elsewhere) = (tempdir().unwrap(), tempdir().unwrap());
    let robot = Robot::start(home.path(), None).await;
    let radio = Radio::to(&robot.address).await;
    let fleet = station(elsewhere.path(), "ada", None, Some(&radio.address));
    heard_from(&fleet, "rover").await;
    radio.is_cut.send_replace(true);
    let is_offline = || fleet.robot("rover").filter(|robot| !robot.online);
    until("offline", is_offline).await;
    let stop = fleet.order("rover", say("stop"));
    assert_eq!(fleet.robot("rover").unwrap().stop, Some(StopOutcome::Sent));
    radio.is_cut.send_replace(false);
    stop.await.unwrap();
    assert_eq!(robot.notes().orders, [("ada".into(), say("stop"))]);
}

#[tokio::test(flavor = "multi_thread")]
async fn json_orders_take_effect_once_and_bad_requests_are_told_why() {
    let home = tempdir().unwrap();
    let robot = Robot::start(home.path(), None).await;
    let session = bare_session(
        json!({ "connect": { "endpoints": [robot.address] } }),
        "client",
    )
    .await;
    let key = find_robot(&session).await;
    let clock = ask_json(&session, &key, "status", json!({})).await["clock"]
        .as_f64()
        .unwrap();
    for _ in 0..3 {
        let answer = ask_json(
            &session,
            &key,
            "chat",
            json!({ "text": "fly", "clock": clock }),
        )
        .await;
        assert_eq!(answer["ok"], true, "{answer}");
    }
    robot.emit("one");
    for (what, request, complaint) in [
        ("chat", json!({ "text": "fly" }), "needs `clock`"),
        ("chat", json!({ "text": "fly", "clock": 1.7e9 }), "too old"),
        ("chat", json!({ "text": "fly", "clock": -1 }), "too old"),
        ("chat", json!({ "txt": "fly" }), "unknown field `txt`"),
        (
            "chat",
            json!({ "text": "x".repeat(MAX_MESSAGE_BYTES) }),
            "the limit is 262144",
        ),
        (
            "order",
            json!({ "order": "land", "clock": clock, "name": "bo" }),
            "json has control",
        ),
        ("evnts", json!({}), "none of"),
    ] {
        let answer = ask_json(&session, &key, what, request).await;
        assert!(
            answer["ok"] == false && answer["error"].as_str().unwrap().contains(complaint),
            "{answer}"
        );
    }
    ask_json(
        &session,
        &key,
        "order",
        json!({ "order": "stop", "name": "bo" }),
    )
    .await;
    assert_eq!(
        robot.notes().orders,
        [("json".into(), say("fly")), ("bo".into(), Order::Stop)]
    );
    let answer = ask_json(&session, &key, "events", json!({ "after": 0.0 })).await;
    assert_eq!(
        answer["events"],
        json!([{ "type": "thought", "text": "one", "t": 0.0 }])
    );

    let postcard = format!("{key}/postcard");
    assert_eq!(
        ask(&session, postcard.clone(), vec![VERSION + 1, 9, 9]).await,
        [VERSION]
    );
    let answer = ask(&session, postcard, vec![VERSION, 255, 255, 255, 255, 15]).await;
    assert!(String::from_utf8_lossy(&answer).contains("malformed"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_robot_of_another_version_is_listed_with_the_reason() {
    let session = bare_session(
        json!({ "listen": { "endpoints": ["tcp/127.0.0.1:0"] } }),
        "peer",
    )
    .await;
    let answer = |query: zenoh::query::Query| {
        query
            .reply(query.key_expr(), vec![VERSION + 1])
            .wait()
            .unwrap()
    };
    let _queryable = session
        .declare_queryable("leo/newer/0000000000000001/**")
        .callback(answer)
        .await
        .unwrap();
    let _token = session
        .liveliness()
        .declare_token("leo/newer/0000000000000001")
        .await
        .unwrap();
    let address = session.info().locators().await[0]
        .to_string()
        .parse()
        .unwrap();
    let home = tempdir().unwrap();
    let fleet = station(home.path(), "ada", None, Some(&address));
    let problem = until("a problem", || fleet.robot("newer")?.problem).await;
    assert_eq!(
        problem,
        Refusal::Version {
            robot: VERSION + 1,
            station: VERSION
        }
        .to_string()
    );
}
