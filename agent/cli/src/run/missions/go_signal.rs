//! Tells a fresh go signal from one that is merely on.

use std::time::Duration;

use leo_robot::RobotTime;

const OFF_FOR: Duration = Duration::from_secs(1);
/// Longer than an autopilot takes to notice that a receiver is only sending its preset values.
const ON_FOR: Duration = Duration::from_millis(1500);
/// Anything may have happened to the signal in a gap this long between two looks at it.
const BLIND_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Absent,
    /// It has been off for long enough that turning it on will count.
    Primed,
    /// On, without having been seen off.
    Stale,
    Go,
}

#[derive(Default)]
pub struct GoWatch {
    looked_at: RobotTime,
    reading: Option<bool>,
    reading_since: RobotTime,
    /// This reading has lasted long enough, and has been reported.
    settled: bool,
    primed: bool,
}

impl GoWatch {
    pub fn observe(&mut self, now: RobotTime, reading: Option<bool>) -> Option<Change> {
        let was_blind = now.saturating_sub(self.looked_at) > BLIND_AFTER;
        self.looked_at = now;
        if was_blind || reading != self.reading {
            (self.reading, self.reading_since, self.settled) = (reading, now, false);
        }
        self.primed &= !was_blind && reading.is_some();
        let needed = if reading == Some(false) {
            OFF_FOR
        } else {
            ON_FOR
        };
        if self.settled || now - self.reading_since < needed {
            return None;
        }
        self.settled = true;
        let was_primed = std::mem::replace(&mut self.primed, reading == Some(false));
        match (reading, was_primed) {
            (None, _) => Some(Change::Absent),
            (Some(false), true) => None,
            (Some(false), false) => Some(Change::Primed),
            (Some(true), true) => Some(Change::Go),
            (Some(true), false) => Some(Change::Stale),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Change::{Absent, Go, Primed, Stale};
    use super::*;

    /// Each letter is half a second: `_` off, `#` on, `?` no reading, and a space nobody looking.
    fn changes(signal: &str) -> Vec<Change> {
        let mut watch = GoWatch::default();
        let letters = signal.chars().flat_map(|letter| [letter; 5]);
        let looks = letters.zip(0..).filter(|(letter, _)| *letter != ' ');
        looks
            .filter_map(|(letter, tick)| {
                let reading = (letter != '?').then_some(letter == '#');
                watch.observe(Duration::from_millis(100 * tick), reading)
            })
            .collect()
    }

    #[test]
    fn each_turn_from_off_to_on_is_one_go() {
        assert_eq!(changes("___########"), [Primed, Go]);
        assert_eq!(changes("___#_#_####___####"), [Primed, Go, Primed, Go]);
    }

    #[test]
    fn a_glitch_is_no_go() {
        assert_eq!(changes("___##______"), [Primed]);
        assert_eq!(changes("####_####"), [Stale, Stale]);
        assert_eq!(changes("___####_####"), [Primed, Go, Stale]);
    }

    #[test]
    fn a_signal_that_comes_back_on_is_not_fresh() {
        assert_eq!(changes("????####"), [Absent, Stale]);
        assert_eq!(changes("___?####"), [Primed, Stale]);
        assert_eq!(changes("___   ####"), [Primed, Stale]);
    }
}
