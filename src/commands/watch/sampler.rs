//! The thread that reads the cluster at each interval.

use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use jiff::Timestamp;

use crate::admin::{Admin, BacklogCache, Query};
use crate::commands::unless_empty;
use crate::config::Settings;
use crate::model::group::snapshot::Snapshot;
use crate::model::lag::backlog::Backlog;
use crate::model::lag::watch::Reading;
use crate::model::progress::Silent;

pub const DIED: &str = "the thread that reads the cluster has died";

/// What `watch` reads, and how.
#[derive(Clone)]
pub struct Job {
    pub settings: Settings,
    pub timeout: Duration,
    pub query: Query,
    pub interval: Duration,
    pub with_time_lag: bool,
}

impl Job {
    /// Progress lines would be drawn over the live view, so there are none.
    pub fn admin(&self) -> Admin {
        Admin::new(self.settings.clone(), self.timeout, Rc::new(Silent))
    }
}

/// A reading whose error still has its exit code.
pub struct Attempt {
    taken: Instant,
    time: Timestamp,
    snapshot: Result<Snapshot>,
    backlog: Option<Backlog>,
}

impl Attempt {
    fn make(admin: &mut Admin, job: &Job, cache: &mut BacklogCache) -> Self {
        let snapshot = admin
            .snapshot(&job.query)
            .and_then(|snapshot| unless_empty(snapshot, &job.query));
        // Rates come from the offsets, so the time is taken before any records are fetched.
        let mut attempt = Self {
            taken: Instant::now(),
            time: Timestamp::now(),
            snapshot,
            backlog: None,
        };
        if job.with_time_lag
            && let Ok(snapshot) = &attempt.snapshot
        {
            match cache.read(admin, snapshot) {
                Ok(backlog) => attempt.backlog = Some(backlog),
                Err(error) => attempt.snapshot = Err(error),
            }
        }
        attempt
    }

    fn into_reading(self) -> Reading {
        Reading {
            taken: self.taken,
            time: self.time,
            result: self.snapshot.map_err(|error| format!("{error:#}")),
            backlog: self.backlog,
        }
    }
}

pub struct Sampler(pub(super) Receiver<Attempt>);

impl Sampler {
    pub fn start(job: Job) -> Result<Self> {
        let (sender, attempts) = mpsc::sync_channel(0);
        std::thread::Builder::new().spawn(move || {
            let mut admin = job.admin();
            let mut cache = BacklogCache::default();
            loop {
                let began = Instant::now();
                if sender
                    .send(Attempt::make(&mut admin, &job, &mut cache))
                    .is_err()
                {
                    return;
                }
                std::thread::sleep(job.interval.saturating_sub(began.elapsed()));
            }
        })?;
        Ok(Self(attempts))
    }

    /// A mistake shows in the first reading, so its failure ends the command. What fails later is
    /// the cluster, and may pass.
    pub fn first(&self) -> Result<Reading> {
        let attempt = self.receive()?;
        match attempt.snapshot {
            Ok(_) => Ok(attempt.into_reading()),
            Err(error) => Err(error),
        }
    }

    pub fn wait(&self) -> Result<Reading> {
        Ok(self.receive()?.into_reading())
    }

    pub fn poll(&self) -> Result<Option<Reading>> {
        Ok(poll(&self.0)?.map(Attempt::into_reading))
    }

    fn receive(&self) -> Result<Attempt> {
        self.0.recv().map_err(|_| anyhow!(DIED))
    }
}

pub fn poll<T>(results: &Receiver<T>) -> Result<Option<T>> {
    match results.try_recv() {
        Ok(result) => Ok(Some(result)),
        Err(TryRecvError::Empty) => Ok(None),
        Err(TryRecvError::Disconnected) => Err(anyhow!(DIED)),
    }
}
