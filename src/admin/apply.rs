//! Writes cleared plans, and reads back what became of them. It is the only caller of the write calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Admin;
use super::guard::Cleared;
use crate::kafka::{Receipt, Write};
use crate::model::fault::Fault;
use crate::model::group::{Commits, State};
use crate::model::outcome::{Ending, Outcome};
use crate::model::plan::Plan;

const READ_BACK_AFTER_A_SIGNAL: Duration = Duration::from_secs(5);

impl Admin {
    /// An error means that nothing was sent.
    pub(super) fn apply(&mut self, cleared: Cleared) -> Result<(Ending, Vec<Plan>)> {
        let mut plans = cleared.into_plans();
        let mut changing: Vec<_> = plans.iter_mut().filter(|plan| plan.changes_anything()).collect();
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
        let names = |only_deleted: bool| -> Vec<_> {
            writes
                .iter()
                .filter(|write| write.delete_group || !only_deleted)
                .map(|write| write.group)
                .collect()
        };
        let replies =
            self.client(deadline).map(|client| client.read_groups(&names(true), &names(false), deadline));
        let (descriptions, commits) =
            replies.map(|replies| (replies.descriptions, replies.commits)).unwrap_or_default();
        let (mut descriptions, mut commits) = (descriptions.into_iter(), commits.into_iter());
        for (plan, receipt) in changing.iter_mut().zip(receipts) {
            let commits = commits.next().unwrap_or(Err(Fault::Disconnected));
            if plan.deletion.is_some() {
                let described = descriptions.next().unwrap_or(Err(Fault::Disconnected));
                let gone = described.and_then(|group| Ok(group.state == State::Dead && commits?.is_empty()));
                settle_deletion(plan, Outcome::of(receipt.for_deletion(), gone));
            } else {
                settle_steps(plan, &receipt, &commits);
            }
        }
        Ok((if cut_short { Ending::Interrupted } else { Ending::Executed }, plans))
    }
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
    let mut write = Write { group: &plan.group, commits: Vec::new(), removals: Vec::new(), delete_group };
    for step in plan.changes().filter(|_| !delete_group) {
        match &step.new {
            Some(commit) => write.commits.push((&step.at, commit)),
            None => write.removals.push(&step.at),
        }
    }
    write
}

fn settle_deletion(plan: &mut Plan, outcome: Outcome) {
    plan.deletion = Some(outcome);
    plan.steps.iter_mut().filter(|step| step.is_change()).for_each(|step| step.outcome = outcome);
}

fn settle_steps(plan: &mut Plan, receipt: &Receipt, commits: &Result<Commits, Fault>) {
    for step in plan.steps.iter_mut().filter(|step| step.is_change()) {
        let as_planned = commits.as_ref().map(|commits| commits.get(&step.at) == step.new.as_ref());
        step.outcome = Outcome::of(receipt.for_partition(&step.at), as_planned.map_err(|&fault| fault));
    }
}
