//! Finds the groups that nothing has used for a while, from the offsets topic.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::Admin;
use crate::kafka::{Isolation, ReadTimeout};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, Topic, TopicPartition};
use crate::model::group::Group;
use crate::model::group::error::{Activity, ListingGap};
use crate::model::history::idle::{IdleGroup, IdleGroups, LastActivity, group_of_key};
use crate::model::record::{Next, Record, Spans};
use crate::model::time::elapsed;

/// The time of a group's last use, or `None` if the offsets topic has no record of the group.
type LastUse = Result<Option<Timestamp>, KafkaError>;

impl Admin {
    /// Picks the groups that have no members, and whose last commit and last member's leaving are
    /// both at least `period` ago.
    pub fn idle_groups(&mut self, groups: &[Group], period: Duration) -> Result<IdleGroups> {
        let now = Timestamp::now();
        let memberless: Vec<_> = groups
            .iter()
            .filter(|group| Activity::joined(group).is_none())
            .collect();
        let mut idle = IdleGroups::default();
        if memberless.is_empty() {
            return Ok(idle);
        }
        let mut unknown = BTreeMap::<_, Vec<GroupId>>::new();
        for (group, last_use) in memberless.iter().zip(self.last_uses(&memberless)?) {
            match last_use {
                Ok(Some(last_active)) if elapsed(last_active, now) >= period => {
                    let found = IdleGroup {
                        last_active,
                        commits: group.commits.clone(),
                    };
                    idle.groups.insert(group.id.clone(), found);
                }
                Ok(Some(_)) => {}
                Ok(None) | Err(_) => {
                    let alike = unknown.entry(last_use.err()).or_default();
                    alike.push(group.id.clone());
                }
            }
        }
        for (error, groups) in unknown {
            idle.gaps.push(ListingGap::History { groups, error });
        }
        Ok(idle)
    }

    /// Returns one result for each group, in order. It reads each partition that holds one, once.
    fn last_uses(&mut self, groups: &[&Group]) -> Result<Vec<LastUse>> {
        let deadline = self.deadline();
        let timeout = ReadTimeout::WhileMoving(self.timeout);
        let client = self.client(deadline)?;
        let topic = Topic::from(Topic::OFFSETS);
        let mut topics = client.topics([topic.clone()].into(), deadline);
        let partition_count = match topics.partitions(&topic).map(Iterator::count) {
            Ok(0) => return Ok(vec![Err(KafkaError::NoSuchTopic); groups.len()]),
            Ok(count) => count,
            Err(error) => return Ok(vec![Err(error); groups.len()]),
        };
        let home =
            |group: &Group| topic.partition(group.id.offsets_partition(partition_count) as i32);
        let partitions: BTreeSet<_> = groups.iter().map(|group| home(group)).collect();

        let mut spans = Spans::new();
        let mut errors = HashMap::new();
        for (tp, range) in client.log_ranges(&mut topics, Vec::from_iter(partitions), deadline) {
            match range {
                Ok(log) => _ = spans.insert(tp, log.start..log.end),
                Err(error) => _ = errors.insert(tp, error),
            }
        }
        let mut activities: HashMap<_, _> = groups
            .iter()
            .map(|group| (group.id.as_str(), LastActivity::default()))
            .collect();
        let visit = |_: &TopicPartition, record: &Record| {
            if let Some(group) = record.key.and_then(group_of_key)
                && let Some(activity) = activities.get_mut(group)
                && let Some(time) = record.metadata.time
            {
                activity.record(time, record.value.is_none());
            }
            Next::Record
        };
        // A commit in an open or aborted transaction is a use too, and an open transaction must not
        // hide what other groups did after it.
        let isolation = Isolation::ReadUncommitted;
        errors.extend(client.read_records(&mut topics, &spans, isolation, timeout, visit));

        let last_use = |group: &&Group| match errors.get(&home(group)) {
            Some(&error) => Err(error),
            None => Ok(activities[group.id.as_str()].time()),
        };
        Ok(groups.iter().map(last_use).collect())
    }
}
