//! The shared admin layer: every command reads through [`Admin::snapshot`] and writes through
//! [`Admin::change`].

mod apply;
mod change;
mod guard;
mod history;
mod journal;
mod lock;
mod observe;
mod peek;
mod reconcile;
mod records;
mod resolved;
mod snapshot;
mod state_dir;

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

pub use change::{ChangeRequest, Mode};
pub use guard::CommitWatch;
pub use history::ScanLimit;
pub use journal::Journal;
pub use snapshot::{Depth, Query};

use crate::config::Settings;
pub use crate::kafka::ConnectError;
use crate::kafka::{Client, Deadline, Purpose, Reader, process};
use crate::model::cluster::names::Cluster;
use crate::model::progress::Progress;

pub struct Admin {
    settings: Settings,
    timeout: Duration,
    progress: Rc<dyn Progress>,
    client: Option<Client>,
    readers: HashMap<Purpose, Reader>,
}

impl Admin {
    /// It connects when it is first asked something, and again after losing the cluster.
    pub fn new(settings: Settings, timeout: Duration, progress: Rc<dyn Progress>) -> Self {
        let timeout = timeout.min(Client::LONGEST_DEADLINE);
        Self {
            settings,
            timeout,
            progress,
            client: None,
            readers: HashMap::new(),
        }
    }

    /// Gives each later reading no more than this.
    pub fn hurry(&mut self, timeout: Duration) {
        self.timeout = self.timeout.min(timeout);
    }

    /// For between the readings of a series that may go on for days.
    pub fn release_free_memory() {
        process::release_free_memory();
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn cluster(&mut self) -> Result<Cluster> {
        let id = self.client(self.deadline())?.cluster_id();
        Ok(Cluster {
            id,
            bootstrap: self.settings.bootstrap.clone(),
            profile: self.settings.profile.clone(),
        })
    }

    fn deadline(&self) -> Deadline {
        Deadline::after(self.timeout)
    }

    fn client(&mut self, deadline: Deadline) -> Result<&mut Client> {
        let kept = self
            .client
            .take()
            .and_then(|mut client| client.is_usable().then_some(client));
        let connect = || Client::connect(&self.settings, self.progress.clone(), deadline);
        Ok(self.client.insert(kept.map_or_else(connect, Ok)?))
    }
}
