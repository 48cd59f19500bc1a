//! Keeps credentials out of everything that leaves this crate, even when a server echoes them.

use leo_planner::Reply;
use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::HeaderValue;
use serde_json::Value;

pub(crate) const HIDDEN: &str = "[hidden]";

/// Anything shorter is a placeholder such as `ollama`, which a model may well use as a word.
const MIN_SECRET_BYTES: usize = 8;

pub(crate) fn without_credentials(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// Longest first, so that a secret which contains another is hidden whole.
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn new(url: &Url, authorization: Option<&HeaderValue>) -> Self {
        let query = url.query().unwrap_or_default().split('&');
        let query_values = query
            .filter_map(|pair| pair.splitn(2, '=').last())
            .filter(|value| value.len() >= MIN_SECRET_BYTES);
        let token = authorization.and_then(|value| Some(value.to_str().ok()?.split_once(' ')?.1));
        let mut secrets: Vec<String> = query_values
            .chain([url.username(), url.password().unwrap_or_default()])
            .flat_map(|raw| {
                [
                    raw.into(),
                    percent_decode_str(raw).decode_utf8_lossy().into(),
                ]
            })
            .chain(token.map(str::to_owned))
            .filter(|secret| !secret.is_empty())
            .collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    pub(crate) fn hide_in_error(&self, text: &str) -> String {
        hide(self.0.iter(), text)
    }

    pub(crate) fn hide_in_reply(&self, mut reply: Reply) -> Reply {
        reply.text = hide(self.long(), &reply.text);
        reply.reasoning = hide(self.long(), &reply.reasoning);
        for call in &mut reply.calls {
            call.id = hide(self.long(), &call.id);
            call.name = hide(self.long(), &call.name);
            self.hide_in_json(&mut call.arguments);
        }
        reply
    }

    fn hide_in_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = hide(self.long(), text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in_json(item)),
            Value::Object(map) => {
                for (name, mut item) in std::mem::take(map) {
                    self.hide_in_json(&mut item);
                    map.insert(hide(self.long(), &name), item);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn filter<'a>(&'a self, sink: &'a (dyn Fn(&str) + Sync)) -> ProseFilter<'a> {
        ProseFilter {
            secrets: self,
            sink,
            held: String::new(),
        }
    }

    fn long(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|s| s.len() >= MIN_SECRET_BYTES)
    }
}

fn hide<'a>(secrets: impl Iterator<Item = &'a String>, text: &str) -> String {
    secrets.fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
}

/// Passes streamed text on, holding back an ending that may be the start of a secret.
pub(crate) struct ProseFilter<'a> {
    secrets: &'a Secrets,
    sink: &'a (dyn Fn(&str) + Sync),
    held: String,
}

impl ProseFilter<'_> {
    pub(crate) fn push(&mut self, piece: &str) {
        let mut text = hide(self.secrets.long(), &format!("{}{piece}", self.held));
        let doubtful_from = text
            .char_indices()
            .map(|(start, _)| start)
            .find(|&start| self.secrets.long().any(|s| s.starts_with(&text[start..])));
        self.held = text.split_off(doubtful_from.unwrap_or(text.len()));
        if !text.is_empty() {
            (self.sink)(&text);
        }
    }

    pub(crate) fn finish(self) {
        if !self.held.is_empty() {
            (self.sink)(&self.held);
        }
    }
}
