//! The decoder's ways to read, and the prefixes that it keeps on disk.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use candle_core::quantized::GgmlDType;
use leo_local::{Decoder, LocalOptions, LocalPlanner};

use crate::lora::toy_adapter;
use crate::support::{LANDED, ask, files_at, options, order};
use crate::toy_model::{ToyModel, decoder_at, read};

fn text(length: u32) -> Vec<u32> {
    (0..length).map(|at| at * at % 251).collect()
}

fn recall(decoder: &mut Decoder, prefix: &[u32], folder: &Path) -> usize {
    let tokens_read = decoder.recall(prefix, folder, &|| false).unwrap().unwrap();
    assert!(decoder.tokens().starts_with(prefix));
    tokens_read
}

/// A model's path, and a folder for its prefixes.
fn saved_toy(home: &tempfile::TempDir) -> (PathBuf, PathBuf) {
    let path = home.path().join("toy.gguf");
    fs::write(&path, ToyModel::quantized().bytes()).unwrap();
    (path, home.path().join("prefixes"))
}

#[test]
fn every_way_to_read_gives_the_same_logits() {
    for (matrix_dtype, tolerance) in [(GgmlDType::Q8_0, 0.0), (GgmlDType::F32, 1e-4)] {
        let mut decoder = ToyModel {
            matrix_dtype,
            ..ToyModel::new()
        }
        .decoder();
        assert_eq!(
            decoder.kernels() == "candle",
            matrix_dtype == GgmlDType::F32
        );
        let assert_same = |a: &[f32], b: &[f32]| {
            assert_eq!(a.len(), b.len());
            assert!(a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance));
        };
        let tokens = text(130);
        let one_by_one: Vec<_> =
            (tokens.iter().map(|&token| read(&mut decoder, &[token]))).collect();

        decoder.roll_back(0);
        let last_five = decoder.read_each(&tokens, 5, &|| false).unwrap().unwrap();
        assert_same(&last_five.concat(), &one_by_one[125..].concat());
        decoder.roll_back(100);
        let candidates = [261, 0, 17];
        let some = decoder.read_among(&tokens[100..], &candidates, &|| false);
        assert_same(
            &some.unwrap().unwrap(),
            &candidates.map(|id| one_by_one[129][id as usize]),
        );

        assert!(decoder.read_each(&[1], 2, &|| false).is_err());
        assert!(decoder.read_among(&[1], &[262], &|| false).is_err());
        assert_eq!(decoder.tokens(), tokens);
    }
}

#[test]
fn a_stopped_read_can_be_resumed() {
    let (mut decoder, tokens) = (ToyModel::quantized().decoder(), text(300));
    let expected = read(&mut decoder, &tokens);
    decoder.roll_back(0);
    let asked = Cell::new(false);
    assert!(
        decoder
            .read(&tokens, &|| asked.replace(true))
            .unwrap()
            .is_none()
    );
    let done = decoder.tokens().len();
    assert!(0 < done && done < tokens.len());
    assert_eq!(read(&mut decoder, &tokens[done..]), expected);
}

#[test]
fn a_loaded_model_outlives_its_file() {
    let home = tempfile::tempdir().unwrap();
    let (path, _) = saved_toy(&home);
    let mut decoder = decoder_at(&path);
    fs::File::create(&path).unwrap();
    assert_eq!(
        read(&mut decoder, &[1, 2]),
        read(&mut ToyModel::quantized().decoder(), &[1, 2])
    );
}

#[test]
fn a_prefix_is_read_once_for_each_model_and_adapter() {
    let home = tempfile::tempdir().unwrap();
    let ((path, folder), prefix) = (saved_toy(&home), text(100));
    let mut first = decoder_at(&path);
    read(&mut first, &prefix[..30]);
    assert_eq!(recall(&mut first, &prefix, &folder), 70);

    let mut second = decoder_at(&path);
    read(&mut second, &[9; 200]);
    assert_eq!(recall(&mut second, &prefix, &folder), 0);
    assert_eq!(read(&mut second, &[5]), read(&mut first, &[5]));

    for value in [0.5, 0.25] {
        second.adapt(&toy_adapter(value)).unwrap();
        assert_eq!(recall(&mut second, &prefix, &folder), 100);
    }
    let newer = home.path().join("newer.gguf");
    fs::copy(&path, &newer)
        .and_then(|_| fs::rename(&newer, &path))
        .unwrap();
    assert_eq!(recall(&mut decoder_at(&path), &prefix, &folder), 100);
}

#[test]
fn a_damaged_prefix_is_read_again_and_replaced() {
    let home = tempfile::tempdir().unwrap();
    let ((path, folder), prefix) = (saved_toy(&home), text(100));
    let mut decoder = decoder_at(&path);
    recall(&mut decoder, &prefix, &folder);
    let expected = read(&mut decoder, &[5]);
    let file = fs::read_dir(&folder)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let whole = fs::read(&file).unwrap();
    let mut flipped = whole.clone();
    flipped[1] ^= 0x40;
    for damaged in [&flipped[..], &flipped[..100], &[], &vec![0; whole.len()]] {
        fs::write(&file, damaged).unwrap();
        for tokens_read in [100, 0] {
            decoder.roll_back(30);
            assert_eq!(recall(&mut decoder, &prefix, &folder), tokens_read);
            assert_eq!(read(&mut decoder, &[5]), expected);
        }
    }
}

#[test]
fn only_a_few_prefixes_are_kept_and_none_need_be() {
    let home = tempfile::tempdir().unwrap();
    let (path, folder) = saved_toy(&home);
    let mut decoder = decoder_at(&path);
    for token in 0..7 {
        recall(&mut decoder, &[token; 10], &folder);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 4);
    // No folder can be made inside a file.
    assert_eq!(recall(&mut decoder, &[9; 10], &path.join("prefixes")), 10);
}

#[tokio::test]
async fn a_second_start_skips_the_instructions_and_replies_the_same() {
    let home = tempfile::tempdir().unwrap();
    let (path, cache_dir) = saved_toy(&home);
    let options = LocalOptions {
        cache_dir,
        ..options()
    };
    let mut request = order("Hello", LANDED);
    request.tools.clear();
    request.instructions = "Be brief. ".repeat(50);
    let start = || LocalPlanner::load(files_at(&path), options.clone()).unwrap();
    let first = ask(&start(), &request).await.unwrap();
    let second = ask(&start(), &request).await.unwrap();
    assert!(second.tokens_read + 500 <= first.tokens_read);
    assert_eq!(
        (second.text, second.tokens_written),
        (first.text, first.tokens_written)
    );
}
