//! The stated defaults, and what a config may change.

use leo_robot::gate::Gate;
use leo_robot::{Body, Limits, LimitsTable};
use serde_json::{Value, json};

use crate::site::*;

fn parse(table: Value) -> Result<Limits, String> {
    parse_for(Body::Aircraft, table)
}

fn parse_for(body: Body, table: Value) -> Result<Limits, String> {
    let table: LimitsTable = serde_json::from_value(table).map_err(|error| error.to_string())?;
    table.for_body(body)
}

#[test]
fn an_aircraft_has_the_stated_defaults() {
    let limits = parse(json!({})).unwrap();
    assert_eq!(limits.local_fence(), Some(circle(0.0, 0.0, 50.0)));
    assert_eq!((limits.floor_m, limits.ceiling_m), (2.0, 30.0));
    assert_eq!((limits.speed_m_s, limits.person_distance_m), (3.0, 2.0));
}

#[test]
fn a_ground_robot_has_the_stated_defaults() {
    let limits = parse_for(Body::Car, json!({})).unwrap();
    assert_eq!((limits.radius_m, limits.obstacle_distance_m), (0.35, 0.05));
    assert_eq!(limits.local_fence(), Some(circle(0.0, 0.0, 50.0)));
    assert_eq!((limits.speed_m_s, limits.person_distance_m), (0.5, 0.4));
}

#[test]
fn a_limit_that_the_robot_could_not_keep_is_an_error() {
    assert_refused(
        parse_for(Body::Dog, json!({"ceiling_m": 3})),
        "ceiling_m applies only to an aircraft",
    );
    assert_refused(
        parse(json!({"turn_deg_s": 30})),
        "turn_deg_s applies only to a ground robot",
    );
}

#[test]
fn a_config_can_allow_indoor_flight_at_one_metre() {
    let gate = Gate::new(parse(json!({"floor_m": 0.8, "ceiling_m": 1.2})).unwrap());
    assert_eq!(gate.limits().takeoff_height_m(), 1.0);
    assert_eq!(
        verdict(&gate, parked([0.0; 3]), &route(&[[2.0, 0.0, 1.0]])),
        Ok(())
    );
}

#[test]
fn a_limit_cannot_be_switched_off_or_misspelt() {
    for name in [
        "floor_m",
        "ceiling_m",
        "speed_m_s",
        "person_distance_m",
        "obstacle_distance_m",
        "battery_reserve_percent",
        "endurance_min",
    ] {
        for value in [0.0, -1.0, 1e6] {
            assert_refused(parse(json!({name: value})), "must be above 0 and at most");
        }
    }
    assert_refused(parse(json!({"ceiling": 10})), "unknown field");
}

#[test]
fn the_floor_is_below_the_ceiling() {
    assert_refused(parse(json!({"floor_m": 30})), "must be below ceiling_m");
    assert!(parse(json!({"floor_m": 29.9})).is_ok());
}

#[test]
fn home_is_inside_the_fence_and_outside_every_keep_out_zone() {
    assert_eq!(fenced(circle(3.0, 4.0, 5.0 + HAIR)).check(), Ok(()));
    assert_refused(
        fenced(circle(3.0, 4.0, 5.0)).check(),
        "must enclose the origin",
    );
    assert_eq!(keeping_out(circle(3.0, 4.0, 5.0 - HAIR)).check(), Ok(()));
    assert_refused(
        keeping_out(circle(3.0, 4.0, 5.0)).check(),
        "covers the origin",
    );
}
