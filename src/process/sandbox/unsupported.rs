//! Systems other than Linux have no sandbox yet.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::OwnedFd;
use std::process::Command;

use rustix::process::Pid;

use super::{Error, KernelSupport, Policy};

pub enum Prepared {}

pub fn probe() -> Result<KernelSupport, Error> {
    Err(unavailable())
}

impl Prepared {
    pub fn new(_: &Policy, _: KernelSupport) -> Result<Self, Error> {
        Err(unavailable())
    }

    pub fn spawn(&self, _: &Command, _: &[OwnedFd; 3], _: fn() -> io::Result<()>) -> io::Result<Pid> {
        match *self {}
    }

    pub fn listen(&self, _: SocketAddr) -> io::Result<TcpListener> {
        match *self {}
    }

    pub fn init(&self) -> Option<Pid> {
        match *self {}
    }
}

fn unavailable() -> Error {
    Error::Unavailable(format!("it runs {}, so use Linux", std::env::consts::OS))
}
