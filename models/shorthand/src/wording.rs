//! Cuts what people and tools say down to what a model is shown.

use crate::log::ARROW;

const BRIEF_WORDS: usize = 9;

/// What someone said, where a result ends by quoting it after "said:" or "answered:".
pub(crate) fn quoted(text: &str) -> Option<String> {
    let (_, rest) = (text.split_once("said: \"")).or_else(|| text.split_once("answered: \""))?;
    Some(
        rest.strip_suffix('"')?
            .replace("\\n", " ")
            .replace('\\', ""),
    )
}

/// The first few words of a result, less its labels and figures.
pub(crate) fn brief(text: &str) -> String {
    let pieces = text.split('(');
    let unlabelled: String = pieces
        .map(|piece| piece.split_once(')').map_or(piece, |(_, after)| after))
        .collect();
    let unlabelled = unlabelled.trim().trim_start_matches("Failed:");
    let sentence = unlabelled.split(". ").next().unwrap_or_default();
    let mut words = Vec::new();
    for word in sentence.split_whitespace() {
        if word != "m" && !word.contains(|letter: char| letter.is_ascii_digit()) {
            words.push(word);
        }
        // A list follows, unless this is the verdict that opens the sentence.
        if word.ends_with(':') && words.len() > 1 {
            break;
        }
    }
    words.truncate(BRIEF_WORDS);
    tidied(words.join(" ").trim_end_matches([':', ',']))
}

/// In lower case and after a space, a word or a minus sign is the same token wherever it stands.
/// A line break or an arrow in someone's text would let it forge a part of the log.
pub(crate) fn tidied(text: &str) -> String {
    let text = text.to_lowercase().replace(ARROW, "->");
    let text = text.replace(['−', '–'], "-").replace('’', "'");
    let text = text
        .replace(" ,", ",")
        .replace(" . ", ". ")
        .replace(" ;", ";");
    let mut spaced = String::with_capacity(text.len());
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        let is_minus = letter == '-' && letters.peek().is_some_and(char::is_ascii_digit);
        if is_minus && !spaced.ends_with(|last: char| last.is_ascii_digit()) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let words = Vec::from_iter(spaced.split_whitespace()).join(" ");
    words.trim_end_matches(['.', '!', ' ']).into()
}
