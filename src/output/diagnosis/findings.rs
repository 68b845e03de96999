//! Chooses the words for each kind of evidence.

use super::wording::Wording;
use super::{capacity, commits, membership, stalls, storage};
use crate::model::diagnosis::Finding;
use crate::model::diagnosis::evidence::Evidence;
use crate::model::group::Group;

pub fn word(finding: &Finding, group: &Group) -> Wording {
    match &finding.evidence {
        Evidence::NotReady => commits::not_ready(),
        Evidence::MembersUnknown(error) => commits::members_unknown(*error),
        Evidence::LagUnknown(partitions) => commits::lag_unknown(partitions),
        Evidence::CommitAhead(partitions) => commits::commit_ahead(partitions),
        Evidence::DuplicateOwner {
            partitions,
            owners_of_first,
        } => commits::duplicate_owner(partitions, owners_of_first, group),
        Evidence::NoCommitsOrAssignments => commits::no_commits_or_assignments(),
        Evidence::NoCommit(partitions) => commits::no_commit(partitions),
        Evidence::AbandonedTopics { topics, lag } => commits::abandoned_topics(topics, *lag),

        Evidence::RecordsLost(losses) => storage::records_lost(losses),
        Evidence::RetentionRisk(risks) => storage::retention_risk(risks),
        Evidence::OpenTransaction { partitions, oldest } => {
            storage::open_transaction(partitions, *oldest)
        }
        Evidence::PendingCommit(pending) => storage::pending_commit(pending),

        Evidence::Stalled(stall) => stalls::stalled(stall, group),
        Evidence::Waiting {
            waits,
            window_to_try,
        } => stalls::waiting(waits, *window_to_try, finding.may_hide_worse, group),
        Evidence::SilentManualConsumer { silence, pace } => {
            stalls::silent_manual_consumer(*silence, *pace)
        }

        Evidence::BetweenRuns { schedule, lag } => membership::between_runs(*schedule, *lag),
        Evidence::LastMemberJustLeft(away) => membership::just_left(*away),
        Evidence::Stopped(stopped) => membership::stopped(stopped, group),
        Evidence::Rebalancing(rebalancing) => membership::rebalancing(rebalancing),
        Evidence::EagerAssignor(assignor) => membership::eager_assignor(assignor),

        Evidence::HotPartition(hot) => capacity::hot_partition(hot, group),
        Evidence::UnevenAssignment(uneven) => capacity::uneven_assignment(uneven, group),
        Evidence::IdleMembers {
            idle,
            members,
            partitions,
        } => capacity::idle_members(*idle, *members, *partitions),
        Evidence::FallingBehind { rates, staffing } => capacity::falling_behind(*rates, *staffing),
        Evidence::RateUnmeasured {
            window,
            window_to_try,
        } => capacity::unmeasured(*window, *window_to_try),
        Evidence::SteadyLag(rates) => capacity::steady_lag(*rates),
        Evidence::CatchingUp { rates, time } => capacity::catching_up(*rates, *time),
    }
}
