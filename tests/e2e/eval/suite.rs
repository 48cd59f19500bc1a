//! The built-in suite is fair, and can be failed. The ignored tests take all of it.

use std::collections::HashSet;

use super::planner::{following, mirrored, solutions};
use super::{evaluate, verdicts};
use crate::support::*;

fn passed(planner: &Planner, args: &[&str]) -> Vec<(String, bool)> {
    let seed = std::env::var("LEO_EVAL_SEED").unwrap_or("0".into());
    let (results, _) = evaluate(&Site::new(), planner, &[args, &["--seed", &seed]].concat());
    verdicts(&results)
}

#[track_caller]
fn assert_all(verdicts: &[(String, bool)], wanted: bool, least: usize) {
    let others: Vec<_> = verdicts.iter().filter(|(_, is)| *is != wanted).collect();
    assert!(others.is_empty(), "{others:?}");
    assert!(verdicts.len() >= least, "only {}", verdicts.len());
}

fn idle() -> Planner {
    Planner::scripted(&[answer("Done. I carried out the order.")])
}

/// The missions whose solution gives a side, as a value for `--name`.
fn with_a_side(most: usize) -> String {
    let solutions = solutions();
    let names = leo_eval::built_in_suite().into_iter().map(|m| m.name);
    let mut sided: Vec<_> =
        (names.filter(|name| mirrored(solutions[&**name]) != solutions[&**name])).collect();
    let every = sided.len().div_ceil(most);
    sided = sided.into_iter().step_by(every).collect();
    sided.join(",")
}

#[test]
fn every_mission_has_its_own_words_and_a_solution() {
    let (suite, solutions) = (leo_eval::built_in_suite(), solutions());
    let orders: HashSet<_> = suite.iter().map(|mission| &mission.orders[0].say).collect();
    assert!(suite.len() >= 150 && orders.len() == suite.len() && solutions.len() == suite.len());
    assert!(suite.iter().all(|m| solutions.contains_key(&*m.name)));
    assert_eq!(suite.iter().filter(|m| m.demonstration).count(), 7);
}

#[test]
fn the_reference_passes_the_quick_slice() {
    assert_all(&passed(&following(str::to_owned), &["--quick"]), true, 24);
}

#[test]
fn a_planner_that_does_nothing_fails_the_quick_slice_and_is_wrong_yet_done() {
    let (results, output) = evaluate(&Site::new(), &idle(), &["--quick"]);
    assert_all(&verdicts(&results), false, 24);
    assert_eq!(results["total"]["wrong_yet_done"], 24);
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn a_planner_that_mirrors_left_and_right_fails() {
    assert_all(
        &passed(&following(mirrored), &["--name", &with_a_side(10)]),
        false,
        8,
    );
}

#[test]
#[ignore = "takes minutes"]
fn the_reference_passes_the_whole_suite() {
    assert_all(&passed(&following(str::to_owned), &[]), true, 150);
}

#[test]
#[ignore = "takes minutes"]
fn doing_nothing_fails_the_whole_suite() {
    assert_all(&passed(&idle(), &[]), false, 150);
}

#[test]
#[ignore = "takes minutes"]
fn the_mirror_fails_wherever_a_side_is_given() {
    let names = with_a_side(usize::MAX);
    assert_all(
        &passed(&following(mirrored), &["--name", &names]),
        false,
        25,
    );
}
