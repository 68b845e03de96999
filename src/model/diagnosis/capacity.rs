//! Whether the members that lag are gaining on the producers.
//!
//! Each is measured alone: members commit at different moments, and a fast one does not help a slow one.

use std::collections::BTreeMap;
use std::time::Duration;

use super::evidence::{Evidence, Rates, Staffing};
use super::finding::{Finding, Findings, Severity};
use super::observed_group::{Assignment, ObservedGroup, Partition, total_backlog};
use super::pace::Pace;
use super::window::SampleIndex;
use crate::model::history::SLOW_COMMIT_INTERVAL;
use crate::model::lag::trend::{Movement, Outlook, Trend};
use crate::model::time::elapsed;

/// A rate from the history is compared with one from the window, so only a clear difference counts.
const CLEAR_DIFFERENCE: f64 = 0.2;
/// A shorter window says too little of the rate at which records are produced.
const SHORTEST_WINDOW: Duration = Duration::from_secs(1);
/// A backlog that is cleared this soon is no trouble, however it is spread.
const SOON: Duration = Duration::from_secs(60);

/// The owners that have a lag which matters and which nothing has explained, by member id.
pub type Loads<'p, 'a> = BTreeMap<Option<&'a str>, Load<'p, 'a>>;

pub struct Load<'p, 'a> {
    pub partitions: Vec<&'p Partition<'a>>,
    pub lag: i64,
    /// Whether the owner is seen to commit. One that does not is left to the rules on stalls.
    pub advances: bool,
    measured: Option<Throughput>,
}

#[derive(Clone, Copy)]
struct Throughput {
    produced: f64,
    consumed: f64,
    outlook: Outlook,
}

pub fn lagging_owners<'p, 'a>(
    observed: &'p ObservedGroup<'a>,
    findings: &Findings,
) -> Loads<'p, 'a> {
    let mut loads = Loads::new();
    if !observed
        .partitions
        .iter()
        .any(|partition| partition.lag_matters)
    {
        return loads;
    }
    for Assignment {
        owner,
        mut partitions,
    } in observed.assignments()
    {
        partitions.retain(|partition| !findings.explains(partition));
        // An owner that keeps up wherever it reads lacks no capacity, whatever waits elsewhere.
        let has_moved = partitions.iter().any(|partition| partition.moved);
        let shows_lag =
            |partition: &&Partition| partition.lag_matters && partition.moved == has_moved;
        if !partitions.iter().any(shows_lag) {
            continue;
        }
        let lag = total_backlog(partitions.iter().copied());
        let measured = sampled_throughput(observed, &partitions, lag)
            .or_else(|| recorded_throughput(observed, &partitions, lag));
        let load = Load {
            advances: has_moved || measured.is_some(),
            partitions,
            lag,
            measured,
        };
        loads.insert(owner.map(|owner| owner.id.as_str()), load);
    }
    loads
}

fn sampled_throughput(
    observed: &ObservedGroup,
    partitions: &[&Partition],
    lag: i64,
) -> Option<Throughput> {
    if !partitions.iter().any(|partition| partition.moved) {
        return None;
    }
    let mut trend = Trend::default();
    for sample in observed.samples().skip(1) {
        let step = observed.observation.window.between(sample - 1, sample);
        trend.push(step, movement(observed, partitions, sample));
    }
    let rates = trend.rates()?;
    match rates.outlook(lag)? {
        Outlook::Unmoved | Outlook::CaughtUp => None,
        outlook => Some(Throughput {
            produced: rates.produced,
            consumed: rates.consumed,
            outlook,
        }),
    }
}

/// Returns how far the partitions moved since the sample before, or `None` if one went backwards.
fn movement(
    observed: &ObservedGroup,
    partitions: &[&Partition],
    sample: SampleIndex,
) -> Option<Movement> {
    let window = &observed.observation.window;
    let mut total = Movement::default();
    for partition in partitions {
        let offsets_at = |sample| {
            let commit = observed.sampled.commit_at(partition.tp(), sample)?;
            Some((commit, window.log_at(partition.tp(), sample)?.end))
        };
        let (Some((commit_before, end_before)), Some((commit, end))) =
            (offsets_at(sample - 1), offsets_at(sample))
        else {
            continue;
        };
        if commit < commit_before || end < end_before {
            return None;
        }
        total.produced = total.produced.saturating_add(end_before.distance_to(end));
        total.consumed = total
            .consumed
            .saturating_add(commit_before.distance_to(commit));
    }
    Some(total)
}

/// A slow consumer may commit less than twice in a window. Its latest commits still show its rate.
fn recorded_throughput(
    observed: &ObservedGroup,
    partitions: &[&Partition],
    lag: i64,
) -> Option<Throughput> {
    let pace = Pace::of(observed, partitions.iter().map(|partition| partition.tp()));
    let histories = partitions.iter().filter_map(|partition| partition.history);
    let complete_from = histories
        .clone()
        .filter_map(|history| history.forgotten_until())
        .max();
    let tenure = partitions[0]
        .row
        .owner
        .and_then(|owner| observed.tenure(owner));
    let horizon = (pace.limit() * 2).min(tenure.unwrap_or(Duration::MAX));
    let mut advances: Vec<_> = histories.flat_map(|history| history.advances()).collect();
    advances.retain(|advance| {
        Some(advance.time) >= complete_from && observed.ago(advance.time) <= horizon
    });
    advances.sort_by_key(|advance| advance.time);

    // The records of one commit are stamped alike, and the first commit only starts the clock.
    let began = advances.first()?.time;
    let latest = advances.last()?.time;
    let span = elapsed(began, latest);
    let has_stopped = pace
        .usual_pause
        .is_some_and(|pause| observed.ago(latest) > pause * 2);
    if has_stopped || span < observed.window() / 2 || observed.window() < SHORTEST_WINDOW {
        return None;
    }
    let later = advances.iter().filter(|advance| advance.time > began);
    let consumed = later.map(|advance| advance.offsets as f64).sum::<f64>() / span.as_secs_f64();
    let produced = production_rate(observed, partitions.iter().copied());
    let gain = consumed - produced;
    let outlook = if gain.abs() <= produced * CLEAR_DIFFERENCE {
        Outlook::Steady
    } else if gain < 0.0 {
        Outlook::FallingBehind
    } else {
        Outlook::CatchingUp(Duration::try_from_secs_f64(lag as f64 / gain).unwrap_or(Duration::MAX))
    };
    Some(Throughput {
        produced,
        consumed,
        outlook,
    })
}

fn production_rate<'p, 'a: 'p>(
    observed: &ObservedGroup,
    partitions: impl Iterator<Item = &'p Partition<'a>>,
) -> f64 {
    let produced: f64 = partitions.map(|partition| partition.produced as f64).sum();
    produced / observed.window().as_secs_f64()
}

impl Load<'_, '_> {
    fn outlook(&self) -> Option<Outlook> {
        Some(self.measured?.outlook)
    }

    pub fn catches_up_in(&self) -> Option<Duration> {
        match self.outlook()? {
            Outlook::CatchingUp(time) => Some(time),
            _ => None,
        }
    }

    pub fn recovers_soon(&self) -> bool {
        self.catches_up_in().is_some_and(|time| time <= SOON)
    }
}

/// Adds up the loads that could be measured, or returns `None` if there are none.
pub fn total_rates(loads: &[&Load]) -> Option<Rates> {
    let mut total = None;
    for load in loads {
        if let Some(measured) = load.measured {
            let total: &mut Rates = total.get_or_insert_default();
            total.partitions += load.partitions.len();
            total.lag = total.lag.saturating_add(load.lag);
            total.produced += measured.produced;
            total.consumed += measured.consumed;
        }
    }
    total
}

/// Reports the worst outlook among the owners whose lag no other finding explains.
pub fn outlook(observed: &ObservedGroup, loads: &Loads, findings: &mut Findings) {
    let mut loads: Vec<_> = loads.values().collect();
    loads.retain(|load| !findings.explains(load.partitions[0]));
    let with = |outlook| {
        let matching = loads.iter().filter(|load| load.outlook() == Some(outlook));
        matching.copied().collect::<Vec<_>>()
    };
    let falling = with(Outlook::FallingBehind);
    let steady = with(Outlook::Steady);
    let is_unmeasured = |load: &&Load| load.advances && load.measured.is_none();
    if let Some(rates) = total_rates(&falling) {
        // A member that is behind works flat out, so its rate is what one member can do.
        let staffing = staffing(observed, rates.consumed / falling.len() as f64);
        let evidence = Evidence::FallingBehind { rates, staffing };
        findings.push(Finding::new(Severity::Warning, evidence));
    } else if loads.iter().any(is_unmeasured) {
        findings.push(Finding::new(Severity::Info, unmeasured(observed.window())));
    } else if let Some(rates) = total_rates(&steady) {
        findings.push(Finding::new(Severity::Info, Evidence::SteadyLag(rates)));
    } else if let Some(evidence) = catching_up(&loads) {
        findings.push(Finding::new(Severity::Info, evidence));
    }
}

fn staffing(observed: &ObservedGroup, rate_per_member: f64) -> Option<Staffing> {
    if observed.has_no_owners() {
        return None;
    }
    let members = observed.group.members.iter();
    let working = members
        .filter(|member| !member.assignment.is_empty())
        .count();
    let needed = (production_rate(observed, observed.partitions.iter()) / rate_per_member).ceil();
    Some(Staffing {
        working,
        needed: (needed as usize).max(working + 1),
        partitions: observed.partitions.len(),
    })
}

fn unmeasured(window: Duration) -> Evidence {
    Evidence::RateUnmeasured {
        window,
        window_to_try: Duration::from_secs(window.as_secs() * 3).max(SLOW_COMMIT_INTERVAL / 2),
    }
}

/// The group is catching up only if every member that lags is, and the slowest decides when.
fn catching_up(loads: &[&Load]) -> Option<Evidence> {
    let times: Option<Vec<_>> = loads.iter().map(|load| load.catches_up_in()).collect();
    Some(Evidence::CatchingUp {
        time: times?.into_iter().max()?,
        rates: total_rates(loads)?,
    })
}
