//! A fleet's keys: one authority, which signs a certificate and a badge for each member.
//!
//! The certificate gets a member through TLS. The badge says who they are and what they may do,
//! and goes with each message, as a router does not pass a certificate on.

mod authority;
mod identity;
mod router;

use std::fmt;
use std::path::{Path, PathBuf};

use ring::signature::{ED25519, Ed25519KeyPair, UnparsedPublicKey};
use serde::{Deserialize, Serialize};

pub use self::authority::{Authority, Listed};
pub(crate) use self::identity::Identity;
use crate::{Address, LinkError, files, wire};

const MAX_NAME_CHARS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Robot,
    Operator,
    /// May watch and stop.
    Watcher,
    Router,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Robot => "robot",
            Self::Operator => "operator",
            Self::Watcher => "watch-only",
            Self::Router => "router",
        })
    }
}

pub fn folder(home: &Path) -> PathBuf {
    home.join("keys")
}

/// Where `leo pair install` puts a robot's key.
pub fn robot_key(home: &Path) -> PathBuf {
    folder(home).join("robot.key")
}

pub fn station_key(home: &Path) -> PathBuf {
    folder(home).join("station.key")
}

/// The name and the role in a key file.
pub fn describe(path: &Path) -> Result<(String, Role), LinkError> {
    let Key { badge, .. } = Key::read(path)?;
    Ok((badge.name, badge.role))
}

/// Makes `file` this machine's key, and returns where it now is.
pub fn install(home: &Path, file: &Path, replace: bool) -> Result<PathBuf, LinkError> {
    let key = Key::read(file)?;
    let path = match key.badge.role {
        Role::Robot => robot_key(home),
        _ => station_key(home),
    };
    if !replace && path.exists() {
        let present = Key::read(&path)?.badge;
        if present != key.badge {
            return Err(LinkError::Refused(format!(
                "this machine has another key, for {}, in {}: add --replace to overwrite it",
                present.name,
                path.display()
            )));
        }
    }
    files::write(&path, &key)?;
    Ok(path)
}

/// Names go into Zenoh's keys and into file names.
pub fn check_name(name: &str) -> Result<(), LinkError> {
    if name.is_empty() || plain_name(name) != name {
        return Err(LinkError::Refused(format!(
            "{name:?} will not do as a name: use up to {MAX_NAME_CHARS} letters, digits, - and _"
        )));
    }
    Ok(())
}

pub(crate) fn plain_name(name: &str) -> String {
    let plain = |c: char| {
        if c.is_alphanumeric() || c == '_' {
            c
        } else {
            '-'
        }
    };
    name.chars().take(MAX_NAME_CHARS).map(plain).collect()
}

/// Goes under every signature, so that one made for one purpose is worthless for another.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Badge,
    Revocation,
    Token,
    Request,
    Reply,
}

impl Purpose {
    fn bytes(self, content: &impl Serialize) -> Vec<u8> {
        let label = match self {
            Self::Badge => "leo badge",
            Self::Revocation => "leo revocation",
            Self::Token => "leo token",
            Self::Request => "leo request",
            Self::Reply => "leo reply",
        };
        wire::encode(&(label, content))
    }

    fn sign(self, signer: &Ed25519KeyPair, content: &impl Serialize) -> Vec<u8> {
        signer.sign(&self.bytes(content)).as_ref().to_vec()
    }

    fn is_signed(self, public_key: &[u8], content: &impl Serialize, signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ED25519, public_key)
            .verify(&self.bytes(content), signature)
            .is_ok()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Badge {
    pub name: String,
    pub role: Role,
    #[serde(with = "bytes")]
    pub public_key: Vec<u8>,
    #[serde(with = "bytes")]
    signature: Vec<u8>,
}

/// Each stands by itself, so that any two lists merge, and no date or serial number is needed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Revocation {
    #[serde(with = "bytes")]
    public_key: Vec<u8>,
    #[serde(with = "bytes")]
    signature: Vec<u8>,
}

/// The authority's public half.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct FleetRoot {
    pub certificate: String,
    #[serde(with = "bytes")]
    public_key: Vec<u8>,
}

impl FleetRoot {
    fn issued(&self, badge: &Badge) -> bool {
        let content = (&badge.name, badge.role, &badge.public_key);
        Purpose::Badge.is_signed(&self.public_key, &content, &badge.signature)
    }

    fn revoked(&self, revocation: &Revocation) -> bool {
        let Revocation {
            public_key,
            signature,
        } = revocation;
        Purpose::Revocation.is_signed(&self.public_key, public_key, signature)
    }
}

/// A member's key file.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Key {
    pub badge: Badge,
    /// Whom to call: for a robot the routers, and for a station the robots too.
    pub connect: Vec<Address>,
    pub fleet: FleetRoot,
    pub certificate: String,
    pub secret: String,
    revocations: Vec<Revocation>,
}

impl Key {
    pub fn read(path: &Path) -> Result<Self, LinkError> {
        let key: Self = files::read(path)?;
        let is_whole = key.fleet.issued(&key.badge)
            && signer(&key.secret).is_ok_and(|signer| {
                ring::signature::KeyPair::public_key(&signer).as_ref() == key.badge.public_key
            });
        if !is_whole {
            let (path, cause) = (path.to_owned(), "it has been altered".into());
            return Err(LinkError::Damaged { path, cause });
        }
        Ok(key)
    }
}

fn signer(secret_pem: &str) -> Result<Ed25519KeyPair, rcgen::Error> {
    let pair = rcgen::KeyPair::from_pem(secret_pem)?;
    Ed25519KeyPair::from_pkcs8_maybe_unchecked(pair.serialized_der())
        .map_err(|_| rcgen::Error::CouldNotParseKeyPair)
}

/// Base64 in a file, and plain bytes on the wire.
mod bytes {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            STANDARD.encode(bytes).serialize(serializer)
        } else {
            bytes.serialize(serializer)
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        if deserializer.is_human_readable() {
            let text = String::deserialize(deserializer)?;
            STANDARD.decode(text).map_err(de::Error::custom)
        } else {
            Vec::deserialize(deserializer)
        }
    }
}
