//! Answers requests with one model, reading only what is new in each.

use std::path::PathBuf;

use leo_planner::{PlanError, Reply, Request};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::dialect::{self, Dialect};
use crate::drafts::Replies;
use crate::error::{Result, bail};
use crate::generate::{Listener, generate};
use crate::grammar::Grammars;
use crate::{LocalOptions, Model};

/// Far more than a token averages. A longer prompt is refused without being tokenized.
const MAX_BYTES_PER_TOKEN: usize = 64;
/// A shorter opening is read too quickly to be worth a file.
const MIN_OPENING_TOKENS: usize = 256;

pub(crate) struct Engine {
    model: Model,
    dialect: Box<dyn Dialect>,
    grammars: Grammars,
    rng: ChaCha8Rng,
    replies: Replies,
    /// Until the first prompt has been read. Later ones would only wear the disk.
    prefixes_dir: Option<PathBuf>,
}

impl Engine {
    pub fn new(mut model: Model, options: &LocalOptions) -> Result<Self> {
        if options.max_reply_tokens == 0 {
            bail!("max_reply_tokens must be at least 1");
        }
        if let Some(adapter) = &options.adapter {
            adapter.apply(&mut model.decoder)?;
        }
        Ok(Self {
            dialect: dialect::for_model(&model, options)?,
            grammars: Grammars::new(&model.tokenizer)?,
            rng: ChaCha8Rng::seed_from_u64(options.seed),
            replies: Replies::default(),
            prefixes_dir: Some(options.cache_dir.join("prefixes")),
            model,
        })
    }

    pub fn plans_after_results(&self) -> bool {
        self.dialect.plans_after_results()
    }

    pub fn plan(&mut self, request: &Request, listener: &Listener) -> Result<Reply, PlanError> {
        let turn = self.dialect.turn(request, &self.model)?;
        let room = (self.model.decoder.context_tokens()).saturating_sub(turn.max_tokens);
        if turn.prompt.len() / MAX_BYTES_PER_TOKEN > room {
            return Err(PlanError::ContextFull);
        }
        let prompt = self.model.tokenizer.encode_prompt(&turn.prompt)?;
        if prompt.len() > room {
            return Err(PlanError::ContextFull);
        }
        let grammar = self.grammars.matcher(&turn.grammar)?;

        // The last token is always read again, since logits are not kept.
        let reusable = &prompt[..prompt.len().saturating_sub(1)];
        let opening_tokens_read = self.recall_opening(reusable, listener)?;
        let pairs = reusable.iter().zip(self.model.decoder.tokens());
        let kept = pairs.take_while(|(new, held)| new == held).count();
        self.model.decoder.roll_back(kept);
        let mut reply = generate(
            &mut self.model,
            turn,
            &prompt[kept..],
            &mut self.replies,
            grammar,
            &mut self.rng,
            listener,
        )?;
        reply.tokens_read += opening_tokens_read as u64;
        Ok(reply)
    }

    /// A prompt's first message, with the instructions and the tools, is the same at every start.
    fn recall_opening(&mut self, prompt: &[u32], listener: &Listener) -> Result<usize, PlanError> {
        let is_end = |token| self.model.tokenizer.end_tokens().contains(token);
        let opening = &prompt[..prompt.iter().position(is_end).unwrap_or(0)];
        let Some(folder) =
            (self.prefixes_dir.as_ref()).filter(|_| opening.len() >= MIN_OPENING_TOKENS)
        else {
            return Ok(0);
        };
        let tokens_read = self
            .model
            .decoder
            .recall(opening, folder, listener.is_cancelled)?;
        let tokens_read = tokens_read.ok_or(PlanError::Cancelled)?;
        self.prefixes_dir = None;
        Ok(tokens_read)
    }
}
