//! One transformer layer: grouped-query attention, then a gated feed-forward network.

use candle_core::{DType, Result, Tensor};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use rayon::prelude::*;

use super::Place;
use super::cache::Cache;
use super::linear::Linear;
use super::positions::Positions;
use crate::decoder::adapter::Updates;
use crate::decoder::config::{Architecture, Config};
use crate::weights::{Gguf, Part, names};

pub(super) struct Layer {
    attention_norm: Tensor,
    query: Linear,
    key: Linear,
    value: Linear,
    query_norm: Option<Tensor>,
    key_norm: Option<Tensor>,
    attention_output: Linear,
    feed_forward_norm: Tensor,
    gate: Linear,
    up: Linear,
    down: Linear,
    keys: Cache,
    values: Cache,
}

impl Layer {
    pub fn load(
        gguf: &mut Gguf,
        index: usize,
        config: &Config,
        place: &Place,
    ) -> crate::error::Result<Self> {
        let (width, device) = (config.width, &place.device);
        let name = |part: &str| names::in_layer(index, part);
        let matrix = |gguf: &mut Gguf, part: Part| {
            Linear::load(gguf, &name(part.gguf_name()), config.dims(part), place)
        };
        let head_norm = |gguf: &mut Gguf, part| {
            (config.architecture == Architecture::Qwen3)
                .then(|| gguf.vector(&name(part), config.head_dim, device))
                .transpose()
        };
        Ok(Self {
            attention_norm: gguf.vector(&name("attn_norm"), width, device)?,
            query: matrix(gguf, Part::Query)?,
            key: matrix(gguf, Part::Key)?,
            value: matrix(gguf, Part::Value)?,
            query_norm: head_norm(gguf, "attn_q_norm")?,
            key_norm: head_norm(gguf, "attn_k_norm")?,
            attention_output: matrix(gguf, Part::AttentionOutput)?,
            feed_forward_norm: gguf.vector(&name("ffn_norm"), width, device)?,
            gate: matrix(gguf, Part::Gate)?,
            up: matrix(gguf, Part::Up)?,
            down: matrix(gguf, Part::Down)?,
            keys: Cache::default(),
            values: Cache::default(),
        })
    }

    pub fn adapt(&mut self, updates: Updates) {
        [
            self.query.update,
            self.key.update,
            self.value.update,
            self.attention_output.update,
            self.gate.update,
            self.up.update,
            self.down.update,
        ] = updates;
    }

    /// From `(tokens, width)` to the same.
    pub fn forward(
        &mut self,
        input: &Tensor,
        at: &Positions,
        config: &Config,
        place: &Place,
    ) -> Result<Tensor> {
        let normed = rms_norm(input, &self.attention_norm, config.norm_epsilon)?;
        let attended = (input + self.attention(&normed, at, config, place)?)?;
        let normed = rms_norm(&attended, &self.feed_forward_norm, config.norm_epsilon)?;
        let gated = (self.gate.forward(&normed)?.silu()? * self.up.forward(&normed)?)?;
        attended + self.down.forward(&gated)?
    }

    fn attention(
        &mut self,
        input: &Tensor,
        at: &Positions,
        config: &Config,
        place: &Place,
    ) -> Result<Tensor> {
        let tokens = input.dim(0)?;
        let heads = |projection: &Linear, norm: &Option<Tensor>| {
            let mut heads = (projection.forward(input)?).reshape((tokens, (), config.head_dim))?;
            if let Some(norm) = norm {
                heads = rms_norm(&heads, norm, config.norm_epsilon)?;
            }
            heads.transpose(0, 1)?.contiguous()
        };
        let query = at.rotate(&heads(&self.query, &self.query_norm)?, config.architecture)?;
        let key = at.rotate(&heads(&self.key, &self.key_norm)?, config.architecture)?;
        let value = heads(&self.value, &None)?;
        let keys = self
            .keys
            .write(at.first, &key.to_dtype(place.cache_dtype)?)?;
        let values = self
            .values
            .write(at.first, &value.to_dtype(place.cache_dtype)?)?;

        // The queries that share a key-value head are stacked, so the cache is never repeated.
        let query = (query / (config.head_dim as f64).sqrt())?.to_dtype(place.cache_dtype)?;
        let query = query.reshape((config.kv_heads, (), config.head_dim))?;
        let step = if place.is_like_gpu {
            config.kv_heads
        } else {
            1
        };
        let groups = (0..config.kv_heads)
            .into_par_iter()
            .step_by(step)
            .map(|head| {
                let group = |all: &Tensor| all.narrow(0, head, step);
                attend(&group(&query)?, &group(&keys)?, &group(&values)?, at)
            });
        let mixed = Tensor::cat(&groups.collect::<Result<Vec<_>>>()?, 0)?
            .reshape((config.heads, tokens, config.head_dim))?
            .transpose(0, 1)?
            .reshape((tokens, config.heads * config.head_dim))?;
        self.attention_output.forward(&mixed)
    }
}

fn attend(queries: &Tensor, keys: &Tensor, values: &Tensor, at: &Positions) -> Result<Tensor> {
    let mut scores = queries.matmul(&keys.t()?)?.to_dtype(DType::F32)?;
    if let Some(mask) = &at.causal_mask {
        let (tokens, visible) = mask.dims2()?;
        let by_head = scores.reshape(((), tokens, visible))?;
        scores = by_head.broadcast_add(mask)?.reshape(scores.shape())?;
    }
    let weights = softmax_last_dim(&scores)?.to_dtype(values.dtype())?;
    weights.matmul(values)?.to_dtype(DType::F32)
}
