//! Objects keep their ids, get better with each view, move and go.

use glam::DVec3;
use leo_perception::Memory;
use leo_render::Moment;
use leo_sim::{Walk, World};

use crate::rig::{Rig, find, hover, thing, world_of};

const CHAIR: [f64; 3] = [0.5, 0.5, 0.9];
const PERSON: [f64; 3] = [0.3, 0.5, 1.75];

#[track_caller]
fn assert_near(found: DVec3, truth: impl Into<DVec3>, within_m: f64) {
    let truth = truth.into();
    assert!(found.distance(truth) <= within_m, "{found} is not {truth}");
}

#[test]
fn surveys_from_several_places_give_each_object_once() {
    for name in ["room", "cafe"] {
        let world = World::load(name).unwrap();
        let mut rig = Rig::new(&world);
        rig.look_around(0.0, 0.0, 2.5);
        let first_ids = rig.ids();
        for [x, y, z] in [
            [0.0, 0.0, 2.5],
            [6.0, 0.0, 3.0],
            [-3.0, 3.0, 4.0],
            [0.0, -9.0, 2.0],
            [0.0, 0.0, 0.0],
        ] {
            let memory = rig.perception.memory();
            assert_eq!(
                memory.objects().len(),
                world.objects.len(),
                "{}",
                memory.digest(DVec3::ZERO)
            );
            for truth in &world.objects {
                let found = find(&memory, truth.kind(), truth.position.into()).unwrap();
                assert_near(found.position, truth.position, 0.25);
            }
            rig.look_around(x, y, z);
            assert_eq!(rig.ids(), first_ids, "{name} from {x} {y} {z}");
        }
    }
}

#[test]
fn a_wandering_flight_with_a_sloppy_detector_and_a_lagging_pose_gives_each_object_once() {
    let world = World::load("room").unwrap();
    let mut rig = Rig::new(&world);
    rig.box_error = 0.1;
    let pose = |t_s: f64| {
        let position = DVec3::new(
            9.0 * (0.23 * t_s).sin(),
            9.0 * (0.17 * t_s).sin(),
            3.5 + (0.3 * t_s).sin(),
        );
        Moment::posed(
            position,
            50.0 * t_s,
            10.0 * (1.3 * t_s).sin(),
            10.0 * t_s.cos(),
        )
    };
    for frame in 0..900 {
        let t_s = f64::from(frame) * 0.2;
        rig.see_believing(&pose(t_s), &pose(t_s - 0.02));
    }
    let memory = rig.perception.memory();
    assert_eq!(
        memory.objects().len(),
        world.objects.len(),
        "{:?}",
        rig.ids()
    );
    for truth in &world.objects {
        let found = find(&memory, truth.kind(), truth.position.into()).unwrap();
        assert_near(found.position, truth.position, 0.3);
    }
}

#[test]
fn neighbours_stay_apart() {
    let row = [-0.6, 0.0, 0.6].map(|y| thing("chair", [5.0, y, 0.45], CHAIR));
    let mut rig = Rig::new(&world_of(row.clone()));
    rig.look_around(0.0, 0.0, 2.0);
    rig.look_around(2.0, 3.0, 3.0);
    assert_eq!(rig.ids(), ["chair-1", "chair-2", "chair-3"]);
    for chair in row {
        let found = find(&rig.perception.memory(), "chair", chair.position.into());
        assert_near(found.unwrap().position, chair.position, 0.15);
    }
}

#[test]
fn a_second_side_gives_the_centre_and_neither_edges_nor_distance_spoil_it() {
    let (centre, size) = ([6.0, 0.0, 1.0], [2.0, 2.0, 2.0]);
    let mut rig = Rig::new(&world_of([thing("crate", centre, size)]));
    rig.stare(&hover(0.0, 0.0, 1.0, 0.0), 3);
    assert!(
        rig.object("crate").position.x < 5.5,
        "only the near face can show"
    );
    rig.stare(&hover(6.0, -6.0, 1.0, 90.0), 5);
    assert_near(rig.object("crate").position, centre, 0.15);
    for later in [
        hover(0.0, 0.0, 1.0, 48.0),
        hover(0.0, 0.0, 1.0, 0.0),
        hover(-13.0, 0.0, 3.0, 0.0),
    ] {
        rig.stare(&later, 20);
        assert_eq!(rig.ids(), ["crate-1"]);
        assert_near(rig.object("crate").position, centre, 0.15);
        assert_near(rig.object("crate").size_m, size, 0.3);
    }
}

#[test]
fn a_walking_person_is_followed_out_of_view_and_back() {
    let mut walker = thing("person", [5.0, -3.0, 0.875], PERSON);
    walker.walk = Some(Walk {
        path: vec![[5.0, 9.0]],
        speed_m_s: 1.4,
    });
    let bystander = thing("person", [7.0, 0.0, 0.875], PERSON);
    let mut rig = Rig::new(&world_of([walker.clone(), bystander.clone()]));
    let pose = hover(0.0, 0.0, 2.5, 0.0);
    for _ in 0..100 {
        rig.see(&pose);
        assert_eq!(rig.ids(), ["person-1", "person-2"]);
        let truth = walker.position_at(rig.now.as_secs_f64());
        if truth.y < 4.0 {
            assert_near(rig.object("person-1").position, truth, 0.3);
            assert_eq!(rig.clearance_m(truth), 0.0);
        }
        assert_near(rig.object("person-2").position, bystander.position, 0.3);
    }
    assert_eq!(
        rig.perception.obstacles().len(),
        2,
        "the walk must leave no trail"
    );
}

#[test]
fn out_of_sight_a_passer_by_stops_blocking_and_a_bystander_does_not() {
    let mut walker = thing("person", [5.0, -3.0, 0.875], PERSON);
    walker.walk = Some(Walk {
        path: vec![[5.0, 100.0]],
        speed_m_s: 1.4,
    });
    let mut rig = Rig::new(&world_of([
        walker,
        thing("person", [7.0, -3.0, 0.875], PERSON),
    ]));
    rig.stare(&hover(0.0, 0.0, 2.5, 0.0), 20);
    rig.stare(&hover(0.0, 0.0, 2.5, 180.0), 60);
    let names: Vec<_> = rig
        .perception
        .obstacles()
        .into_iter()
        .map(|o| o.name)
        .collect();
    assert_eq!(names, ["person-2"]);
}

#[test]
fn what_is_moved_keeps_its_id_and_what_is_taken_away_is_dropped() {
    let desk = thing("desk", [5.0, 0.0, 0.375], [0.7, 1.4, 0.75]);
    let bottle = thing("bottle", [5.0, 0.3, 0.9], [0.08, 0.08, 0.3]);
    let chair_at = |y| thing("chair", [5.0, y, 0.45], CHAIR);
    let mut rig = Rig::new(&world_of([desk.clone(), bottle, chair_at(-2.0)]));
    let pose = hover(1.0, 0.0, 2.0, 0.0);
    rig.stare(&pose, 3);
    rig.change_world(&world_of([desk, chair_at(-3.2)]));
    rig.stare(&hover(1.0, 0.0, 2.0, 180.0), 20);
    assert_eq!(
        rig.ids(),
        ["desk-1", "bottle-1", "chair-1"],
        "nobody has looked yet"
    );
    rig.stare(&pose, 4);
    assert_eq!(rig.ids(), ["desk-1", "chair-1"]);
    assert_near(rig.object("chair-1").position, [5.0, -3.2, 0.45], 0.2);
}

#[test]
fn what_is_hidden_or_overlooked_by_the_detector_is_kept() {
    let chair = thing("chair", [6.0, 0.0, 0.45], CHAIR);
    let mut rig = Rig::new(&world_of([chair.clone()]));
    let pose = hover(0.0, 0.0, 1.5, 0.0);
    rig.see(&pose);
    rig.detects = false;
    rig.stare(&pose, 20);
    rig.change_world(&world_of([
        chair,
        thing("wall", [4.0, 0.0, 1.0], [0.2, 3.0, 2.0]),
    ]));
    rig.stare(&pose, 20);
    assert_eq!(rig.ids(), ["chair-1"]);
}

#[test]
fn an_estimate_gives_way_to_depth() {
    let world = World::load("city").unwrap();
    let mut rig = Rig::new(&world);
    for z in [2.0, 10.0, 20.0, 30.0] {
        rig.look_around(0.0, 0.0, z);
    }
    assert!(
        rig.ids().is_empty(),
        "the pavilion must be hidden from the origin"
    );
    let mut was_estimated = false;
    for step in 0..100 {
        let view = rig.see(&hover(45.0 + 0.6 * f64::from(step), 40.0, 5.0, 0.0));
        was_estimated |= view.seen.iter().any(|seen| seen.estimated);
    }
    assert_eq!(rig.ids(), ["pavilion-1"]);
    let pavilion = rig.object("pavilion");
    assert!(was_estimated && !pavilion.estimated);
    assert_near(pavilion.position, world.objects[0].position, 1.2);
}

#[test]
fn without_depth_objects_are_estimated_and_still_come_and_go() {
    let mut rig = Rig::new(&world_of([thing("person", [6.0, 1.0, 0.875], PERSON)]));
    rig.has_depth = false;
    rig.look_around(0.0, 0.0, 3.0);
    assert_eq!(rig.ids(), ["person-1"]);
    assert!(rig.object("person").estimated && rig.perception.obstacles()[0].is_person);
    assert_near(rig.object("person").position, [6.0, 1.0, 0.875], 0.6);
    rig.change_world(&World::default());
    rig.stare(&hover(0.0, 0.0, 3.0, 0.0), 12);
    assert!(rig.ids().is_empty());
}

#[test]
fn objects_are_found_by_id_name_place_and_relation() {
    let mut rig = Rig::new(&World::load("room").unwrap());
    assert_eq!(rig.perception.memory().digest(DVec3::ZERO), "");
    rig.look_around(0.0, 0.0, 2.5);
    rig.perception
        .name_place("The Dock", DVec3::new(1.0, -4.0, 0.0))
        .unwrap();
    let memory = rig.perception.memory();
    let south = DVec3::new(0.0, -3.0, 2.0);
    let find = |name, near: Option<&str>| {
        let mut named = memory.all_called(name);
        if let Some(near) = near {
            named = Memory::next_to(named, &memory.all_called(near), 0.0);
        }
        Memory::likeliest(named, south).map(|object| object.position)
    };
    assert_near(find("People", None).unwrap(), [2.2, -5.6, 0.84], 0.3);
    assert_near(
        find("the person", Some("chairs")).unwrap(),
        [-2.0, 5.7, 0.875],
        0.3,
    );
    assert_near(
        find("person", Some("dock")).unwrap(),
        [2.2, -5.6, 0.84],
        0.3,
    );
    assert_near(find("Chair 1", None).unwrap(), [-1.0, 5.6, 0.45], 0.3);
    assert_eq!(find("television", None), find("tv-1", None));
    assert_eq!(find("dock", None), Some(DVec3::new(1.0, -4.0, 0.0)));
    for (name, near) in [
        ("piano", None),
        ("chair-9", None),
        ("tv", Some("bin")),
        ("tv", Some("tv")),
    ] {
        assert_eq!(find(name, near), None, "{name} {near:?}");
    }
    let digest = memory.digest(south);
    assert!(
        digest.starts_with("dock (1.0, -4.0, 0.0), ") && digest.contains("tv-1"),
        "{digest}"
    );
    rig.perception.forget("tv-1").unwrap();
    assert!(rig.perception.memory().all_called("tv").is_empty());
    assert!(rig.perception.name_place("?", south).is_err());
    assert!(rig.perception.name_place("nowhere", DVec3::NAN).is_err());
}

#[test]
fn memory_its_digest_and_the_obstacles_are_bounded() {
    let place = |n: u32| [f64::from(n / 8) * 3.0, f64::from(n % 8) * 1.5 - 5.0, 0.25];
    let crates: Vec<_> = (0..640)
        .map(|n| thing("crate", place(n), [0.5; 3]))
        .collect();
    let mut rig = Rig::new(&world_of(crates));
    for step in -3..80 {
        rig.see(&hover(f64::from(step) * 3.0, 0.0, 4.0, 0.0));
    }
    let memory = rig.perception.memory();
    assert_eq!(memory.objects().len(), 500);
    assert!(rig.perception.obstacles().len() <= 100);
    assert_eq!(
        rig.clearance_m(place(636)),
        0.0,
        "the nearest must be among them"
    );
    let digest = memory.digest(DVec3::ZERO);
    assert!(digest.len() < 420 && digest.ends_with(" more"), "{digest}");
}
