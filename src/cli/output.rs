//! The one way that commands print. Results go to stdout, all else to stderr.
//!
//! Whatever is printed may quote a repository or a model, so none of it can drive the terminal or the CI.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use serde_json::json;

use super::{Exit, Outcome};
use crate::app::{Error, Frontend, Progress};
use crate::console::{self, Console};
use crate::settings::Environment;
use crate::text::{self, escape};

/// Whether stdout has had its one JSON value.
static ANSWERED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Text,
    Json,
}

impl Output {
    pub(super) fn new(json: bool) -> Self {
        if json { Self::Json } else { Self::Text }
    }

    /// Prints the command's result: `value` under `--json`, and else `text`.
    pub fn print(self, value: &impl Serialize, text: impl Display) -> Outcome {
        let result = match self {
            Self::Text => escape::log(&text.to_string()),
            Self::Json => {
                let json = serde_json::to_string_pretty(value).map_err(unwritten)?;
                // The same value, in a spelling that no CI runner takes for a command.
                json.replace("##[", "##\\u005b")
            }
        };
        answer(result.as_bytes())
    }

    /// As [`print`](Self::print), for Markdown. A terminal gets it rendered.
    pub fn print_markdown(
        self,
        value: &impl Serialize,
        markdown: &str,
        environment: &Environment,
    ) -> Outcome {
        if self == Self::Json || !io::stdout().is_terminal() || environment.var("CI").is_some() {
            return self.print(value, markdown);
        }
        let is_styled = environment.var("NO_COLOR").is_none() && environment.var("TERM") != Some("dumb");
        answer(console::render(markdown, is_styled).as_bytes())
    }

    /// A pipe gets the very bytes, so that `git apply` can read them.
    pub fn print_patch(self, patch: &[u8], environment: &Environment) -> Outcome {
        let text = String::from_utf8_lossy(patch);
        if self == Self::Json || io::stdout().is_terminal() || environment.var("CI").is_some() {
            return self.print(&json!({"patch": text}), &text);
        }
        answer(patch)
    }

    pub(super) fn fail(self, failure: &Error) -> Exit {
        let exit = Exit::from(failure.kind);
        self.note(&format_args!("error: {failure}"));
        if self == Self::Json && !ANSWERED.load(Ordering::Relaxed) {
            // The failure is already on stderr, and its status matters more than this one.
            let mut answer = json!({"error": failure.to_string(), "status": exit as u8});
            if let Some(cause) = failure.cause {
                answer["cause"] = json!(cause);
            }
            let _ = self.print(&answer, "");
        }
        exit
    }
}

impl Frontend for Output {
    fn note(&self, message: &dyn Display) {
        // With stderr gone there is nowhere left to complain.
        let _ = write_lines(io::stderr(), escape::log(&message.to_string()).as_bytes());
    }

    fn progress(&self, environment: &Environment) -> Progress {
        let mut console = Console::new(environment, tracing::enabled!(tracing::Level::DEBUG));
        Box::new(move |entry, state| console.show(entry, state))
    }

    fn abort(&self) {
        std::process::exit(Exit::Paused as i32);
    }
}

/// Rows in aligned columns, each cell on one line.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| text::one_line(&cell, 200))).collect();
    console::columns(&rows)
}

fn answer(result: &[u8]) -> Outcome {
    ANSWERED.store(true, Ordering::Relaxed);
    match write_lines(io::stdout(), result) {
        // The reader has seen enough, as with `| head`.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Exit::Success),
        written => written.map(|()| Exit::Success).map_err(unwritten),
    }
}

fn unwritten(error: impl Display) -> Error {
    Error::could_not_run(format!("cannot write the result: {error}"))
}

fn write_lines(mut stream: impl Write, text: &[u8]) -> io::Result<()> {
    let ending = if text.is_empty() || text.ends_with(b"\n") { "" } else { "\n" };
    stream.write_all(&[text, ending.as_bytes()].concat())?;
    stream.flush()
}
