//! The report files that a test run writes. Only a file that the run itself wrote is read.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use globset::GlobSet;
use ignore::WalkBuilder;

use crate::verify::readers::{Recognised, jest, junit};
use crate::verify::results::Results;

const MAX_MIB: u64 = 256;

/// The files that matched some globs before a run.
pub struct ReportFiles {
    root: PathBuf,
    globs: GlobSet,
    before: BTreeMap<PathBuf, Stamp>,
}

/// Inode and change time. Unlike the modification time, a program cannot set these.
type Stamp = (u64, i64, i64);

impl ReportFiles {
    pub fn scan(root: &Path, globs: GlobSet) -> Self {
        let mut files = Self { root: root.to_owned(), globs, before: BTreeMap::new() };
        files.before = files.matching();
        files
    }

    /// Reads the reports written since the scan, and removes them: Gradle skips the tests
    /// whose reports are still there.
    pub fn collect(&self, results: &mut Results) -> Recognised {
        let mut recognised = Recognised::No;
        for (path, _) in self.matching().iter().filter(|(path, stamp)| self.before.get(*path) != Some(stamp))
        {
            let file = self.root.join(path);
            match read(&file, results) {
                Ok(Recognised::No) => continue,
                Ok(Recognised::Yes) => {}
                Err(error) => {
                    results.cut_short(format!("the report {} cannot be read: {error}", path.display()))
                }
            }
            recognised = Recognised::Yes;
            if let Err(error) = fs::remove_file(&file) {
                tracing::debug!("{} stays: {error}", file.display());
            }
        }
        recognised
    }

    /// Only regular files: a link could lead out of the sandbox, and a pipe would never end.
    fn matching(&self) -> BTreeMap<PathBuf, Stamp> {
        if self.globs.is_empty() {
            return BTreeMap::new();
        }
        let walk = WalkBuilder::new(&self.root)
            .standard_filters(false)
            .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules")
            .build();
        let stamped = walk.flatten().filter_map(|entry| {
            let path = entry.path().strip_prefix(&self.root).ok().filter(|path| self.globs.is_match(path))?;
            let file = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            Some((path.to_owned(), (file.ino(), file.ctime(), file.ctime_nsec())))
        });
        stamped.collect()
    }
}

fn read(path: &Path, results: &mut Results) -> Result<Recognised, Box<dyn std::error::Error>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_MIB << 20 {
        Err(format!("it is larger than {MAX_MIB} MiB").into())
    } else if path.extension().is_some_and(|extension| extension == "json") {
        Ok(jest::read(file, results)?)
    } else {
        Ok(junit::read(file, results)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::glob;

    const GREEN: &str = r#"<testsuite><testcase name="a"/></testsuite>"#;

    fn after(run: impl FnOnce(&Path)) -> (Recognised, Results) {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("stale.xml"), GREEN).unwrap();
        let files = ReportFiles::scan(root.path(), glob::set(["./*.xml"]).unwrap());
        run(root.path());
        let mut results = Results::under("/work", "");
        (files.collect(&mut results), results)
    }

    #[test]
    fn reads_only_the_reports_that_the_run_wrote() {
        let (recognised, results) = after(|root| {
            fs::write(root.join("coverage.xml"), "<coverage/>").unwrap();
            std::os::unix::fs::symlink("stale.xml", root.join("link.xml")).unwrap();
        });
        assert_eq!((recognised, results.listing().len()), (Recognised::No, 0));

        let (recognised, results) = after(|root| fs::write(root.join("new.xml"), GREEN).unwrap());
        assert_eq!((recognised, results.listing()), (Recognised::Yes, vec!["+a".to_owned()]));
    }

    #[test]
    fn an_empty_or_oversized_report_cuts_the_results_short() {
        for (size, cause) in
            [(0, "it ends before its last closing tag"), (257 << 20, "it is larger than 256 MiB")]
        {
            let (_, results) =
                after(|root| File::create(root.join("new.xml")).unwrap().set_len(size).unwrap());
            assert_eq!(
                results.why_cut_short(),
                Some(&*format!("the report new.xml cannot be read: {cause}"))
            );
        }
    }
}
