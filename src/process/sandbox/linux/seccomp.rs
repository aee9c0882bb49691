//! Refuses the system calls that bypass the other layers, and the socket families that nothing else restricts.

use std::collections::BTreeMap;
use std::io;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch,
};

use super::super::{KernelSupport, Network, Policy};
use super::check;

const REFUSED: &[libc::c_long] = &[
    // It makes sockets unseen by this filter.
    libc::SYS_io_uring_setup,
    // The kernel's key rings hold credentials.
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    // In a user namespace of its own, a command could mount a writable view of its cgroup, which is the runner's.
    libc::SYS_mount,
    libc::SYS_fsopen,
];
/// x86-64 also accepts each call under a second number, with this bit set.
const X32: i64 = 0x4000_0000;

pub struct Filter(BpfProgram);

pub fn probe() -> io::Result<()> {
    architecture().map_err(io::Error::other)?;
    // SAFETY: the call takes plain numbers.
    check(unsafe { libc::prctl(libc::PR_GET_SECCOMP) }).map(drop)
}

impl Filter {
    pub fn new(policy: &Policy, support: KernelSupport) -> io::Result<Self> {
        let mut families = vec![libc::AF_NETLINK];
        if policy.unix_sockets {
            families.push(libc::AF_UNIX);
        }
        if support.has_namespaces() || policy.network == Network::On {
            families.extend([libc::AF_INET, libc::AF_INET6]);
        }
        compile(&families).map(Self).map_err(io::Error::other)
    }

    pub fn enforce(&self) -> io::Result<()> {
        seccompiler::apply_filter(&self.0).map_err(|_| io::Error::last_os_error())
    }
}

fn compile(socket_families: &[i32]) -> Result<BpfProgram, BackendError> {
    let is_not = |family: &i32| {
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family.unsigned_abs().into())
    };
    let other_family = SeccompRule::new(socket_families.iter().map(is_not).collect::<Result<_, _>>()?)?;
    let mut rules: BTreeMap<_, _> = REFUSED.iter().map(|&call| (call, Vec::new())).collect();
    rules.insert(libc::SYS_socket, vec![other_family]);
    if cfg!(target_arch = "x86_64") {
        rules.extend(rules.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    }
    let refuse = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    SeccompFilter::new(rules, SeccompAction::Allow, refuse, architecture()?)?.try_into()
}

fn architecture() -> Result<TargetArch, BackendError> {
    std::env::consts::ARCH.try_into()
}
