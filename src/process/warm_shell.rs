//! Runs shell text in a shell that was started beforehand.
//!
//! Starting a shell in the sandbox is most of what a turn costs the runner, and can be done while the model
//! answers. Each shell runs one script. The script is on no command line, so its own `pkill -f` cannot match it.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::{JoinHandle, spawn_blocking};

use super::command::NO_EXEC;
use super::running::Started;
use super::{Command, Error, Output};

/// Dropping this kills the shell that waits.
pub struct WarmShell {
    shell: Arc<Command>,
    next: Option<JoinHandle<Result<Started, Error>>>,
}

impl WarmShell {
    /// `shell` is a [`Command::bare_shell`]. None is started until the first text comes.
    pub fn new(shell: Command) -> Self {
        Self { shell: Arc::new(shell.args(["-s", "\n"])), next: None }
    }

    /// Runs `text`, which must hold no NUL, with no input.
    pub async fn run(&mut self, text: &str, limit: Duration) -> Result<Output, Error> {
        let shell = match self.waiting().await {
            Some(shell) => shell,
            None => self.shell.start(true)?,
        };
        // On one line, so that errors count the text's own lines. The braces keep a script that was cut short
        // from running at all, and `exit` keeps the shell from reading on in a file that the text made its input.
        let quoted = text.replace('\'', r"'\''").replace('\n', r#"'"$1"'"#);
        let script = format!("{{ {NO_EXEC}; exec </dev/null; eval 'shift; {quoted}'; exit; }}\n");
        let output = shell.finish(script.into(), limit).await;
        let command = Arc::clone(&self.shell);
        self.next = Some(spawn_blocking(move || command.start(true)));
        output
    }

    /// The shell that was started ahead, unless something has ended it meanwhile.
    async fn waiting(&mut self) -> Option<Started> {
        let shell = self.next.take()?.await.ok()?.ok()?;
        matches!(shell.tree.exit(), Ok(None)).then_some(shell)
    }
}
