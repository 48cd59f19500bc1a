use std::env;
use std::path::PathBuf;

use crate::Adapter;

#[derive(Clone, Debug)]
pub struct LocalOptions {
    /// Room for the prompt and the reply. The model's own limit applies if it is lower.
    pub context_tokens: usize,
    pub max_reply_tokens: usize,
    /// Let a model that can reason do so before it replies.
    pub thinking: bool,
    /// Reasoning is ended after this many tokens, which come on top of the reply's.
    pub max_thinking_tokens: usize,
    /// `None` is one for each core that the process may use.
    pub threads: Option<usize>,
    /// How far below the rest of the process inference runs, from 0 to 19.
    pub niceness: u8,
    pub seed: u64,
    /// Files here replace the built-in prompts of the same name.
    pub prompts_dir: Option<PathBuf>,
    /// Where safetensors models are kept once converted.
    pub cache_dir: PathBuf,
    pub precision: Precision,
    pub adapter: Option<Adapter>,
    /// A taught model asks before it acts on a plan that it finds less likely than this.
    pub min_confidence: f64,
}

/// What safetensors weights are converted to. A GGUF file runs as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Q8,
    F32,
}

impl Default for LocalOptions {
    fn default() -> Self {
        let user_cache = env::var_os("XDG_CACHE_HOME")
            .filter(|path| !path.is_empty())
            .map(PathBuf::from)
            .unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".cache"));
        Self {
            context_tokens: 8192,
            max_reply_tokens: 768,
            thinking: false,
            max_thinking_tokens: 1024,
            threads: None,
            niceness: 10,
            seed: 0,
            prompts_dir: None,
            cache_dir: user_cache.join("leo/models"),
            precision: Precision::Q8,
            adapter: None,
            min_confidence: 0.5,
        }
    }
}
