//! Reads and writes a call's arguments, as in `go to chair, beside distance 150 cm`.
//!
//! The required ones come first, bare. The others follow in any order, each after its name. A
//! choice needs no name, nor does a tool's only argument or its first text. A comma ends a text.

use serde_json::{Map, Value};

use crate::{Record, Shape, quantity, word};

/// Names and choices are written as words, which the model already knows.
pub(crate) fn spaced(name: &str) -> String {
    name.replace('_', " ")
}

pub(crate) fn label(argument: &str) -> String {
    spaced(quantity::without_unit(argument))
}

/// Skips `words` and the spaces after them, unless they are only the start of a longer word.
pub(crate) fn eat_words(input: &mut &str, words: &str) -> bool {
    let rest = input.strip_prefix(words);
    let rest = rest.filter(|rest| !rest.starts_with(char::is_alphanumeric));
    rest.map(|rest| *input = rest.trim_start()).is_some()
}

fn eat(input: &mut &str, mark: char) -> Option<()> {
    *input = input.strip_prefix(mark)?.trim_start();
    Some(())
}

impl Shape {
    fn read(&self, input: &mut &str, name: &str, takes_commas: bool) -> Option<Value> {
        match self {
            Self::Number { .. } => quantity::read(input, name),
            Self::Text => {
                let end = input.find([',', ']']).filter(|_| !takes_commas);
                let (text, rest) = input.split_at(end.unwrap_or(input.len()));
                *input = rest;
                (!text.trim().is_empty()).then(|| text.trim().into())
            }
            Self::Choice(values) => {
                let fitting = values.iter().filter_map(|value| {
                    let mut rest = *input;
                    eat_words(&mut rest, &spaced(&word(value))).then_some((value, rest))
                });
                let (value, rest) = fitting.min_by_key(|(_, rest)| rest.len())?;
                *input = rest;
                Some(value.clone())
            }
            Self::List(item) if matches!(**item, Self::Number { .. }) => {
                let items = Vec::from_iter(std::iter::from_fn(|| quantity::read(input, name)));
                (!items.is_empty()).then(|| items.into())
            }
            Self::List(item) => {
                eat(input, '[')?;
                let mut items = vec![item.read(input, name, false)?];
                while eat(input, ',').is_some() {
                    items.push(item.read(input, name, false)?);
                }
                eat(input, ']').map(|()| items.into())
            }
            Self::Record(record) => record.read(input, false),
        }
    }

    /// History may hold arguments that do not fit. Those are written as JSON.
    fn write(&self, value: &Value) -> String {
        match (self, value) {
            (Self::Choice(_), _) => spaced(&word(value)),
            (Self::List(item), Value::Array(items)) => {
                let items: Vec<_> = items.iter().map(|value| item.write(value)).collect();
                match **item {
                    Self::Number { .. } => items.join(" "),
                    _ => format!("[ {}]", items.join(", ")),
                }
            }
            (Self::Record(record), Value::Object(_)) => record.write(value),
            (_, Value::String(text)) => text.replace(';', ","),
            _ => (value.as_f64()).map_or_else(|| value.to_string(), |number| number.to_string()),
        }
    }
}

impl Record {
    /// Whether the optional field at `index` may go without its name.
    pub(crate) fn may_be_bare(&self, index: usize) -> bool {
        let (earlier, shape) = (&self.fields[..index], &self.fields[index].1);
        match shape {
            _ if self.fields.len() == 1 => true,
            Shape::Text => earlier.iter().all(|(_, other)| *other != Shape::Text),
            Shape::Choice(values) => {
                let is_rival = |(_, other): &(String, Shape)| matches!(other, Shape::Choice(all) if all.iter().any(|v| values.contains(v)));
                values.iter().all(Value::is_string)
                    && !earlier[self.required..].iter().any(is_rival)
            }
            _ => false,
        }
    }

    /// A sentence has commas of its own, so the text that ends a call runs to its end.
    pub(crate) fn takes_commas(&self, index: usize) -> bool {
        let is_text = |(_, shape): &&(String, Shape)| *shape == Shape::Text;
        index + 1 == self.fields.len()
            && index <= self.required
            && self.fields.iter().filter(is_text).count() == 1
    }

    pub(crate) fn read(&self, input: &mut &str, is_whole_call: bool) -> Option<Value> {
        let read_field = |index: usize, input: &mut &str| {
            let (name, shape) = &self.fields[index];
            shape.read(input, name, is_whole_call && self.takes_commas(index))
        };
        let mut arguments = Map::new();
        for index in 0..self.required {
            eat(input, ',');
            arguments.insert(self.fields[index].0.clone(), read_field(index, input)?);
        }
        loop {
            let mut rest = *input;
            eat(&mut rest, ',');
            let unset = (self.required..self.fields.len())
                .filter(|&index| !arguments.contains_key(&self.fields[index].0));
            let attempt = |index: usize, is_named: bool| {
                let mut rest = rest;
                let fits = match is_named {
                    true => eat_words(&mut rest, &label(&self.fields[index].0)),
                    false => self.may_be_bare(index),
                };
                let value = fits.then(|| read_field(index, &mut rest)).flatten()?;
                Some((index, value, rest))
            };
            // A bare text would swallow anything, so it is the last reading.
            let (texts, others): (Vec<_>, Vec<_>) =
                (unset.clone()).partition(|&index| self.fields[index].1 == Shape::Text);
            let named = unset.clone().find_map(|index| attempt(index, true));
            let mut bare = others.into_iter().chain(texts);
            let Some((index, value, rest)) = named.or_else(|| bare.find_map(|i| attempt(i, false)))
            else {
                return Some(arguments.into());
            };
            arguments.insert(self.fields[index].0.clone(), value);
            *input = rest;
        }
    }

    pub(crate) fn write(&self, arguments: &Value) -> String {
        let (mut text, mut separator) = (String::new(), "");
        for (index, (name, shape)) in self.fields.iter().enumerate() {
            if arguments[name].is_null() {
                continue;
            }
            text += separator;
            if index >= self.required && !self.may_be_bare(index) {
                text += &(label(name) + " ");
            }
            text += &shape.write(&arguments[name]);
            separator = if *shape == Shape::Text { ", " } else { " " };
        }
        text
    }
}
