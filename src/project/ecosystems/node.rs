//! `package.json`, with npm, pnpm, yarn or bun.

use regex::regex;
use serde_json::Value;

use crate::project::declared::{self, Step, scripts};
use crate::project::programs::{self, Ecosystem};
use crate::project::shell::quote;
use crate::project::subproject::{Candidate, Subproject};
use crate::project::toolchain::MinimumVersion;
use crate::project::tree::{Folder, texts};
use crate::settings::yaml;

pub fn detect(at: Candidate<'_>) -> Option<Subproject> {
    let Candidate { folder, workspace, .. } = at;
    // A manifest that does not parse still goes to the package manager, which says where it is wrong.
    let manifest = folder.has("package.json").then(|| folder.json("package.json"))?;
    let (tool, setup) = match workspace {
        Some(workspace) => (workspace.tool, None),
        None => package_manager(folder, &manifest),
    };
    let launcher = match tool {
        "npm" => "npx --no-install ",
        "pnpm" => "pnpm exec ",
        "yarn" => "yarn run ",
        _ => "bun run ",
    };
    let test = test(at, tool, &manifest).map(|test| match build_before(at, &test, &manifest) {
        true => format!("{tool} run build && {test}"),
        false => test,
    });
    let range = manifest["engines"]["node"].as_str().filter(|_| tool != "bun");
    Some(Subproject {
        setup,
        launcher: launcher.into(),
        members: members(folder, &manifest),
        tests_members: test.is_some(),
        test,
        minimum: range.and_then(|range| MinimumVersion::new("node", range, folder.path, "package.json")),
        ..at.subproject(Ecosystem::Node, tool, tool)
    })
}

/// The manager and its command. A lock file is obeyed, and none is written where there is none.
fn package_manager(folder: Folder<'_>, manifest: &Value) -> (&'static str, Option<String>) {
    let declared = manifest["packageManager"].as_str().unwrap_or_default();
    let is_modern_yarn =
        folder.has(".yarnrc.yml") || declared.starts_with("yarn@") && !declared.starts_with("yarn@1.");
    let yarn = if is_modern_yarn { "yarn install --immutable" } else { "yarn install --frozen-lockfile" };
    let managers: [(&str, &[&str], &str, &str); 4] = [
        ("pnpm", &["pnpm-lock.yaml"], "pnpm install --frozen-lockfile", "pnpm install --no-frozen-lockfile"),
        ("bun", &["bun.lock", "bun.lockb"], "bun install --frozen-lockfile", "bun install --no-save"),
        ("yarn", &["yarn.lock"], yarn, "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"),
        (
            "npm",
            &["package-lock.json", "npm-shrinkwrap.json"],
            "npm ci --no-audit --no-fund",
            "npm install --no-package-lock --no-audit --no-fund",
        ),
    ];
    let is_locked = |locks: &[&str]| locks.iter().any(|name| folder.tracks(name));
    let implied = [("pnpm", "pnpm-workspace.yaml"), ("bun", "bunfig.toml")];
    let chosen = (managers.iter().find(|(name, ..)| declared.split('@').next() == Some(name)))
        .or_else(|| managers.iter().find(|(_, locks, ..)| is_locked(locks)))
        .or_else(|| {
            managers.iter().find(|(name, ..)| implied.iter().any(|it| it.0 == *name && folder.has(it.1)))
        });
    let &(name, locks, locked, unlocked) = chosen.unwrap_or(&managers[3]);
    (name, Some(if is_locked(locks) { locked } else { unlocked }.to_owned()))
}

fn members(folder: Folder<'_>, manifest: &Value) -> Vec<String> {
    let pnpm = yaml::document(&folder.text("pnpm-workspace.yaml")).unwrap_or_default();
    let lists = [&manifest["workspaces"], &manifest["workspaces"]["packages"], &pnpm["packages"]];
    lists.into_iter().flat_map(texts).map(Into::into).collect()
}

/// The `test` script, or else the script with which the CI tests, or else one of the usual names.
fn test(at: Candidate<'_>, tool: &str, manifest: &Value) -> Option<String> {
    let Candidate { folder, ci, .. } = at;
    let testing = ci.steps().filter(|step| step.tests(folder.path, Ecosystem::Node));
    let in_ci = testing.filter_map(|step| scripts::package_script(folder.tree, &step.call));
    let in_ci = in_ci.filter(|(place, _)| place == folder.path).map(|(_, name)| name);
    let names = ["test".to_owned()].into_iter().chain(in_ci).chain(["test:ci", "test:unit"].map(Into::into));
    let exists = |name: &String| {
        manifest["scripts"][name].as_str().is_some_and(|it| !it.contains("no test specified"))
    };
    let mut commands = names.filter(exists).map(|name| match (tool, name.as_str()) {
        ("npm" | "pnpm" | "yarn", "test") => format!("{tool} test"),
        _ => format!("{tool} run {}", quote(&name)),
    });
    // Beside other projects, tests that drive a browser need those running, and a browser.
    let needs_browser = |command: &str| {
        let steps = declared::steps(folder.tree, command, folder.path);
        let mut runners = steps.iter().flat_map(|step| &step.leaves).filter_map(programs::test_runner);
        at.all.len() > 1 && runners.any(|runner| runner.ecosystem == Ecosystem::Other)
    };
    let without_script =
        || (tool == "bun" && at.workspace.is_none() && uses_buns_runner(folder)).then(|| "bun test".into());
    commands.find(|command| !needs_browser(command)).or_else(without_script)
}

fn uses_buns_runner(folder: Folder<'_>) -> bool {
    test_files(folder).any(|path| !folder.text(path).contains("@playwright/test"))
}

/// A sample is enough to see how the tests are written.
fn test_files(folder: Folder<'_>) -> impl Iterator<Item = &str> {
    let is_test =
        regex!(r"(^|/)(tests?|__tests__|spec)/.*\.[cm]?[jt]sx?$|(^|[./_])(test|spec)\.[cm]?[jt]sx?$");
    folder.files().filter(|path| is_test.is_match(path)).take(30)
}

/// Whether `test` needs the `build` script first: the CI builds first, or the tests load what only a build makes.
fn build_before(at: Candidate<'_>, test: &str, manifest: &Value) -> bool {
    let Candidate { folder, ci, .. } = at;
    let build = declared::steps(folder.tree, "npm run build", folder.path);
    let steps = declared::steps(folder.tree, test, folder.path);
    let runs: Vec<_> = steps.iter().flat_map(|step| &step.leaves).collect();
    let builds_itself = build.iter().flat_map(|step| &step.leaves).all(|call| runs.contains(&call));
    if !manifest["scripts"]["build"].is_string() || builds_itself {
        return false;
    }
    let is_test = |step: &Step| step.leaves.iter().any(|call| runs.contains(&call));
    if ci.jobs.iter().any(|job| job.builds_before(folder, is_test)) {
        return true;
    }
    let is_built = |name: &str| {
        !folder.files().any(|path| path.strip_prefix(name).is_some_and(|it| it.starts_with('/')))
    };
    let main = manifest["main"].as_str().unwrap_or_default().trim_start_matches("./");
    let main_is_built = main.split_once('/').is_some_and(|(name, _)| is_built(name));
    let sources =
        runs.iter().map(|call| call.text.clone()).chain(test_files(folder).map(|path| folder.text(path)));
    let output = regex!(r#"(?:\./| )(dist|build|lib|out)[/'"]"#);
    let whole_package = regex!(r#"(require\(|from )['"]\.\.?/?['"]"#);
    sources.into_iter().any(|text| {
        output.captures_iter(&text).any(|found| is_built(&found[1]))
            || main_is_built && whole_package.is_match(&text)
    })
}
