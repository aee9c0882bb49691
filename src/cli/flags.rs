//! The flags that set settings, generated from their declarations. Commands flatten them into their arguments.

use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};

use crate::settings::{DECLARATIONS, Declaration, Shape};

/// A flag for every setting.
pub type SettingFlags = Flags<true>;

/// Only the flags that decide which skills, prompts, hooks and notes are used.
pub type LibraryFlags = Flags<false>;

/// Each flag's name and text, in the order given.
#[derive(Clone, Debug, Default)]
pub struct Flags<const ALL: bool>(Vec<(&'static str, String)>);

impl<const ALL: bool> Flags<ALL> {
    fn declarations() -> impl Iterator<Item = &'static Declaration> {
        DECLARATIONS.iter().filter(|it| ALL || ["hooks", "library", "plugins", "trust"].contains(&it.name))
    }
}

impl<const ALL: bool> std::ops::Deref for Flags<ALL> {
    type Target = crate::app::Flags;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<const ALL: bool> clap::Args for Flags<ALL> {
    fn augment_args(command: Command) -> Command {
        command.args(Self::declarations().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const ALL: bool> clap::FromArgMatches for Flags<ALL> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |name| {
            matches.get_many::<String>(name).into_iter().flatten().map(move |text| (name, text.clone()))
        };
        Ok(Self(Self::declarations().flat_map(|declaration| given(declaration.name)).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}

/// The default is only shown: were clap to fill it in, it would win over the weaker layers.
fn flag(declaration: &Declaration) -> Arg {
    let help = match declaration.default {
        "" => declaration.help.to_owned(),
        default => format!("{} [default: {default}]", declaration.help),
    };
    let heading = if declaration.operator_only {
        "Operator's settings (also NIGHTCREW_* variables; never from the repository)"
    } else {
        "Settings (also NIGHTCREW_* variables and keys of nightcrew.yml)"
    };
    let flag = Arg::new(declaration.name)
        .long(declaration.name)
        .value_name(declaration.placeholder)
        .action(ArgAction::Append)
        .allow_negative_numbers(true)
        .global(true)
        .help(help)
        .help_heading(heading);
    match declaration.shape {
        Shape::Switch => flag.num_args(0..=1).default_missing_value("on"),
        Shape::Paths => flag.value_hint(ValueHint::AnyPath),
        Shape::Scalar | Shape::List | Shape::Map => flag,
    }
}
