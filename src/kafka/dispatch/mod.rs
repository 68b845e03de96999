//! Gets an answer for every item of a request: finds its broker, batches it with others, tries it
//! again while the cluster settles, and gives up at the deadline.

mod batch;
mod deadline;
mod routes;
mod run;
mod transport;

#[cfg(test)]
pub mod scripted;
#[cfg(test)]
mod tests;

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use batch::{AnyBatch, Batch};
pub use deadline::{Backoff, Deadline};
pub use routes::Routes;
pub use transport::{Connection, Reply, RequestFrame, RequestId, Transport};

use super::api::Api;
use super::api::metadata::ClusterMetadata;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::BrokerId;
use crate::model::progress::Progress;

pub struct Dispatcher {
    pub transport: Box<dyn Transport>,
    pub routes: Routes,
    pub progress: Rc<dyn Progress>,
    /// Once this is set, no further write is sent.
    pub interrupted: Arc<AtomicBool>,
    /// The broker that answered last is the best one to ask what any broker could answer.
    last_heard: Option<BrokerId>,
    next_request: RequestId,
}

impl Dispatcher {
    pub fn new(transport: Box<dyn Transport>, progress: Rc<dyn Progress>) -> Self {
        Self {
            transport,
            routes: Routes::default(),
            progress,
            interrupted: Arc::default(),
            last_heard: None,
            next_request: RequestId(0),
        }
    }

    /// Runs the batches together, until each item has a result. Every request must be safe to
    /// repeat. At their first attempt, requests reach each broker in the order of the batches.
    pub fn run(&mut self, task: &str, batches: &mut [&mut dyn AnyBatch], deadline: Deadline) {
        let progress = self.progress.clone();
        self.run_reporting(batches, deadline, &|done, total| {
            progress.working(task, done, total)
        });
        progress.idle();
    }

    /// Does the same as [`Dispatcher::run`], for a caller that shows the progress of a larger task.
    pub fn run_reporting(
        &mut self,
        batches: &mut [&mut dyn AnyBatch],
        deadline: Deadline,
        report: &dyn Fn(usize, usize),
    ) {
        if batches.iter().any(|batch| batch.len() > 0) {
            run::run(self, batches, deadline, report);
        }
    }

    /// Returns one result for each item, in order.
    pub fn call<A: Api>(
        &mut self,
        task: &str,
        api: A,
        items: impl IntoIterator<Item = A::Item>,
        deadline: Deadline,
    ) -> Vec<Result<A::Output, KafkaError>> {
        let mut batch = Batch::new(api, items);
        self.run(task, &mut [&mut batch], deadline);
        batch.into_results()
    }

    pub fn learn(&mut self, metadata: &ClusterMetadata) {
        self.routes.update(metadata);
        for broker in &metadata.brokers {
            self.transport.learn(broker);
        }
    }
}
