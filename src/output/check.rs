//! `check`: one row for each group and condition.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::json::Seconds;
use super::notes::Note;
use super::table::{Cell, Table, Tone, push};
use super::ui::Report;
use crate::model::check::{Judgement, Value, Verdict};
use crate::model::cluster::names::{GroupId, first_few};
use crate::model::group::State;
use crate::model::time::{show_age, show_duration};

pub struct CheckReport<'a> {
    pub judgements: &'a [Judgement],
    pub waited: Option<Duration>,
}

impl CheckReport<'_> {
    pub fn is_met(&self) -> bool {
        self.judgements.iter().all(Judgement::is_met)
    }
}

impl Report for CheckReport<'_> {
    fn table(&self) -> Table {
        let mut table = Table::new(&["GROUP", "CONDITION", "RESULT", "SEEN"]);
        for Judgement { group, verdicts } in self.judgements {
            for Verdict {
                condition,
                met,
                seen,
                ..
            } in verdicts
            {
                let result = if *met {
                    Cell::from("ok").toned(Tone::Good)
                } else {
                    Cell::from("FAILED").toned(Tone::Bad)
                };
                push!(table; group.as_ref(), condition.to_string(), result, seen);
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
            conditions: Vec<VerdictJson<'a>>,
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
        match self.waited {
            Some(waited) if !self.is_met() => {
                vec![Note::Error(format!(
                    "gave up waiting after {}",
                    show_age(waited)
                ))]
            }
            _ => Vec::new(),
        }
    }
}

#[derive(Serialize)]
struct VerdictJson<'a> {
    condition: String,
    met: bool,
    value: Option<ValueJson>,
    seen: &'a str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ValueJson {
    Count(i64),
    Age(Seconds),
    State(State),
}

impl<'a> VerdictJson<'a> {
    fn of(verdict: &'a Verdict) -> Self {
        let value = verdict.value.map(|value| match value {
            Value::Count(count) => ValueJson::Count(count),
            Value::Age(age) => ValueJson::Age(Seconds(age)),
            Value::State(state) => ValueJson::State(state),
        });
        Self {
            condition: verdict.condition.to_string(),
            met: verdict.met,
            value,
            seen: &verdict.seen,
        }
    }
}

pub fn watching_commits(settle: Duration) -> Note {
    Note::Info(format!(
        "Watching commits for {}: consumers that assign partitions by hand do not join their group.",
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
        let line = format!("Waiting for {}.", first_few(unmet));
        if let Some((when, said)) = &self.last_said
            && (*said == line || when.elapsed() < Self::PAUSE)
        {
            return None;
        }
        self.last_said = Some((Instant::now(), line.clone()));
        Some(Note::Info(line))
    }
}
