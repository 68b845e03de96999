//! The shared admin layer: every command reads through [`Admin::snapshot`] and writes through
//! [`Admin::change`].

mod apply;
mod backlog_cache;
mod backup;
mod change;
mod change_request;
mod cleared_groups;
mod commit_watch;
mod evict;
mod guard;
mod history;
mod idle;
mod journal;
mod lock;
mod observe;
mod offsets_topic;
mod peek;
mod query;
mod reconcile;
mod records;
mod resolved;
mod search;
mod snapshot;
mod state_dir;
mod wait;

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

pub use backlog_cache::BacklogCache;
pub use change_request::{ChangeRequest, Mode};
pub use commit_watch::CommitWatch;
pub use evict::EvictionRequest;
pub use history::ScanLimit;
pub use journal::Journal;
pub use query::{Depth, Query};

use crate::config::Settings;
pub use crate::kafka::ConnectError;
use crate::kafka::{Client, Deadline};
use crate::model::cluster::names::Cluster;
use crate::model::progress::Progress;

pub struct Admin {
    settings: Settings,
    timeout: Duration,
    progress: Rc<dyn Progress>,
    client: Option<Client>,
}

impl Admin {
    /// It connects when it is first asked something, and again after losing the cluster.
    pub fn new(settings: Settings, timeout: Duration, progress: Rc<dyn Progress>) -> Self {
        Self {
            settings,
            timeout,
            progress,
            client: None,
        }
    }

    /// Gives each later reading no more than this.
    pub fn hurry(&mut self, timeout: Duration) {
        self.timeout = self.timeout.min(timeout);
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn cluster(&mut self) -> Result<Cluster> {
        let deadline = self.deadline();
        let id = self.client(deadline)?.cluster_id(deadline)?;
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
        // A client that has lost every broker would never go back to the bootstrap addresses.
        self.client.take_if(|client| client.reachable().is_err());
        let client = match self.client.take() {
            Some(client) => client,
            None => Client::connect(
                &self.settings,
                self.timeout,
                self.progress.clone(),
                deadline,
            )?,
        };
        Ok(self.client.insert(client))
    }
}
