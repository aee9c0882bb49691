//! The findings of reviews that may become learned rules.

use crate::app::{App, Error, Result, scratch_folder};
use crate::knowledge::Warning;
use crate::learn::{self, Evidence, EvidenceFile, Learned};
use crate::store::Store;

/// Rejects the findings of `kind`, and returns how many there are.
pub async fn reject(app: &App, kind: &str) -> Result<usize> {
    let (root, (evidence, _)) = (app.root()?, evidence(app).await?);
    let mut learned = Learned::read(root)?;
    let count = learned.reject(kind, &evidence.candidates(&learned)).ok_or_else(|| {
        Error::usage(format!(
            "no finding is of the kind {kind:?}; `nightcrew rule candidates` shows them all"
        ))
    })?;
    learned.write(root)?;
    Ok(count)
}

/// This machine's evidence and, if the remote can be reached, CI's.
pub async fn evidence(app: &App) -> Result<(Evidence, Vec<Warning>)> {
    let evidence_file = EvidenceFile::new(&app.environment.state_dir()?, app.root()?);
    match shared(app).await {
        Ok(shared) => Ok((evidence_file.add(&shared)?, Vec::new())),
        Err(failure) => {
            let warning =
                Warning::new(learn::REF, format_args!("the evidence from CI is left out: {failure}"));
            app.warn(&warning);
            Ok((evidence_file.read()?, vec![warning]))
        }
    }
}

async fn shared(app: &App) -> Result<Evidence> {
    let checkout = app.checkout().await?;
    let Some(remote) = checkout.remote() else { return Ok(Evidence::default()) };
    let scratch = scratch_folder()?;
    Ok(learn::fetch(&Store::create(scratch.path(), &checkout).await?, &remote).await?)
}
