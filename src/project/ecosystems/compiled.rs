//! Cargo, Go, .NET and CMake.

use itertools::Itertools;
use regex::regex;

use super::make;
use crate::project::programs::Ecosystem;
use crate::project::shell::quote;
use crate::project::subproject::{Candidate, Subproject};
use crate::project::toolchain::MinimumVersion;
use crate::project::tree::file_name;

pub fn cargo(at: Candidate<'_>) -> Option<Subproject> {
    let manifest = at.folder.has("Cargo.toml").then(|| at.folder.toml("Cargo.toml"))?;
    let calls = at.ci.test_calls(at.folder.path, Ecosystem::Cargo);
    let features: Vec<_> =
        calls.map(|call| call.mentions("--all-features") && !call.text.contains(" +")).collect();
    // Where only some jobs turn every feature on, those may be the ones with a nightly compiler.
    let has_nightly = regex!(r"(?m)^\s*(nightly|unstable)\S*\s*=").is_match(&at.folder.text("Cargo.toml"));
    let features = if features.contains(&true) && !has_nightly { " --all-features" } else { "" };
    let test = make::test_command(at, Ecosystem::Cargo)
        .unwrap_or_else(|| format!("cargo test --workspace{features} --no-fail-fast"));
    let version = [&manifest["package"], &manifest["workspace"]["package"]];
    let version = version.into_iter().find_map(|package| package["rust-version"].as_str());
    let project = Subproject {
        setup: Some("cargo fetch".into()),
        test: Some(test),
        minimum: version.and_then(|range| MinimumVersion::new("rustc", range, at.folder.path, "Cargo.toml")),
        ..at.subproject(Ecosystem::Cargo, "Cargo", "cargo")
    };
    Some(if manifest["workspace"].is_object() { project.covering_all() } else { project })
}

pub fn go(at: Candidate<'_>) -> Option<Subproject> {
    let plain = || {
        let calls: Vec<_> = at.ci.test_calls(at.folder.path, Ecosystem::Go).collect();
        // Tags that only some jobs set usually select tests that need a service.
        let tags = calls.iter().map(|call| call.values_of(&["-tags", "--tags"]).next()).all_equal_value();
        let tags = tags.ok().flatten().filter(|tags| !tags.contains('$'));
        format!("go test{} ./...", tags.map(|tags| format!(" -tags={}", quote(tags))).unwrap_or_default())
    };
    at.folder.has("go.mod").then(|| Subproject {
        setup: Some("go mod download".into()),
        test: at
            .may_have_tests(|path| path.ends_with("_test.go"))
            .then(|| make::test_command(at, Ecosystem::Go).unwrap_or_else(plain)),
        ..at.subproject(Ecosystem::Go, "Go", "go")
    })
}

pub fn dotnet(at: Candidate<'_>) -> Option<Subproject> {
    let named =
        |endings: [&str; 2]| at.folder.names().find(|name| endings.iter().any(|end| name.ends_with(end)));
    let is_tests = |name: &&str| at.folder.text(name).contains("Microsoft.NET.Test.Sdk");
    let file = quote(named([".sln", ".slnx"]).or_else(|| named([".csproj", ".fsproj"]).filter(is_tests))?);
    Some(Subproject {
        setup: Some(format!("dotnet restore {file}")),
        test: Some(format!("dotnet test {file} --no-restore")),
        ..at.subproject(Ecosystem::Dotnet, ".NET", "dotnet").covering_all()
    })
}

pub fn cmake(at: Candidate<'_>) -> Option<Subproject> {
    let text = at.folder.text("CMakeLists.txt");
    if !regex!(r"(?im)^\s*project\s*\(").is_match(&text) {
        return None;
    }
    let lists = at.folder.files().filter(|path| file_name(path) == "CMakeLists.txt");
    let enables = regex!(r"(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest)");
    let has_tests = lists.take(200).any(|path| enables.is_match(&at.folder.text(path)));
    let off_by_default = regex!(
        r#"(?i)option\s*\(\s*((?:[A-Z0-9_]*_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?|[A-Z0-9]+_TEST(?:S|ING)?)\s+"[^"]*"\s*(?:OFF)?\s*\)"#
    );
    let options: String =
        off_by_default.captures_iter(&text).map(|found| format!(" -D{}=ON", &found[1])).collect();
    let build =
        if at.folder.files().any(|path| path.starts_with("build/")) { "cmake-build" } else { "build" };
    Some(Subproject {
        setup: has_tests.then(|| format!("cmake -S . -B {build}{options}")),
        test: has_tests.then(|| format!("cmake --build {build} --parallel 4 && ctest --test-dir {build}")),
        ..at.subproject(Ecosystem::CMake, "CMake", "cmake").covering_all()
    })
}
