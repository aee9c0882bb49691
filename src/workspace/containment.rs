//! How commands are contained on this machine under these settings, in words for `doctor` and the report.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use derive_more::Display;

use super::{Error, readable_paths, survey};
use crate::process::sandbox::{self, KernelSupport, Network, Obstacle};
use crate::settings::{AllowedHost, ByteSize, Environment, Settings};

const PROTECTED: &str = "commands cannot read your environment, home folder or checkout, or reach this machine's \
                         Unix sockets, and they write only to their own worktree, home, caches and temporary files";

#[derive(Clone, Debug)]
pub struct Containment {
    /// `None` with `--sandbox off`.
    pub support: Option<KernelSupport>,
    pub network: Network,
    pub(super) hosts: Vec<AllowedHost>,
    pub(super) memory_limit: Option<ByteSize>,
    /// What commands must do without, each with the reason.
    withheld: BTreeMap<Facility, String>,
}

/// Something that ordinary commands use, and that a sandbox without namespaces may have to withhold. Its text
/// completes a sentence that starts with "commands cannot".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
pub enum Facility {
    #[display("use Unix sockets")]
    UnixSockets,
    #[display("use /tmp, only $TMPDIR")]
    Tmp,
    #[display("use pseudo-terminals")]
    Terminals,
    #[display("use loopback")]
    Loopback,
    #[display("move or link a file into another folder")]
    Moves,
}

impl Containment {
    /// Fails where the settings ask for something that this machine cannot enforce.
    pub fn probe(settings: &Settings, environment: &Environment, checkout: &Path) -> Result<Self, Error> {
        let network = if settings.network { Network::On } else { Network::Off };
        if !settings.sandbox && network == Network::Off {
            return Err(Error::NetworkNeedsSandbox);
        }
        if settings.memory_limit.is_some() && !cfg!(target_os = "linux") {
            return Err(Error::MemoryLimitNeedsLinux);
        }
        let support = settings.sandbox.then(sandbox::probe).transpose()?;
        let mut withheld = BTreeMap::new();
        if let Some((support, obstacle)) = support.and_then(|support| Some((support, support.obstacle()?))) {
            if network == Network::Off && !settings.allow_hosts.is_empty() {
                return Err(Error::HostsNeedNamespaces(obstacle));
            }
            let protected = readable_paths::protected(environment, checkout);
            let reasons = [
                (Facility::UnixSockets, survey::against_sockets(support, environment, &settings.allow_write)),
                (Facility::Tmp, survey::against_tmp(support, environment, &protected)),
                (Facility::Terminals, survey::against_terminals(support, environment)),
                (Facility::Loopback, (network == Network::Off).then(|| "the network is off".into())),
                (
                    Facility::Moves,
                    (!support.allows_moves()).then(|| "this kernel's Landlock forbids it".into()),
                ),
            ];
            withheld.extend(reasons.into_iter().filter_map(|(facility, reason)| Some((facility, reason?))));
        }
        let (hosts, memory_limit) = (settings.allow_hosts.clone(), settings.memory_limit);
        Ok(Self { support, network, hosts, memory_limit, withheld })
    }

    /// Whether the sandbox is on, leaves nothing open and withholds nothing.
    pub fn is_whole(&self) -> bool {
        self.support.is_some() && self.gaps().is_empty() && self.withheld.is_empty()
    }

    /// A few lines on what is protected and what is not, and how to get the rest.
    pub fn explain(&self) -> String {
        let mut lines = vec![self.summary()];
        if self.support.is_some() {
            let network = (self.network == Network::On).then_some(
                "commands can send what they read anywhere, and reach this machine's network services",
            );
            lines.push(format!("Protected: {PROTECTED}."));
            lines.extend(network.into_iter().chain(self.gaps()).map(|gap| format!("Not protected: {gap}.")));
        }
        let withheld = self.withheld.iter();
        lines.extend(
            withheld.map(|(facility, reason)| format!("Commands cannot {facility}, because {reason}.")),
        );
        lines.extend(
            self.obstacle().map(|obstacle| format!("Namespaces would lift these limits: {obstacle}.")),
        );
        lines.join("\n")
    }

    pub(super) fn has_namespaces(&self) -> bool {
        self.support.is_some_and(KernelSupport::has_namespaces)
    }

    /// Whether commands are given the machine's own `facility`, for want of namespaces.
    pub(super) fn shares(&self, facility: Facility) -> bool {
        self.obstacle().is_some() && !self.withholds(facility)
    }

    pub(super) fn withholds(&self, facility: Facility) -> bool {
        self.withheld.contains_key(&facility)
    }

    /// Why `facility` is withheld, and what keeps namespaces from providing it.
    pub(super) fn why_withheld(&self, facility: Facility) -> Option<(String, Obstacle)> {
        self.withheld.get(&facility).cloned().zip(self.obstacle())
    }

    fn obstacle(&self) -> Option<Obstacle> {
        self.support?.obstacle()
    }

    /// What is left open although the sandbox is on.
    fn gaps(&self) -> Vec<&'static str> {
        let Some(support) = self.support else { return Vec::new() };
        let late_sockets = self.shares(Facility::UnixSockets) && !support.restricts_named_sockets();
        let mut gaps = support.gaps(self.network);
        gaps.extend(late_sockets.then_some("Unix sockets made after the run starts can be reached"));
        gaps.extend(self.shares(Facility::Tmp).then_some("all commands share this container's /tmp"));
        gaps
    }

    fn summary(&self) -> String {
        let hosts = Vec::from_iter(self.hosts.iter().map(ToString::to_string)).join(", ");
        let network = match (self.network, hosts.is_empty()) {
            (Network::On, true) => "on".to_owned(),
            (Network::On, false) => "on, so `allow-hosts` limits nothing".to_owned(),
            (Network::Off, true) => "off".to_owned(),
            (Network::Off, false) => format!("off except for {hosts}"),
        };
        let memory = self.memory_limit.map(|limit| format!("; {limit} of memory for each command"));
        let bounds = match self.support {
            Some(support) => format!("{support}; network {network}"),
            None => "off: commands run with all your rights".to_owned(),
        };
        bounds + &memory.unwrap_or_default()
    }
}

/// One line, for the report. It leaves out the reasons, which name this machine's files.
impl fmt::Display for Containment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        self.gaps().iter().try_for_each(|gap| write!(f, "; {gap}"))?;
        self.withheld.keys().try_for_each(|facility| write!(f, "; commands cannot {facility}"))
    }
}
