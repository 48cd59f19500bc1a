//! What the planner is told about its job and about the robot.

use std::io;
use std::path::Path;

use glam::DVec2;
use leo_perception::Perception;
use leo_robot::ground::Posture;
use leo_robot::{Limits, Pose, Status, Zone};

const AIRCRAFT_FILE: &str = "system.md";
const AIRCRAFT_SYSTEM: &str = include_str!("../../../config/prompts/system.md");
const GROUND_FILE: &str = "ground-system.md";
const GROUND_SYSTEM: &str = include_str!("../../../config/prompts/ground-system.md");

#[derive(Clone, Debug)]
pub struct Prompt {
    pub(crate) instructions: String,
    pub(crate) standing_orders: String,
}

impl Prompt {
    /// A file of the same name in `overrides` replaces the built-in one.
    pub fn load(
        overrides: Option<&Path>,
        limits: &Limits,
        standing_orders: &str,
    ) -> io::Result<Self> {
        let (file_name, built_in) = match limits.body.flies() {
            true => (AIRCRAFT_FILE, AIRCRAFT_SYSTEM),
            false => (GROUND_FILE, GROUND_SYSTEM),
        };
        let template = match overrides
            .map(|dir| dir.join(file_name))
            .filter(|file| file.exists())
        {
            Some(file) => std::fs::read_to_string(&file)
                .map_err(|error| io::Error::other(format!("{}: {error}", file.display())))?,
            None => built_in.into(),
        };
        let mut template = template
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n");
        // An override that forgets the operator's instructions must not lose them.
        if !template.contains("{standing_orders}") {
            template.push_str("\n{standing_orders}");
        }
        let instructions = template
            .replace("{limits}", &describe_limits(limits))
            .replace("{standing_orders}", standing_orders);
        Ok(Self {
            instructions: instructions.trim().into(),
            standing_orders: standing_orders.into(),
        })
    }
}

fn describe_limits(limits: &Limits) -> String {
    let heights = format!("z from {} to {} m", limits.floor_m, limits.ceiling_m);
    let mut parts = Vec::from_iter(limits.body.flies().then_some(heights));
    parts.extend(
        limits
            .local_fence()
            .map(|zone| format!("stay inside {}", describe_zone(&zone))),
    );
    parts.extend(
        limits
            .keep_out
            .iter()
            .map(|zone| format!("stay out of {}", describe_zone(zone))),
    );
    parts.extend(
        limits
            .geo_fence
            .iter()
            .map(|_| "stay inside the site's fence".to_owned()),
    );
    parts.push(format!("keep {} m from people.", limits.person_distance_m));
    parts.join("; ")
}

fn describe_zone(zone: &Zone) -> String {
    let point = |p: DVec2| format!("({}, {})", p.x, p.y);
    match zone {
        Zone::Circle { centre, radius_m } => format!("{radius_m} m around {}", point(*centre)),
        Zone::Polygon(polygon) => {
            let corners = polygon
                .exterior()
                .coords()
                .skip(1)
                .map(|c| point(DVec2::new(c.x, c.y)));
            format!("the polygon {}", corners.collect::<Vec<_>>().join(" "))
        }
    }
}

/// Where the robot is, or in a dry run where it would be. `None` without a current estimate.
pub(crate) fn reported_pose(status: &Status) -> Option<Pose> {
    let fix = status.telemetry.fresh_fix(status.now)?;
    Some(
        status
            .situation
            .filter(|_| status.dry_run)
            .map_or(fix.pose, |s| s.pose),
    )
}

/// The line that tells the model where the robot is, and what it knows to be around.
pub(crate) fn describe_state(status: &Status, eyes: Option<&Perception>) -> String {
    let mut state =
        reported_pose(status).map_or("position unknown".into(), |pose| pose.to_string());
    let airborne = status
        .situation
        .map_or(status.telemetry.airborne, |s| s.airborne);
    state.push_str(match status.telemetry.ground.posture {
        _ if airborne => ", flying",
        Some(Posture::Lying) => ", lying down",
        _ => ", on the ground",
    });
    if let Some(percent) = status.telemetry.battery_percent {
        state.push_str(&format!(", battery {percent:.0}%"));
    }
    if status.telemetry.taken_over {
        state.push_str(", the pilot has control");
    }
    if let Some(eyes) = eyes {
        let digest = eyes.memory().digest(
            status
                .situation
                .map(|s| s.pose.position)
                .unwrap_or_default(),
        );
        let source = if eyes.is_simulated() {
            " (simulated detector)"
        } else {
            ""
        };
        if !digest.is_empty() {
            state.push_str(&format!(". Known{source}: {digest}"));
        }
    }
    state
}
