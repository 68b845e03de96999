//! Writes cleared plans, and reads back what became of them. It is the only caller of the write calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Admin;
use super::cleared_groups::ClearedGroups;
use super::guard::Cleared;
use crate::kafka::{Client, Deadline, OffsetsOf, Receipt, Write};
use crate::model::change::outcome::Outcome;
use crate::model::change::plan::Plan;
use crate::model::change::report::Ending;
use crate::model::cluster::error::KafkaError;
use crate::model::group::{CommittedOffsets, State};

const READ_BACK_AFTER_A_SIGNAL: Duration = Duration::from_secs(5);

impl Admin {
    /// Gives every pending write its outcome. An error means that nothing was sent.
    pub(super) fn apply(
        &mut self,
        cleared: &mut Cleared,
        remembered: ClearedGroups,
    ) -> Result<Ending> {
        let mut plans: Vec<_> = cleared
            .plans_mut()
            .iter_mut()
            .filter(|plan| plan.has_pending_write())
            .collect();
        let ending = self.write_and_read_back(&mut plans, remembered);
        if ending.is_err() {
            for plan in plans {
                plan.set_pending_outcomes(Outcome::Failed(KafkaError::NotSent));
            }
        }
        ending
    }

    fn write_and_read_back(
        &mut self,
        plans: &mut [&mut Plan],
        remembered: ClearedGroups,
    ) -> Result<Ending> {
        let mut deadline = self.deadline();
        let client = self.client(deadline)?;
        let interrupted = catch_first_signal()?;
        client.stop_writes_when(interrupted.clone());
        let writes: Vec<_> = plans.iter().map(|plan| write_for(plan)).collect();
        let receipts = client.write(&writes, deadline.leaving_room());

        let mut ending = Ending::Executed;
        if interrupted.load(Ordering::Relaxed) {
            ending = Ending::Interrupted;
            deadline = deadline.at_most(READ_BACK_AFTER_A_SIGNAL);
        }
        let found = match self.client(deadline) {
            Ok(client) => read_back(client, &writes, deadline),
            Err(_) => writes.iter().map(|_| Found::NOTHING).collect(),
        };
        let mut as_planned = Vec::new();
        for ((plan, receipt), found) in plans.iter_mut().zip(receipts).zip(&found) {
            set_outcomes(plan, &receipt, found);
            if let Ok(commits) = &found.commits
                && plan.deletion.is_none()
                && plan
                    .steps
                    .iter()
                    .all(|step| step.outcome != Outcome::Overwritten)
            {
                as_planned.push((&plan.group, commits));
            }
        }
        remembered.save(as_planned);
        Ok(ending)
    }
}

/// What the cluster holds of a group after the writes.
struct Found {
    /// Whether the group is described as Dead. That is asked only after a deletion.
    dead: Result<bool, KafkaError>,
    commits: Result<CommittedOffsets, KafkaError>,
}

impl Found {
    const NOTHING: Self = Self {
        dead: Err(KafkaError::Disconnected),
        commits: Err(KafkaError::Disconnected),
    };
}

/// Returns one result for each write, in order.
fn read_back(client: &mut Client, writes: &[Write], deadline: Deadline) -> Vec<Found> {
    let groups: Vec<_> = writes
        .iter()
        .map(|write| OffsetsOf {
            group: write.group,
            group_type: write.group_type,
        })
        .collect();
    let deleted: Vec<_> = writes
        .iter()
        .filter(|write| write.delete_group)
        .map(|write| write.group)
        .collect();
    let replies = client.read_groups(&deleted, &groups, deadline);

    let mut descriptions = replies.descriptions.into_iter();
    let mut found = Vec::new();
    for (write, commits) in writes.iter().zip(replies.commits) {
        let dead = if write.delete_group {
            let description = descriptions.next().expect("each group has a reply");
            description.map(|group| group.state == State::Dead)
        } else {
            Ok(false)
        };
        let commits = commits.map(|stored| stored.offsets);
        found.push(Found { dead, commits });
    }
    found
}

/// The first signal only stops further writes, so that the user still learns what was changed.
fn catch_first_signal() -> Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, interrupted.clone())?;
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    Ok(interrupted)
}

fn write_for(plan: &Plan) -> Write<'_> {
    let mut write = Write {
        group: &plan.group,
        group_type: plan.group_type,
        commits: Vec::new(),
        removals: Vec::new(),
        delete_group: plan.deletion.is_some(),
    };
    if write.delete_group {
        return write;
    }
    for step in plan.steps.iter().filter(|step| step.is_pending()) {
        match &step.new {
            Some(commit) => write.commits.push((&step.tp, commit)),
            None => write.removals.push(&step.tp),
        }
    }
    write
}

fn set_outcomes(plan: &mut Plan, receipt: &Receipt, found: &Found) {
    let commits = found.commits.as_ref().map_err(|&error| error);
    if plan.deletion.is_some() {
        let gone = found.dead.and_then(|dead| Ok(dead && commits?.is_empty()));
        plan.set_pending_outcomes(Outcome::of(receipt.for_deletion(), gone));
        return;
    }
    for step in plan.steps.iter_mut().filter(|step| step.is_pending()) {
        let as_planned = commits.map(|commits| commits.get(&step.tp) == step.new.as_ref());
        step.outcome = Outcome::of(receipt.for_partition(&step.tp), as_planned);
    }
}
