//! A weight matrix, cut into bands of rows that the inference threads multiply side by side.

use candle_core::quantized::QMatMul;
use candle_core::{Device, Module, Tensor};
use rayon::prelude::*;

use super::Place;
use crate::error::Result;
use crate::weights::{Gguf, Update};

/// candle's fast kernels need whole tiles of rows.
const TILE_ROWS: usize = 32;
/// They also need rows of a multiple of this length, which `tiny` does not have.
const TILE_COLUMNS: usize = 256;
/// From this many tokens on, expanding the weights is quicker than candle's plain kernel.
const MIN_TOKENS_TO_EXPAND: usize = 12;

pub(super) struct Linear {
    bands: Vec<QMatMul>,
    band_rows: usize,
    pub update: Option<Update>,
}

impl Linear {
    pub fn load(gguf: &mut Gguf, name: &str, dims: [usize; 2], place: &Place) -> Result<Self> {
        let (rows, device) = (dims[0], &place.device);
        let band_count = match place.is_like_gpu {
            true => 1,
            false => rayon::current_num_threads(),
        };
        let band_rows = rows.div_ceil(band_count).next_multiple_of(TILE_ROWS);
        let bands = (0..rows).step_by(band_rows).map(|first| {
            let band = gguf.slice(name, &dims, first..rows.min(first + band_rows), device)?;
            Ok(QMatMul::from_qtensor(band)?)
        });
        Ok(Self {
            bands: bands.collect::<Result<_>>()?,
            band_rows,
            update: None,
        })
    }

    /// From `(tokens, columns)` to `(tokens, rows)`.
    pub fn forward(&self, input: &Tensor) -> candle_core::Result<Tensor> {
        let parts = self.bands.par_iter().map(|band| multiply(band, input));
        let product = Tensor::cat(&parts.collect::<candle_core::Result<Vec<_>>>()?, 1)?;
        match &self.update {
            Some(Update { a, b }) => product + input.matmul(&a.t()?)?.matmul(&b.t()?)?,
            None => Ok(product),
        }
    }

    /// Embeds tokens, which must be rows of the matrix. Only those rows are dequantized.
    pub fn rows(&self, tokens: &[u32], device: &Device) -> candle_core::Result<Tensor> {
        if let [whole] = &self.bands[..] {
            return whole.embedding(&Tensor::new(tokens, device)?);
        }
        let rows = tokens.iter().map(|&token| {
            let (band, row) = (
                token as usize / self.band_rows,
                token as usize % self.band_rows,
            );
            self.bands[band].embedding(&Tensor::new(&[row as u32], device)?)
        });
        Tensor::cat(&rows.collect::<candle_core::Result<Vec<_>>>()?, 0)
    }
}

fn multiply(band: &QMatMul, input: &Tensor) -> candle_core::Result<Tensor> {
    let (tokens, columns) = input.dims2()?;
    let expand = tokens >= MIN_TOKENS_TO_EXPAND && columns % TILE_COLUMNS != 0;
    match band {
        QMatMul::QTensor(weights) if expand && input.device().is_cpu() => {
            input.matmul(&weights.dequantize(input.device())?.t()?)
        }
        _ => band.forward(input),
    }
}
