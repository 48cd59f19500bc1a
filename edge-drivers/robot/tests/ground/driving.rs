//! Getting there.

use glam::DVec2;
use leo_robot::gate::Chassis;
use leo_robot::ground::{BaseIntent, Velocity};
use leo_robot::{Body, Failure, Limits, Motion, Pose, Zone};

use crate::floor::*;

fn straight(x: f64, y: f64, yaw_deg: f64) -> Motion {
    Motion::Route(vec![Pose::new(x, y, 0.0, yaw_deg)])
}

/// A wall across x = 2, with a gap around y = 1.
fn doorway(width_m: f64) -> [Wall; 2] {
    [1.0, -1.0].map(|side| wall([2.0, 1.0 + side * (width_m / 2.0 + 5.0)], [0.2, 10.0]))
}

fn in_a_yard(chassis: Chassis, walls: &[Wall]) -> Floor {
    let fence = Zone::Circle {
        centre: DVec2::ZERO,
        radius_m: 6.0,
    };
    let limits = Limits {
        fence: Some(fence),
        ..Limits::of(Body::Car)
    };
    Floor::new(limits, chassis, walls)
}

#[test]
fn it_reaches_a_pose_within_its_speed_and_acceleration_and_then_falls_silent() {
    let mut floor = Floor::among(&[]);
    floor.perform(to(-3.0, 2.0, 45.0)).unwrap();
    floor.assert_at(-3.0, 2.0, 45.0);
    let fastest_m_s = floor
        .track
        .iter()
        .map(|(_, v)| v.forward_m_s)
        .fold(0.0, f64::max);
    assert!((0.45..=0.5).contains(&fastest_m_s), "{fastest_m_s}");
    for pair in floor.track.windows(2) {
        let (before, after) = (pair[0].1, pair[1].1);
        assert!(
            (after.forward_m_s - before.forward_m_s).abs() <= 0.5 * 0.04,
            "{pair:?}"
        );
        assert!(
            after.yaw_deg_s.abs() <= 60.0 && after.left_m_s == 0.0,
            "{after:?}"
        );
    }
    floor.wait(1.0);
    assert_eq!(floor.world().intent, BaseIntent::Silent);
}

#[test]
fn it_finds_its_way_out_of_a_dead_end_that_it_could_not_see() {
    let mut floor = Floor::among(&[
        wall([12.0, 0.0], [0.2, 4.0]),
        wall([7.0, 2.0], [10.0, 0.2]),
        wall([7.0, -2.0], [10.0, 0.2]),
    ]);
    floor.perform(to(14.0, 0.0, 0.0)).unwrap();
    floor.assert_at(14.0, 0.0, 0.0);
    let went_in = |(pose, _): &(Pose, _)| pose.position.x > 3.0 && pose.position.y.abs() < 1.0;
    assert!(floor.track.iter().any(went_in));
    assert!(floor.least_gap_m >= 0.05, "{}", floor.least_gap_m);
}

#[test]
fn it_takes_a_door_that_leaves_room_and_no_other() {
    let mut wide = in_a_yard(car(), &doorway(0.86));
    wide.perform(to(4.0, -1.0, 0.0)).unwrap();
    assert!(wide.least_gap_m >= 0.05, "{}", wide.least_gap_m);

    let mut narrow = in_a_yard(car(), &doorway(0.78));
    assert!(matches!(
        narrow.perform(to(4.0, -1.0, 0.0)),
        Err(Failure::NoWay(_))
    ));
    assert!(narrow.least_gap_m >= 0.05, "{}", narrow.least_gap_m);
}

#[test]
fn a_door_that_has_opened_out_of_sight_is_tried_again() {
    let [left, right] = doorway(1.2);
    let (door, screen) = (wall([2.0, 1.0], [0.2, 1.2]), wall([-1.5, 0.5], [0.2, 3.0]));
    let mut floor = in_a_yard(car(), &[left, right, screen, door]);
    floor.perform(to(-2.5, 0.5, 0.0)).unwrap();
    floor.world().walls.pop();
    floor.wait(1.0);
    floor.perform(to(4.0, 1.0, 0.0)).unwrap();
}

#[test]
fn it_goes_around_what_appears_in_its_way_where_a_straight_move_stops() {
    for (motion, goes_around) in [(to(5.0, 0.0, 0.0), true), (straight(5.0, 0.0, 0.0), false)] {
        let mut floor = Floor::among(&[]);
        floor.set_off(motion, 3.0);
        let ahead_m = floor.world().here().x + 0.9;
        floor.world().walls.push(wall([ahead_m, 0.0], [0.3, 0.3]));
        match floor.finish() {
            Ok(_) => assert!(goes_around),
            Err(failure) => assert!(!goes_around && matches!(failure, Failure::Blocked(_))),
        }
        floor.wait(1.0);
        assert!(floor.least_gap_m >= 0.05, "{}", floor.least_gap_m);
    }
}

#[test]
fn its_whole_body_keeps_within_the_fence_and_away_from_people() {
    let mut floor = in_a_yard(car(), &[]);
    assert_fails(floor.perform(to(5.66, 0.0, 0.0)), "outside the fence");
    assert_fails(floor.perform(to(1e300, 0.0, 0.0)), "outside the fence");
    assert_fails(floor.perform(to(f64::NAN, 0.0, 0.0)), "finite");
    assert_fails(
        floor.perform(Motion::Navigate(Pose::new(1.0, 0.0, 2.0, 0.0))),
        "stays on the ground",
    );
    let person = wall([2.5, 0.0], [0.4, 0.4]);
    floor.add_person(person);
    assert_fails(
        floor.perform(to(1.56, 0.0, 0.0)),
        "within 0.4 m of person-1",
    );
    assert_fails(
        floor.perform(straight(5.0, 0.0, 0.0)),
        "within 0.4 m of person-1",
    );
    floor.perform(to(5.64, 0.0, 0.0)).unwrap();
    let is_clear = |(pose, _): &(Pose, _)| person.distance_m(pose.position.truncate()) >= 0.75;
    assert!(floor.track.iter().all(is_clear));
}

#[test]
fn it_may_leave_someone_who_has_come_too_near_but_never_gets_nearer() {
    let mut floor = Floor::among(&[]);
    let person = wall([0.7, 0.0], [0.4, 0.4]);
    floor.add_person(person);
    floor.perform(to(3.0, 0.0, 0.0)).unwrap();
    let gaps_m = floor
        .track
        .iter()
        .map(|(pose, _)| person.distance_m(pose.position.truncate()));
    assert!(gaps_m.fold(1.0, f64::min) >= 0.5 - 0.02);
}

#[test]
fn it_backs_up_or_sidesteps_only_where_nobody_could_be_near() {
    let dog = Chassis {
        sidesteps: true,
        ..car()
    };
    for (chassis, [x, y]) in [(car(), [-1.0, 0.0]), (dog, [0.0, 1.0])] {
        let unknown = wall([x * 1.7, y * 1.7], [0.2, 0.2]);
        for (walls, turns) in [(&[][..], false), (&[unknown][..], true)] {
            let mut floor = Floor::new(Limits::of(Body::Dog), chassis.clone(), walls);
            floor.perform(straight(x, y, 0.0)).unwrap();
            floor.assert_at(x, y, 0.0);
            assert_eq!(
                floor
                    .track
                    .iter()
                    .any(|(pose, _)| pose.yaw_deg.abs() > 20.0),
                turns
            );
        }
    }
}

#[test]
fn a_base_with_a_wide_dead_band_still_arrives() {
    let mut floor = Floor::among(&[]);
    floor.world().dead_band = (0.1, 10.0);
    floor.perform(to(1.0, 1.0, -90.0)).unwrap();
    floor.assert_at(1.0, 1.0, -90.0);
}

#[test]
fn errors_do_not_add_up_over_relative_moves() {
    let mut floor = Floor::among(&[]);
    for _ in 0..20 {
        let from = floor.status().situation.unwrap().pose;
        floor
            .perform(straight(from.position.x + 0.5, 0.0, from.yaw_deg))
            .unwrap();
    }
    floor.assert_at(10.0, 0.0, 0.0);
}

#[test]
fn a_base_moves_only_once_it_is_seen_to_stop_by_itself() {
    for keeps_last_velocity in [false, true] {
        let unchecked = Chassis {
            stops_by_itself: false,
            ..car()
        };
        let mut floor = Floor::new(Limits::of(Body::Car), unchecked, &[]);
        floor.world().keeps_last_velocity = keeps_last_velocity;
        assert_fails(floor.perform(to(1.0, 0.0, 0.0)), "/check_watchdog");
        assert_fails(floor.perform(Motion::ReturnHome), "/check_watchdog");
        assert_eq!(
            floor.perform(Motion::CheckWatchdog).is_err(),
            keeps_last_velocity
        );
        floor.wait(1.0);
        assert!(floor.status().telemetry.is_base_at_rest());
        assert_eq!(
            floor.perform(to(1.0, 0.0, 0.0)).is_err(),
            keeps_last_velocity
        );
    }
}

#[test]
fn it_waits_for_whoever_is_about_to_cross_its_way() {
    // From well before the robot would get there to well after.
    for start_y in (3..16).map(|half_metres| f64::from(half_metres) / 2.0) {
        let mut floor = Floor::among(&[wall([3.0, start_y], [0.4, 0.4])]);
        floor.begin(to(6.0, 0.0, 0.0)).unwrap();
        for _ in 0..1000 {
            floor.world().walls[0].centre.y -= 0.7 * 0.04;
            floor.tick();
        }
        floor.finish().unwrap();
        assert!(floor.least_gap_m >= 0.3, "{start_y}: {}", floor.least_gap_m);
    }
}

#[test]
fn only_a_person_out_of_the_cameras_view_is_dropped_on_the_lasers_word() {
    for (side, is_dropped) in [(-1.0, true), (1.0, false)] {
        let mut floor = Floor::among(&[]);
        floor.add_person(wall([2.0 * side, 0.0], [0.4, 0.4]));
        assert_fails(floor.perform(straight(1.5 * side, 0.0, 0.0)), "person-1");
        floor.world().walls.clear();
        floor.wait(0.5);
        assert_eq!(
            floor.begin(straight(1.5 * side, 0.0, 0.0)).is_ok(),
            is_dropped
        );
    }
}

#[test]
fn it_does_not_push_at_what_is_inside_its_circle_already() {
    let mut floor = Floor::among(&[wall([0.3, 0.0], [0.1, 0.1])]);
    assert_fails(floor.perform(straight(2.0, 0.0, 0.0)), "an obstacle");
    floor.perform(to(2.0, 0.0, 0.0)).unwrap();
    assert!(floor.least_gap_m >= -0.1 - 0.01, "{}", floor.least_gap_m);
}

#[test]
fn a_watchdog_check_that_could_show_nothing_does_not_pass() {
    let slow = Limits {
        turn_deg_s: 3.0,
        ..Limits::of(Body::Car)
    };
    assert_fails(
        Floor::new(slow, car(), &[]).perform(Motion::CheckWatchdog),
        "turn_deg_s",
    );
    let mut floor = Floor::among(&[]);
    floor.world().runaway = Some(Velocity {
        yaw_deg_s: -25.0,
        ..Velocity::ZERO
    });
    assert_fails(floor.perform(Motion::CheckWatchdog), "turning left");
}
