//! A station's reckoning of a robot's link clock. Neither side's date comes into it.

use std::time::{Duration, Instant};

/// Far more than two quartz clocks differ by.
const DRIFT: f64 = 2e-4;

/// It errs on the early side, so an order expires sooner than the station thinks and never later.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reckoning(Option<(Instant, Duration)>);

impl Reckoning {
    pub fn at(self, now: Instant) -> Duration {
        self.0.map_or(Duration::ZERO, |(then, clock)| {
            clock.saturating_add(now.saturating_duration_since(then).mul_f64(1.0 - DRIFT))
        })
    }

    /// The robot's clock read `clock` at some time between `asked` and `answered`. A slow answer
    /// does not undo what a quick one has shown.
    pub fn observe(&mut self, asked: Instant, answered: Instant, clock: Duration) {
        let latest = clock.saturating_add(answered - asked);
        self.0 = Some((answered, self.at(answered).clamp(clock, latest)));
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn it_is_never_ahead_and_is_as_near_as_the_quickest_recent_answer() {
        for seed in 0..50 {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let (start, rate) = (Instant::now(), 1.0 + random.random_range(-1e-4..1e-4));
            let robot = |at: Instant| Duration::from_secs(500) + (at - start).mul_f64(rate);
            let (mut reckoning, mut now) = (Reckoning::default(), start);
            for round in 0..200 {
                let longest_ms = if round % 10 == 0 { 10 } else { 20_000 };
                let mut delay = || Duration::from_millis(random.random_range(1..longest_ms));
                let (asked, read) = (now, now + delay());
                now = read + delay();
                reckoning.observe(asked, now, robot(read));
                let behind = robot(now)
                    .checked_sub(reckoning.at(now))
                    .expect("never ahead");
                assert!(
                    behind < Duration::from_millis(150),
                    "seed {seed}: {behind:?}"
                );
            }
        }
    }

    #[test]
    fn it_comes_back_to_a_robot_that_was_suspended() {
        let (start, second) = (Instant::now(), Duration::from_secs(1));
        let mut reckoning = Reckoning::default();
        reckoning.observe(start, start, 10 * second);
        let later = start + 100 * second;
        reckoning.observe(later, later, 11 * second);
        assert_eq!(reckoning.at(later), 11 * second);
    }
}
