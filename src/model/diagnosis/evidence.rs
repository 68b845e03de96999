//! What each rule saw. `output::diagnosis` puts it into words.

use std::time::Duration;

use super::pace::Pace;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{Offset, Topic, TopicPartition};
use crate::model::cluster::transactions::ProducerId;
use crate::model::group::{Member, State};
use crate::model::history::MemberMetadata;

/// No list in a variant is empty.
pub enum Evidence {
    /// A streams group cannot assign its tasks.
    NotReady,
    MembersUnknown(KafkaError),
    LagUnknown(Vec<UnknownLag>),
    RecordsLost(Vec<Loss>),
    CommitAhead(Vec<CommitAhead>),
    /// The partition that is closest to its retention is first.
    RetentionRisk(Vec<Risk>),
    DuplicateOwner {
        partitions: Vec<TopicPartition>,
        owners_of_first: Vec<Member>,
    },
    OpenTransaction {
        partitions: Vec<BlockedPartition>,
        oldest: Duration,
    },
    PendingCommit(PendingCommit),
    Stalled(Stall),
    /// Records wait, but not yet for long enough to be called a stall.
    Waiting {
        waits: Waits,
        window_to_try: Duration,
    },
    BetweenRuns {
        schedule: Schedule,
        lag: i64,
    },
    LastMemberJustLeft(Duration),
    /// The consumers use manual assignment, and may only be slow to commit.
    SilentManualConsumer {
        silence: Silence,
        pace: Pace,
    },
    Stopped(Stopped),
    Rebalancing(Rebalancing),
    NoCommitsOrAssignments,
    NoCommit(Vec<TopicPartition>),
    HotPartition(Box<HotPartition>),
    UnevenAssignment(UnevenAssignment),
    IdleMembers {
        idle: usize,
        members: usize,
        partitions: usize,
    },
    FallingBehind {
        rates: Rates,
        /// It is `None` if the consumers have no partitions of their own.
        staffing: Option<Staffing>,
    },
    RateUnmeasured {
        window: Duration,
        window_to_try: Duration,
    },
    SteadyLag(Rates),
    CatchingUp {
        rates: Rates,
        time: Duration,
    },
    AbandonedTopics {
        topics: Vec<Topic>,
        lag: i64,
    },
    EagerAssignor(String),
}

pub struct UnknownLag {
    pub tp: TopicPartition,
    pub error: KafkaError,
}

pub struct CommitAhead {
    pub tp: TopicPartition,
    pub commit: Offset,
    pub log_end: Offset,
}

pub struct Loss {
    pub tp: TopicPartition,
    pub offsets: i64,
    /// How long ago the group moved on. It is `None` while the commit is still below the log start.
    pub skipped: Option<Duration>,
}

impl Loss {
    pub fn may_be_transaction_marker(&self) -> bool {
        self.offsets == 1
    }
}

pub struct Risk {
    pub tp: TopicPartition,
    pub limit: NearLimit,
}

#[derive(Clone, Copy)]
pub enum NearLimit {
    /// The age of the next unread record, and `retention.ms`.
    Time { age: Duration, retention: Duration },
    /// An estimate of the bytes from that record to the log end, and `retention.bytes`.
    Bytes { unread: u64, retention: u64 },
}

impl NearLimit {
    pub fn fraction(self) -> f64 {
        match self {
            Self::Time { age, retention } => age.as_secs_f64() / retention.as_secs_f64(),
            Self::Bytes { unread, retention } => unread as f64 / retention as f64,
        }
    }
}

/// An open transaction and its producer.
pub struct Transaction {
    pub first_offset: Offset,
    pub producer: ProducerId,
    pub transactional_id: Option<String>,
}

/// A partition on which the group has read up to an open transaction.
pub struct BlockedPartition {
    pub tp: TopicPartition,
    pub first_offset: Offset,
    pub age: Option<Duration>,
    /// It is `None` if the leader did not describe the transaction.
    pub transaction: Option<Transaction>,
}

pub struct PendingCommit {
    pub partitions: Vec<TopicPartition>,
    /// The group's partition of the offsets topic, if the user may read that.
    pub stored_in: Option<TopicPartition>,
    /// The transactions that are open there. The commit is part of one of them.
    pub candidates: Vec<Transaction>,
}

/// What the owner of a waiting partition is doing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum OwnerState {
    /// It is a static member that has told the coordinator that it closed.
    Left,
    /// It is a static member that commits nothing, so it may have been stopped.
    MaybeGone,
    Silent,
    /// It is reading newer records on other partitions.
    PassingOver,
    /// It is reading records that are as old on other partitions. A consumer that is behind works
    /// through what it has fetched of one partition before it turns to the next.
    Backlogged,
    /// The group has members, and none of them is assigned the partition.
    Unassigned,
    /// The members of a share group acknowledge records one by one.
    Sharing,
}

/// The partitions of one owner on which records have waited throughout the window.
pub struct OwnerWait {
    pub owner: Option<Member>,
    /// The one that has waited longest is first.
    pub partitions: Vec<TopicPartition>,
    pub lag: i64,
    pub length: Duration,
    pub pace: Pace,
}

/// The waits of all owners that are in one state.
pub struct Waits {
    pub owner_state: OwnerState,
    /// The longest is first.
    pub by_owner: Vec<OwnerWait>,
}

pub struct Stall {
    pub waits: Waits,
    /// Whether the lag is exactly 1 everywhere, as when a client commits the last offset it read.
    pub rests_at_one: bool,
    /// It is set if only a window this long could rule out a consumer that seldom commits.
    pub window_to_confirm: Option<Duration>,
}

/// The rhythm of a job that joins, reads what is there, and leaves until its next run.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub longest_break: Duration,
    /// It is zero while the job runs.
    pub current_break: Duration,
}

/// For how long a group has shown no progress, and how that is known.
#[derive(Clone, Copy)]
pub enum Silence {
    SinceLastCommit(Duration),
    SinceOldestUnreadRecord(Duration),
}

impl Silence {
    pub fn length(self) -> Duration {
        match self {
            Self::SinceLastCommit(length) | Self::SinceOldestUnreadRecord(length) => length,
        }
    }
}

pub struct Stopped {
    pub lag: i64,
    pub since_commit: Option<Duration>,
    /// The max.poll.interval.ms of the last member, if it seems to have been evicted for that.
    pub evicted_after: Option<Duration>,
    pub schedule: Option<Schedule>,
}

pub struct Rebalancing {
    pub signs: Vec<ChurnSign>,
    /// The index of the sign that weighs most.
    pub worst: usize,
    /// For how long no commit has moved, if that is long enough to be a stall.
    pub without_progress: Option<Duration>,
}

pub enum ChurnSign {
    /// The history of the last hour shows departures.
    Recorded {
        rebalances: usize,
        departures: usize,
        repeat_leaver: Option<RepeatLeaver>,
    },
    /// Members came or went within the window.
    Sampled {
        joins: usize,
        departures: usize,
        window: Duration,
    },
    RebalancingNow(State),
    NeverSettled {
        state: State,
        window: Duration,
    },
}

/// A client that left the group more than once.
pub struct RepeatLeaver {
    pub member: MemberMetadata,
    pub departures: usize,
    pub cycle: Duration,
    pub since_last: Duration,
}

/// How fast some lagging partitions are written and read, in offsets a second.
#[derive(Clone, Copy, Default)]
pub struct Rates {
    pub partitions: usize,
    pub lag: i64,
    pub produced: f64,
    pub consumed: f64,
}

#[derive(Clone, Copy)]
pub struct Staffing {
    /// How many members own a partition.
    pub working: usize,
    pub needed: usize,
    pub partitions: usize,
}

#[derive(Clone, Copy)]
pub struct Fraction {
    pub part: i64,
    pub whole: i64,
}

#[derive(Clone, Copy)]
pub enum Period {
    LastHour,
    Window,
}

pub struct HotPartition {
    pub tp: TopicPartition,
    /// Its share of the topic's traffic in the period.
    pub traffic: Fraction,
    pub period: Period,
    pub partitions_in_topic: usize,
    /// Its share of the group's lag, if its lag matters.
    pub lag: Option<Fraction>,
    pub owner: Option<Member>,
    /// The rates of its owner, if the partition causes lag and they could be measured.
    pub rates: Option<Rates>,
}

/// One of the few members that have most of the lag.
pub struct LaggingMember {
    pub member: Member,
    pub lag: i64,
    pub partitions: usize,
}

/// The totals leave out the partitions that other findings explain.
pub struct UnevenAssignment {
    pub lagging_members: Vec<LaggingMember>,
    pub lag: Fraction,
    pub members: usize,
    pub partitions: usize,
    /// Whether the lagging members own more partitions each than the other members do.
    pub lagging_own_more: bool,
    pub rates: Option<Rates>,
}
