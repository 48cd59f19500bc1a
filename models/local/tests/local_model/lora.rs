//! Adapters that cannot be run as they were trained are refused with the reason.

use candle_core::{DType, Device, Tensor};
use leo_local::{Lora, ModelError};
use serde_json::{Value, json};

use crate::toy_model::{ToyModel, WIDTH, read};

const PREFIX: &str = "base_model.model.model.layers.";
const A: &str = "0.self_attn.v_proj.lora_A.weight";
const B: &str = "0.self_attn.v_proj.lora_B.weight";

fn config() -> Value {
    json!({"peft_type": "LORA", "r": 2, "lora_alpha": 4, "bias": "none", "rank_pattern": {}})
}

fn filled(value: f32, dims: [usize; 2]) -> Tensor {
    Tensor::full(value, &dims, &Device::Cpu).unwrap()
}

fn pair(value: f32) -> Vec<(&'static str, Tensor)> {
    vec![
        (A, filled(value, [2, WIDTH])),
        (B, filled(0.25, [WIDTH, 2])),
    ]
}

fn file(tensors: Vec<(&str, Tensor)>) -> Vec<u8> {
    let named = (tensors.into_iter()).map(|(name, tensor)| (format!("{PREFIX}{name}"), tensor));
    safetensors::serialize(named, None).unwrap()
}

fn parse(config: &Value, tensors: Vec<(&str, Tensor)>) -> Result<Lora, ModelError> {
    Lora::from_bytes(config.to_string().as_bytes(), &file(tensors))
}

pub fn toy_adapter(value: f32) -> Lora {
    parse(&config(), pair(value)).unwrap()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, ModelError>, expected: &str) {
    let message = outcome.err().expect(expected).to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn unsupported_settings() {
    for (key, value) in [
        ("peft_type", json!("IA3")),
        ("use_dora", json!(true)),
        ("use_rslora", json!("yes")),
        ("modules_to_save", json!(["lm_head"])),
        ("rank_pattern", json!({"q_proj": 4})),
        ("alpha_pattern", json!({"q_proj": 4})),
        ("bias", json!("all")),
        ("init_lora_weights", json!("pissa")),
        ("arrow_config", json!({"top_k": 3})),
        ("lora_alpha", json!(null)),
        ("r", json!(0)),
        ("r", json!(2.5)),
        ("r", json!(3)),
    ] {
        let mut config = config();
        config[key] = value;
        assert_refused(parse(&config, pair(0.5)), &format!(" {key} "));
    }
}

#[test]
fn bad_tensors() {
    let with = |name, tensor| [pair(0.5).remove(0), (name, tensor)].to_vec();
    let b = || filled(1.0, [WIDTH, 2]);
    for (tensors, expected) in [
        (Vec::new(), "no tensors"),
        (pair(0.5).split_off(1), "only one of"),
        (pair(f32::NAN), "not a number"),
        (pair(1e9), "beyond"),
        (with(B, b().to_dtype(DType::U8).unwrap()), "it is U8"),
        (with(B, b().flatten_all().unwrap()), "has the shape"),
        (with("0.mlp.router.lora_B.weight", b()), "router"),
    ] {
        assert_refused(parse(&config(), tensors), expected);
    }
    let (config, whole) = (config().to_string(), file(pair(0.5)));
    let cut = &whole[..whole.len() - 1];
    assert_refused(Lora::from_bytes(config.as_bytes(), cut), "truncated");
    assert_refused(Lora::from_bytes(b"[]", &whole), "adapter_config.json");
}

#[test]
fn one_for_another_model_changes_nothing() {
    let mut decoder = ToyModel::quantized().decoder();
    let before = read(&mut decoder, &[1, 2, 3]);
    let mut wider = pair(0.5);
    wider[0].1 = filled(0.5, [2, WIDTH + 1]);
    let mut deeper = pair(0.5);
    deeper.push(("1.mlp.up_proj.lora_A.weight", deeper[0].1.clone()));
    deeper.push(("1.mlp.up_proj.lora_B.weight", deeper[1].1.clone()));
    for tensors in [wider, deeper] {
        assert_refused(
            decoder.adapt(&parse(&config(), tensors).unwrap()),
            "another model",
        );
    }
    decoder.roll_back(2);
    assert_eq!(read(&mut decoder, &[3]), before);
}

#[test]
fn each_replaces_the_last_however_its_files_are_spelled() {
    let mut decoder = ToyModel::quantized().decoder();
    let plain = read(&mut decoder, &[1, 2, 3]);
    let mut logits_with = |lora: Lora| {
        decoder.adapt(&lora).unwrap();
        read(&mut decoder, &[1, 2, 3])
    };
    let adapted = logits_with(toy_adapter(0.5));
    assert_ne!(adapted, plain);
    assert_eq!(logits_with(toy_adapter(0.0)), plain);
    let edited = "\u{FEFF}{\"peft_type\": \"LORA\",\r\n\"r\": 2.0, \"lora_alpha\": 4.0}";
    for dtype in [DType::F16, DType::BF16] {
        let narrow = |(name, tensor): (_, Tensor)| (name, tensor.to_dtype(dtype).unwrap());
        let weights = file(pair(0.5).into_iter().map(narrow).collect());
        assert_eq!(
            logits_with(Lora::from_bytes(edited.as_bytes(), &weights).unwrap()),
            adapted
        );
    }
}
