//! One source's settings, checked as they are read, and the stacking of sources.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::problem::{Error, Problem, near_miss};
use super::read::{self, Read};
use super::table::{DECLARATIONS, Declaration, Settings, Shape};
use super::{Environment, HookSetting, MAX_FILE_BYTES, PERSONAL_FILE, yaml};
use crate::text::glob;

/// The settings that one or more sources set. Every value in it is valid.
///
/// Deserializing trusts the data with operator-only settings; [`Layer::from_checkpoint`] does not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Layer(Map<String, Value>);

/// Who wrote a source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Author {
    Operator,
    Repository,
}

impl Layer {
    /// Reads flags, given as names and texts. A repeated list or map adds up; otherwise the last one wins.
    pub fn from_flags<'a>(flags: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, Error> {
        let mut layer = Self::default();
        for (name, text) in flags {
            declaration(name, &[])
                .and_then(|declaration| layer.add_text(declaration, text))
                .map_err(|problem| problem.at(format_args!("--{name}")))?;
        }
        Ok(layer)
    }

    /// Reads the `NIGHTCREW_*` variables. Others share that prefix, so only a near miss is an error.
    pub fn from_environment(environment: &Environment) -> Result<Self, Error> {
        let mut layer = Self::default();
        for (variable, text) in environment.vars().filter(|(_, text)| !text.is_empty()) {
            let Some(name) = variable.strip_prefix("NIGHTCREW_") else { continue };
            let near = near_miss(name, DECLARATIONS.iter().map(|declaration| declaration.name));
            let Some(declaration) = DECLARATIONS.iter().find(|found| Some(found.name) == near) else {
                continue;
            };
            if declaration.variable() != variable {
                let message = format!("unknown variable; did you mean {}?", declaration.variable());
                return Err(Error::new(variable, message));
            }
            layer.add_text(declaration, text).map_err(|problem| problem.at(variable))?;
        }
        Ok(layer)
    }

    /// Reads the operator's own file. `file` names it in errors.
    pub fn from_personal_file(file: &str, text: &str) -> Result<Self, Error> {
        Self::checked(parse_file(file, text)?, Author::Operator, &[])
            .map_err(|problem| problem.in_file(file, text))
    }

    /// Reads a repository's file, refusing operator-only settings. `file` names it in errors.
    pub fn from_project_file(file: &str, text: &str) -> Result<Self, Error> {
        Self::checked(parse_file(file, text)?, Author::Repository, &[])
            .map_err(|problem| problem.in_file(file, text))
    }

    /// Reads a recorded layer that others could have written, as strictly as a repository's file.
    pub fn from_checkpoint(recorded: Value) -> Result<Self, Error> {
        Self::checked(recorded, Author::Repository, &[])
            .map_err(|problem| problem.at("the mission's settings"))
    }

    /// Stacks this layer on a weaker one. Maps merge by key; any other value replaces the weaker one.
    #[must_use]
    pub fn over(self, mut weaker: Self) -> Self {
        for (name, value) in self.0 {
            match (weaker.0.entry(name).or_insert(Value::Null), value) {
                (Value::Object(entries), Value::Object(stronger)) => entries.extend(stronger),
                (slot, value) => *slot = value,
            }
        }
        weaker
    }

    /// The settings that may be stored with a mission, and the operator-only ones, which stay on this machine.
    pub fn split(self) -> (Self, Self) {
        let is_shareable =
            |name: &str| DECLARATIONS.iter().any(|found| found.name == name && !found.operator_only);
        let (shareable, operator_only) = self.0.into_iter().partition(|(name, _)| is_shareable(name));
        (Self(shareable), Self(operator_only))
    }

    /// Makes paths absolute: `~` is `home`, and a relative path starts at `base`.
    #[must_use]
    pub fn anchored(mut self, base: &Path, home: Option<&Path>) -> Self {
        let anchor = |path: &String| match (Path::new(path).strip_prefix("~"), home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => base.join(path),
        };
        for declaration in DECLARATIONS.iter().filter(|declaration| declaration.shape == Shape::Paths) {
            if let Some(value) = self.0.get_mut(declaration.name) {
                let paths = read::list(read::text)(value).unwrap_or_default();
                *value = paths.iter().map(|path| anchor(path).display().to_string()).collect();
            }
        }
        self
    }

    /// `other_keys` are those that the caller has taken out; they count as valid spellings.
    pub(super) fn checked(document: Value, author: Author, other_keys: &[&str]) -> Read<Self> {
        let entries = match document {
            Value::Null => Map::new(),
            Value::Object(entries) => entries,
            other => return Err(read::expected("lines of the form `setting: value`", &other)),
        };
        let mut layer = Self::default();
        for (name, value) in entries {
            let add = |declaration: &Declaration| {
                if declaration.operator_only && author == Author::Repository {
                    return Err(Problem::new(format!(
                        "only the operator may set this, not a file from the repository; \
                         use --{name}, {} or your own {PERSONAL_FILE}",
                        declaration.variable()
                    )));
                }
                layer.add(declaration, value)
            };
            declaration(&name, other_keys).and_then(add).map_err(|problem| problem.under(&name))?;
        }
        Ok(layer)
    }

    fn add(&mut self, declaration: &Declaration, mut value: Value) -> Read<()> {
        if read::is_unset(&value) {
            return Ok(());
        }
        (declaration.check)(&value)?;
        if let Value::Object(entries) = &mut value {
            entries.retain(|_, entry| !read::is_unset(entry));
        }
        match (self.0.entry(declaration.name).or_insert(Value::Null), value) {
            (Value::Object(entries), Value::Object(more)) => entries.extend(more),
            (Value::Array(items), Value::Array(more)) if declaration.shape != Shape::Map => {
                items.extend(more)
            }
            (slot, value) => *slot = value,
        }
        Ok(())
    }

    fn add_text(&mut self, declaration: &Declaration, text: &str) -> Read<()> {
        let as_yaml =
            || yaml::document(text).map_err(|error| Problem::new(format!("not valid YAML: {error}")));
        let value = match declaration.shape {
            _ if text.trim().is_empty() => Value::Null,
            Shape::Scalar | Shape::Switch => text.into(),
            Shape::Map => as_yaml()?,
            _ if ["[", "- "].iter().any(|start| text.trim_start().starts_with(start)) => as_yaml()?,
            Shape::List | Shape::Paths => glob::items(text).collect(),
        };
        self.add(declaration, value)
    }
}

impl TryFrom<Value> for Layer {
    type Error = Error;

    fn try_from(recorded: Value) -> Result<Self, Error> {
        Self::checked(recorded, Author::Operator, &[]).map_err(|problem| problem.at("the recorded settings"))
    }
}

impl Settings {
    /// Stacks `stronger` (flags over variables over the mission file over the project's file) on the
    /// operator's own file, and that on the defaults.
    pub fn resolve(stronger: Layer, personal: Layer) -> Result<Self, Error> {
        let stronger_hooks = stronger.0.get("hooks").cloned().unwrap_or_default();
        let mut settings =
            Self::read(&stronger.over(personal).0).map_err(|problem| problem.at("settings"))?;
        for (name, hook) in &mut settings.hooks {
            if let HookSetting::Command(hook) = hook {
                hook.personal = stronger_hooks.get(name).is_none();
            }
        }
        Ok(settings)
    }
}

#[cfg(test)]
impl Settings {
    /// The defaults, changed by the given YAML.
    pub fn from_yaml(text: &str) -> Self {
        Self::resolve(Layer::from_personal_file("test.yml", text).unwrap(), Layer::default()).unwrap()
    }
}

pub(super) fn parse_file(file: &str, text: &str) -> Result<Value, Error> {
    if text.len() > MAX_FILE_BYTES {
        return Err(Error::new(
            file,
            format!("the file is larger than {} MiB; shorten it", MAX_FILE_BYTES >> 20),
        ));
    }
    yaml::document(text).map_err(|error| Error::in_file(file, error.line, error.message))
}

fn declaration(name: &str, other_keys: &[&str]) -> Read<&'static Declaration> {
    DECLARATIONS.iter().find(|declaration| declaration.name == name).ok_or_else(|| {
        let names = DECLARATIONS.iter().map(|declaration| declaration.name);
        Problem::unknown("setting", name, &other_keys.iter().copied().chain(names).collect::<Vec<_>>())
    })
}
