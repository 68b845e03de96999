//! Made-up groups that together lie in every partition of `__consumer_offsets`. Fetching their
//! offsets succeeds only at brokers that serve those partitions, and it creates nothing.

use std::collections::BTreeMap;

use crate::model::cluster::logs::Leaders;
use crate::model::cluster::names::{BrokerId, GroupId};

/// Makes up a group for each partition that has a leader, and gives that leader.
pub fn one_for_each_partition(leaders: &Leaders) -> BTreeMap<GroupId, BrokerId> {
    let mut uncovered = leaders.clone();
    let wanted = leaders.iter().flatten().count();
    let mut probes = BTreeMap::new();
    let mut number = 0_u32;
    while probes.len() < wanted {
        // The numbers are scattered, since Java's hash keeps consecutive ones in a few partitions.
        let name = format!("kcg-probe-{}", number.wrapping_mul(2_654_435_761));
        let group = GroupId::from(name.as_str());
        if let Some(leader) = uncovered[group.offsets_partition(leaders.len())].take() {
            probes.insert(group, leader);
        }
        number += 1;
    }
    probes
}

/// Makes up groups whose names begin with that of a real one, so that an ACL on a prefix covers
/// them. Java's hash counts in base 31, so their hashes are consecutive, and they cover an offsets
/// topic of up to 124 partitions without knowing its size. Kafka's default is 50.
pub fn named_after(group: &GroupId) -> Vec<GroupId> {
    let mut probes = Vec::new();
    for high in '0'..'4' {
        for low in ('A'..).take(31) {
            probes.push(GroupId::from(
                format!("{group}-kcg-probe-{high}{low}").as_str(),
            ));
        }
    }
    probes
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_led_partition_gets_one_probe() {
        for count in [0, 1, 31, 50, 62, 256, 961] {
            let leader = |partition| BrokerId::new(partition).filter(|leader| leader.0 != 5);
            let leaders: Leaders = (0..count).map(leader).collect();
            let probes = one_for_each_partition(&leaders);
            for (name, leader) in &probes {
                assert_eq!(name.offsets_partition(leaders.len()), leader.0 as usize);
            }
            assert_eq!(
                probes.into_values().collect::<BTreeSet<_>>(),
                leaders.into_iter().flatten().collect()
            );
        }
    }

    #[test]
    fn probes_named_after_a_group_cover_every_partition() {
        for group in ["", "orders", "team-a.订单"] {
            let probes = named_after(&group.into());
            for count in 1..=124 {
                let covered: BTreeSet<_> = probes
                    .iter()
                    .map(|probe| probe.offsets_partition(count))
                    .collect();
                assert_eq!(covered.len(), count, "{group}");
            }
        }
    }
}
