//! Comparisons with transformers, tiktoken and llama.cpp's files, from `tests/parity/references.py`.

use std::path::PathBuf;

use candle_core::Device;
use leo_local::{Backend, CUDA, Decoder, LocalOptions, LocalPlanner, Lora, Model, Precision};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use serde::Deserialize;
use serde_json::Value;

use crate::support::{FLYING, ask, assert_holds_a_conversation, files_at, options, order};
use crate::toy_model::read;

const F32_TOLERANCE: f32 = 1e-3;
/// Quantized kernels round their input to 8 bits too, which the reference does not.
const QUANTIZED_TOLERANCE: f32 = 0.1;

fn reference(name: &str) -> PathBuf {
    let folder = std::env::var_os("LEO_PARITY_REFERENCES").expect("run this with tests/parity/run");
    PathBuf::from(folder).join(name)
}

fn load(name: &str, precision: Precision) -> Model {
    load_on(Backend::Cpu, name, precision)
}

fn load_on(backend: Backend, name: &str, precision: Precision) -> Model {
    let cache = tempfile::tempdir().unwrap();
    let options = LocalOptions {
        cache_dir: cache.path().into(),
        precision,
        ..options()
    };
    Model::load_on(backend, &files_at(&reference(name)), &options).unwrap()
}

fn lora(family: &str) -> Lora {
    let file = |name| std::fs::read(reference(&format!("{family}-lora/{name}"))).unwrap();
    Lora::from_bytes(
        &file("adapter_config.json"),
        &file("adapter_model.safetensors"),
    )
    .unwrap()
}

/// The distance between two sets of logits, over the spread of the expected ones.
fn relative_error(actual: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(actual.len(), expected.len());
    assert!(actual.iter().all(|logit| logit.is_finite()));
    let mean = |values: &[f32]| values.iter().sum::<f32>() / values.len() as f32;
    // Adding one number to every logit changes no probability.
    let (actual_mean, expected_mean) = (mean(actual), mean(expected));
    let (mut distance, mut spread) = (0.0, 0.0);
    for (actual, expected) in actual.iter().zip(expected) {
        distance += ((actual - actual_mean) - (expected - expected_mean)).powi(2);
        spread += (expected - expected_mean).powi(2);
    }
    (distance / spread).sqrt()
}

/// Checkpoints one apart are decoding, and the others are prefill. Before some, the decoder runs
/// on into tokens that the reference never saw, and is rolled back to before where it stood.
fn worst_error_of(decoder: &mut Decoder, logits: &str) -> f32 {
    let expected = candle_core::safetensors::load(reference(logits), &Device::Cpu).unwrap();
    let integers = |name: &str| expected[name].to_vec1::<i64>().unwrap().into_iter();
    let tokens: Vec<u32> = integers("tokens").map(|token| token as u32).collect();
    let rows = expected["logits"].to_vec2::<f32>().unwrap();
    let mut worst = 0.0f32;
    for (end, expected) in integers("checkpoints").map(|end| end as usize).zip(rows) {
        if [200, 2050, 2090].contains(&end) {
            let length = decoder.tokens().len();
            read(decoder, &[777; 20]);
            read(decoder, &[888]);
            decoder.roll_back(length - 2);
        }
        let unread = &tokens[decoder.tokens().len()..end];
        worst = worst.max(relative_error(&read(decoder, unread), &expected));
    }
    assert_eq!(decoder.tokens(), tokens);
    worst
}

fn worst_error(model: &str, precision: Precision, logits: &str) -> f32 {
    let mut decoder = load(model, precision).decoder;
    let worst = worst_error_of(&mut decoder, logits);
    assert!(decoder.tokens().len() > 2048);
    let kernels = decoder.kernels();
    println!("{model} on {kernels} against {logits}: worst relative error {worst:.1e}");
    worst
}

#[test]
#[ignore = "needs transformers: run tests/parity/run"]
fn smollm_logits_match() {
    assert!(worst_error("smollm", Precision::F32, "smollm.logits") < F32_TOLERANCE);
    for model in ["smollm", "smollm-q8_0.gguf"] {
        assert!(worst_error(model, Precision::Q8, "smollm-q8_0.logits") < QUANTIZED_TOLERANCE);
    }
}

#[test]
#[ignore = "needs transformers: run tests/parity/run"]
fn qwen3_logits_match() {
    for model in ["qwen3", "qwen3.gguf"] {
        assert!(worst_error(model, Precision::F32, "qwen3.logits") < F32_TOLERANCE);
    }
    for kind in ["q8_0", "q4_k_m"] {
        let (model, logits) = (format!("qwen3-{kind}.gguf"), format!("qwen3-{kind}.logits"));
        assert!(worst_error(&model, Precision::F32, &logits) < QUANTIZED_TOLERANCE);
    }
}

#[test]
#[ignore = "needs transformers: run tests/parity/run"]
fn one_missing_norm_would_show() {
    let error = worst_error("qwen3-broken.gguf", Precision::F32, "qwen3.logits");
    assert!(error > 2.0 * QUANTIZED_TOLERANCE);
}

#[test]
#[ignore = "needs PEFT: run tests/parity/run"]
fn adapters_match_peft() {
    for (model, adapter, logits, tolerance) in [
        ("smollm", "llama", "smollm", F32_TOLERANCE),
        (
            "smollm-q8_0.gguf",
            "llama",
            "smollm-q8_0",
            QUANTIZED_TOLERANCE,
        ),
        ("qwen3", "qwen3", "qwen3", F32_TOLERANCE),
        (
            "qwen3-q8_0.gguf",
            "qwen3",
            "qwen3-q8_0",
            QUANTIZED_TOLERANCE,
        ),
        (
            "qwen3-q4_k_m.gguf",
            "qwen3",
            "qwen3-q4_k_m",
            QUANTIZED_TOLERANCE,
        ),
    ] {
        let logits = format!("{logits}-lora.logits");
        let mut decoder = load(model, Precision::F32).decoder;
        let without = worst_error_of(&mut decoder, &logits);
        decoder.adapt(&lora(adapter)).unwrap();
        let with = worst_error_of(&mut decoder, &logits);
        println!("{model} against {logits}: {with:.1e} with the adapter, {without:.1e} without");
        assert!(with < tolerance && without > 2.0 * QUANTIZED_TOLERANCE);
    }
}

/// On the GPU in a build with CUDA.
#[test]
#[ignore = "needs transformers and PEFT: run tests/parity/run"]
fn the_gpu_code_matches() {
    let backend = if CUDA {
        Backend::Cuda
    } else {
        Backend::CudaCodeOnCpu
    };
    let check = |decoder: &mut Decoder, logits: String, tolerance: f32| {
        let error = worst_error_of(decoder, &logits);
        println!("{backend:?} against {logits}: {error:.1e}");
        assert!(error < tolerance);
    };
    for (name, family, tolerance) in [
        ("qwen3", "qwen3", F32_TOLERANCE),
        ("qwen3-q4_k_m", "qwen3", QUANTIZED_TOLERANCE),
        ("smollm-q8_0", "llama", QUANTIZED_TOLERANCE),
    ] {
        let mut decoder = load_on(backend, &format!("{name}.gguf"), Precision::F32).decoder;
        // SmolLM's long sequence would take a minute with f16 on a CPU.
        if CUDA || family == "qwen3" {
            check(&mut decoder, format!("{name}.logits"), tolerance);
        }
        decoder.adapt(&lora(family)).unwrap();
        check(&mut decoder, format!("{name}-lora.logits"), tolerance);
    }
}

#[derive(Deserialize)]
struct Texts {
    chats: Vec<Chat>,
    encodings: Vec<(String, Vec<u32>)>,
}

#[derive(Deserialize)]
struct Chat {
    messages: Vec<Value>,
    tools: Vec<Value>,
    thinking: bool,
    prompt: String,
}

#[test]
#[ignore = "needs tiktoken and transformers: run tests/parity/run"]
fn tokenizers_and_templates_match() {
    for (name, texts) in [
        ("qwen3-q4_k_m.gguf", "qwen3.json"),
        ("qwen3", "qwen3.json"),
        ("smollm-q8_0.gguf", "smollm.json"),
        ("smollm", "smollm.json"),
    ] {
        let model = load(name, Precision::Q8);
        let texts: Texts =
            serde_json::from_slice(&std::fs::read(reference(texts)).unwrap()).unwrap();
        assert!(!texts.chats.is_empty() && !texts.encodings.is_empty());
        for chat in texts.chats {
            let prompt = model
                .template
                .render(&chat.messages, &chat.tools, chat.thinking);
            assert_eq!(prompt.unwrap(), chat.prompt, "{name}");
        }
        let tokenizer = model.tokenizer;
        for (text, tokens) in texts.encodings {
            assert_eq!(
                tokenizer.encode_prompt(&text).unwrap(),
                tokens,
                "{name}: {text}"
            );
            let as_text = tokenizer
                .encode_prompt(&tokenizer.as_plain_text(&text))
                .unwrap();
            assert_eq!(as_text, tokenizer.encode_text(&text).unwrap());
            assert!(!as_text.contains(&tokenizer.control_token("<|im_end|>").unwrap()));
        }
    }
}

#[test]
#[ignore = "needs the real vocabularies: run tests/parity/run"]
fn random_texts_get_the_same_tokens_as_from_the_tokenizers_crate() {
    let alphabet: Vec<char> = "aaabeeinst   \n\t--==..'0019\u{4}\u{301}é起飞🚁"
        .chars()
        .collect();
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    for (name, folder) in [("qwen3-q4_k_m.gguf", "qwen3"), ("smollm", "smollm")] {
        let peer = tokenizers::Tokenizer::from_file(reference(folder).join("tokenizer.json"));
        let (peer, ours) = (peer.unwrap(), load(name, Precision::Q8).tokenizer);
        for length in 0..500 {
            // Few letters make long words, with many merges of equal rank.
            let letters = &alphabet[length % 29..alphabet.len().min(length % 29 + 2 + length % 11)];
            let text: String = (0..length).flat_map(|_| letters.choose(&mut rng)).collect();
            let expected = peer.encode_fast(text.as_str(), false).unwrap();
            assert_eq!(
                ours.encode_text(&text).unwrap(),
                expected.get_ids(),
                "{text:?}"
            );
        }
    }
}

/// The second time, the first reply supplies guesses that are all right.
#[tokio::test]
#[ignore = "needs real weights: run tests/parity/run"]
async fn guessing_tokens_changes_no_reply() {
    let files = files_at(&reference("smollm-q8_0.gguf"));
    let planner = LocalPlanner::load(files, options()).unwrap();
    for words in ["go 12.5 meters west", "fly to x=-31, y=7, z=9"] {
        let request = order(words, FLYING);
        let first = ask(&planner, &request).await.unwrap();
        let second = ask(&planner, &request).await.unwrap();
        assert!(first.tokens_written > 5);
        assert_eq!(first.calls[0].arguments, second.calls[0].arguments);
        assert_eq!(first.tokens_written, second.tokens_written);
    }
}

#[tokio::test]
#[ignore = "needs Qwen's vocabulary and template: run tests/parity/run"]
async fn the_qwen_dialect_runs_with_the_real_vocabulary_and_template() {
    let files = files_at(&reference("qwen3-talker.gguf"));
    // An earlier run's saved prompt would spare the first reply most of its reading.
    let cache = tempfile::tempdir().unwrap();
    let options = LocalOptions {
        cache_dir: cache.path().into(),
        ..options()
    };
    assert_holds_a_conversation(&LocalPlanner::load(files.clone(), options.clone()).unwrap()).await;

    let options = LocalOptions {
        thinking: true,
        max_thinking_tokens: 30,
        ..options
    };
    let planner = LocalPlanner::load(files, options).unwrap();
    let reply = ask(&planner, &order("降落", FLYING)).await.unwrap();
    assert!(!reply.reasoning.is_empty());
}
