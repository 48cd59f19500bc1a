//! Counts what decoders compute and fetch, so that a benchmark can set it against the machine.

use std::sync::Mutex;

use super::Decoder;
use super::config::Config;
use crate::error::Result;
use crate::weights::{Gguf, Part, names};

/// Two of these make an f16 of about 0.07.
const FILLER: u8 = 0x2C;

static DONE: Mutex<Work> = Mutex::new(Work::NONE);

/// Of the matrices and of attention. Adapters, norms and activations are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    /// Multiply-adds with quantized weights.
    pub byte_products: u64,
    pub float_products: u64,
    /// Weights and cache, once for each batch.
    pub bytes: u64,
}

impl Work {
    const NONE: Self = Self {
        byte_products: 0,
        float_products: 0,
        bytes: 0,
    };

    /// By all the decoders of this process.
    pub fn so_far() -> Self {
        *DONE.lock().expect("counting cannot panic")
    }

    fn add(&mut self, each: Self, tokens: usize) {
        self.byte_products += each.byte_products * tokens as u64;
        self.float_products += each.float_products * tokens as u64;
        self.bytes += each.bytes * u64::from(tokens > 0);
    }

    fn of_matrix(gguf: &Gguf, name: &str, dims: [usize; 2]) -> Result<Self> {
        let dtype = gguf.dtype(name, &dims)?;
        let weights = dims[0] as u64 * dims[1] as u64;
        let is_quantized = dtype.block_size() > 1;
        Ok(Self {
            byte_products: if is_quantized { weights } else { 0 },
            float_products: if is_quantized { 0 } else { weights },
            bytes: weights / dtype.block_size() as u64 * dtype.type_size() as u64,
        })
    }
}

/// What one token costs in each part of a model.
pub(super) struct Workload {
    every_token: Work,
    /// What the last layer does after it has filled its cache.
    wanted_token: Work,
    output: Work,
    /// For each position that a token attends to, in one layer.
    attention: Work,
    layers: usize,
}

impl Workload {
    pub fn new(gguf: &Gguf, config: &Config) -> Result<Self> {
        let (mut every_token, mut wanted_token) = (Work::NONE, Work::NONE);
        for layer in 0..config.layers {
            for part in Part::ALL {
                let name = names::in_layer(layer, part.gguf_name());
                let matrix = Work::of_matrix(gguf, &name, config.dims(part))?;
                match layer + 1 == config.layers && part > Part::Value {
                    true => wanted_token.add(matrix, 1),
                    false => every_token.add(matrix, 1),
                }
            }
        }
        let output = gguf.dims(names::OUTPUT).map(|_| names::OUTPUT);
        let output = output.unwrap_or(names::EMBEDDING);
        Ok(Self {
            every_token,
            wanted_token,
            output: Work::of_matrix(gguf, output, [config.vocabulary, config.width])?,
            attention: Work {
                byte_products: 0,
                float_products: (2 * config.heads * config.head_dim) as u64,
                bytes: (2 * config.kv_heads * config.head_dim * size_of::<u16>()) as u64,
            },
            layers: config.layers,
        })
    }

    /// A batch that ends at the position `end`, and whose last `wanted` tokens get final states.
    pub fn count_batch(&self, end: usize, tokens: usize, wanted: usize) {
        let mut done = DONE.lock().expect("counting cannot panic");
        done.add(self.every_token, tokens);
        done.add(self.wanted_token, wanted);
        for (layers, queries) in [(self.layers - 1, tokens), (1, wanted)] {
            let positions: usize = (end - queries + 1..=end).sum();
            let sweep = Work {
                bytes: self.attention.bytes * (layers * end) as u64,
                ..self.attention
            };
            done.add(sweep, layers * positions);
        }
    }

    pub fn count_logits(&self, tokens: usize) {
        (DONE.lock().expect("counting cannot panic")).add(self.output, tokens);
    }
}

impl Decoder {
    /// For benchmarks: stands at `length` tokens, with a cache of filler, without the minutes that
    /// reading them may take. What follows costs the same time and memory, and means nothing.
    pub fn feign(&mut self, length: usize) -> Result<()> {
        self.roll_back(0);
        self.check_room(length)?;
        let tokens = vec![0; length];
        if let Some(cache) = self.network.cache_bytes(length) {
            cache.fill(FILLER);
            self.tokens = tokens;
        } else if length > 0 {
            self.read(&tokens, &|| false)?;
        }
        Ok(())
    }
}
