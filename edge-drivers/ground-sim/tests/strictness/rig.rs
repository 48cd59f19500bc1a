//! A simulator, and a client on the other side of its bridge.

use std::time::Duration;

use leo_ground_sim::{GroundRobot, GroundSimError, GroundSimulator};
use leo_ros_bridge::{Bridge, Goal, GoalState, GoalStatus, Subscription};
use leo_ros_msgs::{
    Action, Message,
    action_msgs::GetResultResponse,
    builtin_interfaces::{self, Time},
    decode, encode,
    geometry_msgs::{Twist, TwistStamped, Vector3},
    std_msgs::Header,
    trajectory_msgs::{JointTrajectory, JointTrajectoryPoint},
};
use leo_sim::{Fault, GroundTruth, Options, Truth, World};

pub const EPOCH_S: f64 = 1_700_000_000.0;
pub const ARM_TOPIC: &str = "/arm_controller/joint_trajectory";
pub const GRIPPER_TOPIC: &str = "/gripper_controller/joint_trajectory";
pub const JOINTS: [&str; 6] = [
    "shoulder_pan_joint",
    "shoulder_lift_joint",
    "elbow_joint",
    "forearm_roll_joint",
    "wrist_pitch_joint",
    "wrist_roll_joint",
];

pub struct Rig {
    pub simulator: GroundSimulator,
    pub bridge: Bridge,
}

pub fn options(world: &str) -> Options {
    Options {
        world: World::parse(world, "test").unwrap(),
        ..Options::default()
    }
}

/// A line of a world file.
pub fn object(name: &str, position: [f64; 3], size: [f64; 3]) -> String {
    format!("[[object]]\nname = '{name}'\nposition = {position:?}\nsize = {size:?}\n")
}

pub fn twist([forward, left, yaw]: [f64; 3]) -> Twist {
    let vector = |x, y, z| Vector3 { x, y, z };
    Twist {
        linear: vector(forward, left, 0.0),
        angular: vector(0.0, 0.0, yaw),
    }
}

pub fn point(positions: &[f64], seconds: f64) -> JointTrajectoryPoint {
    JointTrajectoryPoint {
        positions: positions.into(),
        time_from_start: builtin_interfaces::Duration::from_secs_f64(seconds),
        ..JointTrajectoryPoint::default()
    }
}

pub fn trajectory(names: &[&str], points: Vec<JointTrajectoryPoint>) -> JointTrajectory {
    JointTrajectory {
        joint_names: names.iter().map(ToString::to_string).collect(),
        points,
        ..JointTrajectory::default()
    }
}

pub fn heard<M: Message>(subscription: &Subscription) -> Vec<M> {
    let messages = std::iter::from_fn(|| subscription.try_next());
    messages.map(|m| decode(&m.bytes).unwrap()).collect()
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64, within: f64) {
    assert!(
        (value - expected).abs() <= within,
        "{value} is not within {within} of {expected}"
    );
}

impl Rig {
    pub fn start(robot: GroundRobot, options: &Options) -> Result<Self, GroundSimError> {
        let (bridge, session) = Bridge::private();
        let simulator = GroundSimulator::new(robot, options, None, session)?;
        Ok(Self { simulator, bridge })
    }

    pub fn car(world: &str) -> Self {
        Self::start(GroundRobot::Car, &options(world)).unwrap()
    }

    pub fn dog(world: &str) -> Self {
        Self::start(GroundRobot::Dog, &options(world)).unwrap()
    }

    pub fn truth(&self) -> Truth {
        self.simulator.truth()
    }

    pub fn ground(&self) -> GroundTruth {
        self.truth().ground.unwrap()
    }

    pub fn inject(&mut self, fault: Fault) {
        self.simulator.inject(fault).unwrap();
    }

    pub fn wait(&mut self, seconds: f64) {
        let milliseconds = (seconds * 1e3).round() as u64;
        self.simulator
            .step(Duration::from_millis(milliseconds))
            .unwrap();
    }

    pub fn put(&self, topic: &str, message: &impl Message) {
        self.bridge.publisher(topic).unwrap().put(encode(message));
    }

    pub fn listen(&self, topic: &str) -> Subscription {
        self.bridge.subscribe(topic, 10_000).unwrap()
    }

    /// What a topic brings in the next `seconds`.
    pub fn hear<M: Message>(&mut self, topic: &str, seconds: f64) -> Vec<M> {
        let subscription = self.listen(topic);
        self.wait(seconds);
        heard(&subscription)
    }

    pub fn header(&self, age_s: f64) -> Header {
        Header {
            stamp: Time::from_secs_f64(EPOCH_S + self.truth().t - age_s),
            frame_id: String::new(),
        }
    }

    pub fn command(&self, velocity: [f64; 3], age_s: f64) {
        let (header, twist) = (self.header(age_s), twist(velocity));
        self.put("/cmd_vel", &TwistStamped { header, twist });
    }

    /// Repeats a stamped command ten times a second.
    pub fn drive(&mut self, velocity: [f64; 3], seconds: f64) {
        for _ in 0..(seconds * 10.0).round() as u32 {
            self.command(velocity, 0.0);
            self.wait(0.1);
        }
    }

    pub fn move_arm(&mut self, angles_rad: &[f64], seconds: f64) {
        self.put(
            ARM_TOPIC,
            &trajectory(&JOINTS, vec![point(angles_rad, seconds)]),
        );
        self.wait(seconds + 0.1);
    }

    pub fn grip(&mut self, gap_m: f64) {
        let points = vec![point(&[gap_m], 0.7)];
        self.put(GRIPPER_TOPIC, &trajectory(&["gripper_joint"], points));
        self.wait(1.0);
    }

    pub fn send_goal<A: Action>(&self, name: &str, goal: &A::Goal) -> Goal {
        let client = self.bridge.action(name, A::TYPE).unwrap();
        let goal = client
            .send(&encode(goal), Duration::from_secs(600))
            .unwrap();
        goal.poll();
        goal
    }

    pub fn pursue(&mut self, goal: &Goal, seconds: f64) -> GoalState {
        let until_s = self.truth().t + seconds;
        while self.truth().t < until_s
            && matches!(goal.poll(), GoalState::Pending | GoalState::Accepted)
        {
            self.wait(0.04);
        }
        goal.poll()
    }

    pub fn outcome<A: Action>(&mut self, goal: &Goal) -> (GoalStatus, A::Result) {
        match self.pursue(goal, 60.0) {
            GoalState::Ended { status, reply } => {
                let response: GetResultResponse<A::Result> = decode(&reply).unwrap();
                (status, response.result)
            }
            other => panic!("the goal is {other:?}"),
        }
    }
}
