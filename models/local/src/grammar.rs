//! Joins the tokenizer to llguidance, which says which tokens a grammar allows next.

use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use llguidance::{Matcher, ParserFactory};

use crate::error::{Context, Result};
use crate::tokenizer::{TokenContent, Tokenizer};

/// A dialect goes back and forth between a few grammars, and each takes milliseconds to compile.
const KEPT_GRAMMARS: usize = 4;

pub(crate) struct Grammars {
    factory: ParserFactory,
    /// Each at its start. The one used last comes first.
    kept: Vec<(String, Matcher)>,
}

impl Grammars {
    pub fn new(tokenizer: &Tokenizer) -> Result<Self> {
        let size = tokenizer.vocabulary_size() as u32;
        let spellings: Vec<Vec<u8>> = (0..size)
            .map(|token| match tokenizer.content(token) {
                TokenContent::Bytes(bytes) => bytes.to_vec(),
                TokenContent::Control(_) => [
                    &[TokTrie::SPECIAL_TOKEN_MARKER],
                    format!("<{token}>").as_bytes(),
                ]
                .concat(),
            })
            .collect();
        let end_tokens = tokenizer.end_tokens();
        let trie = TokTrie::from(&TokRxInfo::new(size, end_tokens[0]), &spellings);
        let environment: TokEnv = Arc::new(Environment {
            trie: trie.with_eos_tokens(end_tokens),
            tokenizer: tokenizer.clone(),
        });
        let mut factory = ParserFactory::new_simple(&environment).context("unusable vocabulary")?;
        factory.quiet();
        Ok(Self {
            factory,
            kept: Vec::new(),
        })
    }

    /// For a grammar in llguidance's Lark syntax.
    pub fn matcher(&mut self, lark: &str) -> Result<Matcher> {
        let entry = match self.kept.iter().position(|(text, _)| text == lark) {
            Some(index) => self.kept.remove(index),
            None => (lark.to_owned(), self.compile(lark)?),
        };
        // A plain clone would share its lexer, and with it one reply's growth or failure.
        let matcher = entry.1.deep_clone();
        self.kept.insert(0, entry);
        self.kept.truncate(KEPT_GRAMMARS);
        Ok(matcher)
    }

    fn compile(&self, lark: &str) -> Result<Matcher> {
        let parser = (self
            .factory
            .create_parser(TopLevelGrammar::from_lark(lark.to_owned())))
        .context("the tools' schemas cannot be made into a grammar")?;
        Ok(Matcher::new(Ok(parser)))
    }
}

/// Lark for exactly this text.
pub(crate) fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

struct Environment {
    trie: TokTrie,
    tokenizer: Tokenizer,
}

impl TokenizerEnv for Environment {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        // Encoding normalizes text, and forced tokens must spell exactly what the grammar said.
        (str::from_utf8(bytes).ok())
            .and_then(|text| self.tokenizer.encode_text(text).ok())
            .filter(|tokens| self.trie.decode(tokens) == bytes)
            .unwrap_or_else(|| self.trie.greedy_tokenize(bytes))
    }
}
