//! Chooses the next token among those allowed.

use rand::Rng;

use crate::error::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sampling {
    pub temperature: f32,
    pub top_k: usize,
    pub top_p: f32,
}

impl Sampling {
    pub const GREEDY: Self = Self {
        temperature: 1.0,
        top_k: 1,
        top_p: 1.0,
    };

    pub fn choose(&self, logits: &[f32], allowed: &[u32], rng: &mut impl Rng) -> Result<u32> {
        let mut candidates: Vec<(u32, f32)> = (allowed.iter())
            .filter_map(|&token| Some((token, *logits.get(token as usize)?)))
            .collect();
        if candidates.iter().any(|(_, logit)| !logit.is_finite()) {
            bail!("the model computed something that is not a number; its weights may be damaged");
        }
        let best_first = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        if candidates.len() > self.top_k {
            candidates.select_nth_unstable_by(self.top_k, best_first);
            candidates.truncate(self.top_k);
        }
        candidates.sort_unstable_by(best_first);
        let Some(&(best, best_logit)) = candidates.first() else {
            bail!("the grammar allows no token of this vocabulary");
        };

        let weight = |logit: f32| ((logit - best_logit) / self.temperature).exp();
        let total: f32 = candidates.iter().map(|&(_, logit)| weight(logit)).sum();
        let mut running_sums = Vec::new();
        let mut sum = 0.0;
        for (token, logit) in candidates {
            sum += weight(logit);
            running_sums.push((token, sum));
            if sum >= self.top_p * total {
                break;
            }
        }
        let draw = rng.random::<f32>() * sum;
        let drawn = running_sums.into_iter().find(|&(_, sum)| draw < sum);
        Ok(drawn.map_or(best, |(token, _)| token))
    }
}

/// Among all tokens, so that a model which wanted one that the grammar forbids is seen to doubt.
pub(crate) fn probability(logits: &[f32], token: u32) -> f64 {
    /// A token this far below another adds nothing to the sum.
    const NEGLIGIBLE: f32 = -20.0;
    let gaps = logits.iter().map(|logit| logit - logits[token as usize]);
    let odds = (gaps.filter(|gap| *gap > NEGLIGIBLE)).map(|gap| f64::from(gap).exp());
    odds.sum::<f64>().recip()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    fn shares(sampling: Sampling, allowed: &[u32]) -> [f32; 4] {
        let logits = [0.1f32, 0.5, 0.3, 0.1].map(f32::ln);
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut counts = [0.0f32; 4];
        for _ in 0..20_000 {
            counts[sampling.choose(&logits, allowed, &mut rng).unwrap() as usize] += 1.0;
        }
        counts.map(|count| (count / 1000.0).round() / 20.0)
    }

    #[test]
    fn greedy_takes_the_best_allowed_token() {
        assert_eq!(shares(Sampling::GREEDY, &[0, 2, 3]), [0.0, 0.0, 1.0, 0.0]);
    }

    #[test]
    fn temperature_and_top_p_shape_the_draw() {
        let with = |temperature, top_p| Sampling {
            temperature,
            top_k: 20,
            top_p,
        };
        assert_eq!(shares(with(1.0, 1.0), &[0, 1, 2, 3]), [0.1, 0.5, 0.3, 0.1]);
        assert_eq!(
            shares(with(0.5, 0.8), &[0, 1, 2, 3]),
            [0.0, 0.75, 0.25, 0.0]
        );
    }

    #[test]
    fn damaged_logits_are_an_error() {
        let choice = Sampling::GREEDY.choose(&[1.0, f32::NAN], &[0, 1], &mut rand::rng());
        assert!(choice.unwrap_err().0.contains("damaged"));
    }
}
