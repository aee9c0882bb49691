//! Offers the team to other agents, as an MCP server on standard input and output.
//!
//! The server keeps no state. A mission is a process of its own, so any later server, or the command line,
//! can follow it.

mod request;
mod team;

use std::rc::Rc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_local;

use self::request::Request;
use self::team::Team;
use crate::app::{App, Error, Result};

const INSTRUCTIONS: &str = "nightcrew gives a goal to a team of coding agents that plan, work in parallel, test \
    and review, away from the working copy. It spends the user's money with its own model provider. Start with \
    team_start, follow with team_status, then read team_result.";

/// Passes tool calls on, because rmcp needs handlers that can move between threads and use cases cannot.
struct Server(mpsc::UnboundedSender<(Request, oneshot::Sender<Result<Value>>)>);

/// Serves until the client closes standard input. Outside a repository it serves too, so that a client can show why a
/// call fails.
pub async fn serve(app: &App) -> Result<()> {
    let (team, (sender, mut calls)) = (Rc::new(Team::new(app.clone())?), mpsc::unbounded_channel());
    let server = Server(sender);
    spawn_local(async move {
        while let Some((request, answer)) = calls.recv().await {
            let team = team.clone();
            spawn_local(async move { answer.send(team.answer(request).await) });
        }
    });
    match server.serve(rmcp::transport::stdio()).await {
        Ok(running) => drop(running.waiting().await),
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => {
            return Err(Error::usage(format!(
                "cannot serve MCP: {error}; an MCP client must start this command"
            )));
        }
    }
    Ok(())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("nightcrew", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(request::tools()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if request::tools().iter().all(|tool| tool.name != call.name) {
            return Err(ErrorData::invalid_params(format!("there is no tool named {}", call.name), None));
        }
        let answer = async {
            let request = request::parse(&call.name, call.arguments.unwrap_or_default());
            let request = request.map_err(|error| Error::usage(format!("wrong arguments: {error}")))?;
            let (sender, answer) = oneshot::channel();
            self.0.send((request, sender)).map_err(Error::could_not_run)?;
            answer.await.map_err(Error::could_not_run)?
        };
        let result = match answer.await {
            Ok(value) => CallToolResult::structured(value),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        };
        Ok(result.into())
    }
}
