//! Where a robot or a router is, and whether it may be reached without a key.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::LinkError;

/// Zenoh's own 7447 is left to the ROS 2 bridge.
pub const DEFAULT_PORT: u16 = 7450;

/// `HOST` or `HOST:PORT`, with or without Zenoh's `tcp/` or `tls/` in front.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address {
    /// Absent when it goes by whether there is a key.
    pub(crate) tls: Option<bool>,
    pub(crate) host: String,
    pub(crate) port: u16,
}

impl Address {
    pub(crate) fn of(socket: SocketAddr, tls: bool) -> Self {
        Self {
            tls: Some(tls),
            host: socket.ip().to_string(),
            port: socket.port(),
        }
    }

    pub(crate) fn is_tls(&self) -> bool {
        self.tls == Some(true)
    }

    pub(crate) fn is_every_interface(&self) -> bool {
        self.host
            .parse()
            .is_ok_and(|ip: IpAddr| ip.is_unspecified())
    }

    fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    /// Settles the protocol. Plain TCP never leaves the machine.
    pub(crate) fn settled(&self, has_key: bool) -> Result<Self, LinkError> {
        let tls = self.tls.unwrap_or(has_key);
        if (tls && !has_key) || (!tls && !self.is_loopback()) {
            return Err(LinkError::NeedsKey(self.clone()));
        }
        Ok(Self {
            tls: Some(tls),
            ..self.clone()
        })
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = || {
            format!("{text:?} is not an address: write HOST or HOST:PORT, such as 10.0.0.7:7450")
        };
        let (tls, rest) = match text.trim().split_once('/') {
            Some(("tls", rest)) => (Some(true), rest),
            Some(("tcp", rest)) => (Some(false), rest),
            Some(_) => return Err(invalid()),
            None => (None, text.trim()),
        };
        let (host, port) = if let Ok(socket) = rest.parse::<SocketAddr>() {
            (socket.ip().to_string(), socket.port())
        } else if let Ok(ip) = rest.trim_matches(['[', ']']).parse::<IpAddr>() {
            (ip.to_string(), DEFAULT_PORT)
        } else {
            let (host, port) = match rest.split_once(':') {
                Some((host, port)) => (host, port.parse().map_err(|_| invalid())?),
                None => (rest, DEFAULT_PORT),
            };
            let is_name = host
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
                && host.chars().any(|c| c.is_ascii_alphabetic());
            if !is_name {
                return Err(invalid());
            }
            (host.to_ascii_lowercase(), port)
        };
        Ok(Self { tls, host, port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tls, host, port } = self;
        let protocol = tls.map_or("", |tls| if tls { "tls/" } else { "tcp/" });
        if host.contains(':') {
            write!(f, "{protocol}[{host}]:{port}")
        } else {
            write!(f, "{protocol}{host}:{port}")
        }
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_people_type_them() {
        for (typed, read) in [
            ("10.0.0.7", "10.0.0.7:7450"),
            (" Rover.local:80 ", "rover.local:80"),
            ("tls/[fd00::1]:9", "tls/[fd00::1]:9"),
            ("::1", "[::1]:7450"),
        ] {
            assert_eq!(typed.parse::<Address>().unwrap().to_string(), read);
        }
        for typed in ["", "7450", "10.0.0.256", "udp/a:1", "a:b", "a:1#iface=eth0"] {
            assert!(typed.parse::<Address>().is_err(), "{typed}");
        }
    }

    #[test]
    fn only_tls_leaves_the_machine() {
        let allowed = |text: &str, key| text.parse::<Address>().unwrap().settled(key).is_ok();
        assert!(allowed("localhost", false) && allowed("tcp/127.0.0.1:1", true));
        assert!(allowed("10.0.0.7", true));
        assert!(!allowed("10.0.0.7", false) && !allowed("0.0.0.0", false));
        assert!(!allowed("tcp/10.0.0.7:1", true) && !allowed("tls/localhost:1", false));
    }
}
