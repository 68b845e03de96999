//! Reading a group's members and commits from its coordinator.

use rdkafka::bindings as rd;

use super::client::Client;
use super::codes::Needs;
use super::deadline::Deadline;
use super::dispatch;
use super::ffi::{self, Owned, PartitionEntry, c_string, text};
use super::handle::Event;
use super::log_reads::DescribeTopics;
use super::request::{AnyCall, Call, Envelope, Request, Target, erased};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::Topics;
use crate::model::cluster::names::{GroupId, TopicPartition};
use crate::model::group::{CommittedOffsets, Group, GroupType, Member, State};

/// Each in the order of the names that were asked for.
pub struct GroupReplies {
    /// Without commits.
    pub descriptions: Vec<Result<Group, KafkaError>>,
    pub commits: Vec<Result<CommittedOffsets, KafkaError>>,
    /// Any topics that were read along the way.
    pub topics: Topics,
}

impl Client {
    pub fn read_groups(
        &mut self,
        describe: &[&GroupId],
        commits: &[&GroupId],
        deadline: Deadline,
    ) -> GroupReplies {
        let mut descriptions: Vec<_> = describe
            .iter()
            .map(|group| Call::new(DescribeGroup(group)))
            .collect();
        let look_ahead = describe.len() == 1 && commits.len() == 1;
        let call = |group| CommitsCall {
            commits: Call::new(FetchCommits(group)),
            look_ahead,
            topics: None,
        };
        let mut commits: Vec<_> = commits.iter().copied().map(call).collect();
        let calls = erased(&mut descriptions)
            .chain(commits.iter_mut().map(|call| call as &mut dyn AnyCall));
        dispatch::run(self, "Reading groups", calls.collect(), deadline);
        let topics = commits
            .first_mut()
            .and_then(|call| call.topics.take()?.into_result().ok());
        GroupReplies {
            descriptions: descriptions.into_iter().map(Call::into_result).collect(),
            commits: commits
                .into_iter()
                .map(|call| call.commits.into_result())
                .collect(),
            topics: topics.unwrap_or_default(),
        }
    }
}

/// Describing a classic group takes two round trips and fetching its commits one, so a single
/// group's topics can be read in the second at no cost.
struct CommitsCall<'a> {
    commits: Call<FetchCommits<'a>>,
    look_ahead: bool,
    topics: Option<Call<DescribeTopics>>,
}

impl AnyCall for CommitsCall<'_> {
    fn target(&self) -> Target<'_> {
        self.commits.target()
    }

    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError> {
        self.topics.as_ref().map_or_else(
            || self.commits.send(envelope),
            |topics| topics.send(envelope),
        )
    }

    unsafe fn receive(&mut self, event: &Event) -> Result<(), KafkaError> {
        if let Some(topics) = &mut self.topics {
            // SAFETY: `send` has sent this request since it was made.
            return unsafe { topics.receive(event) };
        }
        // SAFETY: until then, `send` sends this one.
        unsafe { self.commits.receive(event) }?;
        let committed = self
            .commits
            .reply()
            .filter(|_| self.look_ahead)
            .into_iter()
            .flat_map(CommittedOffsets::keys);
        let mut names: Vec<_> = committed.map(|tp| tp.topic.clone()).collect();
        names.dedup();
        self.topics = (!names.is_empty()).then(|| Call::new(DescribeTopics(names)));
        Ok(())
    }

    fn fail(&mut self, error: KafkaError) {
        if self.topics.take().is_none() {
            self.commits.fail(error);
        }
    }

    fn goes_on(&self) -> bool {
        self.topics
            .as_ref()
            .is_some_and(|topics| topics.reply().is_none())
    }
}

/// A group with what both a listing and a description say of it.
pub(super) fn outline(
    id: GroupId,
    state: rd::rd_kafka_consumer_group_state_t,
    protocol: rd::rd_kafka_consumer_group_type_t,
    simple: bool,
) -> Group {
    use rd::rd_kafka_consumer_group_state_t::*;
    use rd::rd_kafka_consumer_group_type_t::*;
    let protocol = match protocol {
        RD_KAFKA_CONSUMER_GROUP_TYPE_CLASSIC => Some(GroupType::Classic),
        RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER => Some(GroupType::Consumer),
        _ => None,
    };
    let state = match state {
        RD_KAFKA_CONSUMER_GROUP_STATE_STABLE => State::Stable,
        RD_KAFKA_CONSUMER_GROUP_STATE_EMPTY => State::Empty,
        RD_KAFKA_CONSUMER_GROUP_STATE_DEAD => State::Dead,
        RD_KAFKA_CONSUMER_GROUP_STATE_PREPARING_REBALANCE => State::PreparingRebalance,
        RD_KAFKA_CONSUMER_GROUP_STATE_COMPLETING_REBALANCE => State::CompletingRebalance,
        _ if protocol == Some(GroupType::Consumer) => State::Reconciling,
        _ => State::Unknown,
    };
    Group {
        group_type: protocol,
        simple,
        ..Group::new(id, state)
    }
}

struct DescribeGroup<'a>(&'a GroupId);

impl Request for DescribeGroup<'_> {
    type Reply = Group;

    fn target(&self) -> Target<'_> {
        Target::Coordinator(self.0)
    }

    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError> {
        let name = c_string(self.0.as_str())?;
        // SAFETY: the array holds one live name, which the call copies.
        unsafe {
            rd::rd_kafka_DescribeConsumerGroups(
                envelope.client(),
                &mut name.as_ptr(),
                1,
                envelope.options(),
                envelope.queue(),
            );
        }
        Ok(())
    }

    unsafe fn read(&self, result: *mut rd::rd_kafka_event_t) -> Result<Group, KafkaError> {
        use rd::rd_kafka_resp_err_t::{
            RD_KAFKA_RESP_ERR__BAD_MSG, RD_KAFKA_RESP_ERR__DESTROY, RD_KAFKA_RESP_ERR__INVALID_ARG,
        };
        // SAFETY: the description and all that hangs off it belong to the live result, and are copied.
        unsafe {
            let described = ffi::items(rd::rd_kafka_DescribeConsumerGroups_result_groups, result);
            let &described = described.first().ok_or(KafkaError::NoAnswer(None))?;
            match rd::rd_kafka_error_code(rd::rd_kafka_ConsumerGroupDescription_error(described)) {
                RD_KAFKA_RESP_ERR__INVALID_ARG => return Err(KafkaError::NotConsumerGroup),
                RD_KAFKA_RESP_ERR__DESTROY | RD_KAFKA_RESP_ERR__BAD_MSG => {
                    return Err(KafkaError::UnreadableAssignment);
                }
                code => match Self::NEEDS.check(code) {
                    Err(KafkaError::NoSuchGroup) => {
                        return Ok(Group::new(self.0.clone(), State::Dead));
                    }
                    checked => checked?,
                },
            }
            let mut group = outline(
                self.0.clone(),
                rd::rd_kafka_ConsumerGroupDescription_state(described),
                rd::rd_kafka_ConsumerGroupDescription_type(described),
                rd::rd_kafka_ConsumerGroupDescription_is_simple_consumer_group(described) != 0,
            );
            group.assignor = unless_empty(&text(
                rd::rd_kafka_ConsumerGroupDescription_partition_assignor(described),
            ));
            group.coordinator =
                ffi::broker(rd::rd_kafka_ConsumerGroupDescription_coordinator(described));
            let members = 0..rd::rd_kafka_ConsumerGroupDescription_member_count(described);
            group.members = members
                .map(|index| {
                    member(rd::rd_kafka_ConsumerGroupDescription_member(
                        described, index,
                    ))
                })
                .collect();
            group.members.sort_by(|a, b| a.id.cmp(&b.id));
            Ok(group)
        }
    }
}

fn unless_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.into())
}

/// # Safety
/// `member` is live.
unsafe fn member(member: *const rd::rd_kafka_MemberDescription_t) -> Member {
    // SAFETY: the strings and assignments belong to the member, and are copied.
    unsafe {
        Member {
            id: text(rd::rd_kafka_MemberDescription_consumer_id(member)).into(),
            instance_id: unless_empty(&text(rd::rd_kafka_MemberDescription_group_instance_id(
                member,
            ))),
            client_id: text(rd::rd_kafka_MemberDescription_client_id(member)).into(),
            host: text(rd::rd_kafka_MemberDescription_host(member)).into(),
            assignment: assignment(rd::rd_kafka_MemberDescription_assignment(member))
                .unwrap_or_default(),
            target_assignment: assignment(rd::rd_kafka_MemberDescription_target_assignment(member)),
            ..Member::default()
        }
    }
}

/// # Safety
/// `assignment` is null or live.
unsafe fn assignment(
    assignment: *const rd::rd_kafka_MemberAssignment_t,
) -> Option<Vec<TopicPartition>> {
    if assignment.is_null() {
        return None;
    }
    // SAFETY: the list belongs to the live assignment, and is copied.
    let entries =
        unsafe { PartitionEntry::all(rd::rd_kafka_MemberAssignment_partitions(assignment)) };
    let mut partitions: Vec<_> = entries.map(|(tp, _)| tp).collect();
    partitions.sort();
    Some(partitions)
}

/// The partitions in the result of a call on one group, unless the group as a whole has an error.
///
/// # Safety
/// `groups` are the results of such a call, and outlive `'a`.
pub(super) unsafe fn group_partitions<'a>(
    groups: &[*const rd::rd_kafka_group_result_t],
    needs: Needs,
) -> Result<impl Iterator<Item = (TopicPartition, PartitionEntry<'a>)> + use<'a>, KafkaError> {
    let &group = groups.first().ok_or(KafkaError::NoAnswer(None))?;
    // SAFETY: the error and the list belong to the group's result, for which the caller vouches.
    unsafe {
        needs.check_error(rd::rd_kafka_group_result_error(group))?;
        Ok(PartitionEntry::all(rd::rd_kafka_group_result_partitions(
            group,
        )))
    }
}

struct FetchCommits<'a>(&'a GroupId);

impl Request for FetchCommits<'_> {
    type Reply = CommittedOffsets;

    fn target(&self) -> Target<'_> {
        Target::Coordinator(self.0)
    }

    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError> {
        let name = c_string(self.0.as_str())?;
        // SAFETY: a null list asks for all partitions. The call copies the one request in the array.
        unsafe {
            let request =
                rd::rd_kafka_ListConsumerGroupOffsets_new(name.as_ptr(), std::ptr::null());
            let request = Owned::new(request, rd::rd_kafka_ListConsumerGroupOffsets_destroy);
            rd::rd_kafka_ListConsumerGroupOffsets(
                envelope.client(),
                &mut request.as_ptr(),
                1,
                envelope.options(),
                envelope.queue(),
            );
        }
        Ok(())
    }

    unsafe fn read(
        &self,
        result: *mut rd::rd_kafka_event_t,
    ) -> Result<CommittedOffsets, KafkaError> {
        // SAFETY: the group's result and its list belong to the live event, and are copied.
        let entries = unsafe {
            let groups = ffi::items(rd::rd_kafka_ListConsumerGroupOffsets_result_groups, result);
            group_partitions(groups, Self::NEEDS)?
        };
        // One unreadable partition fails the group: leaving it out would show it as never committed.
        let commit = |(tp, entry): (_, PartitionEntry)| {
            Self::NEEDS
                .check(entry.code())
                .map(|()| Some((tp, entry.commit()?)))
                .transpose()
        };
        entries.filter_map(commit).collect()
    }
}
