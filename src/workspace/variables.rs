//! The environment of a workspace's commands: a short list of the user's variables, and the worktree's own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::factory::Shared;
use super::home::CARGO_CONFIG;
use super::instance::Layout;
use crate::project::Python;
use crate::settings::{Environment, Settings};

/// Locale, proxies, mirrors and the choice of toolchain. Case is ignored.
const PLAIN: &[&str] = &[
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "LC_COLLATE",
    "LC_MESSAGES",
    "TZ",
    "USER",
    "LOGNAME",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "CC",
    "CXX",
    "RUSTUP_TOOLCHAIN",
    "RUSTUP_DIST_SERVER",
    "CARGO_HTTP_PROXY",
    "CARGO_BUILD_JOBS",
    "CARGO_NET_GIT_FETCH_WITH_CLI",
    "PYENV_VERSION",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "PIP_TRUSTED_HOST",
    "PIP_NO_INDEX",
    "PIP_DEFAULT_TIMEOUT",
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
    "UV_NATIVE_TLS",
    "UV_PYTHON",
    "NPM_CONFIG_REGISTRY",
    "NPM_CONFIG_PROXY",
    "NPM_CONFIG_HTTPS_PROXY",
    "YARN_REGISTRY",
    "YARN_NPM_REGISTRY_SERVER",
    "COREPACK_NPM_REGISTRY",
    "GOPROXY",
    "GOSUMDB",
    "GONOSUMDB",
    "GOPRIVATE",
    "GOTOOLCHAIN",
    "MVNW_REPOURL",
];
/// Variables whose values are paths, which commands may then read. Case is ignored.
const PLACES: &[&str] = &[
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NIX_SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "NPM_CONFIG_CAFILE",
    "PIP_CERT",
    "PIP_FIND_LINKS",
    "CARGO_HTTP_CAINFO",
    "RUSTUP_HOME",
    "PYENV_ROOT",
    "NVM_DIR",
    "VOLTA_HOME",
    "ASDF_DATA_DIR",
    "JAVA_HOME",
    "MAVEN_HOME",
    "GOROOT",
    "ANDROID_HOME",
    "DOTNET_ROOT",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
];
/// Each variable, and the folder of [`Layout::caches`] that it names.
pub const CACHES: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "xdg"),
    ("CARGO_HOME", "cargo"),
    ("GRADLE_USER_HOME", "gradle"),
    ("MAVEN_USER_HOME", "maven"),
    ("GOPATH", "go"),
    ("npm_config_cache", "npm"),
    ("npm_config_store_dir", "pnpm"),
    ("YARN_GLOBAL_FOLDER", "yarn"),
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
    // Without capabilities root cannot give files away, and tar would fail for trying.
    ("TAR_OPTIONS", "--no-same-owner"),
];

pub type Map = BTreeMap<String, String>;

/// What is taken from the user's environment.
pub struct Variables {
    pub path: Vec<PathBuf>,
    inherited: Map,
    passed: Map,
    pub for_setup: Map,
}

impl Variables {
    pub fn inherit(settings: &Settings, environment: &Environment, checkout: &Path, python: Python) -> Self {
        let listed = environment.vars().filter(|(name, _)| is_in(PLAIN, name) || is_in(PLACES, name));
        // A mirror's URL can hold a token anywhere, and naming it in `setup-env` says that it does.
        let listed = listed.filter(|(name, _)| !settings.setup_env.iter().any(|secret| secret == name));
        let mut inherited: Map =
            listed.map(|(name, value)| (name.into(), without_passwords(value))).collect();
        let named = |names: &[String]| -> Map {
            names.iter().filter_map(|name| Some((name.clone(), environment.var(name)?.into()))).collect()
        };
        if !settings.sandbox {
            inherited.extend(named(&["HOME".into()]));
        }
        let virtualenv = environment.var("VIRTUAL_ENV").map(|root| Path::new(root).join("bin"));
        let is_wanted = |folder: &PathBuf| {
            if virtualenv.as_ref() == Some(folder) {
                return python != Python::Own;
            }
            // Programs in the checkout would run the user's code, not the worktree's.
            folder.is_absolute() && !folder.canonicalize().is_ok_and(|folder| folder.starts_with(checkout))
        };
        let path = std::env::split_paths(environment.var("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin"));
        Self {
            path: path.filter(is_wanted).collect(),
            inherited,
            passed: named(&settings.pass_env),
            for_setup: named(&settings.setup_env),
        }
    }

    pub fn places(&self) -> impl Iterator<Item = PathBuf> {
        self.inherited
            .iter()
            .filter(|(name, _)| is_in(PLACES, name))
            .flat_map(|(_, value)| std::env::split_paths(value))
    }
}

/// The variables of one workspace. `pass-env` has the last word, except on `PATH` and `NIGHTCREW_SLOT`.
pub fn assemble(factory: &Shared, layout: &Layout, slot: u32) -> Map {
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
        set(name, text(&layout.caches.join(folder)));
    }
    let (home, temp) = (text(&layout.home()), text(layout.temp()));
    set("HOME", home.clone());
    set("TMPDIR", temp.clone());
    // Java asks the user database for the home folder, and knows no TMPDIR.
    let repository = text(&layout.caches.join("maven/repository"));
    let maven_home =
        if factory.containment.means.is_some() { format!("-Duser.home={home} ") } else { String::new() };
    set("MAVEN_OPTS", format!("{maven_home}-Dmaven.repo.local={repository}"));
    if factory.containment.means.is_some_and(|means| !means.has_private_tmp()) {
        set("JAVA_TOOL_OPTIONS", format!("-Djava.io.tmpdir={temp} -XX:-UsePerfData"));
    }
    // Worktrees that share a build folder pass each other's tests.
    for (key, name) in [("target-dir", "CARGO_TARGET_DIR"), ("build-dir", "CARGO_BUILD_BUILD_DIR")] {
        if factory.home_files.config(CARGO_CONFIG).contains(key) {
            set(name, text(&layout.worktree.join("target")));
        }
    }
    let mut path: Vec<_> = factory.variables.path.iter().map(|folder| text(folder)).collect();
    match factory.project.python {
        Python::Own => {
            let virtualenv = layout.tools().join("venv");
            set("VIRTUAL_ENV", text(&virtualenv));
            set("UV_PROJECT_ENVIRONMENT", text(&virtualenv));
            path.insert(0, text(&virtualenv.join("bin")));
        }
        Python::Inherited => {
            set("PYTHONPATH", format!("{0}/src:{0}", text(&layout.worktree)));
        }
        Python::Unused => {}
    }
    vars.extend(factory.variables.inherited.clone());
    vars.extend(factory.variables.passed.clone());
    vars.extend([("PATH".into(), path.join(":")), ("NIGHTCREW_SLOT".into(), slot.to_string())]);
    vars
}

/// `text` with the user and password taken out of every URL in it.
pub fn without_passwords(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut clean = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let authority = piece.split(|c: char| c == '/' || c.is_whitespace()).next().unwrap_or_default();
        clean.extend(["://", &piece[authority.rfind('@').map_or(0, |at| at + 1)..]]);
    }
    clean
}

fn is_in(names: &[&str], name: &str) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_url_loses_its_credentials_and_nothing_else(login in "[a-zé:@%!]{0,12}", path in "[a-z@/]{0,8}") {
            let urls = |login: &str| format!("a=https://{login}h.test/{path} git+ssh://{login}h.test:1 x@y");
            prop_assert_eq!(without_passwords(&urls(&format!("{login}@"))), urls(""));
        }
    }
}
