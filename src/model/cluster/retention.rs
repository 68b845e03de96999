//! How much of its logs a topic keeps.

use std::time::Duration;

/// A limit is `None` if its setting is -1, or if `cleanup.policy` lacks `delete`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    pub time: Option<Duration>,
    pub size: Option<SizeLimit>,
}

/// A broker deletes whole segments, for as long as a partition keeps `retention_bytes` without them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeLimit {
    pub retention_bytes: u64,
    pub segment_bytes: u64,
}

impl Retention {
    /// Takes the values of `cleanup.policy`, `retention.ms`, `retention.bytes` and `segment.bytes`.
    pub fn of(
        cleanup_policy: &str,
        retention_ms: i64,
        retention_bytes: i64,
        segment_bytes: i64,
    ) -> Self {
        let mut policies = cleanup_policy.split(',');
        if !policies.any(|policy| policy.trim() == "delete") {
            return Self::default();
        }
        Self {
            time: retention_ms.try_into().ok().map(Duration::from_millis),
            size: retention_bytes
                .try_into()
                .ok()
                .map(|retention_bytes| SizeLimit {
                    retention_bytes,
                    segment_bytes: segment_bytes.unsigned_abs(),
                }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_deleting_topic_with_a_limit_loses_records() {
        let second = Some(Duration::from_secs(1));
        for (policy, milliseconds, size, time, bytes) in [
            ("delete", 1000, -1, second, None),
            ("compact, delete", 1000, 500, second, Some(500)),
            ("delete", -1, 500, None, Some(500)),
            ("compact", 1000, 500, None, None),
            ("", 1000, 500, None, None),
        ] {
            let retention = Retention::of(policy, milliseconds, size, 100);
            let limit = retention.size.map(|size| size.retention_bytes);
            assert_eq!((retention.time, limit), (time, bytes), "{policy}");
        }
    }
}
