//! Git bundles. One that is read may come from anywhere: its objects are checked, and its refs only reported.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::{At, Error, Result, Store, path_text};
use crate::domain::Oid;

const SIGNATURE: &str = "# v2 git bundle";
const MAX_SIZE: u64 = 1024 * 1024 * 1024;
const MAX_HEADER: u64 = 1024 * 1024;

/// A bundle whose header has been read.
pub struct Bundle {
    path: PathBuf,
    /// The commits that a store must have before it can read the bundle.
    pub prerequisites: Vec<Oid>,
    pub refs: BTreeMap<String, Oid>,
    pack: BufReader<File>,
}

impl Bundle {
    pub fn open(path: &Path) -> Result<Self> {
        let bad = |reason: &str| Error::BadBundle { path: path.to_owned(), reason: reason.to_owned() };
        let found = path.metadata().at(path)?;
        if !found.is_file() || found.len() > MAX_SIZE {
            return Err(bad("it must be a file of at most 1 GiB"));
        }
        let mut pack = BufReader::new(File::open(path).at(path)?);
        let mut lines = pack.by_ref().take(MAX_HEADER).split(b'\n').map_while(Result::ok);
        if lines.next().as_deref() != Some(SIGNATURE.as_bytes()) {
            return Err(bad("it does not begin as a git bundle does"));
        }
        let (mut prerequisites, mut refs) = (Vec::new(), BTreeMap::new());
        for line in lines.take_while(|line| !line.is_empty()) {
            let line = String::from_utf8_lossy(&line);
            let (id, name) = line.split_once(' ').unwrap_or((&line, ""));
            let commit = id.trim_start_matches('-').parse().map_err(|_| bad("its header is damaged"))?;
            if id.starts_with('-') {
                prerequisites.push(commit);
            } else {
                refs.insert(name.to_owned(), commit);
            }
        }
        Ok(Self { path: path.to_owned(), prerequisites, refs, pack })
    }
}

impl Store {
    /// Writes the ref `name` to `path`, whole or not at all, without what the commits `known` reach.
    pub async fn write_bundle(&self, path: &Path, name: &str, known: &[Oid]) -> Result<()> {
        let path = std::path::absolute(path).at(path)?;
        let partial = path.with_extension("partial");
        super::remove(&path.with_extension("partial.lock"))?;
        let create =
            ["bundle", "create", "--quiet", "--version=2", &path_text(&partial), name].map(str::to_owned);
        let args: Vec<String> =
            create.into_iter().chain(known.iter().map(|commit| format!("^{commit}"))).collect();
        self.git().run(&args).await?;
        Ok(fs::rename(partial, &path).at(&path)?)
    }

    /// Imports a bundle's objects, and none of its refs.
    pub async fn read_bundle(&self, mut bundle: Bundle) -> Result<()> {
        if let Some(missing) = bundle.prerequisites.iter().find(|commit| !self.has(commit)) {
            return Err(Error::MissingCommit(missing.clone()));
        }
        let mut pack = Vec::new();
        bundle.pack.read_to_end(&mut pack).at(&bundle.path)?;
        let output =
            self.git().stdin(pack).attempt(&["index-pack", "--stdin", "--fix-thin", "--strict"]).await?;
        if output.success() && bundle.refs.values().all(|commit| self.has(commit)) {
            return Ok(());
        }
        let reason = format!("its objects are damaged or incomplete. {}", output.stderr_text().trim());
        Err(Error::BadBundle { path: bundle.path, reason })
    }
}
