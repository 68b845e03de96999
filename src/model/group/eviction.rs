//! Which static members may be removed from a group, and what became of each.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{Cluster, GroupId, Topic, TopicPartition};
use crate::model::exit::{Completeness, Exit};
use crate::model::group::{Group, GroupType, Member};

#[derive(Clone, Debug)]
pub struct Eviction {
    pub member: Member,
    pub outcome: EvictionOutcome,
}

#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum EvictionOutcome {
    /// The removal has not been attempted, as in a preview or when another member was refused.
    Planned,
    /// The commits on these partitions moved during the watch.
    #[strum(serialize = "refused")]
    Committing(Vec<TopicPartition>),
    /// Another consumer has taken the instance id since the group was first read.
    #[strum(serialize = "refused")]
    Replaced,
    Done,
    /// The instance id is in the group again, so a consumer is running under it.
    Rejoined,
    Failed(KafkaError),
    Unknown(KafkaError),
}

/// Why no member was even watched.
#[derive(Debug, PartialEq, Eq)]
pub enum EvictionError {
    NotForType(GroupType),
    NoSuchMember(String),
    /// The group has static members, but nothing shows that any has stopped.
    NoneHasLeft,
    /// The commits on a topic of the member are hidden, so a watch would prove nothing.
    Unwatchable(Topic, KafkaError),
}

pub struct EvictionReport {
    pub cluster: Cluster,
    pub group: GroupId,
    pub evictions: Vec<Eviction>,
    /// How long the members were watched, unless all were known to have left.
    pub watched: Option<Duration>,
    pub executed: bool,
    /// The members that were not chosen, as last seen.
    pub others: Vec<Member>,
}

/// Chooses the members with these instance ids or, without any, those that are known to have left.
pub fn choose(
    group: &Group,
    instance_ids: &BTreeSet<String>,
) -> Result<Vec<Eviction>, EvictionError> {
    let group_type = group.type_or_classic();
    if !group_type.is_consumer_group() {
        return Err(EvictionError::NotForType(group_type));
    }
    let mut chosen = Vec::new();
    for instance_id in instance_ids {
        let member = holder_of(Some(instance_id), group);
        chosen.push(member.ok_or_else(|| EvictionError::NoSuchMember(instance_id.clone()))?);
    }
    if instance_ids.is_empty() {
        chosen.extend(group.members.iter().filter(|member| member.has_left()));
        if chosen.is_empty() && group.members.iter().any(Member::can_be_evicted) {
            return Err(EvictionError::NoneHasLeft);
        }
    }
    let planned = |member: &Member| Eviction {
        member: member.clone(),
        outcome: EvictionOutcome::Planned,
    };
    Ok(chosen.into_iter().map(planned).collect())
}

fn holder_of<'a>(instance_id: Option<&String>, group: &'a Group) -> Option<&'a Member> {
    let mut members = group.members.iter();
    members.find(|member| member.instance_id.as_ref() == instance_id)
}

impl Eviction {
    /// Refuses the member if it gave a sign of life between these two readings of its group.
    pub fn judge(&mut self, before: &Group, after: &Group) {
        let Some(holder) = holder_of(self.member.instance_id.as_ref(), after) else {
            return;
        };
        if holder.id != self.member.id {
            self.outcome = EvictionOutcome::Replaced;
            return;
        }
        if holder.has_left() {
            return;
        }
        // A commit does not say who made it, and a rebalancing classic group shows no assignments.
        // So only a commit on a partition that was another member's throughout is put down to that one.
        let is_anothers = |group: &Group, tp: &TopicPartition| {
            let owns = |member: &&Member| member.assignment.contains(tp);
            let owners: Vec<_> = group.members.iter().filter(owns).collect();
            !owners.is_empty() && owners.iter().all(|owner| owner.id != self.member.id)
        };
        let mut moved = Vec::new();
        for (tp, commit) in after.commits.iter() {
            let has_moved = before.commits.get(tp) != Some(commit);
            if has_moved && !(is_anothers(before, tp) && is_anothers(after, tp)) {
                moved.push(tp.clone());
            }
        }
        if !moved.is_empty() {
            self.outcome = EvictionOutcome::Committing(moved);
        }
    }

    /// Takes in the coordinator's answer to the removal, and the group as it was read afterwards.
    pub fn read_back(
        &mut self,
        removal: Result<(), KafkaError>,
        group: Result<&Group, KafkaError>,
    ) {
        let holder = group.map(|group| holder_of(self.member.instance_id.as_ref(), group));
        self.outcome = match (removal, holder) {
            (Err(KafkaError::GroupActive), _) => EvictionOutcome::Replaced,
            (Err(error), _) if error.is_refusal() => EvictionOutcome::Failed(error),
            (_, Ok(None)) => EvictionOutcome::Done,
            (Err(error), _) | (Ok(()), Err(error)) => EvictionOutcome::Unknown(error),
            // A KIP-848 consumer joins again under the same member id, so that tells nothing.
            (Ok(()), Ok(Some(_))) => EvictionOutcome::Rejoined,
        };
    }
}

impl EvictionOutcome {
    pub fn name(&self) -> &'static str {
        self.into()
    }

    pub fn shows_a_running_consumer(&self) -> bool {
        matches!(self, Self::Committing(_) | Self::Replaced | Self::Rejoined)
    }
}

impl EvictionReport {
    /// Takes the members that were not chosen from the latest reading of the group.
    pub fn note_others(&mut self, group: &Group) {
        let is_chosen = |member: &Member| {
            let mut evictions = self.evictions.iter();
            evictions.any(|eviction| eviction.member.instance_id == member.instance_id)
        };
        let others = group.members.iter().filter(|member| !is_chosen(member));
        self.others = others.cloned().collect();
    }

    pub fn has_running_member(&self) -> bool {
        let mut evictions = self.evictions.iter();
        evictions.any(|eviction| eviction.outcome.shows_a_running_consumer())
    }

    pub fn exit(&self) -> Exit {
        if self.has_running_member() {
            return Exit::GroupActive;
        }
        let exits = self
            .evictions
            .iter()
            .map(|eviction| match eviction.outcome {
                EvictionOutcome::Failed(_) => Exit::Failed,
                EvictionOutcome::Unknown(_) => Exit::Partial,
                _ => Exit::Done,
            });
        Completeness::of(exits).exit()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{group, member, tp};

    fn static_member(id: &str, instance_id: &str, partition: i32) -> Member {
        Member {
            instance_id: Some(instance_id.into()),
            ..member(id, &[tp("t", partition)])
        }
    }

    /// Static members `a` on t:0 and `b` on t:1, with these commits on t:0, t:1 and t:2.
    fn pair(offsets: [i64; 3]) -> Group {
        Group {
            members: vec![static_member("a-1", "a", 0), static_member("b-1", "b", 1)],
            ..group(&[
                ("t", 0, offsets[0]),
                ("t", 1, offsets[1]),
                ("t", 2, offsets[2]),
            ])
        }
    }

    fn eviction_of_a() -> Eviction {
        choose(&pair([1, 1, 1]), &["a".to_owned()].into())
            .unwrap()
            .remove(0)
    }

    #[test]
    fn only_members_that_have_left_are_chosen_unasked() {
        let mut group = pair([1, 1, 1]);
        let chosen = |group: &Group| {
            let evictions = choose(group, &BTreeSet::new())?;
            Ok(Vec::from_iter(
                evictions.into_iter().map(|each| each.member.id),
            ))
        };
        assert_eq!(chosen(&group), Err(EvictionError::NoneHasLeft));
        group.members[0].epoch = Some(4);
        group.members[1].epoch = Some(-2);
        assert_eq!(chosen(&group), Ok(vec!["b-1".to_owned()]));
        group.members = vec![member("dynamic", &[])];
        assert_eq!(chosen(&group), Ok(Vec::new()));
    }

    #[test]
    fn a_commit_refuses_a_member_unless_it_was_surely_anothers() {
        let judged = |after: &Group| {
            let mut eviction = eviction_of_a();
            eviction.judge(&pair([1, 1, 1]), after);
            eviction.outcome
        };
        let committing = |partition| EvictionOutcome::Committing(vec![tp("t", partition)]);
        assert_eq!(judged(&pair([1, 9, 1])), EvictionOutcome::Planned);
        assert_eq!(judged(&pair([9, 9, 1])), committing(0));
        assert_eq!(judged(&pair([1, 1, 9])), committing(2));

        let mut rebalancing = pair([1, 9, 1]);
        rebalancing.members[1].assignment.clear();
        assert_eq!(judged(&rebalancing), committing(1));

        let mut closed = pair([9, 1, 1]);
        closed.members[0].epoch = Some(-2);
        assert_eq!(judged(&closed), EvictionOutcome::Planned);

        let mut restarted = pair([1, 1, 1]);
        restarted.members[0].id = "a-2".into();
        assert_eq!(judged(&restarted), EvictionOutcome::Replaced);
    }

    #[test]
    fn only_a_member_that_is_seen_to_be_gone_is_done() {
        use EvictionOutcome::*;
        let present = pair([1, 1, 1]);
        let absent = group(&[]);
        let silent = KafkaError::NoAnswer(None);
        let cases = [
            (Ok(()), Ok(&absent), Done),
            (Err(silent), Ok(&absent), Done),
            (Ok(()), Ok(&present), Rejoined),
            (Ok(()), Err(silent), Unknown(silent)),
            (Err(silent), Ok(&present), Unknown(silent)),
            (Err(KafkaError::GroupActive), Ok(&present), Replaced),
            (
                Err(KafkaError::NotSent),
                Ok(&present),
                Failed(KafkaError::NotSent),
            ),
        ];
        for (removal, group, expected) in cases {
            let mut eviction = eviction_of_a();
            eviction.read_back(removal, group);
            assert_eq!(eviction.outcome, expected);
        }
    }
}
