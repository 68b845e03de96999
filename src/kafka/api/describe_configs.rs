//! DescribeConfigs: how much of their logs topics keep.

use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResult;
use kafka_protocol::messages::{DescribeConfigsRequest, DescribeConfigsResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, Results, Target, in_order, text, versions};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::Topic;
use crate::model::cluster::retention::Retention;

const TOPIC_RESOURCE: i8 = 2;
const CLEANUP_POLICY: &str = "cleanup.policy";
const RETENTION_MS: &str = "retention.ms";
const RETENTION_BYTES: &str = "retention.bytes";
const SEGMENT_BYTES: &str = "segment.bytes";

pub struct DescribeConfigs;

impl Api for DescribeConfigs {
    type Item = Topic;
    type Output = Retention;
    type Request = DescribeConfigsRequest;
    const VERSIONS: VersionRange = versions(1, 4);

    fn target(_: &Topic) -> Target<'_> {
        Target::AnyBroker
    }

    fn request(&self, topics: &[&Topic], _: i16) -> DescribeConfigsRequest {
        let resource = |topic: &&Topic| {
            DescribeConfigsResource::default()
                .with_resource_type(TOPIC_RESOURCE)
                .with_resource_name(text(topic.as_str()))
                .with_configuration_keys(Some(vec![
                    text(CLEANUP_POLICY),
                    text(RETENTION_MS),
                    text(RETENTION_BYTES),
                    text(SEGMENT_BYTES),
                ]))
        };
        DescribeConfigsRequest::default().with_resources(topics.iter().map(resource).collect())
    }

    fn results(
        &self,
        topics: &[&Topic],
        response: DescribeConfigsResponse,
        _: i16,
    ) -> Results<Retention> {
        let answers = response
            .results
            .iter()
            .map(|result| (result.resource_name.as_str(), retention(result)));
        in_order(topics.iter().map(|topic| topic.as_str()), answers)
    }
}

fn retention(result: &DescribeConfigsResult) -> Result<Retention, KafkaError> {
    Acls::DESCRIBE_CONFIGS.check(result.error_code)?;
    let value_of = |name: &str| {
        let mut configs = result.configs.iter();
        let config = configs.find(|config| config.name.as_str() == name);
        config
            .and_then(|config| config.value.as_deref())
            .ok_or(KafkaError::BadResponse)
    };
    let number = |name| value_of(name)?.parse().map_err(|_| KafkaError::BadResponse);
    Ok(Retention::of(
        value_of(CLEANUP_POLICY)?,
        number(RETENTION_MS)?,
        number(RETENTION_BYTES)?,
        number(SEGMENT_BYTES)?,
    ))
}
