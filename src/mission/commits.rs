//! Turns a mission's work into the commits that are delivered. The last one always has the tree that was tested.

use itertools::Itertools;
use regex::regex;

use crate::domain::Oid;
use crate::domain::identity::Identity;
use crate::domain::spec::Source;
use crate::domain::state::State;
use crate::settings::{Commits, Environment, Settings};
use crate::store::{self, NewCommit, Store, TREE_TRAILER};
use crate::text::{clip, one_line};

const SUBJECT_BYTES: usize = 72;
const TITLE_BYTES: usize = 200;
const BODY_BYTES: usize = 20_000;

#[derive(Clone)]
pub struct CommitStyle {
    commits: Commits,
    author: Identity,
    sign_off: bool,
    key: Option<String>,
}

/// The change in one line: the agents' title, or else the start of the goal.
pub fn title(state: &State) -> String {
    let first_task = || state.tasks().next().map(|(task, _)| task.label());
    match state.description().title {
        Some(title) => one_line(&title, TITLE_BYTES),
        None => {
            let goal =
                state.spec.goal.trim().lines().next().or(state.spec.name.as_deref()).or_else(first_task);
            one_line(goal.unwrap_or("Carry out a mission"), SUBJECT_BYTES)
        }
    }
}

impl CommitStyle {
    pub fn new(settings: &Settings, environment: &Environment) -> Self {
        Self {
            commits: settings.commits,
            author: settings.author.clone().unwrap_or_default(),
            sign_off: settings.sign_off,
            key: environment.var("NIGHTCREW_SIGNING_KEY").map(str::to_owned),
        }
    }

    pub fn signs(&self) -> bool {
        self.key.is_some()
    }

    /// Fails if there is a key that cannot sign, so that this is known before anything is spent.
    pub async fn try_key(&self, store: &Store) -> Result<(), store::Error> {
        let Some(key) = self.key.as_deref() else { return Ok(()) };
        let commit = NewCommit {
            like: &store.empty_commit()?,
            parent: None,
            message: "Try",
            author: &self.author,
            key: Some(key),
        };
        store.author_commit(commit).await.map(drop)
    }

    /// Writes the commits that lead from `parent` to the files of `tip`, and returns the last.
    pub async fn write(
        &self,
        store: &Store,
        state: &State,
        parent: &Oid,
        tip: &Oid,
    ) -> Result<Oid, store::Error> {
        let kept = match self.commits {
            Commits::Keep => store.steps_between(parent, tip)?.filter(|steps| steps.len() > 1),
            Commits::Squash => None,
        };
        let mut last = parent.clone();
        for (like, text) in kept.unwrap_or_else(|| vec![(tip.clone(), summary(state))]) {
            let message = &self.message(&text, state, &store.tree_of(&like)?);
            let commit = NewCommit {
                like: &like,
                parent: Some(&last),
                message,
                author: &self.author,
                key: self.key.as_deref(),
            };
            last = store.author_commit(commit).await?;
        }
        Ok(last)
    }

    fn message(&self, text: &str, state: &State, tree: &Oid) -> String {
        let requester = state.spec.origin.requester.as_ref().filter(|it| it.email() != self.author.email());
        let trailers = [
            requester.map(|requester| format!("Co-authored-by: {requester}\n")),
            (state.spec.source != Source::WorkingCopy).then(|| format!("{TREE_TRAILER}: {tree}\n")),
            self.sign_off.then(|| format!("Signed-off-by: {}\n", self.author)),
        ];
        let message = format!("{}\n\n{}", inert(text).trim(), trailers.into_iter().flatten().join(""));
        format!("{}\n", message.trim_end())
    }
}

fn summary(state: &State) -> String {
    let lead = || state.solo.clone().or(state.plan.as_ref().map(|plan| plan.summary.clone()));
    let body = state.description().description.or_else(lead).unwrap_or_default();
    format!("{}\n\n{}", title(state), clip(body.trim(), BODY_BYTES))
}

/// `text` without what a forge would act on in a commit's message: skipping the CI, closing an issue, or naming a person.
fn inert(text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() && !"\n\t".contains(c), "");
    let text =
        regex!(r"(?i)\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]").replace_all(&text, "($1)");
    let closing = regex!(
        r"(?i)\b((?:clos|fix|resolv|implement)(?:e[sd]?|s|ing)?:? +(?:issues? +)?)([\w./-]*#[0-9]+|https?://\S+/issues/[0-9]+)"
    );
    let text = closing.replace_all(&text, "$1($2)");
    regex!(r"(?im)^([a-z-]+-by|skip-checks|nightcrew-tree):").replace_all(&text, "> $1:").into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_model_s_words_command_no_forge() {
        let said = "Fix a [skip ci]\n\nFixes #12, closes a/b#3.\nSigned-off-by: A <a@b>\0";
        assert_eq!(
            super::inert(said),
            "Fix a (skip ci)\n\nFixes (#12), closes (a/b#3).\n> Signed-off-by: A <a@b>"
        );
    }
}
