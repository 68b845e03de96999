//! The shared admin layer: every command reads through [`Admin::snapshot`] and writes through
//! [`Admin::change`].

mod apply;
mod change;
mod guard;
mod journal;
mod roster;
mod snapshot;

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

pub use change::{ChangeRequest, Mode};
pub use journal::Journal;
pub use snapshot::{Depth, Query};

use crate::config::Settings;
use crate::kafka::{Client, Deadline};
use crate::model::names::Cluster;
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
        Self { settings, timeout: timeout.min(Client::LONGEST_DEADLINE), progress, client: None }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn cluster(&mut self) -> Result<Cluster> {
        let id = self.client(self.deadline())?.cluster_id();
        Ok(Cluster { id, bootstrap: self.settings.bootstrap.clone(), profile: self.settings.profile.clone() })
    }

    fn deadline(&self) -> Deadline {
        Deadline::after(self.timeout)
    }

    fn client(&mut self, deadline: Deadline) -> Result<&mut Client> {
        let kept = self.client.take().and_then(|mut client| client.is_usable().then_some(client));
        let connect = || Client::connect(&self.settings, self.progress.clone(), deadline);
        Ok(self.client.insert(kept.map_or_else(connect, Ok)?))
    }
}
