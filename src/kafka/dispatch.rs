//! Routing, windows, retries and the deadline, for every admin call.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::client::Client;
use super::codes::Needs;
use super::deadline::{Backoff, Deadline};
use super::handle::Event;
use super::pace::Pace;
use super::request::{AnyCall, Envelope, Request, Target};
use super::spares::Connected;
use super::topology::Coordinator;
use super::topology_reads::DescribeCluster;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::BrokerId;

/// With a window's worth in flight, replies are left to gather: waking for each costs more than reading it.
const GATHERING: Duration = Duration::from_millis(2);
/// A broker that is silent for this long may have failed, so its calls are routed afresh.
const STALL: Duration = Duration::from_millis(400);
/// After this long, the user is told which broker is holding things up.
const WORTH_MENTIONING: Duration = Duration::from_millis(1500);
/// A read that the library routes can hang long past a failover, so it is sent again.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(2);
/// How long writes already sent may take to be answered after a signal.
const INTERRUPT_GRACE: Duration = Duration::from_secs(2);
/// A broker that disowns a group this often is not a slow starter: the guess is wrong, as it is on
/// clusters that spread groups in another way than Apache Kafka.
const WRONG_GUESS_REFUSALS: u8 = 2;

/// Runs the calls until each has a reply or a fault. Reads and writes alike are safe to repeat.
pub fn run(client: &mut Client, task: &str, calls: Vec<&mut dyn AnyCall>, deadline: Deadline) {
    let writes = calls.iter().any(|call| call.writes());
    let jobs: Vec<_> = calls.into_iter().map(Job::new).collect();
    let mut batch = Batch {
        client,
        writes,
        pace: if writes {
            &Pace::WRITING
        } else {
            &Pace::READING
        },
        connected: Connected::default(),
        unfinished: jobs.len(),
        deferred: Vec::new(),
        jobs,
        lanes: BTreeMap::new(),
        flights: HashMap::new(),
        deadline,
        last_success: None,
    };
    batch.drive(task);
    batch.abandon_the_rest();
    batch.client.progress.idle();
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Route {
    Broker(BrokerId),
    /// librdkafka finds the coordinator.
    Lookup,
}

impl Route {
    fn broker(self) -> Option<BrokerId> {
        match self {
            Self::Broker(broker) => Some(broker),
            Self::Lookup => None,
        }
    }
}

struct Job<'a> {
    call: &'a mut dyn AnyCall,
    finished: bool,
    route: Option<Route>,
    /// The tag of the latest sending, if any.
    tag: Option<usize>,
    in_flight: bool,
    last_fault: Option<KafkaError>,
    refusals: u8,
}

impl<'a> Job<'a> {
    fn new(call: &'a mut dyn AnyCall) -> Self {
        Self {
            call,
            finished: false,
            route: None,
            tag: None,
            in_flight: false,
            last_fault: None,
            refusals: 0,
        }
    }
}

/// The calls for one route, by their index among the jobs.
struct Lane {
    waiting: VecDeque<usize>,
    in_flight: usize,
    /// For each of its connections.
    window: usize,
    silent_since: Instant,
    mentioned: bool,
}

struct Flight {
    job: usize,
    route: Route,
}

struct Batch<'c, 'a> {
    client: &'c mut Client,
    writes: bool,
    pace: &'static Pace,
    connected: Connected,
    jobs: Vec<Job<'a>>,
    unfinished: usize,
    lanes: BTreeMap<Route, Lane>,
    /// By tag. A superseded flight stays here, since its reply may yet be the first.
    flights: HashMap<usize, Flight>,
    /// Jobs to be tried again at the next review.
    deferred: Vec<usize>,
    deadline: Deadline,
    last_success: Option<Instant>,
}

impl Batch<'_, '_> {
    fn drive(&mut self, task: &str) {
        (0..self.jobs.len()).for_each(|job| self.enqueue(job));
        let for_stragglers = self.deadline.leaving_room();
        let mut backoff = Backoff::new();
        let mut review = Deadline::after(backoff.next_pause());
        while self.unfinished > 0
            && !self.deadline.has_passed()
            && self.client.monitor.verdict().is_none()
        {
            let mut spreading = false;
            if self.writes && self.client.interrupted.load(Ordering::Relaxed) {
                self.deadline = self.deadline.at_most(INTERRUPT_GRACE);
                if self.lanes.values().all(|lane| lane.in_flight == 0) {
                    return;
                }
            } else {
                self.fill_windows();
                spreading = self.add_spare();
            }
            if !spreading && self.flights.len() >= Pace::READING.window {
                std::thread::sleep(GATHERING);
            }
            let mut patience = if spreading {
                Duration::ZERO
            } else {
                review.remaining().min(self.deadline.remaining())
            };
            while self.unfinished > 0
                && let Some(arrival) = self.client.handle.poll(patience)
            {
                if let Some((tag, event)) = self.client.absorb(arrival) {
                    self.receive(tag, &event);
                }
                patience = Duration::ZERO;
            }
            if review.has_passed() {
                if for_stragglers.has_passed()
                    && self
                        .last_success
                        .is_some_and(|time| time.elapsed() > STALL / 2)
                {
                    return;
                }
                self.review();
                self.client.progress.working(
                    task,
                    self.jobs.len() - self.unfinished,
                    self.jobs.len(),
                );
                review = Deadline::after(backoff.next_pause());
            }
        }
    }

    /// Greets the brokers whose backlog is worth one more connection, if any. Spares come one at a
    /// time, since a TLS client takes milliseconds to make and calls should be under way meanwhile.
    fn add_spare(&mut self) -> bool {
        let Client {
            spares, topology, ..
        } = &self.client;
        let Some(backlog) =
            spares.backlog_worth_another(self.pace, &self.connected, topology.broker_count())
        else {
            return false;
        };
        let behind = self
            .lanes
            .iter()
            .filter(|(_, lane)| lane.waiting.len() >= backlog);
        let brokers: Vec<_> = behind.filter_map(|(route, _)| route.broker()).collect();
        if brokers.is_empty() {
            return false;
        }
        let Some(spare) = self.client.spares.open_another(&mut self.connected) else {
            return false;
        };
        for broker in brokers {
            let tag = self.client.next_tag();
            let sender = self.client.spares.get(spare);
            let envelope = Envelope::new(sender, tag, Some(broker), self.deadline.remaining());
            let _ = DescribeCluster.send(&envelope.answered_to(&self.client.handle));
            self.connected.expect(tag, broker, spare);
        }
        true
    }

    fn route(&self, job: &Job) -> Result<Route, KafkaError> {
        let topology = &self.client.topology;
        match job.call.target() {
            Target::Broker(broker) => topology
                .broker(broker)
                .map(|_| Route::Broker(broker))
                .ok_or(KafkaError::BrokerGone(broker)),
            Target::AnyBroker => {
                let tried = job.route.and_then(Route::broker);
                let responsive = self
                    .client
                    .last_heard
                    .filter(|&broker| tried.is_none() && topology.broker(broker).is_some());
                responsive
                    .or(topology.broker_after(tried))
                    .map(Route::Broker)
                    .ok_or(KafkaError::Disconnected)
            }
            Target::Coordinator(_) if job.refusals >= WRONG_GUESS_REFUSALS => Ok(Route::Lookup),
            Target::Coordinator(group) => match topology.coordinator(group) {
                Coordinator::Likely(broker) => Ok(Route::Broker(broker)),
                Coordinator::Unknown => Ok(Route::Lookup),
                Coordinator::Offline => Err(KafkaError::NoCoordinator),
            },
        }
    }

    fn enqueue(&mut self, index: usize) {
        if self.jobs[index].finished {
            return;
        }
        match self.route(&self.jobs[index]) {
            Err(error) => self.finish(index, Err(error)),
            Ok(route) => {
                self.land(index);
                self.jobs[index].route = Some(route);
                let lane = Lane {
                    waiting: VecDeque::new(),
                    in_flight: 0,
                    window: self.pace.window,
                    silent_since: Instant::now(),
                    mentioned: false,
                };
                self.lanes
                    .entry(route)
                    .or_insert(lane)
                    .waiting
                    .push_back(index);
            }
        }
    }

    fn fill_windows(&mut self) {
        // The library gives up a little after kcg does, so that abandoned calls do not pile up.
        let timeout = self.deadline.remaining() + Duration::from_secs(1);
        let mut unsendable = Vec::new();
        for (&route, lane) in &mut self.lanes {
            let spares = self.connected.to(route.broker());
            while lane.in_flight < lane.window * (1 + spares.len())
                && let Some(index) = lane.waiting.pop_front()
            {
                let job = &mut self.jobs[index];
                if job.finished || job.in_flight || job.route != Some(route) {
                    continue;
                }
                let tag = self.client.next_tag();
                let main = &self.client.handle;
                let turn = lane.waiting.len() % (1 + spares.len());
                let sender = spares
                    .get(turn)
                    .map_or(main, |&spare| self.client.spares.get(spare));
                if let Err(error) = job
                    .call
                    .send(&Envelope::new(sender, tag, route.broker(), timeout).answered_to(main))
                {
                    unsendable.push((index, error));
                    continue;
                }
                if lane.in_flight == 0 {
                    lane.silent_since = Instant::now();
                }
                lane.in_flight += 1;
                (job.tag, job.in_flight) = (Some(tag), true);
                self.flights.insert(tag, Flight { job: index, route });
            }
        }
        unsendable
            .into_iter()
            .for_each(|(index, error)| self.finish(index, Err(error)));
    }

    fn receive(&mut self, tag: usize, event: &Event) {
        let Some(Flight { job: index, route }) = self.flights.remove(&tag) else {
            // It may answer a spare's greeting.
            if Needs::DESCRIBE.check(event.code()).is_ok() {
                self.connected.confirm(tag);
            }
            return;
        };
        let job = &mut self.jobs[index];
        if job.finished {
            return;
        }
        // SAFETY: the tag was given to one sending of this call, and to nothing else.
        let received = unsafe { job.call.receive(event) };
        let superseded = !job.in_flight || job.tag != Some(tag);
        if !matches!(
            received,
            Err(KafkaError::Disconnected | KafkaError::NoAnswer(_))
        ) {
            self.client.heard_from(route.broker());
            self.lanes.entry(route).and_modify(|lane| {
                // The library's own lookups only get slower when there are more of them.
                if route != Route::Lookup {
                    lane.window = self.pace.adapted(lane.window, lane.silent_since.elapsed());
                }
                lane.silent_since = Instant::now();
            });
        }
        match received {
            Ok(()) if job.call.goes_on() => {
                // A late reply to the first request must not be read as one to the second.
                self.flights.retain(|_, flight| flight.job != index);
                self.enqueue(index);
            }
            Ok(()) => {
                self.last_success = Some(Instant::now());
                self.finish(index, Ok(()));
            }
            Err(_) if superseded => {}
            Err(
                error @ (KafkaError::CoordinatorMoved
                | KafkaError::CoordinatorLoading
                | KafkaError::Disconnected
                | KafkaError::NoAnswer(_)),
            ) => {
                job.last_fault = Some(error);
                job.refusals = job
                    .refusals
                    .saturating_add((error == KafkaError::CoordinatorMoved).into());
                self.land(index);
                self.deferred.push(index);
                if self.deferred.len() == 1 {
                    self.client.probe();
                }
            }
            Err(error) => self.finish(index, Err(error)),
        }
    }

    /// Frees the job's place in its window.
    fn land(&mut self, index: usize) {
        let job = &mut self.jobs[index];
        if std::mem::take(&mut job.in_flight)
            && let Some(lane) = job.route.and_then(|route| self.lanes.get_mut(&route))
        {
            lane.in_flight -= 1;
        }
    }

    fn finish(&mut self, index: usize, result: Result<(), KafkaError>) {
        self.land(index);
        let job = &mut self.jobs[index];
        job.finished = true;
        self.unfinished -= 1;
        match result {
            Ok(()) => {}
            Err(error) if job.call.writes() && job.tag.is_none() && !error.is_refusal() => {
                job.call.fail(KafkaError::NotSent)
            }
            Err(error) => job.call.fail(error),
        }
    }

    /// Retries what was deferred, and looks for another way around each silent broker.
    fn review(&mut self) {
        std::mem::take(&mut self.deferred)
            .into_iter()
            .for_each(|job| self.enqueue(job));
        let mut stalled = Vec::new();
        for (&route, lane) in self.lanes.iter_mut().filter(|(_, lane)| lane.in_flight > 0) {
            let silence = lane.silent_since.elapsed();
            if silence > route.broker().map_or(LOOKUP_PATIENCE, |_| STALL) {
                stalled.push(route);
            }
            if silence > WORTH_MENTIONING
                && let Some(broker) = route
                    .broker()
                    .and_then(|broker| self.client.topology.broker(broker))
                && !std::mem::replace(&mut lane.mentioned, true)
            {
                let cause = self
                    .client
                    .monitor
                    .cause_at(broker.id)
                    .map_or("no answer yet".into(), ToString::to_string);
                self.client.progress.announce(&format!(
                    "Waiting for broker {} at {}: {cause}.",
                    broker.id,
                    broker.address()
                ));
            }
        }
        if stalled.is_empty() {
            return;
        }
        self.client.probe();
        for index in 0..self.jobs.len() {
            let job = &mut self.jobs[index];
            let Some(route) = job
                .route
                .filter(|route| !job.finished && stalled.contains(route))
            else {
                continue;
            };
            job.refusals = 0;
            let resend = route == Route::Lookup && job.in_flight && !job.call.writes();
            if resend || self.route(&self.jobs[index]) != Ok(route) {
                self.enqueue(index);
            }
        }
    }

    fn abandon_the_rest(&mut self) {
        for index in 0..self.jobs.len() {
            let job = &self.jobs[index];
            if !job.finished {
                let silence = KafkaError::NoAnswer(job.route.and_then(Route::broker));
                self.finish(index, Err(job.last_fault.unwrap_or(silence)));
            }
        }
    }
}
