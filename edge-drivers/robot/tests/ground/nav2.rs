//! The gate's watch over a navigator that knows none of its limits.

use glam::DVec2;
use leo_robot::gate::Chassis;
use leo_robot::ground::{BaseIntent, Velocity};
use leo_robot::{Body, Limits, Progress, Zone};

use crate::floor::*;

/// Nav2 drives east at `speed_m_s`, whatever its plan says. A zone lies across x = 3 to 5.
fn navigating(speed_m_s: f64, plan: &[[f64; 2]]) -> Floor {
    let zone = Zone::Circle {
        centre: DVec2::new(4.0, 0.0),
        radius_m: 1.0,
    };
    let limits = Limits {
        keep_out: vec![zone],
        ..Limits::of(Body::Car)
    };
    let chassis = Chassis {
        uses_nav2: true,
        ..car()
    };
    let mut floor = Floor::new(limits, chassis, &[]);
    floor.world().nav2.0 = Velocity {
        forward_m_s: speed_m_s,
        ..Velocity::ZERO
    };
    floor.set_off(to(8.0, 0.0, 0.0), 0.2);
    floor.world().nav2_plan =
        (!plan.is_empty()).then(|| plan.iter().map(|&at| at.into()).collect());
    floor
}

const AROUND: [[f64; 2]; 4] = [[0.0, 0.0], [2.0, 2.0], [6.0, 2.0], [8.0, 0.0]];

#[test]
fn a_plan_through_a_zone_is_cancelled_as_it_arrives() {
    let mut floor = navigating(0.4, &[[0.0, 0.0], [8.0, 0.0]]);
    floor.tick();
    assert!(floor.is_told_to_stand_still());
    assert_fails(floor.finish(), "keep-out zone");
}

#[test]
fn a_robot_that_leaves_a_good_plan_is_stopped_short_of_the_zone() {
    let mut floor = navigating(0.4, &AROUND);
    assert_fails(floor.finish(), "Nav2 was stopped");
    floor.wait(2.0);
    assert!((2.0..=3.0 - 0.35).contains(&floor.world().here().x));
}

#[test]
fn speeding_or_driving_without_a_plan_ends_the_goal() {
    assert_fails(navigating(0.7, &AROUND).finish(), "the limit is 0.5 m/s");
    assert_fails(navigating(0.4, &[]).finish(), "its plan does not arrive");
}

#[test]
fn its_word_for_success_is_checked_against_odometry() {
    let mut floor = navigating(0.0, &AROUND);
    floor.wait(15.0);
    assert!(matches!(floor.world().intent, BaseIntent::Navigate(_)));
    floor.world().nav2.1 = Some(Progress::Confirmed);
    assert_fails(floor.finish(), "8.0 m from the goal");
}
