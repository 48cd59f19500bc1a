//! One layer's keys, or its values.

use candle_core::{Result, Tensor};

const GROWTH_TOKENS: usize = 512;

/// A buffer of `(kv_heads, capacity, head_dim)` that grows with the conversation.
///
/// It keeps no length: each write says where it goes, so rolling back is writing further back.
#[derive(Default)]
pub(super) struct Cache {
    buffer: Option<Tensor>,
}

impl Cache {
    /// Stores `new` from `position` on, and returns everything up to its end.
    pub fn write(&mut self, position: usize, new: &Tensor) -> Result<Tensor> {
        let (heads, count, head_dim) = new.dims3()?;
        let end = position + count;
        let buffer = match &self.buffer {
            Some(buffer) if buffer.dim(1)? >= end => buffer,
            smaller => {
                let shape = (heads, end.next_multiple_of(GROWTH_TOKENS), head_dim);
                let grown = Tensor::zeros(shape, new.dtype(), new.device())?;
                if let Some(smaller) = smaller {
                    grown.slice_set(smaller, 1, 0)?;
                }
                self.buffer.insert(grown)
            }
        };
        buffer.slice_set(new, 1, position)?;
        buffer.narrow(1, 0, end)
    }
}
