//! Writes cleared plans, and reads back what became of them. It is the only caller of the write calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Admin;
use super::guard::Cleared;
use crate::kafka::{Client, Deadline, Receipt, Write};
use crate::model::change::outcome::{Ending, Outcome};
use crate::model::change::plan::Plan;
use crate::model::cluster::error::KafkaError;
use crate::model::group::{CommittedOffsets, State};

const READ_BACK_AFTER_A_SIGNAL: Duration = Duration::from_secs(5);

impl Admin {
    /// An error means that nothing was sent.
    pub(super) fn apply(&mut self, cleared: Cleared) -> Result<(Ending, Vec<Plan>)> {
        let mut plans = cleared.into_plans();
        let mut changing: Vec<_> = plans
            .iter_mut()
            .filter(|plan| plan.changes_anything())
            .collect();
        let mut deadline = self.deadline();
        let client = self.client(deadline)?;
        let interrupted = catch_first_signal()?;
        client.stop_writes_when(interrupted.clone());
        let writes: Vec<_> = changing.iter().map(|plan| write_for(plan)).collect();
        let receipts = client.write(&writes, deadline.leaving_room());

        let cut_short = interrupted.load(Ordering::Relaxed);
        if cut_short {
            deadline = deadline.at_most(READ_BACK_AFTER_A_SIGNAL);
        }
        let found = match self.client(deadline) {
            Ok(client) => read_back(client, &writes, deadline),
            Err(_) => writes.iter().map(|_| Found::NOTHING).collect(),
        };
        for ((plan, receipt), found) in changing.iter_mut().zip(receipts).zip(found) {
            if plan.deletion.is_some() {
                let gone = found
                    .dead
                    .and_then(|dead| Ok(dead && found.commits?.is_empty()));
                settle_deletion(plan, Outcome::of(receipt.for_deletion(), gone));
            } else {
                settle_steps(plan, &receipt, &found.commits);
            }
        }
        Ok((
            if cut_short {
                Ending::Interrupted
            } else {
                Ending::Executed
            },
            plans,
        ))
    }
}

/// What the cluster holds of a group after the writes.
struct Found {
    /// It has a meaning only after a deletion.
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
    let groups: Vec<_> = writes.iter().map(|write| write.group).collect();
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
    let delete_group = plan.deletion.is_some();
    let mut write = Write {
        group: &plan.group,
        commits: Vec::new(),
        removals: Vec::new(),
        delete_group,
    };
    for step in plan.changes().filter(|_| !delete_group) {
        match &step.new {
            Some(commit) => write.commits.push((&step.tp, commit)),
            None => write.removals.push(&step.tp),
        }
    }
    write
}

fn settle_deletion(plan: &mut Plan, outcome: Outcome) {
    plan.deletion = Some(outcome);
    plan.steps
        .iter_mut()
        .filter(|step| step.is_change())
        .for_each(|step| step.outcome = outcome);
}

fn settle_steps(
    plan: &mut Plan,
    receipt: &Receipt,
    commits: &Result<CommittedOffsets, KafkaError>,
) {
    for step in plan.steps.iter_mut().filter(|step| step.is_change()) {
        let as_planned = commits
            .as_ref()
            .map(|commits| commits.get(&step.tp) == step.new.as_ref());
        step.outcome = Outcome::of(
            receipt.for_partition(&step.tp),
            as_planned.map_err(|&error| error),
        );
    }
}
