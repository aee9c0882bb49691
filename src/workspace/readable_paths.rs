//! Which parts of this machine a command may read: the system and the toolchains, except every place that is
//! known to hold credentials.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::home::HomeFiles;
use super::variables::Variables;
use crate::process::sandbox::Policy;
use crate::settings::Environment;

const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/nix/store",
    "/gnu/store",
    "/snap",
    "/var/lib/ca-certificates",
    "/var/cache/fontconfig",
    "/run/systemd/resolve",
    "/etc/resolv.conf",
];
/// Variables that point at credentials, or at a CI's own files.
const SECRET_PATHS: &[&str] = &[
    "RUNNER_TEMP",
    "GITHUB_WORKSPACE",
    "CI_BUILDS_DIR",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "KUBECONFIG",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "DOCKER_CONFIG",
    "GH_CONFIG_DIR",
    "NETRC",
    "NPM_CONFIG_USERCONFIG",
    "GRADLE_USER_HOME",
    "XDG_CONFIG_HOME",
];

pub fn grant_reading(
    policy: &mut Policy,
    environment: &Environment,
    checkout: &Path,
    variables: &Variables,
    home_files: &HomeFiles,
) {
    let mut hidden = protected(environment, checkout);
    hidden.retain(|path| path.exists());
    if rustix::process::geteuid().is_root() {
        find_private(&Path::new("/etc").canonicalize().unwrap_or_default(), 3, &mut hidden);
    }
    let mut readable: Vec<PathBuf> = SYSTEM.iter().map(PathBuf::from).collect();
    for folder in &variables.path {
        readable.extend(installation(folder, environment.home()));
        readable.push(folder.clone());
        for (link, program) in linked_programs(folder).filter(|(_, program)| !program.starts_with(checkout)) {
            readable.extend(program.parent().and_then(|folder| installation(folder, environment.home())));
            readable.push(link);
        }
    }
    readable.extend(variables.paths().chain(home_files.paths()));
    for path in readable.iter().filter(|path| path.is_absolute() && path.parent().is_some()) {
        policy.grant_around(path, &hidden);
    }
}

/// The links in a folder on `PATH`, with their targets. System folders are skipped: their targets are readable anyway.
fn linked_programs(folder: &Path) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let is_system =
        ["/bin", "/sbin", "/usr/bin", "/usr/sbin"].iter().any(|system| folder == Path::new(system));
    let entries = (!is_system).then(|| fs::read_dir(folder)).into_iter().flatten().flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    let resolved = links.filter_map(|link| Some((link.path(), link.path().canonicalize().ok()?)));
    resolved.filter(|(_, target)| is_program(target))
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

/// The toolchain that a folder of programs belongs to, such as a JDK, a conda environment or npm's packages.
fn installation(programs: &Path, home: Option<&Path>) -> Option<PathBuf> {
    if let Some(packages) = programs.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
        return Some(packages.to_owned());
    }
    let prefix = programs.parent().filter(|_| programs.ends_with("bin"))?;
    let is_shared = prefix.ends_with(".local") || home.is_some_and(|home| home.starts_with(prefix));
    let has_libraries = ["lib", "libexec", "pkg/tool"].iter().any(|name| prefix.join(name).is_dir());
    (has_libraries && !is_shared && !prefix.join(".git").exists()).then(|| prefix.to_owned())
}

/// What stays unreadable even inside a readable folder, as a checkout in `/usr/src/app` is.
pub fn protected(environment: &Environment, checkout: &Path) -> Vec<PathBuf> {
    let place = |name| environment.var(name).map(PathBuf::from);
    let mut hidden = vec![checkout.to_owned()];
    hidden.extend(SECRET_PATHS.iter().copied().chain(["HOME"]).filter_map(place));
    hidden.extend([environment.state_dir(), environment.cache_dir()].into_iter().flatten());
    if let Some(cargo) = place("CARGO_HOME") {
        hidden.extend(
            ["credentials", "credentials.toml", "config", "config.toml"].map(|name| cargo.join(name)),
        );
    }
    // A self-hosted Actions runner keeps its own credentials two folders up.
    hidden.extend(
        place("RUNNER_TEMP").map(|temp| temp.join("../..")).filter(|runner| runner.join(".runner").exists()),
    );
    // A folder that does not exist yet, such as the one for missions, is protected all the same.
    hidden.into_iter().map(|path| path.canonicalize().unwrap_or(path)).collect()
}

/// Root owns `/etc/shadow` and its like, so file modes alone would not keep its commands out.
fn find_private(folder: &Path, depth: u8, found: &mut Vec<PathBuf>) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink())) {
        match entry.metadata() {
            Ok(metadata) if metadata.permissions().mode() & 0o004 == 0 => found.push(entry.path()),
            Ok(metadata) if metadata.is_dir() && depth > 1 => find_private(&entry.path(), depth - 1, found),
            _ => {}
        }
    }
}
