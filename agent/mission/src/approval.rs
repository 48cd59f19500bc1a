//! What the operator has agreed to during one task.

use glam::DVec3;
use leo_robot::{Motion, Situation};

/// A place is resolved again before it is flown, from an estimate that has moved a little.
const SAME_PLACE_M: f64 = 0.5;

#[derive(Default)]
pub(crate) struct Approvals {
    places: Vec<DVec3>,
    /// Each is good for one time.
    deeds: Vec<(Deed, DVec3)>,
}

/// What could hurt someone who has come near since it was last done.
#[derive(Clone, Copy, PartialEq)]
enum Deed {
    Takeoff,
    Release,
    Arm,
    Posture,
    WatchdogCheck,
}

impl Approvals {
    pub fn grant(&mut self, plan: &[(Situation, &Motion)]) {
        self.places
            .extend(plan.iter().flat_map(|(from, motion)| places(*from, motion)));
        let deeds = plan
            .iter()
            .filter_map(|(from, motion)| Some((deed(*from, motion)?, from.pose.position)));
        self.deeds = deeds.collect();
    }

    pub fn cover(&self, from: Situation, motion: &Motion) -> bool {
        let is_approved = |place: DVec3| {
            self.places
                .iter()
                .any(|a| a.distance(place) <= SAME_PLACE_M)
        };
        places(from, motion).into_iter().all(is_approved)
            && (deed(from, motion).is_none() || self.find_deed(from, motion).is_some())
    }

    pub fn spend(&mut self, from: Situation, motion: &Motion) {
        if let Some(index) = self.find_deed(from, motion) {
            self.deeds.remove(index);
        }
    }

    fn find_deed(&self, from: Situation, motion: &Motion) -> Option<usize> {
        let wanted = deed(from, motion)?;
        let is_it = |&(deed, at): &(Deed, DVec3)| {
            deed == wanted && at.distance(from.pose.position) <= SAME_PLACE_M
        };
        self.deeds.iter().position(is_it)
    }
}

fn deed(from: Situation, motion: &Motion) -> Option<Deed> {
    match motion {
        Motion::ReleasePayload => Some(Deed::Release),
        Motion::Route(_) | Motion::ReturnHome if from.body.flies() && !from.airborne => {
            Some(Deed::Takeoff)
        }
        Motion::Arm { .. } => Some(Deed::Arm),
        Motion::Stand | Motion::LieDown => Some(Deed::Posture),
        Motion::CheckWatchdog => Some(Deed::WatchdogCheck),
        _ => None,
    }
}

fn places(from: Situation, motion: &Motion) -> Vec<DVec3> {
    match motion {
        Motion::Route(route) => route.iter().map(|pose| pose.position).collect(),
        Motion::Land if !from.airborne => Vec::new(),
        Motion::Navigate(_) | Motion::Land | Motion::ReturnHome => {
            vec![from.after(motion).pose.position]
        }
        _ => Vec::new(),
    }
}

/// One line of a plan, in resolved places rather than in the model's words.
pub(crate) fn describe(from: Situation, motion: &Motion) -> String {
    let go = match (from.body.flies(), from.airborne) {
        (true, true) => "fly",
        (true, false) => "take off and fly",
        (false, _) => "go straight",
    };
    match motion {
        Motion::Route(route) => {
            let points: Vec<_> = route.iter().map(ToString::to_string).collect();
            format!("{go} to {}", points.join(",\n     then "))
        }
        Motion::Land => format!("land at {}", from.after(motion).pose),
        Motion::Navigate(goal) => format!("find a way to {goal}"),
        Motion::ReturnHome if !from.body.flies() => "find a way home to x=0.0 y=0.0".into(),
        Motion::ReturnHome => format!("{go} home to x=0.0 y=0.0 and land"),
        Motion::Stand => "stand up".into(),
        Motion::LieDown => "lie down".into(),
        Motion::Arm { purpose, .. } => format!("move the arm: {purpose}"),
        Motion::CheckWatchdog => {
            "turn slowly on the spot, and then send nothing. Stay by the emergency stop".into()
        }
        Motion::ReleasePayload => format!("RELEASE THE PAYLOAD at {}", from.pose),
        Motion::Wait(duration) => format!("wait {:.0} s", duration.as_secs_f64()),
    }
}
