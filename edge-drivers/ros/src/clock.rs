//! Puts message stamps on the robot clock, whatever date the sender believes in.

use std::ops::RangeInclusive;
use std::time::Duration;

use leo_robot::RobotTime;

/// Two clocks drift apart by less than this share.
const DRIFT: f64 = 1e-3;
/// A stamp that lags a clock by this much was taken from it. Any other is from another computer.
const LAG_OF_ONE_CLOCK_S: RangeInclusive<f64> = -0.25..=5.0;
/// This many rising stamps from the past are a clock that was set back, not stray messages.
const SETBACK_MESSAGES: u32 = 5;

pub(crate) fn is_from_clock(stamp_s: f64, clock_s: f64) -> bool {
    LAG_OF_ONE_CLOCK_S.contains(&(clock_s - stamp_s))
}

/// The stamps of one topic.
#[derive(Default)]
pub(crate) struct TopicClock {
    newest: Option<Placed>,
    /// The last of a run of rising stamps that are all before the newest, and their count.
    setback: Option<(f64, u32)>,
}

#[derive(Clone, Copy)]
struct Placed {
    stamp_s: f64,
    arrived: RobotTime,
    delay_s: f64,
}

impl TopicClock {
    /// When a message was true, or `None` if it is no newer than the last.
    ///
    /// `clock_s` is what the robot's own clock read on its arrival, if that is known. Otherwise
    /// the quickest message so far counts as immediate.
    pub fn place(
        &mut self,
        arrived: RobotTime,
        stamp_s: f64,
        clock_s: Option<f64>,
    ) -> Option<RobotTime> {
        // Small boards leave the stamp out, and then only the arrival is known.
        if stamp_s == 0.0 {
            return self.newest.is_none().then_some(arrived);
        }
        if let Some(newest) = self.newest
            && stamp_s <= newest.stamp_s
        {
            if stamp_s == newest.stamp_s || !self.was_set_back(stamp_s) {
                return None;
            }
            self.newest = None;
        }
        let delay_s = match (clock_s, self.newest) {
            (Some(clock_s), _) if is_from_clock(stamp_s, clock_s) => clock_s - stamp_s,
            (_, Some(last)) => {
                let waited_s = arrived.saturating_sub(last.arrived).as_secs_f64();
                last.delay_s + waited_s * (1.0 - DRIFT) - (stamp_s - last.stamp_s)
            }
            (_, None) => 0.0,
        };
        let delay_s = delay_s.max(0.0);
        self.setback = None;
        self.newest = Some(Placed {
            stamp_s,
            arrived,
            delay_s,
        });
        Some(arrived.saturating_sub(Duration::from_secs_f64(delay_s)))
    }

    fn was_set_back(&mut self, stamp_s: f64) -> bool {
        let count = match self.setback {
            Some((last_s, count)) if stamp_s > last_s => count + 1,
            _ => 1,
        };
        self.setback = Some((stamp_s, count));
        count >= SETBACK_MESSAGES
    }

    /// What the sender's clock reads now.
    pub fn reading_s(&self, now: RobotTime) -> Option<f64> {
        let newest = self.newest?;
        Some(newest.stamp_s + newest.delay_s + now.as_secs_f64() - newest.arrived.as_secs_f64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each message's age in milliseconds, from its arrival and its stamp.
    fn ages_ms(messages: &[(f64, f64)], clock_s: Option<f64>) -> Vec<Option<u32>> {
        let mut clock = TopicClock::default();
        let age_ms = |&(arrived_s, stamp_s): &(f64, f64)| {
            let at = clock.place(Duration::from_secs_f64(arrived_s), stamp_s, clock_s)?;
            Some(((arrived_s - at.as_secs_f64()) * 1e3).round() as u32)
        };
        messages.iter().map(age_ms).collect()
    }

    #[test]
    fn the_date_does_not_matter_and_a_backlog_shows() {
        for date_s in [3.0, 1.7e9] {
            let messages = [(10.0, 0.0), (10.05, 0.1), (10.2, 0.2), (13.2, 0.3)];
            let ages = ages_ms(&messages.map(|(at, stamp)| (at, stamp + date_s)), None);
            assert_eq!(ages, [0, 0, 50, 2947].map(Some));
        }
    }

    #[test]
    fn a_repeated_stamp_is_never_news() {
        let messages: Vec<_> = (0..20).map(|n| (f64::from(n), 7.0)).collect();
        assert!(ages_ms(&messages, None)[1..].iter().all(Option::is_none));
    }

    #[test]
    fn a_clock_that_is_set_back_is_followed_but_a_stray_message_is_not() {
        let stamps_s = [900.0, 5.0, 900.2, 5.1, 5.2, 5.3, 5.4, 5.5, 5.6];
        let messages: Vec<_> = (0..).map(|n| f64::from(n) / 10.0).zip(stamps_s).collect();
        let is_news: Vec<_> = ages_ms(&messages, None)
            .iter()
            .map(Option::is_some)
            .collect();
        assert_eq!(
            is_news,
            [true, false, true, false, false, false, false, true, true]
        );
    }

    #[test]
    fn the_robots_clock_shows_a_delay_from_the_first_message_unless_it_is_another_clock() {
        assert_eq!(ages_ms(&[(9.0, 498.0)], Some(500.0)), [Some(2000)]);
        assert_eq!(ages_ms(&[(9.0, 498.0)], Some(1.7e9)), [Some(0)]);
    }
}
