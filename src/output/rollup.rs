//! `describe --by`: lag summed by group, topic or member.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::json::{self, Seconds};
use super::lag::{SummaryJson, time_lag_warnings, total_line};
use super::notes::{self, Note};
use super::table::{Table, Tone, push};
use super::total;
use super::ui::Report;
use crate::model::cluster::names::Topic;
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::lag::backlog::Backlog;
use crate::model::lag::order::{Order, Rank, TimeLag};
use crate::model::lag::{LagRow, Total, by_owner};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Unit {
    Group,
    Topic,
    Member,
}

pub struct RollupReport<'a> {
    pub snapshot: &'a Snapshot,
    pub groups: &'a [GroupLag<'a>],
    /// It is set with `--time-lag`.
    pub backlog: Option<&'a Backlog>,
    pub unit: Unit,
    pub order: Order,
    pub to_person: bool,
}

#[derive(Serialize)]
struct Sum<'a> {
    #[serde(flatten)]
    key: Key<'a>,
    #[serde(flatten)]
    total: Total,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_lag_seconds: Option<Option<Seconds>>,
    #[serde(skip)]
    time_lag: Option<TimeLag>,
    #[serde(skip)]
    sort_key: Reverse<Rank>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Key<'a> {
    Group {},
    Topic {
        topic: &'a Topic,
    },
    /// The fields are all `None` for the partitions that nobody owns.
    Member {
        consumer_id: Option<&'a str>,
        host: Option<&'a str>,
        client_id: Option<&'a str>,
    },
}

impl RollupReport<'_> {
    fn sums<'a>(&self, lag: &'a GroupLag) -> Vec<Sum<'a>> {
        let sum = |key, rows: Vec<&LagRow>| {
            let rows = rows.iter().copied();
            let time_lag = self
                .backlog
                .map(|backlog| TimeLag::of(rows.clone(), backlog));
            Sum {
                key,
                total: Total::of(rows.clone()),
                time_lag_seconds: time_lag.map(|time_lag| time_lag.exact().map(Seconds)),
                time_lag,
                sort_key: self.order.key(rows, self.backlog),
            }
        };
        let mut sums: Vec<_> = match self.unit {
            Unit::Group => vec![sum(Key::Group {}, lag.rows.iter().collect())],
            Unit::Topic => {
                let mut by_topic = BTreeMap::<_, Vec<_>>::new();
                for row in &lag.rows {
                    by_topic.entry(&row.tp.topic).or_default().push(row);
                }
                by_topic
                    .into_iter()
                    .map(|(topic, rows)| sum(Key::Topic { topic }, rows))
                    .collect()
            }
            Unit::Member => {
                let mut owned = by_owner(&lag.rows);
                let mut owners: Vec<_> = lag.group.members.iter().map(Some).collect();
                if owned.contains_key(&None) {
                    owners.push(None);
                }
                let mut sums = Vec::new();
                for owner in owners {
                    let consumer_id = owner.map(|owner| owner.id.as_str());
                    let key = Key::Member {
                        consumer_id,
                        host: owner.map(|owner| owner.host.as_str()),
                        client_id: owner.map(|owner| owner.client_id.as_str()),
                    };
                    sums.push(sum(key, owned.remove(&consumer_id).unwrap_or_default()));
                }
                sums
            }
        };
        sums.sort_by_key(|sum| sum.sort_key);
        sums
    }
}

impl Report for RollupReport<'_> {
    fn table(&self) -> Table {
        let mut table = Table::new(&["GROUP"])
            .and_if(self.unit == Unit::Topic, &["TOPIC"])
            .and_if(
                self.unit == Unit::Member,
                &["CONSUMER-ID", "HOST", "CLIENT-ID"],
            )
            .and_if(true, &["#PARTITIONS", "#UNCOUNTED", "MAX-LAG", "LAG"])
            .and_if(self.backlog.is_some(), &["TIME-LAG"]);
        let mut rows: Vec<_> = self
            .groups
            .iter()
            .flat_map(|lag| self.sums(lag).into_iter().map(|sum| (&lag.group.id, sum)))
            .collect();
        rows.sort_by_key(|(_, sum)| sum.sort_key);
        for (group, sum) in rows {
            let total = sum.total;
            push!(table; group);
            match sum.key {
                Key::Group {} => {}
                Key::Topic { topic } => push!(table; topic),
                Key::Member {
                    consumer_id,
                    host,
                    client_id,
                } => push!(table; consumer_id, host, client_id),
            }
            push!(table; total.partition_count, total.uncounted, total::cell(total.max_lag, &total, self.to_person).toned(Tone::Plain));
            push!(table; total::cell(total.lag, &total, self.to_person));
            if let Some(time_lag) = sum.time_lag {
                push!(table; total::time_lag_cell(time_lag, self.to_person));
            }
        }
        table
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct GroupJson<'a> {
            #[serde(flatten)]
            summary: SummaryJson<'a>,
            #[serde(flatten)]
            parts: Parts<'a>,
        }
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Parts<'a> {
            Whole {
                partition_count: usize,
                max_lag: Option<i64>,
                uncounted: usize,
            },
            Topics {
                topics: Vec<Sum<'a>>,
            },
            Members {
                members: Vec<Sum<'a>>,
            },
        }
        let groups = self.groups.iter().map(|lag| {
            let Total {
                partition_count,
                max_lag,
                uncounted,
                ..
            } = lag.total();
            let parts = match self.unit {
                Unit::Group => Parts::Whole {
                    partition_count,
                    max_lag,
                    uncounted,
                },
                Unit::Topic => Parts::Topics {
                    topics: self.sums(lag),
                },
                Unit::Member => Parts::Members {
                    members: self.sums(lag),
                },
            };
            GroupJson {
                summary: SummaryJson::of(lag).timed(self.backlog, lag),
                parts,
            }
        });
        json::groups(groups, &self.snapshot.failures, &self.snapshot.gaps)
    }

    fn notes(&self) -> Vec<Note> {
        [
            notes::of_states(self.snapshot),
            time_lag_warnings(self.backlog, self.groups),
            notes::of_snapshot(self.snapshot, self.groups),
        ]
        .concat()
    }

    fn total(&self) -> Option<String> {
        Some(total_line(self.groups))
    }
}
