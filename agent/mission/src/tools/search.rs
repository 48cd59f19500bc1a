//! Following a pattern until something is seen.

use std::time::Duration;

use glam::{DVec2, DVec3};
use leo_perception::{Memory, Object, Seen, View, is_called};
use leo_robot::{Failure, Motion, Pose, Signal, Situation, routing};
use schemars::JsonSchema;
use serde::Deserialize;

use super::grasp::tenths;
use super::road_map::{self, Road};
use super::sight::{Entry, full_turn, report, require_word};
use crate::{Context, Observation, ToolError};

/// A 90° camera with 20 m of depth sweeps well over this width.
const LANE_M: f64 = 12.0;
const DEFAULT_RADIUS_M: f64 = 20.0;
/// From the floor, things hide behind one another.
const FLOOR_LANE_M: f64 = 3.0;
const FLOOR_RADIUS_M: f64 = 6.0;
/// Where a ground robot stands instead, when something is on a stop.
const SIDESTEPS_M: [[f64; 2]; 5] = [[0.0, 0.0], [1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]];
const MAX_RADIUS_M: f64 = 250.0;
const MAX_ROADS: usize = 40;
/// As much of a pattern as the gate takes in one route is shown for approval at its start.
const CORNERS_SHOWN: usize = leo_robot::gate::MAX_WAYPOINTS;

/// Search the square around here, or around x, y, until the object is seen. radius_m is half its
/// side.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchArea {
    object: String,
    radius_m: Option<f64>,
    x: Option<f64>,
    y: Option<f64>,
    z: Option<f64>,
}

/// Search the square around here, or around x, y, until the object is seen. radius_m is half its
/// side.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchFloor {
    object: String,
    radius_m: Option<f64>,
    x: Option<f64>,
    y: Option<f64>,
}

pub async fn search_floor(args: SearchFloor, context: Context) -> Result<Observation, ToolError> {
    let SearchFloor {
        object,
        radius_m,
        x,
        y,
    } = args;
    let radius_m = radius_m.or(Some(FLOOR_RADIUS_M));
    search_area(
        SearchArea {
            object,
            radius_m,
            x,
            y,
            z: None,
        },
        context,
    )
    .await
}

pub async fn search_area(args: SearchArea, context: Context) -> Result<Observation, ToolError> {
    let radius_m = args.radius_m.unwrap_or(DEFAULT_RADIUS_M);
    if radius_m <= 0.0 || radius_m > MAX_RADIUS_M {
        return Err(
            format!("Bad arguments: radius_m is above 0 and at most {MAX_RADIUS_M}.").into(),
        );
    }
    let start = search_pose(&context, args.z)?;
    let centre = DVec2::new(
        args.x.unwrap_or(start.position.x),
        args.y.unwrap_or(start.position.y),
    );
    let flies = context.limits.body.flies();
    let stops: Vec<_> = spiral(radius_m, if flies { LANE_M } else { FLOOR_LANE_M })
        .map(|offset| (centre + offset).extend(start.position.z))
        .collect();
    let sweep = async {
        let scene = context.scene()?;
        if !stops.iter().any(|&stop| scene.allows(stop)) {
            return Err(Failure::Refused(format!(
                "all of that area is out of bounds{}.",
                if flies { " at that height" } else { "" }
            ))
            .into());
        }
        let allowed = stops.iter().filter(|&&stop| scene.allows(stop));
        context
            .preview_plan(
                allowed
                    .take(CORNERS_SHOWN)
                    .map(|&stop| start.at(stop))
                    .collect(),
            )
            .await?;
        let mut skipped = 0;
        for (index, &stop) in stops.iter().enumerate() {
            let reached = context.reach(|scene| {
                let here = scene.began.pose;
                let mut nearby = SIDESTEPS_M
                    .iter()
                    .map(|&step| stop + DVec2::from(step).extend(0.0));
                let stop = nearby
                    .find(|&point| flies || scene.allows(point))
                    .unwrap_or(stop);
                let yaw_deg = routing::heading_deg(here.position, stop).unwrap_or(here.yaw_deg);
                Ok(Pose {
                    position: stop,
                    yaw_deg,
                })
            });
            match reached.await {
                Err(ToolError::Motion(Failure::Refused(_))) if !context.scene()?.allows(stop) => {
                    skipped += 1
                }
                Err(ToolError::Motion(Failure::NoWay(_))) => skipped += 1,
                Err(error) => return Err(error),
                Ok(_) if index == 0 || !flies => turn_around(&context).await?,
                Ok(_) => {}
            }
        }
        let mut extent = format!(
            " The search reached {radius_m} m each way from x={:.1} y={:.1}.",
            tenths(centre.x),
            tenths(centre.y)
        );
        if skipped > 0 {
            let points = stops.len();
            extent += &format!(" {skipped} of {points} points were out of bounds or blocked.");
        }
        Ok(Covered {
            name: "the area".into(),
            extent,
        })
    };
    // Whoever names no area wants the thing, wherever it is.
    let is_named = args.x.is_some() || args.y.is_some();
    let is_inside = |at: DVec2| !is_named || (at - centre).abs().max_element() <= radius_m;
    until_seen(&context, &args.object, is_inside, sweep).await
}

/// The centre, and then square rings around it, with a stop at least every two lanes.
fn spiral(radius_m: f64, lane_m: f64) -> impl Iterator<Item = DVec2> {
    let rings = (radius_m / lane_m).ceil() as u32;
    let ring = move |index: u32| {
        let reach_m = radius_m * f64::from(index) / f64::from(rings);
        let corner = move |side: u32| {
            [DVec2::X, DVec2::Y, -DVec2::X, -DVec2::Y][side as usize % 4]
                .rotate(DVec2::splat(reach_m))
        };
        (0..=4 * index).map(move |step| {
            corner(step / index).lerp(
                corner(step / index + 1),
                f64::from(step % index) / f64::from(index),
            )
        })
    };
    std::iter::once(DVec2::ZERO).chain((1..=rings).flat_map(ring))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Segment {
    x1: f64,
    y1: f64,
    x2: f64,
    y2: f64,
}

/// Search along roads, never leaving them, until the object is seen. For a grid, give the x of
/// each north-south road and the y of each east-west one. Otherwise give straight segments.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchRoads {
    object: String,
    roads_at_x: Option<Vec<f64>>,
    roads_at_y: Option<Vec<f64>>,
    segments: Option<Vec<Segment>>,
    z: Option<f64>,
}

impl SearchRoads {
    fn roads(&self) -> Result<Vec<Road>, String> {
        let [xs, ys] =
            [&self.roads_at_x, &self.roads_at_y].map(|at| at.as_deref().unwrap_or_default());
        let span =
            |at: &[f64]| [f64::min, f64::max].map(|pick| at.iter().copied().fold(f64::NAN, pick));
        let ([west, east], [south, north]) = (span(xs), span(ys));
        let ends = (xs.iter().map(|&x| [x, south, x, north]))
            .chain(ys.iter().map(|&y| [west, y, east, y]))
            .chain(
                self.segments
                    .iter()
                    .flatten()
                    .map(|s| [s.x1, s.y1, s.x2, s.y2]),
            );
        let roads: Vec<_> = ends
            .map(|[x1, y1, x2, y2]| Road {
                from: DVec2::new(x1, y1),
                to: DVec2::new(x2, y2),
            })
            .collect();
        let has_length = |road: &Road| road.from.distance(road.to).is_normal();
        if !(1..=MAX_ROADS).contains(&roads.len()) || !roads.iter().all(has_length) {
            return Err(format!(
                "Bad arguments: give 1 to {MAX_ROADS} roads that have a length. A grid needs at \
                 least two roads each way."
            ));
        }
        Ok(roads)
    }
}

pub async fn search_roads(args: SearchRoads, context: Context) -> Result<Observation, ToolError> {
    let start = search_pose(&context, args.z)?;
    let tour = road_map::tour(&args.roads()?, start.position.truncate());
    let corners: Vec<_> = tour
        .corners
        .iter()
        .map(|corner| corner.extend(start.position.z))
        .collect();
    let sweep = async {
        context
            .preview_plan(
                corners
                    .iter()
                    .take(CORNERS_SHOWN)
                    .map(|&corner| start.at(corner))
                    .collect(),
            )
            .await?;
        // One leg at a time, so that the battery is judged by how far the search really goes.
        for (index, &corner) in corners.iter().enumerate() {
            fly_road(&context, corner).await?;
            if index == 0 {
                turn_around(&context).await?;
            }
        }
        let caveat = if tour.leaves_some_out {
            " that are joined to this one"
        } else {
            ""
        };
        Ok(Covered {
            name: format!("the roads{caveat}"),
            extent: String::new(),
        })
    };
    until_seen(&context, &args.object, |_| true, sweep).await
}

/// What stands on a road is flown over, as going around it would leave the road.
async fn fly_road(context: &Context, corner: DVec3) -> Result<(), ToolError> {
    let mut first_error = None;
    for rise_m in [0.0, 3.0, 6.0, 10.0, 15.0, 25.0] {
        let scene = context.scene()?;
        let z_m = corner.z + rise_m;
        let corners = [
            scene.situation.pose.position.with_z(z_m),
            corner.with_z(z_m),
        ];
        match context.perform(scene.route_through(&corners, None)).await {
            Ok(_) => return Ok(()),
            Err(error @ ToolError::Motion(Failure::Blocked(_) | Failure::Refused(_))) => {
                first_error.get_or_insert(error);
            }
            Err(error) => return Err(error),
        }
    }
    first_error.map_or(Ok(()), Err)
}

fn search_pose(context: &Context, z_m: Option<f64>) -> Result<Pose, ToolError> {
    let pose = context.scene()?.start_pose();
    Ok(z_m.map_or(pose, |z_m| pose.at_height(z_m)))
}

async fn turn_around(context: &Context) -> Result<(), ToolError> {
    let turn = Motion::Route(full_turn(context.situation()?.pose));
    context.perform(turn).await.map(drop)
}

/// Halts, turns to `position` and looks. `None` if the robot cannot turn where it is.
async fn look_at(context: &Context, position: DVec3) -> Result<Option<View>, ToolError> {
    context.robot.signal(Signal::Pause);
    let halted = context
        .robot
        .current_status()
        .await
        .situation
        .filter(|at| at.airborne || !at.body.flies());
    let Some(Situation { pose, .. }) = halted else {
        return Ok(None);
    };
    let yaw_deg = (position - pose.position)
        .truncate()
        .to_angle()
        .to_degrees();
    match context
        .perform(Motion::Route(vec![Pose { yaw_deg, ..pose }]))
        .await
    {
        Ok(_) => context.look().await.map(Some),
        Err(ToolError::Motion(Failure::Refused(_))) => Ok(None),
        Err(error) => Err(error),
    }
}

/// A thing first shows at the picture's edge, where it is badly placed.
async fn look_squarely(context: &Context, first: Seen) -> Result<Seen, ToolError> {
    let Some(position) = first.position else {
        return Ok(first);
    };
    // Turning on the spot goes nowhere that the search was not approved for.
    context.robot.signal(Signal::Pause);
    if let Some(halted) = context
        .robot
        .current_status()
        .await
        .situation
        .filter(|at| at.airborne || !at.body.flies())
    {
        context.approve(&[(halted, &Motion::Route(vec![halted.pose]))]);
    }
    let seen = look_at(context, position).await?.map(|view| view.seen);
    let again = seen.into_iter().flatten().find(|seen| seen.id == first.id);
    Ok(again.unwrap_or(first))
}

/// What was seen and placed since leo started needs no search, unless a look shows it gone.
async fn find_known(
    context: &Context,
    object: &str,
    is_inside: impl Fn(DVec2) -> bool,
) -> Result<Option<Observation>, ToolError> {
    let eyes = context.eyes()?;
    let mut known = eyes.memory().all_called(object);
    known.retain(|o| o.last_seen.is_some() && !o.estimated && is_inside(o.position.truncate()));
    let robot = context.situation()?.pose.position;
    let Some(Object { id, position, .. }) = Memory::likeliest(known, robot) else {
        return Ok(None);
    };
    let view = look_at(context, position).await?;
    let is_in_view =
        view.is_some_and(|view| view.seen.iter().any(|seen| seen.id.as_ref() == Some(&id)));
    let caveat = if is_in_view {
        ""
    } else {
        ", where it was last seen"
    };
    let still_known = eyes.memory().all_called(&id).pop();
    Ok(still_known.map(|object| {
        report(
            eyes,
            "Found",
            "",
            vec![Entry::from(&object).followed_by(caveat)],
        )
    }))
}

/// What a sweep has covered.
struct Covered {
    name: String,
    /// Sentences that say more, each after a space.
    extent: String,
}

/// Runs `sweep` until `object` is seen and placed.
async fn until_seen(
    context: &Context,
    object: &str,
    is_inside: impl Fn(DVec2) -> bool,
    sweep: impl Future<Output = Result<Covered, ToolError>>,
) -> Result<Observation, ToolError> {
    let eyes = context.eyes()?;
    if let Some(found) = find_known(context, object, is_inside).await? {
        return Ok(found);
    }
    require_word(eyes, object).await?;
    // A sighting from beyond the depth camera's range is kept while the sweep looks for a better.
    let mut glimpse = None;
    let mut examine = |view: View| {
        let named = Memory::likeliest(eyes.memory().all_called(object), DVec3::ZERO);
        let named = named.map(|known| known.id);
        let is_wanted =
            |seen: &&Seen| is_called(object, &seen.name) || (named.is_some() && seen.id == named);
        let found: Vec<_> = view.seen.iter().filter(is_wanted).collect();
        let is_placed = |seen: &&Seen| {
            seen.position.is_some() && (!seen.estimated || view.frame.depth.is_none())
        };
        for &seen in &found {
            let is_no_worse =
                |(_, best): &(Pose, Seen)| seen.position.is_some() || best.position.is_none();
            if let Some(fix) = context
                .status()
                .telemetry
                .fix
                .filter(|_| glimpse.as_ref().is_none_or(is_no_worse))
            {
                glimpse = Some((fix.pose, seen.clone()));
            }
        }
        found.into_iter().find(is_placed).cloned()
    };
    let watch = async {
        let mut after = context.status().now;
        loop {
            // A camera that fails halts the sweep through its failsafe.
            let Ok(view) = eyes.look(after).await else {
                after = context.next_tick().await?;
                continue;
            };
            after = view.frame.at + Duration::from_nanos(1);
            if let Some(found) = examine(view) {
                return Ok::<_, ToolError>(found);
            }
        }
    };
    let swept = async {
        let covered = sweep.await?;
        // The last view counts too.
        context.look().await.map(|_| covered)
    };
    let covered = tokio::select! {
        biased;
        found = watch => Err(found?),
        covered = swept => Ok(covered?),
    };
    let Covered {
        name: covered,
        extent,
    } = match covered {
        Ok(covered) => covered,
        Err(found) => {
            return Ok(report(
                eyes,
                "Found",
                "",
                vec![Entry::from(&look_squarely(context, found).await?)],
            ));
        }
    };
    if context.status().dry_run {
        return Ok(format!("Dry run, nothing was sent: it would search {covered}.").into());
    }
    let Some((from, seen)) = glimpse else {
        return Err(format!("Failed: searched {covered} and saw no {object}.{extent}").into());
    };
    let observation = report(
        eyes,
        &format!("Only glimpsed, from {from}:"),
        "",
        vec![Entry::from(&seen)],
    );
    match seen.position {
        Some(_) => Ok(observation),
        None => Err(format!(
            "Failed: {} Search lower, or further that way.",
            observation.text
        )
        .into()),
    }
}
