//! Memory across restarts.

use std::{fs, path::Path};

use glam::{DVec2, DVec3};
use leo_robot::{GeoOrigin, LatLon};

use crate::rig::{Rig, hover, thing, world_of};

/// As the first release writes it. Every later one must read it.
const FORMAT_1: &str = r#"{"format":1,
"origin":{"on_globe":{"latitude_deg":47.0,"longitude_deg":8.0},"in_world":[0.0,0.0]},
"objects":[{"id":"chair-4","name":"chair","position":[5.0,0.0,0.45],"size_m":[0.5,0.5,0.9],
"confidence":0.9,"estimated":false}],"places":{"dock":[1.0,2.0,0.0]},"numbers":{"chair":7}}"#;

fn origin(latitude_deg: f64) -> Option<GeoOrigin> {
    Some(GeoOrigin {
        on_globe: LatLon::new(latitude_deg, 8.0).unwrap(),
        in_world: DVec2::ZERO,
    })
}

/// An agent that has had its first frame, with its back to two chairs.
fn start(path: &Path, origin: Option<GeoOrigin>) -> Rig {
    let chairs = [0.0, 2.0].map(|y| thing("chair", [5.0, y, 0.45], [0.5, 0.5, 0.9]));
    let mut rig = Rig::with_store(&world_of(chairs), Some(path.to_owned())).unwrap();
    rig.origin = origin;
    rig.see(&hover(0.0, 0.0, 2.0, 180.0));
    rig
}

#[test]
fn objects_and_places_survive_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("robot/memory.json");
    let mut rig = start(&path, origin(47.0));
    rig.see(&hover(0.0, 0.0, 2.0, 0.0));
    rig.perception.name_place("dock", DVec3::X).unwrap();
    let before = rig.perception.memory().digest(DVec3::ZERO);
    rig.close();

    let rig = start(&path, origin(47.0));
    assert_eq!(rig.perception.memory().digest(DVec3::ZERO), before);
    assert_eq!(rig.perception.obstacles().len(), 2);
    assert_eq!(rig.object("chair-2").last_seen, None);
}

#[test]
fn format_1_is_read_and_its_ids_are_not_reused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("memory.json");
    fs::write(&path, FORMAT_1).unwrap();
    let mut rig = start(&path, origin(47.0));
    rig.see(&hover(0.0, 0.0, 2.0, 0.0));
    assert_eq!(rig.ids(), ["chair-4", "chair-8"]);
    assert_eq!(rig.object("dock").position, DVec3::new(1.0, 2.0, 0.0));
}

#[test]
fn a_file_that_cannot_be_trusted_is_set_aside_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("memory.json");
    let cases = [
        (FORMAT_1.to_owned(), origin(47.000_02)),
        (FORMAT_1.to_owned(), None),
        (FORMAT_1[..100].to_owned(), origin(47.0)),
        (FORMAT_1.replace("[0.5,0.5,", "[-0.5,1e300,"), origin(47.0)),
    ];
    for (text, origin) in &cases {
        fs::write(&path, text).unwrap();
        let mut rig = start(&path, *origin);
        assert_eq!(rig.perception.memory().digest(DVec3::ZERO), "");
        rig.see(&hover(0.0, 0.0, 2.0, 0.0));
        rig.close();
        assert!(fs::read_to_string(&path).unwrap().contains("chair-1"));
    }
    for (number, (text, _)) in (1..).zip(&cases) {
        let kept = folder.path().join(format!("memory.json.{number}.old"));
        assert_eq!(&fs::read_to_string(kept).unwrap(), text);
    }
}

#[test]
fn a_run_that_never_learns_its_origin_leaves_the_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("memory.json");
    fs::write(&path, FORMAT_1).unwrap();
    Rig::with_store(&world_of([]), Some(path.clone()))
        .unwrap()
        .close();
    assert_eq!(fs::read_to_string(path).unwrap(), FORMAT_1);
}

#[test]
fn a_newer_format_is_refused_by_its_number() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("memory.json");
    fs::write(&path, r#"{"format":2}"#).unwrap();
    let error = Rig::with_store(&world_of([]), Some(path.clone()))
        .err()
        .unwrap();
    assert!(error.contains("memory.json has format 2"), "{error}");
    assert!(path.exists());
}

#[test]
fn a_robot_that_is_localised_in_a_map_keeps_its_places_for_that_map_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("memory.json");
    let start_in = |frame| {
        let mut rig = Rig::with_store(&world_of([]), Some(path.clone())).unwrap();
        rig.perception.anchor_to_map(frame);
        rig.see(&hover(0.0, 0.0, 0.3, 0.0));
        rig
    };
    let rig = start_in("map");
    rig.perception.name_place("dock", DVec3::X).unwrap();
    rig.close();
    for (frame, places) in [("map", 1), ("yard", 0)] {
        let rig = start_in(frame);
        assert_eq!(rig.perception.memory().places().count(), places);
        rig.close();
    }
}
