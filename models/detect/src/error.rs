use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum DetectError {
    #[error("cannot load {}: {reason}", path.display())]
    Load { path: PathBuf, reason: String },
    #[error("cannot read the picture {}: {reason}", path.display())]
    Photo { path: PathBuf, reason: String },
    /// An option, a class list or an image that is out of bounds.
    #[error("{0}")]
    Invalid(String),
    #[error(
        "{detector} has no class `{class}`; YOLO-World takes any word, and this detector knows: {}",
        known.join(", ")
    )]
    UnknownClass {
        detector: String,
        class: String,
        known: Vec<String>,
    },
    #[error(
        "no embedding is cached for `{}`, and the CLIP text model is not on this machine; run \
         `leo detect` with these classes once while online",
        words.join("`, `")
    )]
    NeedsTextModel { words: Vec<String> },
    #[error("the detector failed: {0}")]
    Inference(String),
}

/// Why something failed, until a caller that knows what was being done makes it a [`DetectError`].
#[derive(Debug)]
pub(crate) struct Reason(pub String);

pub(crate) type Result<T, E = Reason> = std::result::Result<T, E>;

impl Reason {
    pub fn loading(self, path: &Path) -> DetectError {
        DetectError::Load {
            path: path.to_owned(),
            reason: self.0,
        }
    }
}

/// From CUDA's driver, and from cuBLAS and cuDNN. candle passes them on without a type of their own.
const GPU_MEMORY_ERRORS: [&str; 2] = ["CUDA_ERROR_OUT_OF_MEMORY", "_STATUS_ALLOC_FAILED"];

impl<E: std::error::Error> From<E> for Reason {
    fn from(error: E) -> Self {
        // candle appends a backtrace.
        let text = error.to_string();
        let cause = text.lines().next().unwrap_or_default();
        Self(
            match GPU_MEMORY_ERRORS.iter().any(|code| cause.contains(code)) {
                true => format!("the GPU is out of memory; use a smaller model or input ({cause})"),
                false => cause.to_owned(),
            },
        )
    }
}

macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::error::Reason(format!($($message)*)))
    };
}
pub(crate) use bail;
