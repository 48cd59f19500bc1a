//! A key in use: it signs, it checks others, and it learns of revocations.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::signature::Ed25519KeyPair;
use serde::Serialize;

use super::{Badge, Key, Purpose, Revocation};
use crate::{LinkError, Refusal, files, lock, wire};

pub(crate) struct Identity {
    pub key: Key,
    signer: Ed25519KeyPair,
    revocations: Mutex<BTreeMap<Vec<u8>, Revocation>>,
    home: PathBuf,
}

/// One file each, so that writers never undo each other.
pub(super) fn save_revocation(home: &Path, revocation: &Revocation) -> Result<(), LinkError> {
    let name = format!("{:016x}.json", wire::fingerprint(&revocation.public_key));
    files::write(&revocations_folder(home).join(name), revocation)
}

fn revocations_folder(home: &Path) -> PathBuf {
    super::folder(home).join("revoked")
}

/// What a client that cannot sign sends in place of a signature.
pub(super) fn token(key: &Key) -> Result<String, LinkError> {
    let signature = Purpose::Token.sign(&super::signer(&key.secret)?, &());
    Ok(URL_SAFE_NO_PAD.encode(wire::encode(&(&key.badge, signature))))
}

impl Identity {
    pub fn load(path: &Path, home: &Path) -> Result<Self, LinkError> {
        let key = Key::read(path)?;
        let identity = Self {
            signer: super::signer(&key.secret)?,
            key,
            revocations: Mutex::default(),
            home: home.to_owned(),
        };
        identity.add(identity.key.revocations.clone());
        identity.reload_revocations()?;
        Ok(identity)
    }

    pub fn badge(&self) -> &Badge {
        &self.key.badge
    }

    pub fn sign(&self, purpose: Purpose, content: &impl Serialize) -> Vec<u8> {
        purpose.sign(&self.signer, content)
    }

    pub fn check(
        &self,
        badge: &Badge,
        purpose: Purpose,
        content: &impl Serialize,
        signature: &[u8],
    ) -> Result<(), Refusal> {
        if !self.key.fleet.issued(badge) {
            Err(Refusal::Unpaired("it is from another fleet".into()))
        } else if !purpose.is_signed(&badge.public_key, content, signature) {
            Err(Refusal::Unpaired("the signature is wrong".into()))
        } else if self.is_revoked(&badge.public_key) {
            Err(Refusal::Revoked)
        } else {
            Ok(())
        }
    }

    pub fn check_token(&self, token: &str) -> Result<Badge, Refusal> {
        let bytes = URL_SAFE_NO_PAD.decode(token).unwrap_or_default();
        let (badge, signature): (Badge, Vec<u8>) = wire::decode(&bytes).map_err(|_| {
            Refusal::Unpaired("`token` must be the one that `leo pair client` wrote".into())
        })?;
        self.check(&badge, Purpose::Token, &(), &signature)?;
        Ok(badge)
    }

    pub fn is_revoked(&self, public_key: &[u8]) -> bool {
        lock(&self.revocations).contains_key(public_key)
    }

    pub fn revocations(&self) -> Vec<Revocation> {
        lock(&self.revocations).values().cloned().collect()
    }

    pub fn revocations_fingerprint(&self) -> u64 {
        let revocations = lock(&self.revocations);
        wire::fingerprint(&wire::encode(&revocations.keys().collect::<Vec<_>>()))
    }

    /// Takes in what `leo pair revoke`, or another process, has written since.
    pub fn reload_revocations(&self) -> Result<(), LinkError> {
        let mut paths = files::list(&revocations_folder(&self.home));
        paths.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
        let mut outcome = Ok(());
        for path in paths {
            match files::read(&path) {
                Ok(revocation) => drop(self.add(vec![revocation])),
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }

    /// They hold from now on, even if they cannot be saved.
    pub fn learn(&self, revocations: Vec<Revocation>) {
        for revocation in self.add(revocations) {
            if let Err(error) = save_revocation(&self.home, &revocation) {
                tracing::warn!("a revocation will be forgotten at the next start: {error}");
            }
        }
    }

    /// Returns those that are new and genuine.
    fn add(&self, mut revocations: Vec<Revocation>) -> Vec<Revocation> {
        revocations.retain(|new| !self.is_revoked(&new.public_key) && self.key.fleet.revoked(new));
        let by_key = |new: &Revocation| (new.public_key.clone(), new.clone());
        lock(&self.revocations).extend(revocations.iter().map(by_key));
        revocations
    }
}
