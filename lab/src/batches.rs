//! Record batches that no producer would pack so tightly.

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::ProduceRequest;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::records::{
    Compression, Record, RecordBatchEncoder, RecordEncodeOptions, TimestampType,
};

use crate::Kafka;
use crate::wire::text;

impl Kafka {
    /// Appends one zstd batch of `count` equal records to each of the first `partitions` partitions.
    pub fn produce_zstd_batch(&self, topic: &str, partitions: i32, count: i32, value: Bytes) {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
        let record = |number: i32| Record {
            transactional: false,
            control: false,
            delete_horizon: false,
            partition_leader_epoch: -1,
            producer_id: -1,
            producer_epoch: -1,
            timestamp_type: TimestampType::Creation,
            offset: number.into(),
            sequence: number - 1,
            timestamp: now,
            key: None,
            value: Some(value.clone()),
            headers: Default::default(),
        };
        let compress = |plain: &mut BytesMut, packed: &mut BytesMut, _| {
            packed.extend_from_slice(&zstd::encode_all(&plain[..], 1)?);
            Ok(())
        };
        let options = RecordEncodeOptions {
            version: 2,
            compression: Compression::Zstd,
        };
        let records: Vec<_> = (0..count).map(record).collect();
        let mut batch = BytesMut::new();
        RecordBatchEncoder::encode_with_custom_compression(
            &mut batch,
            &records,
            &options,
            Some(compress),
        )
        .unwrap();

        let batch = batch.freeze();
        for partition in 0..partitions {
            let data = PartitionProduceData::default()
                .with_index(partition)
                .with_records(Some(batch.clone()));
            let request = ProduceRequest::default()
                .with_acks(-1)
                .with_timeout_ms(50_000)
                .with_topic_data(vec![
                    TopicProduceData::default()
                        .with_name(text(topic))
                        .with_partition_data(vec![data]),
                ]);
            let response = self.ask(self.leader(topic, partition).unwrap(), &request, 8);
            assert_eq!(
                response.responses[0].partition_responses[0].error_code, 0,
                "{response:?}"
            );
        }
    }
}
