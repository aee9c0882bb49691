//! The commits that are pushed. They are written here, so a job that only publishes needs the key, and no other.

use super::{Error, Policy, RepoClient};
use crate::domain::Oid;
use crate::domain::state::State;
use crate::store::Push;

impl RepoClient<'_> {
    /// Writes the result as commits on top of `since`, and returns the last.
    pub(super) async fn commit(&self, state: &State, since: &Oid, policy: &Policy<'_>) -> Result<Oid, Error> {
        let tip = policy.style.write(&self.store, state, since, &state.head).await?;
        if policy.style.signs() || !policy.settings.signed_commits {
            return Ok(tip);
        }
        // The forge needs the files first. A ref that is no branch starts no CI.
        let upload = format!("refs/nightcrew/signing/{:016x}", fastrand::u64(..));
        let pushed = self.store.push(&self.remote, &upload, Some(&tip), None).await;
        let (Push::Done | Push::LeaseLost) = pushed.map_err(|error| self.push_error(&upload, error))?;
        let signed = self.have_signed(since, &tip, &upload).await;
        let deleted = self.store.delete_remote(&self.remote, [&*upload].into_iter()).await;
        signed.and_then(|signed| Ok(deleted.map(|()| signed)?))
    }

    async fn have_signed(&self, since: &Oid, tip: &Oid, upload: &str) -> Result<Oid, Error> {
        let mut last = since.clone();
        for (commit, message) in self.store.steps_between(since, tip)?.unwrap_or_default() {
            last = self.forge()?.sign_commit(&message, &self.store.tree_of(&commit)?, &last, upload).await?;
        }
        self.store.fetch(&self.remote, upload).await?;
        if self.store.tree_of(&last)? != self.store.tree_of(tip)? {
            return Err(Error::InvalidResult(
                "the commit that the forge signed has other files than were tested".into(),
            ));
        }
        Ok(last)
    }
}
