//! Roughens an order as operators do: courtesies, slips of the finger, and no punctuation.

use leo_eval::RobotKind;
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::draw::Dealer;

const OPENING_SHARE: f64 = 0.16;
const CLOSING_SHARE: f64 = 0.14;
const TYPO_SHARE: f64 = 0.12;
const UNPUNCTUATED_SHARE: f64 = 0.1;
const KEY_ROWS: [&str; 3] = ["qwertyuiop", "asdfghjkl", "zxcvbnm"];

/// `copied` are texts that the plan takes from the words, and that must stay as they are.
pub(crate) fn vary(
    words: &str,
    copied: &[String],
    robot: RobotKind,
    dealer: &mut Dealer,
) -> String {
    let mut filler = |pool, share| {
        let script = (dealer.random.random_bool(share)).then(|| dealer.script(pool, robot).ok());
        script
            .flatten()
            .map(|mut script| script.turns.remove(0).words)
    };
    let mut text = words.to_owned();
    if let Some(opening) = filler("opening", OPENING_SHARE) {
        text = format!("{opening} {text}");
    }
    // It could be taken for a part of something that is to be said aloud.
    let ends_copied = (copied.iter()).any(|text| text.split(' ').count() > 2);
    if let Some(closing) = filler("closing", CLOSING_SHARE).filter(|_| !ends_copied) {
        text = match closing.starts_with(char::is_alphanumeric) {
            true => format!("{} {closing}", text.trim_end_matches(['.', '!'])),
            false => text.trim_end_matches(['.', '!', '?']).to_owned() + &closing,
        };
    }
    let random = &mut dealer.random;
    if random.random_bool(TYPO_SHARE) {
        for _ in 0..random.random_range(1..=2) {
            text = mistyped(&text, copied, random);
        }
    }
    if random.random_bool(UNPUNCTUATED_SHARE) {
        text = text.replace(", ", " ").replace(['?', '\''], "");
    }
    text
}

fn mistyped(text: &str, copied: &[String], random: &mut impl Rng) -> String {
    let mut words: Vec<String> = text.split(' ').map(Into::into).collect();
    let may_slip = |&index: &usize| {
        let word = words[index].trim_end_matches([',', '.', '?']);
        word.len() > 3
            && word.bytes().all(|letter| letter.is_ascii_lowercase())
            && !copied
                .iter()
                .any(|text| word.contains(text.as_str()) || text.contains(word))
    };
    let candidates: Vec<_> = (0..words.len()).filter(may_slip).collect();
    let Some(&index) = candidates.choose(random) else {
        return text.into();
    };
    let mut letters: Vec<_> = words[index].chars().collect();
    let length = letters
        .iter()
        .filter(|letter| letter.is_alphabetic())
        .count();
    let at = random.random_range(1..length - 1);
    match random.random_range(0..6) {
        0..3 => letters.swap(at, at + 1),
        3 => drop(letters.remove(at)),
        4 => letters.insert(at, letters[at]),
        _ => letters[at] = neighbour(letters[at]),
    }
    words[index] = letters.into_iter().collect();
    words.join(" ")
}

fn neighbour(key: char) -> char {
    let beside = |row: &&str| row.chars().nth(row.find(key)?.abs_diff(1));
    KEY_ROWS.iter().find_map(beside).unwrap_or(key)
}
