//! What attention needs to know about where a batch of tokens stands.

use candle_core::{Device, Result, Tensor};
use candle_nn::rotary_emb::{rope, rope_i};

use crate::decoder::Architecture;

pub(super) struct Positions {
    pub first: usize,
    // In f32: f16 cannot tell position 2048 from 2049.
    cos: Tensor,
    sin: Tensor,
    /// `(tokens, first + tokens)`, hiding later tokens from earlier ones. One token needs none.
    pub causal_mask: Option<Tensor>,
}

impl Positions {
    pub fn new(first: usize, count: usize, frequencies: &[f32], device: &Device) -> Result<Self> {
        let end = first + count;
        let angles = (first..end).flat_map(|at| frequencies.iter().map(move |f| at as f32 * f));
        let angles = Tensor::from_iter(angles, device)?.reshape((count, frequencies.len()))?;
        let mask = || {
            let bias = |query, key| if key > query { f32::NEG_INFINITY } else { 0.0 };
            let cells = (first..end).flat_map(|query| (0..end).map(move |key| bias(query, key)));
            Tensor::from_iter(cells, device)?.reshape((count, end))
        };
        Ok(Self {
            first,
            cos: angles.cos()?,
            sin: angles.sin()?,
            causal_mask: (count > 1).then(mask).transpose()?,
        })
    }

    /// Rotates `(heads, tokens, head_dim)`.
    pub fn rotate(&self, heads: &Tensor, architecture: Architecture) -> Result<Tensor> {
        let rotate = match architecture {
            Architecture::Llama => rope_i,
            Architecture::Qwen3 => rope,
        };
        rotate(&heads.unsqueeze(0)?, &self.cos, &self.sin)?.squeeze(0)
    }
}
