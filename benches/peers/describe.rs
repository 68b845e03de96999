//! Races `describe` against the peers.

use crate::timing::{Tools, race};

pub struct Runs {
    /// Each fast tool runs this often first, so that the brokers have compiled the code that serves it.
    warm_up: usize,
    fast: usize,
    java: usize,
}

impl Runs {
    pub fn new(warm_up: usize, fast: usize, java: usize) -> Self {
        Self {
            warm_up,
            fast,
            java,
        }
    }
}

/// Without a group, it describes all of them. The tools must first agree on every row.
pub fn describe(title: &str, tools: &Tools, group: Option<&str>, runs: Runs) {
    let selection = group.map_or("--all-groups".into(), |group| format!("--group {group}"));
    let mut contenders = vec![
        tools.kcg(&format!("describe {selection}"), runs.fast),
        tools.kadm(group, runs.fast),
    ];
    if runs.java > 0 {
        contenders.push(tools.java(&format!("--describe {selection}"), runs.java));
    }
    let ours = contenders[0].lag_rows();
    let all_agree = contenders[1..]
        .iter_mut()
        .all(|peer| peer.lag_rows() == ours);
    assert!(
        !ours.is_empty() && all_agree,
        "the tools disagree on {title}"
    );
    for _ in 0..runs.warm_up {
        for contender in &mut contenders[..2] {
            contender.time();
        }
    }
    let [our_peak, kadm_peak] = [0, 1].map(|place| contenders[place].peak_megabytes());
    let title = format!(
        "{title} ({} rows; kcg {our_peak:.0} MB, kadm {kadm_peak:.0} MB)",
        ours.len()
    );
    race(&title, &mut contenders, || {});
}

pub fn wide_group(tools: &Tools) {
    const PER_TOPIC: usize = 500;
    for number in 0..20 {
        let topic = format!("wide-{number}");
        let lagging = number < 2;
        tools
            .kafka
            .topic(&topic, &[if lagging { 20 } else { 0 }; PER_TOPIC]);
        tools.kafka.idle_group("wide", &topic, &[0; PER_TOPIC]);
        if lagging {
            tools.kafka.idle_group("lagging", &topic, &[7; PER_TOPIC]);
        }
    }
    describe(
        "one group, 10,000 partitions",
        tools,
        Some("wide"),
        Runs::new(30, 21, 3),
    );
    let mut contenders = [
        tools.kcg("describe lagging", 11).named("plain"),
        tools
            .kcg("describe lagging --time-lag", 11)
            .named("--time-lag"),
    ];
    race("1,000 lagging partitions", &mut contenders, || {});
}
