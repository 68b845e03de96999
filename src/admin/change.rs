//! The one pipeline for every change: read, plan, guard, journal, write, read back.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::guard::{self, Candidate, Earlier, Verdict};
use super::resolved::{Goal, GroupQuery, ResolvedGroups};
use super::{Admin, Journal};
use crate::kafka::Deadline;
use crate::model::change::journal::{Entry, EntryId, FORMAT_VERSION, GroupRecord};
use crate::model::change::outcome::{ChangeReport, Ending};
use crate::model::change::plan::{Plan, Remark};
use crate::model::change::reset::{OffsetsAtTime, Target};
use crate::model::change::{Change, Planner};
use crate::model::cluster::logs::Logs;
use crate::model::cluster::names::Cluster;
use crate::model::exit::Exit;
use crate::model::group::error::{Activity, GroupError, GroupErrorKind, ListingGap};
use crate::model::group::selection::{KindFilter, Selection, TopicFilter};
use crate::model::time::show_duration;

pub struct ChangeRequest {
    pub change: Change,
    pub selection: Selection,
    pub filter: TopicFilter,
    pub mode: Mode,
    /// Whether a missing group may be made.
    pub create: bool,
    /// Whether an offset beyond the log end means the log end, instead of a typo.
    pub clamp: bool,
    pub skip_active: bool,
    /// How long to watch simple groups for commits.
    pub settle: Duration,
    pub backup: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Preview,
    Execute,
    /// Only the plan is wanted, as a copy of the offsets, so an active group is no obstacle.
    Copy,
}

struct Draft {
    candidates: Vec<Candidate>,
    failures: Vec<GroupError>,
    gaps: Vec<ListingGap>,
}

impl Admin {
    /// An error means that nothing was written.
    pub fn change(&mut self, request: &ChangeRequest) -> Result<ChangeReport> {
        let mut draft = self.draft(request)?;
        let cluster = self.cluster()?;
        let (mut watched, mut earlier) = (None, None);
        let stops_anyway = !request.skip_active
            && draft
                .candidates
                .iter()
                .any(|each| Activity::joined(&each.group).is_some());
        if !stops_anyway && draft.candidates.iter().any(Candidate::needs_watching) {
            watched = Some(request.settle);
            if !request.settle.is_zero() {
                self.wait(request.settle);
                // The logs have moved on too, so the plan is made afresh.
                earlier = Some(Earlier::of(
                    std::mem::replace(&mut draft, self.draft(request)?).candidates,
                ));
            }
        }

        let Verdict {
            cleared,
            withheld,
            failures,
        } = guard::judge(draft.candidates, earlier.as_ref());
        let mut report = ChangeReport {
            cluster,
            ending: Ending::Previewed,
            plans: Vec::new(),
            failures: [draft.failures, failures].concat(),
            gaps: draft.gaps,
            watched,
            undo_id: None,
        };
        report.failures.sort_by(|a, b| a.group.cmp(&b.group));
        let refused = !request.skip_active && report.active().next().is_some();
        match request.mode {
            Mode::Copy => {
                let copied: BTreeSet<_> = withheld.iter().map(|plan| &plan.group).collect();
                report
                    .failures
                    .retain(|failure| !copied.contains(&failure.group));
                report.ending = Ending::Copied;
                report.plans = [cleared.into_plans(), withheld].concat();
            }
            _ if refused => {
                report.ending = Ending::Refused {
                    idle_groups: cleared.plans().len(),
                };
                // After --execute, a table of new offsets would look like success.
                if request.mode == Mode::Preview {
                    report.plans = [cleared.into_plans(), withheld].concat();
                }
            }
            Mode::Preview => report.plans = cleared.into_plans(),
            Mode::Execute => {
                if cleared.plans().iter().any(Plan::changes_anything) {
                    self.progress
                        .announce(&format!("Changing {}.", report.cluster));
                }
                if request.backup {
                    report.undo_id = back_up(&request.change, &report.cluster, cleared.plans())?;
                }
                (report.ending, report.plans) = self.apply(cleared)?;
            }
        }
        report.plans.sort_by(|a, b| a.group.cmp(&b.group));
        Ok(report)
    }

    fn draft(&mut self, request: &ChangeRequest) -> Result<Draft> {
        let ChangeRequest {
            change,
            selection,
            filter,
            ..
        } = request;
        let deadline = self.deadline();
        let client = self.client(deadline)?;
        let kinds = &KindFilter::default();
        let goal = Goal::Change {
            create: request.create,
        };
        let wanted = GroupQuery {
            selection,
            kinds,
            describe: |_| true,
            goal,
        };
        let mut resolved = ResolvedGroups::read(client, &wanted, deadline)?;

        let planner = Planner {
            change,
            filter,
            groups_were_named: selection.is_named(),
        };
        let names = resolved
            .groups
            .iter()
            .flat_map(|group| planner.topics(group))
            .chain(filter.topics().cloned());
        let mut logs = Logs {
            topics: resolved.topics(client, names.collect(), deadline),
            ..Logs::default()
        };
        client.reachable()?;
        resolved.check_filter(filter, selection, &logs.topics)?;

        let mut at_time = OffsetsAtTime::new();
        if planner.needs_log_ranges() {
            let scopes = resolved
                .groups
                .iter()
                .filter_map(|group| planner.scope(group, &logs.topics).ok());
            let partitions = Vec::from_iter(scopes.flatten().collect::<BTreeSet<_>>());
            logs.ranges = client.log_ranges(&mut logs.topics, partitions.clone(), deadline);
            // After the log ends, so that falling back to one cannot skip a record that came between.
            if let Change::Reset(Target::Time(time)) = change {
                at_time = client.offsets_at(*time, &mut logs.topics, partitions, deadline);
            }
            client.reachable()?;
        }

        let mut candidates = Vec::new();
        for group in resolved.groups {
            let plan = planner.plan(&group, &logs, &at_time);
            match &plan {
                Err(GroupErrorKind::NothingInScope) if !selection.is_named() => continue,
                Ok(plan) if !request.clamp && Activity::joined(&group).is_none() => {
                    refuse_overshoot(plan)?
                }
                _ => {}
            }
            candidates.push(Candidate { group, plan });
        }
        Ok(Draft {
            candidates,
            failures: resolved.failures,
            gaps: resolved.gaps,
        })
    }

    fn wait(&self, settle: Duration) {
        let task = format!(
            "Watching {} for consumers that assign partitions by hand",
            show_duration(settle)
        );
        let over = Deadline::after(settle);
        while !over.has_passed() {
            self.progress.working(&task, 0, 0);
            std::thread::sleep(over.remaining().min(Duration::from_millis(100)));
        }
        self.progress.idle();
    }
}

/// One digit too many would skip the whole backlog.
fn refuse_overshoot(plan: &Plan) -> Result<()> {
    for step in &plan.steps {
        if let (Some(Remark::ClampedToEnd { asked }), Some(end)) = (step.remark, step.new_offset())
        {
            let (tp, group) = (&step.tp, &plan.group);
            let reason = format!(
                "offset {asked} is beyond the end of {tp} ({end}), so group '{group}' would skip its backlog; \
                 nothing was written; correct the number, or add --clamp to stop at the end"
            );
            return Err(Exit::Usage.because(reason).into());
        }
    }
    Ok(())
}

fn back_up(change: &Change, cluster: &Cluster, plans: &[Plan]) -> Result<Option<EntryId>> {
    let groups: Vec<_> = plans.iter().filter_map(GroupRecord::of).collect();
    if groups.is_empty() {
        return Ok(None);
    }
    let entry = Entry {
        version: FORMAT_VERSION,
        time: Timestamp::now(),
        cluster: cluster.clone(),
        action: change.to_string(),
        groups,
    };
    let stored = Journal::locate().and_then(|journal| journal.append(&entry));
    stored.map(Some).context(
        "nothing was written to Kafka, because the old offsets could not be saved \
         (set KCG_STATE_DIR to a writable directory, or pass --no-backup)",
    )
}
