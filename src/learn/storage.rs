//! Where evidence is stored: a file on this machine, and a ref on the remote for CI jobs, which have no local state.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::{Error, Evidence};
use crate::domain::Oid;
use crate::files::At;
use crate::journal::now;
use crate::knowledge::checkout_state_dir;
use crate::store::{Push, Remote, Store};

pub const REF: &str = "refs/nightcrew/evidence";
const FILE: &str = "evidence.jsonl";
const PUSHES: usize = 5;

/// One checkout's evidence on this machine.
#[derive(Clone, Debug)]
pub struct EvidenceFile(PathBuf);

impl EvidenceFile {
    pub fn new(state: &Path, checkout: &Path) -> Self {
        Self(checkout_state_dir(state, checkout))
    }

    pub fn read(&self) -> Result<Evidence, Error> {
        self.add(&Evidence::default())
    }

    /// Adds `new`, and returns all that there is. Adding a finding twice changes nothing.
    pub fn add(&self, new: &Evidence) -> Result<Evidence, Error> {
        let path = self.0.join(FILE);
        if new.is_empty() && !path.exists() {
            return Ok(Evidence::default());
        }
        let update = || -> io::Result<Evidence> {
            fs::create_dir_all(&self.0)?;
            let mut file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
            file.lock()?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let all = Evidence::parse(&bytes, now()).with(new, now());
            if !new.is_empty() {
                let lines = all.to_lines();
                file.rewind()?;
                file.write_all(lines.as_bytes())?;
                file.set_len(lines.len() as u64)?;
            }
            Ok(all)
        };
        Ok(update().at(&path)?)
    }
}

/// The evidence that CI jobs have shared.
pub async fn fetch(store: &Store, remote: &Remote) -> Result<Evidence, Error> {
    Ok(fetch_tip(store, remote).await?.1)
}

/// Adds `new` to the remote's evidence. The ref keeps no history, so it does not grow.
pub async fn share(store: &Store, remote: &Remote, new: &Evidence) -> Result<(), Error> {
    if new.is_empty() {
        return Ok(());
    }
    for _ in 0..PUSHES {
        let (tip, shared) = fetch_tip(store, remote).await?;
        let all = shared.clone().with(new, now());
        if all == shared {
            return Ok(());
        }
        let tree = store.tree_with(None, &[(FILE, all.to_lines())])?;
        let commit = store.commit_tree(&tree, &[], "Record the findings of the last 30 days")?;
        if store.push(remote, REF, Some(&commit), tip.as_ref()).await? == Push::Done {
            return Ok(());
        }
    }
    Err(Error::Contended)
}

async fn fetch_tip(store: &Store, remote: &Remote) -> Result<(Option<Oid>, Evidence), Error> {
    let Some(tip) = store.fetch(remote, REF).await? else { return Ok((None, Evidence::default())) };
    let evidence = Evidence::parse(&store.read(&tip, FILE)?.unwrap_or_default(), now());
    Ok((Some(tip), evidence))
}
