//! Tells a failure that this machine caused from one that the project did.

use itertools::Itertools;

use super::{Error, Refusal, Workspace};
use crate::domain::event::StopCause;
use crate::project::{Probe, ToolFault};

const DISK_FULL: [&str; 3] = ["No space left on device", "ENOSPC", "Disk quota exceeded"];
/// With less room than this, any failure is put down to the disk.
const NO_ROOM: u64 = 1 << 20;
/// A command that ran out of room may have removed its files again, which leaves up to about this much.
const LITTLE_ROOM: u64 = 256 << 20;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Tool(#[from] ToolFault),
    #[error(transparent)]
    Sandbox(#[from] Refusal),
    #[error("there is no space left on the device")]
    DiskFull,
}

impl Fault {
    pub fn cause(&self) -> StopCause {
        match self {
            Self::Tool(fault) => fault.cause(),
            Self::Sandbox(_) => StopCause::Sandbox,
            Self::DiskFull => StopCause::DiskFull,
        }
    }

    /// Whether the two may be one fault, met in different worktrees.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tool(one), Self::Tool(other)) => one.tool() == other.tool(),
            _ => self.cause() == other.cause(),
        }
    }

    /// The fault of the tools or the disk that a failed command's `output` names.
    pub(super) fn in_output(output: &str) -> Option<Self> {
        if names_full_disk(output) {
            Some(Self::DiskFull)
        } else {
            ToolFault::in_output(output).map(Self::Tool)
        }
    }
}

impl Workspace {
    /// The fault that a failed command's `output` points to. A change can provoke the same words, so the machine is to
    /// blame only if the base has the fault too.
    pub fn fault(&self, output: &str) -> Option<Fault> {
        Fault::in_output(output)
            .or_else(|| self.refusal(output).filter(Refusal::has_remedy).map(Fault::Sandbox))
    }

    /// Whether a command that failed with `output` ran out of disk space, as the disk itself shows.
    pub fn ran_out_of_room(&self, output: &str) -> bool {
        let needed = if names_full_disk(output) { LITTLE_ROOM } else { NO_ROOM };
        let disks = [self.path(), self.temp(), &self.layout.caches].map(rustix::fs::statvfs);
        disks
            .iter()
            .flatten()
            .any(|disk| disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < needed)
    }

    /// Fails if a program that the project's commands need is missing or too old. Those that `setup` may install
    /// are looked for only if it `has_run`.
    pub async fn check_tools(&self, has_run: bool) -> Result<(), Error> {
        let project = &self.factory.project;
        let readable = project.programs.iter().map(|name| Probe::readable(name));
        let probes = readable.chain(project.probes.iter().filter(|_| has_run).cloned()).collect_vec();
        if !probes.is_empty() {
            let line =
                |(index, probe): (usize, &Probe)| format!("({}) &>/dev/null || echo {index}", probe.command);
            let failed = self.shell(&probes.iter().enumerate().map(line).join("\n")).run().await?;
            if let Some(probe) =
                failed.stdout_text().lines().find_map(|index| probes.get(index.parse::<usize>().ok()?))
            {
                return Err(Fault::from(ToolFault::Missing(probe.tool.clone())).into());
            }
        }
        for minimum in &project.minimums {
            let ran = self.shell(&minimum.command()).run().await?;
            if let Some(fault) = minimum.fault(&ran.stdout_text()).filter(|_| ran.success()) {
                return Err(Fault::from(fault).into());
            }
        }
        Ok(())
    }
}

fn names_full_disk(output: &str) -> bool {
    DISK_FULL.iter().any(|words| output.contains(words))
}
