//! Opens a mission for this run: a new one, or one that an earlier run left.

use std::cell::OnceCell;
use std::path::Path;

use super::{
    CheckpointPusher, Error, Folder, Lock, Mission, Recorder, Restore, Result, RunConfig, Services,
    Workspaces,
};
use crate::checkpoint::{ClaimHolder, RemoteCheckpoints, Series};
use crate::domain::Oid;
use crate::domain::event::Event;
use crate::domain::graph::Task;
use crate::domain::spec::{Assignment, Delivery, MissionId, MissionSpec, Origin, Source};
use crate::process;
use crate::settings::Environment;
use crate::store::{Checkout, Remote, Store};
use crate::workspace::WorkspaceFactory;

/// What a new mission is to do. The fields are those of [`MissionSpec`].
pub struct NewMission {
    pub name: Option<String>,
    pub goal: String,
    pub context: Option<String>,
    pub assignment: Assignment,
    pub base: Oid,
    pub trusted: Oid,
    pub source: Source,
    pub delivery: Delivery,
    pub skills: Vec<String>,
    pub origin: Origin,
}

/// A mission that has not started: a store to put its commits in. Dropping it leaves nothing behind.
pub struct PendingMission {
    pub store: Store,
    checkout: Checkout,
    folder: Unstarted,
    lock: Lock,
}

struct Unstarted {
    folder: Folder,
    started: bool,
}

impl PendingMission {
    pub async fn new(checkout: Checkout, state_dir: &Path, id: MissionId) -> Result<Self> {
        let folder = Folder::new(state_dir, id);
        let lock = folder.lock().await?;
        let folder = Unstarted { folder, started: false };
        process::record_in(&folder.folder.processes())?;
        let store = Store::create(&folder.folder.repository(), &checkout).await?;
        Ok(Self { store, checkout, folder, lock })
    }

    pub async fn start(mut self, new_mission: NewMission, config: RunConfig) -> Result<Mission> {
        let NewMission { name, goal, context, assignment, base, trusted, source, delivery, skills, origin } =
            new_mission;
        let folder = self.folder.folder.clone();
        let (redactor, (_, operator)) = (config.redactor()?, config.layer.clone().split());
        if let Assignment::Tasks { tasks } = &assignment {
            // The command is read back from the journal, which would hold a placeholder in the secret's place.
            let has_secret = |task: &&Task| task.run.iter().any(|run| redactor.finds_secret(run.as_bytes()));
            if let Some(task) = tasks.tasks().iter().find(has_secret) {
                return Err(Error::SecretInCommand(task.id.clone()));
            }
        }
        self.store.export(&trusted, &folder.trusted()).await?;
        let services = Services::load(config, &folder, &self.checkout, source, assignment.kind())?;
        // A flag must name a skill. In CI they come from a comment, where `$word` may be anything.
        for skill in skills.iter().filter(|_| source == Source::WorkingCopy) {
            services.knowledge.skills.require(skill)?;
        }

        let factory = services.factory(None)?;
        let options = services.options(&factory);
        let spec = MissionSpec {
            id: folder.id.clone(),
            base_tree: self.store.tree_of(&base)?,
            folder: self.checkout.prefix().to_owned(),
            settings: options.settings.clone(),
            name,
            goal,
            context,
            assignment,
            base,
            trusted,
            source,
            delivery,
            skills,
            origin,
        };
        let recorder = Recorder::create(&folder.record(), spec, options, redactor)?;
        folder.register(&self.checkout, operator)?;
        self.folder.started = true;
        Mission::assemble(folder, self.checkout, self.store, recorder, services, factory, self.lock)
    }
}

impl Mission {
    /// Opens the mission in `folder`, and clears away what a crash may have left.
    ///
    /// One that has not ended goes on with `config`.
    pub async fn open(folder: Folder, lock: Lock, checkout: Checkout, config: RunConfig) -> Result<Self> {
        folder.end_leftovers()?;
        process::record_in(&folder.processes())?;
        let recorder = Recorder::open(&folder.record(), config.redactor()?)?;
        let spec = recorder.state().spec.clone();

        let store = Store::create(&folder.repository(), &checkout).await?;
        store.clear_locks()?;
        store.export(&spec.trusted, &folder.trusted()).await?;
        let (_, operator) = config.layer.clone().split();
        let services = Services::load(config, &folder, &checkout, spec.source, spec.kind())?;

        let factory =
            services.factory(recorder.state().proposed.as_ref().and_then(|it| it.commands.as_ref()))?;
        if !recorder.state().has_ended() {
            folder.register(&checkout, operator)?;
            recorder.record(Event::Opened { options: services.options(&factory) })?;
        }
        Self::assemble(folder, checkout, store, recorder, services, factory, lock)
    }

    /// Claims a mission that has been restored and opened.
    pub async fn claim(&mut self, restore: Restore, environment: &Environment) -> Result<()> {
        if self.state().has_ended() {
            return Ok(());
        }
        self.new_base = restore.new_base;
        restore.warning.map_or(Ok(()), |warning| self.recorder.warn(warning))?;
        self.start_pushing(restore.holder, environment).await
    }

    /// Pushes the checkpoints of a new mission to `remote` from now on, unless they are switched off.
    pub async fn start_checkpoints(&mut self, remote: Remote, environment: &Environment) -> Result<()> {
        let checkpoints = RemoteCheckpoints { store: &self.store, remote: &remote };
        let holder = ClaimHolder::new(checkpoints, Series::of(&self.state()), None);
        self.start_pushing(Some(holder), environment).await
    }

    async fn start_pushing(&mut self, holder: Option<ClaimHolder>, environment: &Environment) -> Result<()> {
        if let Some(holder) = holder.filter(|_| self.settings().checkpoints) {
            self.pusher = CheckpointPusher::start(holder, &self.folder, &self.recorder, environment).await?;
        }
        Ok(())
    }

    fn assemble(
        folder: Folder,
        checkout: Checkout,
        store: Store,
        recorder: Recorder,
        services: Services,
        factory: WorkspaceFactory,
        lock: Lock,
    ) -> Result<Self> {
        let workspaces = Workspaces::new(factory, &folder, &store, &recorder.state(), &services)?;
        Ok(Self {
            folder,
            checkout,
            store,
            recorder,

            pusher: None,
            new_base: None,
            services,
            workspaces,
            with_proposal: OnceCell::new(),
            _lock: lock,
        })
    }
}

impl Drop for Unstarted {
    fn drop(&mut self) {
        if !self.started {
            self.folder.remove();
        }
    }
}
