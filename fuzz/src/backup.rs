//! The input is a backup file.

use crate::model::backup::format::{FormatError, decode, encode};

pub fn check(input: &[u8]) {
    let Ok(backup) = decode(input) else {
        return;
    };
    for (tp, saved) in backup.offsets() {
        assert!(tp.partition >= 0);
        assert!(saved.commit.offset.0 >= 0 || !saved.commit.metadata.is_empty());
    }
    let written = serde_json::to_vec(&encode(&backup)).unwrap();
    assert_eq!(decode(&written), Ok(backup));

    // The length of the input picks the place, so that the fuzzer can move it.
    let cut = 1 + input.len() % (written.len() - 1);
    assert_eq!(decode(&written[..cut]), Err(FormatError::Truncated));
}
