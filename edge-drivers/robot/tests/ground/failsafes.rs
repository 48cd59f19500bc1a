//! Stopping, and what makes it stop.

use leo_robot::gate::Chassis;
use leo_robot::ground::{BaseIntent, Posture, Velocity};
use leo_robot::{Body, Failure, Limits, Motion, Signal, StopState};

use crate::floor::*;

fn under_way() -> Floor {
    let mut floor = Floor::among(&[]);
    floor.world().telemetry.battery_percent = Some(80.0);
    floor.set_off(to(20.0, 0.0, 0.0), 6.0);
    floor
}

#[test]
fn a_stop_sends_zero_at_once_is_confirmed_by_odometry_and_holds() {
    let mut floor = under_way();
    floor.signal(Signal::Stop);
    assert!(floor.is_told_to_stand_still());
    assert_eq!(floor.status().stop, Some(StopState::Stopping));
    assert!(matches!(floor.finish(), Err(Failure::Interrupted { .. })));
    floor.wait(1.0);
    assert_eq!(floor.status().stop, Some(StopState::Confirmed));
    assert_fails(floor.perform(Motion::ReturnHome), "stopped the robot");
}

#[test]
fn a_stop_sends_zero_even_when_leo_was_not_driving() {
    let mut floor = Floor::among(&[]);
    floor.signal(Signal::Stop);
    assert!(floor.is_told_to_stand_still());
}

#[test]
fn a_stop_that_odometry_cannot_show_is_not_confirmed_and_zeros_go_on() {
    let mut floor = under_way();
    floor.world().has_odometry = false;
    floor.signal(Signal::Stop);
    floor.wait(30.0);
    floor.assert_said("NOT confirmed: /odom is stale");
    assert_eq!(floor.status().stop, Some(StopState::Unconfirmed));
    assert!(floor.is_told_to_stand_still() && floor.status().may_exit);
}

#[test]
fn stale_odometry_stops_the_base_and_is_named() {
    let mut floor = under_way();
    floor.world().has_odometry = false;
    floor.wait(0.44);
    assert!(floor.is_told_to_stand_still());
    assert_fails(floor.finish(), "/odom is stale");
}

#[test]
fn a_late_scan_pauses_the_base_and_a_lost_one_ends_the_task() {
    let mut floor = under_way();
    floor.world().has_scans = false;
    floor.wait(0.56);
    assert!(floor.is_told_to_stand_still() && floor.outcome.is_none());
    floor.world().telemetry.ground.scan_fault = Some("/scan is stale");
    assert_fails(floor.finish(), "/scan is stale");
    assert_fails(floor.perform(Motion::ReturnHome), "/scan is stale");
}

#[test]
fn stuck_wheels_end_the_task() {
    let mut floor = under_way();
    floor.world().is_stuck = true;
    assert_fails(floor.finish(), "no progress");
    assert!(floor.is_told_to_stand_still());
}

#[test]
fn a_low_battery_brings_it_home_once_and_a_stop_outranks_that() {
    for is_stopped in [false, true] {
        let mut floor = under_way();
        floor.world().telemetry.battery_percent = Some(14.0);
        assert_fails(floor.finish(), "battery");
        floor.wait(5.0);
        if is_stopped {
            floor.signal(Signal::Stop);
        }
        floor.wait(30.0);
        assert_eq!(floor.world().here().length() < 0.1, !is_stopped);
        assert_eq!(floor.world().intent, BaseIntent::Silent);
        floor.signal(Signal::Resume);
        assert_fails(floor.perform(to(5.0, 0.0, 0.0)), "of the battery");
        floor.perform(Motion::ReturnHome).unwrap();
    }
}

#[test]
fn a_return_ends_when_the_robot_goes_blind_or_its_battery_is_nearly_empty() {
    let faults: [fn(&mut World); 2] = [
        |world| world.telemetry.ground.scan_fault = Some("/scan is stale"),
        |world| world.telemetry.battery_percent = Some(7.0),
    ];
    for fault in faults {
        let mut floor = under_way();
        floor.world().telemetry.battery_percent = Some(14.0);
        floor.wait(6.0);
        assert!(floor.status().recovering);
        fault(&mut floor.world());
        floor.wait(30.0);
        assert!(floor.world().here().length() > 1.0);
    }
}

#[test]
fn a_joystick_has_the_robot_until_the_operator_takes_it_back() {
    let mut floor = under_way();
    floor.world().telemetry.taken_over = true;
    assert!(matches!(floor.finish(), Err(Failure::Interrupted { .. })));
    floor.signal(Signal::Stop);
    assert_eq!(floor.world().intent, BaseIntent::Silent);
    floor.signal(Signal::Heard { order: true });
    assert_fails(
        floor.perform(Motion::ReturnHome),
        "the joystick has the robot",
    );
    floor.signal(Signal::Resume);
    floor.perform(Motion::ReturnHome).unwrap();
}

#[test]
fn on_exit_it_stays_where_it_is() {
    let mut floor = under_way();
    floor.signal(Signal::Exit {
        overriding_stop: true,
    });
    assert!(!floor.status().may_exit);
    floor.wait(1.0);
    assert!(floor.status().may_exit && floor.world().here().x > 2.0);
}

#[test]
fn a_base_that_drives_on_against_its_commands_is_reported() {
    let mut floor = Floor::among(&[]);
    floor.set_off(to(3.0, 0.0, 0.0), 3.0);
    floor.world().runaway = Some(Velocity {
        forward_m_s: 0.5,
        ..Velocity::ZERO
    });
    assert_fails(floor.finish(), "faster than it is told");
    floor.assert_said("emergency stop");
    assert!(floor.world().here().x < 4.5 && floor.is_told_to_stand_still());
}

#[test]
fn so_is_one_that_keeps_turning() {
    let mut floor = Floor::among(&[]);
    floor.set_off(to(0.0, 0.0, 170.0), 1.0);
    floor.world().runaway = Some(Velocity {
        yaw_deg_s: 57.0,
        ..Velocity::ZERO
    });
    assert_fails(floor.finish(), "faster than it is told");
    assert!(floor.now.as_secs() < 10);
}

#[test]
fn a_fault_that_would_have_refused_a_drive_also_ends_one() {
    let mut floor = under_way();
    floor.world().telemetry.ground.base_fault = Some("nothing publishes /e_stop");
    floor.tick();
    assert!(floor.is_told_to_stand_still());
    assert_fails(floor.finish(), "/e_stop");
}

#[test]
fn a_dog_lies_down_where_it_is_on_any_charge() {
    for percent in [14.0, 5.0] {
        let dog = Chassis {
            has_postures: true,
            ..car()
        };
        let mut floor = Floor::new(Limits::of(Body::Dog), dog, &[]);
        floor.perform(to(2.0, 0.0, 0.0)).unwrap();
        floor.wait(2.0);
        floor.world().telemetry.battery_percent = Some(percent);
        floor.perform(Motion::LieDown).unwrap();
        floor.wait(10.0);
        floor.assert_at(2.0, 0.0, 0.0);
    }
}

#[test]
fn a_dog_that_someone_puts_down_stays_down() {
    let mut floor = under_way();
    floor.world().telemetry.ground.posture = Some(Posture::Lying);
    assert_fails(floor.finish(), "no longer standing");
    assert_fails(floor.perform(to(5.0, 0.0, 0.0)), "Nothing moves until");
}
