//! The home folder that sandboxed commands see: links to the user's toolchains, and copies of the package
//! managers' configuration that keep mirrors and proxies but no credentials.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::is_behind_link;
use super::variables::without_passwords;
use crate::files;
use crate::files::read_text;
use crate::process::sandbox::{Access, Policy};
use crate::settings::{Environment, Settings};

const TOOLCHAINS: &[&str] = &[
    ".rustup",
    ".pyenv",
    ".nvm",
    ".volta",
    ".fnm",
    ".asdf",
    ".tool-versions",
    ".rbenv",
    ".goenv",
    ".jdks",
    ".sdkman/candidates",
    ".local/lib",
    ".local/pipx",
    ".local/share/pipx",
    ".local/share/fnm",
    ".local/share/mise/installs",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".m2/toolchains.xml",
];
pub const CARGO_CONFIG: &str = ".cargo/config.toml";
pub const GRADLE_CONFIG: &str = ".gradle/gradle.properties";

/// Each file under the home folder, and the variable and path beneath it that can move it elsewhere.
const CONFIGS: &[(&str, Format, Option<Relocation>)] = &[
    (CARGO_CONFIG, Format::Lines, Some(("CARGO_HOME", "config.toml"))),
    (".npmrc", Format::Lines, Some(("NPM_CONFIG_USERCONFIG", ""))),
    (".yarnrc", Format::Lines, None),
    (".yarnrc.yml", Format::Lines, None),
    (".pip/pip.conf", Format::Lines, None),
    (".config/pip/pip.conf", Format::Lines, Some(("PIP_CONFIG_FILE", ""))),
    (".config/uv/uv.toml", Format::Lines, Some(("UV_CONFIG_FILE", ""))),
    (".config/go/env", Format::Lines, Some(("GOENV", ""))),
    (".m2/settings.xml", Format::Maven, None),
    (GRADLE_CONFIG, Format::Gradle, Some(("GRADLE_USER_HOME", "gradle.properties"))),
];

type Relocation = (&'static str, &'static str);

#[derive(Clone, Copy)]
enum Format {
    Lines,
    Maven,
    Gradle,
}

/// What goes into each workspace's home, by its path in there.
#[derive(Default)]
pub struct HomeFiles {
    links: Vec<(PathBuf, PathBuf)>,
    configs: Vec<(&'static str, String)>,
    /// Files outside that must be readable for the above to work.
    needs: Vec<PathBuf>,
}

impl HomeFiles {
    /// `allowed` is what the operator has opened; a file in it is copied with its credentials.
    pub fn gather(settings: &Settings, environment: &Environment, allowed: &Policy) -> Self {
        let mut home_files = Self::default();
        let Some(home) = environment.home() else { return home_files };
        let passed: Vec<_> =
            settings.pass_env.iter().chain(&settings.setup_env).map(|name| format!("${{{name}}}")).collect();
        for &(name, format, moved) in CONFIGS {
            let moved =
                moved.and_then(|(variable, rest)| Some(Path::new(environment.var(variable)?).join(rest)));
            let path: PathBuf = moved.unwrap_or_else(|| home.join(name)).components().collect();
            let Some((text, path)) =
                path.canonicalize().ok().and_then(|path| Some((read_text(&path)?, path)))
            else {
                continue;
            };
            let is_open = !settings.sandbox || allowed.allows(&path, Access::Read);
            let copy = if is_open { text.clone() } else { format.strip(&text, &passed) };
            home_files.needs.extend(copy.lines().filter_map(certificate));
            // Cargo also finds the original, in a folder above the worktree, and fails if it cannot read it.
            if name == CARGO_CONFIG && copy == text {
                home_files.needs.push(path);
            }
            home_files.configs.push((name, copy));
        }
        let toolchains: Vec<_> =
            TOOLCHAINS.iter().map(|name| home.join(name)).filter(|path| path.exists()).collect();
        for path in toolchains.iter().chain(&settings.allow_read).chain(&settings.allow_write) {
            home_files.links.extend(path.strip_prefix(home).map(|name| (name.to_owned(), path.clone())));
        }
        home_files.links.sort();
        home_files.needs.extend(toolchains);
        home_files
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.needs.iter().cloned()
    }

    pub fn config(&self, name: &str) -> &str {
        self.configs.iter().find(|config| config.0 == name).map_or("", |config| &config.1)
    }

    /// Brings `home` up to date. Nothing is written through a link, which may lead to the user's real home
    /// or wherever a command of an earlier run chose.
    pub fn install(&self, home: &Path) -> io::Result<()> {
        let place = |name: &Path| Some(home.join(name)).filter(|path| !is_behind_link(path, home));
        for &(name, ..) in CONFIGS {
            match (place(name.as_ref()), self.config(name)) {
                (Some(path), text) if !text.is_empty() || path.is_file() => {
                    files::replace(&path, text.as_bytes(), files::PRIVATE)?
                }
                _ => {}
            }
        }
        for (name, target) in &self.links {
            if let Some(link) = place(name).filter(|link| link.symlink_metadata().is_err()) {
                link.parent().map_or(Ok(()), fs::create_dir_all)?;
                symlink(target, link)?;
            }
        }
        Ok(())
    }
}

impl Format {
    /// A line that takes its secret from one of the `passed` variables holds none itself.
    fn strip(self, text: &str, passed: &[String]) -> String {
        let text = without_passwords(text);
        let filter_lines =
            |wanted: &dyn Fn(&str) -> bool| text.split_inclusive('\n').filter(|line| wanted(line)).collect();
        match self {
            Self::Lines => {
                filter_lines(&|line| !names_secret(line) || passed.iter().any(|name| line.contains(name)))
            }
            Self::Gradle => filter_lines(&|line| {
                (line.starts_with("org.gradle.") || line.starts_with("systemProp.http"))
                    && !names_secret(line)
            }),
            Self::Maven => MAVEN_PRIVATE.replace_all(&text, "").into_owned(),
        }
    }
}

/// Properties have names of the user's choosing, and comments hold old passwords.
static MAVEN_PRIVATE: LazyLock<Regex> = LazyLock::new(|| {
    let elements = ["servers", "properties", "username", "password", "localRepository"];
    let elements = elements.map(|name| format!(r"<{name}\s*>.*?</{name}\s*>")).join("|");
    Regex::new(&format!("(?s)<!--.*?-->|{elements}")).expect("the pattern is valid")
});

fn names_secret(line: &str) -> bool {
    let line = line.to_lowercase();
    ["_auth", "authident", "token", "password", "secret"].iter().any(|word| line.contains(word))
        || line.split('=').next().is_some_and(|name| name.trim().trim_end_matches("[]").ends_with("key"))
}

/// The CA bundle that a line of configuration names.
fn certificate(line: &str) -> Option<PathBuf> {
    let (name, value) = line.split_once('=')?;
    ["cafile", "cainfo", "cert"].contains(&name.trim()).then(|| value.trim().trim_matches(['"', '\'']).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mirrors_stay_and_credentials_go() {
        for (format, text, expected) in [
            (
                Format::Lines,
                "registry=https://u:dummy@m.test/\n//m.test/:_authToken=dummy\n",
                "registry=https://m.test/\n",
            ),
            (
                Format::Lines,
                "//m.test/:_authToken=${PASSED}\n_auth=${OTHER}\nkey=dummy",
                "//m.test/:_authToken=${PASSED}\n",
            ),
            (
                Format::Lines,
                "[registries.m]\ntoken = \"dummy\"\nindex = \"x\"",
                "[registries.m]\nindex = \"x\"",
            ),
            (
                Format::Gradle,
                "systemProp.http.proxyHost=p\nsystemProp.http.proxyPassword=dummy\nmine=dummy",
                "systemProp.http.proxyHost=p\n",
            ),
            (
                Format::Maven,
                "<a><servers>\ndummy</servers><!-- dummy --><mirrors>m</mirrors><password>dummy</password></a>",
                "<a><mirrors>m</mirrors></a>",
            ),
        ] {
            assert_eq!(format.strip(text, &["${PASSED}".into()]), expected);
        }
    }
}
