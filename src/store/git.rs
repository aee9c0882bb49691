//! The one builder of git commands: no hooks, no prompts, no background work, English messages, and an
//! environment without model keys.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use super::{Error, Result, parse_oid};
use crate::domain::Oid;
use crate::process::{Capture, Command, Output};
use crate::settings::Environment;

/// What git needs to find its configuration, its helpers and the network.
const VARIABLES: &[&str] =
    &["PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "GNUPGHOME", "DBUS_SESSION_BUS_ADDRESS", "CURL_CA_BUNDLE"];
const PREFIXES: &[&str] = &[
    "XDG_",
    "SSH_",
    "SSL_CERT_",
    "GIT_CONFIG_",
    "GIT_SSH",
    "GIT_SSL",
    "GIT_LFS_",
    "GIT_ASKPASS",
    "GIT_EXEC_PATH",
    "GIT_CEILING_DIRECTORIES",
];

const OVERRIDES: &[(&str, &str)] = &[
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", "false"),
    ("core.splitIndex", "false"),
    ("core.safecrlf", "false"),
    ("core.ignoreStat", "false"),
    ("core.quotePath", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("submodule.recurse", "false"),
    ("protocol.version", "2"),
    // The user chose this repository, whoever owns it. In a container that is seldom the same account.
    ("safe.directory", "*"),
];

/// Where and how git runs. Cloning gives a base for several commands.
#[derive(Clone)]
#[must_use]
pub struct Git {
    environment: Environment,
    folder: OsString,
    variables: Vec<(&'static str, OsString)>,
    config: Vec<(String, OsString)>,
    stdin: Option<Vec<u8>>,
    timeout: Option<Duration>,
}

impl Git {
    pub fn new(environment: &Environment, folder: &Path) -> Self {
        Self {
            environment: environment.clone(),
            folder: folder.into(),
            variables: Vec::new(),
            config: OVERRIDES.iter().map(|(key, value)| ((*key).into(), value.into())).collect(),
            stdin: None,
            timeout: None,
        }
    }

    pub fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Settings are passed in the environment, where other users cannot read a token.
    pub fn config(mut self, key: impl Into<String>, value: impl Into<OsString>) -> Self {
        self.config.push((key.into(), value.into()));
        self
    }

    pub fn within(mut self, work_tree: &Path) -> Self {
        self.folder = work_tree.into();
        self.env("GIT_WORK_TREE", work_tree)
    }

    pub fn folder(&self) -> &Path {
        self.folder.as_ref()
    }

    pub fn index(self, file: &Path) -> Self {
        self.env("GIT_INDEX_FILE", file)
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    /// Input for `-z --stdin`.
    pub fn paths(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let terminated = |path: &Path| [path.as_os_str().as_bytes(), b"\0"].concat();
        self.stdin(paths.into_iter().flat_map(|path| terminated(path.as_ref())).collect::<Vec<_>>())
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Standard output, or an error with git's own message.
    pub async fn run(self, args: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        let output = self.attempt(args).await?;
        if output.success() { Ok(output.stdout) } else { Err(failure(&args[0], &output)) }
    }

    pub async fn text(self, args: &[impl AsRef<OsStr>]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args).await?).into_owned())
    }

    pub async fn oid(self, args: &[impl AsRef<OsStr>]) -> Result<Oid> {
        parse_oid(&self.text(args).await?)
    }

    /// For commands whose exit status is an answer.
    pub async fn attempt(self, args: &[impl AsRef<OsStr>]) -> Result<Output> {
        let inherited = self.environment.vars().filter(|(name, _)| is_inherited(name));
        let given = self.environment.var("GIT_CONFIG_COUNT").and_then(|count| count.parse::<u16>().ok());
        let given = usize::from(given.unwrap_or(0));
        let mut command = Command::new("git")
            .args(args)
            .cwd(&self.folder)
            .capture(Capture::Whole)
            .envs(inherited)
            .envs([("LC_ALL", "C"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_OPTIONAL_LOCKS", "0")])
            .envs([("GIT_NO_REPLACE_OBJECTS", "1"), ("GIT_LFS_SKIP_DOWNLOAD_ERRORS", "1")])
            .envs(self.variables)
            .env("GIT_CONFIG_COUNT", (given + self.config.len()).to_string());
        for (number, (key, value)) in (given..).zip(self.config) {
            command = command.env(format!("GIT_CONFIG_KEY_{number}"), key);
            command = command.env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        if let Some(bytes) = self.stdin {
            command = command.stdin(bytes);
        }
        if let Some(timeout) = self.timeout {
            command = command.timeout(timeout);
        }
        Ok(command.run().await?)
    }
}

pub fn failure(command: impl AsRef<OsStr>, output: &Output) -> Error {
    Error::Git {
        command: command.as_ref().to_string_lossy().into_owned(),
        exit: output.exit,
        message: output.stderr_text().trim().to_owned(),
    }
}

/// The items of output that `-z` asked for.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn is_inherited(name: &str) -> bool {
    VARIABLES.contains(&name)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || name.to_ascii_lowercase().ends_with("_proxy")
}
