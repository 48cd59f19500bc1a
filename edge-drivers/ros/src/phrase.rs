//! Telemetry is `Copy`, so its faults are `&'static str`. These name a robot's own topics.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

/// Frame names come off the wire, so there must be an end to them.
const MAX_PHRASES: usize = 1024;
const MAX_PHRASE_BYTES: usize = 1024;
const OVERFLOW: &str = "the robot's topics or frames have a fault that keeps changing";

/// Keeps one copy of `text` for good. It should hold no measured value.
pub(crate) fn intern(text: &str) -> &'static str {
    static PHRASES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    intern_in(
        &mut PHRASES.lock().unwrap_or_else(PoisonError::into_inner),
        text,
    )
}

fn intern_in(phrases: &mut BTreeSet<&'static str>, text: &str) -> &'static str {
    let text = &text[..text.floor_char_boundary(MAX_PHRASE_BYTES)];
    if let Some(known) = phrases.get(text) {
        return known;
    }
    if phrases.len() >= MAX_PHRASES {
        return OVERFLOW;
    }
    let kept = text.to_owned().leak();
    phrases.insert(kept);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_bounded_and_known_phrases_stay() {
        let mut phrases = BTreeSet::new();
        let long = intern_in(&mut phrases, &"€".repeat(5000));
        assert_eq!(long.len(), 1023);
        for n in 0..5000 {
            intern_in(&mut phrases, &format!("frame {n}"));
        }
        assert_eq!(phrases.len(), MAX_PHRASES);
        assert_eq!(intern_in(&mut phrases, "frame 7"), "frame 7");
        assert_eq!(intern_in(&mut phrases, "frame 4999"), OVERFLOW);
    }
}
