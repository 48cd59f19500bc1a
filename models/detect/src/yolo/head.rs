//! From feature maps to boxes and class scores.

use candle_core::Tensor;
use leo_conv::Activation;

use super::blocks::{Loader, MapShape, fold, required};
use crate::conv::{Conv, ConvWeights};
use crate::engine::Engine;
use crate::error::{Result, bail};
use crate::map::Map;
use crate::weights::Scope;
use crate::words::EMBEDDING_SIZE;
use crate::{Candidate, MAX_CLASSES};

/// The distance from a cell to each side of its box is a distribution over 0 to 15 cells.
const DISTANCE_BINS: usize = 16;

pub(super) struct Head {
    levels: Vec<Level>,
    /// `None` for YOLO-World.
    pub fixed_class_count: Option<usize>,
}

struct Level {
    stride: usize,
    side_features: Hidden,
    sides: Conv,
    class_features: Hidden,
    classes: Scorer,
}

/// The layers of a branch before its output.
struct Hidden([Conv; 2]);

enum Scorer {
    Fixed(Conv),
    Words(Contrast),
}

/// YOLO-World's score is `gain · (cell · word) + offset`.
struct Contrast {
    /// Gives an embedding for each cell.
    embed: ConvWeights,
    gain: f64,
    offset: f64,
    engine: Engine,
}

/// One level's class logits. Its boxes are computed only if they are wanted.
pub(super) struct Grid<'a> {
    level: &'a Level,
    input: Map,
    classes: Map,
}

impl Head {
    pub fn load(loader: &mut Loader, scope: &Scope, inputs: &[MapShape]) -> Result<Self> {
        let is_world = match scope.class() {
            Some("WorldDetect") => true,
            Some("Detect") if scope.at("one2one_cv2").class().is_none() => false,
            _ => bail!("its last layer is not the detection head of YOLOv8"),
        };
        let engine = loader.engine.in_f32();
        let mut levels = Vec::new();
        let mut class_outputs = is_world.then_some(EMBEDDING_SIZE);
        for (index, &shape) in inputs.iter().enumerate() {
            let part = |name| scope.at(name).at(index);
            let (side_features, sides) = branch(loader, &part("cv2"), shape)?;
            let (class_features, classes) = branch(loader, &part("cv3"), shape)?;
            let outputs = classes.outputs();
            let classes = match is_world {
                true => Scorer::Words(Contrast::load(&part("cv4"), classes, &engine)?),
                false => Scorer::Fixed(classes.prepare(&engine)?),
            };
            let fits = sides.outputs() == 4 * DISTANCE_BINS
                && outputs <= MAX_CLASSES
                && outputs == *class_outputs.get_or_insert(outputs);
            if !fits {
                bail!("the outputs of its head are not those of YOLOv8");
            }
            levels.push(Level {
                stride: shape.stride,
                side_features,
                sides: sides.prepare(&engine)?,
                class_features,
                classes,
            });
        }
        Ok(Self {
            levels,
            fixed_class_count: class_outputs.filter(|_| !is_world),
        })
    }

    pub fn forward(&self, maps: Vec<Map>, words: Option<&Tensor>) -> Result<Vec<Grid<'_>>> {
        let mut grids = Vec::new();
        for (level, input) in self.levels.iter().zip(maps) {
            let features = level.class_features.forward(&input)?;
            let classes = match &level.classes {
                Scorer::Fixed(conv) => conv.forward(&features)?,
                Scorer::Words(contrast) => contrast.scorer(required(words)?)?.forward(&features)?,
            };
            grids.push(Grid {
                level,
                input,
                classes,
            });
        }
        Ok(grids)
    }
}

fn scalar(scope: &Scope, name: &str) -> Result<f64> {
    Ok(scope.tensor(name)?.reshape(())?.to_scalar::<f32>()?.into())
}

fn branch(loader: &mut Loader, scope: &Scope, input: MapShape) -> Result<(Hidden, ConvWeights)> {
    let mut shape = input;
    let hidden = Hidden([
        loader.conv(&scope.at(0), &mut shape)?,
        loader.conv(&scope.at(1), &mut shape)?,
    ]);
    let output = loader.plain_conv(&scope.at(2), &mut shape)?;
    if shape.stride != input.stride || output.kernel_px() != 1 {
        bail!("{scope} is not a branch of YOLOv8's head");
    }
    Ok((hidden, output))
}

impl Hidden {
    fn forward(&self, map: &Map) -> Result<Map> {
        self.0[1].forward(&self.0[0].forward(map)?)
    }
}

impl Contrast {
    fn load(scope: &Scope, embed: ConvWeights, engine: &Engine) -> Result<Self> {
        if scope.class() != Some("BNContrastiveHead") {
            bail!("it is YOLO-World v1, and only v2 is supported");
        }
        Ok(Self {
            embed: fold(embed, &scope.at("norm"))?,
            gain: scalar(scope, "logit_scale")?.exp(),
            offset: scalar(scope, "bias")?,
            engine: engine.clone(),
        })
    }

    /// Embedding a cell and comparing it with the words are both linear, so they make one small
    /// convolution, and the wide embeddings of the cells are never computed.
    fn scorer(&self, words: &Tensor) -> Result<Conv> {
        let embed = &self.embed;
        let lengths = words.sqr()?.sum_keepdim(1)?.sqrt()?;
        let words = (words.broadcast_div(&lengths)? * self.gain)?;
        let weight = words.matmul(&embed.weight.flatten_from(1)?)?;
        let scorer = ConvWeights {
            weight: weight.reshape(((), embed.inputs(), 1, 1))?,
            bias: (words.matmul(&embed.bias.unsqueeze(1)?)?.squeeze(1)? + self.offset)?,
            stride: 1,
            activation: Activation::None,
        };
        scorer.prepare(&self.engine)
    }
}

impl Grid<'_> {
    /// For each cell, the logits of the distances to its left, top, right and bottom.
    pub fn sides(&self) -> Result<Map> {
        let features = self.level.side_features.forward(&self.input)?;
        self.level.sides.forward(&features)
    }

    /// The cells whose best class scores above the threshold, in pixels of the network's input.
    pub fn candidates(&self, threshold: f32) -> Result<Vec<Candidate>> {
        let peaks = self.classes.peaks()?;
        let confidence = |cell: usize| 1.0 / (1.0 + (-peaks[cell]).exp());
        let passes = |&cell: &usize| confidence(cell) > threshold;
        let cells: Vec<_> = (0..peaks.len()).filter(passes).collect();
        if cells.is_empty() {
            return Ok(Vec::new());
        }
        let (logits, sides) = (self.classes.cells(&cells)?, self.sides()?.cells(&cells)?);
        let logits = logits.chunks(logits.len() / cells.len());
        let sides = sides.as_chunks::<DISTANCE_BINS>().0.as_chunks::<4>().0;
        let columns = self.classes.columns();
        let candidate = |((&cell, logits), sides): ((&usize, &[f32]), &[_; 4])| {
            let [left, top, right, bottom] = sides.map(expected_distance);
            let (x, y) = ((cell % columns) as f32 + 0.5, (cell / columns) as f32 + 0.5);
            let corners = [x - left, y - top, x + right, y + bottom];
            Some(Candidate {
                class: logits.iter().position(|&logit| logit == peaks[cell])?,
                confidence: confidence(cell),
                box_px: corners.map(|cells| cells * self.level.stride as f32),
            })
        };
        let passed = cells.iter().zip(logits).zip(sides);
        Ok(passed.filter_map(candidate).collect())
    }
}

fn expected_distance(logits: [f32; DISTANCE_BINS]) -> f32 {
    let peak = logits.into_iter().fold(f32::NEG_INFINITY, f32::max);
    let odds = logits.map(|logit| (logit - peak).exp());
    let weighted = odds.iter().enumerate().map(|(bin, odds)| bin as f32 * odds);
    weighted.sum::<f32>() / odds.iter().sum::<f32>()
}
