//! What the teacher does about a result that its script did not foresee.

use leo_shorthand::{Exchange, Told};

const NAME: &str = "{name}";
const FETCH: &str = "{fetch}";

#[derive(Clone, Default)]
pub(crate) struct Recoveries(Vec<Rule>);

#[derive(Clone)]
struct Rule {
    /// The words on either side of the name.
    before: String,
    after: Option<String>,
    /// For the first time that it happens, the second, and so on.
    replies: Vec<String>,
}

impl Recoveries {
    pub fn add(&mut self, line: &str) -> Result<(), String> {
        let (words, replies) = (line.split_once("=>")).ok_or("write `words => plan // plan`")?;
        let words = words.trim().to_lowercase();
        let (before, after) = match words.split_once(NAME) {
            Some((before, after)) => (before.into(), Some(after.into())),
            None => (words, None),
        };
        self.0.push(Rule {
            before,
            after,
            replies: replies.split("//").map(|plan| plan.trim().into()).collect(),
        });
        Ok(())
    }

    pub fn foresees(&self, told: &Told) -> bool {
        self.rule_for(told).is_some()
    }

    /// The reply to the last of `exchanges`, unless it is time to give up.
    pub fn reply(&self, exchanges: &[Exchange]) -> Option<String> {
        let (last, earlier) = exchanges.split_last()?;
        let (rule, name) = self.rule_for(&last.told)?;
        let times = earlier.iter().filter(|e| e.told == last.told).count();
        Some(rule.replies.get(times)?.replace(NAME, name))
    }

    fn rule_for<'a>(&self, told: &'a Told) -> Option<(&Rule, &'a str)> {
        let (Told::Failed(brief) | Told::Seen(brief)) = told else {
            return None;
        };
        self.0.iter().find_map(|rule| {
            let (_, rest) = brief.split_once(&rule.before)?;
            match &rule.after {
                Some(after) => Some((rule, rest.split_once(after)?.0)),
                None => Some((rule, "")),
            }
        })
    }
}

/// Puts in `reply` the part of `plan` that begins by going to what it picks up.
pub(crate) fn with_fetch(reply: &str, plan: &str) -> String {
    let calls: Vec<_> = plan.split("; ").collect();
    let grasp = calls
        .iter()
        .position(|call| call.starts_with("arm grasp grasp"));
    let first = grasp.map_or(0, |grasp| grasp.saturating_sub(1));
    reply.replace(FETCH, &calls[first..].join("; "))
}
