//! A repository on a stand-in forge, a developer who pushes to it, and CI jobs on machines of their own.

use std::process::Command;

use serde_json::{Value, json};

use super::stand_in::{Note, Pull, Service, StandIn, TOKEN};
use crate::support::http::{Response, Server};
use crate::support::*;

/// The number of the one issue. Pull requests count from 1.
pub const ISSUE: u64 = 40;
pub const BOTH: [Service; 2] = [Service::GitHub, Service::GitLab];

pub struct Scene {
    pub developer: World,
    pub forge: StandIn,
}

#[derive(Clone, Copy)]
pub enum Event<'a> {
    Schedule,
    /// A push to a pull request.
    Pull(u64),
    /// The label is put on an issue or, under `pull_request_target`, on a pull request.
    Label(u64),
    /// Someone reviews a pull request and requests changes. On GitLab, they run the job that revises.
    ChangesRequested {
        on: u64,
        by: &'a str,
    },
    /// The project's CI fails on a pull request.
    Failure(u64),
    Comment {
        on: u64,
        by: &'a str,
        text: &'a str,
    },
}

/// A job that is ready to start.
pub struct Job {
    pub machine: World,
    pub command: Command,
}

/// Forty numbered lines, some of them replaced.
pub fn lines(edits: &[(usize, &str)]) -> String {
    let line = |number| {
        edits.iter().find(|(at, _)| *at == number).map_or(format!("line {number}"), |it| it.1.into())
    };
    (1..=40).map(|number| line(number) + "\n").collect()
}

/// A project of `app.txt`, whose tests fail while a text file says BROKEN.
pub fn project() -> World {
    World::new().file("app.txt", lines(&[])).file("nightcrew.yml", "test: '! grep BROKEN *.txt'\n").commit()
}

/// A reviewer who approves unless a finding is grave.
pub fn reviewer(findings: impl IntoIterator<Item = Value>) -> ModelServer {
    let findings = Vec::from_iter(findings);
    let approves = findings.iter().all(|it| it["severity"] == "minor" || it["severity"] == "nit");
    ModelServer::new().agent("reviewer", [verdict(approves, findings)])
}

/// A lead who writes one file, and an integrator who cannot mend it.
pub fn writer(path: &str, content: &str) -> ModelServer {
    ModelServer::new()
        .agent("lead", [write(path, content), done("Wrote it.")])
        .agent("integrator", [blocked("No idea.")])
}

/// A lead who writes one file and ends with these arguments, beside a summary.
pub fn describer(path: &str, content: &str, mut ending: Value) -> ModelServer {
    ending["summary"] = json!("Wrote it.");
    ModelServer::new().agent("lead", [write(path, content), call("Done", ending)])
}

impl Scene {
    pub fn new(service: Service) -> Self {
        let developer = project();
        developer.git(["clone", "--quiet", "--bare", ".", "../origin.git"]);
        developer.git(["remote", "add", "origin", "../origin.git"]);
        Self { forge: StandIn::start(service, developer.root().join("origin.git")), developer }
    }

    /// The developer commits a file on `branch`, which starts from `main` if it is new.
    pub fn push(&self, branch: &str, path: &str, content: &str) -> String {
        let parent = self.tip(branch).or_else(|| self.tip("main")).unwrap();
        self.developer.git(["fetch", "--quiet", "origin", &parent]);
        self.developer.git(["checkout", "--quiet", "--detach", &parent]);
        self.developer.write(path, content);
        let commit = self.developer.commit_all(&format!("Change {path}"));
        self.developer.git(["push", "--quiet", "origin", &format!("HEAD:refs/heads/{branch}")]);
        commit
    }

    /// Opens a pull request from `branch` to `main`, and returns its number.
    pub fn open(&self, branch: &str) -> u64 {
        let [title, body, branch, base] = ["Tune the app", "It was slow.", branch, "main"].map(str::to_owned);
        self.forge.data().open(Pull { title, body, branch, base, ..Pull::default() }).number
    }

    /// As [`Self::open`], and then the branch is a fork's: only the pull request's own ref leads to it.
    pub fn open_from_fork(&self, branch: &str) -> u64 {
        let number = self.open(branch);
        self.forge.data().pulls.last_mut().unwrap().fork = true;
        self.origin(&["update-ref", &format!("refs/pull/{number}/head"), &format!("refs/heads/{branch}")]);
        self.origin(&["branch", "--delete", "--force", branch]);
        number
    }

    pub fn say(&self, thread: u64, author: &str, body: &str) -> u64 {
        self.forge.data().add(Note { thread, author: author.into(), body: body.into(), ..Note::default() })
    }

    /// Starts a thread on the first line of `path`.
    pub fn remark(&self, thread: u64, author: &str, path: &str, body: &str) -> u64 {
        let place = Some((path.into(), 1, 1));
        self.forge.data().add(Note {
            thread,
            author: author.into(),
            body: body.into(),
            place,
            ..Note::default()
        })
    }

    /// Has the project's CI fail with `log`, which the returned server keeps for GitHub.
    pub fn fail_ci(&self, log: &'static str) -> Server {
        let (logs, mut data) = (Server::start(move |_| Response::new(200, log)), self.forge.data());
        (data.failed_log, data.log_link) = (Some(log.into()), logs.url());
        logs
    }

    pub fn origin(&self, arguments: &[&str]) -> String {
        self.developer.git([&["--git-dir=../origin.git"], arguments].concat())
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        let found = self.origin(&["for-each-ref", "--format=%(objectname)", &format!("refs/heads/{branch}")]);
        (!found.is_empty()).then_some(found)
    }

    /// A new machine with a shallow clone of `main`.
    pub fn machine(&self) -> World {
        let (machine, origin) = (World::without_repository(), self.developer.root().join("origin.git"));
        machine.git(["clone", "--quiet", "--depth=1", &format!("file://{}", origin.display()), "."]);
        machine
    }

    /// Runs `nightcrew ci` for the event.
    pub fn ci(&self, model: &ModelServer, event: Event, arguments: &[&str]) -> Run {
        self.job(self.machine().model(model), event, &[&["ci"], arguments].concat()).run()
    }

    pub fn job(&self, machine: World, event: Event, arguments: &[&str]) -> Job {
        let mut command = machine.command(arguments);
        if self.forge.service == Service::GitLab {
            command.envs(self.pipeline(event));
        } else {
            let (name, payload) = self.payload(event);
            command = machine.as_job(command, &format!("{}/api/v3", self.forge.url()), TOKEN, name, &payload);
            command.env("GITHUB_GRAPHQL_URL", format!("{}/api/graphql", self.forge.url()));
        }
        Job { machine, command }
    }

    /// A run by hand on `reference`, such as `refs/heads/topic`.
    pub fn job_on(&self, reference: &str, machine: World, arguments: &[&str]) -> Job {
        let commit = self.origin(&["rev-parse", reference]);
        self.job(machine, Event::Schedule, arguments)
            .env("GITHUB_REF", reference)
            .env("GITHUB_SHA", &commit)
            .env("CI_COMMIT_BRANCH", reference.strip_prefix("refs/heads/").unwrap_or_default())
            .env("CI_COMMIT_SHA", &commit)
    }

    /// GitHub's name for the event, and its payload.
    pub fn payload(&self, event: Event) -> (&'static str, Value) {
        let pull = |number: u64| {
            let data = self.forge.data();
            data.pulls.get(number as usize - 1).map(|pull| data.github_pull(pull))
        };
        let issue = |number| {
            let mark = pull(number).map(|_| json!({}));
            json!({"number": number, "title": "Greet people", "body": "Say hello in hello.txt.", "pull_request": mark})
        };
        let (sender, label) = (json!({"login": "ann"}), json!({"name": "nightcrew"}));
        match event {
            Event::Schedule => ("schedule", json!({"schedule": "17 2 * * 1"})),
            Event::Pull(number) => (
                "pull_request",
                json!({"action": "synchronize", "pull_request": pull(number), "sender": sender}),
            ),
            Event::Label(ISSUE) => (
                "issues",
                json!({"action": "labeled", "label": label, "issue": issue(ISSUE), "sender": sender}),
            ),
            Event::Label(number) => (
                "pull_request_target",
                json!({"action": "labeled", "label": label, "pull_request": pull(number), "sender": sender}),
            ),
            Event::ChangesRequested { on, by } => {
                let review = json!({"id": 900, "state": "changes_requested", "body": "Nearly."});
                let sender = json!({"login": by, "id": 5});
                (
                    "pull_request_review",
                    json!({"action": "submitted", "review": review, "pull_request": pull(on), "sender": sender}),
                )
            }
            Event::Failure(number) => {
                let run = json!({"name": "CI", "conclusion": "failure", "head_sha": pull(number).unwrap()["head"]["sha"]});
                ("workflow_run", json!({"action": "completed", "workflow_run": run}))
            }
            Event::Comment { on, by, text } => {
                let comment = json!({"id": self.say(on, by, text), "body": text, "user": {"login": by}});
                ("issue_comment", json!({"action": "created", "comment": comment, "issue": issue(on)}))
            }
        }
    }

    /// GitLab's variables for the event.
    pub fn pipeline(&self, event: Event) -> Vec<(&'static str, String)> {
        let mut variables = vec![
            ("GITLAB_CI", "true".into()),
            ("GITLAB_TOKEN", TOKEN.into()),
            ("CI_API_V4_URL", format!("{}/api/v4", self.forge.url())),
            ("CI_PROJECT_ID", "7".into()),
        ];
        match event {
            Event::ChangesRequested { .. } => {
                variables.extend([("NIGHTCREW_FOLLOW_UP", "revise".into()), ("CI_JOB_MANUAL", "true".into())])
            }
            Event::Failure(_) => variables.push(("NIGHTCREW_FOLLOW_UP", "repair".into())),
            _ => {}
        }
        if let Event::Pull(number) | Event::Failure(number) | Event::ChangesRequested { on: number, .. } =
            event
        {
            let pull = self.forge.pulls().remove(number as usize - 1);
            variables.extend([
                ("CI_PIPELINE_SOURCE", "merge_request_event".into()),
                ("CI_COMMIT_SHA", self.forge.data().head(&pull)),
                ("CI_MERGE_REQUEST_IID", number.to_string()),
                ("CI_MERGE_REQUEST_PROJECT_ID", "7".into()),
                ("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", if pull.fork { "8" } else { "7" }.into()),
                ("CI_MERGE_REQUEST_TITLE", pull.title),
                ("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", pull.branch),
                ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", pull.base),
            ]);
        } else {
            variables.extend([
                ("CI_PIPELINE_SOURCE", "schedule".into()),
                ("CI_COMMIT_SHA", self.tip("main").unwrap()),
                ("CI_COMMIT_BRANCH", "main".into()),
            ]);
        }
        variables
    }
}

impl Job {
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn run(&mut self) -> Run {
        Run::of(&mut self.command)
    }
}
