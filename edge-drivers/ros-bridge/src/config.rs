//! Where the ROS graph is, and the environment that the embedded bridge needs.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, fmt};

use serde::{Deserialize, Deserializer};

use crate::Error;
use crate::names::Names;

/// The highest domain whose DDS ports fit in 16 bits.
const MAX_DOMAIN: u32 = 232;
const DEFAULT_ENDPOINT: &str = "tcp/127.0.0.1:7447";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Distro {
    #[serde(alias = "Humble")]
    Humble,
    #[serde(alias = "Iron")]
    Iron,
    #[serde(alias = "Jazzy")]
    Jazzy,
    #[serde(alias = "Kilted")]
    Kilted,
}

impl fmt::Display for Distro {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Humble => "humble",
            Self::Iron => "iron",
            Self::Jazzy => "jazzy",
            Self::Kilted => "kilted",
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BridgeConfig {
    /// The ROS namespace of names that have no leading slash.
    pub namespace: String,
    /// The `namespace` setting of a running bridge, which it puts before every key.
    pub bridge_namespace: String,
    /// The Zenoh endpoint of a running bridge. The settings below then belong to that bridge.
    pub connect: Option<String>,
    /// Unset: `ROS_DOMAIN_ID`, or else 0.
    #[serde(deserialize_with = "BridgeConfig::deserialize_domain")]
    pub domain: Option<u32>,
    /// Unset: `ROS_DISTRO`, or else Jazzy.
    pub distro: Option<Distro>,
    /// Look for nodes on this machine only. Unset: as ROS's own variables say.
    pub localhost_only: Option<bool>,
    /// The network interface for DDS, such as `eth0`. Unset: Cyclone DDS picks one.
    pub interface: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

impl BridgeConfig {
    pub fn deserialize_domain<'de, D: Deserializer<'de>>(
        input: D,
    ) -> Result<Option<u32>, D::Error> {
        leo_robot::bounded::whole::<0, MAX_DOMAIN, u32, D>(input).map(Some)
    }

    /// The full form of a name that may be relative to the namespace.
    pub fn resolve(&self, name: &str) -> Result<String, Error> {
        Names::new(&self.namespace, "")?.resolve(name)
    }

    /// Whether the bridge will run inside this process.
    pub fn is_embedded(&self) -> bool {
        cfg!(feature = "ros2dds") && self.connect.is_none()
    }

    /// Replaces this process with itself, with the same arguments, if the embedded bridge needs
    /// other environment variables. It reads its distro and interface nowhere else, and changing
    /// them in a running program is unsound. Call this before anything that must happen once.
    pub fn restart_with_environment(&self) -> Result<(), Error> {
        let missing = self.missing_environment()?;
        if missing.is_empty() {
            return Ok(());
        }
        let failed = |error| Error::Start(format!("cannot restart with ROS_DISTRO set: {error}"));
        let mut arguments = env::args_os();
        let mut command = Command::new(env::current_exe().map_err(failed)?);
        command.arg0(arguments.next().unwrap_or_default());
        Err(failed(command.args(arguments).envs(missing).exec()))
    }

    pub(crate) fn missing_environment(&self) -> Result<Vec<(&'static str, String)>, Error> {
        let mut missing = Vec::new();
        if !self.is_embedded() {
            return Ok(missing);
        }
        if variable("ROS_DISTRO") != Some(self.distro_name()) {
            missing.push(("ROS_DISTRO", self.distro_name()));
        }
        if let Some(interface) = &self.interface {
            let allowed = |c: char| c.is_ascii_alphanumeric() || "_-.:".contains(c);
            if interface.is_empty() || !interface.chars().all(allowed) {
                return Err(Error::Invalid(format!(
                    "ros.interface {interface:?} is not the name of a network interface, such as \"eth0\""
                )));
            }
            let choice = format!(
                "<General><Interfaces><NetworkInterface name=\"{interface}\"/></Interfaces></General>"
            );
            let given = variable("CYCLONEDDS_URI").unwrap_or_default();
            // Cyclone DDS refuses an interface that is named twice.
            if !given.contains(&format!("name=\"{interface}\"")) {
                missing.push(("CYCLONEDDS_URI", format!("{choice},{given}")));
            }
        }
        Ok(missing)
    }

    pub(crate) fn distro_name(&self) -> String {
        let configured = self.distro.map(|distro| distro.to_string());
        configured
            .or_else(|| variable("ROS_DISTRO"))
            .unwrap_or_else(|| Distro::Jazzy.to_string())
    }

    pub(crate) fn domain_id(&self) -> Result<u32, Error> {
        match (self.domain, variable("ROS_DOMAIN_ID")) {
            (Some(domain), _) => Ok(domain),
            (None, None) => Ok(0),
            (None, Some(text)) => match text.trim().parse() {
                Ok(domain @ 0..=MAX_DOMAIN) => Ok(domain),
                _ => Err(Error::Invalid(format!(
                    "ROS_DOMAIN_ID is {text:?}, but must be a whole number from 0 to {MAX_DOMAIN}"
                ))),
            },
        }
    }

    pub(crate) fn endpoint(&self) -> &str {
        self.connect.as_deref().unwrap_or(DEFAULT_ENDPOINT)
    }
}
