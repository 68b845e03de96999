//! How long a topic keeps its records.

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    /// Age deletes nothing, because `retention.ms` is -1 or `cleanup.policy` lacks `delete`.
    Unlimited,
    For(Duration),
}

impl Retention {
    /// Takes the values of `cleanup.policy` and `retention.ms`.
    pub fn of(cleanup_policy: &str, retention_ms: i64) -> Self {
        let mut policies = cleanup_policy.split(',');
        let deletes = policies.any(|policy| policy.trim() == "delete");
        match u64::try_from(retention_ms) {
            Ok(milliseconds) if deletes => Self::For(Duration::from_millis(milliseconds)),
            _ => Self::Unlimited,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_deleting_topic_with_a_limit_loses_records_to_age() {
        let second = Retention::For(Duration::from_secs(1));
        for (policy, milliseconds, expected) in [
            ("delete", 1000, second),
            ("compact, delete", 1000, second),
            ("compact", 1000, Retention::Unlimited),
            ("", 1000, Retention::Unlimited),
            ("delete", -1, Retention::Unlimited),
        ] {
            assert_eq!(Retention::of(policy, milliseconds), expected, "{policy}");
        }
    }
}
