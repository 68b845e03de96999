//! DescribeLogDirs: how many bytes the leaders' logs take.

use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;
use kafka_protocol::messages::{DescribeLogDirsRequest, DescribeLogDirsResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::list_offsets::LedPartition;
use super::{Api, Results, Target, by_topic, in_order, partition_key, text, versions};
use crate::model::cluster::error::{KafkaError, Operation};

pub struct DescribeLogDirs;

impl Api for DescribeLogDirs {
    type Item = LedPartition;
    type Output = u64;
    type Request = DescribeLogDirsRequest;
    const VERSIONS: VersionRange = versions(1, 4);

    fn target(partition: &LedPartition) -> Target<'_> {
        Target::Broker(partition.leader)
    }

    /// The broker walks all its logs for each request, so one request takes every partition.
    fn batch_limit(_: i16) -> usize {
        usize::MAX
    }

    fn request(&self, partitions: &[&LedPartition], _: i16) -> DescribeLogDirsRequest {
        let topics = by_topic(partitions, |led| &led.tp).map(|(name, partitions)| {
            DescribableLogDirTopic::default()
                .with_topic(text(name))
                .with_partitions(partitions.iter().map(|led| led.tp.partition).collect())
        });
        DescribeLogDirsRequest::default().with_topics(Some(topics.collect()))
    }

    fn results(
        &self,
        partitions: &[&LedPartition],
        response: DescribeLogDirsResponse,
        _: i16,
    ) -> Results<u64> {
        Acls::DESCRIBE.check(response.error_code)?;
        // Before version 3, a denial is a response without any log directory.
        if response.results.is_empty() {
            return Err(KafkaError::ClusterDenied(Operation::Describe));
        }
        let mut sizes = Vec::new();
        for topic in response.results.iter().flat_map(|dir| &dir.topics) {
            // A future log is an unfinished copy in another directory.
            for log in topic.partitions.iter().filter(|log| !log.is_future_key) {
                let size = u64::try_from(log.partition_size).map_err(|_| KafkaError::BadResponse);
                sizes.push(((topic.name.as_str(), log.partition_index), size));
            }
        }
        let asked = partitions.iter().map(|led| partition_key(&led.tp));
        in_order(asked, sizes.into_iter())
    }
}
