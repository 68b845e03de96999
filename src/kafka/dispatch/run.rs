//! The loop that takes batches to their end: route, send, receive, and now and then review.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Dispatcher;
use super::batch::{AnyBatch, Batch};
use super::deadline::{Backoff, Deadline};
use super::routes::Route;
use super::transport::{Connection, Reply, RequestId};
use crate::kafka::api::find_coordinator::FindCoordinator;
use crate::kafka::api::metadata::{Metadata, MetadataQuery};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{BrokerId, GroupId};

/// A broker that is silent for this long may have failed, so its items are routed afresh.
const STALL: Duration = Duration::from_millis(400);
/// After this long, the user is told which broker is holding things up.
const WORTH_MENTIONING: Duration = Duration::from_millis(1500);
/// How long writes that were already sent may take to be answered after a signal.
const INTERRUPT_GRACE: Duration = Duration::from_secs(2);
/// Kafka answers COORDINATOR_NOT_AVAILABLE both while it creates `__consumer_offsets` and when a
/// partition of it has no leader. Where Metadata cannot tell which, this long means the latter.
const COORDINATOR_GRACE: Duration = Duration::from_secs(8);

/// The most requests in flight on one connection. A signal cannot hold back a write that is in
/// flight, so there are few of those.
const READ_WINDOW: usize = 1024;
const WRITE_WINDOW: usize = 8;
/// A broker serves one request of a connection at a time, and each write waits for replication.
/// So it gets another connection for each so many writes that cannot share a request.
const WRITES_PER_EXTRA_CONNECTION: usize = 25;
const MOST_EXTRA_CONNECTIONS: usize = 7;

pub fn run(
    dispatcher: &mut Dispatcher,
    batches: &mut [&mut dyn AnyBatch],
    deadline: Deadline,
    report: &dyn Fn(usize, usize),
) {
    dispatcher.routes.forget_failed_lookups();
    let mut run = Run {
        dispatcher,
        batches: Batches {
            callers: batches,
            lookup: None,
            refresh: None,
        },
        started: Instant::now(),
        in_flight: HashMap::new(),
        load: HashMap::new(),
        waits: BTreeMap::new(),
        extra_connections: HashMap::new(),
        to_look_up: BTreeSet::new(),
        unavailable: Vec::new(),
        last_success: None,
    };
    run.drive(deadline, report);
    for group in run.unavailable {
        dispatcher
            .routes
            .set_coordinator(group, Err(KafkaError::NoCoordinator));
    }
    for batch in batches {
        if batch.unfinished() > 0 {
            batch.reroute(&dispatcher.routes);
            batch.abandon();
        }
    }
}

struct Run<'a, 'b> {
    dispatcher: &'a mut Dispatcher,
    batches: Batches<'a, 'b>,
    started: Instant,
    in_flight: HashMap<RequestId, ConnectionId>,
    /// How many requests are in flight on each connection.
    load: HashMap<ConnectionId, usize>,
    /// The brokers that owe an answer or a connection. `None` stands for a bootstrap address.
    waits: BTreeMap<Option<BrokerId>, BrokerWait>,
    /// How many extra connections each broker's writes are worth.
    extra_connections: HashMap<BrokerId, usize>,
    to_look_up: BTreeSet<GroupId>,
    /// The groups for which the latest lookup found no coordinator.
    unavailable: Vec<GroupId>,
    last_success: Option<Instant>,
}

/// The caller's batches, and those that find their routes. The latter run beside the former, so
/// that a lookup never delays the healthy brokers.
struct Batches<'a, 'b> {
    callers: &'a mut [&'b mut dyn AnyBatch],
    lookup: Option<Batch<FindCoordinator>>,
    refresh: Option<Batch<Metadata>>,
}

impl Batches<'_, '_> {
    fn all(&mut self) -> Vec<&mut dyn AnyBatch> {
        let mut all: Vec<&mut dyn AnyBatch> = Vec::new();
        if let Some(lookup) = &mut self.lookup {
            all.push(lookup);
        }
        if let Some(refresh) = &mut self.refresh {
            all.push(refresh);
        }
        for batch in self.callers.iter_mut() {
            all.push(&mut **batch);
        }
        all
    }

    fn unfinished(&self) -> usize {
        self.callers.iter().map(|batch| batch.unfinished()).sum()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ConnectionId {
    broker: Option<BrokerId>,
    extra: Option<usize>,
}

struct BrokerWait {
    since: Instant,
    mentioned: bool,
}

impl BrokerWait {
    fn new() -> Self {
        Self {
            since: Instant::now(),
            mentioned: false,
        }
    }
}

impl Run<'_, '_> {
    fn drive(&mut self, mut deadline: Deadline, report: &dyn Fn(usize, usize)) {
        let total: usize = self.batches.callers.iter().map(|batch| batch.len()).sum();
        let writes = self.batches.callers.iter().any(|batch| batch.writes());
        let for_stragglers = deadline.leaving_room();
        let mut backoff = Backoff::new();
        let mut next_review = Deadline::after(backoff.next_pause());
        while !deadline.has_passed() && self.dispatcher.transport.failure().is_none() {
            let mut wait = next_review.remaining().min(deadline.remaining());
            if writes && self.dispatcher.interrupted.load(Ordering::Relaxed) {
                deadline = deadline.at_most(INTERRUPT_GRACE);
                if self.in_flight.is_empty() {
                    return;
                }
            } else {
                self.route();
                if !self.send() {
                    // librdkafka has no event for a connection that comes up, so it is polled.
                    let poll = self.started.elapsed() / 50;
                    wait =
                        wait.min(poll.clamp(Duration::from_micros(100), Duration::from_millis(20)));
                }
            }
            while self.batches.unfinished() > 0
                && let Some(reply) = self.dispatcher.transport.receive(wait)
            {
                self.receive(reply);
                wait = Duration::ZERO;
            }
            self.apply_lookup();
            self.apply_refresh();
            if self.batches.unfinished() == 0 {
                return;
            }
            if next_review.has_passed() {
                // The steps after this one need some of the time for the brokers that do answer.
                let others_are_done = self
                    .last_success
                    .is_some_and(|time| time.elapsed() > STALL / 2);
                if for_stragglers.has_passed() && others_are_done {
                    return;
                }
                self.review();
                let done = total - self.batches.unfinished();
                report(done, total);
                next_review = Deadline::after(backoff.next_pause());
            }
        }
    }

    fn route(&mut self) {
        let routes = &self.dispatcher.routes;
        for batch in self.batches.all() {
            let mut unknown = batch.route(routes);
            unknown.dedup();
            self.to_look_up.extend(unknown);
        }
        if self.batches.lookup.is_none() && !self.to_look_up.is_empty() {
            let mut lookup = Batch::new(FindCoordinator, std::mem::take(&mut self.to_look_up));
            lookup.route(routes);
            self.batches.lookup = Some(lookup);
        }
    }

    /// Fills the windows of the connections. Returns false if some connection is not up yet.
    fn send(&mut self) -> bool {
        let batches = self.batches.all();
        let routes: BTreeSet<_> = batches
            .iter()
            .flat_map(|batch| batch.queued_routes())
            .collect();
        let mut all_up = true;
        for route in routes {
            let connection = match route {
                Route::AnyBroker => self
                    .responsive_connection()
                    .or_else(|| self.dispatcher.transport.any_connection()),
                Route::Broker(broker) => {
                    self.waits
                        .entry(Some(broker))
                        .or_insert_with(BrokerWait::new);
                    self.dispatcher.transport.connection(broker)
                }
            };
            let Some(connection) = connection else {
                all_up = false;
                continue;
            };
            let broker = connection.broker();
            // Some requests wait for a connection other than the one to a bootstrap address.
            all_up &= broker.is_some();
            self.fill_window(
                route,
                ConnectionId {
                    broker,
                    extra: None,
                },
                &*connection,
            );
            if let Route::Broker(broker) = route {
                self.send_on_extra_connections(broker);
            }
        }
        all_up
    }

    fn send_on_extra_connections(&mut self, broker: BrokerId) {
        let route = Route::Broker(broker);
        let wanted = *self.extra_connections.entry(broker).or_insert_with(|| {
            let writes = self.batches.callers.iter().filter(|batch| batch.writes());
            let backlog: usize = writes.map(|batch| batch.backlog(route)).sum();
            MOST_EXTRA_CONNECTIONS.min(backlog / WRITES_PER_EXTRA_CONNECTION)
        });
        for index in 0..wanted {
            if let Some(connection) = self.dispatcher.transport.extra_connection(broker, index) {
                let connection_id = ConnectionId {
                    broker: Some(broker),
                    extra: Some(index),
                };
                self.fill_window(route, connection_id, &*connection);
            }
        }
    }

    fn fill_window(
        &mut self,
        route: Route,
        connection_id: ConnectionId,
        connection: &dyn Connection,
    ) {
        let load = self.load.entry(connection_id).or_default();
        for batch in self.batches.all() {
            let window = if batch.writes() {
                WRITE_WINDOW
            } else {
                READ_WINDOW
            };
            while *load < window
                && let Some(frame) =
                    batch.next_request(route, connection, self.dispatcher.next_request)
            {
                self.dispatcher.next_request.0 += 1;
                self.in_flight.insert(frame.id, connection_id);
                self.waits
                    .entry(connection_id.broker)
                    .or_insert_with(BrokerWait::new);
                *load += 1;
                connection.send(frame);
            }
        }
    }

    /// Returns a connection whose broker is not stalled, for a request that any broker can answer.
    fn responsive_connection(&mut self) -> Option<Rc<dyn Connection>> {
        let stalled = self.stalled();
        let is_responsive =
            |connection: &Rc<dyn Connection>| !stalled.contains(&connection.broker());
        let transport = &mut self.dispatcher.transport;
        let last_heard = self
            .dispatcher
            .last_heard
            .and_then(|broker| transport.connection(broker));
        if let Some(connection) = last_heard.or_else(|| transport.any_connection())
            && is_responsive(&connection)
        {
            return Some(connection);
        }
        let brokers = transport.brokers().into_iter();
        brokers
            .filter_map(|broker| transport.connection(broker))
            .find(is_responsive)
    }

    fn stalled(&self) -> Vec<Option<BrokerId>> {
        let stalled = self
            .waits
            .iter()
            .filter(|(_, wait)| wait.since.elapsed() > STALL);
        stalled.map(|(&broker, _)| broker).collect()
    }

    fn receive(&mut self, reply: Reply) {
        // Any other reply is to a request that an earlier run gave up on.
        let Some(connection_id) = self.in_flight.remove(&reply.id) else {
            return;
        };
        *self.load.entry(connection_id).or_default() -= 1;
        if reply.body.is_ok() {
            self.dispatcher.transport.heard_from(connection_id.broker);
            self.dispatcher.last_heard = connection_id.broker;
            if self
                .load
                .iter()
                .any(|(other, &load)| other.broker == connection_id.broker && load > 0)
            {
                self.waits
                    .entry(connection_id.broker)
                    .or_insert_with(BrokerWait::new)
                    .since = Instant::now();
            } else {
                self.waits.remove(&connection_id.broker);
            }
        }
        let is_callers = self
            .batches
            .callers
            .iter()
            .any(|batch| batch.has_sent(reply.id));
        if let Some(batch) = self
            .batches
            .all()
            .into_iter()
            .find(|batch| batch.has_sent(reply.id))
            && batch.receive(reply.id, reply.body, &mut self.dispatcher.routes)
            && is_callers
        {
            self.last_success = Some(Instant::now());
        }
    }

    fn apply_lookup(&mut self) {
        let Some(lookup) = self
            .batches
            .lookup
            .take_if(|lookup| lookup.unfinished() == 0)
        else {
            return;
        };
        let Dispatcher {
            routes, transport, ..
        } = &mut *self.dispatcher;
        let is_offline = routes.leaderless_offsets_partitions() > 0 && !self.unavailable.is_empty();
        let is_hopeless = is_offline || self.started.elapsed() > COORDINATOR_GRACE;
        self.unavailable.clear();
        let groups = lookup.items().to_vec();
        for (group, found) in groups.into_iter().zip(lookup.into_results()) {
            // A review during the lookup has asked for it again.
            self.to_look_up.remove(&group);
            match found {
                Ok(broker) => {
                    routes.set_coordinator(group, Ok(broker.id));
                    if routes.brokers.get(&broker.id) != Some(&broker) {
                        transport.learn(&broker);
                        routes.brokers.insert(broker.id, broker);
                    }
                }
                Err(KafkaError::NoCoordinator) if !is_hopeless => self.unavailable.push(group),
                Err(error) => routes.set_coordinator(group, Err(error)),
            }
        }
        self.reroute();
    }

    fn apply_refresh(&mut self) {
        let Some(refresh) = self
            .batches
            .refresh
            .take_if(|refresh| refresh.unfinished() == 0)
        else {
            return;
        };
        for metadata in refresh.into_results().iter().flatten() {
            self.dispatcher.learn(metadata);
        }
        self.reroute();
    }

    fn reroute(&mut self) {
        for batch in self.batches.callers.iter_mut() {
            batch.reroute(&self.dispatcher.routes);
        }
    }

    /// Retries what was deferred, and looks for a way around each stalled broker.
    fn review(&mut self) {
        for batch in self.batches.all() {
            batch.retry_deferred();
        }
        let stalled = self.stalled();
        for &broker in stalled.iter().flatten() {
            self.mention(broker);
            for batch in self.batches.callers.iter() {
                self.to_look_up
                    .extend(batch.groups_waiting_on(Route::Broker(broker)));
            }
        }
        if !stalled.is_empty() && self.responsive_connection().is_some() {
            for (&id, connection_id) in &self.in_flight {
                if stalled.contains(&connection_id.broker) {
                    for batch in self.batches.all() {
                        batch.ask_another_broker(id);
                    }
                }
            }
        }
        // Metadata shows which brokers are fenced or have moved, and whether a coordinator is offline.
        let is_in_trouble = !stalled.is_empty() || !self.unavailable.is_empty();
        if is_in_trouble && self.batches.refresh.is_none() {
            let query =
                MetadataQuery::Topics(self.dispatcher.routes.offsets_topic_unless_forbidden());
            self.batches.refresh = Some(Batch::new(Metadata, [query]));
        }
    }

    fn mention(&mut self, id: BrokerId) {
        let Dispatcher {
            routes,
            transport,
            progress,
            ..
        } = &*self.dispatcher;
        if let Some(wait) = self.waits.get_mut(&Some(id))
            && let Some(broker) = routes.brokers.get(&id)
            && wait.since.elapsed() > WORTH_MENTIONING
            && !wait.mentioned
        {
            wait.mentioned = true;
            let cause = transport.cause_at(id).unwrap_or("no answer yet".into());
            progress.announce(&format!(
                "Waiting for broker {id} at {}: {cause}.",
                broker.address()
            ));
        }
    }
}
