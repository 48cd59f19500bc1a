//! Against a Zenoh router on loopback that plays a running bridge.

use std::net::TcpListener;
use std::sync::mpsc;
use std::time::Duration;

use leo_ros_bridge::{
    Bridge, BridgeConfig, CYCLONE_DDS, Error, FAST_DDS, GoalState, Role, StandIn,
};
use zenoh::{Session, Wait};

use crate::actions::{Server, Service, TYPE, send};
use crate::{LIMIT, cdr, eventually};

fn free_endpoint() -> String {
    format!(
        "tcp/{}",
        TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
    )
}

fn router(endpoint: &str) -> Session {
    let config = serde_json::json!({
        "mode": "router",
        "listen": { "endpoints": [endpoint] },
        "scouting": { "multicast": { "enabled": false }, "delay": 0 },
    });
    zenoh::open(zenoh::Config::from_json5(&config.to_string()).unwrap())
        .wait()
        .unwrap()
}

fn config(endpoint: &str) -> BridgeConfig {
    BridgeConfig {
        connect: Some(endpoint.into()),
        ..BridgeConfig::default()
    }
}

pub fn connected() -> (Bridge, Session) {
    let endpoint = free_endpoint();
    let session = router(&endpoint);
    (Bridge::open(&config(&endpoint)).unwrap(), session)
}

fn with_action_server() -> (Bridge, Session, Server) {
    let (bridge, session) = connected();
    let server = Server::new(&session, CYCLONE_DDS);
    eventually(|| bridge.check_server("/go", Role::ActionServer).ok());
    (bridge, session, server)
}

#[test]
fn it_finds_a_bridge_that_starts_later_and_again_after_a_restart() {
    let endpoint = free_endpoint();
    let bridge = Bridge::open(&BridgeConfig {
        bridge_namespace: "/bot1".into(),
        ..config(&endpoint)
    })
    .unwrap();
    let odometry = bridge.subscribe("/odom", 1).unwrap();
    for round in 0..2 {
        eventually(|| (!bridge.graph().has_bridge()).then_some(()));
        let cause = bridge.why_missing("/odom", Role::Publisher);
        assert!(
            cause.contains(&format!("no zenoh-bridge-ros2dds answers at {endpoint}")),
            "{cause}"
        );
        let session = router(&endpoint);
        let robot = StandIn::new(&session).unwrap();
        let _topic = robot
            .announce(Role::Publisher, "/bot1/odom", "a/msg/B")
            .unwrap();
        eventually(|| bridge.find("/odom", Role::Publisher, &[]).ok());
        eventually(|| {
            session.put("bot1/odom", cdr(&[round])).wait().unwrap();
            odometry
                .next_within(Duration::from_millis(20))
                .filter(|got| got.bytes == cdr(&[round]))
        });
        let _other = robot
            .announce(Role::Publisher, "/bot2/scan", "a/msg/B")
            .unwrap();
        eventually(|| {
            bridge
                .why_missing("/scan", Role::Publisher)
                .contains("bridge_namespace = \"/bot2\"")
                .then_some(())
        });
        session.close().wait().unwrap();
    }
}

#[test]
fn publishing_outruns_a_stalled_bridge_and_closing_delivers_the_last_message() {
    const COUNT: u32 = 2000;
    let (bridge, session) = connected();
    let (sender, received) = mpsc::sync_channel(0);
    let stall = move |sample: zenoh::sample::Sample| {
        _ = sender.send(sample.payload().to_bytes()[4..8].to_vec())
    };
    let _subscriber = session
        .declare_subscriber("cmd_vel")
        .callback(stall)
        .wait()
        .unwrap();
    let robot = StandIn::new(&session).unwrap();
    let _topic = robot
        .announce(Role::Subscriber, "/cmd_vel", "a/msg/B")
        .unwrap();
    let publisher = bridge.publisher("/cmd_vel").unwrap();
    eventually(|| publisher.has_subscriber().then_some(()));

    // Far more than the sockets hold, while nothing is read.
    for count in 1..=COUNT {
        let mut message = vec![0; 50_000];
        message[4..8].copy_from_slice(&count.to_le_bytes());
        publisher.put(message);
    }
    let closing = std::thread::spawn(move || bridge.close());
    let mut delivered = 1;
    while received.recv_timeout(LIMIT).unwrap() != COUNT.to_le_bytes() {
        delivered += 1;
    }
    assert!(delivered < COUNT);
    closing.join().unwrap();
}

#[test]
fn closing_cancels_a_goal_that_is_not_yet_accepted() {
    let (bridge, _session, server) = with_action_server();
    let _goal = send(&bridge);
    let request = server.await_request(Service::Goal);
    let closing = std::thread::spawn(move || bridge.close());
    server
        .await_request(Service::Cancel)
        .answer(&[2, 0, 0, 0, 0, 0, 0, 0]);
    request.answer(&[1]);
    server.await_request(Service::Cancel).agree_to_cancel();
    closing.join().unwrap();
}

#[test]
fn a_goal_is_cancelled_at_its_deadline() {
    let (bridge, _session, server) = with_action_server();
    let goal = bridge
        .action("/go", TYPE)
        .unwrap()
        .send(&cdr(&[7]), Duration::from_millis(200))
        .unwrap();
    server.await_request(Service::Goal).answer(&[1]);
    server.await_request(Service::Cancel).agree_to_cancel();
    let GoalState::Failed(Error::NoAnswer(text)) = goal.poll() else {
        panic!("{:?}", goal.poll())
    };
    assert!(text.contains("in time"), "{text}");
}

#[test]
fn a_server_that_restarts_unseen_fails_its_goal_and_is_judged_anew() {
    let (bridge, _session, mut server) = with_action_server();
    let failure = |goal: leo_ros_bridge::Goal| {
        eventually(|| match goal.poll() {
            GoalState::Failed(error) => Some(error.to_string()),
            _ => None,
        })
    };
    let goal = send(&bridge);
    server.await_request(Service::Goal).answer(&[1]);
    server.restart(FAST_DDS);
    assert!(failure(goal).contains("restarted"));
    assert!(failure(send(&bridge)).contains("Fast DDS"));
    assert!(server.take(Service::Goal).is_none() && server.take(Service::Cancel).is_none());
}

#[test]
fn a_bad_endpoint_is_named() {
    for endpoint in ["localhost", "127.0.0.1:7447", ""] {
        let Err(Error::Invalid(text)) = Bridge::open(&config(endpoint)) else {
            panic!("{endpoint} was taken")
        };
        assert!(text.contains("ros.connect"));
    }
}

/// Other tests' routers listen in this process, so this one runs again in a process of its own.
#[cfg(target_os = "linux")]
#[test]
fn its_only_socket_is_the_one_it_dialled() {
    const ENDPOINT: &str = "LEO_TEST_BRIDGE_ENDPOINT";
    let sockets = || {
        let files = std::fs::read_dir("/proc/self/fd").unwrap();
        let targets: Vec<_> = files
            .filter_map(|file| std::fs::read_link(file.ok()?.path()).ok())
            .collect();
        ["tcp", "tcp6", "udp", "udp6"].map(|table| {
            let rows =
                std::fs::read_to_string(format!("/proc/self/net/{table}")).unwrap_or_default();
            let inodes = rows.lines().filter_map(|row| row.split_whitespace().nth(9));
            inodes
                .filter(|inode| targets.contains(&format!("socket:[{inode}]").into()))
                .count()
        })
    };
    if let Ok(endpoint) = std::env::var(ENDPOINT) {
        let _private = Bridge::private();
        assert_eq!(sockets(), [0, 0, 0, 0]);
        let bridge = Bridge::open(&config(&endpoint)).unwrap();
        eventually(|| bridge.graph().has_bridge().then_some(()));
        return assert_eq!(sockets(), [1, 0, 0, 0]);
    }
    let endpoint = free_endpoint();
    let session = router(&endpoint);
    let _robot = StandIn::new(&session).unwrap();
    let child = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("its_only_socket_is_the_one_it_dialled")
        .env(ENDPOINT, endpoint)
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&child.stdout);
    assert!(report.contains("1 passed"), "{report}");
}
