//! Tests of the real binary, with real git and real HTTP on loopback. Models are scripted, except in `real`.

// A helper that fails should fail its test on the spot.
#![allow(clippy::unwrap_used)]

mod checkpoints;
mod ci;
mod cli;
#[cfg(target_os = "linux")]
mod containment;
mod delivery;
mod demo;
mod doctor;
mod evidence;
mod hooks;
mod knowledge;
mod layers;
mod manual;
mod missions;
mod model;
mod plugins;
mod projects;
mod real;
mod reference;
mod release;
mod replay;
mod reports;
mod serve;
mod settings;
mod support;
