//! Makes a move, and if it fails notes where it would have ended, for `finish_move`.

use std::sync::{Mutex, PoisonError};

use leo_robot::{Failure, Motion, Pose};

use super::{Called, Task};
use crate::logbook::CutShort;
use crate::operator::Request;
use crate::tools::FINISH_MOVE;
use crate::{Context, Scene, ToolError};

/// A move that stays this near its start, seen from above, is straight up or down.
const PLUMB_M: f64 = 0.01;

impl Task<'_> {
    pub(super) async fn make_motion(&self, motion: Motion, is_resumed: bool) -> Called {
        let context = &self.context;
        let attempt = context.scene().ok();
        let attempt = attempt.and_then(|scene| CutShort::of(&motion, &scene));
        let error = match context.perform(motion.clone()).await {
            Ok(result) => return Ok(result.into()),
            Err(error) => error,
        };
        if !matches!(motion, Motion::Wait(_)) {
            context.note_cut_short(attempt.map(|attempt| CutShort {
                from: attempt.from.filter(|_| !is_resumed),
                ..attempt
            }));
        }
        // A direct call's task ends here, and its unfinished move with it.
        Err(match self.request {
            Request::Plan { .. } => context.suggest_detour(error, &motion).await,
            _ => error,
        })
    }

    /// `goes_on` is for the rest of a move that was cut short, which keeps that move's beginning.
    pub(super) async fn make_way(
        &self,
        resolve: impl Fn(&Scene) -> Result<Pose, String>,
        goes_on: bool,
    ) -> Called {
        let context = &self.context;
        let attempt = Mutex::new(None);
        let resolve = |scene: &Scene| {
            let to = resolve(scene)?;
            let earlier = scene.logbook.cut_short.filter(|_| goes_on);
            *attempt.lock().unwrap_or_else(PoisonError::into_inner) = Some(CutShort {
                to,
                ..earlier.unwrap_or_else(|| CutShort::towards(to, scene))
            });
            Ok(to)
        };
        let result = context.reach(resolve).await;
        match &result {
            Ok(_) if goes_on => context.note_cut_short(None),
            Err(ToolError::Motion(_)) => {
                context.note_cut_short(attempt.into_inner().unwrap_or_default());
            }
            _ => {}
        }
        result.map(Into::into)
    }
}

impl CutShort {
    fn towards(to: Pose, scene: &Scene) -> Self {
        let here = scene.began.pose.position;
        let is_plumb = (to.position - here).truncate().length() < PLUMB_M;
        let from = match is_plumb {
            true => here,
            false => scene.start_pose().position,
        };
        Self {
            from: Some(from),
            to,
        }
    }

    /// A landing has no end that could be flown to.
    fn of(motion: &Motion, scene: &Scene) -> Option<Self> {
        let has_end = match motion {
            Motion::Route(_) | Motion::Navigate(_) => true,
            Motion::ReturnHome => !scene.limits.body.flies(),
            _ => false,
        };
        has_end.then(|| Self::towards(scene.situation.after(motion).pose, scene))
    }
}

impl Context {
    /// `attempt` is absent for a motion that cannot be finished, which hides any earlier one.
    pub(super) fn note_cut_short(&self, attempt: Option<CutShort>) {
        let is_stopped = self.status().stopped;
        self.logbook.open().cut_short = attempt.filter(|_| !is_stopped);
    }

    /// Points a straight move that something blocked to `finish_move`, if that would be cleared.
    async fn suggest_detour(&self, error: ToolError, motion: &Motion) -> ToolError {
        let (Motion::Route(route), Ok(scene)) = (motion, self.scene()) else {
            return error;
        };
        // Two poses are a takeoff and one leg.
        let ([goal] | [_, goal]) = route.as_slice() else {
            return error;
        };
        let (reason, again): (_, fn(String) -> Failure) = match &error {
            ToolError::Motion(Failure::Blocked(reason)) => (reason, Failure::Blocked),
            ToolError::Motion(Failure::Refused(reason)) => (reason, Failure::Refused),
            _ => return error,
        };
        let table = self.toolbox.table();
        let Some(name) = table.offered_name(FINISH_MOVE) else {
            return error;
        };
        let detour = self.robot.preview(scene.situation, scene.route_to(*goal));
        match scene.allows(goal.position) && detour.await.is_ok() && !self.status().stopped {
            true => again(format!("{reason} {name} would go around it.")).into(),
            false => error,
        }
    }
}
