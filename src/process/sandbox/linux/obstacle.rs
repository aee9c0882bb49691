//! Works out why namespaces failed, so that the user is given the remedy for this machine.

use std::fs;

use super::super::Obstacle;
use super::namespaces::Failure;

pub fn diagnose(failure: &Failure) -> Obstacle {
    let has = |file: &str, text: &str| fs::read_to_string(file).is_ok_and(|found| found.contains(text));
    let (Failure::Entering(error) | Failure::Using(error)) = failure;
    let number = error.raw_os_error().unwrap_or(libc::EINVAL);
    let is_denied = [libc::EPERM, libc::EACCES].contains(&number);
    // Docker's seccomp profile refuses the first step. The AppArmor profiles of engines refuse mounts.
    let is_filtered = matches!(failure, Failure::Entering(_)) && has("/proc/self/status", "Seccomp:\t2");
    let is_confined =
        ["docker", "container", "crio"].iter().any(|engine| has("/proc/self/attr/current", engine));
    if number == libc::ENOSPC {
        Obstacle::Sysctl("user.max_user_namespaces=10000")
    } else if is_denied && (is_filtered || is_confined) {
        Obstacle::Container
    } else if has("/proc/sys/kernel/unprivileged_userns_clone", "0") {
        Obstacle::Sysctl("kernel.unprivileged_userns_clone=1")
    } else if number == libc::EACCES || has("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1") {
        Obstacle::AppArmor
    } else {
        Obstacle::Unknown(number)
    }
}
