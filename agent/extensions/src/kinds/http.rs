//! An HTTP endpoint. Arguments stay text in its address, headers and body.

use std::collections::BTreeMap;
use std::error::Error;
use std::net::IpAddr;

use leo_mission::Observation;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, Url};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Kind, Limits, observe};
use crate::Site;
use crate::fault::Fault;
use crate::schema::Parameters;
use crate::template::{Json, Text, as_text};

const MAX_REDIRECTS: usize = 5;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, such as { url = \"…\" }")]
pub(crate) struct HttpConfig {
    url: String,
    method: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<Value>,
    api_key_env: Option<String>,
    api_key_header: Option<String>,
}

/// A server, and the key that is sent to it alone.
#[derive(Clone, PartialEq)]
pub(crate) struct Endpoint {
    pub url: Url,
    key: Option<String>,
    headers: HeaderMap,
}

impl Endpoint {
    pub fn new(
        url: &str,
        key_variable: Option<&str>,
        key_header: Option<&str>,
        site: &Site,
    ) -> Result<Self, Fault> {
        let url = Url::parse(url)
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()))
            .ok_or_else(|| Fault::at("url", "it is not an http:// or https:// address"))?;
        if site.host.offline && !is_loopback(&url) {
            return Err(Fault::at("url", "--offline allows only this machine"));
        }
        let (mut key, mut headers) = (None, HeaderMap::new());
        if let Some(variable) = key_variable {
            // Its name is not quoted, as people put the key itself here.
            let unusable = || Fault::at("api_key_env", "no variable of that name holds a key");
            let secret = std::env::var(variable).unwrap_or_default();
            let secret = Some(secret.trim()).filter(|secret| !secret.is_empty());
            let secret = secret.ok_or_else(unusable)?;
            let (name, value) = match key_header {
                Some(name) => (header_name("api_key_header", name)?, secret.into()),
                None => (AUTHORIZATION, format!("Bearer {secret}")),
            };
            let mut value = HeaderValue::from_str(&value).map_err(|_| unusable())?;
            value.set_sensitive(true);
            headers.insert(name, value);
            key = Some(secret.to_owned());
        } else if key_header.is_some() {
            return Err(Fault::at("api_key_header", "it needs api_key_env"));
        }
        Ok(Self { url, key, headers })
    }

    pub fn client(&self) -> Result<Client, String> {
        // This fails only when a provider is already installed, which serves as well.
        #[allow(
            deprecated,
            reason = "aws-lc, its successor, needs more than a C compiler"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let origin = self.url.origin();
        let same_server_only = Policy::custom(move |attempt| {
            match attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS {
                true => attempt.follow(),
                false => attempt.stop(),
            }
        });
        let mut builder = Client::builder()
            .redirect(same_server_only)
            .default_headers(self.headers.clone())
            .user_agent(concat!("leo/", env!("CARGO_PKG_VERSION")));
        if is_loopback(&self.url) {
            builder = builder.no_proxy();
        }
        if self.url.scheme() == "http" {
            // A minimal robot image has no root certificates, and plain HTTP needs none.
            builder = builder.tls_certs_only([]);
        }
        builder.build().map_err(describe)
    }

    /// Servers repeat the key in their complaints, and some escape its `/`, `+` or `=` in JSON.
    pub fn without_key(&self, text: &str) -> String {
        let Some(key) = &self.key else {
            return text.into();
        };
        let json = serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}'));
        let plain = json.map_or_else(|_| text.into(), |json| json.to_string());
        plain.replace(key, "[key]")
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

fn header_name(key: &str, name: &str) -> Result<HeaderName, Fault> {
    HeaderName::try_from(name).map_err(|_| Fault::at(key, format!("{name:?} is no header's name")))
}

/// Leaves out the address, which may hold a secret.
fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    causes.join(": ")
}

pub(crate) struct Http {
    endpoint: Endpoint,
    method: Method,
    url: Text,
    headers: Vec<(HeaderName, Text)>,
    body: Option<Json>,
}

impl Http {
    pub fn new(config: &HttpConfig, parameters: &Parameters, site: &Site) -> Result<Self, Fault> {
        let url = Text::parse(&config.url, parameters).map_err(|cause| Fault::at("url", cause))?;
        let [one, other] = ["1", "2"].map(|word| url.fill_with(&Value::Null, |_| word.into()));
        let (variable, header) = (&config.api_key_env, &config.api_key_header);
        let endpoint = Endpoint::new(&one, variable.as_deref(), header.as_deref(), site)?;
        if !Url::parse(&other).is_ok_and(|other| other.origin() == endpoint.url.origin()) {
            return Err(Fault::at("url", "an argument cannot choose the server"));
        }
        let method = match config.method.as_deref().map(str::to_uppercase).as_deref() {
            None if config.body.is_none() => Method::GET,
            Some("GET") => Method::GET,
            None | Some("POST") => Method::POST,
            Some("PUT") => Method::PUT,
            Some("PATCH") => Method::PATCH,
            Some("DELETE") => Method::DELETE,
            Some(_) => return Err(Fault::at("method", "it is GET, POST, PUT, PATCH or DELETE")),
        };
        let mut headers = Vec::new();
        for (name, value) in &config.headers {
            let value = Text::parse(value, parameters);
            let value = value.map_err(|cause| Fault::at("headers", cause))?;
            headers.push((header_name("headers", name)?, value));
        }
        let body = match &config.body {
            Some(body @ (Value::Object(_) | Value::Array(_))) => {
                Some(Json::parse(body, parameters).map_err(|cause| Fault::at("body", cause))?)
            }
            Some(_) => return Err(Fault::at("body", "it is a table or a list, sent as JSON")),
            None => None,
        };
        Ok(Self {
            endpoint,
            method,
            url,
            headers,
            body,
        })
    }

    fn address(&self, arguments: &Value) -> Result<Url, String> {
        let escape = |text: String| utf8_percent_encode(&text, ESCAPED).to_string();
        let filled = self.url.fill_with(arguments, escape);
        let plain = self.url.fill_with(arguments, |_| "1".into());
        // No escape keeps a server from reading `..` as a step up.
        let steps = |url: &str| {
            let path = url.split(['?', '#']).next().unwrap_or_default();
            let is_step = |part: &&str| ["", ".", ".."].contains(part);
            path.split('/').filter(is_step).count()
        };
        let url = Url::parse(&filled).ok();
        url.filter(|url| url.origin() == self.endpoint.url.origin())
            .filter(|_| steps(&filled) == steps(&plain))
            .ok_or_else(|| "a part of an address cannot be empty, . or ..".into())
    }

    fn headers(&self, arguments: &Value) -> Result<HeaderMap, String> {
        let fill = |(name, text): &(HeaderName, Text)| {
            let value = HeaderValue::from_str(&text.fill(arguments));
            let value = value.map_err(|_| format!("the header {name} must be one plain line"))?;
            Ok((name.clone(), value))
        };
        self.headers.iter().map(fill).collect()
    }

    /// Those that have no place in the address or the headers.
    fn left_over(&self, arguments: &Value) -> Map<String, Value> {
        let mut left = arguments.as_object().cloned().unwrap_or_default();
        let texts = self.headers.iter().map(|(_, text)| text).chain([&self.url]);
        for name in texts.flat_map(Text::arguments) {
            left.shift_remove(name);
        }
        left
    }
}

#[async_trait::async_trait]
impl Kind for Http {
    fn check(&self, arguments: &Value) -> Result<(), String> {
        self.address(arguments)?;
        self.headers(arguments).map(drop)
    }

    async fn call(&self, arguments: Value, limits: Limits) -> Result<Observation, String> {
        let mut url = self.address(&arguments)?;
        let body = match &self.body {
            Some(body) => Some(body.fill(&arguments)),
            None if [Method::GET, Method::DELETE].contains(&self.method) => {
                for (name, value) in self.left_over(&arguments) {
                    url.query_pairs_mut().append_pair(&name, &as_text(&value));
                }
                None
            }
            None => Some(self.left_over(&arguments).into()),
        };
        let request = self.endpoint.client()?.request(self.method.clone(), url);
        let mut request = request.headers(self.headers(&arguments)?);
        if let Some(body) = &body {
            request = request.json(body);
        }
        let mut response = request.send().await.map_err(describe)?;
        let mut reply = Vec::new();
        while reply.len() <= 2 * limits.max_output_bytes + 1024
            && let Some(piece) = response.chunk().await.map_err(describe)?
        {
            reply.extend(piece);
        }
        let reply = self.endpoint.without_key(&String::from_utf8_lossy(&reply));
        match response.status() {
            status if status.is_success() => Ok(observe(reply.as_bytes())),
            status if status.is_redirection() => Err(format!(
                "the server answered {status}. A redirect to another server is not followed."
            )),
            status => Err(format!("the server answered {status}. {}", reply.trim())),
        }
    }
}
