//! A cluster in memory that speaks Kafka's protocol, and that a test can make misbehave at any request.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{self as wire, ApiKey, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, VersionRange};

use super::{Connection, Reply, RequestFrame, Transport};
use crate::kafka::api::text;
use crate::kafka::{Client, ConnectError};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{Broker, BrokerId, Topic};
use crate::model::progress::Silent;

/// Every group has this commit on `t:0`, and every log ends there.
pub const OFFSET: i64 = 7;

#[derive(Default)]
pub struct Cluster {
    pub brokers: Vec<i32>,
    /// The groups that exist, with their coordinators. Broker 0 coordinates every other name.
    pub groups: BTreeMap<String, i32>,
    /// The leaders of `__consumer_offsets`, or `None` if the user may not describe it.
    pub offsets_leaders: Option<Vec<i32>>,
    /// The APIs of which the brokers offer only old versions.
    pub newest_versions: HashMap<i16, i16>,
    /// What a Fetch of `t:0` brings.
    pub records: Bytes,
    pub sent: Vec<Sent>,
    replies: Vec<(Instant, Reply)>,
}

/// One request, as the broker saw it.
#[derive(Clone, Debug)]
pub struct Sent {
    pub broker: i32,
    pub api: ApiKey,
    pub groups: Vec<String>,
    /// How many requests of this API came before.
    pub earlier: usize,
    pub max_wait: Duration,
}

#[derive(Default)]
pub enum Action {
    #[default]
    Answer,
    AnswerAfter(Duration),
    /// Answers every item with this error.
    Refuse(ResponseError),
    RefuseGroups(HashMap<&'static str, ResponseError>),
    /// Lists these groups, whichever the broker coordinates.
    List(Vec<&'static str>),
    /// Applies the request, and closes the connection before the reply.
    LoseReply,
    NeverAnswer,
}

type Script = Box<dyn FnMut(&mut Cluster, &Sent) -> Action>;

#[derive(Clone)]
pub struct Scripted {
    pub cluster: Rc<RefCell<Cluster>>,
    script: Rc<RefCell<Script>>,
}

impl Scripted {
    /// Starts brokers 0 to 2.
    pub fn new(
        groups: &[(&str, i32)],
        script: impl FnMut(&mut Cluster, &Sent) -> Action + 'static,
    ) -> Self {
        let cluster = Cluster {
            brokers: vec![0, 1, 2],
            groups: groups
                .iter()
                .map(|&(group, broker)| (group.into(), broker))
                .collect(),
            ..Cluster::default()
        };
        Self {
            cluster: Rc::new(RefCell::new(cluster)),
            script: Rc::new(RefCell::new(Box::new(script))),
        }
    }

    pub fn client(&self) -> Client {
        Client::over(Box::new(self.clone()), Rc::new(Silent))
    }

    pub fn sent(&self, api: ApiKey) -> Vec<Sent> {
        self.cluster
            .borrow()
            .sent
            .iter()
            .filter(|sent| sent.api == api)
            .cloned()
            .collect()
    }
}

impl Transport for Scripted {
    fn connection(&mut self, broker: BrokerId) -> Option<Rc<dyn Connection>> {
        Some(Rc::new(ScriptedConnection(self.clone(), broker.0)))
    }

    fn any_connection(&mut self) -> Option<Rc<dyn Connection>> {
        self.connection(BrokerId(0))
    }

    fn extra_connection(&mut self, _: BrokerId, _: usize) -> Option<Rc<dyn Connection>> {
        None
    }

    fn brokers(&self) -> Vec<BrokerId> {
        self.cluster
            .borrow()
            .brokers
            .iter()
            .copied()
            .map(BrokerId)
            .collect()
    }

    fn learn(&mut self, _: &Broker) {}

    fn receive(&mut self, wait: Duration) -> Option<Reply> {
        let replies = &mut self.cluster.borrow_mut().replies;
        let Some(index) = replies.iter().position(|(due, _)| *due <= Instant::now()) else {
            std::thread::sleep(wait.min(Duration::from_millis(5)));
            return None;
        };
        Some(replies.remove(index).1)
    }

    fn heard_from(&mut self, _: Option<BrokerId>) {}

    fn failure(&mut self) -> Option<ConnectError> {
        None
    }

    fn cause_at(&self, _: BrokerId) -> Option<String> {
        None
    }
}

struct ScriptedConnection(Scripted, i32);

impl Connection for ScriptedConnection {
    fn broker(&self) -> Option<BrokerId> {
        Some(BrokerId(self.1))
    }

    fn version(&self, api_key: i16, versions: VersionRange) -> Option<i16> {
        use ApiKey::*;
        let newest = self
            .0
            .cluster
            .borrow()
            .newest_versions
            .get(&api_key)
            .copied();
        let version = versions.max.min(newest.unwrap_or(i16::MAX));
        let offered = [
            Metadata,
            FindCoordinator,
            ListGroups,
            OffsetFetch,
            DeleteGroups,
            ListOffsets,
            Fetch,
        ];
        (offered.iter().any(|&api| api as i16 == api_key) && version >= versions.min)
            .then_some(version)
    }

    fn send(&self, frame: RequestFrame) {
        let cluster = &mut *self.0.cluster.borrow_mut();
        let api = ApiKey::try_from(frame.api_key).unwrap();
        let tagged_fields = usize::from(api.request_header_version(frame.version) >= 2);
        let body = Bytes::from(frame.body).slice(tagged_fields..);
        let mut sent = Sent {
            broker: self.1,
            api,
            groups: Vec::new(),
            earlier: cluster.sent.iter().filter(|sent| sent.api == api).count(),
            max_wait: Duration::ZERO,
        };
        let topics = read_request(&mut sent, body, frame.version);
        cluster.sent.push(sent.clone());
        let action = self.0.script.borrow_mut()(cluster, &sent);
        let response = cluster.respond(&sent, &topics, &action, frame.version);
        let (delay, body) = match action {
            Action::NeverAnswer => return,
            Action::LoseReply => (Duration::ZERO, Err(KafkaError::Disconnected)),
            Action::AnswerAfter(delay) => (delay, Ok(response)),
            _ => (Duration::ZERO, Ok(response)),
        };
        cluster
            .replies
            .push((Instant::now() + delay, Reply { id: frame.id, body }));
    }
}

/// Notes the groups of a request in `sent`, and returns the topics of a Metadata request.
fn read_request(sent: &mut Sent, mut body: Bytes, version: i16) -> HashSet<String> {
    let body = &mut body;
    match sent.api {
        ApiKey::Metadata => {
            let request = wire::MetadataRequest::decode(body, version).unwrap();
            assert!(!request.allow_auto_topic_creation);
            return request
                .topics
                .unwrap()
                .into_iter()
                .map(|topic| topic.name.unwrap().to_string())
                .collect();
        }
        ApiKey::FindCoordinator => {
            let request = wire::FindCoordinatorRequest::decode(body, version).unwrap();
            let keys = if version < 4 {
                vec![request.key]
            } else {
                request.coordinator_keys
            };
            sent.groups = keys.iter().map(ToString::to_string).collect();
        }
        ApiKey::OffsetFetch => {
            let request = wire::OffsetFetchRequest::decode(body, version).unwrap();
            sent.groups = request
                .groups
                .iter()
                .map(|group| group.group_id.to_string())
                .collect();
            if version < 8 {
                sent.groups.push(request.group_id.to_string());
            }
        }
        ApiKey::DeleteGroups => {
            let request = wire::DeleteGroupsRequest::decode(body, version).unwrap();
            sent.groups = request
                .groups_names
                .iter()
                .map(|group| group.to_string())
                .collect();
        }
        ApiKey::ListOffsets => assert_eq!(
            wire::ListOffsetsRequest::decode(body, version)
                .unwrap()
                .replica_id
                .0,
            -1
        ),
        ApiKey::Fetch => {
            let request = wire::FetchRequest::decode(body, version).unwrap();
            assert_eq!(request.replica_id.0, -1);
            sent.max_wait = Duration::from_millis(request.max_wait_ms as u64);
        }
        _ => {}
    }
    HashSet::new()
}

fn encode<R: Encodable + HeaderVersion>(response: R, version: i16) -> Bytes {
    let mut bytes = Vec::new();
    ResponseHeader::default()
        .encode(&mut bytes, R::header_version(version))
        .unwrap();
    response.encode(&mut bytes, version).unwrap();
    bytes.into()
}

impl Action {
    fn error_code(&self, group: &str) -> i16 {
        match self {
            Self::Refuse(error) => error.code(),
            Self::RefuseGroups(errors) => errors.get(group).map_or(0, ResponseError::code),
            _ => 0,
        }
    }
}

impl Cluster {
    fn coordinator(&self, group: &str) -> i32 {
        self.groups.get(group).copied().unwrap_or(0)
    }

    /// Only its coordinator serves a group that exists.
    fn group_error_code(&self, group: &str, sent: &Sent, action: &Action) -> i16 {
        match self.groups.get(group) {
            Some(&coordinator) if coordinator != sent.broker => {
                ResponseError::NotCoordinator.code()
            }
            _ => action.error_code(group),
        }
    }

    fn respond(
        &mut self,
        sent: &Sent,
        topics: &HashSet<String>,
        action: &Action,
        version: i16,
    ) -> Bytes {
        match sent.api {
            ApiKey::Metadata => encode(self.metadata(topics), version),
            ApiKey::FindCoordinator => {
                encode(self.find_coordinator(sent, action, version), version)
            }
            ApiKey::ListGroups => encode(self.list_groups(sent, action), version),
            ApiKey::OffsetFetch => encode(self.offset_fetch(sent, action, version), version),
            ApiKey::DeleteGroups => encode(self.delete_groups(sent, action), version),
            ApiKey::ListOffsets => {
                use wire::list_offsets_response::*;
                let partition = ListOffsetsPartitionResponse::default()
                    .with_error_code(action.error_code(""))
                    .with_offset(OFFSET);
                let topic = ListOffsetsTopicResponse::default()
                    .with_name(text("t"))
                    .with_partitions(vec![partition]);
                encode(
                    ListOffsetsResponse::default().with_topics(vec![topic]),
                    version,
                )
            }
            ApiKey::Fetch => {
                use wire::fetch_response::*;
                let partition = PartitionData::default()
                    .with_error_code(action.error_code(""))
                    .with_records(Some(self.records.clone()));
                let topic = FetchableTopicResponse::default()
                    .with_topic(text("t"))
                    .with_partitions(vec![partition]);
                encode(
                    FetchResponse::default().with_responses(vec![topic]),
                    version,
                )
            }
            other => unreachable!("{other:?} is not offered"),
        }
    }

    fn metadata(&self, topics: &HashSet<String>) -> wire::MetadataResponse {
        use wire::metadata_response::*;
        let describe = |name: &String| {
            let topic = MetadataResponseTopic::default().with_name(Some(text(name)));
            let leaders = if name == Topic::OFFSETS {
                self.offsets_leaders.clone()
            } else {
                Some(vec![1])
            };
            let Some(leaders) = leaders else {
                return topic.with_error_code(ResponseError::TopicAuthorizationFailed.code());
            };
            let partitions = (0..).zip(leaders).map(|(index, leader)| {
                MetadataResponsePartition::default()
                    .with_partition_index(index)
                    .with_leader_id(leader.into())
            });
            topic.with_partitions(partitions.collect())
        };
        let brokers = self
            .brokers
            .iter()
            .map(|&id| MetadataResponseBroker::default().with_node_id(id.into()));
        MetadataResponse::default()
            .with_brokers(brokers.collect())
            .with_topics(topics.iter().map(describe).collect())
    }

    fn find_coordinator(
        &self,
        sent: &Sent,
        action: &Action,
        version: i16,
    ) -> wire::FindCoordinatorResponse {
        use wire::find_coordinator_response::*;
        let find = |group: &String| {
            Coordinator::default()
                .with_key(text(group))
                .with_node_id(self.coordinator(group).into())
                .with_error_code(action.error_code(group))
        };
        let response = FindCoordinatorResponse::default();
        if version < 4 {
            let found = find(&sent.groups[0]);
            return response
                .with_node_id(found.node_id)
                .with_error_code(found.error_code);
        }
        response.with_coordinators(sent.groups.iter().map(find).collect())
    }

    fn list_groups(&self, sent: &Sent, action: &Action) -> wire::ListGroupsResponse {
        use wire::list_groups_response::*;
        let own = self
            .groups
            .keys()
            .filter(|group| self.coordinator(group) == sent.broker);
        let names = match action {
            Action::List(names) => names.clone(),
            _ => own.map(String::as_str).collect(),
        };
        let listed = |name| {
            ListedGroup::default()
                .with_group_id(text(name))
                .with_group_state(text("Empty"))
        };
        ListGroupsResponse::default()
            .with_error_code(action.error_code(""))
            .with_groups(names.into_iter().map(listed).collect())
    }

    fn offset_fetch(
        &self,
        sent: &Sent,
        action: &Action,
        version: i16,
    ) -> wire::OffsetFetchResponse {
        use wire::offset_fetch_response::*;
        let response = OffsetFetchResponse::default();
        if version < 8 {
            let partition = OffsetFetchResponsePartition::default().with_committed_offset(OFFSET);
            let topic = OffsetFetchResponseTopic::default()
                .with_name(text("t"))
                .with_partitions(vec![partition]);
            return response
                .with_topics(vec![topic])
                .with_error_code(self.group_error_code(&sent.groups[0], sent, action));
        }
        let answer = |group: &String| {
            let partition = OffsetFetchResponsePartitions::default().with_committed_offset(OFFSET);
            let topic = OffsetFetchResponseTopics::default()
                .with_name(text("t"))
                .with_partitions(vec![partition]);
            OffsetFetchResponseGroup::default()
                .with_group_id(text(group))
                .with_topics(vec![topic])
                .with_error_code(self.group_error_code(group, sent, action))
        };
        // Nothing obliges a broker to keep the order of the request.
        response.with_groups(sent.groups.iter().rev().map(answer).collect())
    }

    fn delete_groups(&mut self, sent: &Sent, action: &Action) -> wire::DeleteGroupsResponse {
        use wire::delete_groups_response::*;
        let mut results = Vec::new();
        for group in &sent.groups {
            let mut code = self.group_error_code(group, sent, action);
            if code == 0 && self.groups.remove(group).is_none() {
                code = ResponseError::GroupIdNotFound.code();
            }
            results.push(
                DeletableGroupResult::default()
                    .with_group_id(text(group))
                    .with_error_code(code),
            );
        }
        DeleteGroupsResponse::default().with_results(results)
    }
}
