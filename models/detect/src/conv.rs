//! The convolution that every detector uses, with its batch norm folded in.

use candle_core::Tensor;
use leo_conv::{Activation, Geometry, Shortcut};

use crate::engine::Engine;
use crate::error::{Result, bail};
use crate::map::Map;
use crate::weights::Scope;

const MAX_KERNEL_PX: usize = 7;

/// A square kernel, padded by half its size.
pub(crate) struct ConvWeights {
    /// `[out, in, k, k]`
    pub weight: Tensor,
    /// `[out]`
    pub bias: Tensor,
    pub stride: usize,
    pub activation: Activation,
}

/// A convolution that is ready to run.
pub(crate) enum Conv {
    Kernels(leo_conv::Conv),
    Candle(ConvWeights),
}

impl ConvWeights {
    /// Reads a `Conv2d`. It has a stride of one and no activation until the caller sets them.
    pub fn load(scope: &Scope) -> Result<Self> {
        let weight = scope.tensor("weight")?;
        let &[outputs, _, height, width] = weight.dims() else {
            bail!("{scope} is not a convolution");
        };
        if height != width || height % 2 == 0 || height > MAX_KERNEL_PX {
            bail!("{scope} has a {width}×{height} kernel, which is not supported");
        }
        let bias = match scope.has_tensor("bias") {
            true => scope.shaped("bias", &[outputs])?,
            false => Tensor::zeros(outputs, weight.dtype(), weight.device())?,
        };
        Ok(Self {
            weight,
            bias,
            stride: 1,
            activation: Activation::None,
        })
    }

    /// Absorbs a batch norm that follows this convolution.
    pub fn fold(mut self, norm: &Scope, epsilon: f64) -> Result<Self> {
        let outputs = self.outputs();
        let read = |name| norm.shaped(name, &[outputs]);
        let gain = (read("weight")? / (read("running_var")? + epsilon)?.sqrt()?)?;
        self.bias = (((self.bias - read("running_mean")?)? * &gain)? + read("bias")?)?;
        self.weight = (self.weight).broadcast_mul(&gain.reshape((outputs, 1, 1, 1))?)?;
        Ok(self)
    }

    pub fn inputs(&self) -> usize {
        self.weight.dims()[1]
    }

    pub fn outputs(&self) -> usize {
        self.weight.dims()[0]
    }

    pub fn kernel_px(&self) -> usize {
        self.weight.dims()[2]
    }

    pub fn prepare(self, engine: &Engine) -> Result<Conv> {
        Ok(match engine {
            Engine::Kernels(_) => {
                let geometry = Geometry {
                    inputs: self.inputs(),
                    outputs: self.outputs(),
                    kernel: self.kernel_px(),
                    stride: self.stride,
                };
                let (weight, bias) = (self.weight.flatten_all()?.to_vec1()?, self.bias.to_vec1()?);
                Conv::Kernels(leo_conv::Conv::new(
                    geometry,
                    &weight,
                    &bias,
                    self.activation,
                ))
            }
            Engine::Candle { dtype, .. } => Conv::Candle(Self {
                weight: self.weight.to_dtype(*dtype)?,
                bias: self.bias.to_dtype(*dtype)?,
                ..self
            }),
        })
    }

    fn forward(&self, input: &Map, shortcut: Shortcut<&Map>) -> Result<Tensor> {
        let dtype = self.weight.dtype();
        let sums = (input.tensor(dtype)?)
            .conv2d(&self.weight, self.kernel_px() / 2, self.stride, 1, 1)?
            .broadcast_add(&self.bias.reshape((1, self.outputs(), 1, 1))?)?;
        let activate = |sums: Tensor| match self.activation {
            Activation::None => Ok(sums),
            Activation::Relu => sums.relu(),
            Activation::Silu => sums.silu(),
        };
        Ok(match shortcut {
            Shortcut::None => activate(sums)?,
            Shortcut::BeforeActivation(map) => activate((sums + map.tensor(dtype)?)?)?,
            Shortcut::AfterActivation(map) => (activate(sums)? + map.tensor(dtype)?)?,
        })
    }
}

impl Conv {
    pub fn forward(&self, input: &Map) -> Result<Map> {
        self.forward_with(input, Shortcut::None)
    }

    pub fn forward_with(&self, input: &Map, shortcut: Shortcut<&Map>) -> Result<Map> {
        Ok(match self {
            Self::Kernels(conv) => {
                Map::Planes(conv.forward(input.planes(), shortcut.map(Map::planes)))
            }
            Self::Candle(conv) => Map::Tensor(conv.forward(input, shortcut)?),
        })
    }
}
