//! The position in which the arm waits and travels.

use glam::DVec3;

use crate::clearance::{PLAN_MARGIN_M, Scene};
use crate::{Arm, ArmError, Joints};

const SEARCH_STARTS: usize = 12;
/// The room that a position which was searched for should have, on every side.
const COMFORT_M: f64 = 0.04;

impl Arm {
    pub(crate) fn choose_rest(&self) -> Result<Joints, ArmError> {
        let Some(given) = &self.config.rest else {
            let found = self.search_for_rest();
            return self.check_rest(&found).map(|()| found).map_err(|cause| {
                ArmError::new(format!(
                    "no position to rest in was found (in the best, {cause}): set `rest`, and \
                     check base_radius_m, base_height_m and base_link_at_m"
                ))
            });
        };
        Joints::new(given)
            .ok_or_else(|| format!("it has {} positions for {:?}", given.len(), self.names))
            .and_then(|rest| self.check_rest(&rest).map(|()| rest))
            .map_err(|cause| ArmError::new(format!("`rest` will not do: {cause}")))
    }

    fn check_rest(&self, rest: &Joints) -> Result<(), String> {
        self.check_numbers(rest)?;
        for ((joint, position), name) in self.chain.joints.iter().zip(&**rest).zip(&self.names) {
            let (lower, upper) = (joint.limits.lower, joint.limits.upper);
            if !(lower..=upper).contains(position) {
                return Err(format!(
                    "{name} is at {position}, outside its limits of {lower} to {upper} \
                     (radians, or metres if it slides)"
                ));
            }
        }
        Scene::empty(self, PLAN_MARGIN_M)
            .check_position(rest)
            .map_err(|contact| contact.to_string())?;
        match self.overhang_m(rest) {
            overhang_m if overhang_m > 0.0 => Err(format!(
                "the arm sticks out {overhang_m:.3} m beyond base_radius_m"
            )),
            _ => Ok(()),
        }
    }

    /// Looks for a position over the base, near the joints' zeros, with the hand ahead and dipped.
    fn search_for_rest(&self) -> Joints {
        let scene = Scene::empty(self, PLAN_MARGIN_M);
        let dipped = DVec3::new(1.0, 0.0, -0.6).normalize();
        let cost = |positions: &Joints| {
            let tool = self.body_from_tool(positions);
            let rooms_m = [-self.overhang_m(positions), scene.tightest(positions).0];
            let cramp =
                |room_m: f64| 100.0 * (-room_m).max(0.0) + 5.0 * (COMFORT_M - room_m).max(0.0);
            // With the tool near the middle, what it carries is over the base too.
            let off_centre = tool.translation.truncate().length() / self.config.base_radius_m;
            rooms_m.map(cramp).iter().sum::<f64>()
                + off_centre.powi(2)
                + tool.x_axis.distance_squared(dipped)
                + 0.02 * positions.iter().map(|p| p * p).sum::<f64>()
        };
        let zero = self.chain.positions(|_, _| 0.0);
        let starts = (0..SEARCH_STARTS).map(|number| self.chain.spread(number, &zero));
        std::iter::once(zero)
            .chain(starts)
            .map(|start| self.descend(start, cost))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(zero, |(_, best)| best)
    }

    /// Moves one joint at a time, in ever smaller steps, while that lowers the cost.
    fn descend(&self, start: Joints, cost: impl Fn(&Joints) -> f64) -> (f64, Joints) {
        let mut best = (cost(&start), start);
        for step in [0.8, 0.4, 0.2, 0.1, 0.05, 0.02] {
            for _ in 0..10 {
                let before = best.0;
                for (moved, change) in (0..start.len()).flat_map(|i| [(i, step), (i, -step)]) {
                    let tried = self.chain.positions(|index, _| {
                        best.1[index] + if index == moved { change } else { 0.0 }
                    });
                    let tried_cost = cost(&tried);
                    if tried_cost < best.0 {
                        best = (tried_cost, tried);
                    }
                }
                if best.0 == before {
                    break;
                }
            }
        }
        best
    }
}
