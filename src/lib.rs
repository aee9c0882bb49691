//! nightcrew runs a team of coding agents on a repository, unattended, and hands back a change with evidence.

mod agent;
mod app;
mod checkpoint;
mod ci;
mod cli;
mod console;
mod context;
mod domain;
mod files;
mod forge;
mod hooks;
mod http;
mod journal;
mod jwt;
mod knowledge;
mod learn;
mod mission;
mod model;
mod plugins;
mod process;
mod project;
mod replay;
mod report;
mod serve;
mod settings;
mod store;
mod text;
mod tools;
mod verify;
mod workspace;

pub use cli::main;
