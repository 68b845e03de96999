//! The rules, on a simulated group `g` that reads topic `t` for a window of ten seconds.

mod capacity;
mod membership;
mod stalls;
mod storage;

use super::*;
use crate::model::cluster::names::Offset;
use crate::model::group::snapshot::Snapshot;
use crate::model::group::{CommittedOffset, State};
use crate::model::history::decode::{Committed, CoordinatorRecord, Generation};
use crate::model::history::{Coverage, Recorder};
use crate::model::lag::backlog::{NextRecord, Position};
use crate::model::record::RecordMetadata;
use crate::model::testing::{ago, group, logs, member, member_metadata, tp};
use crate::output::diagnosis::word;

/// Every commit is at this offset when the window begins.
const START: i64 = 100_000_000;
const NOTHING: [&str; 0] = [];

#[derive(Clone, Copy)]
struct Part {
    owner: Option<usize>,
    lag: i64,
    /// This and `consumed` are in offsets a second.
    produced: i64,
    consumed: i64,
    /// This and `phase` are in milliseconds.
    commit_every: i64,
    phase: i64,
    /// The age of the next unread record at the end of the window, in seconds.
    age: i64,
}

const KEEPING_UP: Part = Part {
    owner: Some(0),
    lag: 0,
    produced: 100,
    consumed: 100,
    commit_every: 1000,
    phase: 0,
    age: 1,
};

impl Part {
    /// It consumes at this rate, and is so many seconds behind when the window begins.
    fn behind(seconds: i64, consumed: i64) -> Self {
        Self {
            lag: seconds * KEEPING_UP.produced,
            consumed,
            age: seconds,
            ..KEEPING_UP
        }
    }

    fn stuck_for(seconds: i64) -> Self {
        Self {
            age: seconds,
            ..Self::behind(seconds - 10, 0)
        }
    }

    fn owned_by(self, owner: usize) -> Self {
        Self {
            owner: Some(owner),
            ..self
        }
    }

    fn unowned(self) -> Self {
        Self {
            owner: None,
            ..self
        }
    }

    fn committing_every(self, seconds: i64) -> Self {
        Self {
            commit_every: seconds * 1000,
            ..self
        }
    }

    fn snapshot(parts: &[Self], members: usize, time: i64) -> Snapshot {
        let mut group = group(&[]);
        if members > 0 {
            group.state = State::Stable;
        }
        group.members = (0..members)
            .map(|number| member(&format!("m{number}"), &[]))
            .collect();
        let mut ranges = Vec::new();
        for (partition, part) in (0..).zip(parts) {
            let last_commit = time - (time + part.phase) % part.commit_every;
            let offset = Offset(START + last_commit * part.consumed / 1000);
            group
                .commits
                .insert(tp("t", partition), CommittedOffset::bare(offset));
            if let Some(owner) = part.owner {
                group.members[owner].assignment.push(tp("t", partition));
            }
            ranges.push(0..START + part.lag + time * part.produced / 1000);
        }
        Snapshot {
            groups: vec![group],
            logs: logs(&[("t", &ranges)]),
            ..Snapshot::default()
        }
    }
}

fn observe(members: usize, parts: &[Part]) -> Observation {
    observe_with(members, parts, |_, _| {})
}

fn observe_group(members: usize, parts: &[Part], edit: impl Fn(&mut Group)) -> Observation {
    observe_with(members, parts, |_, snapshot| edit(&mut snapshot.groups[0]))
}

/// `edit` changes the sample that is taken so many milliseconds into the window.
fn observe_with(members: usize, parts: &[Part], edit: impl Fn(i64, &mut Snapshot)) -> Observation {
    let sample = |time| {
        let mut snapshot = Part::snapshot(parts, members, time);
        edit(time, &mut snapshot);
        snapshot
    };
    let mut window = Window::new(sample(0));
    for time in (400..=10_000).step_by(400) {
        window.push(Duration::from_millis(time as u64), sample(time));
    }
    let mut observation = Observation::new(window);
    observation.backlog.read_at = ago(0);
    for (row, part) in observation.window.latest().lag()[0].rows.iter().zip(parts) {
        let position = Position::of(row).unwrap();
        let next = NextRecord::Record(RecordMetadata {
            offset: position.offset,
            time: Some(ago(part.age)),
        });
        observation.backlog.first.insert(position, next);
        let traffic = Ok(part.produced * 3600);
        observation.traffic.insert(row.tp.clone(), traffic);
    }
    observation
}

/// A record of the offsets topic, and how many seconds ago it was written.
type Entry = (i64, CoordinatorRecord);

impl Observation {
    fn remembering(mut self, entries: impl IntoIterator<Item = Entry>) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by_key(|&(age, _)| Reverse(age));
        let mut recorder = Recorder::new(ago(3600));
        for (age, entry) in entries {
            recorder.record(ago(age), Ok(entry));
        }
        let history = recorder.finish(Coverage::default());
        self.histories.insert("g".into(), Ok(history));
        self
    }

    fn with_next_record(mut self, change: impl Fn(RecordMetadata) -> NextRecord) -> Self {
        for next_record in self.backlog.first.values_mut() {
            if let NextRecord::Record(metadata) = *next_record {
                *next_record = change(metadata);
            }
        }
        self
    }

    fn found(&self) -> Vec<String> {
        let findings = self.diagnoses().remove(0).findings;
        let name =
            |finding: &Finding| format!("{} {}", finding.severity.name(), finding.code.name());
        findings.iter().map(name).collect()
    }

    fn summary(&self) -> String {
        let diagnosis = self.diagnoses().remove(0);
        word(&diagnosis.findings[0], diagnosis.lag.group).summary
    }

    /// Checks the first finding's evidence, advice and command for a text.
    #[track_caller]
    fn says(&self, text: &str) {
        let diagnosis = self.diagnoses().remove(0);
        let first = word(&diagnosis.findings[0], diagnosis.lag.group);
        let said = format!(
            "{} {} {}",
            first.evidence,
            first.advice,
            first.command.join(" ")
        );
        assert!(said.contains(text), "expected {text:?} in {said:?}");
    }
}

fn commit(age: i64, partition: i32, offset: i64) -> Entry {
    let committed = Committed {
        offset: Offset(offset),
        has_leader_epoch: true,
    };
    (
        age,
        CoordinatorRecord::OffsetCommit(tp("t", partition), Some(committed)),
    )
}

/// Five commits that each advance by 100 offsets, of which the last was `age` seconds ago.
fn commits(partition: i32, every: i64, age: i64) -> Vec<Entry> {
    let earlier = |steps: i64| commit(age + steps * every, partition, START - steps * 100);
    (0..5).map(earlier).collect()
}

/// Each generation has its age in seconds, and the ids of its members separated by spaces.
fn generations(memberships: &[(i64, &str)]) -> Vec<Entry> {
    let entry = |(number, &(age, ids)): (i32, &(i64, &str))| {
        let mut members: Vec<_> = ids.split_whitespace().map(member_metadata).collect();
        for member in &mut members {
            member.max_poll_interval = Some(Duration::from_mins(5));
        }
        let generation = Generation { number, members };
        (age, CoordinatorRecord::Generation(Some(generation)))
    };
    (1..).zip(memberships).map(entry).collect()
}
