//! What CI says about a commit, and what we say about it, on GitHub and Gitea.

use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::Result;
use super::api::{if_in_reach, with_query};
use super::github_compat::GithubCompat;
use crate::domain::Oid;

/// The name under which branch protection can require our review.
pub const STATUS_NAME: &str = "nightcrew/review";
/// A matrix fails in many jobs for one reason.
pub(super) const MAX_LOGS: usize = 5;

pub struct CommitStatus {
    pub passed: bool,
    /// GitHub takes 140 characters.
    pub description: String,
    pub link: Option<Url>,
}

pub struct FailedJob {
    pub name: String,
    /// The end of its log, or else what it says about itself.
    pub output: String,
}

/// A workflow's run, one of its jobs, or a check run.
#[derive(Deserialize)]
struct Run {
    id: u64,
    name: Option<String>,
    conclusion: Option<String>,
    output: Option<Output>,
    app: Option<CheckApp>,
}

#[derive(Deserialize)]
struct Output {
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct CheckApp {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct Runs {
    #[serde(alias = "workflow_runs", alias = "check_runs")]
    jobs: Option<Vec<Run>>,
}

#[derive(Deserialize)]
struct Statuses {
    statuses: Option<Vec<Status>>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
}

/// Whether a conclusion or a status's state says that the code failed, and not that the job was skipped or cancelled.
pub fn is_failure(conclusion: &str) -> bool {
    matches!(conclusion, "failure" | "error" | "timed_out")
}

impl GithubCompat {
    pub async fn set_status(&self, commit: &Oid, status: &CommitStatus) -> Result<()> {
        let state = if status.passed { "success" } else { "failure" };
        let mut body = json!({"context": STATUS_NAME, "state": state, "description": status.description});
        if let Some(link) = &status.link {
            body["target_url"] = json!(link.as_str());
        }
        self.api.query(&self.url(&format!("statuses/{commit}")), &body).await.map(|serde::de::IgnoredAny| ())
    }

    /// Each of the three sources takes a right of its own, and one that the token lacks is left out.
    pub async fn failed_jobs(&self, head: &Oid, own: &str) -> Result<Vec<FailedJob>> {
        let mut failed = Vec::new();
        let runs =
            self.failed_runs(with_query(self.url("actions/runs"), &[("head_sha", head.as_str())])).await?;
        for run in runs.iter().filter(|run| run.name.as_deref() != Some(own)) {
            let jobs = self.failed_runs(self.url(&format!("actions/runs/{}/jobs", run.id))).await?;
            for job in jobs.into_iter().take(MAX_LOGS - failed.len()) {
                let output = self.api.log_tail(&self.url(&format!("actions/jobs/{}/logs", job.id))).await?;
                failed.push(FailedJob { name: job.name.unwrap_or_default(), output });
            }
        }
        for check in self.failed_runs(self.url(&format!("commits/{head}/check-runs"))).await? {
            if check.app.and_then(|app| app.slug).as_deref() != Some("github-actions") {
                let said: Vec<_> =
                    check.output.into_iter().flat_map(|it| [it.summary, it.text]).flatten().collect();
                failed.push(FailedJob { name: check.name.unwrap_or_default(), output: said.join("\n") });
            }
        }
        let combined =
            if_in_reach(self.api.get::<Statuses>(&self.url(&format!("commits/{head}/status"))).await)?;
        for Status { context, state, description } in combined.and_then(|it| it.statuses).unwrap_or_default()
        {
            // Gitea names the status of a job after its workflow.
            if is_failure(&state) && context != STATUS_NAME && !context.starts_with(&format!("{own} / ")) {
                failed.push(FailedJob { name: context, output: description.unwrap_or_default() });
            }
        }
        Ok(failed)
    }

    async fn failed_runs(&self, url: Url) -> Result<Vec<Run>> {
        let runs = if_in_reach(self.api.get::<Runs>(&with_query(url, &[("per_page", "100")])).await)?;
        let runs = runs.and_then(|runs| runs.jobs).unwrap_or_default().into_iter();
        Ok(runs.filter(|run| run.conclusion.as_deref().is_some_and(is_failure)).collect())
    }
}
