//! Slots such as `{10..90 by 10 words}`.

use rand::Rng;

const UNITS: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] = [
    "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety",
];

/// The number as it is said, and in digits.
pub(crate) fn draw(slot: &str, random: &mut impl Rng) -> Option<(String, String)> {
    let parts: Vec<_> = slot.split_whitespace().collect();
    let (least, most) = parts.first()?.split_once("..")?;
    let (least, most): (i32, i32) = (least.parse().ok()?, most.parse().ok()?);
    let step: u16 = match parts[1..] {
        ["by", step, ..] => step.parse().ok()?,
        _ => 1,
    };
    let steps = (i64::from(most) - i64::from(least)).checked_div(step.into())?;
    let index = (least <= most).then(|| random.random_range(0..=steps))?;
    let number = i64::from(least) + index * i64::from(step);
    let said = match parts.contains(&"words") {
        true => in_words(number, random),
        false => number.to_string(),
    };
    Some((said, number.to_string()))
}

fn in_words(number: i64, random: &mut impl Rng) -> String {
    let mut either = |one, other| if random.random() { one } else { other };
    let (joint, and, a) = (either("-", " "), either(" and ", " "), either("a", "one"));
    let tens = |number: i64| TENS[number as usize / 10 - 2];
    match number {
        ..0 => format!("minus {}", in_words(-number, random)),
        0..20 => UNITS[number as usize].into(),
        20..100 if number % 10 == 0 => tens(number).into(),
        20..100 => format!("{}{joint}{}", tens(number), UNITS[number as usize % 10]),
        100 => format!("{a} hundred"),
        101..1000 if number % 100 == 0 => format!("{} hundred", UNITS[number as usize / 100]),
        101..1000 => {
            let [hundreds, rest] = [number / 100 * 100, number % 100].map(|n| in_words(n, random));
            format!("{hundreds}{and}{rest}")
        }
        _ => number.to_string(),
    }
}
