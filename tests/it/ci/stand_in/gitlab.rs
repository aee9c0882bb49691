//! GitLab's routes for project 7.

use serde_json::{Value, json};

use super::{BOT, Data, Note, Pull, page, refuse, text};
use crate::support::http::{Request, Response};

const LONGEST_BODY: usize = 1_000_000;

impl Data {
    pub(super) fn gitlab(&mut self, request: &Request, route: &[&str]) -> Option<Response> {
        let ok = |value: Value| Response::json(200, &value);
        let route = match route {
            ["api", "v4", "user"] => return Some(ok(json!({"username": BOT}))),
            ["api", "v4", "projects", "7"] => return Some(ok(json!({"default_branch": "main"}))),
            ["api", "v4", "users"] => return Some(ok(json!([{"id": 11}]))),
            ["api", "v4", "projects", "7", "members", "all"] => {
                return Some(ok(
                    json!([{"username": "ann", "access_level": 30}, {"username": "eve", "access_level": 20}]),
                ));
            }
            ["api", "v4", "projects", "7", "pipelines", "3", "jobs"] => {
                let job = |_| json!({"id": 4, "name": "lint", "allow_failure": false});
                return Some(ok(self.failed_log.iter().map(job).collect()));
            }
            ["api", "v4", "projects", "7", "jobs", "4", "trace"] => {
                return Some(Response::new(200, self.failed_log.clone()?));
            }
            ["api", "v4", "projects", "7", "merge_requests", route @ ..] => route,
            _ => return None,
        };
        let fields = request.json();
        let body = text(&fields["body"]) + &text(&fields["description"]);
        if request.method != "GET" && self.read_only {
            return Some(Response::json(403, &json!({"error": "insufficient_scope"})));
        } else if body.chars().count() > LONGEST_BODY {
            return Some(refuse(400, "is too long (maximum is 1000000 characters)"));
        }
        self.quick_actions.extend(quick_actions(&body));
        let list = |items| {
            let (response, next) = page(request, items, 20);
            response.header("x-next-page", next.map(|next| next.to_string()).unwrap_or_default())
        };
        Some(match (&*request.method, route) {
            ("GET", []) => {
                let branch = request.query.get("source_branch");
                let pulls =
                    self.pulls.iter().rev().filter(|pull| branch.is_none_or(|branch| pull.branch == *branch));
                list(pulls.map(|pull| self.merge_request(pull)).collect())
            }
            ("POST", []) => {
                let mut pull = Pull { branch: text(&fields["source_branch"]), ..Pull::default() };
                describe(&mut pull, &fields);
                if !self.is_ahead(&pull) {
                    refuse(400, "You can't use same project/branch for source and target")
                } else if self.is_duplicate(&pull) {
                    refuse(409, "Another open merge request already exists for this source branch")
                } else {
                    let pull = self.open(pull);
                    Response::json(201, &self.merge_request(&pull))
                }
            }
            ("GET", [number]) => {
                let pull = self.pull(number)?.clone();
                ok(self.merge_request(&pull))
            }
            ("PUT", [number]) => {
                let pull = self.pull(number)?;
                match (&fields["add_labels"], &fields["reviewer_ids"]) {
                    (Value::String(labels), _) => {
                        pull.labels = labels.split(',').map(str::to_owned).collect()
                    }
                    (_, Value::Array(ids)) => pull.reviewers = ids.iter().map(Value::to_string).collect(),
                    _ => describe(pull, &fields),
                }
                ok(json!({}))
            }
            ("GET", [number, "versions"]) => {
                let pull = self.pull(number)?.clone();
                let [base, start, head] = self.version(&pull);
                ok(json!([{"base_commit_sha": base, "start_commit_sha": start, "head_commit_sha": head}]))
            }
            ("GET", [number, "notes"]) => {
                let mut notes: Vec<_> =
                    self.notes.iter().filter(|it| it.thread.to_string() == *number).map(note).collect();
                if request.query.get("sort").is_none_or(|sort| sort != "asc") {
                    notes.reverse();
                }
                list(notes)
            }
            ("GET", [number, "discussions"]) => {
                let firsts =
                    self.notes.iter().filter(|it| it.thread.to_string() == *number && it.reply_to.is_none());
                let discussion = |first: &Note| {
                    let notes = self.notes.iter().filter(|it| it.reply_to.unwrap_or(it.id) == first.id);
                    json!({"id": format!("d{}", first.id), "notes": notes.map(note).collect::<Vec<_>>()})
                };
                list(firsts.map(discussion).collect())
            }
            ("POST", [number, kind @ ("notes" | "discussions")]) => {
                let pull = self.pull(number)?.clone();
                let place = self.place(&pull, &fields["position"]);
                if *kind == "discussions" && place.is_none() {
                    return Some(refuse(400, "Note {:line_code=>[\"must be a valid line code\"]}"));
                }
                let id = self.add(Note {
                    thread: pull.number,
                    author: BOT.into(),
                    body,
                    place,
                    ..Note::default()
                });
                Response::json(201, &json!({"id": id}))
            }
            ("POST", [_, "discussions", id, "notes"]) => self.reply(id.strip_prefix('d')?, body)?,
            ("PUT", [_, "notes", id]) => {
                self.note(id).filter(|note| note.author == BOT)?.body = body;
                ok(json!({}))
            }
            ("PUT", [_, "discussions", id]) => {
                self.note(id.strip_prefix('d')?)?.resolved = fields["resolved"] == true;
                ok(json!({}))
            }
            _ => return None,
        })
    }

    fn merge_request(&self, pull: &Pull) -> Value {
        json!({
            "iid": pull.number, "title": pull.title, "description": pull.body, "sha": self.head(pull),
            "web_url": format!("https://forge.test/-/merge_requests/{}", pull.number),
            "state": if pull.merged { "merged" } else if pull.closed { "closed" } else { "opened" },
            "draft": pull.draft, "head_pipeline": {"id": 3},
            "source_branch": pull.branch, "target_branch": pull.base,
            "source_project_id": if pull.fork { 8 } else { 7 }, "target_project_id": 7,
        })
    }

    /// The base, start and head commits of the latest diff.
    fn version(&self, pull: &Pull) -> [String; 3] {
        let (start, head) =
            (self.git(&["rev-parse", &format!("refs/heads/{}", pull.base)]).unwrap(), self.head(pull));
        [self.git(&["merge-base", &start, &head]).unwrap(), start, head]
    }

    /// An added line is named by its new number alone, and an unchanged one by both.
    fn place(&self, pull: &Pull, position: &Value) -> Option<(String, u64, u64)> {
        let (path, line) = (text(&position["new_path"]), position["new_line"].as_u64()?);
        let is_valid = self.shown(pull, &path, line)?.old == position["old_line"].as_u64()
            && ["base_sha", "start_sha", "head_sha"].map(|name| text(&position[name])) == self.version(pull)
            && position["position_type"] == "text"
            && position["old_path"].is_string();
        is_valid.then_some((path, line, line))
    }
}

fn describe(pull: &mut Pull, fields: &Value) {
    [pull.title, pull.body, pull.base] =
        ["title", "description", "target_branch"].map(|name| text(&fields[name]));
    pull.draft = pull.title.starts_with("Draft:");
}

fn note(note: &Note) -> Value {
    let position = note.place.as_ref().map(|(path, _, line)| json!({"new_path": path, "new_line": line}));
    json!({"id": note.id, "body": note.body, "author": {"username": note.author}, "system": false, "resolved": note.resolved, "position": position})
}

/// GitLab deletes carriage returns first, and spares only blocks between three backticks.
fn quick_actions(body: &str) -> Vec<String> {
    let body = body.replace('\r', "");
    let outside = body.split("\n```").step_by(2).flat_map(str::lines);
    outside.filter(|line| line.starts_with('/')).map(str::to_owned).collect()
}
