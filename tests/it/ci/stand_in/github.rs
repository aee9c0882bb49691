//! GitHub Enterprise's routes, as a job's own token meets them.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{BOT, Data, Note, Pull, page, refuse, text, texts};
use crate::support::REPOSITORY;
use crate::support::http::{Request, Response};

const LONGEST_BODY: usize = 65_536;
/// For the addresses that GitHub always sends and nightcrew never follows.
const LINK: &str = "https://forge.test/unused";
const NOT_ACCESSIBLE: &str = "Resource not accessible by integration";

impl Data {
    pub fn github_pull(&self, pull: &Pull) -> Value {
        let from = if pull.fork { "eve/shop" } else { REPOSITORY };
        let base = self.git(&["rev-parse", &format!("refs/heads/{}", pull.base)]);
        json!({
            "id": pull.number, "url": LINK, "number": pull.number, "node_id": pull.number.to_string(), "title": pull.title, "body": pull.body,
            "html_url": format!("https://forge.test/pull/{}", pull.number),
            "state": if pull.closed { "closed" } else { "open" }, "merged_at": pull.merged.then_some("2026-01-01T00:00:00Z"), "draft": pull.draft,
            "base": {"ref": pull.base, "sha": base, "repo": repository(REPOSITORY)},
            "head": {"ref": pull.branch, "sha": self.head(pull), "repo": repository(from)},
        })
    }

    pub(super) fn github(&mut self, request: &Request, route: &[&str]) -> Option<Response> {
        let body = request.json();
        let route = match route {
            _ if request.header("user-agent").is_none() => {
                return Some(refuse(403, "User-Agent is required"));
            }
            ["api", "graphql"] => {
                return Some(Response::json(200, &self.graphql(&text(&body["query"]), &body["variables"])?));
            }
            ["api", "v3", "user"] => return Some(refuse(403, NOT_ACCESSIBLE)),
            ["api", "v3", "repos", "acme", "shop", route @ ..] => route,
            _ => return None,
        };
        if request.method != "GET" && self.read_only {
            return Some(refuse(403, NOT_ACCESSIBLE));
        }
        let mut bodies = [&body].into_iter().chain(body["comments"].as_array().into_iter().flatten());
        if bodies.any(|it| text(&it["body"]).chars().count() > LONGEST_BODY) {
            return Some(invalid("Body is too long (maximum is 65536 characters)"));
        }
        let list = |items| match page(request, items, 30) {
            (response, Some(next)) => {
                response.header("link", format!("<{}?page={next}>; rel=\"next\"", request.path))
            }
            (response, None) => response,
        };
        let ok = |value: Value| Response::json(200, &value);
        Some(match (&*request.method, route) {
            ("GET", []) => ok(json!({"full_name": REPOSITORY, "default_branch": "main"})),
            ("GET", ["collaborators", "ann", "permission"]) => ok(json!({"permission": "write"})),
            ("GET", ["collaborators", _, "permission"]) => ok(json!({"permission": "read"})),
            ("GET", ["issues", thread, "comments"]) => list(self.notes_in(thread, false).map(note).collect()),
            ("GET", ["pulls", thread, "comments"]) => list(self.notes_in(thread, true).map(note).collect()),
            ("POST", ["issues", thread, "comments"]) => {
                let new = Note {
                    thread: thread.parse().ok()?,
                    author: BOT.into(),
                    body: text(&body["body"]),
                    ..Note::default()
                };
                Response::json(201, &json!({"id": self.add(new)}))
            }
            ("PATCH", [kind @ ("issues" | "pulls"), "comments", id]) => {
                let found = self.note(id).filter(|note| note.place.is_some() == (*kind == "pulls"))?;
                found.body = text(&body["body"]);
                ok(note(found))
            }
            ("GET", ["pulls"]) => {
                let branch = request.query.get("head").and_then(|head| head.strip_prefix("acme:"));
                let closed_too = request.query.get("state").is_some_and(|state| state == "all");
                let pulls = self.pulls.iter().rev().filter(|pull| closed_too || !pull.closed);
                let pulls = pulls.filter(|pull| branch.is_none_or(|branch| pull.branch == branch));
                list(pulls.map(|pull| self.github_pull(pull)).collect())
            }
            ("GET", ["pulls", number]) => {
                let pull = self.pull(number)?.clone();
                ok(self.github_pull(&pull))
            }
            ("GET", ["pulls", _, "reviews"]) => list(Vec::new()),
            ("POST", ["pulls", _, "comments", first, "replies"]) => self.reply(first, text(&body["body"]))?,
            ("POST", ["issues", number, "labels"]) => {
                self.pull(number)?.labels = texts(&body["labels"]);
                ok(json!([]))
            }
            ("POST", ["pulls", number, "requested_reviewers"]) => {
                self.pull(number)?.reviewers =
                    [texts(&body["reviewers"]), texts(&body["team_reviewers"])].concat();
                ok(json!({}))
            }
            ("POST", ["statuses", sha]) => {
                self.statuses.push(json!({"sha": sha, "context": body["context"], "state": body["state"]}));
                ok(json!({}))
            }
            ("GET", ["commits", sha, "status"]) => {
                ok(json!({"statuses": Vec::from_iter(self.statuses.iter().filter(|it| it["sha"] == *sha))}))
            }
            ("GET", ["actions", "runs"]) => {
                let conclusion = if self.failed_log.is_some() { "failure" } else { "success" };
                ok(json!({"workflow_runs": [{"id": 3, "name": "CI", "conclusion": conclusion}]}))
            }
            ("GET", ["actions", "runs", "3", "jobs"]) => {
                ok(json!({"jobs": [{"id": 4, "name": "lint", "conclusion": "failure"}]}))
            }
            ("GET", ["actions", "jobs", "4", "logs"]) => {
                Response::new(302, "").header("location", &self.log_link)
            }
            ("POST", ["git", "commits"]) => {
                let [message, tree, parent] =
                    [&body["message"], &body["tree"], &body["parents"][0]].map(text);
                let sha = self.git(&[
                    "-c",
                    "user.name=GitHub",
                    "-c",
                    "user.email=noreply@forge.test",
                    "commit-tree",
                    "-m",
                    &message,
                    "-p",
                    &parent,
                    &tree,
                ])?;
                ok(json!({"sha": sha, "verification": {"verified": body["author"].is_null()}}))
            }
            ("PATCH", ["git", name @ ..]) => {
                ok(json!(self.git(&["update-ref", &name.join("/"), &text(&body["sha"])])?))
            }
            ("POST", ["pulls"]) => self.github_open(&body),
            ("PATCH", ["pulls", number]) => {
                let pull = self.pull(number)?;
                (pull.title, pull.body, pull.base) =
                    (text(&body["title"]), text(&body["body"]), text(&body["base"]));
                let pull = pull.clone();
                ok(self.github_pull(&pull))
            }
            ("POST", ["pulls", number, "reviews"]) => {
                let pull = self.pull(number)?.clone();
                self.github_review(&pull, &body)
            }
            _ => return None,
        })
    }

    pub(super) fn github_app(&mut self, request: &Request) -> Response {
        match &*request.path {
            "/api/v3/repos/acme/shop/installation" => Response::json(200, &json!({"id": 9})),
            "/api/v3/app/installations/9/access_tokens" => {
                self.app_tokens.push(format!("dummy-app-token-{}", self.app_tokens.len()));
                let end = humantime::format_rfc3339(SystemTime::now() + Duration::from_secs(60)).to_string();
                Response::json(201, &json!({"token": self.app_tokens.last(), "expires_at": end}))
            }
            _ => refuse(401, "Bad credentials"),
        }
    }

    fn github_open(&mut self, fields: &Value) -> Response {
        let [title, body, branch, base] = ["title", "body", "head", "base"].map(|name| text(&fields[name]));
        let pull = Pull { title, body, branch, base, draft: fields["draft"] == true, ..Pull::default() };
        if self.pulls_forbidden {
            refuse(403, "GitHub Actions is not permitted to create or approve pull requests.")
        } else if !self.is_ahead(&pull) {
            invalid(&format!("No commits between {} and {}", pull.base, pull.branch))
        } else if self.is_duplicate(&pull) {
            invalid("A pull request already exists")
        } else if !(1..=256).contains(&pull.title.chars().count()) {
            invalid("title is missing or too long")
        } else {
            let pull = self.open(pull);
            Response::json(201, &self.github_pull(&pull))
        }
    }

    /// One line outside the diff fails them all, and is not named.
    fn github_review(&mut self, pull: &Pull, review: &Value) -> Response {
        let placed = |comment: &Value| {
            let (path, line) = (text(&comment["path"]), comment["line"].as_u64()?);
            let start = comment["start_line"].as_u64();
            let first = start.unwrap_or(line);
            let together = self.shown(pull, &path, first)?.hunk == self.shown(pull, &path, line)?.hunk;
            let (thread, body) = (pull.number, text(&comment["body"]));
            (together && start.is_none_or(|start| start < line) && comment["side"] == "RIGHT").then(|| Note {
                thread,
                author: BOT.into(),
                body,
                place: Some((path, first, line)),
                ..Note::default()
            })
        };
        let notes: Option<Vec<_>> = review["comments"].as_array().into_iter().flatten().map(placed).collect();
        match notes {
            _ if review["event"] != "COMMENT" || text(&review["body"]).is_empty() => {
                invalid("Review is not submitted")
            }
            Some(notes) if review["commit_id"] == self.head(pull) => {
                notes.into_iter().for_each(|note| _ = self.add(note));
                Response::json(200, &json!({"id": 1}))
            }
            _ => invalid("Line could not be resolved"),
        }
    }

    fn graphql(&mut self, query: &str, variables: &Value) -> Option<Value> {
        let id = text(&variables["id"]);
        if query.starts_with("mutation") && (self.read_only || self.resolving_forbidden) {
            return Some(json!({"data": null, "errors": [{"type": "FORBIDDEN", "message": NOT_ACCESSIBLE}]}));
        } else if query.contains("resolveReviewThread") {
            self.note(id.strip_prefix("thread-")?)?.resolved = true;
        } else if query.starts_with("mutation") {
            self.pull(&id)?.draft = query.contains("convertPullRequestToDraft");
        } else {
            let number = variables["number"].to_string();
            let node = |note: &Note| json!({"id": format!("thread-{}", note.id), "isResolved": note.resolved, "comments": {"nodes": [{"id": format!("comment-{}", note.id)}]}});
            let all: Vec<_> =
                self.notes_in(&number, true).filter(|note| note.reply_to.is_none()).map(node).collect();
            let start = text(&variables["after"]).parse().unwrap_or(0);
            let end = all.len().min(start + 100);
            let more = json!({"hasNextPage": end < all.len(), "endCursor": end.to_string()});
            let threads = json!({"pageInfo": more, "nodes": all[start..end]});
            return Some(json!({"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}}));
        }
        Some(json!({"data": {}}))
    }
}

fn note(note: &Note) -> Value {
    let (path, line) = note.place.as_ref().map(|(path, _, line)| (path, line)).unzip();
    json!({
        "id": note.id, "node_id": format!("comment-{}", note.id), "body": note.body,
        "user": user(&note.author), "url": LINK, "html_url": LINK, "_links": {}, "diff_hunk": "", "commit_id": "",
        "original_commit_id": "", "created_at": "2026-01-01T00:00:00Z", "updated_at": "2026-01-01T00:00:00Z",
        "path": path, "line": line, "in_reply_to_id": note.reply_to,
    })
}

fn repository(name: &str) -> Value {
    json!({"id": u8::from(name == REPOSITORY), "name": "shop", "full_name": name, "url": LINK})
}

fn user(login: &str) -> Value {
    let kind = if login == BOT { "Bot" } else { "User" };
    let mut user = json!({"login": login, "id": 1, "type": kind, "node_id": "", "gravatar_id": "", "site_admin": false, "url": LINK});
    let links = "avatar html followers following gists starred subscriptions organizations repos events received_events";
    links.split(' ').for_each(|name| user[format!("{name}_url")] = json!(LINK));
    user
}

fn invalid(why: &str) -> Response {
    Response::json(422, &json!({"message": "Validation Failed", "errors": [why]}))
}
