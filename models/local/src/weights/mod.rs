//! Model files. Everything runs from GGUF: safetensors are converted first.

pub(crate) mod convert;
mod gguf;
mod hf_config;
mod lora;
pub(crate) mod names;
mod shards;

pub(crate) use gguf::Gguf;
pub use lora::Lora;
pub(crate) use lora::Update;
pub(crate) use names::Part;
