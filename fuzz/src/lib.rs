//! What must hold for any input to each parser that kcg has of its own. A check panics if it does not.
//!
//! The parsers' files are compiled again here. That way kcg exports nothing for the sake of fuzzing,
//! and no instrumented build of it, with librdkafka and OpenSSL, is needed.

pub mod assignment;
pub mod backup;
pub mod jaas;
pub mod offset_file;
pub mod offsets_topic;
pub mod record_batch;

#[allow(dead_code, unused_imports, reason = "the checks use little of it")]
#[path = "../../src"]
mod kcg {
    #[path = "kafka/api/describe_groups/assignment.rs"]
    pub mod assignment;
    #[path = "kafka/records/batch.rs"]
    pub mod batch;
    #[path = "kafka/records/compression.rs"]
    pub mod compression;
    #[path = "config/jaas.rs"]
    pub mod jaas;
    pub mod model;
}

// The files above look for it at `crate::model`.
use kcg::model;
