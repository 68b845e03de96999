//! Finds the groups that nothing has used for a while, from the offsets topic.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::Admin;
use super::offsets_topic::ScanStart;
use crate::kafka::ReadTimeout;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::GroupId;
use crate::model::group::Group;
use crate::model::group::error::{Activity, ListingGap};
use crate::model::history::idle::{IdleGroup, IdleGroups, LastActivity, group_of_key};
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
        let mut activities: HashMap<_, _> = groups
            .iter()
            .map(|group| (group.id.as_str(), LastActivity::default()))
            .collect();
        let ids: Vec<_> = groups.iter().map(|group| &group.id).collect();
        let timeout = ReadTimeout::WhileMoving(self.timeout);
        let start = ScanStart::Last(Duration::MAX);
        let outcomes = self.scan_offsets_topic(&ids, start, timeout, |record| {
            if let Some(group) = record.key.and_then(group_of_key)
                && let Some(activity) = activities.get_mut(group)
                && let Some(time) = record.metadata.time
            {
                activity.record(time, record.value.is_none());
            }
        })?;
        let mut last_uses = Vec::new();
        for (id, outcome) in ids.into_iter().zip(outcomes) {
            last_uses.push(outcome.map(|()| activities[id.as_str()].time()));
        }
        Ok(last_uses)
    }
}
