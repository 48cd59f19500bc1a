//! A decoder's dimensions, each within a stated limit.

use crate::error::{Context, Result, bail};
use crate::weights::{Gguf, Part, names};

const MAX_LAYERS: usize = 256;
const MAX_HEADS: usize = 256;
const MAX_HEAD_DIM: usize = 512;
const MAX_WIDTH: usize = 1 << 17;
const MAX_VOCABULARY: usize = 1 << 20;
const DEFAULT_ROPE_BASE: f32 = 10_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Architecture {
    Llama,
    /// Llama with a norm on each query and key head.
    Qwen3,
}

impl Architecture {
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "llama" => Ok(Self::Llama),
            "qwen3" => Ok(Self::Qwen3),
            other => bail!("its architecture, {other:.40}, is not supported; qwen3 and llama are"),
        }
    }
}

#[derive(Clone)]
pub(super) struct Config {
    pub architecture: Architecture,
    pub vocabulary: usize,
    pub layers: usize,
    pub width: usize,
    pub feed_forward_width: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_dim: usize,
    pub trained_context_tokens: usize,
    pub norm_epsilon: f32,
    pub rope_base: f32,
}

impl Config {
    /// The rows and columns of a layer's matrix.
    pub fn dims(&self, part: Part) -> [usize; 2] {
        let (width, hidden) = (self.width, self.feed_forward_width);
        match part {
            Part::Query => [self.heads * self.head_dim, width],
            Part::Key | Part::Value => [self.kv_heads * self.head_dim, width],
            Part::AttentionOutput => [width, self.heads * self.head_dim],
            Part::Gate | Part::Up => [hidden, width],
            Part::Down => [width, hidden],
        }
    }

    /// Radians per position, for each pair of a head's dimensions.
    pub fn rotary_frequencies(&self) -> Vec<f32> {
        let exponent = |pair: usize| (2 * pair) as f32 / self.head_dim as f32;
        (0..self.head_dim / 2)
            .map(|pair| self.rope_base.powf(exponent(pair)).recip())
            .collect()
    }

    pub fn read(gguf: &Gguf) -> Result<Self> {
        let family = gguf.text("general.architecture")?;
        let architecture = Architecture::named(family)?;
        let key = |name: &str| format!("{family}.{name}");
        let count = |name: &str, default: Option<usize>, limit: usize| -> Result<usize> {
            let value = match default {
                Some(default) if !gguf.has(&key(name)) => default,
                _ => gguf.integer(&key(name))?,
            };
            if !(1..=limit).contains(&value) {
                bail!("its {name} is {value}, outside the range from 1 to {limit}");
            }
            Ok(value)
        };

        let width = count("embedding_length", None, MAX_WIDTH)?;
        let heads = count("attention.head_count", None, MAX_HEADS)?;
        let kv_heads = count("attention.head_count_kv", Some(heads), MAX_HEADS)?;
        let head_dim = count("attention.key_length", Some(width / heads), MAX_HEAD_DIM)?;
        if heads % kv_heads != 0 || head_dim % 2 != 0 {
            bail!("{heads} heads of size {head_dim} cannot share {kv_heads} key-value heads");
        }
        let scaled = (gguf.text(&key("rope.scaling.type"))).is_ok_and(|kind| kind != "none");
        let rotated = count("rope.dimension_count", Some(head_dim), MAX_HEAD_DIM)?;
        if scaled || rotated != head_dim {
            bail!("it uses scaled or partial rotary positions, which are not supported");
        }
        let vocabulary = (gguf.dims(names::EMBEDDING).and_then(<[_]>::first))
            .filter(|rows| (1..=MAX_VOCABULARY).contains(rows))
            .context("it lacks a usable tensor token_embd.weight")?;
        Ok(Self {
            architecture,
            vocabulary: *vocabulary,
            layers: count("block_count", None, MAX_LAYERS)?,
            width,
            feed_forward_width: count("feed_forward_length", None, MAX_WIDTH)?,
            heads,
            kv_heads,
            head_dim,
            trained_context_tokens: count("context_length", None, u32::MAX as usize)?,
            norm_epsilon: gguf.float(&key("attention.layer_norm_rms_epsilon"))?,
            rope_base: match gguf.has(&key("rope.freq_base")) {
                true => gguf.float(&key("rope.freq_base"))?,
                false => DEFAULT_ROPE_BASE,
            },
        })
    }
}
