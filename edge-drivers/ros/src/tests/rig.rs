use std::any::Any;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use glam::{DQuat, DVec2, DVec3};
pub use leo_robot::ground::{ArmIntent, BaseIntent, GroundIntent, Posture, Velocity};
pub use leo_robot::{Driver, Pose, Progress, RobotTime, Telemetry};
use leo_ros_bridge::{Announcement, Bridge, StandIn};
pub use leo_ros_bridge::{CYCLONE_DDS, FAST_DDS, Role};
use leo_ros_msgs::builtin_interfaces::Time;
pub use leo_ros_msgs::geometry_msgs::{Quaternion, TransformStamped, Twist, TwistStamped};
pub use leo_ros_msgs::nav_msgs::Odometry;
pub use leo_ros_msgs::std_msgs::{Bool, Header};
pub use leo_ros_msgs::tf2_msgs::TFMessage;
pub use leo_ros_msgs::{Action, Message, decode, encode};
use zenoh::query::Query;
use zenoh::{Session, Wait};
use zenoh_ext::{AdvancedPublisherBuilderExt, CacheConfig};

use crate::{GroundDriver, RosConfig};

pub const TICK: Duration = Duration::from_millis(40);
pub const CAR: &str = "robot = 'car'\n";
pub const STOP: BaseIntent = forward(0.0);

pub const fn forward(forward_m_s: f64) -> BaseIntent {
    BaseIntent::Velocity(Velocity {
        forward_m_s,
        left_m_s: 0.0,
        yaw_deg_s: 0.0,
    })
}

pub fn quaternion(DQuat { x, y, z, w }: DQuat) -> Quaternion {
    Quaternion { x, y, z, w }
}

pub fn yaw(deg: f64) -> DQuat {
    DQuat::from_rotation_z(deg.to_radians())
}

pub fn link(parent: &str, child: &str, [x, y, z]: [f64; 3], turn: DQuat) -> TFMessage {
    let mut link = TransformStamped {
        child_frame_id: child.into(),
        ..Default::default()
    };
    link.header.frame_id = parent.into();
    link.transform.translation = leo_ros_msgs::geometry_msgs::Vector3 { x, y, z };
    link.transform.rotation = quaternion(turn);
    TFMessage {
        transforms: vec![link],
    }
}

#[track_caller]
pub fn assert_says(text: Option<impl AsRef<str>>, words: &[&str]) {
    let text = text.expect("there is no fault");
    let text = text.as_ref();
    assert!(words.iter().all(|word| text.contains(word)), "{text}");
}

pub fn failure(progress: Progress) -> Option<String> {
    match progress {
        Progress::Failed(cause) => Some(cause),
        _ => None,
    }
}

/// What has arrived and has not been taken yet.
pub struct Inbox<T>(Arc<Mutex<Vec<T>>>);

impl<T> Inbox<T> {
    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

pub struct ActionServer {
    pub goals: Inbox<Query>,
    pub results: Inbox<Query>,
    pub cancels: Inbox<Query>,
}

pub fn request<M: Message>(query: &Query) -> M {
    decode(&query.payload().unwrap().to_bytes()).unwrap()
}

pub fn reply(query: Query, message: &impl Message) {
    query
        .reply(query.key_expr().clone(), encode(message))
        .wait()
        .unwrap();
}

/// The ROS side.
pub struct Ros {
    kept: Vec<Box<dyn Any>>,
    pub announced: Vec<(String, Announcement)>,
    stand_in: StandIn,
    session: Session,
    pub bridge: Bridge,
    pub now: RobotTime,
    /// What the robot's clock read when ours read zero.
    pub date_s: f64,
}

impl Ros {
    pub fn new() -> Self {
        let (bridge, session) = Bridge::private();
        Self {
            kept: Vec::new(),
            announced: Vec::new(),
            stand_in: StandIn::new(&session).unwrap(),
            session,
            bridge,
            now: Duration::from_secs(100),
            date_s: 1.7e9,
        }
    }

    pub fn announce(&mut self, vendor: &str, role: Role, name: &str, ros_type: &str) {
        let announcement = self.stand_in.announce_on(vendor, role, name, ros_type);
        self.announced.push((name.into(), announcement.unwrap()));
    }

    pub fn withdraw(&mut self, name: &str) {
        self.announced.retain(|(announced, _)| announced != name);
    }

    pub fn advertise<M: Message>(&mut self, topic: &str) {
        if !self.announced.iter().any(|(name, _)| name == topic) {
            self.announce(CYCLONE_DDS, Role::Publisher, topic, M::TYPE);
        }
    }

    pub fn publish<M: Message>(&mut self, topic: &str, message: &M) {
        self.advertise::<M>(topic);
        self.put(topic, encode(message));
    }

    pub fn put(&self, topic: &str, bytes: Vec<u8>) {
        self.session.put(&topic[1..], bytes).wait().unwrap();
    }

    /// From a publisher of its own, which keeps it for those who come later.
    pub fn latch<M: Message>(&mut self, topic: &str, message: &M) {
        self.advertise::<M>(topic);
        let publisher = self.session.declare_publisher(topic[1..].to_owned());
        let publisher = publisher
            .cache(CacheConfig::default())
            .publisher_detection()
            .wait()
            .unwrap();
        publisher.put(encode(message)).wait().unwrap();
        self.kept.push(Box::new(publisher));
    }

    pub fn subscribe<M: Message>(&mut self, topic: &str) -> Inbox<M> {
        self.announce(CYCLONE_DDS, Role::Subscriber, topic, M::TYPE);
        let inbox = Arc::<Mutex<Vec<M>>>::default();
        let filled = inbox.clone();
        let subscriber = self
            .session
            .declare_subscriber(&topic[1..])
            .callback(move |sample| {
                let bytes = sample.payload().to_bytes();
                let message = decode(&bytes).unwrap();
                assert_eq!(encode(&message), *bytes, "it is another type");
                filled.lock().unwrap().push(message);
            });
        self.kept.push(Box::new(subscriber.wait().unwrap()));
        Inbox(inbox)
    }

    pub fn serve<A: Action>(&mut self, vendor: &str, name: &str) -> ActionServer {
        self.announce(vendor, Role::ActionServer, name, A::TYPE);
        let [goals, results, cancels] = ["send_goal", "get_result", "cancel_goal"].map(|service| {
            let inbox = Arc::<Mutex<Vec<Query>>>::default();
            let filled = inbox.clone();
            let queryable = self
                .session
                .declare_queryable(format!("{}/_action/{service}", &name[1..]));
            let queryable = queryable.callback(move |query| filled.lock().unwrap().push(query));
            self.kept.push(Box::new(queryable.wait().unwrap()));
            Inbox(inbox)
        });
        ActionServer {
            goals,
            results,
            cancels,
        }
    }

    pub fn header(&self, frame: &str, age_s: f64) -> Header {
        Header {
            stamp: Time::from_secs_f64(self.date_s + self.now.as_secs_f64() - age_s),
            frame_id: frame.into(),
        }
    }

    pub fn odometry(&self, x: f64, y: f64, yaw_deg: f64) -> Odometry {
        let mut odometry = Odometry {
            header: self.header("odom", 0.0),
            child_frame_id: "base_link".into(),
            ..Odometry::default()
        };
        let pose = &mut odometry.pose.pose;
        (pose.position.x, pose.position.y, pose.orientation) = (x, y, quaternion(yaw(yaw_deg)));
        odometry
    }

    pub fn stand_at(&mut self, x: f64, y: f64, yaw_deg: f64) {
        self.publish("/odom", &self.odometry(x, y, yaw_deg));
    }

    pub fn driver(&self, table: &str, joints: Option<&[&str]>) -> GroundDriver {
        let config: RosConfig = toml::from_str(table).unwrap();
        let names = joints.map(|names| names.iter().map(|&name| name.into()).collect());
        GroundDriver::new(self.bridge.clone(), &config, names).unwrap()
    }

    /// Lets a tick pass, in which the robot does `act`.
    pub fn tick(&mut self, driver: &mut GroundDriver, act: impl FnOnce(&mut Self)) -> Telemetry {
        self.now += TICK;
        act(self);
        driver.poll(self.now);
        driver.telemetry()
    }

    pub fn pass(
        &mut self,
        driver: &mut GroundDriver,
        seconds: f64,
        mut act: impl FnMut(&mut Self),
    ) -> Telemetry {
        let ticks = (seconds / TICK.as_secs_f64()).round() as usize;
        (0..ticks)
            .map(|_| self.tick(driver, &mut act))
            .fold(Telemetry::default(), |_, last| last)
    }

    pub fn order(&self, driver: &mut GroundDriver, base: BaseIntent) -> Progress {
        driver.pursue(
            self.now,
            GroundIntent {
                base,
                arm: ArmIntent::Silent,
            },
        )
    }
}

pub fn at_the_origin(ros: &mut Ros) {
    ros.stand_at(0.0, 0.0, 0.0);
}
