//! Who may use the page: a browser on this machine, on this origin, that holds the token.

use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue};
use subtle::ConstantTimeEq;

/// 128 random bits, in hexadecimal.
#[derive(Clone)]
pub(crate) struct Secret(String);

impl Secret {
    pub fn random() -> Self {
        Self(format!("{:032x}", rand::random::<u128>()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }
}

/// The Host shows up a foreign name that resolves to loopback, and the Origin a foreign page. Any
/// port will do in the Host, as an SSH tunnel may change it.
pub(crate) fn check_source(headers: &HeaderMap) -> Result<(), &'static str> {
    let host = headers
        .get(HOST)
        .and_then(|host| Authority::try_from(host.as_bytes()).ok())
        .filter(|host| !host.as_str().contains('@'))
        .filter(|host| matches!(host.host(), "127.0.0.1" | "localhost" | "[::1]"))
        .ok_or("Refused: the Host is not this machine. Open the address that leo printed.\n")?;
    let is_own = |origin: &HeaderValue| *origin == format!("http://{host}");
    if headers.get_all(ORIGIN).iter().all(is_own) {
        Ok(())
    } else {
        Err("Refused: the request comes from another origin.\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(host: &'static str, origin: Option<&'static str>) -> bool {
        let mut headers = HeaderMap::new();
        headers.insert(HOST, HeaderValue::from_static(host));
        headers.extend(origin.map(|origin| (ORIGIN, HeaderValue::from_static(origin))));
        check_source(&headers).is_ok()
    }

    #[test]
    fn only_loopback_names_are_hosts() {
        for host in ["127.0.0.1:8470", "localhost:9000", "[::1]:1", "localhost"] {
            assert!(allows(host, None), "{host}");
        }
        for host in ["", "example.com", "localhost.example.com", "a@localhost"] {
            assert!(!allows(host, None), "{host}");
        }
        assert!(check_source(&HeaderMap::new()).is_err());
    }

    #[test]
    fn another_port_is_another_origin() {
        assert!(allows("localhost:8470", Some("http://localhost:8470")));
        for origin in ["http://localhost:3000", "http://localhost", "null", ""] {
            assert!(!allows("localhost:8470", Some(origin)), "{origin}");
        }
    }

    #[test]
    fn only_the_whole_secret_matches() {
        let secret = Secret::random();
        assert!(secret.matches(secret.as_str()));
        assert!(!secret.matches(&secret.as_str()[..31]));
        assert!(!secret.matches(""));
        assert!(!secret.matches(Secret::random().as_str()));
    }
}
