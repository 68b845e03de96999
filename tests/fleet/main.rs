//! Scores `diagnose` on a fleet of sick and healthy groups, which run together on one broker.
//! It takes three minutes, so it is a target of its own, which `scripts/fleet` runs.

mod groups;
mod staging;
#[expect(dead_code, reason = "the fleet needs only part of the suite's support")]
#[path = "../kcg/support.rs"]
mod support;

use std::collections::BTreeSet;
use std::thread;

use lab::{Kafka, Listener, Spec};
use serde_json::Value;

use crate::support::Case;
use groups::FleetGroup;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Right,
    /// The group is sick, and kcg said that it could not tell.
    Inconclusive,
    Wrong,
}

fn verdict(group: &FleetGroup, findings: &[Value]) -> Verdict {
    let warning = findings.first().filter(|first| first["severity"] != "info");
    match (group.cause, warning) {
        (None, None) => Verdict::Right,
        (Some(cause), Some(first)) if first["code"] == cause => Verdict::Right,
        (Some(_), None)
            if findings
                .iter()
                .any(|finding| finding["code"] == "inconclusive") =>
        {
            Verdict::Inconclusive
        }
        _ => Verdict::Wrong,
    }
}

/// Prints the score, and returns the groups that were not judged rightly.
fn misjudged<'a>(
    user: &str,
    fleet: &'a [FleetGroup],
    report: &Value,
) -> Vec<(&'a FleetGroup, Verdict)> {
    let reported = report["groups"].as_array().unwrap();
    let mut misjudged = Vec::new();
    for group in fleet {
        let diagnosis = reported
            .iter()
            .find(|diagnosis| diagnosis["group"] == *group.name);
        let findings = diagnosis.unwrap()["findings"].as_array().unwrap();
        let verdict = verdict(group, findings);
        if verdict != Verdict::Right {
            println!("{user}: {} is {verdict:?}: {findings:#?}", group.name);
            misjudged.push((group, verdict));
        }
    }
    for (label, is_sick) in [("sick", true), ("healthy", false)] {
        let is_counted = |group: &&FleetGroup| group.cause.is_some() == is_sick;
        let groups: Vec<_> = fleet.iter().filter(is_counted).collect();
        let kinds: BTreeSet<_> = groups.iter().map(|group| group.kind).collect();
        let right = groups.len()
            - misjudged
                .iter()
                .filter(|(group, _)| is_counted(group))
                .count();
        println!(
            "{user}: {right} of {} {label} groups ({} kinds) are right",
            groups.len(),
            kinds.len()
        );
    }
    misjudged
}

#[test]
fn each_sick_group_gets_its_cause_first_and_no_healthy_one_a_warning() {
    let kafka = Kafka::start(Spec {
        listeners: vec![Listener::PRODUCTION],
        ..Spec::default()
    });
    kafka.add_production_user(&["app-"]);
    let case = Case::on(&kafka);
    let mut fleet = groups::sick();
    fleet.extend(groups::healthy());
    println!("The broker is at {}.", kafka.bootstrap());

    let [everything, production, triage] = staging::run(&kafka, &fleet, || {
        thread::scope(|threads| {
            let runs = [
                threads.spawn(|| case.run("diagnose -o json")),
                threads.spawn(|| case.run_as_production_user("diagnose -o json")),
                threads.spawn(|| case.run("diagnose")),
            ];
            runs.map(|run| run.join().unwrap())
        })
    });
    println!("{}{}", triage.stdout, triage.stderr);

    let with_all_acls = misjudged("all ACLs", &fleet, &everything.exits(0).json());
    let with_few_acls = misjudged("production user", &fleet, &production.exits(0).json());
    assert!(with_all_acls.is_empty());
    // One is for the offsets topic, and each topic's settings and each transaction cause one at most.
    let denials = kafka.production_denials();
    assert!(
        denials <= 1 + kafka.topic_names().len() + 3,
        "{denials} denials"
    );
    for (group, verdict) in with_few_acls {
        assert!(
            verdict == Verdict::Inconclusive || group.needs_more_acls,
            "{}",
            group.name
        );
    }
}
