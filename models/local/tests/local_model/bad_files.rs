//! A file that cannot run gets one line that says why.

use std::fs;

use candle_core::quantized::gguf_file::Value;
use candle_core::{DType, Device, Tensor};
use leo_local::{LoadError, LocalOptions, LocalPlanner};
use serde_json::json;

use crate::support::{LANDED, ask, files_at, options, order};
use crate::toy_model::{ToyModel, load, text};

#[track_caller]
fn assert_refused(outcome: Result<LocalPlanner, LoadError>, expected: &str) {
    let message = outcome.err().expect(expected).to_string();
    assert!(message.contains(expected), "{message}");
    assert!(
        !message.contains('\n') && !message.contains("crashed"),
        "{message}"
    );
}

#[test]
fn truncated_and_foreign_files() {
    let whole = ToyModel::new().bytes();
    for length in [4, 20, 300, 3000, 7000, whole.len() / 2, whole.len() - 1] {
        assert_refused(load(&whole[..length], options()), "truncated");
    }
    for foreign in ["", "<!DOCTYPE html>", "version https://git-lfs"] {
        assert_refused(load(foreign.as_bytes(), options()), "not a GGUF file");
    }
}

#[test]
fn damaged_headers_never_crash() {
    let whole = ToyModel::new().bytes();
    let tensor_table = whole.windows(6).position(|bytes| bytes == b"blk.0.");
    let tensor_table = tensor_table.unwrap();
    let mut refused = 0;
    for at in (0..450).chain(tensor_table..tensor_table + 150).step_by(3) {
        let mut bytes = whole.clone();
        bytes[at..at + 4].fill(0xFF);
        if let Err(error) = load(&bytes, options()) {
            assert!(!error.to_string().contains("crashed"), "at {at}: {error}");
            refused += 1;
        }
    }
    assert!(refused > 150, "{refused}");
}

#[test]
fn absurd_and_unsupported_settings() {
    let merges = Value::Array(vec![text("no such")]);
    for (key, value, expected) in [
        (
            "general.architecture",
            text("mamba"),
            "architecture, mamba, is not supported",
        ),
        ("general.alignment", Value::U32(0), "damaged"),
        (
            "qwen3.block_count",
            Value::U32(u32::MAX),
            "block_count is 4294967295",
        ),
        (
            "qwen3.block_count",
            Value::U32(2),
            "lacks the tensor blk.1.",
        ),
        ("qwen3.block_count", text("one"), "not a whole number"),
        (
            "qwen3.attention.head_count",
            Value::U32(0),
            "head_count is 0",
        ),
        (
            "qwen3.attention.head_count_kv",
            Value::U32(3),
            "cannot share",
        ),
        ("qwen3.embedding_length", Value::U32(64), "has the shape"),
        (
            "qwen3.rope.freq_base",
            Value::F32(f32::NAN),
            "not a positive number",
        ),
        ("qwen3.rope.scaling.type", text("yarn"), "scaled"),
        ("tokenizer.ggml.model", text("llama"), "only byte-level BPE"),
        ("tokenizer.ggml.pre", text("falcon"), "falcon"),
        ("tokenizer.ggml.merges", merges, "vocabulary is damaged"),
        (
            "tokenizer.ggml.eos_token_id",
            Value::U32(9999),
            "end-of-turn",
        ),
        (
            "tokenizer.chat_template",
            text("{% if"),
            "template is invalid",
        ),
    ] {
        let mut model = ToyModel::new();
        model.metadata.insert(key, value);
        assert_refused(load(&model.bytes(), options()), expected);
    }
}

#[test]
fn a_tensor_that_would_be_ignored() {
    let mut model = ToyModel::new();
    let bias = Tensor::ones(32, DType::F32, &Device::Cpu).unwrap();
    model.tensors.insert("blk.0.attn_q.bias".into(), bias);
    assert_refused(load(&model.bytes(), options()), "attn_q.bias");
}

#[tokio::test]
async fn weights_that_are_not_numbers() {
    let mut model = ToyModel::new();
    let norm = Tensor::new(&[f32::NAN; 32], &Device::Cpu).unwrap();
    model.tensors.insert("output_norm.weight".into(), norm);
    let mut request = order("Land", LANDED);
    // The toy's tokens are single bytes, so the whole list would not fit its context.
    request.tools.truncate(2);
    let reply = ask(&model.planner(options()), &request).await;
    assert!(reply.unwrap_err().to_string().contains("damaged"));
}

#[test]
fn bad_safetensors_folders_leave_no_converted_file() {
    let config = json!({
        "model_type": "llama", "hidden_act": "silu", "hidden_size": 32, "intermediate_size": 32,
        "num_hidden_layers": 1, "num_attention_heads": 1, "max_position_embeddings": 64,
        "rms_norm_eps": 1e-5,
    });
    let config_with = |key: &str, value: serde_json::Value| {
        let mut config = config.clone();
        config[key] = value;
        config.to_string().into_bytes()
    };
    let weights = |rows: u64| {
        let tensor = json!({"dtype": "F32", "shape": [rows, 1], "data_offsets": [0, rows * 4]});
        let header = json!({"model.embed_tokens.weight": tensor}).to_string();
        [&header.len().to_le_bytes(), header.as_bytes(), &[0; 4]].concat()
    };
    let tokenizer = tokenizers::Tokenizer::new(tokenizers::models::bpe::BPE::default());
    for (name, bytes, expected) in [
        ("config.json", b"{\n oops".to_vec(), "line 2"),
        (
            "config.json",
            config_with("model_type", json!("bert")),
            "bert",
        ),
        (
            "config.json",
            config_with("hidden_size", json!(-1)),
            "config.json is invalid",
        ),
        (
            "config.json",
            config_with("num_attention_heads", json!(0)),
            "no attention heads",
        ),
        (
            "config.json",
            config_with("rope_scaling", json!({})),
            "rope scaling",
        ),
        (
            "tokenizer.json",
            b"[]".to_vec(),
            "tokenizer.json is invalid",
        ),
        ("tokenizer_config.json", b"{}".to_vec(), "no chat template"),
        (
            "model.safetensors",
            b"<!DOCTYPE html>".to_vec(),
            "not a safetensors file",
        ),
        ("model.safetensors", weights(1 << 40), "truncated"),
        ("model.safetensors", weights(1), "lacks the tensor lm_head"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
        write("config.json", config.to_string().as_bytes());
        write(
            "tokenizer.json",
            tokenizer.to_string(false).unwrap().as_bytes(),
        );
        write("tokenizer_config.json", br#"{"chat_template": "hello"}"#);
        write("model.safetensors", &weights(1));
        write(name, &bytes);
        let cache_dir = folder.path().join("cache");
        let options = LocalOptions {
            cache_dir: cache_dir.clone(),
            ..options()
        };
        assert_refused(
            LocalPlanner::load(files_at(folder.path()), options),
            expected,
        );
        let mut kept = fs::read_dir(cache_dir).unwrap().flatten();
        assert!(kept.all(|file| file.path().extension().unwrap() == "lock"));
    }
}
