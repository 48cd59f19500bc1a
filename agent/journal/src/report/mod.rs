//! A flight as one HTML page, which loads nothing and runs no script. maud escapes all text.

mod altitude;
mod axis;
mod conversation;
mod map;

use leo_events::{EventKind, Pose};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::{Flight, Summary};

const MAX_PLOTTED_POINTS: usize = 4000;

/// A labelled box on the map.
#[derive(Clone, Debug, PartialEq)]
pub struct Landmark {
    pub label: String,
    pub centre: [f64; 2],
    pub size_m: [f64; 2],
}

pub fn html_report(flight: &Flight) -> String {
    let summary = Summary::of(flight);
    let track = Track::of(flight);
    let noun = if track.is_flat() { "Run" } else { "Flight" };
    let title = format!("{noun} {}", flight.sequence);
    let body = html! {
        header {
            h1 { (title) }
            @if summary.simulated { span.badge.simulated { "Simulated" } }
            @for trigger in &summary.failsafes {
                span.badge.failsafe { "Failsafe: " (trigger) }
            }
        }
        @if !summary.complete {
            p.notice {
                "This journal is incomplete: the run was still going or was cut off, "
                "or some of its record was lost or pruned."
            }
        }
        (figures(flight, &summary, &track))
        (html_sections(flight, &[]))
    };
    let marked = if summary.simulated {
        " (simulated)"
    } else {
        ""
    };
    html_page(&(title + marked), "", &body)
}

pub fn html_page(title: &str, more_style: &'static str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) (PreEscaped(more_style)) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

/// The plots and the conversation, for an [`html_page`].
pub fn html_sections(flight: &Flight, landmarks: &[Landmark]) -> Markup {
    let track = Track::of(flight);
    let fence_radius_m = flight.header["fence_radius_m"]
        .as_f64()
        .filter(|radius| *radius > 0.0);
    html! {
        @if track.points.is_empty() {
            p.notice { "No position was recorded." }
        } @else {
            div.plots {
                section { h2 { "Path from above" } (map::draw(&track, fence_radius_m, landmarks)) }
                @if !track.is_flat() {
                    section { h2 { "Altitude" } (altitude::draw(&track)) }
                }
            }
        }
        section { h2 { "Conversation" } (conversation::draw(flight)) }
    }
}

fn figures(flight: &Flight, summary: &Summary, track: &Track) -> Markup {
    let metres = |value: Option<f64>| value.map(|metres| format!("{metres:.1} m"));
    let poses = || track.points.iter().map(|point| point.pose);
    let charges = || flight.samples().filter_map(|sample| sample.battery_percent);
    let battery = charges().next().zip(charges().last());
    let top_speed = flight
        .samples()
        .map(|sample| sample.speed_m_s)
        .reduce(f64::max);
    let figures = [
        ("Robot", summary.robot.clone()),
        ("Planner", summary.planner.clone()),
        ("Duration", Some(summary.duration_text())),
        (
            "Furthest",
            metres(poses().map(|pose| pose.x.hypot(pose.y)).reduce(f64::max)),
        ),
        (
            "Highest",
            metres(poses().map(|pose| pose.z).reduce(f64::max)).filter(|_| !track.is_flat()),
        ),
        ("Fastest", top_speed.map(|speed| format!("{speed:.1} m/s"))),
        (
            "Battery",
            battery.map(|(first, last)| format!("{first:.0}% → {last:.0}%")),
        ),
    ];
    html! {
        dl {
            @for (name, value) in figures {
                @if let Some(value) = value { div { dt { (name) } dd { (value) } } }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Point {
    t: f64,
    pose: Pose,
}

/// Where the robot was.
struct Track {
    points: Vec<Point>,
    /// Where each action ended, with the number that it has in the conversation.
    steps: Vec<(usize, Point)>,
    failsafes: Vec<Point>,
}

impl Track {
    fn of(flight: &Flight) -> Self {
        let point = |t, pose: Option<Pose>| pose.map(|pose| Point { t, pose });
        let mut points: Vec<_> = flight
            .samples()
            .filter_map(|s| point(s.t, s.pose))
            .collect();
        let (mut steps, mut failsafe_times, mut actions) = (Vec::new(), Vec::new(), 0);
        for event in flight.events() {
            match &event.kind {
                EventKind::Action { .. } => actions += 1,
                EventKind::Observation { pose, .. } => {
                    steps.extend(point(event.t, *pose).map(|point| (actions, point)));
                }
                EventKind::Safety {
                    failsafe: Some(_), ..
                } => failsafe_times.push(event.t),
                _ => {}
            }
        }
        points.extend(steps.iter().map(|(_, point)| point));
        points.sort_by(|a, b| a.t.total_cmp(&b.t));
        let last_known = |t: f64| {
            let known = points.partition_point(|point| point.t <= t);
            point(
                t,
                points.get(known.saturating_sub(1)).map(|point| point.pose),
            )
        };
        let failsafes = failsafe_times.into_iter().filter_map(last_known).collect();
        Self {
            points,
            steps,
            failsafes,
        }
    }

    /// Whether the robot kept to one level, as a ground robot does.
    fn is_flat(&self) -> bool {
        const LEVEL_M: f64 = 0.4;
        let is_level = |point: &Point| point.pose.z.abs() <= LEVEL_M;
        !self.points.is_empty() && self.points.iter().all(is_level)
    }

    /// The `points` attribute of the track's line. Time spent standing still costs no points.
    fn polyline(&self, place: impl Fn(&Point) -> (f64, f64)) -> String {
        let apart = |a: (f64, f64), b: (f64, f64)| (a.0 - b.0).hypot(a.1 - b.1);
        let mut places: Vec<_> = self.points.iter().map(place).collect();
        let mut tolerance_px = 0.5;
        loop {
            places.dedup_by(|next, kept| apart(*next, *kept) < tolerance_px);
            tolerance_px *= 2.0;
            if places.len() <= MAX_PLOTTED_POINTS || tolerance_px > 16.0 {
                break;
            }
        }
        places
            .iter()
            .map(|(x, y)| format!("{x:.1},{y:.1} "))
            .collect()
    }

    /// Numbered steps and failsafes. A step that would cover an earlier one is left out.
    fn markers(&self, place: impl Fn(&Point) -> (f64, f64)) -> Markup {
        let mut shown: Vec<(usize, (f64, f64))> = Vec::new();
        for (number, point) in &self.steps {
            let (x, y) = place(point);
            if shown
                .iter()
                .all(|(_, other)| (x - other.0).hypot(y - other.1) > 17.0)
            {
                shown.push((*number, (x, y)));
            }
        }
        html! {
            @for (x, y) in self.failsafes.iter().map(&place) {
                g.failsafe transform=(translate(x, y)) {
                    path d="M0,0L-10,-23H10Z" {}
                    text y="-11" { "!" }
                }
            }
            @for (number, (x, y)) in shown {
                g.step transform=(translate(x, y)) { circle r="9" {} text y="4" { (number) } }
            }
        }
    }
}

fn translate(x: f64, y: f64) -> String {
    format!("translate({x:.1} {y:.1})")
}
