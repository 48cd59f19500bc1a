//! The Qwen3 and Llama decoder, with a cache that rolls back to any prefix.

mod adapter;
mod config;
mod fused;
mod general;
mod prefixes;
mod workload;

use std::path::Path;

use candle_core::{Device, Tensor};
use sha2::{Digest, Sha256};

use adapter::Updates;
pub(crate) use config::Architecture;
use config::Config;
use fused::Fused;
use general::General;
use prefixes::PrefixFile;
pub use workload::Work;
use workload::Workload;

use crate::error::{Context, ModelError, Result, bail};
use crate::weights::{Gguf, Lora};

/// Long input is read in batches of this size, which bounds the memory that it takes.
const BATCH_TOKENS: usize = 128;

/// Where a model runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Cpu,
    /// The first NVIDIA GPU.
    Cuda,
    /// The operations and precision of `Cuda` on the CPU, to test them where there is no GPU.
    CudaCodeOnCpu,
}

/// A model's weights and cache. States are `(tokens, width)`, in f32.
trait Network: Send {
    fn name(&self) -> &'static str;
    fn has_cheap_batches(&self) -> bool;
    /// Begins a batch, which replaces whatever the cache holds from that position on.
    fn embed(&mut self, tokens: &[u32], first_position: usize) -> Result<Tensor>;
    /// All tokens go into the cache, but only the last `wanted` need get their new states.
    fn run_layer(&mut self, index: usize, states: Tensor, wanted: usize) -> Result<Tensor>;
    fn logits(&mut self, states: &Tensor) -> Result<Vec<Vec<f32>>>;
    fn some_logits(&mut self, state: &Tensor, rows: &[u32]) -> Result<Vec<f32>> {
        let all = self.logits(state)?.remove(0);
        Ok(rows.iter().map(|&row| all[row as usize]).collect())
    }
    /// On an error, nothing changes.
    fn adapt(&mut self, layers: Vec<Updates>) -> Result<()>;
    /// The part of the cache that holds the first tokens, if it can be saved.
    fn cache_bytes(&mut self, _tokens: usize) -> Option<&mut [u8]> {
        None
    }
}

pub struct Decoder {
    config: Config,
    context_tokens: usize,
    network: Box<dyn Network>,
    /// The tokens whose keys and values every layer holds.
    tokens: Vec<u32>,
    file_identity: String,
    adapter_digest: [u8; 32],
    workload: Workload,
}

impl Decoder {
    pub(crate) fn load(
        gguf: &mut Gguf,
        context_tokens: usize,
        backend: Backend,
        threads: usize,
    ) -> Result<Self> {
        let config = Config::read(gguf)?;
        let context_tokens = context_tokens.min(config.trained_context_tokens);
        let network: Box<dyn Network> = match backend {
            Backend::Cpu => match Fused::load(gguf, &config, context_tokens, threads)? {
                Some(fused) => Box::new(fused),
                None => Box::new(General::load(gguf, &config, Device::Cpu, false)?),
            },
            Backend::Cuda => {
                let device = Device::new_cuda(0).context("cannot use an NVIDIA GPU")?;
                Box::new(General::load(gguf, &config, device, true).map_err(explain)?)
            }
            Backend::CudaCodeOnCpu => Box::new(General::load(gguf, &config, Device::Cpu, true)?),
        };
        gguf.ensure_all_read()?;
        tracing::info!("the language model runs on {}", network.name());
        Ok(Self {
            workload: Workload::new(gguf, &config)?,
            config,
            context_tokens,
            network,
            tokens: Vec::new(),
            file_identity: gguf.identity(),
            adapter_digest: [0; 32],
        })
    }

    /// What does the arithmetic, such as `AVX2`, `candle` or `CUDA`.
    pub fn kernels(&self) -> &'static str {
        self.network.name()
    }

    /// Whether a few tokens take little longer to read than one.
    pub fn has_cheap_batches(&self) -> bool {
        self.network.has_cheap_batches()
    }

    /// Runs with this adapter from now on, in place of any other, and forgets all tokens.
    /// If the adapter does not fit, nothing changes.
    pub fn adapt(&mut self, lora: &Lora) -> Result<()> {
        let layers = adapter::fit(lora, &self.config)?;
        self.network.adapt(layers).map_err(explain)?;
        self.adapter_digest = lora.digest;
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
        Ok((self.read_each(tokens, 1, stop)?).and_then(|mut logits| logits.pop()))
    }

    /// `read`, with the logits after each of the last `count` tokens, of which there may be 128.
    pub fn read_each(
        &mut self,
        tokens: &[u32],
        count: usize,
        stop: &dyn Fn() -> bool,
    ) -> Result<Option<Vec<Vec<f32>>>> {
        let states = self.advance(tokens, count, stop)?;
        self.workload.count_logits(count);
        (states.map(|states| self.network.logits(&states).map_err(explain))).transpose()
    }

    /// `read`, with the logits of these candidates only, in their order.
    pub fn read_among(
        &mut self,
        tokens: &[u32],
        candidates: &[u32],
        stop: &dyn Fn() -> bool,
    ) -> Result<Option<Vec<f32>>> {
        self.check_vocabulary(candidates)?;
        let state = self.advance(tokens, 1, stop)?;
        (state.map(|state| (self.network.some_logits(&state, candidates)).map_err(explain)))
            .transpose()
    }

    /// Makes the tokens read start with `prefix`, and keeps its part of the cache in `folder`.
    /// If it is there already, from this model and adapter, it is not read again.
    ///
    /// Returns how many tokens were read, or `None` if `stop` said so.
    pub fn recall(
        &mut self,
        prefix: &[u32],
        folder: &Path,
        stop: &dyn Fn() -> bool,
    ) -> Result<Option<usize>> {
        let pairs = prefix.iter().zip(&self.tokens);
        let mut kept = pairs.take_while(|(new, held)| new == held).count();
        if kept == prefix.len() {
            return Ok(Some(0));
        }
        self.roll_back(kept);
        self.check_room(prefix.len() - kept)?;
        let file = PrefixFile::new(folder, &self.key(prefix));
        if let Some(cache) = self.network.cache_bytes(prefix.len()) {
            match file.restore(cache) {
                Ok(false) => {}
                Ok(true) => {
                    prefix.clone_into(&mut self.tokens);
                    return Ok(Some(0));
                }
                Err(error) => {
                    tracing::warn!("reading the prompt again, as its saved cache is bad: {error}");
                    kept = 0;
                    self.roll_back(kept);
                }
            }
        }
        if self.advance(&prefix[kept..], 1, stop)?.is_none() {
            return Ok(None);
        }
        if let Some(cache) = self.network.cache_bytes(prefix.len())
            && let Err(error) = file.save(cache)
        {
            tracing::warn!(
                "cannot keep the prompt's cache in {}: {error}",
                folder.display()
            );
        }
        Ok(Some(prefix.len() - kept))
    }

    /// A digest of all that the cache of these tokens depends on.
    fn key(&self, tokens: &[u32]) -> [u8; 32] {
        let program = [
            env!("CARGO_PKG_VERSION"),
            self.kernels(),
            &self.file_identity,
        ];
        let mut hasher = Sha256::new_with_prefix(format!("{program:?}"));
        hasher.update(self.adapter_digest);
        for token in tokens {
            hasher.update(token.to_le_bytes());
        }
        hasher.finalize().into()
    }

    /// The final states of the last `count` tokens.
    fn advance(
        &mut self,
        tokens: &[u32],
        count: usize,
        stop: &dyn Fn() -> bool,
    ) -> Result<Option<Tensor>> {
        self.check_room(tokens.len())?;
        self.check_vocabulary(tokens)?;
        if tokens.is_empty() {
            bail!("there is no token to read");
        }
        if !(1..=tokens.len().min(BATCH_TOKENS)).contains(&count) {
            bail!(
                "cannot give logits after {count} of {} tokens",
                tokens.len()
            );
        }
        let mut last_states = None;
        // The short batch comes first, so that the last has all the tokens that count.
        for (batches_left, batch) in tokens.rchunks(BATCH_TOKENS).enumerate().rev() {
            let mut states = (self.network.embed(batch, self.tokens.len())).map_err(explain)?;
            for layer in 0..self.config.layers {
                if stop() {
                    return Ok(None);
                }
                let wanted = match (layer + 1 == self.config.layers, batches_left) {
                    (false, _) => batch.len(),
                    (true, 0) => count,
                    (true, _) => 0,
                };
                states = (self.network.run_layer(layer, states, wanted)).map_err(explain)?;
            }
            self.tokens.extend_from_slice(batch);
            let wanted = if batches_left == 0 { count } else { 0 };
            (self.workload).count_batch(self.tokens.len(), batch.len(), wanted);
            if batches_left == 0 {
                last_states = Some(states.narrow(0, batch.len() - count, count)?);
            }
        }
        Ok(last_states)
    }

    fn check_room(&self, tokens: usize) -> Result<()> {
        if self.tokens.len() + tokens > self.context_tokens {
            bail!("the context of {} tokens is full", self.context_tokens);
        }
        Ok(())
    }

    fn check_vocabulary(&self, tokens: &[u32]) -> Result<()> {
        match (tokens.iter()).find(|&&id| id as usize >= self.config.vocabulary) {
            Some(token) => bail!("token {token} is not in the vocabulary"),
            None => Ok(()),
        }
    }
}

/// candle passes on the codes of the driver and of cuBLAS only as text.
fn explain(error: ModelError) -> ModelError {
    let codes = ["CUDA_ERROR_OUT_OF_MEMORY", "CUBLAS_STATUS_ALLOC_FAILED"];
    match codes.iter().any(|code| error.0.contains(code)) {
        true => ModelError(format!(
            "the GPU is out of memory; choose a smaller model or context ({error})"
        )),
        false => error,
    }
}
