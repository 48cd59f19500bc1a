//! Taking off, landing and flying to a place.

use std::time::Duration;

use leo_robot::{LatLon, Motion, Pose};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Scene;

const LONGEST_WAIT_S: f64 = 600.0;

/// Take off straight up and hover.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TakeOff {
    altitude_m: Option<f64>,
}

pub fn take_off(args: TakeOff, scene: &Scene) -> Result<Motion, String> {
    let pose = scene.start_pose();
    Ok(Motion::Route(vec![
        args.altitude_m.map_or(pose, |z| pose.at_height(z)),
    ]))
}

/// Climb or descend straight to a height.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetAltitude {
    altitude_m: f64,
}

pub fn set_altitude(args: SetAltitude, scene: &Scene) -> Result<Motion, String> {
    let altitude_m = Some(args.altitude_m);
    take_off(TakeOff { altitude_m }, scene)
}

/// Land here.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Land {}

pub fn land(_: Land, _: &Scene) -> Result<Motion, String> {
    Ok(Motion::Land)
}

/// Fly back to home (0, 0) and land there.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReturnHome {}

pub fn return_home(_: ReturnHome, _: &Scene) -> Result<Motion, String> {
    Ok(Motion::ReturnHome)
}

/// Fly to the position x, y, z in metres. Without z it keeps its height. Give yaw to face that way too.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fly {
    x: f64,
    y: f64,
    z: Option<f64>,
    yaw: Option<f64>,
}

pub fn fly(args: Fly, scene: &Scene) -> Result<Pose, String> {
    let yaw_deg = args.yaw.unwrap_or(scene.began.pose.yaw_deg);
    let z = args.z.unwrap_or(scene.start_pose().position.z);
    Ok(Pose::new(args.x, args.y, z, yaw_deg))
}

/// Fly to a latitude and longitude in degrees. z is metres above home.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FlyToGps {
    latitude: f64,
    longitude: f64,
    z: Option<f64>,
}

pub fn fly_to_gps(args: FlyToGps, scene: &Scene) -> Result<Pose, String> {
    let no_gps = "The robot has no global position. Use uav_fly with x, y and z.";
    let origin = scene.situation.geo_origin.ok_or(no_gps)?;
    let place = origin.world_from_globe(LatLon::new(args.latitude, args.longitude)?);
    let pose = scene.start_pose();
    Ok(pose.at(place.extend(args.z.unwrap_or(pose.position.z))))
}

/// Stay where you are for a time.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    seconds: f64,
}

pub fn wait(args: Wait, _: &Scene) -> Result<Motion, String> {
    if !(0.0..=LONGEST_WAIT_S).contains(&args.seconds) {
        return Err(format!(
            "Bad arguments: seconds is from 0 to {LONGEST_WAIT_S}."
        ));
    }
    Ok(Motion::Wait(Duration::from_secs_f64(args.seconds)))
}

/// Let go of what the aircraft carries, here.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReleasePayload {}

pub fn release_payload(_: ReleasePayload, _: &Scene) -> Result<Motion, String> {
    Ok(Motion::ReleasePayload)
}
