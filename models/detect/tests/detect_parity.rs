//! Compares whole detections, from the picture file on, with Ultralytics and transformers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

use leo_detect::{
    Backend, DetectError, DetectOptions, Detection, Detector, Precision, WordEmbedder, open_photo,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Deserialize)]
struct Case {
    name: String,
    weights: PathBuf,
    picture: PathBuf,
    options: DetectOptions,
    classes: Vec<String>,
    expected: Vec<Detection>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Gap {
    confidence: f32,
    box_px: f32,
}

const ROUNDING: Gap = Gap {
    confidence: 3e-4,
    box_px: 0.05,
};
/// The queries that find nothing have unsteady boxes.
const DETR_ROUNDING: Gap = Gap {
    confidence: 3e-4,
    box_px: 0.3,
};
/// transformers rounds to 8 bits between the two passes of its resize, and we only after them.
const RESAMPLING: Gap = Gap {
    confidence: 0.02,
    box_px: 3.0,
};
/// For YOLO in f16, which has 11 bits where f32 has 24.
const HALF_PRECISION: Gap = Gap {
    confidence: 0.005,
    box_px: 0.5,
};

fn reference(name: &str) -> PathBuf {
    let folder = env::var_os("LEO_VISION_REFERENCES").expect("run this through tests/vision/run");
    PathBuf::from(folder).join(name)
}

fn read_json<T: DeserializeOwned>(name: &str) -> T {
    serde_json::from_slice(&fs::read(reference(name)).unwrap()).unwrap()
}

impl Gap {
    fn between(a: &Detection, b: &Detection) -> Self {
        let sides = a.box_px.iter().zip(b.box_px).map(|(a, b)| (a - b).abs());
        Self {
            confidence: (a.confidence - b.confidence).abs(),
            box_px: sides.fold(0.0, f32::max),
        }
    }

    fn share_of(self, tolerance: Self) -> f32 {
        (self.confidence / tolerance.confidence).max(self.box_px / tolerance.box_px)
    }
}

/// Pairs each expected detection with the nearest of ours, since near ties may swap places.
fn agrees(case: &Case, backend: Backend, embedder: &WordEmbedder) -> bool {
    let in_f16 = backend == gpu_or_emulated(Precision::F16) && !case.name.starts_with("detr");
    let tolerance = match case.name.strip_prefix("detr-") {
        None if in_f16 => HALF_PRECISION,
        None => ROUNDING,
        Some("exact") => DETR_ROUNDING,
        Some(_) => RESAMPLING,
    };
    let mut detector = Detector::load_on(backend, &case.weights, case.options.clone()).unwrap();
    let own_classes = detector.classes().to_vec();
    detector.set_embedder(embedder.clone());
    detector.set_classes(&case.classes).unwrap();
    let mut found = detector
        .detect(&open_photo(&case.picture).unwrap())
        .unwrap();
    assert!(found.is_sorted_by(|a, b| a.confidence >= b.confidence));
    let is_offered = |expected: &&Detection| {
        !case.name.starts_with("detr") || own_classes.contains(&expected.name)
    };
    let expected: Vec<_> = case.expected.iter().filter(is_offered).collect();
    assert!(expected.len() >= 2, "{} compares nothing", case.name);
    if found.len() != expected.len() {
        println!(
            "{}: {} boxes instead of {}",
            case.name,
            found.len(),
            expected.len()
        );
        return false;
    }
    let (mut worst, mut misnamed) = (Gap::default(), 0);
    for expected in &expected {
        let share = |index: usize| Gap::between(&found[index], expected).share_of(tolerance);
        let nearest = (0..found.len()).min_by(|&a, &b| share(a).total_cmp(&share(b)));
        let nearest = found.swap_remove(nearest.unwrap());
        let gap = Gap::between(&nearest, expected);
        worst.confidence = worst.confidence.max(gap.confidence);
        worst.box_px = worst.box_px.max(gap.box_px);
        misnamed += usize::from(nearest.name != expected.name);
    }
    println!(
        "{}: {} boxes, {misnamed} misnamed, worst {worst:?}",
        case.name,
        expected.len()
    );
    // Among hundreds of cells, one may have two classes that tie.
    let cells_per_tie = if in_f16 { 50 } else { 150 };
    worst.share_of(tolerance) <= 1.0 && misnamed <= expected.len() / cells_per_tie
}

fn assert_all_agree(family: &str, embedder: &WordEmbedder) {
    let cases: Vec<Case> = read_json(family);
    assert!(!cases.is_empty());
    let differing = cases
        .iter()
        .filter(|case| !agrees(case, Backend::Cpu, embedder));
    let names: Vec<_> = differing.map(|case| &case.name).collect();
    assert!(
        names.is_empty(),
        "these differ from the reference: {names:?}"
    );
}

#[test]
#[ignore = "needs the Python peers: tests/vision/run"]
fn yolov8_matches_ultralytics() {
    assert_all_agree("yolov8.json", &WordEmbedder::default());
}

#[test]
#[ignore = "needs the Python peers: tests/vision/run"]
fn yolo_world_matches_ultralytics_with_clip_and_then_from_the_cache_alone() {
    let cache = tempfile::tempdir().unwrap();
    for clip_dir in [Some(reference("clip")), None] {
        let cache_dir = Some(cache.path().into());
        assert_all_agree(
            "world.json",
            &WordEmbedder {
                cache_dir,
                clip_dir,
            },
        );
    }
}

#[test]
#[ignore = "needs the Python peers: tests/vision/run"]
fn a_word_that_cannot_be_embedded_leaves_the_classes_as_they_were() {
    let mut detector =
        Detector::load(&reference("s-worldv2.pt"), DetectOptions::default()).unwrap();
    let picture = open_photo(reference("world-s-saved.png")).unwrap();
    let before = detector.detect(&picture).unwrap();
    let error = detector
        .set_classes(&["Thing 1".into(), "pavilion".into()])
        .unwrap_err();
    assert!(matches!(error, DetectError::NeedsTextModel { words } if words == ["pavilion"]));
    assert_eq!(detector.detect(&picture).unwrap(), before);
}

#[test]
#[ignore = "needs the Python peers: tests/vision/run"]
fn clip_matches_transformers() {
    let expected: BTreeMap<String, Vec<f32>> = read_json("clip/expected.json");
    let embedder = WordEmbedder {
        cache_dir: None,
        clip_dir: Some(reference("clip")),
    };
    let words: Vec<_> = expected.keys().cloned().collect();
    let embeddings = embedder.embed(&words).unwrap().concat();
    let expected = expected.into_values().collect::<Vec<_>>().concat();
    assert_eq!((embeddings.len(), expected.len()), (5 * 512, 5 * 512));
    let gaps = embeddings
        .iter()
        .zip(expected)
        .map(|(ours, theirs)| (ours - theirs).abs());
    let worst = gaps.fold(0.0, f32::max);
    println!("clip: worst {worst:e}");
    assert!(worst < 1e-5);

    let error = embedder.embed(&["very ".repeat(80)]).unwrap_err();
    assert!(error.to_string().contains("77 tokens"), "{error}");
}

#[test]
#[ignore = "needs the Python peers and DETR's weights: tests/vision/run"]
fn detr_matches_transformers() {
    assert_all_agree("detr.json", &WordEmbedder::default());
}

/// One case of each kind of network, in which no threshold can change the list of boxes.
fn cases_for_the_gpu() -> Vec<Case> {
    let names = ["n-every-cell", "world-s-saved-every-cell", "detr-exact"];
    let families = ["yolov8.json", "world.json", "detr.json"].map(read_json::<Vec<Case>>);
    let mut cases: Vec<_> = families.into_iter().flatten().collect();
    cases.retain(|case| names.contains(&case.name.as_str()));
    assert_eq!(cases.len(), names.len());
    cases
}

#[test]
#[ignore = "needs the Python peers and DETR's weights: tests/vision/run"]
fn the_gpu_code_matches_the_peers() {
    for case in cases_for_the_gpu() {
        for precision in [Precision::F32, Precision::F16] {
            let backend = gpu_or_emulated(precision);
            print!("{backend:?}, ");
            assert!(agrees(&case, backend, &WordEmbedder::default()));
        }
    }
}

fn gpu_or_emulated(precision: Precision) -> Backend {
    match leo_detect::CUDA {
        true => Backend::Cuda(precision),
        false => Backend::EmulatedCuda(precision),
    }
}

#[test]
#[ignore = "needs the Python peers: tests/vision/run"]
fn other_architectures_are_refused_by_name() {
    for (design, family) in [
        ("yolo11n", "YOLO11"),
        ("yolo26n", "YOLO26"),
        ("yolov10n", "YOLOv10"),
        ("yolov5n", "YOLOv5"),
        ("yolov8n-cls", "classifier"),
        ("yolov8n-obb", "oriented-box"),
        ("yolov8n-pose", "pose model"),
        ("yolov8n-seg", "segmentation"),
        ("yolov8n-world", "YOLO-World v1"),
    ] {
        let loaded = Detector::load(
            &reference(&format!("{design}.pt")),
            DetectOptions::default(),
        );
        let message = loaded.err().expect(design).to_string();
        assert!(message.contains(family), "{message}");
        assert!(
            message.contains(&format!("built from {design}.yaml")),
            "{message}"
        );
    }
}
