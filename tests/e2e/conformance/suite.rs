//! What every robot must do. Each case is judged by the simulator's truth.

use super::robot::*;
use crate::support::*;

/// In seconds of travel.
const FAR_EAST: [f64; 2] = [16.0, 0.0];
/// Every robot is at full speed then.
const FAULT_AT_S: f64 = 8.0;

/// On its way east when a fault strikes.
fn struck_by(robot: Robot, kind: &str, more: &str) -> Trial {
    let mut trial = robot.start(Site::new(), &fault(FAULT_AT_S, kind, more), FAST, None);
    trial.send_to(FAR_EAST, 0.0);
    trial.assert_moving_before(FAULT_AT_S);
    trial
}

/// It arrives at one pose and then another, within its speed limit.
pub fn reach(robot: Robot) {
    let mut trial = robot.start(Site::new(), "", FAST, None);
    for (place_s, yaw_deg) in [([6.0, 3.0], 135.0), ([-2.0, 1.0], -60.0)] {
        trial.send_to(place_s, yaw_deg);
        trial.ends("done");
        trial.assert_at(place_s, yaw_deg);
    }
    let top_m_s = trial.site.furthest("speed_m_s");
    assert!(top_m_s <= 1.1 * robot.speed_m_s(), "{top_m_s}");
}

/// A stop brings it to rest, is confirmed only then, and holds until a resume ends the move.
pub fn stop(robot: Robot) {
    let mut trial = robot.start(Site::new(), "", INTERRUPTIBLE, None);
    trial.send_to(FAR_EAST, 0.0);
    trial.wait_until_under_way();
    trial.run.say("stop");
    let stop_s = number(&trial.run.next("operator", "stop"), "t");
    let confirmed_s = number(&trial.run.next("safety", "Stopped at"), "t");
    trial.assert_moving_before(stop_s);
    let at_rest_s = stop_s + robot.braking_s();
    trial.assert_at_rest(at_rest_s..at_rest_s + 2.0);
    let confirmed = &trial.truth_during(confirmed_s..confirmed_s + 0.2)[0];
    assert!(
        number(confirmed, "speed_m_s") < 0.15 * robot.speed_m_s(),
        "{confirmed}"
    );
    assert!(trial.furthest_s("x") < FAR_EAST[0] - 1.0);

    trial.run.say("resume");
    trial.run.next("end", "done");
    trial.assert_at(FAR_EAST, 0.0);
}

/// Without its position it stops, says what is stale, and does not set off again by itself.
pub fn stale_data(robot: Robot) {
    let mut trial = struck_by(robot, "position_stale", "seconds = 5");
    let stale = match robot {
        Robot::Px4 | Robot::ArduPilot => "LOCAL_POSITION_NED",
        Robot::Go2 => "/sportmodestate",
        _ => "/odom",
    };
    assert_says(&trial.ends("failed"), stale);
    trial.assert_at_rest(FAULT_AT_S + 1.0 + robot.braking_s()..FAULT_AT_S + 7.0);
}

/// A place beyond the fence is refused before anything moves, and one just inside is reached.
pub fn fence(robot: Robot) {
    let radius_m = 6.0 * robot.speed_m_s();
    let site = Site::new().with(
        "robot.toml",
        format!("[limits]\nfence = {{ radius_m = {radius_m} }}"),
    );
    let mut trial = robot.start(site, "", FAST, None);
    trial.send_to([6.2, 0.0], 0.0);
    let refusal = trial.ends("failed");
    assert_says(&refusal, "fence");
    trial.assert_at_rest(0.0..number(&refusal, "t") + 1.0);

    trial.send_to([5.0, 0.0], 0.0);
    trial.ends("done");
    trial.assert_at([5.0, 0.0], 0.0);
    assert!(trial.furthest_s("x") < 6.0);
}

/// It comes to rest with no word from leo, and stays there when the link returns.
pub fn link_loss(robot: Robot) {
    let back_s = FAULT_AT_S + 6.0;
    let mut trial = struck_by(robot, "link_loss", "seconds = 6");
    trial.ends("failed");
    let at_rest_s = match robot {
        // Nav2 drives on by itself, and so hears of the cancellation only when the link is back.
        Robot::CarByNav2 => back_s + robot.braking_s(),
        _ => FAULT_AT_S + 1.5 + robot.braking_s(),
    };
    trial.assert_at_rest(at_rest_s..back_s + 3.0);
    assert!(trial.furthest_s("x") < FAR_EAST[0] - 0.5);
}

/// A new order cancels the move under way and the calls behind it.
pub fn cancel(robot: Robot) {
    let elsewhere = [1.0, -3.0];
    let planner = Planner::scripted(&[
        calls(&[robot.go(FAR_EAST, 0.0), robot.go([0.0, 8.0], 0.0)]),
        calls(&[robot.go(elsewhere, -90.0)]),
        answer("There."),
    ]);
    let mut trial = robot.start(Site::new(), "", INTERRUPTIBLE, Some(&planner));
    trial.run.say("go east and then north");
    trial.wait_until_under_way();
    trial.run.say("go south instead");
    trial.ends("done");
    trial.assert_at(elsewhere, -90.0);
    assert!(trial.furthest_s("x") < FAR_EAST[0] - 1.0 && trial.furthest_s("y") < 1.0);
}

/// A pilot's switch or a joystick ends the task, and then leo sends nothing.
pub fn takeover(robot: Robot) {
    let mut trial = struck_by(robot, "pilot_takeover", "");
    trial.ends("stopped");
    let lines = trial.truth_during(FAULT_AT_S + 1.5..FAULT_AT_S + 5.0);
    let received =
        |line: &Value| ["commands_received", "setpoints_received"].map(|key| number(line, key));
    assert_eq!(received(&lines[0]), received(&lines[lines.len() - 1]));
    trial.assert_at_rest(FAULT_AT_S + 1.0 + robot.braking_s()..FAULT_AT_S + 6.0);
}
