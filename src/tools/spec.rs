//! The tools as the model is told of them. Every request carries these words, so each must earn its place.

use serde_json::{Value, json};

use crate::model::ToolSpec;

pub fn definitions() -> Vec<ToolSpec> {
    let [text, number, switch] = ["string", "integer", "boolean"].map(|kind| json!({"type": kind}));
    vec![
        define(
            "Bash",
            "Run a command in a new shell at the worktree's root, with no stdin. What it starts ends with it, so \
             start a server with run_in_background. timeout: ms, default 300000.",
            &["command"],
            json!({"command": text, "timeout": number, "run_in_background": switch}),
        ),
        define(
            "BashOutput",
            "Get a background command's new output. timeout: ms to wait for its end.",
            &["bash_id"],
            json!({"bash_id": text, "timeout": number}),
        ),
        define("KillShell", "Stop a background command.", &["shell_id"], json!({"shell_id": text})),
        define(
            "Read",
            "Read a text file, with line numbers, or view an image. offset: first line. limit: lines, default 2000.",
            &["file_path"],
            json!({"file_path": text, "offset": number, "limit": number}),
        ),
        define(
            "Write",
            "Create or overwrite a file, and its folders.",
            &["file_path", "content"],
            json!({"file_path": text, "content": text}),
        ),
        define(
            "Edit",
            "Replace old_string, which must match exactly, without Read's line numbers, and once unless replace_all.",
            &["file_path", "old_string", "new_string"],
            json!({"file_path": text, "old_string": text, "new_string": text, "replace_all": switch}),
        ),
        define(
            "Grep",
            "Find lines by regular expression; (?i) ignores case. Skips ignored files. glob: only such files, like *.rs.",
            &["pattern"],
            json!({"pattern": text, "path": text, "glob": text}),
        ),
        define(
            "Glob",
            "List files like src/**/*.ts; with no /, at any depth. Skips ignored files.",
            &["pattern"],
            json!({"pattern": text, "path": text}),
        ),
    ]
}

/// The name in a role's `tools` that grants `tool`. The tools for background commands come with `Bash`.
pub fn granted_by(tool: &str) -> &str {
    if matches!(tool, "BashOutput" | "KillShell") { "Bash" } else { tool }
}

pub fn define(name: &str, description: &str, required: &[&str], fields: Value) -> ToolSpec {
    ToolSpec { name: name.to_owned(), description: description.to_owned(), schema: object(required, fields) }
}

pub fn object(required: &[&str], fields: Value) -> Value {
    json!({"type": "object", "properties": fields, "required": required})
}
