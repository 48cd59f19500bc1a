//! Builds a vocabulary from GGUF metadata or from a `tokenizer.json`.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use tokenizers::normalizers::NFC;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::digits::Digits;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::{
    DecoderWrapper, Normalizer, NormalizerWrapper, OffsetReferential, OffsetType,
    PreTokenizedString, PreTokenizer, PreTokenizerWrapper, SplitDelimiterBehavior,
};

use super::merges::Merges;
use crate::error::{Context, Result, bail};
use crate::weights::Gguf;

const QWEN_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const MAX_TOKENS: usize = 1 << 20;
/// The grammar engine's limit. A longer token is never written.
const MAX_TOKEN_BYTES: usize = 255;
const NOT_BYTE_LEVEL: &str = "its tokenizer is not supported; only byte-level BPE is";

// Values of `tokenizer.ggml.token_type`.
const NORMAL: usize = 1;
const CONTROL: usize = 3;
const USER_DEFINED: usize = 4;

pub(super) struct Vocabulary {
    normalizer: Option<NormalizerWrapper>,
    pre_tokenizer: Option<PreTokenizerWrapper>,
    merges: Merges,
    /// Words that are their token even if no merges lead there. Most vocabularies have none.
    whole_words: HashMap<String, u32>,
    /// All tokens' bytes in a row. Control tokens and padding have none.
    spellings: Vec<u8>,
    /// By id, and one more for the end.
    spelling_starts: Vec<u32>,
    pub controls: BTreeMap<u32, String>,
}

/// A `tokenizer.json`.
#[derive(Deserialize)]
struct Description {
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    normalizer: Option<NormalizerWrapper>,
    pre_tokenizer: Option<PreTokenizerWrapper>,
    decoder: Option<DecoderWrapper>,
    model: BpeDescription,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
}

#[derive(Deserialize)]
struct BpeDescription {
    vocab: HashMap<String, u32>,
    merges: Vec<Merge>,
    #[serde(default)]
    ignore_merges: bool,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Spaced(String),
    Pair(String, String),
}

impl Vocabulary {
    pub fn from_gguf(gguf: &Gguf) -> Result<Self> {
        if gguf.text("tokenizer.ggml.model")? != "gpt2" {
            bail!("{NOT_BYTE_LEVEL}");
        }
        let tokens = gguf.texts("tokenizer.ggml.tokens")?;
        let types = gguf.integers("tokenizer.ggml.token_type")?;
        let of_type = |wanted: &'static [usize]| {
            ((0u32..).zip(&tokens).zip(&types))
                .filter(|(_, kind)| wanted.contains(kind))
                .map(|((id, &token), _)| (token, id))
        };
        let mut words = HashMap::with_capacity(tokens.len());
        words.extend(of_type(&[NORMAL]));
        let merges = gguf.texts("tokenizer.ggml.merges")?.into_iter();
        let merges = merges.map(|merge| merge.split_once(' '));
        let controls = of_type(&[CONTROL, USER_DEFINED]).map(|(name, id)| (id, name.to_owned()));

        let byte_level = |split_words| ByteLevel::new(false, false, split_words).into();
        let (normalizer, steps) = match gguf.text("tokenizer.ggml.pre")? {
            "qwen2" => {
                let pattern = SplitPattern::Regex(QWEN_WORDS.into());
                let words = Split::new(pattern, SplitDelimiterBehavior::Isolated, false);
                let words = words.context("cannot split words")?.into();
                (Some(NFC.into()), vec![words, byte_level(false)])
            }
            "smollm" => (None, vec![Digits::new(true).into(), byte_level(true)]),
            other => {
                bail!("its pre-tokenizer, {other:.40}, is not supported; qwen2 and smollm are")
            }
        };
        Ok(Self {
            normalizer,
            pre_tokenizer: Some(Sequence::new(steps).into()),
            ..Self::new(&words, merges, controls.collect())?
        })
    }

    pub fn from_json(json: &str) -> Result<Self> {
        let full: Description = serde_json::from_str(json).context(NOT_BYTE_LEVEL)?;
        let model = full.model;
        let marks = [&model.continuing_subword_prefix, &model.end_of_word_suffix];
        if !matches!(full.decoder, Some(DecoderWrapper::ByteLevel(_)))
            || marks.into_iter().flatten().any(|mark| !mark.is_empty())
        {
            bail!("{NOT_BYTE_LEVEL}");
        }
        let words = model.vocab.iter().map(|(word, &id)| (word.as_str(), id));
        let merges = model.merges.iter().map(|merge| match merge {
            Merge::Spaced(both) => both.split_once(' '),
            Merge::Pair(left, right) => Some((left.as_str(), right.as_str())),
        });
        let controls = (full.added_tokens.into_iter()).map(|token| (token.id, token.content));
        let mut vocabulary = Self::new(&words.collect(), merges, controls.collect())?;
        (vocabulary.normalizer, vocabulary.pre_tokenizer) = (full.normalizer, full.pre_tokenizer);
        if model.ignore_merges {
            vocabulary.whole_words = model.vocab;
            (vocabulary.whole_words).retain(|_, id| !vocabulary.controls.contains_key(id));
        }
        Ok(vocabulary)
    }

    fn new<'a>(
        words: &HashMap<&str, u32>,
        merges: impl ExactSizeIterator<Item = Option<(&'a str, &'a str)>>,
        mut controls: BTreeMap<u32, String>,
    ) -> Result<Self> {
        controls.retain(|_, name| !name.is_empty());
        let last_id = words.values().chain(controls.keys()).max();
        let size = (last_id.map(|&id| id as usize + 1))
            .filter(|&size| size <= MAX_TOKENS)
            .context(format!(
                "its vocabulary is empty or exceeds {MAX_TOKENS} tokens"
            ))?;
        let mut by_id = vec![""; size];
        for (&word, id) in words {
            if !controls.contains_key(id) && word.chars().count() <= MAX_TOKEN_BYTES {
                by_id[*id as usize] = word;
            }
        }
        let alphabet = byte_alphabet();
        let (mut spellings, mut spelling_starts) = (Vec::new(), vec![0]);
        for word in by_id {
            let spelled = word.chars().map(|letter| alphabet.get(&letter).copied());
            spellings.extend(spelled.collect::<Option<Vec<_>>>().unwrap_or_default());
            spelling_starts.push(spellings.len() as u32);
        }
        Ok(Self {
            normalizer: None,
            pre_tokenizer: None,
            merges: Merges::new(words, merges)
                .context("its vocabulary is damaged: a merge does not give a token")?,
            whole_words: HashMap::new(),
            spellings,
            spelling_starts,
            controls,
        })
    }

    pub fn size(&self) -> usize {
        self.spelling_starts.len() - 1
    }

    pub fn bytes(&self, token: u32) -> &[u8] {
        match self.spelling_starts.get(token as usize..) {
            Some(&[start, end, ..]) => &self.spellings[start as usize..end as usize],
            _ => &[],
        }
    }

    /// Knows nothing of control tokens.
    pub fn encode(&self, text: &str) -> tokenizers::Result<Vec<u32>> {
        let mut text = PreTokenizedString::from(text);
        if let Some(normalizer) = &self.normalizer {
            text.normalize(|part| normalizer.normalize(part))?;
        }
        if let Some(pre_tokenizer) = &self.pre_tokenizer {
            pre_tokenizer.pre_tokenize(&mut text)?;
        }
        let mut tokens = Vec::new();
        for (word, ..) in text.get_splits(OffsetReferential::Original, OffsetType::None) {
            match self.whole_words.get(word) {
                Some(&token) => tokens.push(token),
                None => self.merges.encode(word, &mut tokens),
            }
        }
        Ok(tokens)
    }
}

/// GPT-2 writes a printable byte as itself, and the others as the characters from U+0100 on.
fn byte_alphabet() -> HashMap<char, u8> {
    let (printable, others): (Vec<u8>, Vec<u8>) =
        (0..=u8::MAX).partition(|byte| matches!(byte, b'!'..=b'~' | 0xA1..=0xAC | 0xAE..=0xFF));
    let themselves = printable.into_iter().map(|byte| (char::from(byte), byte));
    themselves.chain(('\u{100}'..).zip(others)).collect()
}
