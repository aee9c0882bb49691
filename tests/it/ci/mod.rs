//! `ci`, `publish` and `init`, against stand-ins for GitHub and GitLab.

mod branches;
mod init;
mod mission;
mod pause;
mod publish;
mod review;
pub mod scene;
pub mod stand_in;
mod trouble;
