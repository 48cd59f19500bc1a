//! An adapter's matrices, in f16.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use half::f16;
use memmap2::MmapMut;

use crate::lanes::{Halves, LANES};
use crate::memory;

/// `b · a`, where `a` is `(rank, columns)` and `b` is `(rows, rank)`, each row by row.
pub struct Factors {
    pub rank: usize,
    pub a: Vec<f32>,
    pub b: Vec<f32>,
}

/// `Factors`, in panels.
pub struct LowRank {
    pub(crate) rank: usize,
    memory: Arc<MmapMut>,
    a: Range<usize>,
    b: Range<usize>,
}

impl LowRank {
    /// Puts them all in one stretch of memory. They are so small that, apart, most of their time
    /// would go on waiting for their first bytes.
    pub fn pack(all: &[Factors]) -> io::Result<Vec<Self>> {
        let matrices =
            (all.iter()).flat_map(|Factors { rank, a, b }| [(a, a.len() / rank), (b, *rank)]);
        let mut places = Vec::new();
        let mut end = 0;
        for (matrix, columns) in matrices.clone() {
            let start = end;
            end += (matrix.len() / columns).div_ceil(LANES) * columns;
            places.push(start..end);
        }
        let mut memory = memory::reserve(end * size_of::<Halves>())?;
        for ((matrix, columns), place) in matrices.zip(&places) {
            let panels: &mut [Halves] = &mut cast_slice_mut(&mut memory)[place.clone()];
            for (row, values) in matrix.chunks(columns).enumerate() {
                for (vector, &value) in panels[row / LANES * columns..].iter_mut().zip(values) {
                    vector[row % LANES] = f16::from_f32(value).to_bits();
                }
            }
        }
        let memory = Arc::new(memory);
        let packed = all
            .iter()
            .zip(places.as_chunks().0)
            .map(|(factors, [a, b])| Self {
                rank: factors.rank,
                memory: memory.clone(),
                a: a.clone(),
                b: b.clone(),
            });
        Ok(packed.collect())
    }

    pub(crate) fn a(&self) -> &[Halves] {
        &cast_slice(&self.memory)[self.a.clone()]
    }

    pub(crate) fn b(&self) -> &[Halves] {
        &cast_slice(&self.memory)[self.b.clone()]
    }

    pub(crate) fn padded_rank(&self) -> usize {
        self.rank.next_multiple_of(LANES)
    }
}
