//! The one pipeline for every change: read, plan, guard, journal, write, read back.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use super::change_request::{ChangeRequest, Mode};
use super::cleared_groups::ClearedGroups;
use super::commit_watch::CommitWatch;
use super::guard::{self, Candidate, Clearance, Cleared};
use super::lock::ChangeLock;
use super::resolved::ResolvedGroups;
use super::wait::WaitLimit;
use super::{Admin, Depth, Journal, Query};
use crate::model::change::journal::{Entry, EntryId};
use crate::model::change::plan::{Plan, Remark};
use crate::model::change::report::{ChangeReport, Ending};
use crate::model::change::reset::Target;
use crate::model::change::{Change, Lookups, Planner};
use crate::model::cluster::logs::{Logs, Topics};
use crate::model::cluster::names::{Cluster, GroupId};
use crate::model::exit::Exit;
use crate::model::group::error::{Activity, GroupError, GroupErrorKind, ListingGap};
use crate::model::group::selection::TopicFilter;
use crate::model::group::{Group, GroupType};
use crate::model::history::idle::IdleGroups;

/// The groups and their plans, before the guard has judged them.
struct Draft {
    candidates: Vec<Candidate>,
    failures: Vec<GroupError>,
    gaps: Vec<ListingGap>,
    other_types_left: usize,
    topics: Topics,
    /// A change that will be executed holds the lock from before it reads until it has read back.
    lock: Option<ChangeLock>,
    /// How long the groups were watched for commits before this draft, if any of them needed it.
    watched: Option<Duration>,
}

impl Draft {
    fn groups(&self) -> impl Iterator<Item = &Group> {
        self.candidates.iter().map(|candidate| &candidate.group)
    }

    /// The groups that would be changed unless their commits show that they are in use.
    fn groups_to_change(&self, request: &ChangeRequest) -> Vec<&Group> {
        let has_members = |group: &Group| Activity::joined(group).is_some();
        if !request.skip_active && self.groups().any(has_members) {
            return Vec::new();
        }
        self.candidates
            .iter()
            .filter(|candidate| candidate.would_change() && !has_members(&candidate.group))
            .map(|candidate| &candidate.group)
            .collect()
    }

    fn active_groups(&self, watch: &CommitWatch) -> Vec<GroupId> {
        self.groups()
            .filter(|group| watch.activity(group).is_some())
            .map(|group| group.id.clone())
            .collect()
    }
}

impl Admin {
    /// An error means that nothing was written.
    pub fn change(&mut self, request: &ChangeRequest) -> Result<ChangeReport> {
        let cluster = self.cluster()?;
        let idle = self.select_idle(request)?;
        let mut wait = WaitLimit::up_to(request.wait);
        let (draft, watch) = loop {
            let (draft, watch) = self.watched_draft(request, &cluster, idle.as_ref())?;
            let active = draft.active_groups(&watch);
            if active.is_empty() || wait.is_over() || request.mode == Mode::Copy {
                break (draft, watch);
            }
            // This releases the lock, so that other changes need not wait too.
            drop(draft);
            self.wait_for_members_to_leave(active, &mut wait)?;
        };

        let Clearance {
            cleared,
            withheld,
            failures,
        } = guard::judge(draft.candidates, &watch);
        let mut report = ChangeReport {
            cluster,
            ending: Ending::Previewed,
            plans: Vec::new(),
            failures: [draft.failures, failures].concat(),
            gaps: draft.gaps,
            other_types_left: draft.other_types_left,
            watched: draft.watched,
            idle,
            undo_id: None,
            journal_error: None,
        };
        report.failures.sort_by(|a, b| a.group.cmp(&b.group));
        let refused = !request.skip_active && report.has_active_group();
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
            Mode::Execute => self.execute(request, cleared, &draft.topics, &mut report)?,
        }
        report.plans.sort_by(|a, b| a.group.cmp(&b.group));
        Ok(report)
    }

    /// Reading the history can take long, so it comes first, and each draft reads the groups afresh.
    fn select_idle(&mut self, request: &ChangeRequest) -> Result<Option<IdleGroups>> {
        let Some(period) = request.idle else {
            return Ok(None);
        };
        let query = Query::new(
            request.selection.clone(),
            TopicFilter::default(),
            Depth::Commits,
        );
        let snapshot = self.snapshot(&query)?;
        Ok(Some(self.idle_groups(&snapshot.groups, period)?))
    }

    /// Makes a draft that the guard can judge, by watching its groups for commits first if need be.
    fn watched_draft(
        &mut self,
        request: &ChangeRequest,
        cluster: &Cluster,
        idle: Option<&IdleGroups>,
    ) -> Result<(Draft, CommitWatch)> {
        let mut draft = self.draft(request, cluster, idle)?;
        let mut watch = CommitWatch::default();
        if !self.needs_watch(&draft.groups_to_change(request), request.settle)? {
            return Ok((draft, watch));
        }
        if !request.settle.is_zero() {
            // Other changes need not wait for the watch.
            drop(draft.lock.take());
            watch = self.watch_commits(&Vec::from_iter(draft.groups()), request.settle)?;
            // The logs have moved on too, so the plan is made afresh.
            draft = self.draft(request, cluster, idle)?;
            self.end_watch(&mut watch, &Vec::from_iter(draft.groups()))?;
        }
        draft.watched = Some(request.settle);
        Ok((draft, watch))
    }

    /// Journals the plans, writes them, and adds their outcomes to the report and the journal.
    fn execute(
        &mut self,
        request: &ChangeRequest,
        mut cleared: Cleared,
        topics: &Topics,
        report: &mut ChangeReport,
    ) -> Result<()> {
        let mut entry = None;
        if cleared.plans().iter().any(Plan::has_pending_write) {
            self.progress
                .announce(&format!("Changing {}.", report.cluster));
            if request.uses_journal {
                entry = OpenEntry::save(&request.change, &report.cluster, cleared.plans(), topics)?;
            }
        }
        let ending = self.apply(
            &mut cleared,
            ClearedGroups::load(&report.cluster, request.settle),
        );
        report.plans = cleared.into_plans();
        if let Some(mut entry) = entry {
            if let Err(error) = entry.add_outcomes(&report.plans) {
                report.journal_error = Some(format!("{error:#}"));
            }
            report.undo_id = Some(entry.id);
        }
        report.ending = ending?;
        Ok(())
    }

    fn draft(
        &mut self,
        request: &ChangeRequest,
        cluster: &Cluster,
        idle: Option<&IdleGroups>,
    ) -> Result<Draft> {
        let ChangeRequest {
            change,
            selection,
            filter,
            ..
        } = request;
        let lock = match request.mode {
            Mode::Execute => Some(self.lock(cluster, selection)?),
            Mode::Preview | Mode::Copy => None,
        };
        let deadline = self.deadline();
        let client = self.client(deadline)?;
        let mut resolved = ResolvedGroups::read_for_change(client, request, deadline)?;
        for group in &mut resolved.groups {
            if !group.exists() && request.creates_share_group(&group.id) {
                group.group_type = Some(GroupType::Share);
            }
        }
        if let Some(idle) = idle {
            resolved.groups.retain(|group| idle.still_holds(group));
            resolved.gaps.extend(idle.gaps.iter().cloned());
        }

        let planner = Planner {
            change,
            filter,
            groups_were_named: selection.is_named(),
            spares_repartition_topics: request.spares_repartition_topics,
        };
        let names = resolved
            .groups
            .iter()
            .flat_map(|group| planner.topics(group))
            .chain(filter.topics().cloned());
        let mut logs = Logs {
            topics: client.topics(names.collect(), deadline),
            ..Logs::default()
        };
        client.reachable()?;
        resolved.check_filter(filter, selection, &logs.topics)?;

        let mut lookups = Lookups::default();
        if planner.needs_log_ranges() {
            let scopes = resolved
                .groups
                .iter()
                .filter_map(|group| planner.scope(group, &logs.topics).ok());
            let partitions = Vec::from_iter(scopes.flatten().collect::<BTreeSet<_>>());
            logs.ranges = client.log_ranges(&mut logs.topics, partitions.clone(), deadline);
            // This comes after reading the log ends, so that falling back to a log end cannot skip a
            // record that was produced in between.
            if let Change::Reset(Target::Time(time)) = change {
                lookups.at_time = client.offsets_at(*time, &mut logs.topics, partitions, deadline);
            }
            client.reachable()?;
        }
        if let Change::Restore(restore) = change {
            lookups.searches = self.search(&logs, restore.searches(&resolved.groups, &logs))?;
            resolved.gaps.extend(restore.gaps());
        }

        let mut candidates = Vec::new();
        for group in resolved.groups {
            let plan = planner.plan(&group, &logs, &lookups);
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
            other_types_left: resolved.other_types_left,
            topics: logs.topics,
            lock,
            watched: None,
        })
    }
}

/// Refuses an offset beyond the log end, because one digit too many would skip the whole backlog.
fn refuse_overshoot(plan: &Plan) -> Result<()> {
    for step in &plan.steps {
        if let (Some(Remark::ClampedToEnd { asked }), Some(end)) = (step.remark, step.new_offset())
        {
            let cause = format!(
                "offset {asked} is beyond the end of {} ({end}), so group '{}' would skip its backlog; \
                 nothing was written",
                step.tp, plan.group
            );
            let hint = "correct the number, or add --clamp to stop at the end";
            bail!(Exit::Usage.because(cause).with_hint(hint));
        }
    }
    Ok(())
}

/// The journal entry of the change that is under way.
struct OpenEntry {
    journal: Journal,
    id: EntryId,
    entry: Entry,
}

impl OpenEntry {
    /// Returns `None` if the plans change no offset, as when a group without commits is deleted.
    fn save(
        change: &Change,
        cluster: &Cluster,
        plans: &[Plan],
        topics: &Topics,
    ) -> Result<Option<Self>> {
        const UNSAVED: &str = "nothing was written to Kafka, because the old offsets could not be saved \
            (set KCG_STATE_DIR to a writable directory, or pass --no-backup)";
        let entry = Entry::new(
            Timestamp::now(),
            cluster.clone(),
            change.to_string(),
            plans,
            topics,
        );
        if entry.groups.is_empty() {
            return Ok(None);
        }
        let journal = Journal::locate().context(UNSAVED)?;
        let id = journal.append(&entry).context(UNSAVED)?;
        Ok(Some(Self { journal, id, entry }))
    }

    fn add_outcomes(&mut self, plans: &[Plan]) -> Result<()> {
        self.entry.record(plans);
        self.journal.replace(&self.id, &self.entry)
    }
}
