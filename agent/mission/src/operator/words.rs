//! The few things that an operator can say which never wait for a model.
//!
//! Nothing here plans. In doubt it errs towards a robot that stays still.

use serde::{Deserialize, Serialize};

const STOP: &[&str] = &[
    "stop",
    "abort",
    "halt",
    "freeze",
    "cancel",
    "pause",
    "don't move",
    "dont move",
    "do not move",
    "不要动",
    "停",
    "别动",
    "中止",
];
/// These stop the robot only as a whole line, since "wait 5 seconds" is an order.
const STOP_ALONE: &[&str] = &[
    "wait",
    "hold",
    "hold on",
    "hold it",
    "hold position",
    "stay",
    "等等",
];
/// Besides yes and no, what people say without meaning an order.
const REMARKS: &[&str] = &[
    "thanks",
    "thank you",
    "ok thanks",
    "good",
    "fine",
    "hello",
    "hi",
    "hmm",
    "谢谢",
];
const LAND: &[&str] = &["land", "降落"];
const RETURN: &[&str] = &["return", "return home", "rtl", "返航"];
const RESUME: &[&str] = &["resume", "continue", "carry on", "go on", "继续"];
const YES: &[&str] = &[
    "y", "yes", "yeah", "yep", "ok", "okay", "go", "go ahead", "confirm", "是", "好",
];
const NO: &[&str] = &["n", "no", "nope", "不", "否"];

/// Words that change nothing about the ones beside them.
const COURTESIES: &[&str] = &["please", "pls", "now", "leo", "just", "immediately"];
/// Words that may come before a stop word, or after it, and leave it a plain stop.
const AROUND_STOP: &[&str] = &[
    "hey",
    "no",
    "oh",
    "ok",
    "okay",
    "wait",
    "whoa",
    "emergency",
    "e",
    "can",
    "could",
    "you",
    "it",
    "that",
    "everything",
    "all",
    "full",
    "moving",
    "right",
    "here",
    "the",
    "mission",
    "drone",
    "robot",
    "aircraft",
    "flying",
    "task",
    "i",
    "said",
];
/// Before a closing stop word, these make it part of an order, or a noun.
const NOT_A_STOP_AFTER: &[&str] = &[
    "and", "then", "not", "t", "dont", "never", "the", "a", "bus",
];
const CHINESE_COURTESIES: &[&str] = &["请", "快", "赶快", "赶紧", "马上", "立刻", "立即", "紧急"];

const QUESTION_OPENERS: &[&str] = &[
    "what",
    "whats",
    "where",
    "when",
    "why",
    "who",
    "which",
    "how",
    "is",
    "are",
    "was",
    "were",
    "did",
    "does",
    "has",
    "have you",
    "any",
    "anything",
    "tell",
    "describe",
    "report",
    "explain",
    "status",
    "battery",
    "position",
    "do you",
    "can you see",
    "can you tell",
    "could you tell",
];
const QUESTION_MARKS: &[&str] = &["?", "？", "吗", "什么", "哪", "多少", "告诉我"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vocabulary {
    stop_phrases: Vec<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// Stop. What else was said, if anything, is dealt with after that.
    Stop(Option<AfterStop>),
    Resume,
    Shortcut(Shortcut),
    Direct,
    /// For the planner. A question or a remark never lifts a stop, whatever the planner makes of it.
    Text {
        may_lift_stop: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AfterStop {
    Shortcut(Shortcut),
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortcut {
    Land,
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Consent {
    Yes,
    No,
}

impl Consent {
    pub fn of(answer: &str) -> Option<Self> {
        let words = words(answer);
        let unsure = answer.contains(['?', '？']);
        (is_one_of(&words, YES) && !unsure)
            .then_some(Self::Yes)
            .or(is_one_of(&words, NO).then_some(Self::No))
    }
}

impl Shortcut {
    pub fn tool(self) -> &'static str {
        match self {
            Self::Land => crate::tools::LAND,
            Self::Return => crate::tools::RETURN_HOME,
        }
    }

    fn of(words: &[String]) -> Option<Self> {
        is_one_of(words, LAND)
            .then_some(Self::Land)
            .or(is_one_of(words, RETURN).then_some(Self::Return))
    }
}

impl Default for Vocabulary {
    fn default() -> Self {
        Self {
            stop_phrases: STOP.iter().map(|phrase| words(phrase)).collect(),
        }
    }
}

impl Vocabulary {
    /// These add to the built-in ones, so that "stop" can never be configured away.
    pub fn with_stop_words(phrases: &[String]) -> Result<Self, String> {
        let mut vocabulary = Self::default();
        for phrase in phrases {
            match words(phrase) {
                words if words.is_empty() => return Err(format!("{phrase:?} has no letters")),
                words => vocabulary.stop_phrases.push(words),
            }
        }
        Ok(vocabulary)
    }

    /// Whether `line` can be acted on with no model.
    pub fn needs_no_model(&self, line: &str) -> bool {
        !matches!(
            self.meaning(line),
            Meaning::Text { .. } | Meaning::Stop(Some(AfterStop::Text))
        )
    }

    /// Whether `line` stops any robot. The rest of such a line may still be an order.
    pub fn is_stop(&self, line: &str) -> bool {
        matches!(self.meaning(line.trim()), Meaning::Stop(_))
    }

    /// The tool that a bare "land" or "return" stands for.
    pub fn shortcut_tool(line: &str) -> Option<&'static str> {
        let all = words(line);
        let shortcut = Shortcut::of(&all).filter(|_| !is_question(line, &all));
        shortcut.map(Shortcut::tool)
    }

    pub(crate) fn meaning(&self, line: &str) -> Meaning {
        let all = words(line);
        let after_stop = self.after_leading_stop(&all);
        if line.starts_with('/') && !after_stop.is_some_and(<[_]>::is_empty) {
            return Meaning::Direct;
        }
        if is_one_of(&all, STOP_ALONE) {
            return Meaning::Stop(None);
        }
        if let Some(rest) = after_stop {
            let rest = skip(rest, &["and", "then"]);
            let shortcut = Shortcut::of(rest).map(AfterStop::Shortcut);
            return Meaning::Stop(shortcut.or((!rest.is_empty()).then_some(AfterStop::Text)));
        }
        let is_question = is_question(line, &all);
        if self.holds_a_stop(line, &all) {
            return Meaning::Stop(is_question.then_some(AfterStop::Text));
        }
        match Shortcut::of(&all) {
            Some(shortcut) if !is_question => Meaning::Shortcut(shortcut),
            _ if !is_question && is_one_of(&all, RESUME) => Meaning::Resume,
            _ => Meaning::Text {
                may_lift_stop: !is_question
                    && ![YES, NO, REMARKS]
                        .iter()
                        .any(|phrases| is_one_of(&all, phrases)),
            },
        }
    }

    /// If `words` open with a stop, whatever follows it.
    fn after_leading_stop<'a>(&self, mut words: &'a [String]) -> Option<&'a [String]> {
        let mut stopped = false;
        while let Some((first, rest)) = words.split_first() {
            if let Some(length) = self.stop_phrase_at(words) {
                stopped = true;
                words = &words[length..];
            } else if COURTESIES.contains(&first.as_str()) || AROUND_STOP.contains(&first.as_str())
            {
                words = rest;
            } else {
                break;
            }
        }
        stopped.then_some(words)
    }

    /// "there is a child, stop", "I need you to stop", or a lone "stpo".
    fn holds_a_stop(&self, line: &str, all: &[String]) -> bool {
        let mut clauses = line.split([',', '.', '!', ';', ':', '，', '。', '！']);
        let stands_alone = |clause| {
            self.after_leading_stop(&words(clause))
                .is_some_and(<[_]>::is_empty)
        };
        let closes_the_line = (1..all.len()).any(|index| {
            self.stop_phrase_at(&all[index..]).is_some()
                && self
                    .after_leading_stop(&all[index..])
                    .is_some_and(<[_]>::is_empty)
                && !NOT_A_STOP_AFTER.contains(&all[index - 1].as_str())
        });
        let is_typo_of = |phrase: &Vec<String>| match (all, &phrase[..]) {
            ([typed], [word]) => {
                word.is_ascii() && word.len() > 3 && strsim::osa_distance(typed, word) == 1
            }
            _ => false,
        };
        clauses.any(stands_alone) || closes_the_line || self.stop_phrases.iter().any(is_typo_of)
    }

    /// How many of `words` the stop phrase at their start takes up.
    fn stop_phrase_at(&self, words: &[String]) -> Option<usize> {
        let matches = |typed: &String, word: &String| {
            // Chinese has no spaces, so a word there is the start of a run of characters.
            let is_unspaced = word.chars().all(|letter| letter >= '\u{2e80}');
            let bare = CHINESE_COURTESIES
                .iter()
                .fold(typed.as_str(), |t, c| t.trim_start_matches(c));
            undrawn(typed) == undrawn(word) || (is_unspaced && bare.starts_with(word))
        };
        let mut opening = self
            .stop_phrases
            .iter()
            .filter(|phrase| phrase.len() <= words.len());
        let found = opening.find(|phrase| words.iter().zip(*phrase).all(|(t, w)| matches(t, w)));
        found.map(Vec::len)
    }
}

fn words(text: &str) -> Vec<String> {
    let pieces = text.split(|letter: char| !letter.is_alphanumeric());
    pieces
        .filter(|piece| !piece.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// "stooop" as "stop".
fn undrawn(word: &str) -> Vec<char> {
    let mut letters: Vec<_> = word.chars().collect();
    letters.dedup();
    letters
}

fn skip<'a>(words: &'a [String], unwanted: &[&str]) -> &'a [String] {
    &words[words
        .iter()
        .take_while(|word| unwanted.contains(&word.as_str()))
        .count()..]
}

fn is_one_of(words: &[String], phrases: &[&str]) -> bool {
    let meant: Vec<_> = words
        .iter()
        .map(String::as_str)
        .filter(|w| !COURTESIES.contains(w))
        .collect();
    phrases.contains(&meant.join(" ").as_str())
}

fn is_question(line: &str, words: &[String]) -> bool {
    let opening = skip(skip(words, &["ok", "okay", "so", "and", "hey"]), COURTESIES);
    let opens_with = |opener: &&str| {
        let length = opener.split(' ').count();
        opening
            .get(..length)
            .is_some_and(|start| start.join(" ") == *opener)
    };
    QUESTION_MARKS.iter().any(|mark| line.contains(mark)) || QUESTION_OPENERS.iter().any(opens_with)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_all(lines: &[&str], expected: Meaning) {
        let vocabulary =
            Vocabulary::with_stop_words(&["Arrête".into(), "knock it off".into()]).unwrap();
        for line in lines {
            assert_eq!(vocabulary.meaning(line), expected, "{line}");
        }
    }

    #[test]
    fn stop_words_are_forgiving() {
        let stops = [
            "stop",
            "STOP!!",
            " Stop. ",
            "abort",
            "停",
            "快停下！",
            "停止",
            "stooop",
            "stpo",
            "/stop",
            "please stop now",
            "no no stop stop",
            "e-stop",
            "abort the mission",
            "ARRÊTE",
            "knock it off",
            "there's a child, stop!",
            "I need you to stop",
            "watch out STOP now",
            "can you stop?",
            "pause",
            "Wait!",
            "hold on",
            "/stop now",
            "you need to stop the drone",
            "don't move",
        ];
        assert_all(&stops, Meaning::Stop(None));
    }

    #[test]
    fn what_follows_a_stop_is_kept() {
        let lines = [
            "stop and tell me what you saw",
            "Stop. Where are you?",
            "停，你看到了什么",
        ];
        assert_all(&lines, Meaning::Stop(Some(AfterStop::Text)));
        let landing = AfterStop::Shortcut(Shortcut::Land);
        assert_all(
            &["stop and land", "abort! land now"],
            Meaning::Stop(Some(landing)),
        );
    }

    #[test]
    fn an_order_that_mentions_stopping_or_landing_is_an_order() {
        let orders = [
            "go to the door and stop there",
            "go to the door and stop",
            "fly north, then stop",
            "fly to the bus stop",
            "don't stop",
            "飞到门口然后停下",
            "land at 3, 4",
            "return to the tree",
            "continue north for 5 m",
            "do a square",
            "wait 5 seconds",
            "have a look around",
        ];
        assert_all(
            &orders,
            Meaning::Text {
                may_lift_stop: true,
            },
        );
    }

    #[test]
    fn questions_and_remarks_are_told_from_orders() {
        let questions = [
            "what did you see",
            "battery?",
            "ok, tell me where you are",
            "你在哪",
            "land?",
            "continue?",
            "do you see it",
            "ok",
            "No.",
            "thanks",
        ];
        assert_all(
            &questions,
            Meaning::Text {
                may_lift_stop: false,
            },
        );
    }

    #[test]
    fn land_return_and_resume_need_no_model() {
        assert_all(&["land", "Land now!"], Meaning::Shortcut(Shortcut::Land));
        assert_all(
            &["return", "Return home, please"],
            Meaning::Shortcut(Shortcut::Return),
        );
        assert_all(&["resume", "Carry on."], Meaning::Resume);
        assert_all(&["/land", "/speak text=stop"], Meaning::Direct);
    }

    #[test]
    fn only_a_plain_yes_is_consent() {
        let answers = ["Yes!", "y", "no", "yes but lower", "ok?", ""].map(Consent::of);
        let (yes, no) = (Some(Consent::Yes), Some(Consent::No));
        assert_eq!(answers, [yes, yes, no, None, None, None]);
    }
}
