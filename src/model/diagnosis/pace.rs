//! How long a consumer usually goes without moving a commit, and so how long is too long.

use std::time::Duration;

use super::observed_group::ObservedGroup;
use crate::model::cluster::names::TopicPartition;
use crate::model::history::SLOW_COMMIT_INTERVAL;

/// However often a member has committed, one slow batch may take this long.
pub const SHORTEST_STALL: Duration = Duration::from_secs(10);
/// The default of max.poll.interval.ms.
pub const LONG_STALL: Duration = Duration::from_mins(5);

#[derive(Clone, Copy, Default)]
pub struct Pace {
    pub usual_pause: Option<Duration>,
    /// The longest pause that the consumer has made more than once.
    recurring_pause: Duration,
}

impl Pace {
    /// A quiet partition is seldom committed, so the busiest one shows the consumer's pace. The
    /// history covers more commits than the window, so it is used where there is one.
    pub(super) fn of<'p>(
        observed: &ObservedGroup,
        partitions: impl Iterator<Item = &'p TopicPartition> + Clone,
    ) -> Self {
        let recorded = partitions.clone().filter_map(|tp| {
            let history = observed.commits_on(tp)?;
            Some(Self {
                usual_pause: Some(history.usual_pause()?),
                recurring_pause: history.recurring_pause(),
            })
        });
        if let Some(pace) = recorded.min_by_key(|pace| pace.limit()) {
            return pace;
        }
        Self {
            usual_pause: partitions
                .filter_map(|tp| sampled_pause(observed, tp))
                .min(),
            recurring_pause: Duration::ZERO,
        }
    }

    /// This covers the partitions that `--topic` leaves out too.
    pub(super) fn of_group(observed: &ObservedGroup) -> Self {
        let partitions: Vec<_> = observed.group.commits.keys().collect();
        Self::of(observed, partitions.into_iter())
    }

    /// Members are usually configured alike, so one whose own pace is unknown is held to another's.
    pub fn or(self, other: Self) -> Self {
        if self.usual_pause.is_some() {
            self
        } else {
            other
        }
    }

    /// Returns how long a record must wait at an unmoved commit for that to be a stall.
    pub fn limit(self) -> Duration {
        match self.usual_pause {
            Some(pause) => SHORTEST_STALL
                .max(pause * 3)
                .max(self.recurring_pause * 3 / 2),
            None => SLOW_COMMIT_INTERVAL * 2,
        }
    }

    /// Whether a wait of this length is an ordinary pause between commits.
    pub fn explains(self, wait: Duration) -> bool {
        self.usual_pause
            .is_some_and(|pause| wait <= pause * 3 / 2 || wait <= self.recurring_pause)
    }

    /// Returns a window, in whole seconds, that is long enough to show a stall.
    pub fn window_to_try(self) -> Duration {
        Duration::from_secs(self.limit().as_secs_f64().ceil() as u64)
    }
}

/// Returns the longest time between two moves of the commit within the window.
fn sampled_pause(observed: &ObservedGroup, tp: &TopicPartition) -> Option<Duration> {
    let moves: Vec<_> = observed.sampled.moves(tp).collect();
    let window = &observed.observation.window;
    let pauses = moves
        .windows(2)
        .map(|pair| window.between(pair[0], pair[1]));
    pauses.max()
}
