//! The same arithmetic, written plainly, on GGUF's own layout.

use half::f16;

use crate::{Format, Rotation, Shape};

pub fn dequantize(format: Format, stored: &[u8]) -> Vec<f32> {
    let blocks = stored.chunks(format.block_bytes());
    let weights = |block| (0..format.block_columns()).map(move |at| weight(format, block, at));
    blocks.flat_map(weights).collect()
}

fn weight(format: Format, block: &[u8], at: usize) -> f32 {
    let half = |at: usize| f16::from_le_bytes([block[at], block[at + 1]]).to_f32();
    match format {
        Format::Q8_0 => half(0) * f32::from(block[2 + at] as i8),
        Format::Q4K => {
            let (group, packed) = (at / 32, &block[4..16]);
            let [scale, minimum] = [0, 1].map(|kind| match group {
                0..4 => packed[4 * kind + group] & 63,
                _ => {
                    let low = (packed[4 + group] >> (4 * kind)) & 15;
                    low + 16 * (packed[4 * kind + group - 4] >> 6)
                }
            });
            let nibble = (block[16 + at / 64 * 32 + at % 32] >> (4 * (group % 2))) & 15;
            half(0) * f32::from(scale) * f32::from(nibble) - half(2) * f32::from(minimum)
        }
        Format::Q6K => {
            let low = (block[at / 128 * 64 + at % 64] >> (at % 128 / 64 * 4)) & 15;
            let high = (block[128 + at / 128 * 32 + at % 32] >> (at % 128 / 32 * 2)) & 3;
            half(208) * f32::from(block[192 + at / 16] as i8) * (f32::from(low + 16 * high) - 32.0)
        }
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let products = a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b));
    products.sum::<f64>() as f32
}

pub fn multiply(matrix: &[f32], input: &[f32]) -> Vec<f32> {
    (matrix.chunks(input.len()).map(|row| dot(row, input))).collect()
}

pub fn add(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

pub fn norm(values: &[f32], weights: &[f32], epsilon: f32) -> Vec<f32> {
    let root = (dot(values, values) / values.len() as f32 + epsilon).sqrt();
    (values.iter().zip(weights).map(|(v, w)| v / root * w)).collect()
}

pub fn gate(gates: &[f32], values: &[f32]) -> Vec<f32> {
    (gates
        .iter()
        .zip(values)
        .map(|(g, v)| g / (1.0 + (-g).exp()) * v))
    .collect()
}

/// From each token's queries, keys and values to its mix of values.
pub fn attend(shape: &Shape, norms: [&Option<Vec<f32>>; 2], tokens: &[Vec<f32>]) -> Vec<Vec<f32>> {
    let dim = shape.head_dim;
    let placed = |position: usize, head: usize, weights: &Option<Vec<f32>>| {
        let mut head = tokens[position][head * dim..][..dim].to_vec();
        if let Some(weights) = weights {
            head = norm(&head, weights, shape.norm_epsilon);
        }
        for (pair, rate) in shape.rotary_frequencies.iter().enumerate() {
            let (x, y) = match shape.rotation {
                Rotation::Neighbours => (2 * pair, 2 * pair + 1),
                Rotation::Halves => (pair, pair + dim / 2),
            };
            let (sin, cos) = (position as f32 * rate).sin_cos();
            (head[x], head[y]) = (head[x] * cos - head[y] * sin, head[x] * sin + head[y] * cos);
        }
        head
    };
    let mut mixed = vec![vec![0.0; shape.heads * dim]; tokens.len()];
    for head in 0..shape.heads {
        let key_head = shape.heads + head * shape.kv_heads / shape.heads;
        let mut keys = Vec::new();
        for (position, mixed) in mixed.iter_mut().enumerate() {
            keys.extend(placed(position, key_head, norms[1]));
            let scores = multiply(&keys, &placed(position, head, norms[0])).into_iter();
            let weights = scores.map(|score| (f64::from(score) / (dim as f64).sqrt()).exp());
            let weights: Vec<f64> = weights.collect();
            let total: f64 = weights.iter().sum();
            for (token, weight) in tokens.iter().zip(weights) {
                let value = &token[(key_head + shape.kv_heads) * dim..][..dim];
                for (sum, value) in mixed[head * dim..].iter_mut().zip(value) {
                    *sum += (weight / total) as f32 * value;
                }
            }
        }
    }
    mixed
}
