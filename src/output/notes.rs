//! What a reader of the data should also know.

use std::collections::BTreeMap;
use std::fmt;

use crate::model::cluster::names::{counted, first_few};
use crate::model::group::error::{GroupError, GroupErrorKind, ListingGap};
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::group::{Group, State};
use crate::model::lag::{LagRow, Status};

/// A broker that is down can fail thousands of groups, and the first errors should stay on screen.
pub const FAILURES_SHOWN: usize = 20;
const REFUSALS_SHOWN: usize = 5;

/// One line on stderr.
#[derive(Clone)]
pub enum Note {
    /// It has no prefix, so its text is a whole sentence.
    Info(String),
    Warning(String),
    Error(String),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Info(text) => f.write_str(text),
            Self::Warning(text) => write!(f, "Warning: {text}"),
            Self::Error(text) => write!(f, "Error: {text}"),
        }
    }
}

/// Moves many active groups from the failures to one line, so that they do not push other errors
/// off the screen. A few that stopped a change stay, since their errors name the members to stop.
pub fn take_active_groups(failures: &mut Vec<GroupError>, were_skipped: bool) -> Option<Note> {
    let is_active = |failure: &GroupError| matches!(failure.kind, GroupErrorKind::Active(_));
    let count = failures.iter().filter(|failure| is_active(failure)).count();
    let most_shown = if were_skipped { 1 } else { REFUSALS_SHOWN };
    if count <= most_shown {
        return None;
    }
    let active: Vec<_> = failures
        .extract_if(.., |failure| is_active(failure))
        .collect();
    let names = first_few(active.iter().map(|failure| &failure.group));
    Some(if were_skipped {
        Note::Warning(format!("skipped {count} active groups: {names}"))
    } else {
        Note::Error(format!(
            "{count} groups are active: {names}; stop their consumers first"
        ))
    })
}

pub fn of_failures(failures: &[GroupError], gaps: &[ListingGap]) -> Vec<Note> {
    of_failures_worded(failures, gaps, ToString::to_string)
}

/// This is for a command that has advice of its own on some errors.
pub fn of_failures_worded(
    failures: &[GroupError],
    gaps: &[ListingGap],
    word: impl Fn(&GroupError) -> String,
) -> Vec<Note> {
    let mut errors: Vec<_> = failures.iter().take(FAILURES_SHOWN).map(word).collect();
    if failures.len() > FAILURES_SHOWN {
        errors.push(format!(
            "{} failed in all; -o json has each one's error",
            counted(failures.len(), "group")
        ));
    }
    errors
        .into_iter()
        .chain(gaps.iter().map(ToString::to_string))
        .map(Note::Error)
        .collect()
}

/// Returns every warning and error that concerns these rows of the snapshot.
pub fn of_snapshot(snapshot: &Snapshot, shown: &[GroupLag]) -> Vec<Note> {
    [
        Vec::from_iter(of_share_groups(shown)),
        of_statuses(shown, |_| true),
        of_undescribed(snapshot),
        of_failures(&snapshot.failures, &snapshot.gaps),
    ]
    .concat()
}

/// Says how the numbers of a share group differ from what their columns usually mean.
pub fn of_share_groups(shown: &[GroupLag]) -> Option<Note> {
    let shares = shown.iter().filter(|lag| lag.group.is_share());
    let names = first_few(shares.map(|lag| format!("'{}'", lag.group.id)));
    if names.is_empty() {
        return None;
    }
    Some(Note::Info(format!(
        "In a share group ({names}), no partition has one owner, and records after the start offset may \
         be acknowledged already. Only the lag leaves those out."
    )))
}

pub fn of_undescribed(snapshot: &Snapshot) -> Vec<Note> {
    let mut warnings = Vec::new();
    for group in &snapshot.groups {
        if let Some(error) = group.undescribed {
            let failure = GroupError {
                group: group.id.clone(),
                kind: GroupErrorKind::Unreadable(error),
            };
            warnings.push(Note::Warning(format!(
                "{failure}; its members are not shown"
            )));
        }
        let odd_members = first_few(
            group
                .members
                .iter()
                .filter(|member| member.has_unreadable_assignment),
        );
        if !odd_members.is_empty() {
            warnings.push(Note::Warning(format!(
                "group '{}' has partitions whose owners are not shown, because the assignment of \
                 {odd_members} is not in the consumer protocol's format",
                group.id
            )));
        }
    }
    warnings
}

/// Explains why partitions have no owner.
pub fn of_states(snapshot: &Snapshot) -> Vec<Note> {
    let about = |one: &str, many: &str, wanted: fn(&&Group) -> bool| {
        let names: Vec<_> = snapshot
            .groups
            .iter()
            .filter(wanted)
            .map(|group| &group.id)
            .collect();
        match names[..] {
            [] => None,
            [name] => Some(format!("Consumer group '{name}' {one}.")),
            _ => Some(format!(
                "{} consumer groups {many}: {}.",
                names.len(),
                first_few(names)
            )),
        }
    };
    let empty = about("has no active members", "have no active members", |group| {
        group.state.is_memberless()
    });
    let rebalancing = about("is rebalancing", "are rebalancing", |group| {
        group.state.is_rebalancing()
    });
    let not_ready = about(
        "is not ready (a topic of its topology is missing or wrongly partitioned)",
        "are not ready (topics of their topologies are missing or wrongly partitioned)",
        |group| group.state == State::NotReady,
    );
    empty
        .map(Note::Info)
        .into_iter()
        .chain(rebalancing.map(Note::Warning))
        .chain(not_ready.map(Note::Warning))
        .collect()
}

/// Returns one note for each wanted kind of row that is not `ok`.
pub fn of_statuses(shown: &[GroupLag], wanted: fn(Status) -> bool) -> Vec<Note> {
    let mut by_status = BTreeMap::<_, Vec<_>>::new();
    for lag in shown {
        for row in lag
            .rows
            .iter()
            .filter(|row| row.status() != Status::Ok && wanted(row.status()))
        {
            by_status
                .entry(row.status())
                .or_default()
                .push((lag.group, row));
        }
    }
    let note = |(status, rows): (Status, Vec<(&Group, &LagRow)>)| {
        let count = counted(rows.len(), "partition");
        let places = first_few(rows.iter().map(|(group, row)| {
            fmt::from_fn(move |f| {
                if shown.len() > 1 {
                    write!(f, "{} of '{}'", row.tp, group.id)
                } else {
                    write!(f, "{}", row.tp)
                }
            })
        }));
        match status {
            Status::Ok | Status::NoCommit => Note::Info(format!(
                "No commit on {count}, so the lag there is unknown: {places}."
            )),
            Status::Expired => {
                let lost: i64 = rows.iter().filter_map(|(_, row)| row.lost()).sum();
                let readable = rows.iter().filter_map(|(_, row)| row.lag()).sum::<i64>() - lost;
                Note::Warning(format!(
                    "the commit is below the log start on {count}, with {} deleted unread and {readable} still readable: {places}",
                    counted(lost, "offset")
                ))
            }
            Status::Ahead => Note::Warning(format!(
                "the commit is ahead of the log end on {count}, left out of totals: {places}"
            )),
            Status::Unavailable(error) => {
                Note::Warning(format!("lag is unavailable on {count} ({error}): {places}"))
            }
        }
    };
    by_status.into_iter().map(note).collect()
}
