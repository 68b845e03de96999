//! Removes stopped static members: read, watch, remove, and watch again. It never writes an offset.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::Admin;
use crate::kafka::{Deadline, OffsetsOf};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::GroupId;
use crate::model::group::Group;
use crate::model::group::eviction::{
    self, Eviction, EvictionError, EvictionOutcome, EvictionReport,
};
use crate::model::time::show_duration;

const PAUSE_BETWEEN_READINGS: Duration = Duration::from_millis(500);

pub struct EvictionRequest {
    /// Without any, the members that are known to have left are removed.
    pub instance_ids: BTreeSet<String>,
    pub settle: Duration,
    pub execute: bool,
}

impl Admin {
    /// `group` must have been read just now, with its members and commits. Either kind of error
    /// means that nobody was removed.
    pub fn evict(
        &mut self,
        group: &Group,
        request: &EvictionRequest,
    ) -> Result<Result<EvictionReport, EvictionError>> {
        let evictions = match eviction::choose(group, &request.instance_ids) {
            Ok(evictions) => evictions,
            Err(error) => return Ok(Err(error)),
        };
        let mut report = EvictionReport {
            cluster: self.cluster()?,
            group: group.id.clone(),
            evictions,
            watched: None,
            executed: false,
            others: Vec::new(),
        };
        report.note_others(group);
        if !report.evictions.iter().all(|each| each.member.has_left()) {
            if let Some(error) = self.hidden_topic(&report.evictions)? {
                return Ok(Err(error));
            }
            report.watched = Some(request.settle);
            self.watch_members(group, &mut report, request.settle)?;
        }
        if request.execute && !report.evictions.is_empty() && !report.has_running_member() {
            self.remove_members(&mut report)?;
        }
        Ok(Ok(report))
    }

    /// OffsetFetch leaves out the commits on a forbidden topic in silence.
    fn hidden_topic(&mut self, evictions: &[Eviction]) -> Result<Option<EvictionError>> {
        let assigned = || evictions.iter().flat_map(|each| &each.member.assignment);
        let deadline = self.deadline();
        let names = assigned().map(|tp| tp.topic.clone()).collect();
        let topics = self.client(deadline)?.topics(names, deadline);
        for tp in assigned() {
            if let Err(error) = topics.leader(tp)
                && !error.is_absence()
            {
                return Ok(Some(EvictionError::Unwatchable(tp.topic.clone(), error)));
            }
        }
        Ok(None)
    }

    fn watch_members(
        &mut self,
        before: &Group,
        report: &mut EvictionReport,
        settle: Duration,
    ) -> Result<()> {
        self.pause(
            &format!("Watching {} for commits", show_duration(settle)),
            settle,
        );
        let after = self.read_group(&before.id).map_err(|error| {
            anyhow::anyhow!(
                "nobody was removed, because group '{}' cannot be read: {error}",
                before.id
            )
        })?;
        for eviction in &mut report.evictions {
            eviction.judge(before, &after);
        }
        report.note_others(&after);
        Ok(())
    }

    /// A running consumer learns of its removal at its next heartbeat, and joins again. So members
    /// that were not known to have left are looked for again, for as long as they were watched.
    fn remove_members(&mut self, report: &mut EvictionReport) -> Result<()> {
        self.progress
            .announce(&format!("Changing {}.", report.cluster));
        let members: Vec<_> = report
            .evictions
            .iter()
            .map(|each| each.member.clone())
            .collect();
        let deadline = self.deadline();
        let removals = self
            .client(deadline)?
            .remove_members(&report.group, &members, deadline);
        report.executed = true;

        let end = Deadline::after(report.watched.unwrap_or_default());
        loop {
            let is_last_reading = end.has_passed();
            let group = self.read_group(&report.group);
            for (eviction, &removal) in report.evictions.iter_mut().zip(&removals) {
                if eviction.outcome != EvictionOutcome::Rejoined {
                    eviction.read_back(removal, group.as_ref().map_err(|&error| error));
                }
            }
            if let Ok(group) = &group {
                report.note_others(group);
            }
            let may_yet_rejoin = |eviction: &Eviction| {
                matches!(
                    eviction.outcome,
                    EvictionOutcome::Done | EvictionOutcome::Unknown(_)
                )
            };
            if is_last_reading || !report.evictions.iter().any(may_yet_rejoin) {
                return Ok(());
            }
            self.pause(
                "Watching for removed members that join again",
                end.remaining().min(PAUSE_BETWEEN_READINGS),
            );
        }
    }

    fn read_group(&mut self, id: &GroupId) -> Result<Group, KafkaError> {
        let deadline = self.deadline();
        let client = self
            .client(deadline)
            .map_err(|_| KafkaError::Disconnected)?;
        let offsets = OffsetsOf {
            group: id,
            group_type: None,
        };
        let mut replies = client.read_groups(&[id], &[offsets], deadline);
        let mut group = replies.descriptions.remove(0)?;
        if let Some(error) = group.undescribed {
            return Err(error);
        }
        group.set_stored_offsets(replies.commits.remove(0)?);
        Ok(group)
    }
}
