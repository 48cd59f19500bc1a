//! Matches the words of people and planners with the names of a detector.

use unicode_normalization::UnicodeNormalization;

const PEOPLE: [&str; 16] = [
    "person",
    "people",
    "man",
    "men",
    "woman",
    "women",
    "child",
    "children",
    "boy",
    "girl",
    "pedestrian",
    "worker",
    "human",
    "baby",
    "kid",
    "cyclist",
];

/// The first of each group stands for the rest.
const SYNONYMS: [&[&str]; 8] = [
    &["person", "people", "human", "someone", "somebody"],
    &["tv", "television", "telly"],
    &[
        "bin",
        "trash can",
        "trash bin",
        "garbage can",
        "rubbish bin",
        "dustbin",
        "waste bin",
        "wastebasket",
    ],
    &["potted plant", "houseplant", "pot plant"],
    &["pavilion", "gazebo"],
    &["couch", "sofa"],
    &["bookshelf", "bookshelves", "bookcase"],
    &["bicycle", "bike"],
];

/// In lower case, with single spaces for punctuation and without a leading article.
pub fn plain(text: &str) -> String {
    let lower = text.nfc().collect::<String>().to_lowercase();
    let words: Vec<_> = lower
        .split(|c: char| !c.is_alphanumeric())
        .filter(|w| !w.is_empty())
        .collect();
    match words.as_slice() {
        ["the" | "a" | "an", rest @ ..] if !rest.is_empty() => rest.join(" "),
        all => all.join(" "),
    }
}

/// The phrase and each singular that it could be the plural of.
fn singulars(phrase: &str) -> impl Iterator<Item = String> {
    let endings = [
        ("", ""),
        ("s", ""),
        ("es", ""),
        ("ies", "y"),
        ("ves", "f"),
        ("ves", "fe"),
    ];
    endings
        .into_iter()
        .filter_map(|(plural, one)| Some(format!("{}{one}", phrase.strip_suffix(plural)?)))
}

fn usual(phrase: &str) -> &str {
    SYNONYMS
        .iter()
        .find(|group| group.contains(&phrase))
        .map_or(phrase, |group| group[0])
}

/// Whether the plain phrase `wanted` is `name`, its plural or a synonym.
pub(super) fn means(wanted: &str, name: &str) -> bool {
    let name = plain(name);
    singulars(wanted).any(|one| usual(&one) == usual(&name))
}

/// Whether `wanted` is the last word of `name`, as `table` is of `dining table`.
pub(super) fn is_kind_of(wanted: &str, name: &str) -> bool {
    plain(name)
        .rsplit(' ')
        .next()
        .is_some_and(|last| means(wanted, last))
}

/// Whether `words`, as a person or a planner puts it, can mean something of this `name`.
pub fn is_called(words: &str, name: &str) -> bool {
    let wanted = plain(words);
    means(&wanted, name) || is_kind_of(&wanted, name)
}

/// Any word counts, as an open vocabulary may hold `person in a red coat`.
pub fn is_person(name: &str) -> bool {
    let mut words = name.split(|c: char| !c.is_alphanumeric());
    words.any(|word| {
        let one = word.strip_suffix('s').unwrap_or(word);
        PEOPLE.iter().any(|person| person.eq_ignore_ascii_case(one))
    })
}
