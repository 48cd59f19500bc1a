//! A LoRA adapter's folder: PEFT's two files, and a syllabus if `leo teach` made it.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use leo_shorthand::Syllabus;

use crate::error::{Context, ModelError, Result, bail};
use crate::{Decoder, LoadError, Lora};

const MAX_FILE_BYTES: u64 = 2 << 30;

#[derive(Clone)]
pub struct Adapter {
    name: String,
    config: Arc<Cow<'static, [u8]>>,
    weights: Arc<Cow<'static, [u8]>>,
    pub(crate) syllabus: Option<Syllabus>,
}

impl Adapter {
    pub const CONFIG_FILE: &str = "adapter_config.json";
    pub const WEIGHTS_FILE: &str = "adapter_model.safetensors";

    /// For files that are part of the program.
    pub fn embedded(
        name: &str,
        [config, weights, syllabus]: [&'static [u8]; 3],
    ) -> Result<Self, LoadError> {
        let syllabus = Syllabus::from_json(syllabus).map_err(|reason| LoadError {
            path: name.into(),
            reason: ModelError(reason),
        })?;
        Ok(Self {
            name: name.into(),
            config: Arc::new(config.into()),
            weights: Arc::new(weights.into()),
            syllabus: Some(syllabus),
        })
    }

    pub fn open(folder: &Path) -> Result<Self, LoadError> {
        let open = || {
            let required = |name| read(folder, name)?.context(format!("it has no {name}"));
            let syllabus = read(folder, Syllabus::FILE)?.map(|json| Syllabus::from_json(&json));
            Ok(Self {
                name: folder.display().to_string(),
                config: Arc::new(required(Self::CONFIG_FILE)?.into()),
                weights: Arc::new(required(Self::WEIGHTS_FILE)?.into()),
                syllabus: syllabus.transpose().map_err(ModelError)?,
            })
        };
        open().map_err(|reason| LoadError {
            path: folder.into(),
            reason,
        })
    }

    pub fn apply(&self, decoder: &mut Decoder) -> Result<()> {
        let applied = Lora::from_bytes(&self.config, &self.weights).and_then(|l| decoder.adapt(&l));
        applied.context(format!("the adapter {} cannot be used", self.name))
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}

fn read(folder: &Path, name: &str) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let file = File::open(folder.join(name));
    match file.and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).context(format!("cannot read {name}")),
        Ok(length) if length as u64 > MAX_FILE_BYTES => bail!("{name} is over 2 GiB"),
        Ok(_) => Ok(Some(bytes)),
    }
}
