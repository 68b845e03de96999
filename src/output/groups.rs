//! `list` and `state`: one row for each group.

use jiff::Timestamp;
use serde::Serialize;

use super::json::{self, Seconds};
use super::lag::{time_lag_warnings, total_line};
use super::notes::{self, Note};
use super::table::{Table, push};
use super::total;
use super::ui::Report;
use crate::model::cluster::names::{Broker, GroupId};
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::group::{Group, GroupType, State};
use crate::model::history::idle::IdleGroups;
use crate::model::lag::backlog::Backlog;
use crate::model::lag::order::TimeLag;
use crate::model::time::show_instant;

#[derive(Serialize)]
struct OutlineJson<'a, T> {
    group: &'a GroupId,
    r#type: Option<GroupType>,
    state: State,
    simple: bool,
    #[serde(flatten)]
    more: T,
}

impl<'a, T> OutlineJson<'a, T> {
    fn of(group: &'a Group, more: T) -> Self {
        Self {
            group: &group.id,
            r#type: group.group_type,
            state: group.state,
            simple: group.simple,
            more,
        }
    }
}

pub struct ListReport<'a> {
    pub snapshot: &'a Snapshot,
    /// With `--lag`, this holds every group in the order to show.
    pub lag: Option<&'a [GroupLag<'a>]>,
    /// It is read only for `--time-lag`.
    pub backlog: Option<&'a Backlog>,
    /// With `--idle`, this holds when each group was last active.
    pub idle: Option<&'a IdleGroups>,
    pub to_person: bool,
}

impl ListReport<'_> {
    fn rows(&self) -> Vec<(&Group, Option<&GroupLag<'_>>)> {
        match self.lag {
            Some(groups) => groups.iter().map(|lag| (lag.group, Some(lag))).collect(),
            None => self
                .snapshot
                .groups
                .iter()
                .map(|group| (group, None))
                .collect(),
        }
    }
}

impl Report for ListReport<'_> {
    fn table(&self) -> Table {
        let mut table = Table::new(&["GROUP", "TYPE", "STATE"])
            .and_if(self.lag.is_some(), &["#MEMBERS", "LAG"])
            .and_if(self.backlog.is_some(), &["TIME-LAG"])
            .and_if(self.idle.is_some(), &["LAST-ACTIVE"]);
        for (group, lag) in self.rows() {
            push!(table; &group.id, group.group_type.map(GroupType::name), group.state);
            if let Some(lag) = lag {
                let total = lag.total();
                push!(table; group.member_count(), total::cell(total.lag, &total, self.to_person));
                if let Some(backlog) = self.backlog {
                    push!(table; total::time_lag_cell(TimeLag::of(&lag.rows, backlog), self.to_person));
                }
            }
            if let Some(idle) = self.idle {
                push!(table; idle.last_active(&group.id).map(show_instant));
            }
        }
        table
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct LagJson {
            member_count: Option<usize>,
            lag: Option<i64>,
            complete: bool,
            /// The key is absent without `--time-lag`, and null if the time lag is unknown.
            #[serde(skip_serializing_if = "Option::is_none")]
            time_lag_seconds: Option<Option<Seconds>>,
        }
        #[derive(Serialize)]
        struct ListedJson {
            #[serde(flatten)]
            lag: Option<LagJson>,
            #[serde(skip_serializing_if = "Option::is_none")]
            last_active: Option<Timestamp>,
        }
        let groups = self.rows().into_iter().map(|(group, lag)| {
            let of = |lag: &GroupLag| LagJson {
                member_count: group.member_count(),
                lag: lag.total().lag,
                complete: lag.is_complete(),
                time_lag_seconds: self
                    .backlog
                    .map(|backlog| backlog.greatest(&lag.rows).map(Seconds)),
            };
            let listed = ListedJson {
                lag: lag.map(of),
                last_active: self.idle.and_then(|idle| idle.last_active(&group.id)),
            };
            OutlineJson::of(group, listed)
        });
        json::groups(groups, &self.snapshot.failures, &self.snapshot.gaps)
    }

    fn notes(&self) -> Vec<Note> {
        if self.snapshot.is_empty() && self.idle.is_some() {
            return vec![Note::Info("No group has been idle for that long.".into())];
        }
        if self.snapshot.is_empty() {
            return vec![Note::Info("No consumer groups found.".into())];
        }
        let lag = self.lag.unwrap_or_default();
        [
            time_lag_warnings(self.backlog, lag),
            notes::of_snapshot(self.snapshot, lag),
        ]
        .concat()
    }

    fn total(&self) -> Option<String> {
        self.lag.map(total_line)
    }
}

pub struct StateReport<'a> {
    pub snapshot: &'a Snapshot,
    pub verbose: bool,
}

impl Report for StateReport<'_> {
    fn table(&self) -> Table {
        let mut table = Table::new(&[
            "GROUP",
            "COORDINATOR",
            "COORDINATOR-ID",
            "TYPE",
            "ASSIGNOR",
            "STATE",
            "#MEMBERS",
        ])
        .and_if(self.verbose, &["GROUP-EPOCH", "TARGET-ASSIGNMENT-EPOCH"]);
        for group in &self.snapshot.groups {
            let coordinator = group.coordinator.as_ref();
            push!(table; &group.id, coordinator.map(Broker::address), coordinator.map(|broker| broker.id.0));
            push!(table; group.group_type.map(GroupType::name), group.assignor.as_ref(), group.state, group.member_count());
            if self.verbose {
                push!(table; group.epochs.map(|epochs| epochs.group), group.epochs.map(|epochs| epochs.target_assignment));
            }
        }
        table
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct StateJson<'a> {
            coordinator: &'a Option<Broker>,
            assignor: &'a Option<String>,
            member_count: Option<usize>,
            group_epoch: Option<i32>,
            target_assignment_epoch: Option<i32>,
        }
        let groups = self.snapshot.groups.iter().map(|group| {
            let state = StateJson {
                coordinator: &group.coordinator,
                assignor: &group.assignor,
                member_count: group.member_count(),
                group_epoch: group.epochs.map(|epochs| epochs.group),
                target_assignment_epoch: group.epochs.map(|epochs| epochs.target_assignment),
            };
            OutlineJson::of(group, state)
        });
        json::groups(groups, &self.snapshot.failures, &self.snapshot.gaps)
    }

    fn notes(&self) -> Vec<Note> {
        notes::of_snapshot(self.snapshot, &[])
    }
}
