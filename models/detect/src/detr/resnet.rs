//! ResNet-50 or -101, up to its last feature map.

use leo_conv::{Activation, Shortcut};

use crate::conv::{Conv, ConvWeights};
use crate::engine::Engine;
use crate::error::Result;
use crate::map::Map;
use crate::weights::Scope;

pub(super) const OUTPUT_CHANNELS: usize = 2048;
const STEM_CHANNELS: usize = 64;
const NORM_EPSILON: f64 = 1e-5;

pub(super) struct ResNet {
    stem: Conv,
    blocks: Vec<Block>,
}

struct Block {
    convs: [Conv; 3],
    shortcut: Option<Conv>,
}

/// Inputs, outputs, kernel size and stride.
type Geometry = (usize, usize, usize, usize);

fn conv(
    engine: &Engine,
    scope: &Scope,
    [conv, norm]: [&str; 2],
    geometry: Geometry,
    activation: Activation,
) -> Result<Conv> {
    let (inputs, outputs, kernel_px, stride) = geometry;
    scope
        .at(conv)
        .shaped("weight", &[outputs, inputs, kernel_px, kernel_px])?;
    let weights = ConvWeights {
        stride,
        activation,
        ..ConvWeights::load(&scope.at(conv))?.fold(&scope.at(norm), NORM_EPSILON)?
    };
    weights.prepare(engine)
}

impl ResNet {
    pub fn load(engine: &Engine, scope: &Scope) -> Result<Self> {
        let stem = conv(
            engine,
            scope,
            ["conv1", "bn1"],
            (3, STEM_CHANNELS, 7, 2),
            Activation::Relu,
        )?;
        let mut blocks = Vec::new();
        let mut inputs = STEM_CHANNELS;
        for stage in 0..4 {
            let narrow = STEM_CHANNELS << stage;
            for index in 0.. {
                let block = scope.at(format!("layer{}.{index}", stage + 1));
                if index > 0 && !block.has_tensor("conv1.weight") {
                    break;
                }
                let stride = if index == 0 && stage > 0 { 2 } else { 1 };
                blocks.push(Block::load(engine, &block, inputs, narrow, stride)?);
                inputs = 4 * narrow;
            }
        }
        Ok(Self { stem, blocks })
    }

    pub fn forward(&self, image: &Map) -> Result<Map> {
        let pooled = self.stem.forward(image)?.max_pool(3, 2)?;
        self.blocks
            .iter()
            .try_fold(pooled, |map, block| block.forward(&map))
    }
}

impl Block {
    fn load(
        engine: &Engine,
        scope: &Scope,
        inputs: usize,
        narrow: usize,
        stride: usize,
    ) -> Result<Self> {
        let outputs = 4 * narrow;
        let shortcut = ["downsample.0", "downsample.1"];
        Ok(Self {
            convs: [
                conv(
                    engine,
                    scope,
                    ["conv1", "bn1"],
                    (inputs, narrow, 1, 1),
                    Activation::Relu,
                )?,
                conv(
                    engine,
                    scope,
                    ["conv2", "bn2"],
                    (narrow, narrow, 3, stride),
                    Activation::Relu,
                )?,
                conv(
                    engine,
                    scope,
                    ["conv3", "bn3"],
                    (narrow, outputs, 1, 1),
                    Activation::Relu,
                )?,
            ],
            shortcut: (inputs != outputs)
                .then(|| {
                    conv(
                        engine,
                        scope,
                        shortcut,
                        (inputs, outputs, 1, stride),
                        Activation::None,
                    )
                })
                .transpose()?,
        })
    }

    fn forward(&self, input: &Map) -> Result<Map> {
        let [narrow, middle, widen] = &self.convs;
        let change = middle.forward(&narrow.forward(input)?)?;
        let shortcut = match &self.shortcut {
            Some(conv) => &conv.forward(input)?,
            None => input,
        };
        widen.forward_with(&change, Shortcut::BeforeActivation(shortcut))
    }
}
