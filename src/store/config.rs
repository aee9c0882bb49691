//! The user's git configuration, and the parts of it that carry over to a store.
//!
//! It may hold a token, and agents can read the store, so only named keys are ever written there.

use std::fmt::Write;
use std::path::Path;

use super::git::{Git, fields};
use super::{Result, path_text};

/// These decide how a file on disk maps to a blob.
const FILE_KEYS: &[&str] = &["core.autocrlf", "core.eol", "core.excludesfile", "core.attributesfile"];
const TRANSPORT_PREFIXES: &[&str] =
    &["http.", "credential.", "url.", "core.sshcommand", "lfs.url", "lfs.pushurl"];

#[derive(Clone)]
pub struct Config(Vec<Setting>);

#[derive(Clone)]
struct Setting {
    /// Whether it is the repository's own, which git does not see from a store.
    local: bool,
    key: String,
    value: String,
}

impl Config {
    pub async fn read(git: Git) -> Result<Self> {
        let listing = git.run(&["config", "--list", "--show-scope", "-z"]).await?;
        let fields: Vec<_> = fields(&listing).map(String::from_utf8_lossy).collect();
        let settings = fields.chunks_exact(2).map(|pair| {
            let (key, value) = pair[1].split_once('\n').unwrap_or((&pair[1], "true"));
            Setting { local: matches!(&*pair[0], "local" | "worktree"), key: key.into(), value: value.into() }
        });
        Ok(Self(settings.collect()))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|setting| setting.key == key).map(|setting| setting.value.as_str())
    }

    pub fn is_partial_clone(&self) -> bool {
        self.0
            .iter()
            .any(|Setting { key, .. }| key.ends_with(".promisor") || key == "extensions.partialclone")
    }

    /// The URL of `origin`, or else of the first remote.
    pub fn remote_url(&self) -> Option<&str> {
        let first =
            self.0.iter().find(|Setting { key, .. }| key.starts_with("remote.") && key.ends_with(".url"));
        self.get("remote.origin.url").or(first.map(|setting| setting.value.as_str()))
    }

    /// How this repository reaches its remotes, logins included.
    pub fn transport(&self) -> Vec<(String, String)> {
        let wanted = |key: &str| TRANSPORT_PREFIXES.iter().any(|prefix| key.starts_with(prefix));
        let settings = self.0.iter().filter(|setting| setting.local && wanted(&setting.key));
        settings.map(|setting| (setting.key.clone(), setting.value.clone())).collect()
    }

    /// The text of a store's `config`.
    pub fn for_store(&self) -> String {
        let carried = FILE_KEYS.iter().filter_map(|&key| Some((key, self.get(key)?.to_owned())));
        let own = [("core.repositoryformatversion", "0"), ("core.bare", "true"), ("gc.auto", "0")];
        render(own.into_iter().map(|(key, value)| (key, value.to_owned())).chain(carried))
    }

    /// Where the user's LFS keeps its files, from their git folder, if they have LFS.
    pub fn lfs_storage(&self) -> Option<&str> {
        self.get("filter.lfs.clean").map(|_| self.get("lfs.storage").unwrap_or("lfs"))
    }

    /// The user's filters, made to run in the user's checkout. In a worktree, a command such
    /// as `./scripts/clean` would be an agent's code; and LFS and git-crypt keep their data in the checkout.
    pub fn filters(&self, root: &Path, git_dir: &Path) -> String {
        render(self.0.iter().filter(|setting| setting.key.starts_with("filter.")).map(|setting| {
            let Setting { key, value, .. } = setting;
            if key.ends_with(".required") || value.is_empty() {
                return (key.as_str(), value.clone());
            }
            // LFS takes a file's size from the file of that name in its folder, so it must not find the user's.
            let folder = path_text(if key.starts_with("filter.lfs.") { git_dir } else { root });
            let mut folder = format!("'{}'", folder.replace('\'', r"'\''"));
            if !key.ends_with(".process") {
                folder = folder.replace('%', "%%");
            }
            (
                key.as_str(),
                format!("unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; cd {folder} || exit; {value}"),
            )
        }))
    }
}

fn render<'k>(settings: impl Iterator<Item = (&'k str, String)>) -> String {
    let quoted =
        |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    let mut text = String::new();
    for (key, value) in settings {
        let Some((section, name)) = key.rsplit_once('.') else { continue };
        let section = match section.split_once('.') {
            Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
            None => section.to_owned(),
        };
        writeln!(text, "[{section}]\n\t{name} = {}", quoted(&value)).ok();
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::text::testing::seeded() })]

        #[test]
        fn a_written_setting_reads_back_the_same(name in "[ -~]{1,8}", value in "[ -~\n\té]{0,24}") {
            let key = format!("filter.{name}.clean");
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, render([(key.as_str(), value.clone())].into_iter())).unwrap();
            prop_assert_eq!(git2::Config::open(file.path()).unwrap().get_string(&key).unwrap(), value);
        }
    }
}
