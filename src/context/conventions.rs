//! How a repository describes its changes, for the agent that writes the title and the description.

use regex::regex;

use super::paragraphs;
use crate::domain::Oid;
use crate::store::{self, Store};
use crate::text::escape::frame;
use crate::text::{clip, decode};

const TEMPLATE_BYTES: usize = 4000;
const TEMPLATE_FOLDERS: [&str; 6] =
    [".github", ".gitea", ".forgejo", ".gitlab/merge_request_templates", "docs", ""];

/// Asks for a title and a description like those of the commit `trusted`.
pub fn request(store: &Store, trusted: &Oid) -> Result<String, store::Error> {
    let mut parts = vec![
"Also give a `title` and a `description`, which become the commit's message and the pull request's text. Write them in \
         the language of the goal, for someone who has not seen it: what changes and why, briefly. Leave out the tests' results \
         and the review, which the runner adds.".to_owned(),
];
    let subjects = store.latest_subjects(trusted)?;
    parts.extend((!subjects.is_empty()).then(|| {
        format!(
            "The title follows the manner of the latest commits:\n{}",
            frame("subjects", "", &subjects.join("\n"))
        )
    }));
    let is_template = regex!(r"(?i)(^|/)pull_request_template\.md$|_templates/default\.md$");
    let paths =
        TEMPLATE_FOLDERS.iter().flat_map(|folder| store.files_in(trusted, folder).unwrap_or_default());
    if let Some(path) = paths.into_iter().find(|path| is_template.is_match(path)) {
        let template = decode(&store.read(trusted, &path)?.unwrap_or_default());
        parts.push(format!(
            "The description fills in this template, without its comments. Tick only what is true.\n{}",
            frame("template", &path, &clip(&template, TEMPLATE_BYTES))
        ));
    }
    Ok(paragraphs(parts))
}
