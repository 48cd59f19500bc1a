//! The missions that come with leo.

use std::path::Path;

use crate::Mission;

macro_rules! embedded {
    ($($category:literal),*) => {
        [$((
            concat!($category, ".toml"),
            include_str!(concat!("../../../config/eval/wording/", $category, ".toml")),
        )),*]
    };
}

const FILES: [(&str, &str); 12] = embedded![
    "moves",
    "patterns",
    "look",
    "go-to",
    "earlier",
    "search",
    "fetch",
    "errand",
    "correction",
    "recovery",
    "questions",
    "decline"
];

pub fn built_in_suite() -> Vec<Mission> {
    let parse = |(file, text)| Mission::parse_all(text, Path::new(file));
    let missions = FILES.map(|file| parse(file).expect("the tests read the built-in suite"));
    missions.concat()
}
