//! Without namespaces, commands can have only the machine's own `/tmp`, terminals and Unix sockets. This looks at
//! what each would expose, so that the ones which expose nothing can be allowed.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use walkdir::{DirEntry, WalkDir};

use crate::process::sandbox::{KernelSupport, Obstacle};
use crate::settings::Environment;

/// Where workspaces keep their temporary files while `/tmp` is open to all of them.
pub const SPARE_TEMP: &str = "/var/tmp";

const ENGINE_SOCKETS: &[&str] = &[
    "/var/run/docker.sock",
    "/run/podman/podman.sock",
    "/run/containerd/containerd.sock",
    "/run/crio/crio.sock",
    "/run/buildkit/buildkitd.sock",
];
/// The starts of the names of the caches that building an image leaves in `/tmp`.
const TEMP_CACHES: &[&str] = &["hsperfdata_", "node-compile-cache", "v8-compile-cache", "core-js-banners"];

/// The sockets that the kernel lists or that usually exist, by their real paths.
pub fn known_sockets(environment: &Environment) -> Vec<PathBuf> {
    let variables = ["DOCKER_HOST", "CONTAINER_HOST", "SSH_AUTH_SOCK"].into_iter();
    let named =
        variables.filter_map(|name| environment.var(name)).map(|url| url.trim_start_matches("unix://"));
    let table = socket_table();
    let listed = table.lines().filter_map(|line| line.find(" /").map(|at| &line[at + 1..]));
    let mut paths: Vec<_> = ENGINE_SOCKETS.iter().copied().chain(named).chain(listed).collect();
    paths.sort_unstable();
    paths.dedup();
    paths.into_iter().flat_map(fs::canonicalize).filter(|path| is_socket(path)).collect()
}

/// Why commands may not make Unix sockets, if so. `opened` holds what the operator lets them write.
pub fn against_sockets(
    support: KernelSupport,
    environment: &Environment,
    opened: &[PathBuf],
) -> Option<String> {
    if support.restricts_named_sockets() {
        return None;
    }
    if !support.has_scopes() && socket_table().contains(" @") {
        return Some("they could then reach this machine's abstract sockets".into());
    }
    // The kernel does not list a socket that was mounted from outside the container, alone or in its folder.
    let mounts = fs::read("/proc/self/mounts").unwrap_or_default();
    let mounts = String::from_utf8_lossy(&mounts);
    let mounted = mounts.lines().filter_map(|line| line.split(' ').nth(1).map(Path::new));
    let mounted = mounted.filter(|path| !path.starts_with("/proc") && !path.starts_with("/sys"));
    let searched = mounted.map(|path| (path, 1)).chain([(Path::new("/run"), 4)]);
    let found = searched.flat_map(|(path, depth)| WalkDir::new(path).max_depth(depth)).flatten();
    let found = found.map(DirEntry::into_path).filter(|path| is_socket(path));
    let opened: Vec<_> = opened.iter().flat_map(fs::canonicalize).collect();
    let mut sockets = known_sockets(environment).into_iter().chain(found);
    let socket =
        sockets.find(|path| is_writable(path) && !opened.iter().any(|open| path.starts_with(open)))?;
    Some(format!("they could then reach {}", socket.display()))
}

/// Why commands may not use `/tmp`, if so. No command may read what is `protected`.
pub fn against_tmp(
    support: KernelSupport,
    environment: &Environment,
    protected: &[PathBuf],
) -> Option<String> {
    if !is_container(support, environment) {
        return Some("your other programs keep their files there".into());
    }
    if !is_writable(SPARE_TEMP.as_ref()) {
        return Some(format!("nightcrew cannot move its own files from there to {SPARE_TEMP}"));
    }
    let is_cache = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 1 && TEMP_CACHES.iter().any(|cache| name.starts_with(cache))
    };
    let entries = WalkDir::new("/tmp").into_iter().filter_entry(|entry| !is_cache(entry)).flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir()).map(DirEntry::into_path);
    let held = protected.iter().filter(|path| path.starts_with("/tmp")).cloned().chain(files).next()?;
    Some(format!("it holds {}", held.display()))
}

/// Why commands may not use pseudo-terminals, if so. A container's terminal shows only this run.
pub fn against_terminals(support: KernelSupport, environment: &Environment) -> Option<String> {
    if is_container(support, environment) {
        return None;
    }
    let mut terminals = fs::read_dir("/dev/pts").into_iter().flatten().flatten().map(|entry| entry.path());
    let yours = terminals.find(|path| !path.ends_with("ptmx") && access(path, Access::READ_OK).is_ok())?;
    Some(format!("they could then read what you type into {}", yours.display()))
}

/// A service manager can forbid namespaces in the same way as a container engine, so an engine's mark is needed too.
fn is_container(support: KernelSupport, environment: &Environment) -> bool {
    let has_mark = ["/.dockerenv", "/run/.containerenv"].iter().any(|mark| Path::new(mark).exists())
        || environment.var("KUBERNETES_SERVICE_HOST").is_some();
    has_mark && support.obstacle() == Some(Obstacle::Container)
}

pub fn is_socket(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.file_type().is_socket())
}

fn is_writable(path: &Path) -> bool {
    access(path, Access::WRITE_OK).is_ok()
}

fn socket_table() -> String {
    String::from_utf8_lossy(&fs::read("/proc/net/unix").unwrap_or_default()).into_owned()
}
