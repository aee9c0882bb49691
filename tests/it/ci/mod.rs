//! `ci`, `publish` and `init`, against stand-ins for GitHub and GitLab.

mod branches;
mod follow_up;
mod init;
mod mission;
mod pause;
mod proposal;
mod publish;
mod review;
mod reviews_in_turn;
pub mod scene;
pub mod stand_in;
mod trouble;
