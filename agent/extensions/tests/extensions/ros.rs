//! The bytes are judged by leo-ros-msgs, whose encoder is another crate's.

use std::sync::{Arc, Mutex};

use leo_ros_bridge::{Bridge, CYCLONE_DDS, FAST_DDS, Role, StandIn};
use leo_ros_msgs::sensor_msgs::JointState;
use leo_ros_msgs::{decode, encode};
use zenoh::Wait;

use crate::rig::{Rig, until};

const JOINT_STATE: &str = r#"
type = "sensor_msgs/JointState"
definition = """
std_msgs/Header header  # built in
uint8 UNUSED=3
string[] name
float64[] position [0.5]
float64[] velocity
float64[<=3] effort
"""
"#;

#[tokio::test(flavor = "multi_thread")]
async fn a_message_of_a_type_from_the_file_is_written_and_read() {
    let (bridge, session) = Bridge::private();
    let robot = StandIn::new(&session).unwrap();
    let _announced =
        [(Role::Subscriber, "/pan"), (Role::Publisher, "/cmd_vel")].map(|(role, name)| {
            robot
                .announce(role, name, "sensor_msgs/msg/JointState")
                .unwrap()
        });
    let received = session.declare_subscriber("pan").await.unwrap();
    let text = format!(
        r#"
        [tools.pan]
        description = "Pan."
        parameters = {{ joint = "string", sec = "integer" }}
        [tools.pan.ros]
        topic = "pan"
        message = {{ header.stamp.sec = "{{sec}}", name = ["{{joint}}", "é"], effort = [1, -2.5] }}
        {JOINT_STATE}
        [tools.read]
        description = "Read."
        [tools.read.ros]
        read_topic = "/cmd_vel"
        {JOINT_STATE}
        [tools.mistyped]
        description = "Wrong."
        ros = {{ topic = "/pan", type = "std_msgs/msg/Bool" }}
        "#
    );
    let rig = Rig::new(&text, |host| host.ros = Some(bridge.clone())).await;
    let operator = rig.agent();
    operator.assert_fails("/mistyped", "JointState").await;
    operator
        .assert_fails("/pan joint=a sec=3000000000", "sec must be")
        .await;
    operator.call("/pan joint=head sec=-7.0").await.unwrap();

    let sample = received.recv_async().await.unwrap();
    let mut expected = JointState {
        name: vec!["head".into(), "é".into()],
        position: vec![0.5],
        effort: vec![1.0, -2.5],
        ..JointState::default()
    };
    expected.header.stamp.sec = -7;
    assert_eq!(
        decode::<JointState>(&sample.payload().to_bytes()).unwrap(),
        expected
    );

    let bytes = encode(&expected);
    let json = r#"{"header":{"stamp":{"sec":-7,"nanosec":0},"frame_id":""},"name":["head","é"],"position":[0.5],"velocity":[],"effort":[1.0,-2.5]}"#;
    let misfit = "Failed: the reply does not fit the type's definition.";
    for (length, result) in [
        (bytes.len(), Ok(json.into())),
        (bytes.len() - 1, Err(misfit.into())),
    ] {
        operator.inbox.hear("/read");
        let publish = until(|| session.put("cmd_vel", &bytes[..length]).wait().err());
        tokio::select! {
            read = operator.result() => assert_eq!(read, result),
            error = publish => panic!("{error}"),
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_service_is_called_unless_its_server_is_on_fast_dds() {
    for vendor in [CYCLONE_DDS, FAST_DDS] {
        let (bridge, session) = Bridge::private();
        let robot = StandIn::new(&session).unwrap();
        let announced =
            robot.announce_on(vendor, Role::ServiceServer, "/pump", "std_srvs/srv/SetBool");
        let _announced = announced.unwrap();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        let server = session.declare_queryable("pump").callback(move |query| {
            let request = query.payload().unwrap().to_bytes().into_owned();
            // Big-endian, with `success` as the request's `data`.
            let reply = [0, 0, 0, 0, request[4], 0, 0, 0, 0, 0, 0, 3, b'o', b'k', 0];
            seen.lock().unwrap().push(request);
            query.reply("pump", &reply[..]).wait().unwrap();
        });
        let _server = server.await.unwrap();
        let text = "[tools.pump]\ndescription = 'Pump.'\nparameters.data = 'boolean'\n\
                    ros = { service = '/pump', type = 'std_srvs/srv/SetBool' }";
        let rig = Rig::new(text, |host| host.ros = Some(bridge.clone())).await;
        let operator = rig.agent();
        if vendor == FAST_DDS {
            operator.assert_fails("/pump data=true", "Fast DDS").await;
            assert!(requests.lock().unwrap().is_empty());
        } else {
            let result = operator.call("/pump data=true").await;
            assert_eq!(result, Ok(r#"{"success":true,"message":"ok"}"#.into()));
            operator
                .assert_fails("/pump data=false", "/pump answered")
                .await;
            assert_eq!(
                *requests.lock().unwrap(),
                [[0, 1, 0, 0, 1], [0, 1, 0, 0, 0]]
            );
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_spelling_writes_to_a_topic_of_a_driver_and_bad_types_are_named() {
    let (bridge, _session) = Bridge::private();
    let twist = "type = 'geometry_msgs/Twist'";
    let own = "topic = 'a', type = 'my/Type'";
    for (fields, cause) in [
        (format!("{twist}, topic = '/cmd_vel'"), "a driver owns"),
        (format!("{twist}, topic = 'cmd_vel'"), "a driver owns"),
        (format!("{twist}, topic = '//cmd_vel'"), "not a ROS name"),
        (format!("{twist}, topic = '/cmd_vel/'"), "not a ROS name"),
        (
            format!("{twist}, topic = '/a/../cmd_vel'"),
            "not a ROS name",
        ),
        (format!("{twist}, topic = '/cmd_$*'"), "not a ROS name"),
        (
            "type = 'std_srvs/Empty', service = '/navigate_to_pose/_action/send_goal'".into(),
            "a driver owns",
        ),
        (
            format!("{twist}, topic = 'a', message.linear.w = 1"),
            "no field w",
        ),
        (own.into(), "has no definition"),
        (
            format!("{own}, definition = 'Type again'"),
            "nested more than",
        ),
        (
            format!("{own}, definition = 'uint8[999999999999] a'"),
            "over 256 KiB",
        ),
    ] {
        let text = format!("[tools.x]\ndescription = 'X.'\nros = {{ {fields} }}");
        let rig = Rig::new(&text, |host| host.ros = Some(bridge.clone())).await;
        assert!(rig.problems()[0].contains(cause), "{:?}", rig.problems());
        assert!(!rig.offers("x"));
    }
}
