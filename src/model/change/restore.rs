//! The plan that brings groups back to the offsets in a backup.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::backup::anchor::{Anchor, Fingerprint};
use crate::model::backup::search::{Search, Searches};
use crate::model::backup::{Backup, SavedOffset};
use crate::model::change::outcome::{Outcome, Refusal};
use crate::model::change::plan::{Method, Origin, Plan, Remark, Step};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::{LogRange, Logs, Topics};
use crate::model::cluster::names::{GroupId, Offset, Topic, TopicPartition};
use crate::model::group::error::ListingGap;
use crate::model::group::{CommittedOffset, Group};

#[derive(Clone, Debug)]
pub struct Restore {
    /// Only what was selected is left in it.
    pub backup: Backup,
    pub is_same_cluster: bool,
    /// Whether the user vouches that copies of the topics have the originals' offsets.
    pub same_offsets: bool,
}

impl Restore {
    pub fn offsets_of(
        &self,
        group: &GroupId,
    ) -> impl Iterator<Item = (&TopicPartition, &SavedOffset)> {
        let saved = self.backup.groups.get(group);
        saved.into_iter().flat_map(|saved| &saved.offsets)
    }

    /// A restore of an incomplete backup is incomplete too, which matters in a pipe from `backup`.
    pub fn gaps(&self) -> impl Iterator<Item = ListingGap> {
        let omissions = self.backup.omissions.iter();
        omissions.map(|omission| ListingGap::Backup(omission.error.clone()))
    }

    fn method(&self, topic: &Topic, topics: &Topics) -> Method {
        let saved_id = self.backup.topic_ids.get(topic).copied();
        let has_same_id = saved_id.is_some() && saved_id == topics.id(topic);
        // The rows of a topic that cannot be described fail, and nothing shows that it is another one.
        if self.is_same_cluster && (has_same_id || topics.partitions(topic).is_err()) {
            Method::Exact
        } else if self.same_offsets {
            Method::SameOffsets
        } else {
            Method::ByRecord
        }
    }

    /// Returns the searches whose results the plans of these groups need.
    pub fn searches(&self, groups: &[Group], logs: &Logs) -> Searches {
        let mut wanted = BTreeMap::<_, BTreeSet<_>>::new();
        for (tp, saved) in groups.iter().flat_map(|group| self.offsets_of(&group.id)) {
            if self.method(&tp.topic, &logs.topics) == Method::ByRecord
                && logs.range(tp).is_ok()
                && let Some(fingerprint) = saved.anchor.fingerprint()
            {
                wanted.entry(tp).or_default().insert(fingerprint);
            }
        }
        wanted
            .into_iter()
            .map(|(tp, records)| (tp.clone(), Search::new(records)))
            .collect()
    }

    /// Commits on partitions that the backup does not hold are left as they are.
    pub fn plan(&self, group: &Group, logs: &Logs, searches: &Searches) -> Plan {
        let mut steps = Vec::new();
        for (tp, saved) in self.offsets_of(&group.id) {
            let method = self.method(&tp.topic, &logs.topics);
            let planned = match logs.range(tp) {
                Err(error) => Err(Outcome::Failed(error)),
                Ok(log) if method == Method::ByRecord => {
                    step_by_record(group, tp, saved, log, searches.get(tp))
                }
                Ok(log) => step_by_offset(group, tp, &saved.commit, log, method),
            };
            let mut step = planned.unwrap_or_else(|outcome| Step {
                outcome,
                ..Step::new(group, tp.clone(), None, None)
            });
            if let Ok(log) = logs.range(tp) {
                step.redeliver_acknowledged(group, log);
            }
            step.origin = Some(Origin {
                offset: saved.commit.offset,
                method,
                record_time: match method {
                    Method::ByRecord => saved.anchor.fingerprint().map(|record| record.time),
                    Method::Exact | Method::SameOffsets => None,
                },
            });
            steps.push(step);
        }
        Plan::new(group, steps)
    }
}

fn step_by_offset(
    group: &Group,
    tp: &TopicPartition,
    saved: &CommittedOffset,
    log: LogRange,
    method: Method,
) -> Result<Step, Outcome> {
    if saved.offset > log.end {
        return Err(Outcome::Refused(Refusal::BeyondLogEnd));
    }
    let mut new = saved.clone();
    if method == Method::SameOffsets {
        // A Java consumer checks a commit's leader epoch against the log, and with the epoch of
        // another log it may never fetch.
        let is_in_place =
            |old: &&CommittedOffset| old.offset == saved.offset && old.metadata == saved.metadata;
        let old = group.commits.get(tp).filter(is_in_place);
        new.leader_epoch = old.and_then(|old| old.leader_epoch);
    }
    let mut remark = None;
    if (Offset(0)..log.start).contains(&saved.offset) {
        remark = Some(Remark::OutsideLog);
    }
    Ok(Step::new(group, tp.clone(), Some(new), remark))
}

fn step_by_record(
    group: &Group,
    tp: &TopicPartition,
    saved: &SavedOffset,
    log: LogRange,
    search: Option<&Search>,
) -> Result<Step, Outcome> {
    if saved.commit.offset < Offset(0) {
        return Ok(Step::unchanged(group, tp.clone(), Remark::NoCommit));
    }
    let mut remark = None;
    let offset = match saved.anchor {
        Anchor::Next(record) => offset_of(record, search)?,
        Anchor::Last(record) => Offset(offset_of(record, search)?.0 + 1),
        Anchor::First(_) | Anchor::LogStart => {
            if let Some(first) = saved.anchor.fingerprint() {
                offset_of(first, search)?;
            }
            remark = Some(Remark::SavedWithoutRecords);
            log.start
        }
        Anchor::None | Anchor::Unreadable(_) => {
            return Err(Outcome::Refused(Refusal::NoSavedRecord));
        }
    };
    // The saved metadata and leader epoch describe an offset of another log.
    let new = match group.commits.get(tp) {
        Some(old) if old.offset == offset => old.clone(),
        _ => CommittedOffset::bare(offset),
    };
    Ok(Step::new(group, tp.clone(), Some(new), remark))
}

fn offset_of(record: Fingerprint, search: Option<&Search>) -> Result<Offset, Outcome> {
    match search.map_or(Ok(None), |search| search.offset_of(record)) {
        Ok(Some(offset)) => Ok(offset),
        Ok(None) => Err(Outcome::Refused(Refusal::RecordNotFound)),
        Err(KafkaError::NoAnswer(_)) => Err(Outcome::Refused(Refusal::SearchTimedOut)),
        Err(error) => Err(Outcome::Failed(error)),
    }
}

#[cfg(test)]
mod tests;
