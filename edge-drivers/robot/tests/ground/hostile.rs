//! Random orders among random things, judged by where the base really goes.

use glam::DVec2;
use leo_robot::gate::Chassis;
use leo_robot::{Body, Failure, Limits, Motion, Pose, Signal, Zone};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::floor::*;

const FENCE_M: f64 = 6.0;
const ZONE_M: f64 = 0.8;
const RADIUS_M: f64 = 0.35;
/// The base answers 0.16 s late, and the laser's rays are a degree apart.
const TRACKING_M: f64 = 0.02;

fn somewhere(random: &mut ChaCha8Rng, reach_m: f64) -> DVec2 {
    DVec2::from_angle(random.random_range(0.0..6.3)) * random.random_range(2.0..reach_m)
}

#[test]
fn no_order_takes_it_past_a_limit_and_every_arrival_is_real() {
    let (mut arrivals, mut goals) = (0, 0);
    for seed in 0..150 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut thing = |most_m| Wall {
            centre: somewhere(random, FENCE_M),
            size_m: DVec2::new(
                random.random_range(0.05..most_m),
                random.random_range(0.05..most_m),
            ),
        };
        let walls: Vec<_> = (0..12).map(|_| thing(2.0)).collect();
        let (person, zone) = (thing(0.6), thing(1.0).centre);
        let circle = |centre, radius_m| Zone::Circle { centre, radius_m };
        let limits = Limits {
            fence: Some(circle(DVec2::ZERO, FENCE_M)),
            keep_out: vec![circle(zone, ZONE_M)],
            ..Limits::of(Body::Car)
        };
        let chassis = Chassis {
            sidesteps: seed % 2 == 0,
            ..car()
        };
        let mut floor = Floor::new(limits, chassis, &walls);
        floor.add_person(person);
        for _ in 0..8 {
            let yaw_deg = [
                floor.world().pose.yaw_deg,
                random.random_range(-180.0..180.0),
            ][random.random_range(0..2)];
            let goal = Pose::default().at(somewhere(random, FENCE_M + 1.0).extend(0.0));
            let goal = Pose { yaw_deg, ..goal };
            let is_planned = random.random_bool(0.7);
            let motion = if is_planned {
                Motion::Navigate(goal)
            } else {
                Motion::Route(vec![goal])
            };
            if floor.begin(motion).is_err() {
                continue;
            }
            if random.random_bool(0.2) {
                floor.wait(random.random_range(0.0..8.0));
                floor.signal(Signal::Pause);
            }
            match floor.finish() {
                Ok(_) => {
                    floor.assert_at(goal.position.x, goal.position.y, yaw_deg);
                    (arrivals, goals) = (arrivals + 1, goals + 1);
                }
                Err(Failure::Aborted(reason)) => panic!("seed {seed}, {goal:?}: {reason}"),
                Err(Failure::NoWay(_)) => goals += 1,
                Err(_) => {}
            }
        }
        assert!(
            floor.least_gap_m >= 0.05 - TRACKING_M,
            "seed {seed}: {}",
            floor.least_gap_m
        );
        for (pose, velocity) in &floor.track {
            let at = pose.position.truncate();
            let margins_m = [
                FENCE_M - at.length(),
                at.distance(zone) - ZONE_M,
                person.distance_m(at) - 0.4,
            ];
            assert!(
                margins_m.iter().all(|m| *m >= RADIUS_M - TRACKING_M),
                "seed {seed}: {margins_m:?}"
            );
            assert!(
                velocity.forward_m_s.hypot(velocity.left_m_s) <= 0.5,
                "seed {seed}"
            );
        }
    }
    // Some goals really are walled in. A gate that refused all would pass the rest of this test.
    assert!(
        arrivals > 300 && arrivals * 10 > goals * 8,
        "{arrivals} of {goals}"
    );
}
