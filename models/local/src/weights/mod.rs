//! Model files. Everything runs from GGUF: safetensors are converted first.

pub(crate) mod convert;
mod gguf;
mod hf_config;
mod lora;
mod shards;

pub(crate) use gguf::Gguf;
pub use lora::Lora;
pub(crate) use lora::{Part, Update};
