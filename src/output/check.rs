//! `check`: one row for each group and condition.

use std::fmt;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::json::Seconds;
use super::notes::Note;
use super::table::{Cell, Table, Tone, push};
use super::ui::Report;
use crate::model::check::{Condition, Judgement, LagCaveat, Seen, Verdict, WhyUnknown};
use crate::model::cluster::names::{GroupId, TopicPartition, counted, first_few};
use crate::model::group::State;
use crate::model::group::error::Activity;
use crate::model::lag::Status;
use crate::model::time::{show_age, show_duration};

pub struct CheckReport<'a> {
    pub judgements: &'a [Judgement],
    pub waited: Option<Duration>,
    /// For how long the conditions had held before this reading.
    pub held: Option<Duration>,
}

impl CheckReport<'_> {
    fn is_met(&self) -> bool {
        self.judgements.iter().all(Judgement::is_met)
    }
}

impl Report for CheckReport<'_> {
    fn table(&self) -> Table {
        let mut table = Table::new(&["GROUP", "CONDITION", "RESULT", "SEEN"]);
        for Judgement { group, verdicts } in self.judgements {
            for verdict in verdicts {
                let result = if verdict.met {
                    Cell::from("ok").toned(Tone::Good)
                } else {
                    Cell::from("FAILED").toned(Tone::Bad)
                };
                push!(table; group.as_ref(), verdict.condition.to_string(), result, verdict.seen.to_string());
            }
        }
        table
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct CheckJson<'a> {
            met: bool,
            groups: Vec<GroupJson<'a>>,
        }
        #[derive(Serialize)]
        struct GroupJson<'a> {
            group: Option<&'a GroupId>,
            met: bool,
            conditions: Vec<VerdictJson>,
        }
        let groups = self.judgements.iter().map(|judgement| GroupJson {
            group: judgement.group.as_ref(),
            met: judgement.is_met(),
            conditions: judgement.verdicts.iter().map(VerdictJson::of).collect(),
        });
        CheckJson {
            met: self.is_met(),
            groups: groups.collect(),
        }
    }

    fn notes(&self) -> Vec<Note> {
        let error = match (self.waited, self.held) {
            _ if self.is_met() => return Vec::new(),
            (Some(waited), _) => format!("gave up waiting after {}", show_age(waited)),
            (None, Some(held)) => format!("the conditions held for only {}", show_age(held)),
            (None, None) => return Vec::new(),
        };
        vec![Note::Error(error)]
    }
}

#[derive(Serialize)]
struct VerdictJson {
    condition: String,
    met: bool,
    value: Option<ValueJson>,
    seen: String,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ValueJson {
    Lag(i64),
    Members(usize),
    Age(Seconds),
    State(State),
}

impl VerdictJson {
    fn of(verdict: &Verdict) -> Self {
        let value = match &verdict.seen {
            Seen::Lag { lag, .. } => Some(ValueJson::Lag(*lag)),
            Seen::TimeLag { age, .. } => Some(ValueJson::Age(Seconds(*age))),
            Seen::State(state) | Seen::Rebalanced(state) => Some(ValueJson::State(*state)),
            Seen::Members(count) => Some(ValueJson::Members(*count)),
            Seen::Active(Activity::Joined { members, .. }) => {
                Some(ValueJson::Members(members.len()))
            }
            Seen::Active(Activity::Committing(_)) | Seen::Inactive(_) => {
                Some(ValueJson::Members(0))
            }
            Seen::NoStartOffset | Seen::Unknown(_) => None,
        };
        Self {
            condition: verdict.condition.to_string(),
            met: verdict.met,
            value,
            seen: verdict.seen.to_string(),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MaxLag(limit) => write!(f, "max-lag={limit}"),
            Self::MaxPartitionLag(limit) => write!(f, "max-partition-lag={limit}"),
            Self::MaxTimeLag(limit) => write!(f, "max-time-lag={}", show_duration(*limit)),
            Self::State(states) => {
                let names: Vec<_> = states.iter().map(|state| state.name()).collect();
                write!(f, "state={}", names.join(","))
            }
            Self::Inactive => f.write_str("inactive"),
            Self::MinMembers(least) => write!(f, "min-members={least}"),
        }
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lag {
                lag,
                partition,
                caveat,
            } => {
                write!(f, "{lag}{}", on_partition(partition.as_ref()))?;
                match caveat {
                    Some(LagCaveat::OpenTransaction(tp)) => {
                        write!(f, " (a transaction is open on {tp})")
                    }
                    Some(LagCaveat::MarkersCounted(tp, error)) => {
                        write!(f, " (counting any transaction markers on {tp}: {error})")
                    }
                    None => Ok(()),
                }
            }
            Self::TimeLag { age, partition } => {
                write!(f, "{}{}", show_age(*age), on_partition(partition.as_ref()))
            }
            Self::NoStartOffset => f.write_str("not judged: the share group has no start offset"),
            Self::State(state) => write!(f, "{state}"),
            Self::Rebalanced(state) => {
                write!(f, "{state}, but it rebalanced since the previous reading")
            }
            Self::Members(count) => write!(f, "{count}"),
            Self::Inactive(state) => write!(f, "{state}, no members"),
            Self::Active(Activity::Joined { state, members }) if members.is_empty() => {
                write!(f, "{state}")
            }
            Self::Active(Activity::Joined { state, members }) => {
                let count = counted(members.len(), "member");
                write!(f, "{state} with {count}: {}", first_few(members))
            }
            Self::Active(Activity::Committing(partitions)) => write!(
                f,
                "a consumer with manual assignment is committing on {}",
                first_few(partitions)
            ),
            Self::Unknown(why) => write!(f, "unknown: {why}"),
        }
    }
}

fn on_partition(partition: Option<&TopicPartition>) -> String {
    partition.map(|tp| format!(" on {tp}")).unwrap_or_default()
}

impl fmt::Display for WhyUnknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(error) => f.write_str(error),
            Self::Undescribed(error) => write!(f, "the group cannot be described: {error}"),
            Self::NoState => f.write_str("the broker did not give the group's state"),
            Self::NoPartitions => f.write_str("the group has no commits or assignments"),
            Self::NotOnTopic(topic) => {
                write!(
                    f,
                    "the group has no commit or assignment on topic '{topic}'"
                )
            }
            Self::Partitions(partitions) => {
                let reasons = partitions.iter().map(|(tp, status)| match status {
                    Status::Ok | Status::NoCommit => {
                        format!("{tp} holds records but has no commit")
                    }
                    Status::Expired => format!("the commit on {tp} is below the log start"),
                    Status::Ahead => format!("the commit on {tp} is ahead of the log end"),
                    Status::Unavailable(error) => format!("{tp} is unavailable ({error})"),
                });
                f.write_str(&first_few(reasons))
            }
            Self::NoTimeLag(tp, why) => write!(f, "{tp}: {why}"),
        }
    }
}

pub fn watching_commits(settle: Duration) -> Note {
    Note::Info(format!(
        "Watching commits for {}: consumers with manual assignment do not join their group.",
        show_duration(settle)
    ))
}

/// Says what a wait is waiting for, seldom enough for a CI log.
#[derive(Default)]
pub struct Waiting {
    last_said: Option<(Instant, String)>,
}

impl Waiting {
    const PAUSE: Duration = Duration::from_secs(5);

    pub fn note(&mut self, judgements: &[Judgement]) -> Option<Note> {
        let mut unmet = Vec::new();
        for judgement in judgements {
            for verdict in judgement.verdicts.iter().filter(|verdict| !verdict.met) {
                let condition = format!("{} (now {})", verdict.condition, verdict.seen);
                unmet.push(match &judgement.group {
                    Some(group) => format!("'{group}' to meet {condition}"),
                    None => condition,
                });
            }
        }
        self.say(format!("Waiting for {}.", first_few(unmet)))
    }

    pub fn holding_note(&mut self, length: Duration) -> Option<Note> {
        self.say(format!(
            "The conditions hold, and must go on holding for {}.",
            show_duration(length)
        ))
    }

    fn say(&mut self, line: String) -> Option<Note> {
        if let Some((when, said)) = &self.last_said
            && (*said == line || when.elapsed() < Self::PAUSE)
        {
            return None;
        }
        self.last_said = Some((Instant::now(), line.clone()));
        Some(Note::Info(line))
    }
}
