//! A throw-away home and repository, and the binary run inside them with none of this machine's variables
//! but `PATH`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::{ModelServer, Run, Running};

pub const BINARY: &str = env!("CARGO_BIN_EXE_nightcrew");

/// A folder that holds `home/` and `repo/`. Relative paths start in `repo/`, so `../out` lies beside it.
pub struct World {
    _folder: TempDir,
    root: PathBuf,
    variables: BTreeMap<String, OsString>,
}

impl World {
    /// With an empty repository on `main`.
    pub fn new() -> Self {
        let world = Self::without_repository();
        world.git(["init", "--quiet", "--initial-branch", "main"]);
        world
    }

    /// With `repo/` a plain, empty folder, ready to be cloned into.
    pub fn without_repository() -> Self {
        Self::within(&std::env::temp_dir())
    }

    /// As [`World::without_repository`], in a folder of `parent`.
    pub fn within(parent: &Path) -> Self {
        let folder = tempfile::Builder::new().prefix("nightcrew-test-").tempdir_in(parent).unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["home", "repo"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        let world = Self { _folder: folder, root: root.clone(), variables: BTreeMap::new() }
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", root.join("home"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", root);
        if has_sandbox() { world } else { world.env("NIGHTCREW_SANDBOX", "off") }
    }

    /// Adds a file.
    pub fn file(self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Self {
        self.write(path, content);
        self
    }

    /// Adds a file that can be run.
    pub fn executable(self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Self {
        self.write(&path, content);
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// Commits every file.
    pub fn commit(self) -> Self {
        self.commit_all("Start");
        self
    }

    /// Sets a variable for every later command. To nightcrew, an empty one is unset.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    /// Points nightcrew at `server`, with a dummy key and retries that hardly wait.
    pub fn model(self, server: &ModelServer) -> Self {
        server.variables().into_iter().fold(self, |world, (name, value)| world.env(name, value))
    }

    /// Lets commands find this machine's toolchains, which a throw-away home would hide.
    pub fn toolchains(self) -> Self {
        let home = PathBuf::from(std::env::var_os("HOME").unwrap());
        [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")].into_iter().fold(
            self,
            |world, (name, folder)| {
                world.env(name, std::env::var_os(name).unwrap_or_else(|| home.join(folder).into()))
            },
        )
    }

    /// Lets commands reach the package registries as this machine does.
    pub fn registries(self) -> Self {
        let names = "JAVA_HOME SSL_CERT_FILE PIP_CERT REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS HTTPS_PROXY PIP_INDEX_URL NPM_CONFIG_REGISTRY";
        let set = names.split(' ').filter_map(|name| Some((name, std::env::var_os(name)?)));
        set.fold(self, |world, (name, value)| world.env(name, value))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn repo(&self) -> PathBuf {
        self.root.join("repo")
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// The folder of the mission with this id.
    pub fn mission(&self, id: &str) -> PathBuf {
        self.home().join(".local/state/nightcrew/missions").join(id)
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.repo().join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        match fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {}: {error}", path.display()),
        }
    }

    #[track_caller]
    pub fn read_json(&self, path: impl AsRef<Path>) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// Runs git, which must succeed, and returns what it printed without the last newline. Only these calls
    /// have an identity; nightcrew finds none.
    #[track_caller]
    pub fn git(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        let mut git = self.program("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "gc.auto=0"]);
        Run::of(git.args(arguments)).ok().stdout.trim_end_matches('\n').to_owned()
    }

    /// Commits every file and returns the commit's id.
    pub fn commit_all(&self, message: &str) -> String {
        self.git(["add", "--all"]);
        self.git(["commit", "--quiet", "--allow-empty", "--message", message]);
        self.git(["rev-parse", "HEAD"])
    }

    /// Runs nightcrew to its end.
    #[track_caller]
    pub fn run(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Run {
        self.spawn(arguments).wait()
    }

    /// Starts nightcrew, to be signalled or waited for.
    pub fn spawn(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Running {
        Running::start(&mut self.command(arguments))
    }

    /// nightcrew as a command to adjust, and then to give to [`Run::of`] or [`Running::start`].
    pub fn command(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    /// Any program, in the repository and with this world's variables.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.repo()).env_clear().envs(&self.variables).stdin(std::process::Stdio::null());
        command
    }
}

/// Whether this machine can sandbox commands. Where it cannot, worlds run with the sandbox off.
#[cfg(target_os = "linux")]
pub fn has_sandbox() -> bool {
    use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessFs::Refer).and_then(Ruleset::create).is_ok()
}

#[cfg(not(target_os = "linux"))]
pub fn has_sandbox() -> bool {
    false
}
