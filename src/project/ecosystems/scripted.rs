//! Ruby, PHP and Elixir.

use regex::regex;

use crate::project::programs::Ecosystem;
use crate::project::subproject::{Candidate, Subproject};

pub fn ruby(at: Candidate<'_>) -> Option<Subproject> {
    let Candidate { folder, .. } = at;
    let has_files = |start: &str| folder.files().any(|path| path.starts_with(start) && path.ends_with(".rb"));
    let defines_task = regex!(r#"TestTask|task\s*\(?\s*(:test\b|test:|["']test["'])"#);
    let test = if has_files("spec/") && (folder.has(".rspec") || !has_files("test/")) {
        Some("bundle exec rspec")
    } else if folder.has("bin/rails") {
        Some("bundle exec rails test")
    } else {
        defines_task.is_match(&folder.text("Rakefile")).then_some("bundle exec rake test")
    };
    folder.has("Gemfile").then(|| Subproject {
        setup: Some("bundle install".into()),
        test: test.map(Into::into),
        launcher: "bundle exec ".into(),
        ..at.subproject(Ecosystem::Ruby, "Bundler", "bundle")
    })
}

pub fn php(at: Candidate<'_>) -> Option<Subproject> {
    let manifest = at.folder.has("composer.json").then(|| at.folder.json("composer.json"))?;
    let test = if !manifest["scripts"]["test"].is_null() {
        Some("composer test")
    } else if manifest["require-dev"]["pestphp/pest"].is_string() {
        Some("vendor/bin/pest")
    } else {
        at.folder.names().any(|name| name.starts_with("phpunit.")).then_some("vendor/bin/phpunit")
    };
    Some(Subproject {
        setup: Some("composer install --no-interaction --no-progress".into()),
        test: test.map(Into::into),
        launcher: "vendor/bin/".into(),
        ..at.subproject(Ecosystem::Php, "Composer", "composer")
    })
}

pub fn elixir(at: Candidate<'_>) -> Option<Subproject> {
    let project = at.folder.has("mix.exs").then(|| Subproject {
        setup: Some(
            "mix local.hex --force --if-missing && mix local.rebar --force --if-missing && mix deps.get"
                .into(),
        ),
        test: at.may_have_tests(|path| path.ends_with("_test.exs")).then(|| "mix test".into()),
        ..at.subproject(Ecosystem::Elixir, "Mix", "mix")
    })?;
    Some(if at.folder.text("mix.exs").contains("apps_path") { project.covering_all() } else { project })
}
