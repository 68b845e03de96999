//! The items of one API on their way to an answer: which are queued, which are in flight, and
//! which are to be tried again.

use std::collections::{BTreeMap, HashMap, VecDeque};

use bytes::Bytes;
use kafka_protocol::protocol::Request;

use super::routes::{Route, Routes};
use super::transport::{Connection, RequestFrame, RequestId};
use crate::kafka::api::{self, Api, Target};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::GroupId;

pub struct Batch<A: Api> {
    api: A,
    items: Vec<A::Item>,
    /// There is one job for each item, at the same index.
    jobs: Vec<Job<A::Output>>,
    unfinished: usize,
    unrouted: Vec<usize>,
    /// Jobs that wait for the pause before their next attempt.
    deferred: Vec<usize>,
    /// A job that has moved on leaves a stale entry here, which its stage tells from a live one.
    queues: BTreeMap<Route, VecDeque<usize>>,
    /// A request stays here after its jobs were sent elsewhere, since its reply may yet come first.
    requests: HashMap<RequestId, SentRequest>,
}

struct Job<T> {
    stage: Stage,
    /// Until the job is done, this is the error of its last attempt.
    result: Option<Result<T, KafkaError>>,
    attempts: u32,
    /// Whether it goes in a request of its own, because a shared one failed without a clear cause.
    alone: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Unrouted,
    Deferred,
    Queued(Route),
    Sent(Route, RequestId),
    Done,
}

struct SentRequest {
    version: i16,
    jobs: Vec<usize>,
}

/// A [`Batch`] of any API, so that several can be in flight together.
pub trait AnyBatch {
    fn writes(&self) -> bool;
    fn len(&self) -> usize;
    fn unfinished(&self) -> usize;

    /// Queues the jobs that are due, and returns the groups whose coordinators are unknown.
    fn route(&mut self, routes: &Routes) -> Vec<GroupId>;

    /// Moves every job to where `routes` now point.
    fn reroute(&mut self, routes: &Routes);

    fn queued_routes(&self) -> Vec<Route>;

    /// How many requests are queued for this route that could each use a connection of their own.
    fn backlog(&self, route: Route) -> usize;

    /// Encodes the next request for this route, and counts its jobs as sent.
    fn next_request(
        &mut self,
        route: Route,
        connection: &dyn Connection,
        id: RequestId,
    ) -> Option<RequestFrame>;

    fn has_sent(&self, id: RequestId) -> bool;

    /// Returns whether any job succeeded.
    fn receive(
        &mut self,
        id: RequestId,
        body: Result<Bytes, KafkaError>,
        routes: &mut Routes,
    ) -> bool;

    /// Ends the pause of the deferred jobs.
    fn retry_deferred(&mut self);

    /// Queues the jobs of an unanswered request again, if any broker can answer them.
    fn ask_another_broker(&mut self, id: RequestId);

    /// The groups of the jobs that are queued for this route or in flight on it.
    fn groups_waiting_on(&self, route: Route) -> Vec<GroupId>;

    /// Fails the jobs that are left.
    fn abandon(&mut self);
}

impl<A: Api> Batch<A> {
    pub fn new(api: A, items: impl IntoIterator<Item = A::Item>) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        let new_job = |_| Job {
            stage: Stage::Unrouted,
            result: None,
            attempts: 0,
            alone: false,
        };
        Self {
            api,
            jobs: items.iter().map(new_job).collect(),
            unfinished: items.len(),
            unrouted: (0..items.len()).collect(),
            items,
            deferred: Vec::new(),
            queues: BTreeMap::new(),
            requests: HashMap::new(),
        }
    }

    pub fn items(&self) -> &[A::Item] {
        &self.items
    }

    /// Whether the item succeeded at its first attempt, and so in its turn among the batches.
    pub fn succeeded_at_once(&self, index: usize) -> bool {
        self.jobs[index].attempts == 1 && self.error(index).is_none()
    }

    pub fn error(&self, index: usize) -> Option<KafkaError> {
        match &self.jobs[index].result {
            Some(result) => result.as_ref().err().copied(),
            None => Some(KafkaError::NoAnswer(None)),
        }
    }

    /// Returns one result for each item, in order.
    pub fn into_results(self) -> Vec<Result<A::Output, KafkaError>> {
        let result = |job: Job<_>| job.result.unwrap_or(Err(KafkaError::NoAnswer(None)));
        self.jobs.into_iter().map(result).collect()
    }

    fn enqueue(&mut self, index: usize, route: Route) {
        self.jobs[index].stage = Stage::Queued(route);
        self.queues.entry(route).or_default().push_back(index);
    }

    fn defer(&mut self, index: usize) {
        self.jobs[index].stage = Stage::Deferred;
        self.deferred.push(index);
    }

    fn finish(&mut self, index: usize, result: Result<A::Output, KafkaError>) {
        let job = &mut self.jobs[index];
        job.stage = Stage::Done;
        job.result = Some(result);
        self.unfinished -= 1;
    }

    /// Ends a job that has no answer of its own. For a write, what matters is whether it was ever sent.
    fn give_up(&mut self, index: usize, error: KafkaError) {
        let was_sent = self.jobs[index].attempts > 0;
        let error = match error {
            _ if !A::WRITES => error,
            _ if was_sent && error.is_refusal() => KafkaError::ReplyLost,
            _ if !was_sent && !error.is_refusal() => KafkaError::NotSent,
            _ => error,
        };
        self.finish(index, Err(error));
    }

    /// Takes as many jobs from the front of a queue as fit in one request.
    fn take_jobs(&mut self, route: Route, limit: usize) -> Vec<usize> {
        let mut taken: Vec<usize> = Vec::new();
        let Some(queue) = self.queues.get_mut(&route) else {
            return taken;
        };
        while let Some(&index) = queue.front() {
            if self.jobs[index].stage == Stage::Queued(route) {
                if let Some(&first) = taken.first() {
                    let may_share = !self.jobs[first].alone
                        && !self.jobs[index].alone
                        && A::share_a_request(&self.items[first], &self.items[index]);
                    if taken.len() == limit || !may_share {
                        break;
                    }
                }
                // This keeps a second entry of the same job from being taken too.
                self.jobs[index].stage = Stage::Unrouted;
                taken.push(index);
            }
            queue.pop_front();
        }
        if queue.is_empty() {
            self.queues.remove(&route);
        }
        taken
    }

    fn handle_error(
        &mut self,
        index: usize,
        error: KafkaError,
        was_shared: bool,
        routes: &mut Routes,
    ) {
        let job = &mut self.jobs[index];
        let may_be_anothers_fault = was_shared && error.is_unexplained();
        if !error.is_retriable() && !may_be_anothers_fault {
            // A refusal of this attempt says nothing of an earlier one.
            let is_ambiguous = A::WRITES && job.attempts > 1 && error.is_refusal();
            return self.finish(
                index,
                Err(if is_ambiguous {
                    KafkaError::ReplyLost
                } else {
                    error
                }),
            );
        }
        job.alone |= may_be_anothers_fault;
        job.result = Some(Err(error));
        if let Target::Coordinator(group) = A::target(&self.items[index])
            && error != KafkaError::CoordinatorLoading
        {
            routes.forget_coordinator(group);
        }
        // The first retry is immediate, because a closing bootstrap connection is routine.
        if job.attempts == 1 {
            job.stage = Stage::Unrouted;
            self.unrouted.push(index);
        } else {
            self.defer(index);
        }
    }
}

impl<A: Api> AnyBatch for Batch<A> {
    fn writes(&self) -> bool {
        A::WRITES
    }

    fn len(&self) -> usize {
        self.jobs.len()
    }

    fn unfinished(&self) -> usize {
        self.unfinished
    }

    fn route(&mut self, routes: &Routes) -> Vec<GroupId> {
        let mut unknown = Vec::new();
        for index in std::mem::take(&mut self.unrouted) {
            if self.jobs[index].stage != Stage::Unrouted {
                continue;
            }
            let target = A::target(&self.items[index]);
            match routes.route(target) {
                Ok(Some(route)) => self.enqueue(index, route),
                Ok(None) => {
                    unknown.extend(target.group().cloned());
                    self.defer(index);
                }
                Err(error) => self.give_up(index, error),
            }
        }
        unknown
    }

    fn reroute(&mut self, routes: &Routes) {
        for index in 0..self.jobs.len() {
            let job = &self.jobs[index];
            let current = match job.stage {
                Stage::Queued(route) | Stage::Sent(route, _) => Some(route),
                // A job that has failed twice waits out its pause even if its route is known.
                Stage::Deferred if job.attempts <= 1 => None,
                Stage::Deferred | Stage::Unrouted | Stage::Done => continue,
            };
            match routes.route(A::target(&self.items[index])) {
                Ok(Some(route)) if Some(route) != current => self.enqueue(index, route),
                Ok(_) => {}
                Err(error) => self.give_up(index, error),
            }
        }
    }

    fn queued_routes(&self) -> Vec<Route> {
        self.queues.keys().copied().collect()
    }

    fn backlog(&self, route: Route) -> usize {
        let Some(queue) = self.queues.get(&route) else {
            return 0;
        };
        let items = queue.iter().map(|&index| &self.items[index]);
        let neighbours = items.clone().zip(items.skip(1));
        neighbours
            .filter(|(item, next)| !A::share_a_request(item, next))
            .count()
    }

    fn next_request(
        &mut self,
        route: Route,
        connection: &dyn Connection,
        id: RequestId,
    ) -> Option<RequestFrame> {
        if route == Route::AnyBroker && connection.broker().is_none() && !A::MAY_USE_BOOTSTRAP {
            return None;
        }
        let version = connection.version(A::Request::KEY, A::VERSIONS);
        loop {
            let jobs = self.take_jobs(route, version.map_or(usize::MAX, A::batch_limit));
            if jobs.is_empty() {
                return None;
            }
            let items: Vec<_> = jobs.iter().map(|&index| &self.items[index]).collect();
            let frame = match version {
                Some(version) => api::encode(id, &self.api.request(&items, version), version),
                None => Err(KafkaError::Unsupported),
            };
            match frame {
                Ok(frame) => {
                    for &index in &jobs {
                        self.jobs[index].stage = Stage::Sent(route, id);
                        self.jobs[index].attempts += 1;
                    }
                    let version = frame.version;
                    self.requests.insert(id, SentRequest { version, jobs });
                    return Some(frame);
                }
                Err(error) => {
                    for index in jobs {
                        self.give_up(index, error);
                    }
                }
            }
        }
    }

    fn has_sent(&self, id: RequestId) -> bool {
        self.requests.contains_key(&id)
    }

    fn receive(
        &mut self,
        id: RequestId,
        body: Result<Bytes, KafkaError>,
        routes: &mut Routes,
    ) -> bool {
        let Some(SentRequest { version, jobs }) = self.requests.remove(&id) else {
            return false;
        };
        let items: Vec<_> = jobs.iter().map(|&index| &self.items[index]).collect();
        let results = body
            .and_then(|body| api::decode(body, version))
            .and_then(|response| self.api.results(&items, response, version));
        let results = results.unwrap_or_else(|error| jobs.iter().map(|_| Err(error)).collect());

        let mut succeeded = false;
        for (&index, result) in jobs.iter().zip(results) {
            match (self.jobs[index].stage, result) {
                (Stage::Done, _) => {}
                (_, Ok(output)) => {
                    self.finish(index, Ok(output));
                    succeeded = true;
                }
                (Stage::Sent(_, latest), Err(error)) if latest == id => {
                    self.handle_error(index, error, jobs.len() > 1, routes);
                }
                // The job has been sent elsewhere since, and that attempt decides.
                (_, Err(_)) => {}
            }
        }
        succeeded
    }

    fn retry_deferred(&mut self) {
        for index in std::mem::take(&mut self.deferred) {
            if self.jobs[index].stage == Stage::Deferred {
                self.jobs[index].stage = Stage::Unrouted;
                self.unrouted.push(index);
            }
        }
    }

    fn ask_another_broker(&mut self, id: RequestId) {
        let jobs = self.requests.get(&id).map(|request| request.jobs.clone());
        for index in jobs.unwrap_or_default() {
            if self.jobs[index].stage == Stage::Sent(Route::AnyBroker, id) {
                self.enqueue(index, Route::AnyBroker);
            }
        }
    }

    fn groups_waiting_on(&self, route: Route) -> Vec<GroupId> {
        let mut groups = Vec::new();
        for (job, item) in self.jobs.iter().zip(&self.items) {
            if matches!(job.stage, Stage::Queued(on) | Stage::Sent(on, _) if on == route) {
                groups.extend(A::target(item).group().cloned());
            }
        }
        groups
    }

    fn abandon(&mut self) {
        for index in 0..self.jobs.len() {
            let job = &self.jobs[index];
            let error = match (job.stage, &job.result) {
                (Stage::Done, _) => continue,
                (_, Some(Err(last_error))) if *last_error != KafkaError::Disconnected => {
                    *last_error
                }
                (
                    Stage::Queued(Route::Broker(broker)) | Stage::Sent(Route::Broker(broker), _),
                    _,
                ) => KafkaError::NoAnswer(Some(broker)),
                _ => KafkaError::NoAnswer(None),
            };
            self.give_up(index, error);
        }
    }
}
