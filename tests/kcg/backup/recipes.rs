//! Each recipe of docs/recipes.md runs as it is written, and does what its title says.

use jiff::Timestamp;

use super::{SECOND, with_profiles};
use crate::support::Case;

const PAGE: &str = include_str!("../../../docs/recipes.md");
/// The page's names and patterns become the case's own, and three days become a moment.
const REPLACEMENTS: [(&str, &str); 4] = [
    ("order-worker", "@worker"),
    ("orders", "@orders"),
    ("--all-groups", "--match '@*'"),
    ("--idle 3d", "--idle 1ms --match '@*'"),
];

/// Returns the script of each code block under a title.
fn scripts(title: &str) -> Vec<String> {
    let (_, rest) = PAGE.split_once(&format!("## {title}\n")).unwrap();
    let section = rest.split("\n## ").next().unwrap();
    let mut scripts = Vec::new();
    for block in section.split("```bash\n").skip(1) {
        let mut script = format!("set -e\n{}", block.split("```").next().unwrap());
        for (written, own) in REPLACEMENTS {
            script = script.replace(written, own);
        }
        scripts.push(script);
    }
    scripts
}

#[test]
fn every_recipe_has_a_test() {
    assert_eq!(PAGE.matches("\n## ").count(), 5);
}

#[test]
fn skip_a_poison_record() {
    let case = Case::shared().with_orders();
    case.shell(&scripts("Skip a poison record")[0])
        .exits(0)
        .prints("value-200");
    assert_eq!(case.offsets("@worker", "@orders"), [90, 201, 100]);
}

#[test]
fn replay_an_hour() {
    let case = Case::shared();
    let now = Timestamp::now().as_millisecond();
    let times = [180, 120, 50, 10].map(|minutes| Some(now - minutes * 60_000));
    case.topic("@orders", &[0]);
    case.kafka
        .produce_timed(&case.name("@orders"), &[times.to_vec()]);
    case.idle_group("@worker", "@orders", &[4]);
    case.shell(&scripts("Replay an hour")[0]).exits(0);
    assert_eq!(case.offsets("@worker", "@orders"), [2]);
}

#[test]
fn a_nightly_backup() {
    let case = Case::shared().with_orders();
    let scripts = scripts("A nightly backup");
    case.shell(&scripts[0]).exits(0);
    case.run("delete @worker").exits(0);
    // There is no group now, so this backup fails, and it must leave the last good one alone.
    case.shell(&scripts[0]).exits(4);
    case.shell(&scripts[1]).exits(0);
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
}

#[test]
fn move_a_group() {
    let case = Case::shared();
    let topic = &case.name("@orders");
    let records = [vec![Some(5000); 10]];
    case.topic("@orders", &[0]);
    case.kafka.produce_timed(topic, &records);
    case.idle_group("@worker", "@orders", &[4]);
    SECOND.topic(topic, &[30]);
    SECOND.produce_timed(topic, &records);
    with_profiles(&case, &scripts("Move a group to another cluster")[0]).exits(0);
    assert_eq!(SECOND.offsets(&case.name("@worker"), topic), [34]);
}

#[test]
fn clean_up() {
    let case = Case::shared().with_orders();
    let _member = case
        .kafka
        .join(&case.name("@running"), &case.name("@orders"), &[0]);
    case.shell(&scripts("Clean up unused groups")[0]).exits(0);
    assert!(!case.has_group("@worker") && case.has_group("@running"));
}
