//! The decoder on candle's own operations: for the GPU, and for weights that `fused` cannot run.

mod cache;
mod layer;
mod linear;
mod positions;

use candle_core::quantized::GgmlDType;
use candle_core::{DType, Device, Tensor};
use candle_nn::ops::rms_norm;

use layer::Layer;
use linear::Linear;
use positions::Positions;

use super::Network;
use super::adapter::Updates;
use super::config::Config;
use crate::error::{Context, Result};
use crate::weights::{Gguf, Update, names};

pub(super) struct General {
    config: Config,
    place: Place,
    embedding: Linear,
    layers: Vec<Layer>,
    output_norm: Tensor,
    /// `None` when the embedding doubles as the output layer.
    output: Option<Linear>,
    batch: Option<Positions>,
}

struct Place {
    device: Device,
    /// Whether each operation is made once for all rows and heads, instead of once a thread.
    is_like_gpu: bool,
    cache_dtype: DType,
}

impl General {
    pub fn load(
        gguf: &mut Gguf,
        config: &Config,
        device: Device,
        is_like_gpu: bool,
    ) -> Result<Self> {
        let table = [config.vocabulary, config.width];
        // Weights kept in f32 are meant to be exact, and candle's f16 is slow on a CPU.
        let is_exact = gguf.dtype(names::EMBEDDING, &table)? == GgmlDType::F32;
        let place = Place {
            device,
            is_like_gpu,
            cache_dtype: match is_like_gpu && !is_exact {
                true => DType::F16,
                false => DType::F32,
            },
        };
        Ok(Self {
            embedding: Linear::load(gguf, names::EMBEDDING, table, &place)?,
            layers: (0..config.layers)
                .map(|index| Layer::load(gguf, index, config, &place))
                .collect::<Result<_>>()?,
            output_norm: gguf.vector(names::OUTPUT_NORM, config.width, &place.device)?,
            output: (gguf.dims(names::OUTPUT).is_some())
                .then(|| Linear::load(gguf, names::OUTPUT, table, &place))
                .transpose()?,
            batch: None,
            config: config.clone(),
            place,
        })
    }
}

impl Network for General {
    fn name(&self) -> &'static str {
        match self.place.device.is_cuda() {
            true => "CUDA",
            false => "candle",
        }
    }

    fn has_cheap_batches(&self) -> bool {
        self.place.device.is_cuda()
    }

    fn embed(&mut self, tokens: &[u32], first_position: usize) -> Result<Tensor> {
        let (frequencies, device) = (self.config.rotary_frequencies(), &self.place.device);
        self.batch = Some(Positions::new(
            first_position,
            tokens.len(),
            &frequencies,
            device,
        )?);
        Ok(self.embedding.rows(tokens, device)?)
    }

    fn run_layer(&mut self, index: usize, states: Tensor, _wanted: usize) -> Result<Tensor> {
        let at = self.batch.as_ref().context("no batch has begun")?;
        Ok(self.layers[index].forward(&states, at, &self.config, &self.place)?)
    }

    fn logits(&mut self, states: &Tensor) -> Result<Vec<Vec<f32>>> {
        let normed = rms_norm(states, &self.output_norm, self.config.norm_epsilon)?;
        let output = self.output.as_ref().unwrap_or(&self.embedding);
        Ok(output.forward(&normed)?.to_vec2()?)
    }

    fn adapt(&mut self, mut layers: Vec<Updates>) -> Result<()> {
        for Update { a, b } in layers.iter_mut().flatten().flatten() {
            (*a, *b) = (
                a.to_device(&self.place.device)?,
                b.to_device(&self.place.device)?,
            );
        }
        for (layer, updates) in self.layers.iter_mut().zip(layers) {
            layer.adapt(updates);
        }
        Ok(())
    }
}
