//! Shortens names and members so that different ones still read differently.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The fewest characters of a member id that a label shows.
const MIN_ID_TAIL: usize = 4;
/// A host is left out of a label if it would leave fewer columns than this for the client id.
const MIN_CLIENT_ID_WIDTH: usize = 6;

/// Replaces the middle of a text that is wider than `width` with an ellipsis.
pub fn in_the_middle(text: &str, width: usize) -> String {
    keeping_head(text, width, width.saturating_sub(1) / 2)
}

fn keeping_head(text: &str, width: usize, head_width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let head: String = within(text.chars(), head_width).into_iter().collect();
    let tail = within(text.chars().rev(), width.saturating_sub(head.width() + 1));
    format!("{head}…{}", tail.iter().rev().collect::<String>())
}

fn within(characters: impl Iterator<Item = char>, mut width: usize) -> Vec<char> {
    let mut kept = Vec::new();
    for character in characters {
        let Some(left) = width.checked_sub(character.width().unwrap_or(0)) else {
            break;
        };
        width = left;
        kept.push(character);
    }
    kept
}

/// Shortens every name at the same place, as near the middle as keeps them apart. A name that
/// would read like another at any place is left out of the result.
pub fn names<'a>(names: &BTreeSet<&'a str>, width: usize) -> HashMap<&'a str, String> {
    let room = width.saturating_sub(1);
    let mut best = HashMap::new();
    for head_width in [room / 2, room / 4, room - room / 4, 0, room] {
        let short = names
            .iter()
            .map(|&name| (name, keeping_head(name, width, head_width)));
        let distinct = without_look_alikes(short.collect());
        if distinct.len() == names.len() {
            return distinct;
        }
        if distinct.len() > best.len() {
            best = distinct;
        }
    }
    best
}

fn without_look_alikes<K>(mut labels: HashMap<K, String>) -> HashMap<K, String> {
    let mut uses = HashMap::<String, usize>::new();
    for label in labels.values() {
        *uses.entry(label.clone()).or_default() += 1;
    }
    labels.retain(|_, label| uses[label] == 1);
    labels
}

/// The printable texts by which a member is known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Owner<'a> {
    pub group: &'a str,
    pub consumer_id: &'a str,
    pub host: &'a str,
    pub client_id: &'a str,
}

impl Owner<'_> {
    fn label(&self, id_tail: usize, width: usize) -> String {
        let mut suffix = String::new();
        if id_tail > 0 {
            let skipped = self.consumer_id.chars().count().saturating_sub(id_tail);
            suffix.push('#');
            suffix.extend(self.consumer_id.chars().skip(skipped));
        }
        // Brokers give the host as Java prints an address, with a slash in front.
        let with_host = format!("@{}{suffix}", self.host.trim_start_matches('/'));
        if with_host.width() + self.client_id.width().min(MIN_CLIENT_ID_WIDTH) <= width {
            suffix = with_host;
        }
        in_the_middle(self.client_id, width.saturating_sub(suffix.width())) + &suffix
    }
}

/// Labels each member as `client@host`. Members of one group whose labels would be the same also
/// get `#` and the end of their member id.
pub fn owners<'a>(owners: &BTreeSet<Owner<'a>>, width: usize) -> HashMap<Owner<'a>, String> {
    let mut by_group = BTreeMap::<_, Vec<_>>::new();
    for &owner in owners {
        by_group.entry(owner.group).or_default().push(owner);
    }
    let mut labels = HashMap::new();
    for mut unlabelled in by_group.into_values() {
        let id_lengths = unlabelled.iter().map(|owner| owner.consumer_id.len());
        let longest_id = id_lengths.fold(MIN_ID_TAIL, usize::max);
        for id_tail in [0].into_iter().chain(MIN_ID_TAIL..=longest_id) {
            let candidates = unlabelled
                .iter()
                .map(|&owner| (owner, owner.label(id_tail, width)));
            labels.extend(without_look_alikes(candidates.collect()));
            unlabelled.retain(|owner| !labels.contains_key(owner));
        }
        for owner in unlabelled {
            labels.insert(owner, owner.label(longest_id, width));
        }
    }
    labels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_cut_where_it_does_not_differ() {
        let short = |all: &[&'static str]| {
            let short = names(&all.iter().copied().collect(), 13);
            Vec::from_iter(all.iter().map(|name| short.get(name).cloned()))
        };
        let some = |text: &str| Some(text.to_owned());
        assert_eq!(
            short(&["orders", "payments-enricher-v2", "订单订单订单订单"]),
            [some("orders"), some("paymen…her-v2"), some("订单订…单订单")]
        );
        assert_eq!(
            short(&["payments-eu-consumer", "payments-us-consumer"]),
            [some("…-eu-consumer"), some("…-us-consumer")]
        );
        assert_eq!(
            short(&[
                "production-app-a-in-europe-west",
                "production-app-b-in-europe-west"
            ]),
            [None, None]
        );
    }

    #[test]
    fn members_that_share_a_client_id_and_host_are_told_apart() {
        let owner = |consumer_id, host| Owner {
            group: "billing",
            consumer_id,
            host,
            client_id: "consumer-billing-1",
        };
        let all = [
            owner("m-1aaaa", "/10.0.0.1"),
            owner("m-2aaaa", "/10.0.0.1"),
            owner("m-3bbbb", "/10.0.0.2"),
        ];
        let labels = |width| {
            let labels = owners(&all.into(), width);
            all.map(|owner| labels[&owner].clone())
        };
        assert_eq!(
            labels(40),
            [
                "consumer-billing-1@10.0.0.1#1aaaa",
                "consumer-billing-1@10.0.0.1#2aaaa",
                "consumer-billing-1@10.0.0.2"
            ]
        );
        assert_eq!(labels(12), ["co…g-1#1aaaa", "co…g-1#2aaaa", "con…g-1#bbbb"]);
    }
}
