//! How each ecosystem's projects are recognised, installed and tested.

mod compiled;
mod jvm;
mod make;
mod node;
pub mod python;
mod scripted;

use super::programs::Ecosystem;
use super::subproject::{Candidate, Subproject};

type Detector = fn(Candidate<'_>) -> Option<Subproject>;

/// Each ecosystem with the ends of its manifests' names, in the order in which their commands are joined.
pub const ALL: &[(Ecosystem, &[&str], Detector)] = &[
    (Ecosystem::Cargo, &["Cargo.toml"], compiled::cargo),
    (Ecosystem::Node, &["package.json"], node::detect),
    (Ecosystem::Go, &["go.mod"], compiled::go),
    (Ecosystem::Maven, &["pom.xml"], jvm::maven),
    (Ecosystem::Gradle, &[".gradle", ".gradle.kts"], jvm::gradle),
    (Ecosystem::Python, &["pyproject.toml", "setup.py", "requirements.txt", "Pipfile"], python::detect),
    (Ecosystem::Ruby, &["Gemfile"], scripted::ruby),
    (Ecosystem::Php, &["composer.json"], scripted::php),
    (Ecosystem::Dotnet, &[".sln", ".slnx", ".csproj", ".fsproj"], compiled::dotnet),
    (Ecosystem::Elixir, &["mix.exs"], scripted::elixir),
    (Ecosystem::CMake, &["CMakeLists.txt"], compiled::cmake),
];

pub use self::make::detect as make;
