//! Every setting, declared once. The declaration yields the field of [`Settings`], the flag with its help,
//! the `NIGHTCREW_*` variable and the YAML key. `tests/it/reference` generates the manual and schemas from it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value};
use url::Url;

use super::hook::{self, HookSetting};
use super::read::{self, Read, choice, list, optional, switch, whole};
use super::sandbox::{self, AllowedHost, ByteSize};
use super::values::{self, Checks, Commits, Effort, Library, Prices, Step, Team};
use crate::domain::identity::Identity;
use crate::domain::money::Usd;
use crate::domain::test_report::Gate;

/// What is known of a setting apart from its type.
#[derive(Debug)]
pub struct Declaration {
    /// The flag, YAML key and Action input.
    pub name: &'static str,
    pub help: &'static str,
    /// Stands for the value in `--help`.
    pub placeholder: &'static str,
    pub shape: Shape,
    /// As a user would write it; empty where there is none.
    pub default: &'static str,
    /// Refused in any file that comes from a repository.
    pub operator_only: bool,
    pub(super) check: fn(&Value) -> Read<()>,
}

/// How a flag or variable spells a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Scalar,
    /// A bare flag means `on`.
    Switch,
    /// Items separated by commas or line breaks, or a YAML list.
    List,
    /// A list whose items are made absolute as they are read.
    Paths,
    /// YAML.
    Map,
}

impl Declaration {
    pub fn variable(&self) -> String {
        format!("NIGHTCREW_{}", self.name.to_uppercase().replace('-', "_"))
    }
}

macro_rules! settings {
    ($(
        #[doc = $help:literal]
        $field:ident: $type:ty = $reader:expr,
        $scope:ident $shape:ident($name:literal $placeholder:literal $(default $default:literal)?);
    )*) => {
        /// The value of every setting, once all layers are stacked.
        #[derive(Clone, Debug)]
        pub struct Settings {
            $(#[doc = $help] pub $field: $type,)*
        }

        /// Every setting, in the order of the documentation.
        pub const DECLARATIONS: &[Declaration] = &[$(Declaration {
            name: $name,
            help: $help.trim_ascii(),
            placeholder: $placeholder,
            shape: Shape::$shape,
            default: concat!($($default)?),
            operator_only: settings!(@operator_only $scope),
            check: |value| $reader(value).map(drop),
        },)*];

        impl Settings {
            pub(super) fn read(values: &Map<String, Value>) -> Read<Self> {
                Ok(Self {$(
                    $field: $reader(values.get($name).unwrap_or(&settings!(@default $($default)?)))
                        .map_err(|problem| problem.under($name))?,
                )*})
            }
        }
    };
    (@default) => { Value::Null };
    (@default $default:literal) => { Value::from($default) };
    (@operator_only operator) => { true };
    (@operator_only anyone) => { false };
}

settings! {
    /// The model; by default chosen by which provider's key is set
    model: Option<String> = optional(values::model), anyone Scalar("model" "PROVIDER/NAME");
    /// A model by role, such as {reviewer: PROVIDER/NAME}
    models: BTreeMap<String, String> = values::models, anyone Map("models" "MAP");
    /// Models to go on with, in order, when one stays overloaded or unavailable
    fallback: Vec<String> = list(values::model), anyone List("fallback" "MODELS");
    /// Reasoning effort: none, minimal, low, medium, high, xhigh or max
    effort: Option<Effort> = optional(choice::<Effort>), anyone Scalar("effort" "LEVEL");
    /// US dollars per million tokens, or a map of those by model; wins over the built-in table
    price: Prices = values::prices, anyone Map("price" "IN,OUT");
    /// When the lead hands work to a team: auto, always or off
    team: Team = values::team, anyone Scalar("team" "WHEN" default "auto");
    /// How many agents work at once, 1 to 8
    parallel: u32 = whole(1..=8), anyone Scalar("parallel" "N" default "4");
    /// How many tasks must be able to run at once for a team to form, 1 to 20
    team_threshold: u32 = whole(1..=20), anyone Scalar("team-threshold" "N" default "3");
    /// Attempts per task, and rounds of fixing red tests, 1 to 5
    attempts: u32 = whole(1..=5), anyone Scalar("attempts" "N" default "2");
    /// The most that one task may cost over all attempts and resumes; 0 is no limit
    task_budget: Usd = read::dollars, anyone Scalar("task-budget" "USD" default "8");
    /// The most that the mission may cost over all resumes; 0 is no limit
    budget: Usd = read::dollars, anyone Scalar("budget" "USD" default "60");
    /// Pause within this time, such as 50m
    deadline: Option<Duration> = values::deadline, anyone Scalar("deadline" "DURATION");
    /// The most memory that a command may use with its children, such as 200M or 4G
    memory_limit: Option<ByteSize> = sandbox::memory_limit, anyone Scalar("memory-limit" "SIZE");
    /// The shell command that prepares a worktree, or off; by default detected
    setup: Step = values::step, anyone Scalar("setup" "COMMAND");
    /// The shell command that runs the tests, or off; by default detected
    test: Step = values::step, anyone Scalar("test" "COMMAND");
    /// Linters and type checkers that must pass, as commands by name, or off; by default detected
    checks: Checks = values::checks, anyone Map("checks" "MAP|off");
    /// The JUnit files that the tests write; by default detected
    junit: Vec<String> = list(read::glob), anyone List("junit" "GLOBS");
    /// What the tests must show: green, or no-new-failures for a suite that is already red
    gate: Gate = choice::<Gate>, anyone Scalar("gate" "GATE" default "green");
    /// How many small faults the new tests are tried against at most, up to 100; 0 is off
    mutants: u32 = whole(0..=100), anyone Scalar("mutants" "N" default "6");
    /// Whether a reviewer must approve the change
    review: bool = switch, anyone Switch("review" "on|off" default "on");
    /// Commands by name, whose figures go to the reviewer
    measure: BTreeMap<String, String> = values::commands, anyone Map("measure" "MAP");
    /// Hooks by name, each {event, match, run, timeout} or off; six guards are built in
    hooks: BTreeMap<String, HookSetting> = hook::hooks, anyone Map("hooks" "MAP");
    /// Whose skills, prompts and hooks are used: builtin, custom or both
    library: Library = choice::<Library>, anyone Scalar("library" "WHICH" default "both");
    /// Whether ci pushes checkpoints
    checkpoints: bool = switch, anyone Switch("checkpoints" "on|off" default "on");
    /// How the result is committed: squash for one commit, or keep for one for each task
    commits: Commits = choice::<Commits>, anyone Scalar("commits" "HOW" default "squash");
    /// Who the commits are from, as Name <address>; by default nightcrew
    author: Option<Identity> = optional(values::identity), anyone Scalar("author" "IDENTITY");
    /// Whether commits end in a Signed-off-by line for their author
    sign_off: bool = switch, anyone Switch("sign-off" "on|off" default "off");
    /// Whether ci has GitHub sign the commits when NIGHTCREW_SIGNING_KEY is not set
    signed_commits: bool = switch, anyone Switch("signed-commits" "on|off" default "off");
    /// What the name of a result's branch starts with
    branch_prefix: String = values::branch_prefix, anyone Scalar("branch-prefix" "PREFIX" default "nightcrew/");
    /// Labels for the pull requests that ci opens
    labels: Vec<String> = list(read::text), anyone List("labels" "NAMES");
    /// Accounts, or teams as ORG/TEAM, that are asked to review those pull requests
    reviewers: Vec<String> = list(read::text), anyone List("reviewers" "NAMES");
    /// How long ended missions are kept
    keep: Duration = read::duration, anyone Scalar("keep" "DURATION" default "30d");
    /// The model's endpoint
    base_url: Option<Url> = optional(values::url), operator Scalar("base-url" "URL");
    /// Plugin folders
    plugins: Vec<PathBuf> = list(values::path), operator Paths("plugins" "PATHS");
    /// Whether the repository's memory counts as confirmed
    trust: bool = switch, operator Switch("trust" "on|off" default "off");
    /// Variables that every command, and so every agent, sees
    pass_env: Vec<String> = list(values::variable_name), operator List("pass-env" "NAMES");
    /// Variables that setup alone sees, and never for a fork's pull request
    setup_env: Vec<String> = list(values::variable_name), operator List("setup-env" "NAMES");
    /// More paths that commands may read
    allow_read: Vec<PathBuf> = list(values::path), operator Paths("allow-read" "PATHS");
    /// More paths that commands may write
    allow_write: Vec<PathBuf> = list(values::path), operator Paths("allow-write" "PATHS");
    /// Whether commands run in the sandbox
    sandbox: bool = switch, operator Switch("sandbox" "on|off" default "on");
    /// Whether commands other than setup reach the network
    network: bool = switch, operator Switch("network" "on|off" default "on");
    /// What commands still reach when the network is off, each as HOST, *.DOMAIN or HOST:PORT
    allow_hosts: Vec<AllowedHost> = list(sandbox::allowed_host), operator List("allow-hosts" "HOSTS");
}
