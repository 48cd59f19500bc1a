//! Loading and running synthetic checkpoints, whole and damaged.

mod support;

use std::fs;

use image::RgbImage;
use leo_detect::{Backend, DetectError, DetectOptions, Detector, Precision};
use support::*;

const EMULATED_GPU: Backend = Backend::EmulatedCuda(Precision::F16);

fn load(edit: impl FnOnce(&mut Checkpoint, &mut Vec<Pickled>)) -> Result<Detector, DetectError> {
    load_on(Backend::default(), edit)
}

fn load_on(
    backend: Backend,
    edit: impl FnOnce(&mut Checkpoint, &mut Vec<Pickled>),
) -> Result<Detector, DetectError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut checkpoint = Checkpoint::default();
    let mut layers = checkpoint.colour_spotter();
    edit(&mut checkpoint, &mut layers);
    checkpoint.save(file.path(), &layers, &[]);
    Detector::load_on(backend, file.path(), DetectOptions::default())
}

#[track_caller]
fn assert_refused(cause: &str, edit: impl FnOnce(&mut Checkpoint, &mut Vec<Pickled>)) {
    let message = load(edit).err().expect("it loaded").to_string();
    assert!(message.contains(cause), "{message}");
}

fn found(detector: &mut Detector) -> Vec<(String, [f32; 4])> {
    let detections = detector.detect(&two_balls()).unwrap().into_iter();
    detections.map(|found| (found.name, found.box_px)).collect()
}

fn layer_with(tensor: Pickled) -> Pickled {
    module("Conv", &[], &[("_parameters", dict(&[("weight", tensor)]))])
}

#[test]
fn boxes_are_in_the_pixels_of_the_picture_on_any_thread() {
    let mut detector = load(|_, _| {}).unwrap();
    assert_eq!(detector.input_size_px(), 64);
    assert!(detector.detect(&RgbImage::new(0, 5)).is_err());
    assert_eq!(detector.detect(&RgbImage::new(1, 1)).unwrap(), []);
    let found = std::thread::spawn(move || found(&mut detector))
        .join()
        .unwrap();
    assert_eq!(
        found,
        [
            ("red ball".into(), RED_BOX_PX),
            ("blue ball".into(), BLUE_BOX_PX)
        ]
    );
}

#[test]
fn the_gpu_code_finds_the_same_boxes() {
    let [mut cpu, mut gpu] =
        [Backend::Cpu, EMULATED_GPU].map(|backend| load_on(backend, |_, _| {}).unwrap());
    for detector in [&mut cpu, &mut gpu] {
        detector.run_network(&two_balls()).unwrap();
        assert!(detector.run_network(&RgbImage::new(5, 0)).is_err());
    }
    assert_eq!(found(&mut gpu).len(), 2);
    assert_eq!(found(&mut gpu), found(&mut cpu));
}

#[test]
#[cfg(not(feature = "cuda"))]
fn a_missing_gpu_is_an_error_and_not_a_slow_detector() {
    let loaded = load_on(Backend::Cuda(Precision::F32), |_, _| {});
    let message = loaded.err().expect("it loaded").to_string();
    assert!(message.contains("needs an NVIDIA GPU"), "{message}");
}

#[test]
fn classes_narrow_a_fixed_detector_and_an_unknown_one_changes_nothing() {
    let mut detector = load(|_, _| {}).unwrap();
    assert!(!detector.takes_any_word());
    detector.set_classes(&[" Blue  ball".into()]).unwrap();
    let error = detector
        .set_classes(&["red ball".into(), "pavilion".into()])
        .unwrap_err();
    assert!(error.to_string().contains("no class `pavilion`"), "{error}");
    assert!(detector.set_classes(&[" ".into()]).is_err());
    assert_eq!(detector.classes(), ["blue ball"]);
    assert_eq!(found(&mut detector), [("blue ball".into(), BLUE_BOX_PX)]);
    detector.set_classes(&[]).unwrap();
    assert_eq!(found(&mut detector).len(), 2);
}

#[test]
fn a_call_in_the_file_is_not_made() {
    let folder = tempfile::tempdir().unwrap();
    let (path, witness) = (folder.path().join("best.pt"), folder.path().join("witness"));
    let mut checkpoint = Checkpoint::default();
    let layers = checkpoint.colour_spotter();
    let mkdir = call("os", "mkdir", &[text(witness.to_str().unwrap())]);
    checkpoint.save(&path, &layers, &[("extra", mkdir)]);
    assert_eq!(
        Detector::load(&path, DetectOptions::default())
            .unwrap()
            .name(),
        "best"
    );
    assert!(!witness.exists());
}

#[test]
fn a_truncated_file_is_refused_and_a_changed_byte_is_refused_or_harmless() {
    let file = tempfile::NamedTempFile::new().unwrap();
    save_colour_spotter(file.path());
    let whole = fs::read(file.path()).unwrap();
    let load = |bytes: &[u8]| {
        fs::write(file.path(), bytes).unwrap();
        Detector::load(file.path(), DetectOptions::default())
    };
    let expected = found(&mut load(&whole).unwrap());
    for index in (0..whole.len()).step_by(37) {
        assert!(load(&whole[..index]).is_err());
        let mut changed = whole.clone();
        changed[index] ^= 0x41;
        if let Ok(mut detector) = load(&changed) {
            assert_eq!(found(&mut detector), expected, "byte {index}");
        }
    }
}

#[test]
fn tensors_must_lie_within_the_file() {
    assert_refused("more data than it holds", |_, layers| {
        layers[0] = layer_with(tensor_view(0, &[i32::MAX; 4], &[0; 4]));
    });
    assert_refused("more data than it holds", |checkpoint, layers| {
        checkpoint.storages[0] = vec![0.0; 100_000];
        layers.extend(vec![layer_with(tensor_view(0, &[100_000], &[1])); 10]);
    });
    assert_refused("beyond its data", |_, layers| {
        layers[0] = layer_with(tensor_view(0, &[3, 3], &[4, 1]));
    });
    assert_refused("data/99 is damaged", |_, layers| {
        layers[0] = layer_with(tensor_view(99, &[1], &[1]));
    });
}

#[test]
fn a_module_that_contains_itself_is_refused() {
    assert_refused("nested too deeply", |_, layers| {
        let state = dict(&[("_modules", dict(&[("again", b"h\x07".into())]))]);
        layers[0] = [&b"cnn\nConv\n)\x81q\x07"[..], &state, b"b"].concat();
    });
}

#[test]
fn a_network_that_cannot_run_is_refused_on_loading() {
    assert_refused("earlier layers", |checkpoint, layers| {
        layers[1] = checkpoint.pass_on(2, 1)
    });
    assert_refused("stride", |checkpoint, layers| {
        layers[1] = checkpoint.pass_on(0, -1)
    });
    assert_refused("YOLO11", |_, layers| layers[1] = module("C3k2", &[], &[]));
    assert_refused("Novel layers", |_, layers| {
        layers[1] = module("Novel", &[], &[])
    });
    let smooth = module(
        "Upsample",
        &[],
        &[("f", int(-1)), ("mode", text("bilinear"))],
    );
    assert_refused("Upsample", |_, layers| layers[1] = smooth);
    let widen = module("Concat", &[], &[("f", tuple(&vec![int(-1); 8]))]);
    assert_refused("takes 3 channels but is given 24", |_, layers| {
        layers[1] = widen.clone()
    });
    assert_refused("cannot split 3 channels", |checkpoint, layers| {
        let split = [("cv1", checkpoint.pass_on(1, -1))];
        layers[1] = module("C2f", &split, &[("f", int(-1))]);
    });
    assert_refused("memory", |_, layers| layers[..3].fill(widen.clone()));
}

#[test]
fn weights_that_are_not_numbers_give_an_error_and_not_an_empty_scene() {
    // In the first layer, in the boxes' bias, and in one class's bias.
    for (storage, index) in [(0, 0), (11, 0), (17, 1)] {
        for backend in [Backend::Cpu, EMULATED_GPU] {
            let damaged = load_on(backend, |checkpoint, _| {
                checkpoint.storages[storage][index] = f32::NAN
            });
            let error = damaged.unwrap().detect(&two_balls()).unwrap_err();
            assert!(error.to_string().contains("not finite"), "{error}");
        }
    }
}
