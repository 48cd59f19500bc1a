//! Fits an adapter to a model.

use super::config::{Architecture, Config};
use crate::error::{Result, bail};
use crate::weights::convert::interleave_halves;
use crate::weights::{Lora, Part, Update};

/// A layer's updates, in the order of `Part::ALL`.
pub(super) type Updates = [Option<Update>; 7];

pub(super) fn fit(lora: &Lora, config: &Config) -> Result<Vec<Updates>> {
    let mut layers = vec![Updates::default(); config.layers];
    for (&(layer, part), Update { a, b }) in &lora.updates {
        let Some(updates) = layers.get_mut(layer) else {
            bail!(
                "the adapter is for another model: it changes layer {layer}, and this one has {}",
                config.layers
            );
        };
        let (found, expected) = ([b.dim(0)?, a.dim(1)?], config.dims(part));
        if found != expected {
            bail!(
                "the adapter is for another model: its {} is {found:?}, and this one's {expected:?}",
                part.module()
            );
        }
        let b = match (config.architecture, part) {
            (Architecture::Llama, Part::Query) => interleave_halves(b, config.heads as u32)?,
            (Architecture::Llama, Part::Key) => interleave_halves(b, config.kv_heads as u32)?,
            _ => b.clone(),
        };
        updates[part as usize] = Some(Update { a: a.clone(), b });
    }
    Ok(layers)
}
