//! More connections for a large batch.
//!
//! A broker serves one request of a connection at a time, and librdkafka sends one group in each.
//! A write also waits for replication, so a thousand of them in a row take many seconds.

use std::collections::HashMap;

use super::handle::Handle;
use crate::config::Settings;
use crate::model::names::BrokerId;

/// Further clients, each of which connects only to the brokers that it is sent to.
pub struct Spares {
    settings: Settings,
    handles: Vec<Handle>,
}

#[derive(Clone, Copy)]
pub struct SpareId(usize);

impl Spares {
    pub fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), handles: Vec::new() }
    }

    /// The first `count` spares, or fewer if no more can be made: the batch works without any.
    pub fn open(&mut self, count: usize) -> impl Iterator<Item = SpareId> + use<> {
        let new = || Handle::for_admin(&self.settings, &[("enable.sparse.connections", "true")]).ok();
        let missing = count.saturating_sub(self.handles.len());
        self.handles.extend(std::iter::from_fn(new).take(missing));
        // The main client sees the same trouble, and reports it.
        self.handles.iter().for_each(|spare| while spare.poll(std::time::Duration::ZERO).is_some() {});
        (0..count.min(self.handles.len())).map(SpareId)
    }

    pub fn get(&self, spare: SpareId) -> &Handle {
        &self.handles[spare.0]
    }
}

/// Which spares a batch may use. Each has first answered a greeting, so that one which cannot
/// connect holds up no call.
#[derive(Default)]
pub struct Connected {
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
        broker.and_then(|broker| self.answered.get(&broker)).map_or(&[], Vec::as_slice)
    }
}
