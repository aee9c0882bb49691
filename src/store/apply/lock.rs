//! Makes the deliveries to one working copy take turns.

use std::time::Duration;

use crate::files::{At, Lock};
use crate::store::{Checkout, Result};

/// In the git folder, so that missions with different state folders see the same one.
const FILE: &str = "nightcrew-delivery";
const POLL: Duration = Duration::from_millis(50);

/// The right to change a working copy's files.
pub struct DeliveryLock {
    _lock: Lock,
}

impl Checkout {
    /// `None` while another process is delivering.
    pub fn try_lock(&self) -> Result<Option<DeliveryLock>> {
        let path = self.git_dir.join(FILE);
        let lock = Lock::try_new(&path).at(&path)?;
        self.give_to_owner(&path);
        Ok(lock.map(|lock| DeliveryLock { _lock: lock }))
    }

    pub async fn lock(&self) -> Result<DeliveryLock> {
        loop {
            match self.try_lock()? {
                Some(lock) => return Ok(lock),
                None => tokio::time::sleep(POLL).await,
            }
        }
    }
}
