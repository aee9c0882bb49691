//! Stand-ins for GitHub and GitLab over a real bare repository. They keep the services' paging, size limits and
//! refusals, as their documentation gives them.

mod github;
mod gitlab;

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::support::http::{Delivery, Request, Response, Server};

pub const TOKEN: &str = "dummy-forge-token-0123456789abcdef";
/// The account behind [`TOKEN`].
pub const BOT: &str = "crew[bot]";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    GitHub,
    GitLab,
}

pub struct StandIn {
    pub service: Service,
    server: Server,
    data: Arc<Mutex<Data>>,
}

#[derive(Default)]
pub struct Data {
    repository: PathBuf,
    pub pulls: Vec<Pull>,
    pub notes: Vec<Note>,
    pub read_only: bool,
    /// GitHub's setting that keeps Actions from opening pull requests.
    pub pulls_forbidden: bool,
    /// Whether GitHub's token lacks `contents: write`, which resolving a thread takes.
    pub resolving_forbidden: bool,
    /// A file that is too large for the service to show, so that no comment can stand on it.
    pub unshown: Option<String>,
    /// The quick actions that GitLab ran.
    pub quick_actions: Vec<String>,
    /// Each commit status, with its commit under `sha`.
    pub statuses: Vec<Value>,
    /// The log of the one CI job that fails, if one does.
    pub failed_log: Option<String>,
    /// Where GitHub keeps that log.
    pub log_link: String,
    /// The tokens that an App was given. Each is about to expire, and only the latest works.
    pub app_tokens: Vec<String>,
    /// How a request is to fail, if it is.
    pub trouble: Option<Troublemaker>,
}

pub type Troublemaker = Box<dyn FnMut(&Request) -> Option<Trouble> + Send>;

#[derive(Clone, Copy, Debug)]
pub enum Trouble {
    /// Not carried out, and answered with this status.
    Refused(u16),
    /// Not carried out, and answered with a 503 that asks for a wait.
    Down { seconds: u32 },
    /// Carried out, and answered with a 502.
    Gateway,
    /// Carried out, and the answer does not arrive whole.
    Lost(Delivery),
}

#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub branch: String,
    pub base: String,
    pub draft: bool,
    pub closed: bool,
    pub merged: bool,
    pub labels: Vec<String>,
    pub reviewers: Vec<String>,
    pub fork: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Note {
    pub id: u64,
    pub thread: u64,
    pub author: String,
    pub body: String,
    /// The path, and the first and last line.
    pub place: Option<(String, u64, u64)>,
    pub reply_to: Option<u64>,
    pub resolved: bool,
}

/// A line that a diff shows on its new side.
struct Shown {
    hunk: usize,
    old: Option<u64>,
}

impl StandIn {
    pub fn start(service: Service, repository: PathBuf) -> Self {
        let data = Arc::new(Mutex::new(Data { repository, ..Data::default() }));
        let shared = data.clone();
        Self {
            service,
            server: Server::start(move |request| shared.lock().unwrap().serve(service, request)),
            data,
        }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn data(&self) -> MutexGuard<'_, Data> {
        self.data.lock().unwrap()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.server.requests()
    }

    pub fn pulls(&self) -> Vec<Pull> {
        self.data().pulls.clone()
    }

    /// What nightcrew wrote in the conversation of an issue or pull request.
    pub fn comments(&self, thread: u64) -> Vec<String> {
        let data = self.data();
        let ours =
            data.notes.iter().filter(|it| it.thread == thread && it.author == BOT && it.place.is_none());
        ours.map(|note| note.body.clone()).collect()
    }

    /// The one comment of nightcrew's there.
    #[track_caller]
    pub fn comment(&self, thread: u64) -> String {
        let [comment] = self.comments(thread).try_into().expect("exactly one comment");
        comment
    }

    /// What nightcrew wrote on lines.
    pub fn remarks(&self) -> Vec<Note> {
        self.data().notes.iter().filter(|note| note.author == BOT && note.place.is_some()).cloned().collect()
    }

    /// Fails three requests in ten, in every way that passes by itself.
    pub fn make_unreliable(&self, seed: u64) {
        let troubles = [429, 500, 503].map(Trouble::Refused).into_iter();
        let troubles: Vec<_> = troubles
            .chain([Trouble::Gateway, Trouble::Lost(Delivery::Reset), Trouble::Lost(Delivery::Cut)])
            .collect();
        let mut random = fastrand::Rng::with_seed(seed);
        self.data().trouble =
            Some(Box::new(
                move |_| if random.f64() < 0.3 { random.choice(&troubles).copied() } else { None },
            ));
    }
}

impl Data {
    /// Adds a note, and returns its id.
    pub fn add(&mut self, note: Note) -> u64 {
        let id = self.notes.len() as u64 + 1;
        self.notes.push(Note { id, ..note });
        id
    }

    pub fn open(&mut self, pull: Pull) -> Pull {
        let pull = Pull { number: self.pulls.len() as u64 + 1, ..pull };
        self.pulls.push(pull.clone());
        pull
    }

    /// The commit at the head of a pull request.
    pub fn head(&self, pull: &Pull) -> String {
        let name = if pull.fork {
            format!("refs/pull/{}/head", pull.number)
        } else {
            format!("refs/heads/{}", pull.branch)
        };
        self.git(&["rev-parse", "--verify", &name]).unwrap_or_else(|| "0".repeat(40))
    }

    fn serve(&mut self, service: Service, request: &Request) -> Response {
        let trouble = self.trouble.as_mut().and_then(|trouble| trouble(request));
        match trouble {
            Some(Trouble::Refused(status)) => return refuse(status, "try again").header("retry-after", 0),
            Some(Trouble::Down { seconds }) => return refuse(503, "down").header("retry-after", seconds),
            _ => {}
        }
        let bearer = request.header("authorization").unwrap_or_default().trim_start_matches("Bearer ");
        if bearer.starts_with("eyJ") {
            return self.github_app(request);
        } else if bearer != self.app_tokens.last().map_or(TOKEN, String::as_str) {
            return refuse(401, "Bad credentials");
        }
        let route: Vec<_> = request.path.split('/').skip(1).collect();
        let response = match service {
            Service::GitHub => self.github(request, &route),
            Service::GitLab => self.gitlab(request, &route),
        };
        let response = response.unwrap_or_else(|| refuse(404, "Not Found"));
        match trouble {
            Some(Trouble::Gateway) => Response::new(502, "<html>Bad Gateway</html>"),
            Some(Trouble::Lost(delivery)) => response.delivery(delivery),
            _ => response,
        }
    }

    fn pull(&mut self, number: &str) -> Option<&mut Pull> {
        self.pulls.iter_mut().find(|pull| pull.number.to_string() == number)
    }

    fn note(&mut self, id: &str) -> Option<&mut Note> {
        self.notes.iter_mut().find(|note| note.id.to_string() == id)
    }

    fn reply(&mut self, first: &str, body: String) -> Option<Response> {
        let first = self.note(first)?.clone();
        let id = self.add(Note { author: BOT.into(), body, reply_to: Some(first.id), ..first });
        Some(Response::json(201, &json!({"id": id})))
    }

    fn notes_in(&self, thread: &str, on_lines: bool) -> impl Iterator<Item = &Note> {
        self.notes
            .iter()
            .filter(move |note| note.thread.to_string() == thread && note.place.is_some() == on_lines)
    }

    /// Whether the branch exists and has commits that the base lacks.
    fn is_ahead(&self, pull: &Pull) -> bool {
        let range = format!("refs/heads/{}..refs/heads/{}", pull.base, pull.branch);
        self.git(&["rev-list", &range]).is_some_and(|commits| !commits.is_empty())
    }

    fn is_duplicate(&self, new: &Pull) -> bool {
        self.pulls
            .iter()
            .any(|pull| !pull.closed && !pull.fork && pull.branch == new.branch && pull.base == new.base)
    }

    fn shown(&self, pull: &Pull, path: &str, line: u64) -> Option<Shown> {
        let range = format!("refs/heads/{}...{}", pull.base, self.head(pull));
        let diff =
            self.git(&["diff", &range, "--", path]).filter(|_| self.unshown.as_deref() != Some(path))?;
        let (mut hunk, mut old, mut new) = (0, 0, 0);
        for text in diff.lines().skip_while(|text| !text.starts_with("@@")) {
            if text.starts_with("@@") {
                let number = |sign| text.split_once(sign)?.1.split([',', ' ']).next()?.parse::<u64>().ok();
                (hunk, old, new) = (hunk + 1, number('-')?, number('+')?);
            } else if new == line && !text.starts_with('-') {
                return Some(Shown { hunk, old: text.starts_with(' ').then_some(old) });
            } else {
                old += u64::from(!text.starts_with('+'));
                new += u64::from(!text.starts_with('-'));
            }
        }
        None
    }

    fn git(&self, arguments: &[&str]) -> Option<String> {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH")?).env("GIT_DIR", &self.repository);
        let output = git.args(arguments).output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }
}

/// The page that the request asks for, and the number of the next if there is one.
fn page(request: &Request, items: Vec<Value>, default_size: usize) -> (Response, Option<usize>) {
    let number = |name| request.query.get(name).and_then(|text| text.parse::<usize>().ok());
    let (size, page) = (number("per_page").unwrap_or(default_size).min(100), number("page").unwrap_or(1));
    let next = (items.len() > page * size).then_some(page + 1);
    (Response::json(200, &items.into_iter().skip((page - 1) * size).take(size).collect()), next)
}

fn refuse(status: u16, message: &str) -> Response {
    Response::json(status, &json!({"message": message}))
}

fn texts(value: &Value) -> Vec<String> {
    value.as_array().into_iter().flatten().map(text).collect()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
