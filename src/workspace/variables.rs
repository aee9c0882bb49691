//! The short list of the user's environment variables that commands inherit.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use crate::project::Python;
use crate::settings::{Environment, Settings};

/// Locale, proxies, mirrors and the choice of toolchain. Case is ignored.
const INHERITED: &[&str] = &[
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
const PATH_VALUED: &[&str] = &[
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
    "RBENV_ROOT",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
];
pub type Map = BTreeMap<String, String>;

/// What is taken from the user's environment.
pub struct Variables {
    pub path: Vec<PathBuf>,
    pub inherited: Map,
    pub passed: Map,
    pub for_setup: Map,
}

impl Variables {
    pub fn inherit(settings: &Settings, environment: &Environment, checkout: &Path, python: Python) -> Self {
        let listed =
            environment.vars().filter(|(name, _)| is_in(INHERITED, name) || is_in(PATH_VALUED, name));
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

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let variables = self.inherited.iter().filter(|(name, _)| is_in(PATH_VALUED, name));
        variables.flat_map(|(_, value)| std::env::split_paths(value))
    }
}

/// The variables that send HTTP clients through the sandbox's proxy, in place of any that `vars` has.
pub fn through_proxy(proxy: SocketAddr, vars: &Map) -> Map {
    let names = [
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "ALL_PROXY",
        "NPM_CONFIG_PROXY",
        "NPM_CONFIG_HTTPS_PROXY",
        "YARN_HTTP_PROXY",
        "YARN_HTTPS_PROXY",
        "CARGO_HTTP_PROXY",
    ];
    let urls = names.map(|name| (name, format!("http://{proxy}")));
    // Servers that commands start, and forwarded ports, are on the sandbox's own loopback.
    let direct = ("NO_PROXY", "localhost,127.0.0.1,::1,0.0.0.0".to_owned());
    let both_cases =
        |(name, value): (&str, String)| [(name.to_lowercase(), value.clone()), (name.to_owned(), value)];
    let mut changed: Map = urls.into_iter().chain([direct]).flat_map(both_cases).collect();
    let (host, port) = (proxy.ip(), proxy.port());
    let java =
        ["http", "https"].map(|scheme| format!("-D{scheme}.proxyHost={host} -D{scheme}.proxyPort={port}"));
    let java = Vec::from_iter(vars.get("JAVA_TOOL_OPTIONS").cloned().into_iter().chain(java)).join(" ");
    changed.extend([("JAVA_TOOL_OPTIONS".into(), java), ("NODE_USE_ENV_PROXY".into(), "1".into())]);
    changed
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

    use super::*;

    proptest! {
        #![proptest_config(crate::text::testing::seeded())]

        #[test]
        fn a_url_loses_its_credentials_and_nothing_else(login in "[a-zé:@%!]{0,12}", path in "[a-z@/]{0,8}") {
            let urls = |login: &str| format!("a=https://{login}h.test/{path} git+ssh://{login}h.test:1 x@y");
            prop_assert_eq!(without_passwords(&urls(&format!("{login}@"))), urls(""));
        }
    }
}
