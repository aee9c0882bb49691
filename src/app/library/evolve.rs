//! Has the model write a project skill from finished missions, and undoes that.

use crate::app::mission::run_config;
use crate::app::settings_files::project_layer;
use crate::app::{App, Error, Flags, Result};
use crate::domain::money::Usd;
use crate::domain::spec::MissionId;
use crate::domain::state::State;
use crate::knowledge::{Prompts, skills};
use crate::learn::evolve::{self, Evolution, Evolved, History};
use crate::mission::{Folder, Models};

/// Returns the skill's path, the missions that it was written from, and the cost.
pub async fn run(
    app: &App,
    name: &str,
    ids: &[MissionId],
    flags: &Flags,
) -> Result<(String, Vec<MissionId>, Usd)> {
    let (missions, mut history) = (missions(app, ids)?, history(app)?);
    let layer = app.given(flags)?.over(project_layer(app.root()?)?);
    let run_config = run_config(app, layer)?;
    let (settings, models) = (&run_config.settings, Models::new(&run_config.settings, &app.environment)?);
    models.warnings().for_each(|warning| app.warn(warning));
    let (prompts, _) = super::load(app, settings, Prompts::load);

    let Evolved { text, cost } = Evolution {
        name,
        current: history.current(name)?.as_deref(),
        missions: &missions,
        prompt: prompts.get("evolve").map_or("", |prompt| &prompt.body),
        model: models.usual(),
        redactor: &run_config.redactor()?,
        budget: [settings.task_budget, settings.budget].into_iter().filter(|cap| *cap != Usd::ZERO).min(),
    }
    .run()
    .await?;
    history.write(name, &text)?;
    Ok((app.display_path(&history.path(name)), missions.into_iter().map(|it| it.spec.id).collect(), cost))
}

fn missions(app: &App, ids: &[MissionId]) -> Result<Vec<State>> {
    let (state, root) = (app.environment.state_dir()?, app.root()?);
    let mut missions = Vec::new();
    for id in ids {
        let (_, mission) = Folder::find(&state, root, Some(id))?.record().load()?;
        if !evolve::is_instructive(&mission) {
            return Err(Error::usage(format!("the mission {id} did not finish with a change of its own")));
        }
        missions.push(mission);
    }
    if ids.is_empty() {
        let readable = Folder::all(&state, root)
            .into_iter()
            .rev()
            .filter_map(|folder| folder.record().load().map_err(|error| app.warn(error)).ok());
        missions.extend(
            readable.map(|(_, mission)| mission).filter(evolve::is_instructive).take(evolve::MISSIONS),
        );
    }
    if missions.is_empty() {
        return Err(Error::usage("this repository has no finished mission to learn from; run one first"));
    }
    Ok(missions)
}

/// Returns the skill's name, and whether an earlier version of it was restored.
pub fn roll_back(app: &App, name: Option<&str>, force: bool) -> Result<(String, bool)> {
    let change = history(app)?.roll_back(name, force)?;
    Ok((change.name, change.before.is_some()))
}

fn history(app: &App) -> Result<History> {
    let root = app.root()?;
    Ok(History::open(&app.environment.state_dir()?, root, skills::folder_in(root)?)?)
}
