//! GitLab's pipelines. No comment or label starts one, and GitLab itself decides who may.

use super::{Ask, Interpretation, Place, commit};
use crate::ci::{Error, Job};
use crate::domain::identity::Identity;
use crate::forge::{Pull, PullState};

pub fn read(job: &Job, has_work: bool) -> Result<Interpretation, Error> {
    // A schedule runs in its owner's name, and a push in the pusher's, though neither asked.
    let is_asked = job.var("CI_JOB_MANUAL").is_some() || job.var("CI_PIPELINE_SOURCE") == Some("web");
    let user = || Identity::new(job.var("GITLAB_USER_NAME")?, job.var("GITLAB_USER_EMAIL")?);
    Ok(read_pipeline(job, has_work)?.by(user().filter(|_| is_asked)))
}

fn read_pipeline(job: &Job, has_work: bool) -> Result<Interpretation, Error> {
    let Some(iid) = job.var("CI_MERGE_REQUEST_IID") else {
        let how = "GitLab has no comment events: run a pipeline with the variable NIGHTCREW_GOAL.";
        let (commit, branch) = (commit(job, "CI_COMMIT_SHA")?, job.var("CI_COMMIT_BRANCH"));
        return Ok(Interpretation::of_run(job, commit, branch, has_work, how));
    };
    let project = Some(job.address.repository.as_str());
    if job.var("CI_PROJECT_ID") != project {
        return Ok(Interpretation::nothing(
            "A pipeline in a fork gets no key. A maintainer can run it in the parent project, from the merge \
             request's Pipelines tab.",
        ));
    }
    let number = iid.parse().map_err(|_| Error::Variable {
        name: "CI_MERGE_REQUEST_IID",
        problem: format!("is not a number: {iid}"),
    })?;
    // In a merged-results pipeline the job's commit is a trial merge, and only then is the other one set.
    let merged = job.var("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA").is_some();
    let text = |name| job.var(name).unwrap_or_default().to_owned();
    let pull = Pull {
        number,
        url: format!("{}/-/merge_requests/{number}", text("CI_MERGE_REQUEST_PROJECT_URL")),
        title: text("CI_MERGE_REQUEST_TITLE"),
        body: text("CI_MERGE_REQUEST_DESCRIPTION"),
        state: PullState::Open,
        draft: job.var("CI_MERGE_REQUEST_DRAFT") == Some("true"),
        base_branch: job.required("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")?.to_owned(),
        head_branch: job.required("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME")?.to_owned(),
        head: commit(job, if merged { "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA" } else { "CI_COMMIT_SHA" })?,
        fork: job.var("CI_MERGE_REQUEST_SOURCE_PROJECT_ID").is_some_and(|source| Some(source) != project),
    };
    // A mission's push starts another pipeline, so one that ran for every push would never stop.
    let by_hand = job.var("CI_JOB_MANUAL").is_some();
    let ask = match job.var("NIGHTCREW_FOLLOW_UP") {
        Some("revise") if by_hand => Ask::Revise { text: text("NIGHTCREW_MESSAGE") },
        Some("repair") => Ask::Repair,
        Some(other) => {
            let problem = format!("is {other}; use repair, or revise in a job with `when: manual`");
            return Err(Error::Variable { name: "NIGHTCREW_FOLLOW_UP", problem });
        }
        None if has_work && by_hand => Ask::Mission { goal: None },
        None => Ask::Review,
    };
    Ok(Interpretation::of_workflow(ask, Place::Pull(pull)))
}
