//! Makes the templates, and gives each worktree its own copy of what they hold.
//!
//! No agent's command runs in a template or can write to one, though `AgentsBuild` compiles from the agents' download
//! cache. Sharing only saves time: whatever fails here, the worktree does the work itself, and reports its own
//! failure.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use itertools::Itertools;

use super::template::{Kind, Template, Templates, argument};
use super::{At, Error, Purpose, Workspace, WorkspaceFactory};
use crate::domain::Oid;
use crate::store::{Store, Worktree};

/// Stands for each of the project's own Rust files, so that only the dependencies take time to compile.
const EMPTY_CRATE: &str = "#![allow(warnings, unused, missing_docs)]\nfn main() {}\n";
/// The agents have slots 1 to 8, and the verifier 9 and 10.
const FIRST_SLOT: u32 = 11;

impl WorkspaceFactory {
    /// Lets the workspaces that are opened from now on share the dependencies of `trusted`. The templates go into the
    /// mission's folders of `worktrees` and `environments`.
    pub fn share_dependencies(
        &self,
        store: &Store,
        trusted: &Oid,
        worktrees: &Path,
        environments: &Path,
    ) -> Result<(), Error> {
        if self.project().sharing != Default::default() {
            let [worktrees, environments] = [worktrees, environments].map(|folder| folder.join("templates"));
            fs::create_dir_all(&worktrees).at(&worktrees)?;
            self.0
                .templates
                .get_or_init(|| Templates::new(store.clone(), trusted.clone(), worktrees, environments));
        }
        Ok(())
    }

    /// Compiles the dependencies for `purpose` now, so that nobody has to wait for them later.
    pub async fn compile_dependencies(&self, purpose: Purpose) {
        self.template(self.build_for(purpose)).await;
    }

    fn build_for(&self, purpose: Purpose) -> Kind {
        if purpose == Purpose::Verify || self.containment().has_namespaces() {
            Kind::Build
        } else {
            Kind::AgentsBuild
        }
    }

    async fn template(&self, kind: Kind) -> Option<&Template> {
        let templates = self.0.templates.get()?;
        let make = async || {
            let made = Box::pin(self.make(templates, kind)).await;
            made.inspect_err(|error| tracing::debug!(?kind, %error, "cannot make a template")).ok().flatten()
        };
        templates.cell(kind).get_or_init(make).await.as_ref()
    }

    async fn make(&self, templates: &Templates, kind: Kind) -> Result<Option<Template>, Error> {
        let (Templates { store, trusted, .. }, sharing) = (templates, &self.project().sharing);
        let (commit, setup, compile) = match (kind, &sharing.packages, &sharing.build) {
            (Kind::Packages, Some(packages), _) => (trusted.clone(), &packages.install, None),
            (Kind::Build | Kind::AgentsBuild, _, Some(build)) => {
                (with_empty_crates(store, trusted)?, &build.fetch, Some(&build.compile))
            }
            _ => return Ok(None),
        };
        let purpose = if matches!(kind, Kind::AgentsBuild) { Purpose::Agents } else { Purpose::Verify };
        let worktree = Worktree::open(store, &templates.worktrees.join(kind.name()))?;
        let own = templates.environments.join(kind.name());
        let workspace = self.workspace(worktree.path(), &own, FIRST_SLOT + kind as u32, purpose).await?;
        let products = workspace.products();
        worktree.check_out_clean(&commit, |path| products.is_reusable(path)).await?;
        workspace.copy_includes().await?;
        let fingerprint = workspace.fingerprint().await;

        workspace.setup_step(setup).await?;
        if let Some(compile) = compile {
            // What was compiled before a failure is as good as the rest.
            workspace.step(&format!("{compile}\ntrue")).await?;
        }
        let mut folders = worktree.untracked().await?;
        folders.retain(|path| products.is_reusable(path));
        if compile.is_some() {
            workspace.step(&folders.iter().map(|folder| without_own_code(folder)).join(" && ")).await?;
        }
        Ok(Some(Template { worktree: workspace.path().to_owned(), folders, fingerprint }))
    }
}

impl Workspace {
    /// As [`copy_build`](Self::copy_build), but waits only if `command` looks as if it would compile.
    pub async fn copy_build_before(&self, command: &str) {
        let is_ready =
            |templates: &Templates| templates.cell(self.factory().build_for(self.purpose)).initialized();
        let is_test = |test: &String| command.contains(test);
        if self.factory.templates.get().is_some_and(is_ready)
            || command.contains("cargo")
            || self.factory.project.test.iter().any(is_test)
        {
            self.copy_build().await;
        }
    }

    /// Gives the worktree the compiled dependencies, unless it has a build folder already.
    pub async fn copy_build(&self) {
        if self.has_build.load(Ordering::Relaxed) {
            return;
        }
        let factory = self.factory();
        if let Some(template) = factory.template(factory.build_for(self.purpose)).await {
            for folder in template.folders.iter().filter(|folder| !self.path().join(folder).exists()) {
                if let Err(error) = self.step(&template.copy_script(folder)).await {
                    tracing::debug!(%error, "cannot copy the compiled dependencies");
                }
            }
        }
        self.has_build.store(true, Ordering::Relaxed);
    }

    /// Does the work of `setup` with a copy of the packages, if they are those of the manifests with this
    /// `fingerprint`. Says whether that succeeded.
    pub(super) async fn set_up_from_template(&self, fingerprint: &str) -> bool {
        let (factory, Some(packages)) = (self.factory(), &self.factory.project.sharing.packages) else {
            return false;
        };
        let Some(template) =
            factory.template(Kind::Packages).await.filter(|it| it.fingerprint == fingerprint)
        else {
            return false;
        };
        let copy = template.folders.iter().map(|folder| template.copy_script(folder)).join("\n");
        let done = async {
            self.step(&copy).await?;
            self.setup_step(&packages.finish).await
        };
        let Err(error) = done.await else { return true };
        tracing::debug!(%error, "cannot use the shared packages");
        // npm would take the copy for installed, and not run the script that failed.
        let folders = template.folders.iter().map(|folder| argument(folder)).join(" ");
        self.step(&format!("rm -rf {folders}")).await.ok();
        false
    }

    fn factory(&self) -> WorkspaceFactory {
        WorkspaceFactory(Arc::clone(&self.factory))
    }
}

fn with_empty_crates(store: &Store, commit: &Oid) -> Result<Oid, Error> {
    let sources = store.paths(commit)?.into_iter().filter(|path| path.ends_with(".rs"));
    let tree = store.tree_with(Some(commit), &sources.map(|path| (path, EMPTY_CRATE)).collect_vec())?;
    Ok(store.commit_tree(&tree, &[commit], "The dependencies alone")?)
}

/// A script that makes a build `folder` count for the dependencies alone.
///
/// It deletes the empty programs, which would succeed if someone ran one unbuilt. And it dates the rest at the earliest
/// time there is: Cargo takes a build for current if it is newer than its sources, which an agent may have edited already.
fn without_own_code(folder: &Path) -> String {
    let folder = argument(folder);
    let delete = r#"'find "$0"/.. "$0"/../examples -maxdepth 1 -type f -delete'"#;
    format!(
        "find {folder} -name .fingerprint -prune -exec sh -c {delete} {{}} ';' && \
         TZ=UTC find {folder} ! -type l -exec touch -t 197001010000.01 {{}} +"
    )
}
