//! Draws the scripts, and checks each against its robot's tools and against the test suite.

use std::collections::{BTreeSet, HashSet};

use leo_eval::RobotKind;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Course, Pupil};
use crate::draw::{Dealer, Undrawn, forwarded_pool};
use crate::kind::Draft;
use crate::library::{Line, MIX, OWN};
use crate::script::{Cue, Script};
use crate::variation::vary;

/// The rest are built-in lessons, which keep a model from forgetting while it learns these.
const OWN_SHARE: f64 = 0.35;
const DRAWS_PER_LESSON: usize = 50;
const DRAWS_TO_CHECK_A_LINE: usize = 8;
const MISTAKES_SHOWN: usize = 200;

/// Also returns how many were left out because the suite has their words.
pub(super) fn draw(course: &Course, pupils: &[Pupil]) -> Result<(Vec<Draft>, usize), String> {
    let library = &course.library;
    let random = || ChaCha8Rng::seed_from_u64(course.seed);
    let own_lines = library.pools.get(OWN).map_or(&[][..], Vec::as_slice);
    let mut checker = Dealer::new(library, random());
    let mixed_in = library
        .pools
        .get(MIX)
        .into_iter()
        .flatten()
        .filter_map(forwarded_pool);
    let of_scripts = BTreeSet::from_iter(mixed_in.chain([OWN]));
    let lines = of_scripts
        .iter()
        .filter_map(|pool| library.pools.get(*pool));
    // A built-in line may need a tool that the config has turned off.
    let mut mistakes: BTreeSet<_> = (lines.flatten().filter(|line| !line.is_built_in))
        .filter_map(|line| mistake_in(line, &mut checker, pupils))
        .collect();

    let (suite, mut dealer) = (suite_wording(), Dealer::new(library, random()));
    let (mut drafts, mut in_the_suite) = (Vec::new(), 0);
    for _ in 0..course.lessons * DRAWS_PER_LESSON {
        if drafts.len() == course.lessons {
            break;
        }
        // An aircraft has the most to learn, and a dog shares nearly all with the car.
        let share = |pupil: &Pupil| match pupil.kind {
            RobotKind::Uav => 5,
            RobotKind::Car => 4,
            RobotKind::Dog => 3,
        };
        let pupil = pupils.choose_weighted(&mut dealer.random, share);
        let pupil = pupil.map_err(|_| "there is no robot to teach")?;
        let is_own = !own_lines.is_empty() && dealer.random.random_bool(OWN_SHARE);
        let script = match dealer.script(if is_own { OWN } else { MIX }, pupil.kind) {
            Ok(script) => script,
            Err(Undrawn::NotForThisRobot) => continue,
            Err(Undrawn::Mistake(mistake)) => {
                mistakes.insert(mistake);
                continue;
            }
        };
        // A line may need a tool that only another robot has.
        let Ok(mut draft) = Draft::new(script, &pupil.tools) else {
            continue;
        };
        let is_in_suite = |script: &Script| {
            let mut turns = script.turns.iter();
            !is_own && turns.any(|turn| suite.contains(&skeleton(&turn.words)))
        };
        let was_in_suite = is_in_suite(&draft.script);
        let copied = draft.copied(&pupil.tools);
        for turn in &mut draft.script.turns {
            if matches!(turn.cue, Cue::Order | Cue::Correction) {
                turn.words = vary(&turn.words, &copied, pupil.kind, &mut dealer);
            }
        }
        match was_in_suite || is_in_suite(&draft.script) {
            true => in_the_suite += 1,
            false => drafts.push(draft),
        }
    }
    match mistakes.is_empty() {
        true => Ok((drafts, in_the_suite)),
        false => Err(Vec::from_iter(mistakes.into_iter().take(MISTAKES_SHOWN)).join("\n")),
    }
}

/// What is wrong with a line that is of no use to any of these robots.
fn mistake_in(line: &Line, dealer: &mut Dealer, pupils: &[Pupil]) -> Option<String> {
    if forwarded_pool(line).is_some() {
        return None;
    }
    let (mut problem, mut is_of_use) = (None, false);
    for pupil in pupils
        .iter()
        .filter(|pupil| line.robots.contains(&pupil.kind))
    {
        for _ in 0..DRAWS_TO_CHECK_A_LINE {
            match dealer.fill_line("", line, pupil.kind) {
                Ok(script) => match Draft::new(script, &pupil.tools) {
                    Ok(_) => is_of_use = true,
                    Err(cause) => drop(problem.get_or_insert(format!("{}: {cause}", line.origin))),
                },
                Err(Undrawn::Mistake(mistake)) => return Some(mistake),
                Err(Undrawn::NotForThisRobot) => {}
            }
        }
    }
    problem.filter(|_| !is_of_use)
}

/// Everything that is said in the test suite, none of which may be taught.
fn suite_wording() -> HashSet<String> {
    let suite = leo_eval::built_in_suite();
    let said = suite.iter().flat_map(|mission| {
        let of_things = mission
            .layout
            .iter()
            .filter_map(|thing| thing.says.as_ref());
        let objects = mission.objects.iter().chain(&mission.base_world.objects);
        let of_operator = mission.orders.iter().flat_map(|order| {
            let correction = order.correction.iter().map(|later| &later.say);
            correction.chain([&order.say]).chain(&order.answers)
        });
        (of_things.chain(objects.filter_map(|object| object.says.as_ref()))).chain(of_operator)
    });
    let skeletons = said.map(|words| skeleton(words));
    skeletons.filter(|words| !words.is_empty()).collect()
}

/// Two sentences are the same if they differ only in case, punctuation and figures.
fn skeleton(words: &str) -> String {
    let letters = words.split(|letter: char| !letter.is_alphabetic());
    let words = Vec::from_iter(letters.filter(|word| !word.is_empty()));
    words.join(" ").to_lowercase()
}
