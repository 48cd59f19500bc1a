//! What a taught model reads:
//!
//! ```text
//! # did look around
//!  drone: fly above the tv => go to tv, above
//! failed: no tv is known => search area tv; retry
//! ok => report
//! ```

use crate::wording::tidied;

pub(crate) const EARLIER_TASKS: usize = 3;
pub(crate) const ARROW: &str = "=>";

/// What the model is told before a reply.
#[derive(Clone, Debug, PartialEq)]
pub enum Told {
    Order(String),
    /// The operator spoke in mid-task.
    Correction(String),
    /// What a tool quotes: an answer, or someone's speech.
    Said(String),
    /// The operator's answer, when asked whether the last plan is right.
    Sure(String),
    Done,
    /// Another planner made the last calls, and may have left some for later.
    HandedOver,
    /// The opening words of a result.
    Seen(String),
    Failed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    pub told: Told,
    pub reply: String,
    /// It is there to be read, and is no example to follow.
    pub is_given: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Log {
    pub robot: String,
    /// The plans of the last few tasks.
    pub earlier: Vec<String>,
    pub exchanges: Vec<Exchange>,
}

impl Log {
    /// Pieces of text in turn, each with whether it is the model's to write.
    pub fn pieces(&self) -> Vec<(String, bool)> {
        // A model's first token draws attention from all others, so it is one that says nothing.
        let mut prompt = String::from("#");
        let forgotten = self.earlier.len().saturating_sub(EARLIER_TASKS);
        for plan in &self.earlier[forgotten..] {
            prompt += &format!(" did {plan}\n");
        }
        let mut pieces = Vec::new();
        for exchange in &self.exchanges {
            prompt += &match &exchange.told {
                Told::Order(words) => format!(" {}: {}", self.robot, tidied(words)),
                Told::Correction(words) => format!("but: {}", tidied(words)),
                Told::Said(words) => format!("said: {}", tidied(words)),
                Told::Sure(words) => format!("sure? {}", tidied(words)),
                Told::Done => "ok".into(),
                Told::HandedOver => "left to do".into(),
                Told::Seen(brief) => format!("ok: {brief}"),
                Told::Failed(brief) => format!("failed: {brief}"),
            };
            pieces.push((format!("{} {ARROW}", std::mem::take(&mut prompt)), false));
            if !exchange.reply.is_empty() {
                pieces.push((format!(" {}\n", exchange.reply), !exchange.is_given));
            }
        }
        pieces
    }

    pub fn text(&self) -> String {
        self.pieces().into_iter().map(|piece| piece.0).collect()
    }
}
