//! A model's three parts, loaded from its files.

use std::path::Path;

use leo_hub::{ModelFiles, Weights};

use crate::error::{Result, bail, contain_panic};
use crate::threads::thread_count;
use crate::weights::{Gguf, convert};
use crate::{Backend, CUDA, ChatTemplate, Decoder, LoadError, LocalOptions, Tokenizer};

pub struct Model {
    pub decoder: Decoder,
    pub tokenizer: Tokenizer,
    pub template: ChatTemplate,
}

impl Model {
    /// Loads onto the GPU in a build with CUDA, and else onto the CPU.
    ///
    /// The model's threads get the priority of the one that this is called in. Weights that need
    /// candle's operations are laid out for that thread's rayon pool.
    pub fn load(files: &ModelFiles, options: &LocalOptions) -> Result<Self, LoadError> {
        Self::load_on(
            if CUDA { Backend::Cuda } else { Backend::Cpu },
            files,
            options,
        )
    }

    pub fn load_on(
        backend: Backend,
        files: &ModelFiles,
        options: &LocalOptions,
    ) -> Result<Self, LoadError> {
        let load = || match &files.weights {
            Weights::Gguf(path) => Self::from_gguf(backend, path, options),
            Weights::Safetensors { folder, shards } => Self::from_gguf(
                backend,
                &convert::to_cached_gguf(folder, shards, options)?,
                options,
            ),
        };
        contain_panic(load).flatten().map_err(|reason| LoadError {
            path: files.path().to_owned(),
            reason,
        })
    }

    fn from_gguf(backend: Backend, path: &Path, options: &LocalOptions) -> Result<Self> {
        let mut gguf = Gguf::open(path)?;
        let decoder = Decoder::load(
            &mut gguf,
            options.context_tokens,
            backend,
            thread_count(options)?,
        )?;
        let tokenizer = Tokenizer::from_gguf(&gguf)?;
        let (tokens, rows) = (tokenizer.vocabulary_size(), decoder.vocabulary_size());
        if tokens > rows {
            bail!("its vocabulary has {tokens} tokens, but its weights only cover {rows}");
        }
        let template = ChatTemplate::from_gguf(&gguf, &tokenizer)?;
        Ok(Self {
            decoder,
            tokenizer,
            template,
        })
    }
}
