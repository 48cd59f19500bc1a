//! The machine that makes a fleet's keys, and its record of them.

use std::fs::File;
use std::path::{Path, PathBuf};

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, PKCS_ED25519, date_time_ymd,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Badge, FleetRoot, Key, Purpose, Revocation, Role, identity, router};
use crate::{Address, LinkError, files, transport, wire};

/// Every revocation there can be then fits in one message.
const MAX_MEMBERS: usize = 2000;

#[derive(Serialize, Deserialize)]
struct Record {
    fleet: FleetRoot,
    secret: String,
    members: Vec<Member>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Member {
    pub badge: Badge,
    /// Where it can be called. Its certificate is good for these only.
    pub addresses: Vec<Address>,
    /// A program that speaks JSON, and gets a token and Zenoh's settings in place of a key file.
    is_json_client: bool,
    certificate: String,
    secret: String,
    revocation: Option<Revocation>,
}

impl Member {
    /// A name can be given again once it is revoked, and a router must tell the two apart.
    pub fn common_name(badge: &Badge) -> String {
        format!("leo-{:016x}", wire::fingerprint(&badge.public_key))
    }
}

pub struct Listed {
    pub name: String,
    pub role: Role,
    pub addresses: Vec<Address>,
    /// Absent once it is revoked.
    pub file: Option<PathBuf>,
}

/// Holds a lock, so that two `leo pair` commands never undo each other.
pub struct Authority {
    home: PathBuf,
    record: Record,
    _lock: File,
}

fn record_path(home: &Path) -> PathBuf {
    super::folder(home).join("authority.json")
}

/// No robot's date can be wrong enough to fall outside.
fn timeless(common_name: &str, hosts: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(hosts)?;
    params.not_before = date_time_ymd(1970, 1, 1);
    params.not_after = date_time_ymd(9999, 12, 31);
    params.distinguished_name = DistinguishedName::new();
    params
        .distinguished_name
        .push(DnType::CommonName, common_name);
    Ok(params)
}

impl Authority {
    pub fn is_here(home: &Path) -> bool {
        record_path(home).exists()
    }

    /// Founds a fleet if there is none, with this machine as the station of `founder`.
    pub fn open(home: &Path, founder: &str) -> Result<Self, LinkError> {
        let folder = super::folder(home);
        files::create_folder(&folder)?;
        let path = folder.join("lock");
        let lock = files::open_private(&path)?;
        lock.lock().map_err(files::failed("lock", &path))?;
        let is_new = !Self::is_here(home);
        if is_new && (super::station_key(home).exists() || super::robot_key(home).exists()) {
            return Err(LinkError::Refused(
                "this machine belongs to a fleet whose keys were made elsewhere: run this there"
                    .into(),
            ));
        }
        let mut authority = Self {
            home: home.to_owned(),
            record: if is_new {
                Self::found()?
            } else {
                files::read(&record_path(home))?
            },
            _lock: lock,
        };
        if is_new {
            let file = authority.add(&super::plain_name(founder), Role::Operator, &[], false)?;
            super::install(home, &file, false)?;
        }
        Ok(authority)
    }

    fn found() -> Result<Record, LinkError> {
        let pair = KeyPair::generate_for(&PKCS_ED25519)?;
        let public_key = pair.public_key_raw().to_vec();
        let name = format!("leo fleet {:016x}", wire::fingerprint(&public_key));
        let mut params = timeless(&name, Vec::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let certificate = params.self_signed(&pair)?.pem();
        Ok(Record {
            fleet: FleetRoot {
                certificate,
                public_key,
            },
            secret: pair.serialize_pem(),
            members: Vec::new(),
        })
    }

    /// Returns the file to take to the new member.
    pub fn add(
        &mut self,
        name: &str,
        role: Role,
        addresses: &[Address],
        is_json_client: bool,
    ) -> Result<PathBuf, LinkError> {
        super::check_name(name)?;
        if let Some(member) = self.current().find(|member| member.badge.name == name) {
            return Err(LinkError::Refused(format!(
                "{name} has a key already, in {}: revoke it first to make another",
                self.file_of(member).display()
            )));
        }
        if self.record.members.len() >= MAX_MEMBERS {
            return Err(LinkError::Refused(format!(
                "a fleet has at most {MAX_MEMBERS} keys"
            )));
        }
        let cannot_be_called = |address: &&Address| {
            address.tls == Some(false) || address.port == 0 || address.is_every_interface()
        };
        if let Some(address) = addresses.iter().find(cannot_be_called) {
            return Err(LinkError::Refused(format!(
                "{address} will not do: give the HOST or HOST:PORT by which others call {name}"
            )));
        }
        let addresses = addresses.iter().map(|address| address.settled(true));
        let addresses = addresses.collect::<Result<Vec<_>, _>>()?;

        let pair = KeyPair::generate_for(&PKCS_ED25519)?;
        let public_key = pair.public_key_raw().to_vec();
        let signer = super::signer(&self.record.secret)?;
        let signature = Purpose::Badge.sign(&signer, &(name, role, &public_key));
        let badge = Badge {
            name: name.into(),
            role,
            public_key,
            signature,
        };

        let listens = matches!(role, Role::Robot | Role::Router);
        let hosts = (addresses.iter().map(|address| address.host.as_str()))
            .chain(["localhost", "127.0.0.1", "::1"])
            .filter(|_| listens);
        let mut params = timeless(
            &Member::common_name(&badge),
            hosts.map(Into::into).collect(),
        )?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        if listens {
            params
                .extended_key_usages
                .push(ExtendedKeyUsagePurpose::ServerAuth);
        }
        let issuer_key = KeyPair::from_pem(&self.record.secret)?;
        let issuer = Issuer::from_ca_cert_pem(&self.record.fleet.certificate, issuer_key)?;
        let member = Member {
            badge,
            addresses,
            is_json_client,
            certificate: params.signed_by(&pair, &issuer)?.pem(),
            secret: pair.serialize_pem(),
            revocation: None,
        };
        let file = self.file_of(&member);
        self.record.members.push(member);
        self.save()?;
        Ok(file)
    }

    pub fn revoke(&mut self, name: &str) -> Result<(), LinkError> {
        let is_it = |member: &Member| member.revocation.is_none() && member.badge.name == name;
        let Some(index) = self.record.members.iter().position(is_it) else {
            return Err(LinkError::Refused(format!(
                "no key in use is named {name:?}: `leo pair` lists them"
            )));
        };
        let file = self.file_of(&self.record.members[index]);
        let member = &mut self.record.members[index];
        let public_key = member.badge.public_key.clone();
        let signature = Purpose::Revocation.sign(&super::signer(&self.record.secret)?, &public_key);
        let revocation = Revocation {
            public_key,
            signature,
        };
        identity::save_revocation(&self.home, &revocation)?;
        member.revocation = Some(revocation);
        self.save()?;
        // It opens nothing now, so it does no harm if it stays.
        std::fs::remove_file(file).ok();
        Ok(())
    }

    pub fn members(&self) -> Vec<Listed> {
        let listed = |member: &Member| Listed {
            name: member.badge.name.clone(),
            role: member.badge.role,
            addresses: member.addresses.clone(),
            file: member.revocation.is_none().then(|| self.file_of(member)),
        };
        self.record.members.iter().map(listed).collect()
    }

    fn current(&self) -> impl Iterator<Item = &Member> {
        self.record
            .members
            .iter()
            .filter(|member| member.revocation.is_none())
    }

    fn file_of(&self, member: &Member) -> PathBuf {
        let ending = match member.badge.role {
            Role::Router => "json5",
            _ if member.is_json_client => "json",
            _ => "key",
        };
        let name = format!("{}.{ending}", member.badge.name);
        super::folder(&self.home).join("issued").join(name)
    }

    fn key_of(&self, member: &Member) -> Key {
        let called: &[Role] = match member.badge.role {
            Role::Robot => &[Role::Router],
            Role::Operator | Role::Watcher => &[Role::Router, Role::Robot],
            Role::Router => &[],
        };
        let of_role = |role| self.current().filter(move |other| other.badge.role == role);
        let others = called.iter().copied().flat_map(of_role);
        let revocations = self.record.members.iter().map(|other| &other.revocation);
        Key {
            badge: member.badge.clone(),
            connect: others.flat_map(|other| other.addresses.clone()).collect(),
            fleet: self.record.fleet.clone(),
            certificate: member.certificate.clone(),
            secret: member.secret.clone(),
            revocations: revocations.flatten().cloned().collect(),
        }
    }

    /// Every member's file is written again, as each lists addresses and revocations.
    fn save(&self) -> Result<(), LinkError> {
        files::write(&record_path(&self.home), &self.record)?;
        let installed = [super::station_key(&self.home), super::robot_key(&self.home)]
            .map(|path| (Key::read(&path).ok(), path));
        for member in self.current() {
            let (key, file) = (self.key_of(member), self.file_of(member));
            if member.badge.role == Role::Router {
                files::write_text(
                    &file,
                    &router::config(&key, &member.addresses, self.current()),
                )?;
            } else if member.is_json_client {
                let zenoh = transport::client_settings(&key.connect, Some(&key));
                files::write(
                    &file,
                    &json!({ "token": identity::token(&key)?, "zenoh": zenoh }),
                )?;
            } else {
                files::write(&file, &key)?;
            }
            for (present, path) in &installed {
                if present
                    .as_ref()
                    .is_some_and(|present| present.badge == key.badge)
                {
                    files::write(path, &key)?;
                }
            }
        }
        Ok(())
    }
}
