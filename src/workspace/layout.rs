//! A workspace's folders, and the variables and sandbox policy that give them to its commands.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::containment::Facility;
use super::factory::{Purpose, Shared};
use super::home::{CARGO_CONFIG, GRADLE_CONFIG};
use super::variables::Map;
use super::{At, Error};
use crate::files;
use crate::process::sandbox::{Access, Policy};
use crate::project::Python;
use crate::store::Worktree;

/// Each variable, and the folder of [`Layout::caches`] that it names.
const CACHES: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "xdg"),
    ("CARGO_HOME", "cargo"),
    ("GRADLE_USER_HOME", "gradle"),
    ("MAVEN_USER_HOME", "maven"),
    ("GOPATH", "go"),
    ("npm_config_cache", "npm"),
    ("npm_config_store_dir", "pnpm"),
    ("YARN_GLOBAL_FOLDER", "yarn"),
    ("NUGET_PACKAGES", "nuget"),
];
const FIXED: &[(&str, &str)] = &[
    ("CI", "true"),
    ("TERM", "dumb"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // Python trusts a cached module whose source has the same size and second, whatever it now says.
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    // A hard link would let one worktree edit another's packages.
    ("UV_LINK_MODE", "copy"),
    ("npm_config_update_notifier", "false"),
    // A daemon would build this worktree inside another's sandbox.
    ("GRADLE_OPTS", "-Dorg.gradle.daemon=false"),
    ("MSBUILDDISABLENODEREUSE", "1"),
    ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
    ("PDM_CHECK_UPDATE", "false"),
    // Without capabilities root cannot give files away, and tar would fail for trying.
    ("TAR_OPTIONS", "--no-same-owner"),
];

/// A workspace's folders, all canonical. Commands can write inside the ones they are given but cannot
/// replace them, so the runner may use their paths outside the sandbox.
pub(super) struct Layout {
    pub worktree: PathBuf,
    pub caches: PathBuf,
    /// Where commands see Cargo's cache. Cargo ties a build to that path, so where there are namespaces the verifier's
    /// cache appears at the path of the agents', and one build serves both.
    cargo_home: PathBuf,
    own: PathBuf,
    /// Not under `own`, because the path of a Unix socket must be short.
    temp: TempDir,
}

impl Layout {
    /// Makes the folders and fills the home.
    pub fn create(factory: &Shared, worktree: &Path, own: &Path, purpose: Purpose) -> Result<Self, Error> {
        fs::create_dir_all(&factory.caches)
            .map_err(|source| Error::CacheFolder { path: factory.caches.clone(), source })?;
        let mut temp = tempfile::Builder::new();
        temp.prefix("nightcrew-").permissions(Permissions::from_mode(0o700));
        let temp = factory.system_temp.canonicalize().and_then(|folder| temp.tempdir_in(folder));
        let caches = |purpose| {
            make_folder(&factory.caches.join(match purpose {
                Purpose::Agents => "agents",
                Purpose::Verify => "verify",
                Purpose::Plugins => "plugins",
            }))
        };
        let shown_as = match purpose {
            Purpose::Verify if factory.containment.has_namespaces() => Purpose::Agents,
            other => other,
        };
        let layout = Self {
            worktree: worktree.canonicalize().at(worktree)?,
            caches: caches(purpose)?,
            cargo_home: make_folder(&caches(shown_as)?.join("cargo"))?,
            own: make_folder(own)?,
            temp: temp.at(&factory.system_temp)?,
        };
        for folder in layout.writable() {
            fs::create_dir_all(&folder).at(&folder)?;
        }
        factory.home_files.install(&layout.home()).at(&layout.home())?;
        // These two read their configuration from the folder that holds their cache.
        for name in [CARGO_CONFIG, GRADLE_CONFIG] {
            let path = layout.caches.join(name.trim_start_matches('.'));
            files::replace(&path, factory.home_files.config(name).as_bytes(), files::PRIVATE).at(&path)?;
        }
        Ok(layout)
    }

    pub fn temp(&self) -> &Path {
        self.temp.path()
    }

    pub fn home(&self) -> PathBuf {
        self.own.join("home")
    }

    /// Where the virtualenv goes.
    pub fn tools(&self) -> PathBuf {
        self.own.join("tools")
    }

    pub fn stamp(&self) -> PathBuf {
        self.own.join("setup.json")
    }

    pub fn written(&self) -> PathBuf {
        self.own.join("written")
    }

    fn writable(&self) -> impl Iterator<Item = PathBuf> {
        let caches = CACHES.iter().map(|(_, name)| self.caches.join(name));
        let git = Worktree::own_git_folder(&self.worktree);
        caches.chain([self.worktree.clone(), git, self.temp().into(), self.home(), self.tools()])
    }

    pub fn policy(&self, factory: &Shared) -> Policy {
        let mut policy = factory.policy.clone();
        for path in
            factory.readable.iter().chain(factory.templates.get().map(|templates| &templates.worktrees))
        {
            policy.grant(path, Access::Read);
        }
        for folder in self.writable() {
            policy.grant(&folder, Access::Write);
        }
        if !self.cargo_home.starts_with(&self.caches) {
            policy.replaced.insert(self.cargo_home.clone(), self.caches.join("cargo"));
        }
        policy.make_read_only(&self.worktree.join(".git"));
        policy.temp = Some(self.temp().into());
        policy
    }

    /// The variables of one workspace. `pass-env` overrides all of them except `PATH` and `NIGHTCREW_SLOT`.
    pub fn variables(&self, factory: &Shared, slot: u32) -> Map {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut vars = Map::new();
        let mut set = |name: &str, value: String| vars.insert(name.into(), value);
        for &(name, value) in FIXED {
            set(name, value.into());
        }
        // npm warns of the variable that is pnpm's.
        for (name, folder) in
            CACHES.iter().filter(|(_, folder)| *folder != "pnpm" || factory.project.uses("pnpm"))
        {
            set(name, text(&self.caches.join(folder)));
        }
        set("CARGO_HOME", text(&self.cargo_home));
        let (home, temp) = (text(&self.home()), text(self.temp()));
        set("HOME", home.clone());
        set("TMPDIR", temp.clone());
        // The system's folder of gems is read-only.
        set("BUNDLE_PATH", text(&self.tools().join("gems")));
        // Java asks the user database for the home folder, and ignores TMPDIR.
        let repository = text(&self.caches.join("maven/repository"));
        let maven_home = if factory.containment.support.is_some() {
            format!("-Duser.home={home} ")
        } else {
            String::new()
        };
        set("MAVEN_OPTS", format!("{maven_home}-Dmaven.repo.local={repository}"));
        if factory.containment.withholds(Facility::Tmp) {
            set("JAVA_TOOL_OPTIONS", format!("-Djava.io.tmpdir={temp} -XX:-UsePerfData"));
        }
        // Worktrees that share a build folder pass each other's tests.
        for (key, name) in [("target-dir", "CARGO_TARGET_DIR"), ("build-dir", "CARGO_BUILD_BUILD_DIR")] {
            if factory.home_files.config(CARGO_CONFIG).contains(key) {
                set(name, text(&self.worktree.join("target")));
            }
        }
        let mut path: Vec<_> = factory.variables.path.iter().map(|folder| text(folder)).collect();
        match factory.project.python {
            Python::Own => {
                let virtualenv = self.tools().join("venv");
                set("VIRTUAL_ENV", text(&virtualenv));
                set("UV_PROJECT_ENVIRONMENT", text(&virtualenv));
                path.insert(0, text(&virtualenv.join("bin")));
            }
            Python::Inherited => {
                set("PYTHONPATH", format!("{0}/src:{0}", text(&self.worktree)));
            }
            Python::Unused => {}
        }
        vars.extend(factory.variables.inherited.clone());
        vars.extend(factory.variables.passed.clone());
        vars.extend([("PATH".into(), path.join(":")), ("NIGHTCREW_SLOT".into(), slot.to_string())]);
        vars
    }
}

fn make_folder(path: &Path) -> Result<PathBuf, Error> {
    Ok(fs::create_dir_all(path).and_then(|()| path.canonicalize()).at(path)?)
}
