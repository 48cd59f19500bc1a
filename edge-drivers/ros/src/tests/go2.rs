use leo_ros_msgs::unitree_api::{Request, Response};
use leo_ros_msgs::unitree_go::{LowState, SportModeState, WirelessController};

use super::rig::*;
use crate::GroundDriver;

const BALANCE_STAND: i64 = 1002;
const STOP_MOVE: i64 = 1003;
const STAND_UP: i64 = 1004;
const STAND_DOWN: i64 = 1005;
const MOVE: i64 = 1008;
const LYING_M: f32 = 0.07;
const STANDING_M: f32 = 0.32;

/// A Go2 as its owners report it: error_code 1002 throughout, and deaf to Move until a
/// BalanceStand that comes once it is up.
struct Dog {
    ros: Ros,
    driver: GroundDriver,
    requests: Inbox<Request>,
    heard: Vec<Request>,
    state: SportModeState,
    constant_mode: Option<u8>,
    wanted_height_m: f32,
    is_locked: bool,
    refusal: i32,
}

impl Dog {
    fn new(height_m: f32, constant_mode: Option<u8>) -> Self {
        let mut ros = Ros::new();
        Self {
            requests: ros.subscribe("/api/sport/request"),
            driver: ros.driver("robot = 'dog'\ndrive = 'go2'", None),
            ros,
            heard: Vec::new(),
            state: SportModeState {
                error_code: 1002,
                body_height: height_m,
                ..Default::default()
            },
            constant_mode,
            wanted_height_m: height_m,
            is_locked: true,
            refusal: 0,
        }
    }

    fn obey(&mut self, request: Request) {
        let mut response = Response::default();
        (response.header.identity, response.header.status.code) =
            (request.header.identity, self.refusal);
        self.ros.put("/api/sport/response", encode(&response));
        match request.header.identity.api_id {
            _ if self.refusal != 0 => {}
            STAND_UP => (self.wanted_height_m, self.is_locked) = (STANDING_M, true),
            STAND_DOWN => (self.wanted_height_m, self.is_locked) = (LYING_M, true),
            BALANCE_STAND => self.is_locked &= self.state.body_height < STANDING_M - 0.001,
            MOVE if !self.is_locked => {
                let velocity: serde_json::Value = serde_json::from_str(&request.parameter).unwrap();
                self.state.position[0] +=
                    velocity["x"].as_f64().unwrap() as f32 * TICK.as_secs_f32();
            }
            MOVE | STOP_MOVE => {}
            other => panic!("{other} must never be sent"),
        }
        self.heard.push(request);
    }

    /// Until `seconds` have passed, or it fails.
    fn hold(&mut self, seconds: f64, intent: BaseIntent) -> Progress {
        let mut progress = Progress::Working;
        for _ in 0..(seconds / TICK.as_secs_f64()).round() as usize {
            let state = &mut self.state;
            state.body_height += (self.wanted_height_m - state.body_height).clamp(-0.007, 0.007);
            let mode = if state.body_height < 0.1 {
                5
            } else if self.is_locked {
                6
            } else {
                1
            };
            state.mode = self.constant_mode.unwrap_or(mode);
            self.ros.tick(&mut self.driver, |ros| {
                state.stamp = ros.header("", 0.0).stamp;
                ros.put("/sportmodestate", encode(state));
            });
            progress = self.ros.order(&mut self.driver, intent);
            self.requests
                .take()
                .into_iter()
                .for_each(|request| self.obey(request));
            if matches!(progress, Progress::Failed(_)) {
                break;
            }
        }
        progress
    }

    /// What it has been asked since the last call, without repeats.
    fn asked(&mut self) -> Vec<i64> {
        let mut ids: Vec<_> = self
            .heard
            .drain(..)
            .map(|request| request.header.identity.api_id)
            .collect();
        ids.dedup();
        ids
    }

    fn posture(&self) -> Option<Posture> {
        self.driver.telemetry().ground.posture
    }
}

#[test]
fn it_gets_up_balances_walks_stops_and_lies_down_whether_or_not_its_mode_changes() {
    for constant_mode in [None, Some(0)] {
        let mut dog = Dog::new(LYING_M, constant_mode);
        assert_eq!(dog.hold(2.0, STOP), Progress::Confirmed);
        assert_eq!(
            (dog.asked(), dog.posture()),
            (vec![STOP_MOVE], Some(Posture::Lying))
        );

        assert_eq!(dog.hold(1.0, BaseIntent::Stand), Progress::Working);
        assert_eq!(dog.hold(3.0, BaseIntent::Stand), Progress::Confirmed);
        assert!(dog.asked() == [STAND_UP, BALANCE_STAND] && !dog.is_locked);

        assert_eq!(dog.hold(2.0, forward(0.5)), Progress::Confirmed);
        assert_eq!((dog.heard.len(), dog.asked()), (50, vec![MOVE]));
        let fix = dog.driver.telemetry().fix.unwrap();
        assert!(
            (fix.pose.position.x - 1.0).abs() < 0.03 && (fix.velocity_m_s.x - 0.5).abs() < 0.01
        );

        dog.hold(0.04, STOP);
        assert_eq!(dog.asked(), [STOP_MOVE]);
        assert_eq!(dog.hold(4.0, BaseIntent::LieDown), Progress::Confirmed);
        assert_eq!(dog.asked().last(), Some(&STAND_DOWN));
    }
}

#[test]
fn a_move_has_the_sport_apis_keys_and_units() {
    let mut dog = Dog::new(STANDING_M, Some(1));
    let velocity = Velocity {
        forward_m_s: 0.25,
        left_m_s: -0.1,
        yaw_deg_s: 45.0,
    };
    dog.hold(0.04, BaseIntent::Velocity(velocity));
    assert_eq!(
        dog.heard.last().unwrap().parameter,
        r#"{"x":0.2500,"y":-0.1000,"z":0.7854}"#
    );
    assert_eq!(dog.asked(), [BALANCE_STAND, MOVE]);
}

#[test]
fn a_move_that_is_ignored_brings_another_balance_stand() {
    let mut dog = Dog::new(STANDING_M, Some(0));
    dog.hold(4.0, BaseIntent::Stand);
    dog.hold(2.0, forward(0.5));
    dog.is_locked = true;
    dog.asked();
    dog.hold(3.0, forward(0.5));
    assert!(dog.asked() == [MOVE, BALANCE_STAND, MOVE] && !dog.is_locked);
}

#[test]
fn a_refusal_is_told_once_and_named_when_standing_fails() {
    let mut dog = Dog::new(LYING_M, None);
    dog.refusal = 3203;
    assert_says(
        failure(dog.hold(20.0, BaseIntent::Stand)),
        &["StandUp", "3203", "mode 5"],
    );
    assert_says(dog.driver.next_notice(), &["3203"]);
    assert_eq!(dog.driver.next_notice(), None);
}

#[test]
fn its_charge_comes_from_its_low_state() {
    let (mut dog, mut state) = (Dog::new(LYING_M, None), LowState::default());
    state.bms_state.soc = 63;
    dog.ros.put("/lf/lowstate", encode(&state));
    dog.hold(1.0, BaseIntent::Silent);
    assert_eq!(dog.driver.telemetry().battery_percent, Some(63.0));
}

#[test]
fn a_dog_on_its_side_is_not_driven() {
    let mut dog = Dog::new(LYING_M, None);
    dog.state.imu_state.rpy[0] = 1.6;
    assert_says(failure(dog.hold(1.0, forward(0.3))), &["fallen"]);
    assert!(dog.asked().is_empty());
}

#[test]
fn its_remote_takes_over_with_one_stop_move() {
    let mut dog = Dog::new(STANDING_M, None);
    dog.hold(2.0, forward(0.3));
    dog.asked();
    let remote = WirelessController {
        ly: 0.5,
        ..Default::default()
    };
    dog.ros.put("/wirelesscontroller", encode(&remote));
    assert_says(failure(dog.hold(1.0, forward(0.3))), &["remote control"]);
    dog.hold(3.0, STOP);
    assert_eq!((dog.heard.len(), dog.asked()), (1, vec![STOP_MOVE]));
}

#[test]
fn a_velocity_never_stands_it_up() {
    let mut dog = Dog::new(LYING_M, None);
    assert!(matches!(dog.hold(2.0, forward(0.5)), Progress::Failed(_)));
    assert!(dog.asked().is_empty());
}
