//! A LoRA adapter, as PEFT saves it.

use std::collections::BTreeMap;

use candle_core::{DType, Device, Tensor};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::Part;
use crate::error::{Context, Result, bail};

const MAX_RANK: usize = 1024;
/// The kernels keep adapters in f16.
const MAX_WEIGHT: f32 = 65_504.0;
/// Besides these, PEFT's variants are all turned on by a `use_*` or a `*_config`.
const UNSUPPORTED_SETTINGS: [&str; 9] = [
    "alora_invocation_tokens",
    "alpha_pattern",
    "fan_in_fan_out",
    "layer_replication",
    "lora_bias",
    "modules_to_save",
    "rank_pattern",
    "target_parameters",
    "trainable_token_indices",
];
/// These only choose where training starts. The others, such as PiSSA, change the base model too.
const PLAIN_INITIALIZATIONS: [&str; 3] = ["gaussian", "eva", "orthogonal"];

/// Adds `b · a` to a matrix.
#[derive(Clone)]
pub(crate) struct Update {
    /// `(rank, columns)`.
    pub a: Tensor,
    /// `(rows, rank)`, with the adapter's scale in it.
    pub b: Tensor,
}

/// Changes to some of a model's matrices. `Decoder::adapt` checks that they fit.
pub struct Lora {
    /// By layer and part.
    pub(crate) updates: BTreeMap<(usize, Part), Update>,
    /// Of both files.
    pub(crate) digest: [u8; 32],
}

impl Lora {
    /// From the contents of `adapter_config.json` and `adapter_model.safetensors`.
    pub fn from_bytes(config_json: &[u8], safetensors: &[u8]) -> Result<Self> {
        let (rank, scale) = read_config(config_json)?;
        let file = SafeTensors::deserialize(safetensors)
            .context("adapter_model.safetensors is truncated, or is not a safetensors file")?;
        let mut names = file.names();
        names.sort_unstable();
        let mut pairs = BTreeMap::<_, [Option<Tensor>; 2]>::new();
        for name in names {
            let (place, side) = locate(name).context(format!(
                "the adapter has the tensor {name:.120}; only LoRA on the layers' q, k, v, o, \
                 gate, up and down projections is supported"
            ))?;
            let view = file.tensor(name).context("the adapter is damaged")?;
            let shape = view.shape();
            if shape.len() != 2 || shape[side] != rank || shape.contains(&0) {
                bail!("the adapter's tensor {name} has the shape {shape:?}, but its r is {rank}");
            }
            let matrix = read_matrix(&view, [1.0, scale][side])
                .context(format!("the adapter's tensor {name} is unusable"))?;
            pairs.entry(place).or_default()[side] = Some(matrix);
        }
        if pairs.is_empty() {
            bail!("the adapter has no tensors");
        }
        let updates = pairs.into_iter().map(|((layer, part), pair)| match pair {
            [Some(a), Some(b)] => Ok(((layer, part), Update { a, b })),
            _ => bail!(
                "the adapter has only one of lora_A and lora_B for {} in layer {layer}",
                part.module()
            ),
        });
        Ok(Self {
            updates: updates.collect::<Result<_>>()?,
            digest: (Sha256::new_with_prefix(config_json).chain_update(safetensors))
                .finalize()
                .into(),
        })
    }
}

/// The rank, and what the product of the two matrices is multiplied by.
fn read_config(json: &[u8]) -> Result<(usize, f32)> {
    let json = json.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(json);
    let config: Map<String, Value> =
        serde_json::from_slice(json).context("adapter_config.json is not a JSON object")?;
    let setting = |key: &str| config.get(key).unwrap_or(&Value::Null);
    if setting("peft_type") != "LORA" {
        let kind = setting("peft_type").to_string();
        bail!("the adapter's peft_type is {kind:.40}; only \"LORA\" is supported");
    }
    for (key, value) in &config {
        let supported = match (key.as_str(), value) {
            (_, Value::Null | Value::Bool(false)) => true,
            (_, Value::Array(items)) if items.is_empty() => true,
            (_, Value::Object(fields)) if fields.is_empty() => true,
            ("use_rslora", value) => value.is_boolean(),
            ("eva_config", _) => true,
            ("bias", value) => value == "none",
            ("init_lora_weights", Value::String(way)) => PLAIN_INITIALIZATIONS.contains(&&**way),
            (key, _) => {
                !(key.starts_with("use_")
                    || key.ends_with("_config")
                    || UNSUPPORTED_SETTINGS.contains(&key))
            }
        };
        if !supported {
            let value = value.to_string();
            bail!("the adapter sets {key:.40} to {value:.60}, which is not supported");
        }
    }
    let rank = (setting("r").as_f64())
        .filter(|rank| rank.fract() == 0.0 && (1.0..=MAX_RANK as f64).contains(rank))
        .context(format!(
            "the adapter's r is not a whole number from 1 to {MAX_RANK}"
        ))?;
    let alpha =
        (setting("lora_alpha").as_f64()).context("the adapter's lora_alpha is not a number")?;
    let divisor = match setting("use_rslora") == true {
        true => rank.sqrt(),
        false => rank,
    };
    Ok((rank as usize, (alpha / divisor) as f32))
}

/// Where a tensor belongs, and 0 for an A or 1 for a B.
fn locate(name: &str) -> Option<((usize, Part), usize)> {
    let (digits, rest) = (name.strip_prefix("base_model.model.model.layers.")?).split_once('.')?;
    let layer = (digits.parse::<usize>().ok()).filter(|layer| layer.to_string() == digits)?;
    let (module, side) = rest.strip_suffix(".weight")?.rsplit_once('.')?;
    let part = Part::ALL.into_iter().find(|part| part.module() == module)?;
    let side = ["lora_A", "lora_B"].iter().position(|&s| s == side)?;
    Some(((layer, part), side))
}

fn read_matrix(view: &TensorView, scale: f32) -> Result<Tensor> {
    let dtype = match view.dtype() {
        Dtype::BF16 => DType::BF16,
        Dtype::F16 => DType::F16,
        Dtype::F32 => DType::F32,
        other => bail!("it is {other}, not F32, F16 or BF16"),
    };
    let stored = Tensor::from_raw_buffer(view.data(), dtype, view.shape(), &Device::Cpu)?;
    let matrix = (stored.to_dtype(DType::F32)? * f64::from(scale))?;
    let weights = matrix.flatten_all()?.to_vec1::<f32>()?;
    if !weights.iter().all(|weight| weight.abs() <= MAX_WEIGHT) {
        bail!("it has a weight that is not a number, or is beyond {MAX_WEIGHT}");
    }
    Ok(matrix)
}
