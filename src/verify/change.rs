//! A change as whole files, and the statements that it adds and removes. A statement that is only moved or
//! reformatted, even into another file, is neither.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::Error;
use super::multiset::Multiset;
use super::source::{self, Language, Statement, Token};
use super::test_names::is_test_file;
use crate::domain::Oid;
use crate::files::blocking;
use crate::store::{Lookup, Status, Store};
use crate::text;

/// A larger file is generated or is data, and reads as empty.
const MAX_FILE_BYTES: usize = 1 << 20;

pub struct Change {
    pub files: Vec<ChangedFile>,
}

pub struct ChangedFile {
    /// For a deleted file, where it was.
    pub path: String,
    pub status: Status,
    /// Empty where there is no file.
    pub before: String,
    pub after: String,
    pub language: Option<Language>,
    /// Indexes into the statements of `before` and of `after`.
    removed: Vec<usize>,
    added: Vec<usize>,
}

/// The statements of one version of a file.
pub struct Version<'a> {
    pub all: Vec<Statement<'a>>,
    changed: &'a [usize],
}

/// Both versions of a file.
pub struct Edit<'a> {
    pub file: &'a ChangedFile,
    pub before: Version<'a>,
    pub after: Version<'a>,
}

/// The text of a file in `commit`; empty if there is none.
pub fn read_text(store: &Store, commit: &Oid, path: &str) -> Result<String, Error> {
    Ok(text_of(store.read(commit, path)?))
}

fn text_of(file: Option<Vec<u8>>) -> String {
    text::decode(&file.filter(|bytes| bytes.len() <= MAX_FILE_BYTES).unwrap_or_default())
}

impl Change {
    pub async fn between(store: &Store, from: &Oid, to: &Oid) -> Result<Self, Error> {
        let changes = store.changes(from, to).await?;
        let (store, from, to) = (store.clone(), from.clone(), to.clone());
        blocking(move || {
            let repository = store.repository()?;
            let (mut old, mut new) = (Lookup::new(&repository, &from)?, Lookup::new(&repository, &to)?);
            let files = changes.into_iter().map(|change| {
                let old_path =
                    if let Status::Renamed { from } = &change.status { from } else { &change.path };
                let (before, after) = (text_of(old.read(old_path)?), text_of(new.read(&change.path)?));
                Ok(ChangedFile::new(change.path, change.status, before, after))
            });
            files.collect::<Result<_, Error>>().map(Self::of)
        })
        .await
    }

    pub fn of(mut files: Vec<ChangedFile>) -> Self {
        let (mut removed, mut added) = (Vec::new(), Vec::new());
        for (index, file) in files.iter().enumerate() {
            let Edit { before, after, .. } = file.edit();
            let [mut old, mut new] = [before, after].map(|version| Identity::of_each(index, &version.all));
            cancel(&mut old, &mut new, |identity| identity.in_scope);
            cancel(&mut old, &mut new, |identity| identity.anywhere);
            removed.extend(old);
            added.extend(new);
        }
        cancel(&mut removed, &mut added, |identity| identity.anywhere);
        removed.iter().for_each(|identity| files[identity.file].removed.push(identity.index));
        added.iter().for_each(|identity| files[identity.file].added.push(identity.index));
        Self { files }
    }

    /// Reads each file anew, so that the statements of only one are held at a time.
    pub fn edits(&self) -> impl Iterator<Item = Edit<'_>> {
        self.files.iter().map(ChangedFile::edit)
    }

    /// The test code that the change adds.
    pub fn added_test_code(&self) -> String {
        let of_file = |edit: Edit| {
            let added = edit.after.changed().filter(|statement| statement.is_test);
            added.flat_map(|statement| [statement.text.as_str(), "\n"]).collect::<String>()
        };
        self.edits().map(of_file).collect()
    }

    /// The code of each statement of a test that is gone, and not just rewritten for names that changed in the source.
    pub fn lost_test_statements(&self) -> Vec<String> {
        let mut names = HashSet::new();
        for edit in self.edits() {
            let source =
                edit.before.changed().chain(edit.after.changed()).filter(|statement| !statement.is_test);
            let words = source
                .flat_map(|statement| &statement.tokens)
                .filter(|token| token.kind == source::Kind::Word);
            names.extend(words.map(|token| token.text));
            let paths = edit.file.paths().filter(|path| !is_test_file(path));
            names.extend(paths.flat_map(|path| path.split(['/', '.'])));
        }
        let shape = |statement: &Statement| {
            let is_name = |token: &Token| match token.text {
                "." | "::" => true,
                "assert" | "not" => false,
                word => names.contains(word) && !token.is_literal(),
            };
            statement.key_with(|token| (!is_name(token)).then(|| token.value()))
        };
        let counts = |statement: &&Statement| {
            statement.is_test
                && !statement.is_comment()
                && !statement.is_import()
                && !statement.is_declaration
        };
        let (mut lost, mut gained) = (Vec::new(), Vec::new());
        for Edit { before, after, .. } in self.edits() {
            lost.extend(before.changed().filter(counts).map(|old| (shape(old), old.code.clone())));
            gained.extend(after.changed().filter(counts).map(shape));
        }
        let mut gained = Multiset::from_iter(gained);
        lost.into_iter().filter(|(shape, _)| !gained.take(shape)).map(|(_, code)| code).collect()
    }
}

impl ChangedFile {
    pub fn new(path: String, status: Status, before: String, after: String) -> Self {
        let language = Language::of(&path, &after).or_else(|| Language::of(&path, &before));
        Self { path, status, before, after, language, removed: Vec::new(), added: Vec::new() }
    }

    /// `None` for an added file.
    pub fn base_path(&self) -> Option<&str> {
        match &self.status {
            Status::Added => None,
            Status::Renamed { from } => Some(from),
            Status::Deleted | Status::Modified => Some(&self.path),
        }
    }

    /// Its path, and the one that it had in the base.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        [self.path.as_str()].into_iter().chain(self.base_path())
    }

    /// The lines that `after` has more often than `before`, trimmed.
    pub fn added_lines(&self) -> impl Iterator<Item = &str> {
        let mut old: Multiset<_> = self.before.lines().map(str::trim).collect();
        self.after.lines().map(str::trim).filter(move |line| !old.take(line))
    }

    pub fn edit(&self) -> Edit<'_> {
        let version = |text, path, changed| Version {
            all: self
                .language
                .map_or_else(Vec::new, |language| source::statements(text, language, is_test_file(path))),
            changed,
        };
        Edit {
            file: self,
            before: version(&self.before, self.base_path().unwrap_or_default(), &self.removed),
            after: version(&self.after, &self.path, &self.added),
        }
    }
}

impl<'a> Version<'a> {
    /// The statements that the other version lacks.
    pub fn changed(&self) -> impl Iterator<Item = &Statement<'a>> {
        self.changed.iter().map(|&index| &self.all[index])
    }

    /// Each statement that is no comment, with whether the other version lacks it.
    pub fn code(&self) -> Vec<(&Statement<'a>, bool)> {
        let code = self.all.iter().enumerate().filter(|(_, statement)| !statement.is_comment());
        code.map(|(index, statement)| (statement, self.changed.binary_search(&index).is_ok())).collect()
    }
}

/// Where a statement is, and hashes by which it is paired with one of the other version.
struct Identity {
    file: usize,
    index: usize,
    in_scope: u64,
    anywhere: u64,
}

impl Identity {
    fn of_each(file: usize, statements: &[Statement]) -> Vec<Self> {
        let identity = |(index, statement): (usize, &Statement)| {
            let mut hasher = DefaultHasher::new();
            (statement.key(), statement.is_test).hash(&mut hasher);
            let anywhere = hasher.finish();
            statement.scope.hash(&mut hasher);
            Self { file, index, in_scope: hasher.finish(), anywhere }
        };
        statements.iter().enumerate().map(identity).collect()
    }
}

/// Takes the statements that are on both sides off both.
fn cancel(old: &mut Vec<Identity>, new: &mut Vec<Identity>, key: fn(&Identity) -> u64) {
    let [mut in_old, mut in_new] = [&*old, &*new].map(|side| side.iter().map(key).collect::<Multiset<_>>());
    old.retain(|identity| !in_new.take(&key(identity)));
    new.retain(|identity| !in_old.take(&key(identity)));
}
