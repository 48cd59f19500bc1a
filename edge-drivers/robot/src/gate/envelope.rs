//! Everywhere that the robot may be.

use glam::{DVec2, DVec3};

use super::boundary::{Boundary, Obstacle};
use crate::qgc_plan::GeoFence;
use crate::{GeoOrigin, Limits, Zone};

#[derive(Debug)]
pub(crate) struct Envelope {
    boundaries: Vec<Boundary>,
    /// An error while something cannot be placed in the world. The robot may then only hold or
    /// land, and the boundaries that could be placed still apply.
    complete: Result<(), String>,
}

impl Envelope {
    pub fn new(limits: &Limits, geo_origin: Option<GeoOrigin>, obstacles: &[Obstacle]) -> Self {
        let mut boundaries: Vec<_> = limits
            .local_fence()
            .map(Boundary::Fence)
            .into_iter()
            .collect();
        boundaries.push(Boundary::Ceiling {
            z_m: limits.ceiling_m,
        });
        boundaries.push(Boundary::Floor {
            z_m: limits.floor_m,
        });
        boundaries.extend(limits.keep_out.iter().cloned().map(Boundary::KeepOut));
        let mut complete = Ok(());
        if let Some(geo_fence) = &limits.geo_fence {
            complete = place(geo_fence, geo_origin).map(|placed| boundaries.extend(placed));
        }
        for obstacle in obstacles {
            if !obstacle.centre.is_finite() || !obstacle.size_m.is_finite() {
                complete = Err(format!("{} has no usable position.", obstacle.name));
                continue;
            }
            boundaries.push(Boundary::Around {
                obstacle: obstacle.clone(),
                distance_m: match obstacle.is_person {
                    true => limits.person_distance_m,
                    false => limits.obstacle_distance_m,
                },
            });
        }
        Self {
            boundaries,
            complete,
        }
    }

    pub fn check_complete(&self) -> Result<(), String> {
        self.complete.clone()
    }

    pub fn check_leg(&self, from: DVec3, to: DVec3) -> Result<(), String> {
        self.check_complete()?;
        check(self.boundaries.iter(), |b| b.violation(from, to))
    }

    /// [`Self::check_leg`] for a search, which needs no reason.
    pub fn is_clear(&self, from: DVec3, to: DVec3) -> bool {
        self.complete.is_ok() && self.blocker(from, to).is_none()
    }

    /// The index of a boundary that is in the leg's way. Obstacles are quicker to test than
    /// polygons, and come last, so the search runs backwards.
    pub fn blocker(&self, from: DVec3, to: DVec3) -> Option<usize> {
        self.boundaries
            .iter()
            .rposition(|b| b.violation(from, to).is_some())
    }

    /// Whether motors may start at `point`, which is under the floor as a matter of course.
    pub fn check_launch_site(&self, point: DVec3) -> Result<(), String> {
        let relevant = self
            .boundaries
            .iter()
            .filter(|b| !matches!(b, Boundary::Floor { .. }));
        check(relevant, |b| (!b.allows(point)).then_some(point))
    }

    /// Whether the aircraft or its payload may come straight down from `point`. The fence is
    /// left out: an aircraft beyond it is better on the ground.
    pub fn check_descent(&self, point: DVec3) -> Result<(), String> {
        let relevant = self
            .boundaries
            .iter()
            .filter(|b| matches!(b, Boundary::KeepOut(_) | Boundary::Around { .. }));
        check(relevant, |b| b.violation(point, b.ground_under(point)))
    }

    /// A payload may be dropped into or onto a thing, but never near a person.
    pub fn check_drop(&self, point: DVec3) -> Result<(), String> {
        self.check_complete()?;
        let people = self
            .boundaries
            .iter()
            .filter(|b| matches!(b, Boundary::Around { obstacle, .. } if obstacle.is_person));
        check(people, |b| b.violation(point, b.ground_under(point)))
    }

    /// How far `point` is beyond a fence, a keep-out zone's edge or the ceiling; 0 within them.
    pub fn breach_m(&self, point: DVec3) -> f64 {
        self.boundaries
            .iter()
            .filter(|b| !matches!(b, Boundary::Floor { .. } | Boundary::Around { .. }))
            .map(|b| -b.margin_m(point))
            .fold(0.0, f64::max)
    }

    /// The fences, and the keep-out zones.
    pub fn zones(&self) -> (Vec<Zone>, Vec<Zone>) {
        let (mut fences, mut keep_out) = (Vec::new(), Vec::new());
        for boundary in &self.boundaries {
            match boundary {
                Boundary::Fence(zone) => fences.push(zone.clone()),
                Boundary::KeepOut(zone) => keep_out.push(zone.clone()),
                _ => {}
            }
        }
        (fences, keep_out)
    }

    /// Where a path around each boundary may turn, by the boundary's index.
    pub fn turning_points(&self, berth_m: f64) -> impl Iterator<Item = Vec<DVec2>> {
        self.boundaries
            .iter()
            .map(move |b| b.turning_points(berth_m))
    }
}

fn place(geo_fence: &GeoFence, origin: Option<GeoOrigin>) -> Result<Vec<Boundary>, String> {
    let origin = origin.ok_or(
        "the fence is given in latitude and longitude, and the robot has no global position yet. \
         Wait for a GPS fix.",
    )?;
    let placed = geo_fence
        .place(&origin)
        .map_err(|cause| format!("the plan's fence is for another site: {cause}."))?;
    let boundaries = placed.into_iter().map(|placed| match placed.inclusion {
        true => Boundary::Fence(placed.zone),
        false => Boundary::KeepOut(placed.zone),
    });
    Ok(boundaries.collect())
}

fn check<'a>(
    mut boundaries: impl Iterator<Item = &'a Boundary>,
    violation: impl Fn(&Boundary) -> Option<DVec3>,
) -> Result<(), String> {
    boundaries.try_for_each(|b| violation(b).map_or(Ok(()), |point| Err(b.explain(point))))
}
