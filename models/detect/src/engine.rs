//! What runs the convolutional layers.

use candle_core::{DType, Device, Tensor};
use image::RgbImage;
use leo_conv::{Picture, Workspace};

use crate::CUDA;
use crate::error::{Reason, Result};
use crate::map::Map;

/// Where a detector runs. The default is the GPU in a build with the `cuda` feature, and otherwise
/// the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// leo's own kernels, in f32.
    Cpu,
    /// The first NVIDIA GPU, through candle.
    Cuda(Precision),
    /// The GPU's code on candle's CPU device. It is slow, and is there to test that code.
    EmulatedCuda(Precision),
}

/// Of YOLO's hidden convolutions. Its scores, boxes and attention, and all of DETR, stay in f32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    F16,
    F32,
}

impl Default for Backend {
    fn default() -> Self {
        match (CUDA, cfg!(feature = "cudnn")) {
            (false, _) => Self::Cpu,
            (true, false) => Self::Cuda(Precision::F16),
            // candle has cuDNN keep the sums of f16 in f16, where its own convolution uses f32.
            (true, true) => Self::Cuda(Precision::F32),
        }
    }
}

#[derive(Clone)]
pub(crate) enum Engine {
    Kernels(Workspace),
    Candle { device: Device, dtype: DType },
}

impl Engine {
    pub fn start(backend: Backend) -> Result<Self> {
        let (device, precision) = match backend {
            Backend::Cpu => return Ok(Self::Kernels(Workspace::default())),
            Backend::Cuda(precision) => (first_gpu()?, precision),
            Backend::EmulatedCuda(precision) => (Device::Cpu, precision),
        };
        let dtype = match precision {
            Precision::F16 => DType::F16,
            Precision::F32 => DType::F32,
        };
        Ok(Self::Candle { device, dtype })
    }

    pub fn device(&self) -> &Device {
        match self {
            Self::Kernels(_) => &Device::Cpu,
            Self::Candle { device, .. } => device,
        }
    }

    /// For the layers that f16 would spoil.
    pub fn in_f32(&self) -> Self {
        let mut engine = self.clone();
        if let Self::Candle { dtype, .. } = &mut engine {
            *dtype = DType::F32;
        }
        engine
    }

    /// Each colour becomes `byte · gain + offset`.
    pub fn input(&self, image: RgbImage, gain: [f32; 3], offset: [f32; 3]) -> Result<Map> {
        let (rows, columns) = (image.height() as usize, image.width() as usize);
        let rgb = image.into_raw();
        match self {
            Self::Kernels(workspace) => {
                let picture = Picture {
                    rgb,
                    columns,
                    gain,
                    offset,
                };
                Ok(Map::Planes(leo_conv::Map::from_picture(workspace, picture)))
            }
            Self::Candle { device, .. } => {
                // Bytes are a quarter of the size to send.
                let bytes = Tensor::from_vec(rgb, (1, rows, columns, 3), device)?;
                let values = (bytes.to_dtype(DType::F32)?)
                    .broadcast_mul(&Tensor::new(&gain, device)?)?
                    .broadcast_add(&Tensor::new(&offset, device)?)?;
                Ok(Map::Tensor(values.permute((0, 3, 1, 2))?.contiguous()?))
            }
        }
    }

    /// From `[1, channels, rows, columns]` in f32.
    pub fn map(&self, tensor: &Tensor) -> Result<Map> {
        Ok(match self {
            Self::Kernels(workspace) => {
                let (_, channels, rows, columns) = tensor.dims4()?;
                let values = tensor.flatten_all()?.to_vec1()?;
                let shape = [channels, rows, columns];
                Map::Planes(leo_conv::Map::from_values(workspace, &values, shape))
            }
            Self::Candle { dtype, .. } => Map::Tensor(tensor.to_dtype(*dtype)?),
        })
    }

    /// Waits for the work that a GPU has queued.
    pub fn finish(&self) -> Result<()> {
        Ok(self.device().synchronize()?)
    }
}

fn first_gpu() -> Result<Device> {
    Device::new_cuda(0).map_err(|error| {
        let cause = Reason::from(error).0;
        Reason(format!(
            "it needs an NVIDIA GPU, and none could be opened: {cause}"
        ))
    })
}
