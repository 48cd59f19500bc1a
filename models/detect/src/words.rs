//! CLIP ViT-B/32 embeddings of YOLO-World's words, kept on disk so that flight needs no CLIP.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Module, Tensor};
use candle_nn::{Linear, VarBuilder};
use candle_transformers::models::clip::text_model::{ClipTextConfig, ClipTextTransformer};
use sha2::{Digest, Sha256};
use tokenizers::Tokenizer;

use crate::DetectError;
use crate::error::{Reason, Result, bail};
use crate::map::finite_values;
use crate::weights::{Weights, read_state_dict};

pub(crate) const EMBEDDING_SIZE: usize = 512;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WordEmbedder {
    /// Holds one small file for each word.
    pub cache_dir: Option<PathBuf>,
    /// Holds `tokenizer.json`, and `model.safetensors` or `pytorch_model.bin`.
    pub clip_dir: Option<PathBuf>,
}

impl WordEmbedder {
    /// A unit vector for each word. CLIP is loaded only if one is not cached, and then dropped.
    pub fn embed(&self, words: &[String]) -> Result<Vec<Vec<f32>>, DetectError> {
        let mut embeddings: Vec<_> = words.iter().map(|word| self.recall(word)).collect();
        let missing: Vec<_> = (words.iter().zip(&mut embeddings))
            .filter(|(_, embedding)| embedding.is_none())
            .collect();
        if !missing.is_empty() {
            let Some(folder) = &self.clip_dir else {
                let words = missing.into_iter().map(|(word, _)| word.clone()).collect();
                return Err(DetectError::NeedsTextModel { words });
            };
            let clip = Clip::load(folder).map_err(|reason| reason.loading(folder))?;
            for (word, slot) in missing {
                let embedding = clip.embed(word).map_err(|reason| {
                    DetectError::Invalid(format!("cannot embed `{word}`: {}", reason.0))
                })?;
                if let Some(folder) = &self.cache_dir
                    && let Err(error) = store(folder, word, &embedding)
                {
                    tracing::warn!("cannot cache `{word}` in {}: {error}", folder.display());
                }
                *slot = Some(embedding);
            }
        }
        Ok(embeddings.into_iter().flatten().collect())
    }

    /// A damaged file counts as absent.
    fn recall(&self, word: &str) -> Option<Vec<f32>> {
        let bytes = fs::read(cache_file(self.cache_dir.as_ref()?, word)).ok()?;
        let values: Vec<_> = bytes
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(f32::from_le_bytes)
            .collect();
        let is_whole = values.len() == EMBEDDING_SIZE && (length(&values) - 1.0).abs() < 1e-4;
        is_whole.then_some(values)
    }
}

/// CLIP ignores case.
fn cache_file(folder: &Path, word: &str) -> PathBuf {
    let digest = Sha256::digest(word.to_lowercase());
    let name: String = digest[..16]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    folder.join(format!("{name}.f32"))
}

fn store(folder: &Path, word: &str, embedding: &[f32]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    let bytes: Vec<u8> = embedding
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect();
    file.write_all(&bytes)?;
    // A robot is switched off at its battery.
    file.as_file().sync_all()?;
    file.persist(cache_file(folder, word))?;
    Ok(())
}

fn length(vector: &[f32]) -> f32 {
    vector.iter().map(|value| value * value).sum::<f32>().sqrt()
}

/// Runs once for each word, so it stays on the CPU and leaves the GPU's memory alone.
struct Clip {
    tokenizer: Tokenizer,
    encoder: ClipTextTransformer,
    projection: Linear,
    max_tokens: usize,
}

impl Clip {
    fn load(folder: &Path) -> Result<Self> {
        let mut tokenizer = Tokenizer::from_file(folder.join("tokenizer.json"))
            .map_err(|error| Reason(format!("tokenizer.json: {error}")))?;
        tokenizer.with_padding(None);
        tokenizer
            .with_truncation(None)
            .map_err(|error| Reason(error.to_string()))?;
        let safetensors = folder.join("model.safetensors");
        let weights = match safetensors.exists() {
            true => Weights::from_safetensors(&safetensors, "text_")?,
            false => read_state_dict(&folder.join("pytorch_model.bin"), "text_")?,
        };
        let config = ClipTextConfig::vit_base_patch32();
        let builder = VarBuilder::from_tensors(weights.tensors, DType::F32, &Device::Cpu);
        let projection = builder.pp("text_projection");
        Ok(Self {
            tokenizer,
            encoder: ClipTextTransformer::new(builder.pp("text_model"), &config)?,
            projection: candle_nn::linear_no_bias(config.embed_dim, EMBEDDING_SIZE, projection)?,
            max_tokens: config.max_position_embeddings,
        })
    }

    fn embed(&self, word: &str) -> Result<Vec<f32>> {
        let encoding = self.tokenizer.encode(word, true);
        let encoding = encoding.map_err(|error| Reason(error.to_string()))?;
        if encoding.len() > self.max_tokens {
            bail!(
                "it is longer than the {} tokens that CLIP reads",
                self.max_tokens
            );
        }
        let tokens = Tensor::new(encoding.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
        let values = finite_values(&self.projection.forward(&self.encoder.forward(&tokens)?)?)?;
        let length = length(&values);
        Ok(values.into_iter().map(|value| value / length).collect())
    }
}
