//! The CI job that we run in, as its variables describe it.

use std::time::{Duration, SystemTime};

use url::Url;

use super::Error;
use crate::forge::{Address, Kind, Token};
use crate::jwt::SigningKey;
use crate::settings::Environment;
use crate::{files, text};

/// GitHub itself sends no more than 25 MB.
const MAX_PAYLOAD_BYTES: u64 = 32 << 20;
/// GitHub ends a job on its own runners after this long, and does not tell a job of a shorter limit.
const HOSTED_LIMIT: Duration = Duration::from_secs(6 * 3600);

pub struct Job {
    pub address: Address,
    pub token: Option<Token>,
    environment: Environment,
}

impl Job {
    pub fn detect(environment: &Environment) -> Result<Self, Error> {
        let set = |name| environment.var(name).is_some();
        let url = |name| {
            let text = required(environment, name)?;
            let url = Url::parse(text).ok().filter(Url::has_host);
            url.ok_or_else(|| Error::Variable { name, problem: format!("is not a URL: {text}") })
        };
        let address = if set("GITLAB_CI") {
            // A fork's pipeline runs in the fork, but the merge request is the parent's.
            let project = environment.var("CI_MERGE_REQUEST_PROJECT_ID");
            let repository = project.map_or_else(|| required(environment, "CI_PROJECT_ID"), Ok)?.to_owned();
            let authorities = environment.var("CI_SERVER_TLS_CA_FILE").map(str::to_owned);
            Address { kind: Kind::GitLab, api: url("CI_API_V4_URL")?, graphql: None, repository, authorities }
        } else if set("GITHUB_EVENT_NAME") {
            let api = url("GITHUB_API_URL")?;
            let gitea = set("GITEA_ACTIONS") || set("FORGEJO_ACTIONS") || api.path().contains("/api/v1");
            Address {
                kind: if gitea { Kind::Gitea } else { Kind::GitHub },
                graphql: url("GITHUB_GRAPHQL_URL").ok().filter(|graphql| graphql.origin() == api.origin()),
                api,
                repository: required(environment, "GITHUB_REPOSITORY")?.to_owned(),
                authorities: None,
            }
        } else {
            return Err(Error::NotInCi);
        };
        Ok(Self { token: token(environment, &address)?, address, environment: environment.clone() })
    }

    pub fn kind(&self) -> Kind {
        self.address.kind
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.environment.var(name)
    }

    pub fn required(&self, name: &'static str) -> Result<&str, Error> {
        required(&self.environment, name)
    }

    /// The text of the event's file. GitLab has none.
    pub fn payload(&self) -> Result<String, Error> {
        let Some(path) = self.var("GITHUB_EVENT_PATH") else { return Ok(String::new()) };
        let bytes = files::read_at_most(path, MAX_PAYLOAD_BYTES)
            .map_err(|error| Error::Payload(error.to_string()))?;
        Ok(text::decode(&bytes))
    }

    /// The repository's address for git.
    pub fn clone_url(&self) -> Option<String> {
        let server =
            self.var(if self.kind() == Kind::GitLab { "CI_SERVER_URL" } else { "GITHUB_SERVER_URL" })?;
        Some(format!("{}/{}.git", server.trim_end_matches('/'), self.path()?))
    }

    /// Whether a remote is some other repository. A workflow may have checked out a fork, whose branches must
    /// not be trusted. The host is not compared, since a runner may reach its forge by another name.
    pub fn is_foreign(&self, remote: &str) -> bool {
        let remote = remote.trim_end_matches('/').trim_end_matches(".git").to_lowercase();
        remote.starts_with("http")
            && self.path().is_some_and(|own| !remote.ends_with(&format!("/{}", own.to_lowercase())))
    }

    fn path(&self) -> Option<&str> {
        self.var(if self.kind() == Kind::GitLab { "CI_PROJECT_PATH" } else { "GITHUB_REPOSITORY" })
    }

    /// The page with this job's log and files.
    pub fn page(&self) -> Option<Url> {
        let run = |id| {
            let (server, repository) = (self.var("GITHUB_SERVER_URL")?, &self.address.repository);
            Some(format!("{}/{repository}/actions/runs/{}", server.trim_end_matches('/'), self.var(id)?))
        };
        let page = match self.kind() {
            Kind::GitLab => self.var("CI_JOB_URL").map(str::to_owned),
            Kind::GitHub => run("GITHUB_RUN_ID"),
            Kind::Gitea => run("GITHUB_RUN_NUMBER"),
        };
        page?.parse().ok()
    }

    /// What the workflow or schedule is called.
    pub fn title(&self) -> Option<&str> {
        self.var("GITHUB_WORKFLOW").or_else(|| self.var("CI_PIPELINE_SCHEDULE_DESCRIPTION"))
    }

    /// How long a mission may run and still leave time to save and publish, where the CI tells its limit.
    pub fn default_deadline(&self, now: SystemTime) -> Option<Duration> {
        let hosted = (self.var("RUNNER_ENVIRONMENT") == Some("github-hosted")).then_some(HOSTED_LIMIT);
        let stated =
            self.var("CI_JOB_TIMEOUT").and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
        let limit = stated.or(hosted)?;
        let started = self.var("CI_JOB_STARTED_AT").and_then(|time| humantime::parse_rfc3339(time).ok());
        let used = started.and_then(|started| now.duration_since(started).ok()).unwrap_or_default();
        let margin = (limit / 20).max(Duration::from_secs(30));
        Some(Duration::from_secs(limit.saturating_sub(used + margin).as_secs().max(1)))
    }
}

fn token(environment: &Environment, address: &Address) -> Result<Option<Token>, Error> {
    const KEY: &str = "NIGHTCREW_APP_KEY";
    // A fork's job has the id, which is no secret, without the key.
    if let Some(key) = environment.var(KEY).filter(|_| address.kind == Kind::GitHub) {
        let key = SigningKey::from_pem(key)
            .map_err(|error| Error::Variable { name: KEY, problem: format!("is wrong: {error}") })?;
        return Ok(Some(Token::of_app(required(environment, "NIGHTCREW_APP_ID")?, key, address)));
    }
    let token = environment.var("NIGHTCREW_FORGE_TOKEN").or(environment.var(address.kind.token_variable()));
    Ok(token.map(|token| Token::Fixed(token.trim().to_owned())))
}

fn required<'a>(environment: &'a Environment, name: &'static str) -> Result<&'a str, Error> {
    environment.var(name).ok_or_else(|| Error::Variable { name, problem: "is not set".into() })
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub const GITHUB: &[(&str, &str)] = &[
        ("GITHUB_EVENT_NAME", "schedule"),
        ("GITHUB_API_URL", "https://forge.test/api/v3"),
        ("GITHUB_REPOSITORY", "acme/shop"),
    ];
    pub const GITLAB: &[(&str, &str)] =
        &[("GITLAB_CI", "true"), ("CI_API_V4_URL", "https://forge.test/api/v4"), ("CI_PROJECT_ID", "7")];

    pub fn job(base: &[(&str, &str)], more: &[(&str, &str)]) -> Job {
        Job::detect(&base.iter().chain(more).copied().collect()).unwrap()
    }

    #[test]
    fn the_forge_and_its_token_come_from_the_variables() {
        let tokens = [("GITHUB_TOKEN", "hub"), ("GITLAB_TOKEN", "lab\n")];
        let found = |job: Job| match job.token {
            Some(Token::Fixed(token)) => (job.address.kind, token),
            _ => panic!("no fixed token"),
        };
        assert_eq!(found(job(GITHUB, &tokens)), (Kind::GitHub, "hub".into()));
        assert_eq!(found(job(GITLAB, &tokens)), (Kind::GitLab, "lab".into()));
        let gitea = [("GITEA_ACTIONS", "true"), ("GITHUB_TOKEN", "job"), ("NIGHTCREW_FORGE_TOKEN", "own")];
        assert_eq!(found(job(GITHUB, &gitea)), (Kind::Gitea, "own".into()));
        assert!(matches!(Job::detect(&Environment::default()), Err(Error::NotInCi)));
    }

    #[test]
    fn a_checkout_of_a_fork_is_not_taken_for_the_repository() {
        let job = job(GITHUB, &[]);
        assert!(job.is_foreign("https://forge.test/not-acme/shop"));
        assert!(!job.is_foreign("http://inside.test:3000/Acme/shop.git"));
    }

    #[test]
    fn the_deadline_is_just_inside_the_jobs_limit() {
        let now = humantime::parse_rfc3339("2026-01-01T00:10:00Z").unwrap();
        let minutes =
            |base, more: &[_]| job(base, more).default_deadline(now).map(|left| left.as_secs() / 60);
        let hour = ("CI_JOB_TIMEOUT", "3600");
        assert_eq!(minutes(GITLAB, &[hour]), Some(57));
        assert_eq!(minutes(GITLAB, &[hour, ("CI_JOB_STARTED_AT", "2026-01-01T00:00:00Z")]), Some(47));
        assert_eq!(minutes(GITLAB, &[hour, ("CI_JOB_STARTED_AT", "2025-01-01T00:00:00Z")]), Some(0));
        assert_eq!(minutes(GITHUB, &[("RUNNER_ENVIRONMENT", "github-hosted")]), Some(342));
        assert_eq!(minutes(GITHUB, &[("RUNNER_ENVIRONMENT", "self-hosted")]), None);
    }
}
