//! The path from above, north up, to the same scale both ways.

use maud::{Markup, html};

use super::axis::{Axis, SIDE_PX, plot};
use super::{Landmark, Point, Track, translate};

const MIN_SPAN_M: f64 = 4.0;
/// The fence is shown whole when that shrinks the path no more than this many times.
const MAX_ZOOM_OUT: f64 = 2.0;
const INSET_RADIUS_PX: f64 = 30.0;

pub(super) fn draw(track: &Track, fence_radius_m: Option<f64>, landmarks: &[Landmark]) -> Markup {
    let view_with = |radius_m: f64| {
        let covering = |axis: usize| {
            let places = (track.points.iter())
                .map(|point| [point.pose.x, point.pose.y])
                .chain(landmarks.iter().map(|landmark| landmark.centre));
            Axis::covering(places.map(|at| at[axis]).chain([-radius_m, radius_m]))
        };
        let (east, north) = (covering(0), covering(1));
        let span = east.span().max(north.span()).max(MIN_SPAN_M);
        (east.widened_to(span), north.widened_to(span))
    };
    let close = view_with(0.0);
    let wide = fence_radius_m.map(view_with);
    let wide = wide.filter(|wide| wide.0.span() <= MAX_ZOOM_OUT * close.0.span());
    // The close view leaves its corners free for the scale and the inset.
    let ((east, north), margin) = wide.map_or((close, 1.55), |wide| (wide, 1.12));
    let [east, north] = [east, north].map(|axis| axis.widened_to(axis.span() * margin));

    let px_per_m = SIDE_PX / east.span();
    let place = |point: &Point| {
        (
            east.rightward_px(point.pose.x),
            north.upward_px(point.pose.y),
        )
    };
    let content = html! {
        g transform=(translate(east.rightward_px(0.0), north.upward_px(0.0))) {
            @if let Some(radius_m) = fence_radius_m { circle.fence r=(radius_m * px_per_m) {} }
            path.origin d="M-16,0H16M0,-16V16" {}
        }
        @for Landmark { label, centre: [x, y], size_m } in landmarks {
            @let [width, depth] = size_m.map(|side_m| (side_m * px_per_m).max(3.0));
            g.landmark transform=(translate(east.rightward_px(*x), north.upward_px(*y))) {
                rect x=(-width / 2.0) y=(-depth / 2.0) width=(width) height=(depth) {}
                text y=(-depth / 2.0 - 5.0) { (label) }
            }
        }
        polyline.track points=(track.polyline(place)) {}
        (track.markers(place))
        g.scale transform=(translate(14.0, SIDE_PX - 12.0)) {
            path d={ "M0,-5V0H" (east.step() * px_per_m) "V-5" } {}
            text x=(east.step() * px_per_m / 2.0) y="-7" { (east.label(east.step())) " m" }
        }
        @if let (Some(radius_m), None) = (fence_radius_m, wide) { (inset(track, radius_m)) }
    };
    html! {
        (plot([(east, "east (m)"), (north, "north (m)")], "The path from above", content))
        p.key {
            "The cross is the origin."
            @if let Some(radius_m) = fence_radius_m {
                " The dashed circle is the fence, " (radius_m) " m from it."
            }
            @if !track.failsafes.is_empty() { " A red marker is a failsafe." }
        }
    }
}

/// The path within the whole fence.
fn inset(track: &Track, fence_radius_m: f64) -> Markup {
    let px_per_m = INSET_RADIUS_PX / fence_radius_m;
    let half_side = INSET_RADIUS_PX + 5.0;
    let place = |point: &Point| (point.pose.x * px_per_m, -point.pose.y * px_per_m);
    html! {
        g.inset transform=(translate(SIDE_PX - half_side - 5.0, half_side + 5.0)) {
            rect x=(-half_side) y=(-half_side) width=(2.0 * half_side) height=(2.0 * half_side) {}
            circle.fence r=(INSET_RADIUS_PX) {}
            polyline.track points=(track.polyline(place)) {}
        }
    }
}
