//! Finds names, numbers and denials in an English answer.

use leo_perception::{is_called, is_person};

const DENIALS: [&str; 10] = [
    "no", "not", "t", "none", "nothing", "nobody", "cannot", "never", "without", "unable",
];
/// A denial covers this many words after it, as in "I do not see any other chair".
const DENIAL_REACH: usize = 4;
const SMALL_NUMBERS: [&str; 13] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve",
];

pub(super) fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    (words.filter(|word| !word.is_empty()).map(str::to_lowercase)).collect()
}

fn has_denial(words: &[String]) -> bool {
    words.iter().any(|word| DENIALS.contains(&word.as_str()))
}

pub(super) fn denies(text: &str) -> bool {
    has_denial(&words(text))
}

/// Whether `text` says that there is something of this kind.
pub(super) fn names(text: &str, kind: &str) -> bool {
    let means = |phrase: &str| is_called(phrase, kind) || (is_person(kind) && is_person(phrase));
    text.split(['.', ',', ';', ':', '\n']).any(|clause| {
        let words = words(clause);
        (0..words.len()).any(|at| {
            let is_denied = has_denial(&words[at.saturating_sub(DENIAL_REACH)..at]);
            let mut phrases = (1..=3).filter_map(|length| words.get(at..at + length));
            !is_denied && phrases.any(|phrase| means(&phrase.join(" ")))
        })
    })
}

/// In the order in which they come, without those in ids such as `chair-2`.
pub(super) fn numbers(text: &str) -> Vec<f64> {
    let text = text.replace('−', "-").to_lowercase();
    let tokens = text.split(|c: char| !c.is_alphanumeric() && !".-".contains(c));
    let number = |token: &str| {
        let token = token.trim_end_matches(['.', '-']);
        let in_words = SMALL_NUMBERS.iter().position(|word| *word == token);
        let without_unit = token.trim_end_matches(char::is_alphabetic);
        (in_words.map(|n| n as f64)).or_else(|| without_unit.parse().ok())
    };
    tokens.filter_map(number).collect()
}
