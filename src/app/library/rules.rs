//! Shows, adds and imports rules, and shows and rejects the candidates for learned ones.

use std::path::Path;

use super::Installed;
use crate::app::{App, Error, Result, scratch_folder};
use crate::knowledge::rules::{Rule, install};
use crate::knowledge::{FileSet, Rules, SentRules, Warning};
use crate::learn::{self, Evidence, EvidenceFile, Learned};
use crate::store::Store;

/// Every rule file, or those that apply to `path`.
pub fn list(app: &App, path: Option<&Path>) -> Result<(Vec<Rule>, Vec<Warning>)> {
    let (rules, warnings) = super::load(app, &app.settings(&[])?, Rules::load);
    let listed = match path {
        Some(path) => rules.applying(&[app.project_path(path)?]).into_iter().cloned().collect(),
        None => rules.all().to_vec(),
    };
    Ok((listed, warnings))
}

/// The sources and the text of a rule file, of a built-in pack, or of the rules for a path.
pub fn show(app: &App, name: Option<&str>) -> Result<(Vec<String>, String)> {
    let (rules, _) = super::load(app, &app.settings(&[])?, Rules::load);
    let path = name.map(|name| app.project_path(Path::new(name))).transpose();
    if let Some(name) = name {
        let typed = path.as_ref().ok().and_then(Option::as_deref);
        let team = format!("{}/{name}.md", install::TEAM);
        let own =
            rules.all().iter().find(|rule| [Some(name), typed, Some(&team)].contains(&Some(&rule.source)));
        let own = own.map(|rule| (rule.source.as_str(), rule.text.as_str()));
        if let Some((source, text)) = own.or_else(|| install::packs().find(|(pack, _)| *pack == name)) {
            return Ok((vec![source.into()], text.into()));
        }
    }
    let selection = rules.for_paths(path?.as_slice(), &mut SentRules::default());
    selection.cuts().for_each(|cut| app.warn(cut));
    Ok((selection.items.into_iter().map(|item| item.source).collect(), selection.text))
}

pub fn init(app: &App, force: bool) -> Result<Installed> {
    let starter = install::starter(&app.project_path(Path::new(""))?);
    super::install(app, &[(app.root_or_directory(), &starter)], &[], force, Vec::new())
}

/// Copies the named packs, or else those that suit the project.
pub fn add(app: &App, packs: &[String], force: bool) -> Result<Installed> {
    let root = app.root_or_directory();
    let (packs, warnings) = app.collect_warnings(|warnings| match packs[..] {
        [] => install::recommended(root, warnings),
        _ => install::packs().filter(|(name, _)| packs.iter().any(|pack| pack == name)).collect(),
    });
    let mut file_set = FileSet::default();
    for (name, text) in packs {
        file_set.add(format!("{}/{name}.md", install::TEAM), text);
    }
    super::install(app, &[(root, &file_set)], &[], force, warnings)
}

pub fn import(app: &App, path: &Path, force: bool) -> Result<Installed> {
    let root = app.root_or_directory();
    let (rules, warnings) = app.collect_warnings(|warnings| {
        FileSet::read(path, warnings).map(|found| install::import(&found, root, warnings))
    });
    let rules = rules?;
    if rules.paths().next().is_none() {
        return Err(Error::usage(format!("{} holds no rule file to import", path.display())));
    }
    super::install(app, &[(root, &rules)], &[], force, warnings)
}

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
    match evidence_from_ci(app).await {
        Ok(shared) => Ok((evidence_file.add(&shared)?, Vec::new())),
        Err(failure) => {
            let warning =
                Warning::new(learn::REF, format_args!("the evidence from CI is left out: {failure}"));
            app.warn(&warning);
            Ok((evidence_file.read()?, vec![warning]))
        }
    }
}

async fn evidence_from_ci(app: &App) -> Result<Evidence> {
    let checkout = app.checkout().await?;
    let Some(remote) = checkout.remote() else { return Ok(Evidence::default()) };
    let scratch = scratch_folder()?;
    Ok(learn::fetch(&Store::create(scratch.path(), &checkout).await?, &remote).await?)
}
