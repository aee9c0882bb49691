//! Writes commits that are meant for the user's history: under a chosen name, and signed if there is a key.

use std::io::Write;

use super::{At, Error, Result, Store, from_git2, history, path_text, to_git2, tree_at};
use crate::domain::Oid;
use crate::domain::identity::Identity;

const SUBJECTS: usize = 8;

pub struct NewCommit<'a> {
    /// The commit whose files and time it gets. The same input thus gives the same commit on any machine.
    pub like: &'a Oid,
    pub parent: Option<&'a Oid>,
    pub message: &'a str,
    pub author: &'a Identity,
    /// An SSH private key, or the path of one.
    pub key: Option<&'a str>,
}

impl Store {
    pub async fn author_commit(&self, commit: NewCommit<'_>) -> Result<Oid> {
        let NewCommit { like, parent, message, author, key } = commit;
        let time = format!("{} +0000", self.repository()?.find_commit(to_git2(like)?)?.time().seconds());
        let mut git = self.git().stdin(message).config("i18n.commitEncoding", "UTF-8");
        for (names, value) in [
            (["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"], author.name()),
            (["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"], author.email()),
            (["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], &time),
        ] {
            git = names.into_iter().fold(git, |git, name| git.env(name, value));
        }
        let tree = self.tree_of(like)?;
        let mut args = vec!["commit-tree", tree.as_str()];
        args.extend(parent.into_iter().flat_map(|parent| ["-p", parent.as_str()]));
        let Some(key) = key else { return git.oid(&args).await };

        // Commands can read the store, but not the folder that holds it.
        let folder = self.dir.parent().unwrap_or(&self.dir);
        let mut file = tempfile::NamedTempFile::new_in(folder).at(folder)?;
        let path = if key.contains("PRIVATE KEY") {
            writeln!(file, "{}", crate::text::decode(key.trim().as_bytes())).at(folder)?;
            path_text(file.path())
        } else if std::path::Path::new(key).is_file() {
            key.to_owned()
        } else {
            return Err(Error::Signing("it is neither a private key nor the path of one".to_owned()));
        };
        args.push("-S");
        let git = git
            .config("gpg.format", "ssh")
            .config("gpg.ssh.program", "ssh-keygen")
            .config("user.signingkey", path);
        // A key with a passphrase must fail, and not ask for it.
        let git = git.env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", "false");
        git.oid(&args).await.map_err(|error| Error::Signing(error.to_string()))
    }

    /// A commit of no files, for trying a key.
    pub fn empty_commit(&self) -> Result<Oid> {
        self.commit_tree(&from_git2(history::empty_tree(&self.repository()?)?.id())?, &[], "Empty")
    }

    /// The commits on the way from `base` to `tip` by first parents, each with the message of the work that it adds.
    /// `None` if that way does not lead there.
    pub fn steps_between(&self, base: &Oid, tip: &Oid) -> Result<Option<Vec<(Oid, String)>>> {
        let repository = self.repository()?;
        let (mut steps, mut commit) = (Vec::new(), repository.find_commit(to_git2(tip)?)?);
        let base = to_git2(base)?;
        while commit.id() != base {
            let Some(parent) = commit.parent(0).ok().filter(|_| commit.parent_id(1).ok() != Some(base))
            else {
                return Ok(None);
            };
            let work = commit.parent(1).unwrap_or_else(|_| commit.clone());
            if commit.tree_id() != parent.tree_id() {
                steps.push((
                    from_git2(commit.id())?,
                    String::from_utf8_lossy(work.message_bytes()).into_owned(),
                ));
            }
            commit = parent;
        }
        steps.reverse();
        Ok(Some(steps))
    }

    /// The subjects of the repository's own latest commits, without merges.
    pub fn latest_subjects(&self, commit: &Oid) -> Result<Vec<String>> {
        let repository = self.repository()?;
        let tip = repository.find_commit(to_git2(&self.committed(commit)?)?)?;
        let line = std::iter::successors(Some(tip), |commit| commit.parent(0).ok()).take(SUBJECTS);
        let work = line.map(|commit| commit.parent(1).unwrap_or(commit));
        Ok(work
            .filter_map(|it| Some(crate::text::one_line(&String::from_utf8_lossy(it.summary_bytes()?), 120)))
            .collect())
    }

    /// The paths of what `commit` has directly in `folder`.
    pub fn files_in(&self, commit: &Oid, folder: &str) -> Result<Vec<String>> {
        let (repository, folder) = (self.repository()?, std::path::Path::new(folder));
        let mut tree = tree_at(&repository, commit)?;
        if !folder.as_os_str().is_empty() {
            tree = repository.find_tree(tree.get_path(folder)?.id())?;
        }
        Ok(tree
            .iter()
            .map(|entry| path_text(&folder.join(&*String::from_utf8_lossy(entry.name_bytes()))))
            .collect())
    }
}
