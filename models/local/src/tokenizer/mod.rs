//! Text to tokens and back, keeping control tokens apart from text that only looks like them.

mod merges;
mod vocabulary;

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use crate::error::{Context, Result};
use crate::weights::Gguf;
use vocabulary::Vocabulary;

/// GGUF metadata that conversion writes too.
pub(crate) mod keys {
    pub const JSON: &str = "tokenizer.huggingface.json";
    pub const TEMPLATE: &str = "tokenizer.chat_template";
    pub const BOS: &str = "tokenizer.ggml.bos_token_id";
    pub const EOS: &str = "tokenizer.ggml.eos_token_id";
}

/// A Unicode noncharacter. It breaks up a control token's name on its way through a template.
const BREAK: char = '\u{FDD0}';
const OTHER_END_TOKENS: [&str; 2] = ["<|im_end|>", "<|endoftext|>"];

/// A byte-level BPE tokenizer. Clones share it.
#[derive(Clone)]
pub struct Tokenizer {
    vocabulary: Arc<Vocabulary>,
    control_initials: Arc<HashSet<char>>,
    end_tokens: Vec<u32>,
}

/// What a token stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TokenContent<'a> {
    /// Not always whole characters.
    Bytes(&'a [u8]),
    Control(&'a str),
}

impl Tokenizer {
    pub(crate) fn from_gguf(gguf: &Gguf) -> Result<Self> {
        let vocabulary = match gguf.has("tokenizer.ggml.tokens") {
            true => Vocabulary::from_gguf(gguf)?,
            false => Vocabulary::from_json(gguf.text(keys::JSON).context("it has no vocabulary")?)?,
        };
        let end = (u32::try_from(gguf.integer(keys::EOS)?).ok())
            .filter(|id| vocabulary.controls.contains_key(id))
            .context("its end-of-turn token is not a control token of its vocabulary")?;
        let initials = (vocabulary.controls.values()).filter_map(|name| name.chars().next());
        let mut tokenizer = Self {
            control_initials: Arc::new(initials.collect()),
            vocabulary: Arc::new(vocabulary),
            end_tokens: vec![end],
        };
        let others = OTHER_END_TOKENS.map(|name| tokenizer.control_token(name));
        (tokenizer.end_tokens).extend(others.into_iter().flatten().filter(|&id| id != end));
        Ok(tokenizer)
    }

    pub fn vocabulary_size(&self) -> usize {
        self.vocabulary.size()
    }

    /// Encodes a rendered prompt, in which names such as `<|im_end|>` are control tokens.
    pub fn encode_prompt(&self, prompt: &str) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        let mut text_start = 0;
        for (at, _) in prompt.char_indices() {
            if at >= text_start
                && let Some((id, name)) = self.control_at(&prompt[at..])
            {
                tokens.extend(self.encode_text(&prompt[text_start..at].replace(BREAK, ""))?);
                tokens.push(id);
                text_start = at + name.len();
            }
        }
        tokens.extend(self.encode_text(&prompt[text_start..].replace(BREAK, ""))?);
        Ok(tokens)
    }

    /// Encodes text without ever giving a control token.
    pub fn encode_text(&self, text: &str) -> Result<Vec<u32>> {
        self.vocabulary.encode(text).context("cannot tokenize")
    }

    /// Marks text so that neither a template nor `encode_prompt` finds a control token in it.
    pub fn as_plain_text(&self, text: &str) -> String {
        let mut marked = String::with_capacity(text.len());
        for (at, character) in text.char_indices() {
            marked.push(character);
            if self.control_at(&text[at..]).is_some() {
                marked.push(BREAK);
            }
        }
        marked
    }

    /// `as_plain_text`, for every string and key in a value.
    pub(crate) fn as_plain_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.as_plain_text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.as_plain_json(item)).collect(),
            Value::Object(fields) => (fields.iter())
                .map(|(key, field)| (self.as_plain_text(key), self.as_plain_json(field)))
                .collect(),
            other => other.clone(),
        }
    }

    pub fn control_token(&self, name: &str) -> Option<u32> {
        let (id, found) = self.control_at(name)?;
        (found == name).then_some(id)
    }

    /// The tokens that end a reply, the usual one first.
    pub(crate) fn end_tokens(&self) -> &[u32] {
        &self.end_tokens
    }

    pub(crate) fn content(&self, token: u32) -> TokenContent<'_> {
        match self.vocabulary.controls.get(&token) {
            Some(name) => TokenContent::Control(name),
            None => TokenContent::Bytes(self.vocabulary.bytes(token)),
        }
    }

    /// The longest control token that `text` starts with.
    fn control_at(&self, text: &str) -> Option<(u32, &str)> {
        if !self.control_initials.contains(&text.chars().next()?) {
            return None;
        }
        (self.vocabulary.controls.iter())
            .filter(|(_, name)| text.starts_with(name.as_str()))
            .max_by_key(|(_, name)| name.len())
            .map(|(&id, name)| (id, name.as_str()))
    }
}
