//! More connections for a large batch.
//!
//! A broker serves one request of a connection at a time, and librdkafka sends one group in each.
//! A write also waits for replication, so a thousand of them in a row take many seconds.

use std::collections::HashMap;
use std::time::Duration;

use super::handle::Handle;
use super::pace::Pace;
use super::process;
use crate::config::Settings;
use crate::model::cluster::names::BrokerId;

/// Further clients, each of which connects only to the brokers that it is sent to.
pub struct Spares {
    settings: Settings,
    file_limit: usize,
    handles: Vec<Handle>,
}

#[derive(Clone, Copy)]
pub struct SpareId(usize);

impl Spares {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            file_limit: process::open_file_limit(),
            handles: Vec::new(),
        }
    }

    /// How many calls must be waiting for a broker, unless the batch has all the spares that it may.
    pub fn backlog_worth_another(
        &self,
        pace: &Pace,
        connected: &Connected,
        brokers: usize,
    ) -> Option<usize> {
        let calls = if self.settings.is_secured() {
            pace.calls_per_secured_spare
        } else {
            pace.calls_per_spare
        };
        (connected.opened < pace.most_spares.min(affordable(self.file_limit, brokers)))
            .then_some((connected.opened + 1) * calls)
    }

    /// One that the batch does not have yet, if it can be made: the batch works without any.
    pub fn open_another(&mut self, connected: &mut Connected) -> Option<SpareId> {
        let index = connected.opened;
        connected.opened += 1;
        if index == self.handles.len() {
            process::favour_throughput();
            self.handles.extend(Handle::for_admin(
                &self.settings,
                &[("enable.sparse.connections", "true")],
            ));
        }
        let spare = self.handles.get(index)?;
        // The main client sees the same trouble, and reports it.
        while spare.poll(Duration::ZERO).is_some() {}
        Some(SpareId(index))
    }

    pub fn get(&self, spare: SpareId) -> &Handle {
        &self.handles[spare.0]
    }
}

/// How many spares fit, with the main client, in half of the files that the process may open. The
/// rest is for the journal and the record readers.
fn affordable(file_limit: usize, brokers: usize) -> usize {
    // A pipe and a socket for each broker, and for three more of the library's threads.
    let files_per_client = 3 * (brokers + 3);
    (file_limit / 2 / files_per_client).saturating_sub(1)
}

/// Which spares a batch may use. Each has first answered a greeting, so that one which cannot
/// connect holds up no call.
#[derive(Default)]
pub struct Connected {
    opened: usize,
    greeted: HashMap<usize, (BrokerId, SpareId)>,
    answered: HashMap<BrokerId, Vec<SpareId>>,
}

impl Connected {
    pub fn expect(&mut self, tag: usize, broker: BrokerId, spare: SpareId) {
        self.greeted.insert(tag, (broker, spare));
    }

    /// Tags of anything but a greeting are ignored.
    pub fn confirm(&mut self, tag: usize) {
        if let Some((broker, spare)) = self.greeted.remove(&tag) {
            self.answered.entry(broker).or_default().push(spare);
        }
    }

    pub fn to(&self, broker: Option<BrokerId>) -> &[SpareId] {
        broker
            .and_then(|broker| self.answered.get(&broker))
            .map_or(&[], Vec::as_slice)
    }
}
