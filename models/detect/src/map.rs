//! A feature map, in whichever form its engine keeps it.

use std::ops::Range;

use candle_core::{DType, Device, Tensor};

use crate::error::{Result, bail};

/// A clone shares its memory. Cells are counted row by row.
#[derive(Clone)]
pub(crate) enum Map {
    Planes(leo_conv::Map),
    /// `[1, channels, rows, columns]`
    Tensor(Tensor),
}

impl Map {
    pub fn planes(&self) -> &leo_conv::Map {
        match self {
            Self::Planes(map) => map,
            Self::Tensor(_) => unreachable!("one engine makes all the layers of a network"),
        }
    }

    /// As `[1, channels, rows, columns]`.
    pub fn tensor(&self, dtype: DType) -> Result<Tensor> {
        let tensor = match self {
            Self::Planes(map) => {
                &Tensor::from_vec(map.to_values(), &map.shape(), &Device::Cpu)?.unsqueeze(0)?
            }
            Self::Tensor(tensor) => tensor,
        };
        Ok(tensor.to_dtype(dtype)?)
    }

    pub fn columns(&self) -> usize {
        match self {
            Self::Planes(map) => map.shape()[2],
            Self::Tensor(tensor) => tensor.dims()[3],
        }
    }

    pub fn narrow(&self, channels: Range<usize>) -> Result<Self> {
        Ok(match self {
            Self::Planes(map) => Self::Planes(map.narrow(channels)),
            Self::Tensor(tensor) => {
                Self::Tensor(tensor.narrow(1, channels.start, channels.len())?)
            }
        })
    }

    pub fn concat(maps: &[Self]) -> Result<Self> {
        Ok(match &maps[0] {
            Self::Planes(_) => {
                let maps: Vec<_> = maps.iter().map(Self::planes).collect();
                Self::Planes(leo_conv::Map::concat(&maps))
            }
            Self::Tensor(first) => {
                let tensors = maps.iter().map(|map| map.tensor(first.dtype()));
                Self::Tensor(Tensor::cat(&tensors.collect::<Result<Vec<_>>>()?, 1)?)
            }
        })
    }

    /// Doubles the rows and columns by repeating them.
    pub fn upsample(&self) -> Result<Self> {
        Ok(match self {
            Self::Planes(map) => Self::Planes(map.upsample()),
            Self::Tensor(tensor) => {
                Self::Tensor(tensor.upsample_nearest2d(2 * tensor.dim(2)?, 2 * tensor.dim(3)?)?)
            }
        })
    }

    /// Pads with −∞ by half the window.
    pub fn max_pool(&self, window_px: usize, stride: usize) -> Result<Self> {
        Ok(match self {
            Self::Planes(map) => Self::Planes(map.max_pool(window_px, stride)),
            Self::Tensor(tensor) => {
                // Repeating the edge gives the same maxima.
                let margin = window_px / 2;
                let padded = tensor.pad_with_same(2, margin, margin)?;
                let padded = padded.pad_with_same(3, margin, margin)?;
                Self::Tensor(padded.max_pool2d_with_stride(window_px, stride)?)
            }
        })
    }

    /// Each cell's greatest channel. Every channel must be finite.
    pub fn peaks(&self) -> Result<Vec<f32>> {
        match self {
            Self::Planes(map) => finite(map.peaks()),
            // Zero times a value is zero, unless that value is infinite or NaN.
            Self::Tensor(tensor) => finite_values(&(tensor.max(1)? + (tensor * 0.0)?.sum(1)?)?),
        }
    }

    /// `[cells, channels]`, which must all be finite.
    pub fn cells(&self, cells: &[usize]) -> Result<Vec<f32>> {
        match self {
            Self::Planes(map) => finite(map.cells(cells)),
            Self::Tensor(tensor) => {
                let cells = cells.iter().map(|&cell| cell as u32);
                let cells = Tensor::from_iter(cells, tensor.device())?;
                let by_channel = tensor.squeeze(0)?.flatten_from(1)?;
                finite_values(&by_channel.index_select(&cells, 1)?.t()?)
            }
        }
    }
}

/// Brings an output to the host.
pub(crate) fn finite_values(output: &Tensor) -> Result<Vec<f32>> {
    finite(output.flatten_all()?.to_vec1()?)
}

/// A NaN compares as "nothing there", so it must be an error.
fn finite(values: Vec<f32>) -> Result<Vec<f32>> {
    if !values.iter().all(|value| value.is_finite()) {
        bail!("the network's output is not finite, so its weights are damaged");
    }
    Ok(values)
}
