//! The robot's state and its camera, which a client may read even while a call runs.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::DynamicImage;
use image::codecs::jpeg::JpegEncoder;
use leo_perception::{Perception, View};
use leo_robot::Status;
use leo_robot::control::Robot;
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

const PICTURE_PATIENCE: Duration = Duration::from_secs(10);
/// Models shrink anything larger, and clients limit a result's size.
const LONGEST_SIDE_PX: u32 = 1280;
const JPEG_QUALITY: u8 = 80;
const MAX_OBJECTS: usize = 100;

pub fn state_line(status: &Status) -> String {
    let telemetry = status.telemetry;
    let fix = telemetry.fresh_fix(status.now);
    let mut parts = vec![fix.map_or("position unknown".into(), |fix| fix.pose.to_string())];
    let conditions = [
        (status.body.flies() && telemetry.airborne, "flying"),
        (status.stopped, "stopped by an operator"),
        (status.recovering, "a failsafe has the robot"),
        (telemetry.taken_over, "THE PILOT HAS CONTROL"),
    ];
    parts.extend(conditions.iter().filter(|c| c.0).map(|c| c.1.to_owned()));
    parts.extend(
        telemetry
            .battery_percent
            .map(|p| format!("battery {p:.0}%")),
    );
    parts.join(", ")
}

pub fn state(status: &Status, eyes: Option<&Perception>) -> Value {
    let telemetry = status.telemetry;
    let fix = telemetry.fresh_fix(status.now);
    let memory = eyes.map(Perception::memory);
    let mut objects: Vec<_> = memory.iter().flat_map(|memory| memory.objects()).collect();
    let here = telemetry
        .fix
        .map(|fix| fix.pose.position)
        .unwrap_or_default();
    objects.sort_by(|a, b| f64::total_cmp(&a.position.distance(here), &b.position.distance(here)));
    let nearest = objects.iter().take(MAX_OBJECTS).map(|object| {
        let position = object.position.to_array().map(hundredths);
        json!({ "id": object.id, "name": object.name, "position": position })
    });
    json!({
        "t": status.now.as_secs_f64(),
        "pose": fix.map(|fix| leo_mission::event_pose(fix.pose)),
        "speed_m_s": fix.map(|fix| hundredths(fix.velocity_m_s.length())),
        "battery_percent": telemetry.battery_percent,
        "mode": telemetry.mode,
        "airborne": status.body.flies() && telemetry.airborne,
        "stopped": status.stopped,
        "recovering": status.recovering,
        "pilot_has_control": telemetry.taken_over,
        "dry_run": status.dry_run,
        "objects": nearest.collect::<Vec<_>>(),
        "objects_known": objects.len(),
    })
}

fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0 + 0.0
}

/// A picture taken after the call, so a camera that has stopped is an error.
pub async fn picture(eyes: &Perception, robot: &Robot) -> Result<CallToolResult, String> {
    let now = robot.status().now;
    let view = tokio::select! {
        view = eyes.look(now + Duration::from_nanos(1)) => view?,
        _ = robot.wait_until(|status| status.now >= now + PICTURE_PATIENCE) => {
            return Err(format!("the camera gave no picture in {PICTURE_PATIENCE:?}"));
        }
    };
    let names: Vec<_> = view
        .seen
        .iter()
        .map(|seen| seen.id.as_deref().unwrap_or(&seen.name))
        .collect();
    let caption = format!(
        "The robot: {}. The detector ({}) finds: {}.",
        state_line(&robot.status()),
        eyes.detector_label(),
        if names.is_empty() {
            "nothing".into()
        } else {
            names.join(", ")
        },
    );
    let encoding = tokio::task::spawn_blocking(move || jpeg(&view)).await;
    let jpeg = encoding.map_err(|error| error.to_string())??;
    Ok(CallToolResult::success(vec![
        ContentBlock::image(BASE64_STANDARD.encode(jpeg), "image/jpeg"),
        ContentBlock::text(caption),
    ]))
}

fn jpeg(view: &View) -> Result<Vec<u8>, String> {
    let mut picture = DynamicImage::from(view.frame.colour.clone());
    if picture.width().max(picture.height()) > LONGEST_SIDE_PX {
        picture = picture.thumbnail(LONGEST_SIDE_PX, LONGEST_SIDE_PX);
    }
    let mut jpeg = Vec::new();
    let written =
        picture.write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY));
    written.map(|()| jpeg).map_err(|error| error.to_string())
}
