//! Reading missions, and laying them out.

use std::collections::BTreeSet;
use std::path::Path;

use leo_eval::{Mission, Scenario, built_in_suite};

#[test]
fn the_suite_lays_out_the_same_for_a_seed_and_otherwise_for_another() {
    let suite = built_in_suite();
    let robots: BTreeSet<_> = suite.iter().map(|mission| mission.robot.name()).collect();
    assert_eq!(robots.len(), 3);
    for mission in &suite {
        let options = |seed| Scenario::new(mission, seed).expect(&mission.name).options;
        assert_eq!(options(1), options(1));
        for seed in 2..30 {
            let is_random = mission.world.is_none();
            assert_eq!(options(seed).world != options(1).world, is_random);
        }
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let good = "[[mission]]\nname = 'm'\nrobot = 'car'\nstart = 'home'\nlayout = ['lamp']\n\
        extras = 1.0\n[[mission.order]]\nsay = 'Go.'\npath = ['near lamp']\ntells = ['view']\n";
    let read = |text: &str| Mission::parse_all(text, Path::new("in/rounds.toml"));
    assert_eq!(read(good).unwrap()[0].category, "rounds");
    for (old, new, cause) in [
        ("'car'", "'boat'", "line 3: unknown variant `boat`"),
        ("'home'", "[1, 2]", "line 4: `start` is"),
        ("'home'", "[1, 2, 0, 4, 5]", "line 4: `start` is"),
        ("'home'", "[nan, 2, 0, 4]", "line 4: `start` is"),
        (
            "'home'",
            "[1, 2, 3, 4]",
            "line 1: m: `autopilot`, `payload` and a start in the air",
        ),
        (
            "['lamp']",
            "[{name = 'lamp', towards = 'up'}]",
            "line 5: `up` is not a direction",
        ),
        (
            "['lamp']",
            "[{name = 'lamp', range_m = [5, 2]}]",
            "line 5: `range_m` is",
        ),
        (
            "['lamp']",
            "[{name = 'lamp', range_m = [0.1, 0.2]}]",
            "no room for lamp",
        ),
        (
            "['lamp']",
            "[{name = 'lamp', next_to = 'tv'}]",
            "`tv` must come before",
        ),
        (
            "['lamp']",
            "[{name = 'lamp', size = [1, -1, 1]}]",
            "`size` must be from",
        ),
        ("['lamp']", "['yak']", "`yak` needs a `size`"),
        (
            "['lamp']",
            "['lamp', 'lamp']",
            "several things are called `lamp`",
        ),
        ("1.0", "1.5", "line 6: must be a whole number"),
        (
            "'Go.'",
            "' '",
            "order 1: the operator cannot say an empty line",
        ),
        ("near lamp", "near yak", "nothing called `yak`"),
        (
            "near lamp",
            "left -2",
            "line 9: `left -2`: -2 must be above 0",
        ),
        (
            "near lamp",
            "left inf",
            "line 9: `left inf`: `inf` is not a number",
        ),
        ("near lamp", "turn up 5", "neither left nor right"),
        ("near lamp", "up 2", "the car stays on the ground"),
        ("near lamp", "start 2", "order 2 has not begun"),
        ("'view'", "'mood'", "line 10: `mood` is not"),
        (
            "tells = ['view']",
            "holds = 'lamp'",
            "nothing movable called `lamp`",
        ),
        ("tells", "tell", "line 10: unknown field `tell`"),
    ] {
        let error = read(&good.replace(old, new)).unwrap_err();
        assert!(
            error.starts_with("in/rounds.toml, line ") && error.contains(cause),
            "{error}"
        );
    }
}
