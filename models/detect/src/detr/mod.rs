//! DETR with a ResNet backbone, as Hugging Face transformers saves and runs it.

mod resnet;
mod transformer;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use candle_core::{DType, Module};
use candle_nn::Linear;
use image::RgbImage;
use image::imageops::{FilterType, resize};
use serde::Deserialize;

use crate::conv::{Conv, ConvWeights};
use crate::engine::Engine;
use crate::error::{Reason, Result, bail};
use crate::map::{Map, finite_values};
use crate::weights::Weights;
use crate::{Candidate, DetectOptions, MAX_CLASSES};
use resnet::ResNet;
use transformer::{Transformer, WIDTH};

/// DETR's scores run much higher than YOLO's, and it suppresses no duplicates.
const DEFAULT_CONFIDENCE: f32 = 0.7;
const SHORT_SIDE_PX: u32 = 800;
const LONG_SIDE_PX: u32 = 1333;
const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const IMAGENET_DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// Named in the published label list, but COCO has no examples of them.
const NEVER_TRAINED_IN_COCO: [usize; 11] = [0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83];
const COCO_LABEL_COUNT: usize = 91;

pub(crate) struct Detr {
    backbone: ResNet,
    projection: Conv,
    transformer: Transformer,
    classifier: Linear,
    box_layers: [Linear; 3],
    /// `None` for an output that stands for no class.
    pub labels: Vec<Option<String>>,
    engine: Engine,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    model_type: String,
    id2label: HashMap<usize, String>,
    dilation: bool,
    activation_function: String,
    position_embedding_type: String,
    encoder_attention_heads: usize,
    decoder_attention_heads: usize,
}

impl Config {
    fn read(path: &Path) -> Result<Self> {
        if !path.is_file() {
            bail!("a DETR folder needs a config.json");
        }
        let reader = BufReader::new(File::open(path)?.take(MAX_CONFIG_BYTES));
        let config: Self = serde_json::from_reader(reader)
            .map_err(|error| Reason(format!("its config.json is malformed: {error}")))?;
        if config.model_type != "detr" {
            bail!(
                "it is a {:?} model, and a folder must hold DETR",
                config.model_type
            );
        }
        if config.dilation {
            bail!("it is DETR with a dilated backbone (-dc5), which is not supported");
        }
        let is_ordinary = config.activation_function == "relu"
            && config.position_embedding_type == "sine"
            && config.encoder_attention_heads == transformer::HEADS
            && config.decoder_attention_heads == transformer::HEADS;
        if !is_ordinary {
            bail!("only DETR's own transformer is supported: ReLU, sine positions and 8 heads");
        }
        if !(1..=MAX_CLASSES).contains(&config.id2label.len()) {
            bail!("its config.json must name from 1 to {MAX_CLASSES} classes in id2label");
        }
        Ok(config)
    }

    fn labels(&self) -> Vec<Option<String>> {
        let name = |index| self.id2label.get(&index).map(String::as_str);
        let is_coco = self.id2label.len() == COCO_LABEL_COUNT && name(90) == Some("toothbrush");
        let label = |index| {
            let is_trained = !(is_coco && NEVER_TRAINED_IN_COCO.contains(&index));
            let name = name(index).filter(|&name| is_trained && name != "N/A")?;
            Some(name.replace(char::is_control, ""))
        };
        (0..self.id2label.len()).map(label).collect()
    }
}

impl Detr {
    pub fn load(folder: &Path, engine: &Engine) -> Result<Self> {
        // A backbone in f16 moves some boxes by more than 10 px.
        let engine = &engine.in_f32();
        let labels = Config::read(&folder.join("config.json"))?.labels();
        let weights = Weights::from_safetensors(&folder.join("model.safetensors"), "")
            .map_err(|reason| Reason(format!("model.safetensors: {}", reason.0)))?;
        let root = weights.root(engine.device());
        let box_layer = |index, outputs| {
            root.at("bbox_predictor.layers")
                .at(index)
                .linear(WIDTH, outputs)
        };
        let projection = root.at("model.input_projection");
        projection.shaped("weight", &[WIDTH, resnet::OUTPUT_CHANNELS, 1, 1])?;
        Ok(Self {
            backbone: ResNet::load(engine, &root.at("model.backbone.conv_encoder.model"))?,
            projection: ConvWeights::load(&projection)?.prepare(engine)?,
            transformer: Transformer::load(&root.at("model"))?,
            // The last class is "no object".
            classifier: root
                .at("class_labels_classifier")
                .linear(WIDTH, labels.len() + 1)?,
            box_layers: [box_layer(0, WIDTH)?, box_layer(1, WIDTH)?, box_layer(2, 4)?],
            labels,
            engine: engine.clone(),
        })
    }

    pub fn input_size_px(options: &DetectOptions) -> u32 {
        options.input_size_px.unwrap_or(SHORT_SIDE_PX)
    }

    /// For each query: its classes' scores, and its box's centre and size as shares of the image.
    pub fn scores_and_boxes(
        &self,
        image: &RgbImage,
        options: &DetectOptions,
    ) -> Result<(Vec<f32>, Vec<f32>)> {
        let input = self.prepare(image, Self::input_size_px(options))?;
        let features = self.projection.forward(&self.backbone.forward(&input)?)?;
        let objects = self.transformer.forward(&features.tensor(DType::F32)?)?;
        let scores = candle_nn::ops::softmax_last_dim(&self.classifier.forward(&objects)?)?;
        let [first, second, last] = &self.box_layers;
        let boxes = objects
            .apply(first)?
            .relu()?
            .apply(second)?
            .relu()?
            .apply(last)?;
        let boxes = candle_nn::ops::sigmoid(&boxes)?;
        Ok((finite_values(&scores)?, finite_values(&boxes)?))
    }

    pub fn detect(&self, image: &RgbImage, options: &DetectOptions) -> Result<Vec<Candidate>> {
        let (scores, boxes) = self.scores_and_boxes(image, options)?;
        let threshold = options.confidence.unwrap_or(DEFAULT_CONFIDENCE);
        let (width, height) = (image.width() as f32, image.height() as f32);
        let candidate = |(scores, &[x, y, w, h]): (&[f32], &[f32; 4])| {
            let classes = scores[..self.labels.len()].iter().enumerate();
            let (class, &confidence) = classes.max_by(|a, b| a.1.total_cmp(b.1))?;
            let [x0, x1] = [x - w / 2.0, x + w / 2.0].map(|x| x * width);
            let [y0, y1] = [y - h / 2.0, y + h / 2.0].map(|y| y * height);
            (confidence > threshold).then_some(Candidate {
                class,
                confidence,
                box_px: [x0, y0, x1, y1],
            })
        };
        let mut candidates: Vec<_> = scores
            .chunks_exact(self.labels.len() + 1)
            .zip(boxes.as_chunks().0)
            .filter_map(candidate)
            .collect();
        candidates.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        Ok(candidates)
    }

    fn prepare(&self, image: &RgbImage, short_side_px: u32) -> Result<Map> {
        let (width, height) = scaled_size(image.dimensions(), short_side_px);
        let gain = IMAGENET_DEVIATION.map(|deviation| 1.0 / (255.0 * deviation));
        let offset =
            std::array::from_fn(|colour| -IMAGENET_MEAN[colour] / IMAGENET_DEVIATION[colour]);
        let resized = resize(image, width, height, FilterType::Triangle);
        self.engine.input(resized, gain, offset)
    }
}

/// The short side becomes `short_side_px`, unless the long side would then pass its own limit.
fn scaled_size((width, height): (u32, u32), short_side_px: u32) -> (u32, u32) {
    let (short, long) = (f64::from(width.min(height)), f64::from(width.max(height)));
    let long_limit = f64::from(short_side_px * LONG_SIDE_PX / SHORT_SIDE_PX);
    let scaled_short = f64::from(short_side_px).min(long_limit * short / long);
    let scaled_long = (scaled_short * long / short) as u32;
    let scaled_short = (scaled_short.round_ties_even() as u32).max(1);
    match width < height {
        true => (scaled_short, scaled_long),
        false => (scaled_long, scaled_short),
    }
}
