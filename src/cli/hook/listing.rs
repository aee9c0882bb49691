//! `hook list` and `hook show`: every hook that the settings know, whether it is on or off.

use serde::Serialize;
use serde_json::{Value, json};

use crate::cli::library::answer;
use crate::cli::output::table;
use crate::cli::{Failure, Invocation, Outcome};
use crate::hooks::{Hooks, Kind, UserHook};
use crate::settings::{self, HookEvent, Matcher, Settings, yaml};

#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    pub enabled: bool,
    origin: &'static str,
    pub events: Vec<HookEvent>,
    description: String,
    /// A command's keys, or a guard's adjustments.
    definition: Value,
    /// A guard's data file.
    #[serde(skip)]
    rules: &'static str,
}

pub fn list(invocation: &Invocation, settings: &Settings) -> Outcome {
    let hooks = invocation.hooks(settings);
    for hook in &hooks.commands {
        if let Some(script) = hook.missing_script() {
            invocation.output.warn(format_args!(
                "`{}` will block: {} does not exist",
                hook.name,
                script.display()
            ));
        }
    }
    let listed = all(settings, &hooks);
    let row = |it: &Listed| {
        let events = it.events.iter().map(HookEvent::to_string).collect::<Vec<_>>().join(",");
        let state = if it.enabled { "on" } else { "off" };
        [it.name.clone(), state.to_owned(), it.origin.to_owned(), events, it.description.clone()]
    };
    answer(invocation, &json!({"hooks": listed}), table(listed.iter().map(row)))
}

pub fn show(invocation: &Invocation, settings: &Settings, name: &str) -> Outcome {
    let hook = find(settings, &invocation.hooks(settings), name)?;
    let mut shown = json!(hook);
    let text = yaml::write(&shown).map_err(Failure::could_not_run)?;
    shown["rules"] = hook.rules.into();
    answer(
        invocation,
        &shown,
        if hook.rules.is_empty() { text } else { format!("{text}---\n{}", hook.rules) },
    )
}

pub fn find(settings: &Settings, hooks: &Hooks, name: &str) -> Result<Listed, Failure> {
    let listed = all(settings, hooks);
    let remedy = match settings::nearest(name, listed.iter().map(|it| it.name.as_str())) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`nightcrew hook list` shows them all".to_owned(),
    };
    let unknown = || Failure::usage(format!("no hook is named {name:?}; {remedy}"));
    listed.into_iter().find(|it| it.name == name).ok_or_else(unknown)
}

fn all(settings: &Settings, hooks: &Hooks) -> Vec<Listed> {
    let is_command = |name: &str| hooks.commands.iter().any(|hook| hook.name == name);
    let guards = Kind::ALL.into_iter().filter(|kind| !is_command(kind.name())).map(|kind| {
        let guard = hooks.guards.iter().find(|guard| guard.kind == kind);
        Listed {
            name: kind.name().to_owned(),
            enabled: guard.is_some(),
            origin: "built-in",
            events: kind.events().to_vec(),
            description: kind.description(),
            definition: json!(guard.map(|guard| &guard.tuning)),
            rules: kind.source(),
        }
    });
    let unused =
        settings.hooks.keys().filter(|name| !is_command(name) && !settings::GUARDS.contains(&name.as_str()));
    let unused = unused.map(|name| Listed {
        name: name.clone(),
        enabled: false,
        origin: "settings",
        events: Vec::new(),
        description: String::new(),
        definition: Value::Null,
        rules: "",
    });
    guards.chain(hooks.commands.iter().map(command)).chain(unused).collect()
}

fn command(UserHook { name, setting, .. }: &UserHook) -> Listed {
    Listed {
        name: name.clone(),
        enabled: true,
        origin: if setting.personal { "personal" } else { "project" },
        events: vec![setting.event],
        description: setting.run.clone(),
        definition: json!({
            "event": setting.event,
            "match": setting.matcher.as_ref().map(Matcher::as_str),
            "run": setting.run,
            "timeout": setting.timeout.as_secs_f64(),
            "dialect": setting.dialect,
            "event-name": setting.event_name,
        }),
        rules: "",
    }
}
