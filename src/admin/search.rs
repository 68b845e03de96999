//! Carries out the searches for saved records, on all their partitions at once.

use std::collections::HashMap;

use anyhow::Result;

use super::Admin;
use crate::kafka::{Isolation, ReadTimeout};
use crate::model::backup::search::Searches;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::Logs;
use crate::model::cluster::names::TopicPartition;
use crate::model::record::{Next, Record, Spans};

impl Admin {
    /// Only committed records are looked at, since an aborted copy of a record is followed by another.
    pub(super) fn search(&mut self, logs: &Logs, mut searches: Searches) -> Result<Searches> {
        let deadline = self.deadline();
        let ends = self.stable_ends(logs, searches.keys().cloned().collect())?;
        let client = self.client(deadline)?;
        let mut topics = logs.topics.clone();
        loop {
            let mut times = HashMap::new();
            for (tp, search) in &searches {
                times.extend(search.next_time().map(|time| (tp.clone(), time)));
            }
            if times.is_empty() {
                return Ok(searches);
            }
            let sought = client.offsets_at_each(&times, &mut topics, deadline);

            let mut spans = Spans::new();
            for (tp, search) in &mut searches {
                let Some(&sought) = sought.get(tp) else {
                    continue;
                };
                match (sought, ends[tp]) {
                    (Ok(Some(offset)), Ok(end)) => {
                        spans.insert(tp.clone(), search.resume(offset)..end);
                    }
                    (Ok(None), _) => search.end(Ok(())),
                    (Err(error), _) | (_, Err(error)) => search.end(Err(error)),
                }
            }
            let visit = |tp: &TopicPartition, record: &Record| match searches.get_mut(tp) {
                Some(search) => search.visit(record),
                None => Next::Done,
            };
            let timeout = ReadTimeout::Until(deadline);
            let unfinished = client.read_records(
                &mut topics,
                &spans,
                Isolation::ReadCommitted,
                timeout,
                visit,
            );

            for (tp, search) in searches.iter_mut().filter(|(tp, _)| spans.contains_key(tp)) {
                if let Some(&error) = unfinished.get(tp) {
                    search.end(Err(error));
                } else if !search.wants_to_seek() {
                    search.end(Ok(()));
                } else if deadline.has_passed() {
                    search.end(Err(KafkaError::NoAnswer(None)));
                }
            }
        }
    }
}
