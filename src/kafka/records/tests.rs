use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey;
use kafka_protocol::records::{self as wire, Compression, RecordBatchEncoder, RecordEncodeOptions};
use proptest::prelude::*;

use super::*;
use crate::kafka::api::fetch::AbortedTransaction;
use crate::kafka::dispatch::scripted::{Action, Scripted};
use crate::model::testing::{seeded, tp};

#[derive(Clone, Copy)]
enum Kind {
    Plain,
    InTransactionOf(i64),
    MarkerOf(i64),
}

/// Encodes one batch with an encoder that shares no code with the reader.
fn batch(offsets: Range<i64>, kind: Kind) -> Vec<u8> {
    let producer_id = match kind {
        Kind::Plain => -1,
        Kind::InTransactionOf(producer) | Kind::MarkerOf(producer) => producer,
    };
    let record = |offset: i64| wire::Record {
        transactional: producer_id >= 0,
        control: matches!(kind, Kind::MarkerOf(_)),
        delete_horizon: false,
        partition_leader_epoch: 0,
        producer_id,
        producer_epoch: 0,
        timestamp_type: wire::TimestampType::Creation,
        offset,
        sequence: offset as i32,
        timestamp: 1_000_000 - offset * 1000,
        key: None,
        value: Some(offset.to_string().into()),
        headers: Default::default(),
    };
    let options = RecordEncodeOptions {
        version: 2,
        compression: Compression::None,
    };
    let mut bytes = bytes::BytesMut::new();
    RecordBatchEncoder::encode(
        &mut bytes,
        &offsets.map(record).collect::<Vec<_>>(),
        &options,
    )
    .unwrap();
    bytes.into()
}

/// Returns the offsets that were visited, and where the next fetch would begin.
fn read(
    records: &[u8],
    aborted: Vec<AbortedTransaction>,
    wanted: Range<i64>,
) -> Result<(Vec<i64>, i64), KafkaError> {
    let partition = tp("t", 0);
    let mut cursor = Cursor::new(&partition, Offset(wanted.start)..Offset(wanted.end));
    let mut visited = Vec::new();
    let fetched = Fetched {
        records: Bytes::copy_from_slice(records),
        aborted,
    };
    cursor.read(fetched, &mut |_, record| {
        visited.push(record.copy().metadata.offset.0);
        Next::Record
    })?;
    Ok((visited, cursor.wanted.start.0))
}

#[test]
fn records_have_their_own_offsets_times_and_values() {
    let bytes = batch(300..303, Kind::Plain);
    let mut seen = Vec::new();
    let batch = RecordBatch::split_off(&mut &bytes[..]).unwrap().unwrap();
    let mut keep = |record: &Record| {
        let value = String::from_utf8_lossy(record.value.unwrap());
        seen.push(format!(
            "{} {} {:?} {value}",
            record.metadata.offset,
            record.metadata.time.unwrap().as_second(),
            record.key
        ));
        true
    };
    batch.for_each(&mut keep).unwrap();
    assert_eq!(
        seen,
        ["300 700 None 300", "301 699 None 301", "302 698 None 302"]
    );
}

#[test]
fn a_batch_that_the_response_cut_short_is_fetched_again() {
    let bytes = [batch(0..3, Kind::Plain), batch(3..6, Kind::Plain)].concat();
    assert_eq!(read(&bytes, vec![], 1..5), Ok((vec![1, 2, 3, 4], 6)));
    assert_eq!(
        read(&bytes[..bytes.len() - 1], vec![], 1..5),
        Ok((vec![1, 2], 3))
    );
    assert_eq!(read(&bytes[..5], vec![], 1..5), Ok((vec![], 1)));
}

#[test]
fn only_the_aborted_transactions_of_a_producer_are_hidden() {
    use Kind::*;
    let kinds = [
        InTransactionOf(1),
        InTransactionOf(2),
        Plain,
        MarkerOf(2),
        InTransactionOf(2),
        MarkerOf(1),
        InTransactionOf(1),
    ];
    let bytes: Vec<_> = (0..)
        .zip(kinds)
        .flat_map(|(offset, kind)| batch(offset..offset + 1, kind))
        .collect();
    let aborted = |producer_id, first| AbortedTransaction {
        producer_id,
        first_offset: Offset(first),
    };
    assert_eq!(
        read(&bytes, vec![aborted(1, 6), aborted(2, 1)], 0..7),
        Ok((vec![0, 2, 4], 7))
    );
}

#[test]
fn a_batch_that_unpacks_without_end_is_refused() {
    let megabyte = zstd::encode_all(&[0; 1 << 20][..], 1).unwrap();
    let too_many = megabyte.repeat((compression::LARGEST_BATCH >> 20) + 1);
    assert_eq!(
        compression::decompress(4, &too_many).err(),
        Some(KafkaError::BatchTooLarge)
    );
    assert_eq!(
        compression::decompress(2, b"\xff\xff\xff\xff\x07").err(),
        Some(KafkaError::BatchTooLarge)
    );
}

fn read_from(kafka: &Scripted) -> (Vec<i64>, Vec<KafkaError>) {
    let deadline = Deadline::after(Duration::from_secs(30));
    let mut client = kafka.client();
    let mut topics = client.topics(["t".into()].into(), deadline);
    let spans = [(tp("t", 0), Offset(0)..Offset(2))].into();
    let mut visited = Vec::new();
    let unfinished = client.read_records(
        &mut topics,
        &spans,
        Isolation::ReadCommitted,
        ReadTimeout::Until(deadline),
        |_, record| {
            visited.push(record.metadata.offset.0);
            Next::Record
        },
    );
    (visited, unfinished.into_values().collect())
}

#[test]
fn the_wait_grows_until_tiered_storage_has_time_to_answer() {
    let kafka = Scripted::new(&[], |cluster, sent| {
        if sent.max_wait >= Duration::from_secs(1) {
            cluster.records = batch(0..2, Kind::Plain).into();
        }
        Action::Answer
    });
    assert_eq!(read_from(&kafka), (vec![0, 1], vec![]));
    assert_eq!(kafka.sent(ApiKey::Fetch).len(), 3);
}

#[test]
fn a_moving_leader_is_followed_but_deleted_records_end_the_read() {
    let cases = [
        (ResponseError::NotLeaderOrFollower, (vec![0, 1], vec![])),
        (
            ResponseError::OffsetOutOfRange,
            (vec![], vec![KafkaError::RecordsDeleted]),
        ),
    ];
    for (error, expected) in cases {
        let kafka = Scripted::new(&[], move |cluster, sent| {
            cluster.records = batch(0..2, Kind::Plain).into();
            if sent.api == ApiKey::Fetch && sent.earlier == 0 {
                Action::Refuse(error)
            } else {
                Action::Answer
            }
        });
        assert_eq!(read_from(&kafka), expected);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_batch_shows_only_wanted_offsets_in_order(damage in prop::collection::vec((0_usize..170, any::<u8>()), 1..4)) {
        let mut bytes = [batch(0..3, Kind::Plain), batch(3..6, Kind::Plain)].concat();
        for (index, byte) in damage {
            bytes[index] = byte;
        }
        if let Ok((visited, _)) = read(&bytes, vec![], 1..5) {
            prop_assert!(visited.is_sorted_by(|a, b| a < b) && visited.iter().all(|offset| (1..5).contains(offset)));
        }
    }
}
