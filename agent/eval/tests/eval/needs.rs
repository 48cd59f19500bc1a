//! Which missions a SITL can run.

use std::collections::BTreeMap;
use std::path::Path;

use leo_eval::{Mission, Need, built_in_suite};

#[test]
fn only_what_an_order_could_depend_on_is_a_need() {
    let fault = "fault = [{ at_s = 1, kind = 'battery_unknown' }]";
    for (setting, order, need) in [
        ("extras = 3\nautopilot = 'px4'", "path = ['left 2']", None),
        ("", "outcome = 'declined'\nmotion = 'look'", None),
        ("", "tells = ['height']", None),
        ("payload = 'ball'", "", Some(Need::Payload)),
        (fault, "", Some(Need::Faults)),
        ("layout = ['tv']", "", Some(Need::Objects)),
        ("", "path = ['sweep']", Some(Need::Camera)),
        ("", "tells = ['whether tv']", Some(Need::Camera)),
        ("", "motion = 'free'", Some(Need::Camera)),
        ("", "tells = ['battery']", Some(Need::TrueBattery)),
    ] {
        let text = format!(
            "[[mission]]\nname = 'a'\nrobot = 'uav'\n{setting}\n\
             [[mission.order]]\nsay = 'Go'\n{order}"
        );
        let missions = Mission::parse_all(&text, Path::new("a.toml")).unwrap();
        assert_eq!(missions[0].need(), need, "{text}");
    }
}

#[test]
fn the_manual_counts_the_suites_missions_for_a_sitl() {
    let mut counts = BTreeMap::<_, usize>::new();
    for mission in built_in_suite().into_iter().filter(|m| m.need().is_none()) {
        *counts.entry(mission.category).or_default() += 1;
    }
    let claim = format!("That leaves {} of", counts.values().sum::<usize>());
    let manual = include_str!("../../../../docs/eval.md");
    assert!(manual.contains(&claim), "{claim}: {counts:?}");
}
