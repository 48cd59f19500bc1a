//! What differs between servers.

use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    Dashscope,
    /// Also any server that is sent nothing beyond OpenAI's own fields.
    Openai,
    Ollama,
    Vllm,
    LlamaServer,
}

impl Provider {
    /// Goes by DashScope's domain, and by the others' usual ports.
    pub fn guess(url: &Url) -> Self {
        match (url.host_str().unwrap_or_default(), url.port()) {
            (host, _) if host.ends_with(".aliyuncs.com") => Self::Dashscope,
            (_, Some(11434)) => Self::Ollama,
            (_, Some(8000)) => Self::Vllm,
            (_, Some(8080)) => Self::LlamaServer,
            _ => Self::Openai,
        }
    }

    /// The request's field that turns thinking on or off.
    pub(crate) fn thinking_switch(self, thinking: bool) -> Option<(&'static str, Value)> {
        match self {
            Self::Dashscope => Some(("enable_thinking", json!(thinking))),
            Self::Vllm | Self::LlamaServer => {
                Some(("chat_template_kwargs", json!({"enable_thinking": thinking})))
            }
            Self::Ollama if !thinking => Some(("reasoning_effort", json!("none"))),
            Self::Ollama | Self::Openai => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_provider_is_known_by_its_usual_address() {
        use Provider::*;
        for (address, provider) in [
            (
                "https://dashscope.aliyuncs.com/compatible-mode/v1",
                Dashscope,
            ),
            (
                "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
                Dashscope,
            ),
            ("https://api.openai.com/v1", Openai),
            ("http://localhost:11434/v1", Ollama),
            ("http://localhost:8000/v1", Vllm),
            ("http://localhost:8080/v1", LlamaServer),
            ("http://localhost:1234/v1", Openai),
        ] {
            assert_eq!(Provider::guess(&address.parse().unwrap()), provider);
        }
    }
}
