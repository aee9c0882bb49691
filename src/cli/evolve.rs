//! `nightcrew skill evolve` and `nightcrew skill rollback`

use serde_json::json;

use super::library::{self, answer};
use super::sources::project_layer;
use super::{Failure, Invocation, Outcome, SettingFlags, job};
use crate::domain::money::Usd;
use crate::domain::spec::MissionId;
use crate::domain::state::State;
use crate::knowledge::{Prompts, skills, slug};
use crate::learn::evolve::{self, Evolution, Evolved, History};
use crate::mission::{Folder, Models};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// The project skill to write or improve
    #[arg(default_value = "project-playbook", value_parser = skill_name)]
    name: String,
    /// A finished mission to learn from [default: the last ten]
    #[arg(long = "mission", value_name = "ID")]
    missions: Vec<MissionId>,
    #[command(flatten)]
    flags: SettingFlags,
}

impl Args {
    pub async fn run(self, invocation: &Invocation) -> Outcome {
        let (missions, mut history) = (self.missions(invocation)?, history(invocation)?);
        let layer = invocation.given(&self.flags)?.over(project_layer(invocation.root()?)?);
        let run_config = job::run_config(invocation, layer)?;
        let (settings, models) =
            (&run_config.settings, Models::new(&run_config.settings, &invocation.environment)?);
        models.warnings().for_each(|warning| invocation.output.warn(warning));
        let (prompts, _) = library::load(invocation, settings, Prompts::load);

        let Evolved { text, cost } = Evolution {
            name: &self.name,
            current: history.current(&self.name)?.as_deref(),
            missions: &missions,
            prompt: prompts.get("evolve").map_or("", |prompt| &prompt.body),
            model: models.usual(),
            redactor: &run_config.redactor()?,
            budget: [settings.task_budget, settings.budget].into_iter().filter(|cap| *cap != Usd::ZERO).min(),
        }
        .run()
        .await?;
        history.write(&self.name, &text)?;

        let path = library::shown(invocation, &history.path(&self.name));
        let ids: Vec<_> = missions.iter().map(|mission| &mission.spec.id).collect();
        let text = format!(
            "Wrote {path} from {}, for {cost}. Read it before you commit it; `nightcrew skill rollback` undoes it.",
            text::count(ids.len(), "mission")
        );
        answer(invocation, &json!({"written": [path], "missions": ids, "cost_usd": cost}), text)
    }

    fn missions(&self, invocation: &Invocation) -> Result<Vec<State>, Failure> {
        let (state, root) = (invocation.environment.state_dir()?, invocation.root()?);
        let mut missions = Vec::new();
        for id in &self.missions {
            let (_, mission) = Folder::find(&state, root, Some(id))?.record().load()?;
            if !evolve::is_instructive(&mission) {
                return Err(Failure::usage(format!(
                    "the mission {id} did not finish with a change of its own"
                )));
            }
            missions.push(mission);
        }
        if self.missions.is_empty() {
            let readable = Folder::all(&state, root).into_iter().rev().filter_map(|folder| {
                folder.record().load().map_err(|error| invocation.output.warn(error)).ok()
            });
            missions.extend(
                readable.map(|(_, mission)| mission).filter(evolve::is_instructive).take(evolve::MISSIONS),
            );
        }
        if missions.is_empty() {
            return Err(Failure::usage(
                "this repository has no finished mission to learn from; run one first",
            ));
        }
        Ok(missions)
    }
}

pub fn roll_back(invocation: &Invocation, name: Option<&str>, force: bool) -> Outcome {
    let change = history(invocation)?.roll_back(name, force)?;
    let outcome = if change.before.is_some() { "restored" } else { "removed" };
    answer(
        invocation,
        &json!({"name": change.name, "outcome": outcome}),
        format_args!("{outcome} {}", change.name),
    )
}

fn history(invocation: &Invocation) -> Result<History, Failure> {
    let root = invocation.root()?;
    Ok(History::open(&invocation.environment.state_dir()?, root, skills::folder_in(root)?)?)
}

fn skill_name(name: &str) -> Result<String, &'static str> {
    let valid = !name.is_empty() && slug(name, skills::MAX_NAME) == name;
    valid.then(|| name.to_owned()).ok_or("a skill's name is lower-case words joined by `-`")
}
