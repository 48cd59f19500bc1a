//! Lines up two runs' events.

use leo_events::{Event, EventKind, Pose};
use leo_robot::wrap_deg;

/// Gusts and noise differ between two runs.
const SAME_M: f64 = 0.5;
const SAME_DEG: f64 = 10.0;

/// An event that shows how a mission went, without the wording that noise changes.
pub struct Milestone {
    t: f64,
    what: String,
    detail: String,
    pose: Option<Pose>,
}

pub fn milestones<'a>(events: impl Iterator<Item = &'a Event>) -> Vec<Milestone> {
    events.filter_map(milestone).collect()
}

pub fn milestone(event: &Event) -> Option<Milestone> {
    let (what, detail, pose) = match &event.kind {
        EventKind::Task { text, .. } => (format!("task {text}"), "", None),
        EventKind::Action { tool, args } => (format!("action {tool} {args}"), "", None),
        // Where a failed motion ended depends on the moment, which a replay only comes near.
        EventKind::Observation {
            tool,
            ok,
            text,
            pose,
            ..
        } => {
            // A failure's first word says whether it was refused, interrupted or went wrong.
            let kind = text.split([' ', ':']).next().unwrap_or_default();
            let verdict = if *ok {
                "succeeded".into()
            } else {
                format!("failed ({kind})")
            };
            (
                format!("{tool} {verdict}"),
                text.as_str(),
                pose.filter(|_| *ok),
            )
        }
        EventKind::Question { text } => ("question".into(), text.as_str(), None),
        EventKind::Safety {
            text,
            failsafe: Some(name),
        } => (format!("failsafe {name}"), text.as_str(), None),
        EventKind::End {
            outcome, reason, ..
        } => {
            let what = format!("end {outcome:?}").to_lowercase();
            (what, reason.as_deref().unwrap_or_default(), None)
        }
        _ => return None,
    };
    Some(Milestone {
        t: event.t,
        what,
        detail: detail.into(),
        pose,
    })
}

/// Both runs as a diff, or nothing if they went the same way.
pub fn differences(recorded: &[Milestone], replayed: &[Milestone]) -> Vec<String> {
    let [old, new] =
        [recorded, replayed].map(|run| run.iter().map(|m| &m.what).collect::<Vec<_>>());
    let mut lines = Vec::new();
    for change in similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new) {
        let (tag, old, new) = change.as_tag_tuple();
        let (old, new) = (&recorded[old], &replayed[new]);
        if tag == similar::DiffTag::Equal {
            for (old, new) in old.iter().zip(new) {
                match old.is_at_same_place(new) {
                    true => lines.push(new.line(' ')),
                    false => lines.extend([old.line('-'), new.line('+')]),
                }
            }
        } else {
            lines.extend(
                old.iter()
                    .map(|m| m.line('-'))
                    .chain(new.iter().map(|m| m.line('+'))),
            );
        }
    }
    if lines.iter().all(|line| line.starts_with(' ')) {
        lines.clear();
    }
    lines
}

impl Milestone {
    fn is_at_same_place(&self, other: &Self) -> bool {
        self.pose.zip(other.pose).is_none_or(|(a, b)| {
            (a.x - b.x).hypot(a.y - b.y).hypot(a.z - b.z) <= SAME_M
                && wrap_deg(a.yaw - b.yaw).abs() <= SAME_DEG
        })
    }

    fn line(&self, sign: char) -> String {
        let separator = if self.detail.is_empty() { "" } else { ": " };
        format!(
            "{sign} {:7.1} s  {}{separator}{}",
            self.t, self.what, self.detail
        )
    }
}
