//! On a private bridge nothing is awaited: every effect must be there when the call returns.

use leo_ros_bridge::{Bridge, BridgeConfig, Error, Role, StandIn, Subscription};
use zenoh::Wait;
use zenoh_ext::{AdvancedPublisherBuilderExt, CacheConfig};

use crate::cdr;

const TWIST: &str = "geometry_msgs/msg/Twist";

fn drain(subscription: &Subscription) -> Vec<u8> {
    std::iter::from_fn(|| subscription.try_next())
        .map(|message| message.bytes[4])
        .collect()
}

#[test]
fn messages_cross_at_once_both_ways_and_the_newest_are_kept() {
    let (bridge, robot) = Bridge::private();
    let odometry = bridge.subscribe("odom", 3).unwrap();
    for count in 0..10 {
        robot.put("odom", cdr(&[count])).wait().unwrap();
    }
    assert_eq!(drain(&odometry), [7, 8, 9]);

    let commands = robot.declare_subscriber("cmd_vel").wait().unwrap();
    let echo = bridge.subscribe("/cmd_vel", 1).unwrap();
    bridge.publisher("/cmd_vel").unwrap().put(cdr(&[5]));
    let command = commands.try_recv().unwrap().unwrap();
    assert_eq!(command.payload().to_bytes(), cdr(&[5]));
    assert!(echo.try_next().is_none());
}

#[test]
fn latched_history_comes_from_earlier_and_later_publishers() {
    let (bridge, robot) = Bridge::private();
    let latch = |value| {
        let publisher = robot
            .declare_publisher("tf_static")
            .cache(CacheConfig::default());
        let publisher = publisher.publisher_detection().wait().unwrap();
        publisher.put(cdr(&[value])).wait().unwrap();
        publisher
    };
    let _earlier = [latch(1), latch(2)];
    let transforms = bridge.subscribe_latched("/tf_static").unwrap();
    assert_eq!(drain(&transforms), [1, 2]);
    let _later = latch(3);
    robot.put("tf_static", cdr(&[4])).wait().unwrap();
    assert_eq!(drain(&transforms), [3, 4]);
}

#[test]
fn the_graph_follows_the_tokens() {
    let (bridge, robot) = Bridge::private();
    let before = bridge.graph();
    let token = "@/a1/@ros2_lv/MS/base§cmd_vel/geometry_msgs§msg§Twist/:1::0,10";
    let token = robot.liveliness().declare_token(token).wait().unwrap();
    let during = bridge.graph();
    assert_eq!(
        during.type_of("base/cmd_vel", Role::Subscriber),
        Some(TWIST)
    );
    assert_eq!(during.type_of("/base/cmd_vel", Role::Publisher), None);
    drop(token);
    let after = bridge.graph();
    assert_eq!(after.endpoints().count(), 0);
    assert!(before.version < during.version && during.version < after.version);
}

#[test]
fn asking_for_a_bare_topic_adds_nothing_to_the_graph() {
    let (bridge, robot) = Bridge::private();
    let tokens = robot
        .liveliness()
        .declare_subscriber("@/*/@ros2_lv/**")
        .wait()
        .unwrap();
    let _state = bridge
        .subscribe_to_bare_dds("/lf/state", "unitree_go/msg/State", 1)
        .unwrap();
    let token = tokens.try_recv().unwrap().unwrap();
    assert!(
        token
            .key_expr()
            .ends_with("/MS/lf§state/unitree_go§msg§State/:0:0:0,5")
    );
    assert!(!bridge.graph().has_bridge());
}

#[test]
fn a_missing_topic_is_explained() {
    let (bridge, robot) = Bridge::private();
    let robot = StandIn::new(&robot).unwrap();
    let _topics = [
        robot
            .announce(Role::Subscriber, "/tb3/cmd_vel", TWIST)
            .unwrap(),
        robot
            .announce(Role::Publisher, "/scan", "sensor_msgs/msg/LaserScan")
            .unwrap(),
    ];
    for (name, role, cause) in [
        ("/cmd_vel", Role::Subscriber, "did you mean /tb3/cmd_vel?"),
        ("/sacn", Role::Publisher, "did you mean /scan?"),
        ("/scan", Role::Subscriber, "only a publisher"),
        ("/odom", Role::Publisher, "other nodes are there"),
    ] {
        let text = bridge.why_missing(name, role);
        assert!(text.contains(cause), "{text}");
    }
    assert_eq!(
        bridge
            .find("/tb3/cmd_vel", Role::Subscriber, &["a/msg/B", TWIST])
            .unwrap(),
        TWIST
    );
    let wrong = bridge.find("/scan", Role::Publisher, &[TWIST]).unwrap_err();
    assert!(
        wrong
            .to_string()
            .contains("has the type sensor_msgs/msg/LaserScan")
    );
}

#[test]
fn only_ros_names_become_keys() {
    let (bridge, _robot) = Bridge::private();
    let long = "a".repeat(248);
    for name in [
        "", "/", "/**", "a//b", "/a/", "a b", "@/x", "/3d", "~/cmd", "é", "a?b", &long,
    ] {
        assert!(
            matches!(bridge.publisher(name), Err(Error::Invalid(_))),
            "{name}"
        );
    }
    for namespace in ["tb3", "/tb3", "/tb3/"] {
        let config = BridgeConfig {
            namespace: namespace.into(),
            ..BridgeConfig::default()
        };
        assert_eq!(config.resolve("cmd_vel").unwrap(), "/tb3/cmd_vel");
        assert_eq!(config.resolve("/tf").unwrap(), "/tf");
    }
}

#[test]
fn the_report_has_rates_only_for_topics_in_use() {
    let (bridge, session) = Bridge::private();
    let robot = StandIn::new(&session).unwrap();
    let _topics = ["/a", "/b"].map(|name| robot.announce(Role::Publisher, name, TWIST).unwrap());
    let _used = ["/a", "/c"].map(|name| bridge.subscribe(name, 1).unwrap());
    for _ in 0..3 {
        session.put("a", cdr(&[0])).wait().unwrap();
    }
    let [a, b, c] = &bridge.topics()[..] else {
        panic!("{:?}", bridge.topics())
    };
    assert!(a.rate_hz.unwrap() > 0.0 && a.age.is_some() && a.ros_type.is_some());
    assert_eq!((b.rate_hz, b.age), (None, None));
    assert_eq!((c.rate_hz, c.age, &c.ros_type), (Some(0.0), None, &None));
}

#[test]
fn it_works_inside_a_tokio_runtime() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async {
        let (bridge, robot) = Bridge::private();
        let odometry = bridge.subscribe_latched("/odom").unwrap();
        robot.put("odom", cdr(&[1])).await.unwrap();
        assert_eq!(drain(&odometry), [1]);
    });
}
