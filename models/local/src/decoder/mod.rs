//! The Qwen3 and Llama decoder, with a cache that rolls back to any prefix.

mod adapter;
mod cache;
mod config;
mod layer;
mod linear;
mod positions;

use candle_core::{Device, Tensor};
use candle_nn::ops::rms_norm;

pub(crate) use config::Architecture;
use config::Config;
use layer::Layer;
use linear::Linear;
use positions::{Positions, rotary_frequencies};

use crate::error::{Result, bail};
use crate::weights::{Gguf, Lora};

/// Long input is read in batches of this size, which bounds the memory that attention takes.
const BATCH_TOKENS: usize = 128;

pub struct Decoder {
    config: Config,
    device: Device,
    context_tokens: usize,
    embedding: Linear,
    layers: Vec<Layer>,
    output_norm: Tensor,
    /// `None` when the embedding doubles as the output layer.
    output: Option<Linear>,
    rotary_frequencies: Vec<f32>,
    /// The tokens whose keys and values every layer holds.
    tokens: Vec<u32>,
}

impl Decoder {
    pub(crate) fn load(gguf: &mut Gguf, context_tokens: usize, device: &Device) -> Result<Self> {
        let config = Config::read(gguf)?;
        let table = [config.vocabulary, config.width];
        let embedding = Linear::load(gguf, "token_embd.weight", table, device)?;
        let layers = (0..config.layers)
            .map(|index| Layer::load(gguf, index, &config, device))
            .collect::<Result<_>>()?;
        let output_norm = gguf.vector("output_norm.weight", config.width, device)?;
        let output = (gguf.dims("output.weight").is_some())
            .then(|| Linear::load(gguf, "output.weight", table, device))
            .transpose()?;
        gguf.ensure_all_read()?;
        Ok(Self {
            device: device.clone(),
            context_tokens: context_tokens.min(config.trained_context_tokens),
            embedding,
            layers,
            output_norm,
            output,
            rotary_frequencies: rotary_frequencies(&config),
            tokens: Vec::new(),
            config,
        })
    }

    /// Runs with this adapter from now on, in place of any other, and forgets all tokens.
    /// If the adapter does not fit, nothing changes.
    pub fn adapt(&mut self, lora: &Lora) -> Result<()> {
        let updates = adapter::fit(lora, &self.config, &self.device)?;
        for (layer, updates) in self.layers.iter_mut().zip(updates) {
            layer.adapt(updates);
        }
        self.tokens.clear();
        Ok(())
    }

    pub fn context_tokens(&self) -> usize {
        self.context_tokens
    }

    pub fn vocabulary_size(&self) -> usize {
        self.config.vocabulary
    }

    /// The tokens read so far.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// Forgets all but the first `length` tokens.
    pub fn roll_back(&mut self, length: usize) {
        self.tokens.truncate(length);
    }

    /// Reads more tokens, and returns the logits of the one after them.
    ///
    /// `stop` is asked before each layer. If it says yes, the result is `None`, and the batches
    /// already finished stay read.
    pub fn read(&mut self, tokens: &[u32], stop: &dyn Fn() -> bool) -> Result<Option<Vec<f32>>> {
        if self.tokens.len() + tokens.len() > self.context_tokens {
            bail!("the context of {} tokens is full", self.context_tokens);
        }
        if let Some(token) = tokens
            .iter()
            .find(|&&id| id as usize >= self.config.vocabulary)
        {
            bail!("token {token} is not in the vocabulary");
        }
        let mut last_state = None;
        for batch in tokens.chunks(BATCH_TOKENS) {
            let first = self.tokens.len();
            let at = Positions::new(first, batch.len(), &self.rotary_frequencies, &self.device)?;
            let mut states = self.embedding.rows(batch, &self.device)?;
            for layer in &mut self.layers {
                if stop() {
                    return Ok(None);
                }
                states = layer.forward(&states, &at, &self.config)?;
            }
            self.tokens.extend_from_slice(batch);
            last_state = Some(states.narrow(0, batch.len() - 1, 1)?);
        }
        let Some(state) = last_state else {
            bail!("there is no token to read");
        };
        let normed = rms_norm(&state, &self.output_norm, self.config.norm_epsilon)?;
        let logits = (self.output.as_ref().unwrap_or(&self.embedding)).forward(&normed)?;
        Ok(Some(logits.flatten_all()?.to_vec1()?))
    }
}
