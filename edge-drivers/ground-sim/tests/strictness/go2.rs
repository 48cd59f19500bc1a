//! The dog.

use leo_ros_bridge::Role;
use leo_ros_msgs::{
    Message,
    unitree_api::{Request, Response},
    unitree_go::SportModeState,
};

use crate::rig::{Rig, assert_near, heard, twist};

const BALANCE_STAND: i64 = 1002;
const STOP_MOVE: i64 = 1003;
const STAND_UP: i64 = 1004;
const STAND_DOWN: i64 = 1005;
const MOVE: i64 = 1008;

fn ask(rig: &mut Rig, api: i64, parameter: &str, then_wait_s: f64) {
    let mut request = Request::default();
    request.header.identity.api_id = api;
    request.parameter = parameter.to_owned();
    rig.put("/api/sport/request", &request);
    rig.wait(then_wait_s);
}

fn walk(rig: &mut Rig, [x, y, z]: [f64; 3], seconds: u32) {
    for _ in 0..seconds * 2 {
        ask(rig, MOVE, &format!(r#"{{"x":{x},"y":{y},"z":{z}}}"#), 0.5);
    }
}

fn standing(world: &str) -> Rig {
    let mut rig = Rig::dog(world);
    ask(&mut rig, STAND_UP, "", 2.0);
    ask(&mut rig, BALANCE_STAND, "", 0.1);
    rig
}

#[test]
fn it_walks_only_after_standing_up_and_balancing() {
    let mut rig = Rig::dog("");
    let states = rig.listen("/sportmodestate");
    let responses = rig.listen("/api/sport/response");
    for (api, posture) in [(BALANCE_STAND, "lying"), (STAND_UP, "locked")] {
        ask(&mut rig, api, "", 0.5);
        // Too early: it is lying, or still on its way up.
        ask(&mut rig, BALANCE_STAND, "", 1.5);
        walk(&mut rig, [0.5, 0.0, 0.0], 1);
        assert_eq!((rig.ground().posture, rig.truth().x), (posture, 0.0));
    }
    ask(&mut rig, BALANCE_STAND, "", 0.1);
    walk(&mut rig, [0.5, 0.0, 0.0], 2);
    assert_near(rig.truth().x, 0.9, 0.05);
    ask(&mut rig, STAND_DOWN, "", 2.0);
    let states: Vec<SportModeState> = heard(&states);
    assert!(states.iter().all(|state| state.error_code == 1002));
    let mut modes: Vec<_> = states.iter().map(|state| state.mode).collect();
    modes.dedup();
    assert_eq!(modes, [5, 6, 1, 3, 5]);
    let responses: Vec<Response> = heard(&responses);
    assert!(!responses.is_empty() && responses.iter().all(|r| r.header.status.code == 0));
}

#[test]
fn a_move_lapses_after_a_second_or_is_stopped() {
    for (stops, metres) in [(false, 0.4), (true, 0.16)] {
        let mut rig = standing("");
        ask(&mut rig, MOVE, r#"{"x":0.4,"y":0,"z":0}"#, 0.4);
        if stops {
            ask(&mut rig, STOP_MOVE, "", 0.0);
        }
        rig.wait(3.0);
        assert_near(rig.truth().x, metres, 0.02);
        assert_eq!(rig.truth().speed_m_s, 0.0);
    }
}

#[test]
fn it_steps_sideways_and_sways_as_it_does() {
    let mut rig = standing("");
    let states = rig.listen("/lf/sportmodestate");
    walk(&mut rig, [0.0, 0.3, 0.0], 2);
    let truth = rig.truth();
    assert_near(truth.y, 0.55, 0.04);
    assert_near(truth.x, 0.0, 0.02);
    let states: Vec<SportModeState> = heard(&states);
    assert_near(states[19].position[1].into(), truth.y, 0.03);
    assert!(states.iter().any(|state| state.imu_state.rpy[0] > 0.015));
}

#[test]
fn a_very_slow_move_starts_no_step() {
    let mut rig = standing("");
    walk(&mut rig, [0.025, 0.0, 0.04], 3);
    assert_eq!([rig.truth().x, rig.truth().yaw], [0.0; 2]);
}

#[test]
fn a_bad_request_is_answered_with_its_code() {
    let mut rig = standing("");
    let responses = rig.listen("/api/sport/response");
    ask(&mut rig, MOVE, r#"{"vx":0.5}"#, 0.1);
    ask(&mut rig, 4242, "", 0.1);
    let code = |response: &Response| response.header.status.code;
    assert_eq!(
        heard(&responses).iter().map(code).collect::<Vec<_>>(),
        [3204, 3203]
    );
}

#[test]
fn its_state_is_in_no_graph_and_its_mode_may_never_change() {
    let mut rig = standing("ground.constant_mode = true");
    let found = rig
        .bridge
        .find("/sportmodestate", Role::Publisher, &[SportModeState::TYPE]);
    assert!(found.is_err());
    let state: SportModeState = rig.hear("/sportmodestate", 0.02).remove(0);
    assert_eq!((state.mode, state.body_height), (0, 0.32));
}

#[test]
fn another_quadruped_takes_a_plain_twist() {
    let mut rig = Rig::dog("ground.quadruped = 'cmd_vel'");
    rig.put("/cmd_vel", &twist([0.0, -0.3, 0.0]));
    rig.wait(2.0);
    assert_near(rig.truth().y, -0.15, 0.02);
}
