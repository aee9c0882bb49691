//! Maven and Gradle. They fetch their test runners only when tests start, so for a mission without network
//! `setup` starts a run that selects no test.

use crate::project::programs::Ecosystem;
use crate::project::subproject::{Candidate, Subproject};

pub fn maven(at: Candidate<'_>) -> Option<Subproject> {
    let (mvn, program) = if at.folder.has("mvnw") { ("sh ./mvnw", "java") } else { ("mvn", "mvn") };
    let fetch =
        format!("{mvn} -B -q --fail-never test '-Dtest=*#none' -Dsurefire.failIfNoSpecifiedTests=false");
    at.folder.has("pom.xml").then(|| Subproject {
        setup: at.is_offline.then_some(fetch),
        test: at.may_have_tests(is_test).then(|| format!("{mvn} -B test")),
        launcher: format!("{mvn} -B -q "),
        ..at.subproject(Ecosystem::Maven, "Maven", program).covering_all()
    })
}

pub fn gradle(at: Candidate<'_>) -> Option<Subproject> {
    let (gradle, program) =
        if at.folder.has("gradlew") { ("bash ./gradlew", "java") } else { ("gradle", "gradle") };
    let scripts = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
    scripts.iter().any(|name| at.folder.has(name)).then(|| Subproject {
        setup: at.is_offline.then(|| format!("{{ {gradle} --continue test --tests none || true; }}")),
        test: at.may_have_tests(is_test).then(|| format!("{gradle} --continue test")),
        launcher: format!("{gradle} "),
        ..at.subproject(Ecosystem::Gradle, "Gradle", program).covering_all()
    })
}

fn is_test(path: &str) -> bool {
    path.contains("src/test/")
}
