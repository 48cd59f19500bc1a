//! One interface over the model families.

use std::num::NonZero;
use std::path::Path;

use image::RgbImage;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::detr::Detr;
use crate::engine::Engine;
use crate::error::{Reason, Result};
use crate::yolo::Yolo;
use crate::{Backend, DetectError, DetectOptions, Detection, MAX_CLASSES, WordEmbedder};

/// Control must get a core whenever it wants one.
const NICENESS: i32 = 5;

pub struct Detector {
    name: String,
    model: Model,
    options: DetectOptions,
    /// The name of each of the model's outputs, or `None` for one that is not reported.
    reported: Vec<Option<String>>,
    classes: Vec<String>,
    embedder: WordEmbedder,
    threads: ThreadPool,
}

enum Model {
    Yolo(Box<Yolo>),
    Detr(Box<Detr>),
}

impl Detector {
    /// Loads an Ultralytics `.pt`, a YOLOv8 `.safetensors`, or a DETR folder or its weights file.
    pub fn load(path: &Path, options: DetectOptions) -> Result<Self, DetectError> {
        Self::load_on(Backend::default(), path, options)
    }

    /// As [`Self::load`], for comparing one backend with another.
    pub fn load_on(
        backend: Backend,
        path: &Path,
        options: DetectOptions,
    ) -> Result<Self, DetectError> {
        options.validate()?;
        let failed = |reason: Reason| reason.loading(path);
        let stem = path.file_stem().unwrap_or(path.as_os_str());
        let mut detector = Self {
            name: stem.display().to_string(),
            model: Model::load(path, backend).map_err(failed)?,
            threads: thread_pool(options.threads).map_err(failed)?,
            options,
            reported: Vec::new(),
            classes: Vec::new(),
            embedder: WordEmbedder::default(),
        };
        detector.set_classes(&[])?;
        Ok(detector)
    }

    /// Replaces the name, which is the file's at first.
    pub fn named(mut self, name: &str) -> Self {
        name.clone_into(&mut self.name);
        self
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The names that [`Self::detect`] can report at present.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Whether [`Self::set_classes`] takes any words, as YOLO-World does.
    pub fn takes_any_word(&self) -> bool {
        matches!(&self.model, Model::Yolo(yolo) if yolo.takes_any_word())
    }

    /// The long side of the network's input for YOLO, and the short side for DETR.
    pub fn input_size_px(&self) -> u32 {
        match &self.model {
            Model::Yolo(yolo) => yolo.input_size_px(&self.options),
            Model::Detr(_) => Detr::input_size_px(&self.options),
        }
    }

    /// Says where YOLO-World gets the embeddings of words that its weights do not hold.
    pub fn set_embedder(&mut self, embedder: WordEmbedder) {
        self.embedder = embedder;
    }

    /// Reports only these classes from now on: any words for YOLO-World, and otherwise some of
    /// the model's own. An empty list restores the model's own. An error changes nothing.
    ///
    /// A word that is not cached loads CLIP, which blocks for seconds.
    pub fn set_classes(&mut self, classes: &[String]) -> Result<(), DetectError> {
        let own = self.model.own_classes();
        let wanted = distinct_words(classes)?;
        self.reported = match &mut self.model {
            Model::Yolo(yolo) if yolo.takes_any_word() => {
                let words = match wanted.is_empty() {
                    true => own.into_iter().flatten().collect(),
                    false => wanted,
                };
                let embedder = &self.embedder;
                self.threads.install(|| yolo.set_words(&words, embedder))?;
                words.into_iter().map(Some).collect()
            }
            _ if wanted.is_empty() => own,
            _ => only(&wanted, own, &self.name)?,
        };
        self.classes = self.reported.iter().flatten().cloned().collect();
        Ok(())
    }

    /// Finds the objects in an image, most confident first. Blocks until it is done.
    pub fn detect(&mut self, image: &RgbImage) -> Result<Vec<Detection>, DetectError> {
        expect_pixels(image)?;
        let is_reported = |class: usize| matches!(self.reported.get(class), Some(Some(_)));
        let candidates = self.threads.install(|| match &self.model {
            Model::Yolo(yolo) => yolo.detect(image, &self.options, is_reported),
            Model::Detr(detr) => detr.detect(image, &self.options),
        });
        let (width, height) = (image.width() as f32, image.height() as f32);
        let detections = candidates
            .map_err(|reason| DetectError::Inference(reason.0))?
            .into_iter()
            .filter_map(|candidate| {
                let [x0, y0, x1, y1] = candidate.box_px;
                let [x0, x1] = [x0, x1].map(|x| x.clamp(0.0, width));
                let [y0, y1] = [y0, y1].map(|y| y.clamp(0.0, height));
                Some(Detection {
                    name: self.reported.get(candidate.class)?.clone()?,
                    confidence: candidate.confidence,
                    box_px: [x0, y0, x1, y1],
                })
            });
        Ok(detections.take(self.options.max_detections).collect())
    }

    /// For benchmarks: fits the image and runs every layer of the network, but reads no boxes.
    /// [`Self::detect`] skips YOLO's box layers at a scale where it sees nothing.
    pub fn run_network(&mut self, image: &RgbImage) -> Result<(), DetectError> {
        expect_pixels(image)?;
        let run = || match &self.model {
            Model::Yolo(yolo) => yolo.run_network(image, &self.options),
            Model::Detr(detr) => detr.scores_and_boxes(image, &self.options).map(drop),
        };
        (self.threads.install(run)).map_err(|reason| DetectError::Inference(reason.0))
    }
}

fn expect_pixels(image: &RgbImage) -> Result<(), DetectError> {
    match image.is_empty() {
        true => Err(DetectError::Invalid("the image has no pixels".into())),
        false => Ok(()),
    }
}

impl Model {
    fn load(path: &Path, backend: Backend) -> Result<Self> {
        let engine = Engine::start(backend)?;
        let detr = |folder| Ok(Self::Detr(Box::new(Detr::load(folder, &engine)?)));
        match path.parent() {
            _ if path.is_dir() => detr(path),
            Some(folder) if path.ends_with("model.safetensors") => detr(folder),
            _ => Ok(Self::Yolo(Box::new(Yolo::load(path, &engine)?))),
        }
    }

    fn own_classes(&self) -> Vec<Option<String>> {
        match self {
            Self::Yolo(yolo) => yolo.names.iter().cloned().map(Some).collect(),
            Self::Detr(detr) => detr.labels.clone(),
        }
    }
}

/// Tidies the spaces, and drops repeats.
fn distinct_words(classes: &[String]) -> Result<Vec<String>, DetectError> {
    if classes.len() > MAX_CLASSES {
        let count = classes.len();
        let message = format!("{count} classes were given, and the limit is {MAX_CLASSES}");
        return Err(DetectError::Invalid(message));
    }
    let mut words: Vec<String> = Vec::new();
    for class in classes {
        let word = class.split_whitespace().collect::<Vec<_>>().join(" ");
        if word.is_empty() {
            return Err(DetectError::Invalid("a class name is empty".into()));
        }
        if !words.iter().any(|known| known.eq_ignore_ascii_case(&word)) {
            words.push(word);
        }
    }
    Ok(words)
}

fn only(
    wanted: &[String],
    own: Vec<Option<String>>,
    detector: &str,
) -> Result<Vec<Option<String>>, DetectError> {
    let is_known = |word: &String| {
        own.iter()
            .flatten()
            .any(|name| name.eq_ignore_ascii_case(word))
    };
    if let Some(class) = wanted.iter().find(|word| !is_known(word)) {
        return Err(DetectError::UnknownClass {
            detector: detector.to_owned(),
            class: class.clone(),
            known: own.into_iter().flatten().collect(),
        });
    }
    let is_wanted = |name: &String| wanted.iter().any(|word| word.eq_ignore_ascii_case(name));
    Ok(own.into_iter().map(|name| name.filter(is_wanted)).collect())
}

fn thread_pool(threads: Option<usize>) -> Result<ThreadPool> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads.unwrap_or(cores))
        .thread_name(|index| format!("detector-{index}"))
        .start_handler(|_| {
            // Only Linux keeps a priority for each thread.
            if cfg!(target_os = "linux")
                && let Err(error) = rustix::process::nice(NICENESS)
            {
                tracing::warn!("the detector runs at normal priority: {error}");
            }
        });
    Ok(pool.build()?)
}
