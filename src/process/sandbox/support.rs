//! What this machine's kernel offers for a sandbox, what is left open without the rest, and how to get it.

use std::{fmt, io};

use super::policy::Network;

/// What the kernel offers to this process: namespaces, Landlock or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelSupport {
    /// The version of the kernel's Landlock interface, or 0.
    pub(super) landlock: i32,
    /// Why user, mount, IPC and network namespaces cannot be made.
    pub(super) obstacle: Option<Obstacle>,
    /// A PID namespace needs a `/proc` of its own, which is refused where a container masks parts of the old one.
    pub(super) pid_namespace: bool,
}

/// Why there are no namespaces. It prints as the cause and the remedy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub enum Obstacle {
    /// Ubuntu's policy since 23.10.
    AppArmor,
    /// The seccomp or AppArmor profile of a container engine.
    Container,
    /// A kernel setting, which this assignment would change.
    Sysctl(&'static str),
    /// An error number that points to none of these.
    Unknown(i32),
}

impl KernelSupport {
    /// Whether commands get an empty root, with their own `/tmp`, terminals, Unix sockets and loopback.
    pub fn has_namespaces(self) -> bool {
        self.obstacle.is_none()
    }

    pub fn obstacle(self) -> Option<Obstacle> {
        self.obstacle
    }

    /// Whether Landlock covers sockets that have a path.
    pub fn restricts_named_sockets(self) -> bool {
        self.landlock >= 9
    }

    /// Whether Landlock covers abstract sockets and signals.
    pub fn has_scopes(self) -> bool {
        self.landlock >= 6
    }

    /// What the sandbox cannot protect on this kernel.
    pub fn gaps(self, network: Network) -> Vec<&'static str> {
        let bare = !self.has_namespaces();
        let gaps = [
            (bare, "commands can change the modes and times of your files, and share /dev/shm with you"),
            (!self.pid_namespace && !self.has_scopes(), "commands can signal your other processes"),
            (!bare && !self.has_scopes() && network == Network::On, "abstract Unix sockets can be reached"),
            (bare && self.landlock < 3, "commands can truncate your files"),
        ];
        gaps.into_iter().filter_map(|(open, gap)| open.then_some(gap)).collect()
    }

    /// Whether a file can be moved or linked into another folder, which the first Landlock always refuses.
    pub fn allows_moves(self) -> bool {
        self.landlock != 1
    }
}

impl fmt::Display for KernelSupport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.landlock, self.has_namespaces()) {
            (0, _) => f.write_str("seccomp and namespaces, no Landlock"),
            (version, true) => write!(f, "Landlock {version}, seccomp and namespaces"),
            (version, false) => write!(f, "Landlock {version} and seccomp, no namespaces"),
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AppArmor => f.write_str(
                "AppArmor restricts user namespaces here, and an administrator can allow them with \
                 `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`",
            ),
            Self::Container => f.write_str(
                "this container forbids namespaces, and allows them when it is started with \
                 `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`",
            ),
            Self::Sysctl(assignment) => write!(
                f,
                "user namespaces are switched off here, and an administrator can allow them with \
                 `sudo sysctl -w {assignment}`"
            ),
            Self::Unknown(number) => write!(
                f,
                "namespaces fail here with \"{}\", so use a machine or container that allows user namespaces",
                io::Error::from_raw_os_error(*number)
            ),
        }
    }
}
