//! The building blocks of YOLOv8 and YOLO-World.
//!
//! Sizes and activations come from the file, so one loader serves every scale and release.

use candle_core::{DType, Module, Tensor};
use candle_nn::Linear;
use leo_conv::{Activation, Shortcut};

use crate::conv::{Conv, ConvWeights};
use crate::engine::Engine;
use crate::error::{Result, bail};
use crate::map::Map;
use crate::weights::Scope;
use crate::words::EMBEDDING_SIZE;

const DEFAULT_NORM_EPSILON: f64 = 1e-3;
const MAX_STRIDE: usize = 64;
const MAX_ATTENTION_HEADS: usize = 32;
/// All the feature maps of YOLOv8x come to about 270.
const MAX_VALUES_PER_INPUT_PIXEL: f64 = 1024.0;

/// The shape of a feature map, whatever the size of the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct MapShape {
    pub channels: usize,
    /// Input pixels along one side of a cell.
    pub stride: usize,
}

/// Follows shapes through the network, so that layers that do not fit together, or would fill the
/// memory, are refused on loading and not in flight.
pub(super) struct Loader {
    pub engine: Engine,
    values_per_input_pixel: f64,
}

impl Loader {
    pub fn new(engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            values_per_input_pixel: 0.0,
        }
    }

    pub fn reserve(&mut self, scope: &Scope, shape: MapShape) -> Result<()> {
        if !(1..=MAX_STRIDE).contains(&shape.stride) {
            bail!("{scope} is at a scale that is not supported");
        }
        let stored_channels = shape
            .channels
            .next_multiple_of(leo_conv::CHANNELS_PER_PLANE);
        self.values_per_input_pixel += stored_channels as f64 / shape.stride.pow(2) as f64;
        if self.values_per_input_pixel > MAX_VALUES_PER_INPUT_PIXEL {
            bail!("it would need several times the memory of YOLOv8x to run");
        }
        Ok(())
    }

    /// A bare `Conv2d`. Moves `shape` on to its output.
    pub fn plain_conv(&mut self, scope: &Scope, shape: &mut MapShape) -> Result<ConvWeights> {
        let mut conv = ConvWeights::load(scope)?;
        let stride = scope.number("stride").unwrap_or(1.0);
        let all = |name, expected: f64| scope.numbers(name).iter().all(|&value| value == expected);
        let is_ordinary = (stride == 1.0 || stride == 2.0)
            && all("stride", stride)
            && all("groups", 1.0)
            && all("dilation", 1.0)
            && all("padding", (conv.kernel_px() / 2) as f64);
        if !is_ordinary {
            bail!("{scope} has groups, dilation, padding or a stride that YOLOv8 does not use");
        }
        if conv.inputs() != shape.channels {
            bail!(
                "{scope} takes {} channels but is given {}",
                conv.inputs(),
                shape.channels
            );
        }
        conv.stride = stride as usize;
        shape.channels = conv.outputs();
        shape.stride *= conv.stride;
        self.reserve(scope, *shape)?;
        Ok(conv)
    }

    /// A convolution, its batch norm unless it was saved fused, and its activation.
    pub fn conv(&mut self, scope: &Scope, shape: &mut MapShape) -> Result<Conv> {
        let mut conv = self.plain_conv(&scope.at("conv"), shape)?;
        if scope.has_tensor("bn.weight") {
            conv = fold(conv, &scope.at("bn"))?;
        }
        conv.activation = match scope.at("act").class() {
            None | Some("SiLU") => Activation::Silu,
            Some("ReLU") => Activation::Relu,
            Some("Identity") => Activation::None,
            Some(other) => bail!("it uses the activation {other}, which is not supported"),
        };
        conv.prepare(&self.engine)
    }
}

pub(super) fn fold(conv: ConvWeights, norm: &Scope) -> Result<ConvWeights> {
    conv.fold(norm, norm.number("eps").unwrap_or(DEFAULT_NORM_EPSILON))
}

fn expect_shape(scope: &Scope, actual: MapShape, expected: MapShape) -> Result<()> {
    if actual != expected {
        bail!("{scope} gives {actual:?} instead of {expected:?}");
    }
    Ok(())
}

pub(super) fn required(words: Option<&Tensor>) -> Result<&Tensor> {
    match words {
        Some(words) => Ok(words),
        None => bail!("YOLO-World has no classes yet; name the things to look for"),
    }
}

/// Splits its input in two, refines one half step by step, and merges every step.
pub(super) struct C2f {
    split: Conv,
    half_channels: usize,
    steps: Vec<Bottleneck>,
    attention: Option<WordAttention>,
    merge: Conv,
}

struct Bottleneck {
    first: Conv,
    second: Conv,
    residual: bool,
}

impl C2f {
    pub fn load(loader: &mut Loader, scope: &Scope, shape: &mut MapShape) -> Result<Self> {
        let split = loader.conv(&scope.at("cv1"), shape)?;
        if !shape.channels.is_multiple_of(2) {
            bail!("{scope} cannot split {} channels in two", shape.channels);
        }
        shape.channels /= 2;
        let half = *shape;
        let mut steps = Vec::new();
        for step in scope.at("m").children() {
            steps.push(Bottleneck {
                first: loader.conv(&step.at("cv1"), shape)?,
                second: loader.conv(&step.at("cv2"), shape)?,
                residual: step.flag("add"),
            });
            expect_shape(&step, *shape, half)?;
        }
        let attention = (scope.class() == Some("C2fAttn"))
            .then(|| WordAttention::load(loader, &scope.at("attn"), half))
            .transpose()?;
        shape.channels *= 2 + steps.len() + usize::from(attention.is_some());
        Ok(Self {
            split,
            half_channels: half.channels,
            steps,
            attention,
            merge: loader.conv(&scope.at("cv2"), shape)?,
        })
    }

    pub fn forward(&self, input: &Map, words: Option<&Tensor>) -> Result<Map> {
        let halves = self.split.forward(input)?;
        let mut latest = halves.narrow(self.half_channels..2 * self.half_channels)?;
        let mut parts = vec![halves];
        for step in &self.steps {
            let shortcut = match step.residual {
                true => Shortcut::AfterActivation(&latest),
                false => Shortcut::None,
            };
            latest = (step.second).forward_with(&step.first.forward(&latest)?, shortcut)?;
            parts.push(latest.clone());
        }
        if let Some(attention) = &self.attention {
            parts.push(attention.forward(&latest, required(words)?)?);
        }
        self.merge.forward(&Map::concat(&parts)?)
    }
}

/// Dims each cell, head by head, unless it resembles one of the words.
struct WordAttention {
    heads: usize,
    embed_cells: Option<Conv>,
    embed_words: Linear,
    /// `[heads, 1, 1]`
    bias: Tensor,
    project: Conv,
    engine: Engine,
}

impl WordAttention {
    fn load(loader: &mut Loader, scope: &Scope, shape: MapShape) -> Result<Self> {
        let heads = scope.tensor("bias")?.elem_count();
        let is_ordinary = heads <= MAX_ATTENTION_HEADS
            && shape.channels.is_multiple_of(heads)
            && !scope.has_tensor("scale");
        if !is_ordinary {
            bail!("{scope} is not the attention of YOLO-World v2");
        }
        let mut same_shape = |name| {
            let mut output = shape;
            let conv = loader.conv(&scope.at(name), &mut output)?;
            expect_shape(&scope.at(name), output, shape).map(|()| conv)
        };
        Ok(Self {
            heads,
            embed_cells: scope
                .at("ec")
                .class()
                .map(|_| same_shape("ec"))
                .transpose()?,
            embed_words: scope.at("gl").linear(EMBEDDING_SIZE, shape.channels)?,
            bias: scope.tensor("bias")?.reshape((heads, 1, 1))?,
            project: same_shape("proj_conv")?,
            engine: loader.engine.clone(),
        })
    }

    fn forward(&self, input: &Map, words: &Tensor) -> Result<Map> {
        let cells = match &self.embed_cells {
            Some(conv) => conv.forward(input)?.tensor(DType::F32)?,
            None => input.tensor(DType::F32)?,
        };
        let (_, channels, height, width) = cells.dims4()?;
        let head_size = channels / self.heads;
        let by_head = (self.heads, head_size, height * width);
        let words = self.embed_words.forward(words)?;
        let words = words
            .reshape(((), self.heads, head_size))?
            .transpose(0, 1)?;
        let best_match = words
            .contiguous()?
            .matmul(&cells.reshape(by_head)?)?
            .max_keepdim(1)?;
        let logits = (best_match / (head_size as f64).sqrt())?.broadcast_add(&self.bias)?;
        let projected = self.project.forward(input)?.tensor(DType::F32)?;
        let projected = projected.reshape(by_head)?;
        let gated = projected.broadcast_mul(&candle_nn::ops::sigmoid(&logits)?)?;
        self.engine.map(&gated.reshape(cells.shape())?)
    }
}

/// Merges its input with three ever wider maxima of it.
pub(super) struct Sppf {
    reduce: Conv,
    merge: Conv,
}

impl Sppf {
    const POOLS: usize = 3;
    const WINDOW_PX: usize = 5;

    pub fn load(loader: &mut Loader, scope: &Scope, shape: &mut MapShape) -> Result<Self> {
        let window_px = scope.number("m.kernel_size");
        if scope.flag("add") || window_px.is_some_and(|size| size != Self::WINDOW_PX as f64) {
            bail!("{scope} is not the SPPF of YOLOv8");
        }
        let reduce = loader.conv(&scope.at("cv1"), shape)?;
        shape.channels *= 1 + Self::POOLS;
        let merge = loader.conv(&scope.at("cv2"), shape)?;
        Ok(Self { reduce, merge })
    }

    pub fn forward(&self, input: &Map) -> Result<Map> {
        let mut parts = vec![self.reduce.forward(input)?];
        for previous in 0..Self::POOLS {
            parts.push(parts[previous].max_pool(Self::WINDOW_PX, 1)?);
        }
        self.merge.forward(&Map::concat(&parts)?)
    }
}
