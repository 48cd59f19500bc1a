//! YOLOv8 and YOLO-World v2, with the pre- and post-processing of Ultralytics' `predict`.

mod blocks;
mod head;
mod hub_layout;
mod letterbox;
mod network;
mod suppress;
mod unsupported;

use std::collections::HashMap;
use std::path::Path;

use candle_core::Tensor;
use image::RgbImage;

use crate::engine::Engine;
use crate::error::{Reason, Result, bail};
use crate::options::INPUT_SIZES_PX;
use crate::weights::Checkpoint;
use crate::words::EMBEDDING_SIZE;
use crate::{Candidate, DetectError, DetectOptions, WordEmbedder};
use head::Grid;
use letterbox::Letterbox;
use network::Network;

const DEFAULT_CONFIDENCE: f32 = 0.25;
const DEFAULT_INPUT_SIZE_PX: u32 = 640;

pub(crate) struct Yolo {
    network: Network,
    /// The classes that it was saved with.
    pub names: Vec<String>,
    trained_size_px: u32,
    /// YOLO-World is saved with the embeddings of its classes, so those need no text model.
    saved_words: HashMap<String, Vec<f32>>,
    /// `[classes, EMBEDDING_SIZE]`, for YOLO-World.
    words: Option<Tensor>,
    engine: Engine,
}

impl Yolo {
    pub fn load(path: &Path, engine: &Engine) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let checkpoint = match extension.to_str() {
            Some("safetensors") => hub_layout::read(path)?,
            Some("onnx" | "engine" | "torchscript" | "tflite") => {
                bail!("exported models are not supported; give the .pt that it was exported from")
            }
            _ => Checkpoint::read(path)?,
        };
        let root = checkpoint.weights.root(engine.device());
        unsupported::refuse(&root.at("model"), checkpoint.design.as_deref())?;
        let network = Network::load(&root.at("model"), engine)?;
        let mut names = checkpoint.names;
        let mut saved_words = HashMap::new();
        match network.head.fixed_class_count {
            Some(count) if names.is_empty() => {
                names = (0..count).map(|index| format!("class{index}")).collect();
            }
            Some(count) if count != names.len() => {
                bail!("it scores {count} classes but names {}", names.len());
            }
            Some(_) => {}
            None => match root.shaped("txt_feats", &[1, names.len(), EMBEDDING_SIZE]) {
                Ok(embeddings) => {
                    let keys = names.iter().map(|name| name.to_lowercase());
                    saved_words = keys.zip(embeddings.squeeze(0)?.to_vec2()?).collect();
                }
                Err(_) => names.clear(),
            },
        }
        let trained_size_px = checkpoint.trained_size_px.unwrap_or(DEFAULT_INPUT_SIZE_PX);
        Ok(Self {
            network,
            names,
            trained_size_px: trained_size_px.clamp(*INPUT_SIZES_PX.start(), *INPUT_SIZES_PX.end()),
            saved_words,
            words: None,
            engine: engine.clone(),
        })
    }

    pub fn takes_any_word(&self) -> bool {
        self.network.head.fixed_class_count.is_none()
    }

    pub fn input_size_px(&self, options: &DetectOptions) -> u32 {
        let size_px = options.input_size_px.unwrap_or(self.trained_size_px);
        size_px.next_multiple_of(self.network.coarsest_stride)
    }

    pub fn set_words(
        &mut self,
        words: &[String],
        embedder: &WordEmbedder,
    ) -> Result<(), DetectError> {
        let saved = |word: &String| self.saved_words.get(&word.to_lowercase());
        let unsaved: Vec<_> = words
            .iter()
            .filter(|word| saved(word).is_none())
            .cloned()
            .collect();
        let mut embedded = embedder.embed(&unsaved)?.into_iter();
        let rows = words
            .iter()
            .filter_map(|word| saved(word).cloned().or_else(|| embedded.next()));
        let values: Vec<f32> = rows.flatten().collect();
        self.words = (!words.is_empty())
            .then(|| Tensor::from_vec(values, (words.len(), EMBEDDING_SIZE), self.engine.device()))
            .transpose()
            .map_err(|error| DetectError::Inference(Reason::from(error).0))?;
        Ok(())
    }

    pub fn detect(
        &self,
        image: &RgbImage,
        options: &DetectOptions,
        is_reported: impl Fn(usize) -> bool,
    ) -> Result<Vec<Candidate>> {
        let (letterbox, grids) = self.grids(image, options)?;
        let threshold = options.confidence.unwrap_or(DEFAULT_CONFIDENCE);
        let mut candidates = Vec::new();
        for grid in grids {
            candidates.extend(grid.candidates(threshold)?);
        }
        candidates.retain(|candidate| is_reported(candidate.class));
        let mut kept = suppress::overlaps(candidates, options.iou, options.max_detections);
        for candidate in &mut kept {
            candidate.box_px = letterbox.undo(candidate.box_px);
        }
        Ok(kept)
    }

    pub fn run_network(&self, image: &RgbImage, options: &DetectOptions) -> Result<()> {
        for grid in self.grids(image, options)?.1 {
            grid.sides()?;
        }
        self.engine.finish()
    }

    fn grids(
        &self,
        image: &RgbImage,
        options: &DetectOptions,
    ) -> Result<(Letterbox, Vec<Grid<'_>>)> {
        let size_px = self.input_size_px(options);
        let letterbox = Letterbox::fit(image.dimensions(), size_px, self.network.coarsest_stride);
        let input = (self.engine).input(letterbox.apply(image), [1.0 / 255.0; 3], [0.0; 3])?;
        Ok((letterbox, self.network.forward(input, self.words.as_ref())?))
    }
}
