//! The input is the records of one partition in a Fetch response.

use crate::kcg::batch::RecordBatch;
use crate::kcg::compression::LARGEST_BATCH;
use crate::model::record::Record;

pub fn check(input: &[u8]) {
    let mut rest = input;
    let mut unread = rest.len();
    while let Ok(Some(batch)) = RecordBatch::split_off(&mut rest) {
        assert!(rest.len() < unread);
        unread = rest.len();
        check_batch(&batch);
    }
}

fn check_batch(batch: &RecordBatch) {
    let mut visited = Vec::new();
    let mut bytes = 0;
    let _ = batch.for_each(&mut |record| {
        assert!(
            record
                .metadata
                .time
                .is_none_or(|time| time.as_second() >= 0)
        );
        visited.push(record.metadata);
        bytes += size(record);
        true
    });
    assert!(bytes <= LARGEST_BATCH);

    // A reader that has had enough is shown no more, and is not told of damage further on.
    if let Some(&first) = visited.first() {
        let mut shown = Vec::new();
        let result = batch.for_each(&mut |record| {
            shown.push(record.metadata);
            false
        });
        assert_eq!(result, Ok(()));
        assert_eq!(shown, [first]);
    }
}

fn size(record: &Record) -> usize {
    let mut bytes = record.key.unwrap_or_default().len() + record.value.unwrap_or_default().len();
    for header in (record.headers)() {
        bytes += header.value.unwrap_or_default().len();
    }
    bytes
}
