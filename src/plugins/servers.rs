//! A mission's running MCP servers, which all its agents share.
//!
//! Agents choose what a server is asked, so a local one gets a sandbox like theirs: it reads its plugin,
//! writes its data folder, and sees neither a worktree nor the runner's keys.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use futures_util::future::join_all;
use rmcp::model::{CallToolRequestParams, ClientConfig, Implementation, ProtocolVersion, Tool};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig as HttpConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceError};
use serde_json::Value;
use tokio::time::timeout;

use super::declaration::{self, Declaration, Program};
use super::mcp_file::DeclaredServer;
use super::{Plugin, Plugins, tool};
use crate::knowledge::Warning;
use crate::model::ToolSpec;
use crate::project::Project;
use crate::settings::{Environment, Settings};
use crate::text::{clip, one_line};
use crate::workspace::{self, Places, Purpose, Workspace, WorkspaceFactory};
use crate::{http, process};

/// Enough for `npx` to fetch a server first.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const CALL_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// Some providers take 128 tools in all.
const MAX_TOOLS: usize = 100;
const MAX_ANSWER: usize = 48 << 10;
const MAX_STDERR: usize = 1000;
const CLOSED: &str = "it closed the connection";
const TOO_LARGE: &str = "its answer is too large";

/// Dropping this ends the servers.
#[derive(Default)]
pub struct Servers {
    running: Vec<Server>,
    specs: Vec<ToolSpec>,
    /// For each spec, its server's place in `running` and the name that the server knows.
    routes: Vec<(usize, String)>,
    pub warnings: Vec<Warning>,
}

/// What a local server's sandbox is made from.
pub struct ServerContext<'a> {
    pub settings: &'a Settings,
    pub environment: &'a Environment,
    pub checkout: &'a Path,
    /// Holds the plugins' data folders.
    pub state_dir: &'a Path,
    pub project: &'a Project,
    /// A temporary folder that is removed with the mission.
    pub scratch: &'a Path,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`network` is off")]
    Offline,
    #[error("it did not answer within {}", humantime::format_duration(*.0))]
    TimedOut(Duration),
    #[error("{cause}; it printed: {stderr}")]
    Died { cause: Box<Self>, stderr: String },
    #[error("cannot make its data folder: {0}")]
    Data(#[from] io::Error),

    #[error(transparent)]
    Sandbox(#[from] workspace::Error),
    #[error(transparent)]
    Process(#[from] process::Error),
    #[error("{}", http::describe(.0))]
    Http(#[from] reqwest::Error),
    #[error("{}", handshake_fault(.0))]
    Handshake(#[from] Box<ClientInitializeError>),
    #[error("{}", request_fault(.0))]
    Request(#[from] ServiceError),
}

struct Server {
    client: RunningService<RoleClient, ClientConfig>,
    _local: Option<(process::Service, Workspace)>,
}

impl Servers {
    /// Starts all at once. One that fails becomes a warning.
    pub async fn start(plugins: &Plugins, server_context: &ServerContext<'_>) -> Self {
        let declared =
            plugins.plugins.iter().flat_map(|plugin| plugin.servers.iter().map(move |it| (plugin, it)));
        let starts = declared.enumerate().map(|(slot, (plugin, (name, declared)))| async move {
            (name, declared, Server::start(plugin, &declared.declaration, slot, server_context).await)
        });
        let mut servers = Self::default();
        for (name, DeclaredServer { path, tools: wanted, .. }, started) in join_all(starts).await {
            let file = path.display().to_string();
            match started {
                Ok((server, mut tools)) => {
                    tools.retain(|tool| {
                        wanted.as_ref().is_none_or(|names| names.iter().any(|name| *name == tool.name))
                    });
                    servers.register(&file, name, server, &tools);
                }
                Err(cause) => servers.warnings.push(declaration::skipped(file, name, cause)),
            }
        }
        servers
    }

    pub fn tools(&self) -> &[ToolSpec] {
        &self.specs
    }

    /// The answer for the model, as an error if the tool failed; `None` if no server has the tool.
    pub async fn call(&self, name: &str, arguments: &Value) -> Option<Result<String, String>> {
        let (server, tool) = &self.routes[self.specs.iter().position(|spec| spec.name == name)?];
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let call = self.running[*server]
            .client
            .call_tool(CallToolRequestParams::new(tool.clone()).with_arguments(arguments));
        Some(match within(CALL_TIMEOUT, async { Ok(call.await?) }).await {
            Ok(result) => {
                let text = clip(&tool::text(&result), MAX_ANSWER).into_owned();
                if result.is_error == Some(true) { Err(text) } else { Ok(text) }
            }
            Err(cause) => Err(format!("The tool's server failed: {cause}")),
        })
    }

    fn register(&mut self, file: &str, name: &str, server: Server, tools: &[Tool]) {
        for tool in tools {
            let left_out =
                |cause: &str| Warning::new(file, format!("`{name}` loses its tool `{}`: {cause}", tool.name));
            if self.specs.len() == MAX_TOOLS {
                let cause = format!("plugins may offer {MAX_TOOLS} tools in all, so the later ones go too");
                self.warnings.push(left_out(&cause));
                break;
            }
            match tool::spec(name, tool) {
                Ok(spec) if self.specs.iter().any(|other| other.name == spec.name) => {
                    self.warnings.push(left_out("another tool has the same name"));
                }
                Ok(spec) => {
                    self.specs.push(spec);
                    self.routes.push((self.running.len(), tool.name.to_string()));
                }
                Err(cause) => self.warnings.push(left_out(cause)),
            }
        }
        self.running.push(server);
    }
}

impl Server {
    async fn start(
        plugin: &Plugin,
        declaration: &Declaration,
        slot: usize,
        server_context: &ServerContext<'_>,
    ) -> Result<(Self, Vec<Tool>), Error> {
        match declaration {
            Declaration::Http { .. } if !server_context.settings.network => Err(Error::Offline),
            Declaration::Http { url, headers } => {
                let config = HttpConfig::with_uri(url.as_str()).custom_headers(headers.clone());
                Self::connect(StreamableHttpClientTransport::with_client(http::client(url)?, config)).await
            }
            Declaration::Stdio(program) => {
                let workspace = server_context.workspace(plugin, slot).await?;
                let (service, stdin, stdout) = command(program, &plugin.path, &workspace).serve()?;
                match Self::connect((stdout, stdin)).await {
                    Ok((server, tools)) => Ok((Self { _local: Some((service, workspace)), ..server }, tools)),
                    Err(cause) => match one_line(&service.stop().await, MAX_STDERR) {
                        stderr if stderr.is_empty() => Err(cause),
                        stderr => Err(Error::Died { cause: Box::new(cause), stderr }),
                    },
                }
            }
        }
    }

    /// Uses whichever version of the protocol the server supports.
    async fn connect<E: std::error::Error + Send + Sync + 'static, A>(
        transport: impl IntoTransport<RoleClient, E, A>,
    ) -> Result<(Self, Vec<Tool>), Error> {
        let us = ClientConfig::new(
            Default::default(),
            Implementation::new("nightcrew", env!("CARGO_PKG_VERSION")),
        );
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        within(START_TIMEOUT, async {
            let client = us.serve_with_lifecycle(transport, lifecycle).await.map_err(Box::new)?;
            let tools = client.list_all_tools_with_max_pages(MAX_TOOLS).await?.items;
            Ok((Self { client, _local: None }, tools))
        })
        .await
    }
}

impl ServerContext<'_> {
    /// Its worktree is the plugin's data folder.
    async fn workspace(&self, plugin: &Plugin, slot: usize) -> Result<Workspace, Error> {
        let data = self.state_dir.join("plugins").join(&plugin.manifest.name);
        fs::create_dir_all(&data)?;
        let places = Places { checkout: self.checkout, readable: vec![plugin.path.clone()] };
        let factory = WorkspaceFactory::new(self.settings, self.environment, places, self.project)?;
        Ok(factory
            .workspace(&data, &self.scratch.join(format!("plugin-{slot}")), 0, Purpose::Plugins)
            .await?)
    }
}

fn command(program: &Program, root: &Path, workspace: &Workspace) -> process::Command {
    let data = workspace.path();
    let expand = |text: &String| declaration::expand(text, root, data);
    let path = program
        .command
        .strip_prefix("./")
        .map_or_else(|| program.command.clone().into(), |own| root.join(own));
    workspace
        .command(path)
        .args(program.args.iter().map(expand))
        .envs(program.env.iter().map(|(name, value)| (name, expand(value))))
        .envs([(declaration::ROOT, root), (declaration::DATA, data)])
        .envs([("CLAUDE_PLUGIN_ROOT", root), ("CLAUDE_PLUGIN_DATA", data)])
        .cwd(program.cwd.as_ref().map_or_else(|| root.to_owned(), |cwd| root.join(expand(cwd))))
}

/// Rewords rmcp's messages, which name its Rust types.
fn handshake_fault(error: &ClientInitializeError) -> String {
    use ClientInitializeError as Fault;
    match error {
        Fault::LegacyFallbackFailed { fallback, .. } => handshake_fault(fallback),
        Fault::TransportError { error, .. } => format!("it cannot be reached: {}", error.error),
        Fault::ConnectionClosed(_) => CLOSED.to_owned(),
        Fault::ResponseTooLarge { .. } => TOO_LARGE.to_owned(),
        Fault::ExpectedInitResponse(_) | Fault::ExpectedInitResult(_) => {
            "it does not answer as an MCP server".to_owned()
        }
        Fault::NoCompatibleProtocolVersion { .. } => {
            "it speaks no version of MCP that nightcrew does".to_owned()
        }
        other => other.to_string(),
    }
}

fn request_fault(error: &ServiceError) -> String {
    match error {
        ServiceError::TransportSend(error) => format!("it cannot be reached: {}", error.error),
        ServiceError::TransportClosed => CLOSED.to_owned(),
        ServiceError::ResponseTooLarge { .. } => TOO_LARGE.to_owned(),
        other => other.to_string(),
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout(limit, work).await.unwrap_or(Err(Error::TimedOut(limit)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_server_that_is_gone_is_reported_in_plain_words() {
        let (ours, theirs) = tokio::io::duplex(64);
        drop(theirs);
        let error = Server::connect(tokio::io::split(ours)).await.err().unwrap();
        assert_eq!(error.to_string(), "it cannot be reached: broken pipe");
    }
}
