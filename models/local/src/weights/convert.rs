//! Converts a safetensors folder to GGUF once, and keeps the result.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use candle_core::Tensor;
use candle_core::quantized::{GgmlDType, QTensor, gguf_file};
use sha2::{Digest, Sha256};

use super::hf_config::{self, HfConfig};
use super::shards::Shard;
use super::{Gguf, Part, names};
use crate::decoder::Architecture;
use crate::error::{Context, Result, bail};
use crate::{LocalOptions, Precision};

/// Raise this when the conversion changes, so that older results are not used.
const CONVERSION_VERSION: u32 = 1;

const OUTER_NAMES: [(&str, &str); 3] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
];
const NORM_NAMES: [(&str, &str); 4] = [
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("post_attention_layernorm", "ffn_norm"),
];

pub(crate) fn to_cached_gguf(
    folder: &Path,
    shards: &[PathBuf],
    options: &LocalOptions,
) -> Result<PathBuf> {
    let cache_dir = &options.cache_dir;
    let stem = cache_dir.join(fingerprint(folder, shards, options.precision));
    let path = stem.with_extension("gguf");
    if Gguf::open(&path).is_ok() {
        return Ok(path);
    }
    let unwritable = format!("cannot keep the converted model in {}", cache_dir.display());
    fs::create_dir_all(cache_dir).context(&unwritable)?;
    let lock = File::create(stem.with_extension("lock")).context(&unwritable)?;
    lock.lock().context(&unwritable)?;
    if Gguf::open(&path).is_ok() {
        return Ok(path);
    }

    tracing::info!("converting {} to {}", folder.display(), path.display());
    let config = HfConfig::read(folder)?;
    let mut metadata = config.metadata();
    metadata.extend(hf_config::tokenizer_metadata(folder)?);
    let tensors = convert_tensors(shards, &config, options.precision)?;

    let partial = stem.with_extension("incomplete");
    let mut writer = BufWriter::new(File::create(&partial).context(&unwritable)?);
    gguf_file::write(&mut writer, &borrowed(&metadata), &borrowed(&tensors))
        .context(&unwritable)?;
    (writer.flush())
        .and_then(|()| writer.get_ref().sync_all())
        .and_then(|()| fs::rename(&partial, &path))
        .context(&unwritable)?;
    Ok(path)
}

fn borrowed<T>(named: &[(String, T)]) -> Vec<(&str, &T)> {
    named.iter().map(|(name, item)| (&**name, item)).collect()
}

/// Changes when any source file does. Hashing the weights themselves would slow every start.
fn fingerprint(folder: &Path, shards: &[PathBuf], precision: Precision) -> String {
    let mut hasher = Sha256::new_with_prefix(format!("{CONVERSION_VERSION} {precision:?}"));
    let companions = hf_config::FILES.map(|name| folder.join(name));
    for path in companions.iter().chain(shards) {
        let stamp = fs::metadata(path).map(|file| (file.len(), file.modified().ok()));
        hasher.update(format!("{:?} {:?}", path.canonicalize().ok(), stamp.ok()));
    }
    let digest = hasher.finalize();
    digest[..12]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn convert_tensors(
    shards: &[PathBuf],
    config: &HfConfig,
    precision: Precision,
) -> Result<Vec<(String, QTensor)>> {
    let interleaved = config.architecture()? == Architecture::Llama;
    let mut tensors = Vec::new();
    for path in shards {
        let shard = Shard::open(path)?;
        for source_name in shard.names() {
            let tied = config.tie_word_embeddings && source_name == "lm_head.weight";
            if tied || source_name.ends_with("rotary_emb.inv_freq") {
                continue;
            }
            let name = gguf_name(&source_name).context(format!(
                "its architecture is not supported: it has the tensor {source_name}"
            ))?;
            let mut tensor = shard.tensor(&source_name)?;
            if interleaved && name.ends_with("attn_q.weight") {
                tensor = interleave_halves(&tensor, config.num_attention_heads)?;
            } else if interleaved && name.ends_with("attn_k.weight") {
                tensor = interleave_halves(&tensor, config.kv_heads())?;
            }
            let dtype = match (precision, tensor.dims()) {
                (Precision::Q8, [_, columns]) if columns % GgmlDType::Q8_0.block_size() == 0 => {
                    GgmlDType::Q8_0
                }
                _ => GgmlDType::F32,
            };
            tensors.push((name, QTensor::quantize(&tensor, dtype)?));
        }
    }
    if !config.tie_word_embeddings && !tensors.iter().any(|(name, _)| name == names::OUTPUT) {
        bail!("it lacks the tensor lm_head.weight");
    }
    Ok(tensors)
}

fn gguf_name(source_name: &str) -> Option<String> {
    let look_up = |table: &[(&str, &'static str)], module: &str| {
        let pair = table.iter().find(|(source, _)| *source == module)?;
        Some(pair.1)
    };
    let module = source_name.strip_suffix(".weight")?;
    Some(match module.strip_prefix("model.layers.") {
        None => format!("{}.weight", look_up(&OUTER_NAMES, module)?),
        Some(in_layer) => {
            let (index, module) = in_layer.split_once('.')?;
            let matrices = Part::ALL.map(|part| (part.module(), part.gguf_name()));
            let name = look_up(&matrices, module).or(look_up(&NORM_NAMES, module))?;
            names::in_layer(index.parse().ok()?, name)
        }
    })
}

/// transformers rotates a head's two halves against each other, and a Llama GGUF its neighbours.
pub(crate) fn interleave_halves(matrix: &Tensor, heads: u32) -> Result<Tensor> {
    let (rows, columns) = matrix.dims2()?;
    let heads = heads as usize;
    if rows % (2 * heads) != 0 {
        bail!("config.json has {heads} heads, which do not fit a matrix of {rows} rows");
    }
    let halves = matrix.reshape((heads, 2, rows / heads / 2, columns))?;
    Ok(halves.transpose(1, 2)?.reshape((rows, columns))?)
}
