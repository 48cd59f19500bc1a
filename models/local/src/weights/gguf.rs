//! A GGUF file whose contents are checked before they are trusted.

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use candle_core::quantized::gguf_file::{Content, TensorInfo, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};

use crate::error::{Context, Result, bail, contain_panic};

/// Several times the largest vocabulary in use. It bounds what a damaged length can allocate.
const MAX_HEADER_BYTES: u64 = 48 << 20;

pub(crate) struct Gguf {
    file: File,
    path: PathBuf,
    stamp: String,
    content: Content,
    tensors_read: HashSet<String>,
}

impl Gguf {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path).context("cannot open it")?;
        let metadata = file.metadata().context("cannot open it")?;
        let file_bytes = metadata.len();
        let mut magic = [0; 4];
        if file.read_exact(&mut magic).is_err() || &magic != b"GGUF" {
            bail!("it is not a GGUF file");
        }
        file.rewind().context("cannot read it")?;
        let mut header = Header {
            reader: BufReader::new(&file),
            position: 0,
            length: file_bytes.min(MAX_HEADER_BYTES),
        };
        // candle divides by the alignment that the file states.
        let content = (contain_panic(|| Content::read(&mut header)).ok())
            .context("its header is damaged")?
            .context("it is truncated or damaged, or has a quantization other than Q2_K to Q8_0")?;
        for (name, info) in &content.tensor_infos {
            let end = size_bytes(info)
                .and_then(|size| size.checked_add(info.offset))
                .and_then(|end| end.checked_add(content.tensor_data_offset))
                .context(format!("it is damaged: {name} has an impossible shape"))?;
            if end > file_bytes {
                bail!("it is truncated: its tensors need more than its {file_bytes} bytes");
            }
        }
        Ok(Self {
            file,
            path: path.canonicalize().context("cannot open it")?,
            stamp: stamp(&metadata),
            content,
            tensors_read: HashSet::new(),
        })
    }

    /// Changes when the file does. Hashing the weights themselves would slow every start.
    pub fn identity(&self) -> String {
        format!("{} {}", self.path.display(), self.stamp)
    }

    pub fn has(&self, key: &str) -> bool {
        self.content.metadata.contains_key(key)
    }

    pub fn text(&self, key: &str) -> Result<&str> {
        self.typed(key, "text", as_text)
    }

    pub fn integer(&self, key: &str) -> Result<usize> {
        self.typed(key, "a whole number", as_integer)
    }

    pub fn float(&self, key: &str) -> Result<f32> {
        self.typed(key, "a positive number", |value| {
            value.to_f32().ok().filter(|x| x.is_finite() && *x > 0.0)
        })
    }

    pub fn texts(&self, key: &str) -> Result<Vec<&str>> {
        self.typed(key, "a list of texts", |value| list(value, as_text))
    }

    pub fn integers(&self, key: &str) -> Result<Vec<usize>> {
        self.typed(key, "a list of numbers", |value| list(value, as_integer))
    }

    fn typed<'a, T>(
        &'a self,
        key: &str,
        kind: &str,
        convert: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<T> {
        let value = (self.content.metadata.get(key)).context(format!("it has no {key}"))?;
        convert(value).context(format!("its {key} is not {kind}"))
    }

    pub fn dims(&self, name: &str) -> Option<&[usize]> {
        Some(self.content.tensor_infos.get(name)?.shape.dims())
    }

    pub fn vector(&mut self, name: &str, length: usize, device: &Device) -> Result<Tensor> {
        let tensor = self.slice(name, &[length], 0..length, device)?;
        Ok(tensor.dequantize(device)?)
    }

    fn info(&self, name: &str, dims: &[usize]) -> Result<&TensorInfo> {
        let info =
            (self.content.tensor_infos.get(name)).context(format!("it lacks the tensor {name}"))?;
        if info.shape.dims() != dims {
            let found = info.shape.dims();
            bail!("its tensor {name} has the shape {found:?}, but its settings imply {dims:?}");
        }
        Ok(info)
    }

    /// Of a tensor that must have these dimensions.
    pub fn dtype(&self, name: &str, dims: &[usize]) -> Result<GgmlDType> {
        Ok(self.info(name, dims)?.ggml_dtype)
    }

    /// Reads some of a tensor's bytes, as they are stored.
    pub fn read_at(&mut self, name: &str, offset: usize, buffer: &mut [u8]) -> io::Result<()> {
        let info = (self.content.tensor_infos.get(name)).ok_or(io::ErrorKind::NotFound)?;
        self.tensors_read.insert(name.to_owned());
        let start = self.content.tensor_data_offset + info.offset;
        self.file.read_exact_at(buffer, start + offset as u64)
    }

    /// Reads some of the rows of a tensor that must have these dimensions.
    pub fn slice(
        &mut self,
        name: &str,
        dims: &[usize],
        rows: Range<usize>,
        device: &Device,
    ) -> Result<QTensor> {
        let whole = self.info(name, dims)?;
        let with_rows = |count: usize, offset: u64| TensorInfo {
            ggml_dtype: whole.ggml_dtype,
            shape: [&[count], &dims[1..]].concat().into(),
            offset,
        };
        let skipped_bytes = size_bytes(&with_rows(rows.start, 0)).unwrap_or_default();
        let part = with_rows(rows.len(), whole.offset + skipped_bytes);
        self.tensors_read.insert(name.to_owned());
        part.read(&mut self.file, self.content.tensor_data_offset, device)
            .context(format!("cannot read its tensor {name}"))
    }

    /// A tensor left over means a variant of the architecture, which would run and talk nonsense.
    /// So would a mix of two versions of the file.
    pub fn ensure_all_read(&self) -> Result<()> {
        if stamp(&self.file.metadata().context("cannot read it")?) != self.stamp {
            bail!("it changed while it was being read");
        }
        let names = self.content.tensor_infos.keys();
        match names
            .filter(|name| !self.tensors_read.contains(*name))
            .min()
        {
            Some(name) => bail!("its architecture is not supported: it has the tensor {name}"),
            None => Ok(()),
        }
    }
}

fn stamp(file: &Metadata) -> String {
    format!("{} {} {:?}", file.ino(), file.len(), file.modified().ok())
}

fn as_text(value: &Value) -> Option<&str> {
    value.to_string().ok().map(String::as_str)
}

fn as_integer(value: &Value) -> Option<usize> {
    match value {
        Value::I32(signed) => (*signed).try_into().ok(),
        other => other.to_u64().ok()?.try_into().ok(),
    }
}

fn list<'a, T>(value: &'a Value, item: fn(&'a Value) -> Option<T>) -> Option<Vec<T>> {
    value.to_vec().ok()?.iter().map(item).collect()
}

fn size_bytes(info: &TensorInfo) -> Option<u64> {
    let (dims, dtype) = (info.shape.dims(), info.ggml_dtype);
    if !dims.last()?.is_multiple_of(dtype.block_size()) {
        return None;
    }
    let elements = (dims.iter()).try_fold(1u64, |count, &dim| count.checked_mul(dim as u64))?;
    (elements / dtype.block_size() as u64).checked_mul(dtype.type_size() as u64)
}

/// The start of the file, passed off as all of it. candle checks lengths against what remains,
/// and asks for the position at every string, which this answers without a system call.
struct Header<'a> {
    reader: BufReader<&'a File>,
    position: u64,
    length: u64,
}

impl Read for Header<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let remaining = self.length.saturating_sub(self.position);
        let count = self.reader.by_ref().take(remaining).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Header<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(offset) => offset,
            SeekFrom::End(offset) => self.length.saturating_add_signed(offset),
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
        };
        if position != self.position {
            self.position = self.reader.seek(SeekFrom::Start(position))?;
        }
        Ok(position)
    }
}
