//! What a revision or a repair of a pull request is told, and the answers to the threads that it was given.

use std::collections::BTreeMap;

use super::context::conversation;
use super::marker::Marker;
use super::{Error, RepoClient, Target};
use crate::domain::Oid;
use crate::domain::state::State;
use crate::forge::{self, Pull, Thread};
use crate::store::Change;
use crate::text::escape::markdown;
use crate::text::{self, clip};

const DIFF_BYTES: usize = 40_000;
const THREADS_BYTES: usize = 40_000;
const LOG_LINES: usize = 80;
const LOG_BYTES: usize = 8_000;
const MAX_JOBS: usize = 8;
const REPLY_BYTES: usize = 4_000;
/// How many lines are shown on each side of a thread's.
const NEARBY: u32 = 3;

#[derive(Default)]
pub struct FollowUp {
    pub text: String,
    /// The threads that are to be answered, by their first comment.
    pub threads: Vec<u64>,
}

impl RepoClient<'_> {
    /// The pull request's diff, its failed jobs and, if `with_threads`, the threads that wait for a change.
    pub async fn follow_up(&self, pull: &Pull, trusted: &Oid, with_threads: bool) -> Result<FollowUp, Error> {
        let (mut parts, mut threads, mut room) = (Vec::new(), Vec::new(), THREADS_BYTES);
        for thread in if with_threads { self.open_threads(pull.number).await? } else { Vec::new() } {
            let text = format!(
                "## Review thread {}\n\n{}{}",
                thread.first.id,
                conversation(&thread),
                self.lines_at(&thread, &pull.head)
            );
            let Some(left) = room.checked_sub(text.len()) else { break };
            room = left;
            parts.push(text);
            threads.push(thread.first.id);
        }
        let failed = self.forge()?.failed_jobs(pull, self.job.title().unwrap_or_default()).await?;
        parts.extend(
            failed
                .iter()
                .take(MAX_JOBS)
                .map(|job| format!("## Failed in CI: {}\n\n{}", job.name, log_tail(&job.output))),
        );
        let base = self.merge_base(trusted, &pull.head).await?;
        let diff = self.store.diff(&base, &pull.head).await?;
        parts.push(format!(
            "## The change so far (`git diff {}`)\n\n{}",
            base.short(),
            clip(&diff, DIFF_BYTES)
        ));
        Ok(FollowUp { text: parts.join("\n\n"), threads })
    }

    /// Those that we or a writer began, and that are neither resolved nor answered.
    async fn open_threads(&self, number: u64) -> Result<Vec<Thread>, Error> {
        let (forge, mut writers, mut open) = (self.forge()?, BTreeMap::new(), Vec::new());
        for thread in forge.threads(number).await? {
            let author = &thread.first.author;
            if thread.resolved || is_answered(&thread) || Marker::of(&thread.first) == Some(Marker::Fixed) {
                continue;
            }
            let is_ours = Marker::of(&thread.first).is_some();
            if !is_ours && !writers.contains_key(author) {
                writers.insert(author.clone(), forge.can_write(author).await?);
            }
            if is_ours || writers.get(author) == Some(&true) {
                open.push(thread);
            }
        }
        Ok(open)
    }

    fn lines_at(&self, thread: &Thread, head: &Oid) -> String {
        let (Some(line), Ok(Some(file))) = (thread.line, self.store.read(head, &thread.path)) else {
            return String::new();
        };
        let file = String::from_utf8_lossy(&file);
        let nearby = (1..).zip(file.lines()).filter(|(number, _)| line.abs_diff(*number) <= NEARBY);
        nearby.fold("\n\nThe lines:".to_owned(), |all, (number, text)| {
            format!("{all}\n{number}\t{}", clip(text, 300))
        })
    }

    /// Replies once to each thread that the mission was given. `pushed` is the commit that holds its change.
    pub(super) async fn answer_threads(
        &self,
        target: &Target,
        state: &State,
        pushed: Option<&Oid>,
    ) -> Result<(), Error> {
        let given = &state.spec.origin.threads;
        let Some(number) = target.thread.filter(|_| !given.is_empty()) else { return Ok(()) };
        let (forge, replies) = (self.forge()?, state.description().replies);
        let changed: Vec<_> = self
            .store
            .changes(&state.spec.base, &state.head)
            .await?
            .into_iter()
            .flat_map(Change::paths)
            .collect();
        let answer_all = async || {
            for thread in
                forge.threads(number).await?.iter().filter(|it| given.contains(&it.first.id) && !it.resolved)
            {
                let reply = replies.iter().find(|reply| reply.thread == thread.first.id);
                let commit = pushed.map(|commit| format!("See {}.", commit.short())).unwrap_or_default();
                let text = match reply {
                    Some(reply) => {
                        format!("{}\n\n{commit}", markdown::prose(&clip(&reply.reply, REPLY_BYTES)).trim())
                    }
                    None if changed.contains(&thread.path) => {
                        format!("The revision changes this file, and has no answer to this thread. {commit}")
                    }
                    None => "The revision leaves this file as it was.".to_owned(),
                };
                if !is_answered(thread) {
                    let last = thread.replies.last().unwrap_or(&thread.first);
                    forge.reply(number, thread, &Marker::Reply(last.id).on(&text)).await?;
                }
                if pushed.is_some() && reply.is_some_and(|reply| reply.resolved) {
                    forge.resolve(number, thread).await?;
                }
            }
            Ok(())
        };
        Ok(forge::create_once(answer_all).await?)
    }
}

fn is_answered(thread: &Thread) -> bool {
    matches!(thread.replies.last().and_then(Marker::of), Some(Marker::Reply(_)))
}

/// The last lines that the job's own steps wrote. GitHub's runner tidies up at length after the error.
fn log_tail(log: &str) -> String {
    let log = text::without_colours(log);
    let lines: Vec<_> =
        log.lines().map(|line| regex::regex!(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ").replace(line, "")).collect();
    let end =
        lines.iter().rposition(|line| line.starts_with("##[error]")).map_or(lines.len(), |last| last + 1);
    let tail = lines[end.saturating_sub(LOG_LINES)..end].join("\n");
    tail[tail.ceil_char_boundary(tail.len().saturating_sub(LOG_BYTES))..].to_owned()
}
