//! Random weights, each in the kernels' form and in the reference's.

use half::f16;
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::reference;
use crate::{Factors, Format, Layer, Layout, LowRank, Matrix, Projection, Rotation, Shape};

pub const FORMATS: [Format; 3] = [Format::Q8_0, Format::Q4K, Format::Q6K];

pub fn numbers(rng: &mut ChaCha8Rng, count: usize, low: f32, high: f32) -> Vec<f32> {
    (0..count).map(|_| rng.random_range(low..high)).collect()
}

/// Blocks of the given bytes, with random scales that keep random weights near 0 ± 0.06.
pub fn blocks(rng: &mut ChaCha8Rng, layout: Layout, fill: Option<u8>) -> Vec<u8> {
    let mut stored = vec![0; layout.rows * layout.row_bytes()];
    match fill {
        Some(byte) => stored.fill(byte),
        None => rng.fill(&mut stored[..]),
    }
    let scales: &[(usize, f32)] = match layout.format {
        Format::Q8_0 => &[(0, 8e-4)],
        Format::Q4K => &[(0, 2e-4), (2, 1.5e-3)],
        Format::Q6K => &[(208, 4e-5)],
    };
    for block in stored.chunks_mut(layout.format.block_bytes()) {
        for &(at, scale) in scales {
            let scale = f16::from_f32(scale * rng.random_range(0.7..1.3));
            block[at..at + 2].copy_from_slice(&scale.to_le_bytes());
        }
    }
    stored
}

pub fn matrix(layout: Layout, stored: &[u8]) -> Matrix {
    // A second copy, so that the one under test does not start its memory.
    let copies = Matrix::load(&[layout; 2], |_, offset, buffer| {
        buffer.copy_from_slice(&stored[offset..][..buffer.len()]);
        Ok(())
    });
    copies.unwrap().remove(1)
}

/// A rank of 0 is no adapter.
pub fn projection(rng: &mut ChaCha8Rng, layout: Layout, rank: usize) -> (Projection, Vec<f32>) {
    let stored = blocks(rng, layout, None);
    let mut merged = reference::dequantize(layout.format, &stored);
    let update = (rank > 0).then(|| {
        let [a, b] = [layout.columns, layout.rows].map(|length| {
            let values = numbers(rng, rank * length, -0.15, 0.15).into_iter();
            (values.map(|value| f16::from_f32(value).to_f32())).collect::<Vec<_>>()
        });
        for (row, factors) in merged.chunks_mut(layout.columns).zip(b.chunks(rank)) {
            for (factor, a_row) in factors.iter().zip(a.chunks(layout.columns)) {
                row.iter_mut()
                    .zip(a_row)
                    .for_each(|(w, a)| *w += factor * a);
            }
        }
        LowRank::pack(&[Factors { rank, a, b }]).unwrap().remove(0)
    });
    let matrix = matrix(layout, &stored);
    (Projection { matrix, update }, merged)
}

pub fn shape(heads: usize, kv_heads: usize, head_dim: usize, rotation: Rotation) -> Shape {
    let rate = |pair: usize| 10_000f32.powf(-2.0 * pair as f32 / head_dim as f32);
    Shape {
        layers: 2,
        width: 256,
        heads,
        kv_heads,
        head_dim,
        context_tokens: 150,
        norm_epsilon: 1e-6,
        rotation,
        rotary_frequencies: (0..head_dim / 2).map(rate).collect(),
    }
}

/// With every format, and adapters of several ranks on some matrices.
pub fn layer(rng: &mut ChaCha8Rng, shape: &Shape) -> (Layer, [Vec<f32>; 7]) {
    let (width, hidden) = (shape.width, 96);
    let (queries, keys) = (
        shape.heads * shape.head_dim,
        shape.kv_heads * shape.head_dim,
    );
    let mut parts = [
        (Format::Q4K, queries, width, 5),
        (Format::Q8_0, keys, width, 0),
        (Format::Q6K, keys, width, 17),
        (Format::Q8_0, width, queries, 16),
        (Format::Q6K, hidden, width, 3),
        (Format::Q4K, hidden, width, 24),
        (Format::Q8_0, width, hidden, 1),
    ]
    .map(|(format, rows, columns, rank)| {
        projection(
            rng,
            Layout {
                format,
                rows,
                columns,
            },
            rank,
        )
    });
    let merged = parts.each_mut().map(|(_, merged)| std::mem::take(merged));
    let mut norm = |length| numbers(rng, length, 0.5, 1.5);
    let has_head_norms = matches!(shape.rotation, Rotation::Halves);
    let layer = Layer {
        attention_norm: norm(width),
        query_norm: has_head_norms.then(|| norm(shape.head_dim)),
        key_norm: has_head_norms.then(|| norm(shape.head_dim)),
        feed_forward_norm: norm(width),
        projections: parts.map(|(projection, _)| projection),
    };
    (layer, merged)
}
