//! Fetching and pushing between a store and a remote. A login never reaches a file or a command line.
//!
//! Every command that reaches the remote is safe to repeat, and is repeated here when the network fails it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tokio::time::{Instant, sleep};
use url::Url;

use super::git::{Git, failure};
use super::{Error, Result, Store, parse_oid};
use crate::domain::Oid;

/// The name given to the remote during one command.
const NAME: &str = "nightcrew";
const TIMEOUT: Duration = Duration::from_secs(10 * 60);
const TRIES: usize = 10;
/// No try is begun after this long, so a remote that hangs is not waited for ten times.
const RETRY_WINDOW: Duration = Duration::from_secs(5 * 60);
/// How many commits to add to a shallow history, step by step. Git takes the last to mean all.
const DEEPENINGS: [&str; 5] =
    ["--deepen=2", "--deepen=16", "--deepen=128", "--deepen=1000", "--depth=2147483647"];
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\noid sha256:";
/// Messages of git and the forges that mean a lack of rights rather than a network fault.
const DENIALS: &[&str] =
    &["error: 401", "error: 403", "Authentication failed", "could not read Username", "denied", "not found"];
const NO_SUCH_REF: &str = "couldn't find remote ref";
/// Messages that mean that the ref or repository does not exist.
const ABSENCES: &[&str] = &[NO_SUCH_REF, "not our ref", "does not appear to be a git repository"];

/// Reasons for rejecting a push that pass by themselves.
const PASSING_REJECTIONS: &[&str] = &[
    "error in commit_refs",
    "due to timeout",
    "to lock",
    "cannot lock",
    "failed to update ref",
    "transaction failed",
    "unpacker error",
    "Internal Server Error",
];

#[derive(Clone)]
pub struct Remote {
    url: String,
    config: Vec<(String, String)>,
    login: Option<(String, Rc<dyn Password>)>,
}

/// It is asked before each command, since a token may have to be renewed.
#[async_trait(?Send)]
pub trait Password {
    async fn current(&self) -> Result<String>;
}

#[async_trait(?Send)]
impl Password for String {
    async fn current(&self) -> Result<String> {
        Ok(self.clone())
    }
}

/// A ref, and where it must be for a push to go through (`None`: absent).
type Lease<'a> = (&'a str, Option<&'a Oid>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Push {
    Done,
    /// The ref was not where the lease said, and stays as it is.
    LeaseLost,
}

impl Remote {
    pub fn at(url: &str) -> Self {
        Self::new(url, Vec::new())
    }

    /// Moves a login out of the URL, which git would show in its helper's command line.
    pub(super) fn new(url: &str, config: Vec<(String, String)>) -> Self {
        if let Ok(mut parsed) = Url::parse(url)
            && let Some(password) = parsed.password().filter(|_| !url.contains('%')).map(str::to_owned)
            && let user = parsed.username().to_owned()
            && parsed.set_password(None).and(parsed.set_username("")).is_ok()
        {
            return Self { url: parsed.into(), config, login: None }.logging_in(&user, password);
        }
        Self { url: url.to_owned(), config, login: None }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn logging_in(self, user: &str, password: impl Password + 'static) -> Self {
        Self { login: Some((user.to_owned(), Rc::new(password))), ..self }
    }

    /// `file` holds the authorities that vouch for the server.
    pub fn trusting(mut self, file: &str) -> Self {
        self.config.push((format!("http.{}.sslCAInfo", self.url), file.to_owned()));
        self
    }
}

impl Store {
    /// The remote's refs that match `pattern`: a full name, or one that ends in `*`.
    pub async fn list_remote(&self, remote: &Remote, pattern: &str) -> Result<BTreeMap<String, Oid>> {
        let listing = self.run_remote(remote, &["ls-remote", "--refs", "--", NAME, pattern]).await?;
        let refs = listing.lines().filter_map(|line| line.split_once('\t'));
        // Git also matches the pattern against the ends of longer names.
        let refs = refs.filter(|(_, name)| name.starts_with(pattern.trim_end_matches('*')));
        refs.map(|(id, name)| Ok((name.to_owned(), parse_oid(id)?))).collect()
    }

    /// Fetches a full ref name or a commit id with the history that joins it to ours. `None` if the remote has no such ref.
    pub async fn fetch(&self, remote: &Remote, source: &str) -> Result<Option<Oid>> {
        let local_ref = format!("refs/fetched/{:016x}", fastrand::u64(..));
        match self.fetch_with(remote, &[], &[&format!("+{source}:{local_ref}")]).await {
            Err(Error::Git { message, .. }) if message.contains(NO_SUCH_REF) => Ok(None),
            outcome => outcome.and_then(|()| self.get_ref(&local_ref)),
        }
    }

    /// Fetches a commit unless it is here. A shallow store takes none of its history, until a merge base needs that.
    pub async fn fetch_commit(&self, remote: &Remote, commit: &Oid) -> Result<()> {
        if self.has(commit) {
            return Ok(());
        }
        let depth: &[&str] = if self.shallow_boundary().is_empty() { &[] } else { &["--depth=1"] };
        self.fetch_with(remote, depth, &[&format!("+{commit}:refs/fetched/{commit}")]).await
    }

    /// Where the remote's ref with this full name is.
    pub async fn remote_ref(&self, remote: &Remote, name: &str) -> Result<Option<Oid>> {
        Ok(self.list_remote(remote, name).await?.remove(name))
    }

    /// Fetches all the remote's refs that match `pattern`, keyed by the part that its one `*` matches.
    pub async fn fetch_all(&self, remote: &Remote, pattern: &str) -> Result<BTreeMap<String, Oid>> {
        let local_ref = format!("refs/fetched/{:016x}/", fastrand::u64(..));
        self.fetch_with(remote, &[], &[&format!("+{pattern}:{local_ref}*")]).await?;
        let repository = self.repository()?;
        let found = repository.references_glob(&format!("{local_ref}*"))?.flatten().filter_map(|found| {
            Some((
                found.name().ok()?.strip_prefix(&local_ref)?.to_owned(),
                super::from_git2(found.target()?).ok()?,
            ))
        });
        Ok(found.collect())
    }

    /// The merge base of two commits that the remote has, deepening a shallow history until it is certain.
    pub async fn true_merge_base(&self, remote: &Remote, one: &Oid, other: &Oid) -> Result<Oid> {
        for deepening in DEEPENINGS {
            if let Some(base) = self.certain_merge_base(one, other).await? {
                return Ok(base);
            }
            self.fetch_with(remote, &[deepening], &[one.as_str(), other.as_str()]).await?;
        }
        self.merge_base(one, other)?.ok_or_else(|| Error::Unrelated(one.clone(), other.clone()))
    }

    /// As [`Store::is_all_ours`] for commits that the remote has. Where the history below `base` is cut off, its
    /// old commits seem to be `tip`'s own once that has merged them, so a no is checked again with more history.
    pub async fn is_truly_all_ours(&self, remote: &Remote, base: &Oid, tip: &Oid) -> Result<bool> {
        for deepening in &DEEPENINGS[..DEEPENINGS.len() - 1] {
            if self.shallow_boundary().is_empty() || self.is_all_ours(base, tip).await? {
                break;
            }
            self.fetch_with(remote, &[deepening], &[base.as_str()]).await?;
        }
        self.is_all_ours(base, tip).await
    }

    /// Sets the remote's ref `name` to `commit`, or deletes it, if it is now at `lease` (`None`: absent).
    pub async fn push(
        &self,
        remote: &Remote,
        name: &str,
        commit: Option<&Oid>,
        lease: Option<&Oid>,
    ) -> Result<Push> {
        if let Some(commit) = commit.filter(|_| name.starts_with("refs/heads/")) {
            self.upload_lfs(remote, commit).await?;
        }
        let refspec = format!("{}:{name}", commit.map_or("", Oid::as_str));
        self.push_with(remote, Some((name, lease)), &[], &[refspec]).await
    }

    /// As [`push`](Self::push), and sets the ref `along` too: both or neither.
    pub async fn push_both(
        &self,
        remote: &Remote,
        (name, commit): (&str, &Oid),
        lease: Option<&Oid>,
        along: (&str, &Oid),
    ) -> Result<Push> {
        self.upload_lfs(remote, along.1).await?;
        let refspecs = [format!("{commit}:{name}"), format!("+{}:{}", along.1, along.0)];
        self.push_with(remote, Some((name, lease)), &["--atomic"], &refspecs).await
    }

    pub async fn delete_remote(&self, remote: &Remote, names: impl Iterator<Item = &str>) -> Result<()> {
        match names.map(|name| format!(":{name}")).collect::<Vec<_>>() {
            // Given no refspec, git would push whatever its configuration says.
            refspecs if refspecs.is_empty() => Ok(()),
            refspecs => self.push_with(remote, None, &[], &refspecs).await.map(drop),
        }
    }

    /// Asks whether this login may push at all, and changes nothing. A branch's own protection is not seen.
    pub async fn probe_push(&self, remote: &Remote, name: &str, commit: &Oid) -> Result<()> {
        self.push_with(remote, None, &["--dry-run"], &[format!("+{commit}:{name}")]).await.map(drop)
    }

    /// Sends the LFS files that are new in `commit`, as LFS's own pre-push hook would.
    async fn upload_lfs(&self, remote: &Remote, commit: &Oid) -> Result<()> {
        if !self.uses_lfs() {
            return Ok(());
        }
        let list = ["for-each-ref", "--format=%(objectname)", "refs/known", "refs/fetched"];
        let known = self.git().text(&list).await?.lines().map(parse_oid).collect::<Result<Vec<_>>>()?;
        let lfs_object = |_: &str, bytes: &[u8]| {
            let id = str::from_utf8(bytes.strip_prefix(LFS_POINTER)?.get(..64)?).ok()?;
            id.parse::<Oid>().ok()
        };
        let files = self.pick_new_files(std::slice::from_ref(commit), &known, lfs_object).await?;
        for batch in files.chunks(1000) {
            let mut args = vec!["lfs", "push", "--object-id", NAME];
            args.extend(batch.iter().map(Oid::as_str));
            self.run_remote(remote, &args).await?;
        }
        self.mark_known(commit)
    }

    /// A base is certain once every path down from either commit ends in the base's own history. One that ends
    /// elsewhere was cut off by the shallow boundary, or passes commits that the boundary hides from the base.
    async fn certain_merge_base(&self, one: &Oid, other: &Oid) -> Result<Option<Oid>> {
        let Some(base) = self.merge_base(one, other)? else { return Ok(None) };
        let ends = ["rev-list", "--max-parents=0", one.as_str(), other.as_str(), "--not", base.as_str()];
        let is_certain = self.shallow_boundary().is_empty() || self.git().run(&ends).await?.is_empty();
        Ok(is_certain.then_some(base))
    }

    async fn fetch_with(&self, remote: &Remote, options: &[&str], refspecs: &[&str]) -> Result<()> {
        let fetch =
            ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--update-shallow"];
        self.run_remote(remote, &[&fetch, options, &["--", NAME], refspecs].concat()).await.map(drop)
    }

    /// If a push arrived and its answer was lost, the next try finds the ref up to date, which satisfies any lease.
    async fn push_with(
        &self,
        remote: &Remote,
        lease: Option<Lease<'_>>,
        options: &[&str],
        refspecs: &[String],
    ) -> Result<Push> {
        let expectation =
            lease.map(|(name, at)| format!("--force-with-lease={name}:{}", at.map_or("", Oid::as_str)));
        let mut args =
            vec!["push", "--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
        args.extend(expectation.as_deref());
        args.extend(options.iter().copied().chain(["--", NAME]).chain(refspecs.iter().map(String::as_str)));
        with_retries(async || self.push_once(remote, lease, &args).await).await
    }

    async fn push_once(&self, remote: &Remote, lease: Option<Lease<'_>>, args: &[&str]) -> Result<Push> {
        let output = self.git_for(remote).await?.attempt(args).await?;
        if output.success() {
            return Ok(Push::Done);
        }
        let (report, words) = (output.stdout_text(), output.stderr_text());
        let verdict =
            report.lines().find(|line| line.starts_with('!')).and_then(|line| line.rsplit('\t').next());
        let Some(verdict) = verdict.filter(|verdict| verdict.contains("rejected")) else {
            let is_denied = DENIALS.iter().any(|denial| words.contains(denial));
            return Err(if is_denied {
                Error::Refused(words.trim().to_owned())
            } else {
                failure("push", &output)
            });
        };
        // The remote may find the ref moved after git has checked the lease, and every forge has its own words for that.
        if let Some((name, expected)) = lease
            && (report.contains("(stale info)") || self.remote_ref(remote, name).await?.as_ref() != expected)
        {
            return Ok(Push::LeaseLost);
        }
        let said = format!("{verdict}\n{}", words.trim());
        Err(if PASSING_REJECTIONS.iter().any(|sign| said.contains(sign)) {
            failure("push", &output)
        } else {
            Error::Refused(said)
        })
    }

    async fn run_remote(&self, remote: &Remote, args: &[&str]) -> Result<String> {
        with_retries(async || self.git_for(remote).await?.text(args).await).await
    }

    async fn git_for(&self, remote: &Remote) -> Result<Git> {
        let git = self.git().timeout(TIMEOUT).config(format!("remote.{NAME}.url"), &remote.url);
        // A connection that has gone silent is given up after a minute.
        let git = git.config("http.lowSpeedLimit", "1").config("http.lowSpeedTime", "60");
        let git = remote.config.iter().fold(git, |git, (key, value)| git.config(key, value));
        let Some((user, password)) = &remote.login else { return Ok(git) };
        let key = format!("http.{}.extraHeader", remote.url);
        let login = BASE64_STANDARD.encode(format!("{user}:{}", password.current().await?));
        // An empty value drops the headers set before it.
        Ok(git
            .config(&key, "")
            .config(key, format!("Authorization: Basic {login}"))
            .config("credential.helper", ""))
    }
}

/// Git has no exit status for a transient fault, so every failure is retried unless its message says otherwise.
async fn with_retries<T>(command: impl AsyncFn() -> Result<T>) -> Result<T> {
    let is_lasting = |words: &str| DENIALS.iter().chain(ABSENCES).any(|sign| words.contains(sign));
    let started = Instant::now();
    let delays = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100));
    let delays = delays.with_max_delay(Duration::from_millis(800)).with_max_times(TRIES - 1);
    let is_transient = |error: &Error| matches!(error, Error::Git { message, .. } if !is_lasting(message));
    (|| command())
        .retry(delays)
        .sleep(sleep)
        .when(|error| is_transient(error) && started.elapsed() < RETRY_WINDOW)
        .notify(|error, _| tracing::debug!(cause = %error, "trying git again"))
        .await
}
