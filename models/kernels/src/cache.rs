//! Keys and values, in f16.
//!
//! Addresses for the whole context are reserved at once, and filled from the start in pages of
//! 64 tokens. So the cache takes memory as it grows, and is never copied.

use std::io;

use bytemuck::{cast_slice, cast_slice_mut};
use memmap2::MmapMut;

use crate::grid::Grid;
use crate::lanes::{Halves, LANES, Lanes};
use crate::memory;
use crate::processor::Shape;

pub(crate) const PAGE_TOKENS: usize = 64;
const LARGEST_HALF: f32 = 65_504.0;

/// By page, layer and head, a sheet: the keys in panels of 16 tokens, and then the values in
/// panels of 16 dimensions.
pub(crate) struct Cache {
    memory: MmapMut,
    /// In vectors.
    pub sheet_length: usize,
    pub page_length: usize,
}

impl Cache {
    pub fn new(shape: &Shape) -> io::Result<Self> {
        let sheet_length = 2 * PAGE_TOKENS * shape.head_dim / LANES;
        let page_length = shape.layers * shape.kv_heads * sheet_length;
        let pages = shape.context_tokens.div_ceil(PAGE_TOKENS);
        Ok(Self {
            memory: memory::reserve((page_length * size_of::<Halves>()).saturating_mul(pages))?,
            sheet_length,
            page_length,
        })
    }

    /// The pages that hold the first tokens.
    pub fn bytes(&mut self, tokens: usize) -> &mut [u8] {
        let length = tokens.div_ceil(PAGE_TOKENS) * self.page_length;
        &mut self.memory[..length * size_of::<Halves>()]
    }

    /// A row for each page.
    pub fn pages(&mut self) -> Grid<'_, Halves> {
        Grid::new(cast_slice_mut(&mut self.memory), self.page_length)
    }

    /// `head` counts through the layers.
    pub fn sheet(&self, page: usize, head: usize) -> &[Halves] {
        let start = page * self.page_length + head * self.sheet_length;
        &cast_slice(&self.memory)[start..][..self.sheet_length]
    }
}

/// Writes one token into a sheet.
#[inline(always)]
pub(crate) fn store<L: Lanes>(sheet: &mut [Halves], slot: usize, key: &[f32], value: &[f32]) {
    let (keys, values) = sheet.split_at_mut(sheet.len() / 2);
    let panel = keys[slot / LANES * key.len()..].as_chunks_mut::<LANES>().0;
    for (vectors, chunk) in panel.iter_mut().zip(key.as_chunks().0) {
        for (vector, half) in vectors.iter_mut().zip(narrow::<L>(L::load(chunk))) {
            vector[slot % LANES] = half;
        }
    }
    for (panel, chunk) in value.as_chunks().0.iter().enumerate() {
        values[panel * PAGE_TOKENS + slot] = narrow::<L>(L::load(chunk));
    }
}

#[inline(always)]
fn narrow<L: Lanes>(values: L::F) -> Halves {
    L::halves(L::min(
        L::splat(LARGEST_HALF),
        L::max(L::splat(-LARGEST_HALF), values),
    ))
}
