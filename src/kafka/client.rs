//! A client of one cluster.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::api::metadata::{ClusterMetadata, Metadata, MetadataQuery};
use super::connection::{ConnectError, Connections};
use super::dispatch::{Deadline, Dispatcher, Transport};
use crate::config::Settings;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::GroupId;
use crate::model::progress::Progress;

pub struct Client {
    pub(super) dispatcher: Dispatcher,
    pub(super) prefixed_probes: PrefixedProbes,
}

/// The probes that `listing` uses for a user who may not see the offsets topic, or may not use just
/// any name for a group.
#[derive(Default)]
pub(super) enum PrefixedProbes {
    #[default]
    Untried,
    Allowed(Vec<GroupId>),
    Forbidden,
}

impl Client {
    /// No later deadline is further away than `timeout`.
    pub fn connect(
        settings: &Settings,
        timeout: Duration,
        progress: Rc<dyn Progress>,
        deadline: Deadline,
    ) -> Result<Self> {
        let connections = Connections::open(settings, timeout, &*progress, deadline);
        progress.idle();
        Ok(Self::over(Box::new(connections?), progress))
    }

    pub(super) fn over(transport: Box<dyn Transport>, progress: Rc<dyn Progress>) -> Self {
        Self {
            dispatcher: Dispatcher::new(transport, progress),
            prefixed_probes: PrefixedProbes::default(),
        }
    }

    /// Returns an error once it is known that no broker can be reached.
    pub fn reachable(&mut self) -> Result<(), ConnectError> {
        self.dispatcher.transport.failure().map_or(Ok(()), Err)
    }

    pub fn stop_writes_when(&mut self, interrupted: Arc<AtomicBool>) {
        self.dispatcher.interrupted = interrupted;
    }

    pub fn cluster_id(&mut self, deadline: Deadline) -> Result<Option<String>> {
        if self.dispatcher.routes.cluster_id.is_none() {
            self.required_metadata(MetadataQuery::Topics(Vec::new()), deadline)?;
        }
        Ok(self.dispatcher.routes.cluster_id.clone())
    }

    /// The names are sorted. The response describes every partition of the cluster, so it may be large.
    pub fn topic_names(&mut self, deadline: Deadline) -> Result<Vec<String>> {
        let topics = self
            .required_metadata(MetadataQuery::AllTopics, deadline)?
            .topics;
        Ok(topics.0.keys().map(ToString::to_string).collect())
    }

    /// Reads metadata without which the command cannot go on.
    pub(super) fn required_metadata(
        &mut self,
        query: MetadataQuery,
        deadline: Deadline,
    ) -> Result<ClusterMetadata> {
        let metadata = self.metadata(query, deadline);
        self.reachable()?;
        metadata.map_err(|error| anyhow!("cannot read the cluster's metadata: {error}"))
    }

    pub(super) fn metadata(
        &mut self,
        query: MetadataQuery,
        deadline: Deadline,
    ) -> Result<ClusterMetadata, KafkaError> {
        let metadata = self
            .dispatcher
            .call("Reading metadata", Metadata, [query], deadline)
            .remove(0)?;
        self.dispatcher.learn(&metadata);
        Ok(metadata)
    }
}
