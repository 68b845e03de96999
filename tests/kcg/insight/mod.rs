//! Why a group is behind, and whether it is done: the commands that look past one snapshot.

mod causes;
mod check;
mod diagnose;
mod holes;
mod incidents;
mod records;
mod time_lag;
mod timeline;
mod watch;

use lab::{LiveConsumer, Protocol};
use serde_json::Value;

use crate::support::{Case, Run, minutes_ago};

const AUTO_COMMIT: [(&str, &str); 2] = [
    ("enable.auto.commit", "true"),
    ("auto.commit.interval.ms", "200"),
];
const COOPERATIVE: (&str, &str) = ("partition.assignment.strategy", "cooperative-sticky");

/// Topic `@t` with one partition, whose records have these ages in minutes.
fn aged_topic(case: &Case, ages: &[i64]) {
    case.topic("@t", &[0]);
    case.kafka.produce_timed(
        &case.name("@t"),
        &[ages.iter().copied().map(minutes_ago).collect()],
    );
}

/// A member of `@g` on `@t`.
fn join(case: &Case, protocol: Protocol, settings: &[(&str, &str)]) -> LiveConsumer {
    case.kafka
        .consumer(protocol, &case.name("@g"), &[&case.name("@t")], settings)
}

/// A member that rebalances incrementally, by the newest protocol that the cluster has.
fn join_cooperatively(case: &Case, settings: &[(&str, &str)]) -> LiveConsumer {
    if case.kafka.protocols().contains(&Protocol::Consumer) {
        return join(case, Protocol::Consumer, settings);
    }
    join(
        case,
        Protocol::Classic,
        &[&[COOPERATIVE], settings].concat(),
    )
}

/// A member of `@g` on `@t` that commits often, and calls `work` for each record.
fn worker(
    case: &Case,
    settings: &[(&str, &str)],
    mut work: impl FnMut() + Send + 'static,
) -> LiveConsumer {
    let settings = [&AUTO_COMMIT, settings].concat();
    case.kafka.worker(
        Protocol::Classic,
        &case.name("@g"),
        &[&case.name("@t")],
        &settings,
        move |_| work(),
    )
}

fn first_group(run: &Run) -> Value {
    run.json()["groups"][0].take()
}

/// What `diagnose` found in `@g`.
#[derive(Debug)]
struct Findings(Vec<Value>);

impl Findings {
    fn of(case: &Case, flags: &str) -> Self {
        Self::in_report(case.run(&format!("diagnose @g -o json {flags}")))
    }

    fn of_production_user(case: &Case, flags: &str) -> Self {
        Self::in_report(case.run_as_production_user(&format!("diagnose @g -o json {flags}")))
    }

    fn in_report(run: Run) -> Self {
        Self(
            first_group(&run.exits(0))["findings"]
                .as_array()
                .unwrap()
                .clone(),
        )
    }

    fn codes(&self) -> Vec<&str> {
        self.0
            .iter()
            .map(|finding| finding["code"].as_str().unwrap())
            .collect()
    }

    /// `text` is in the evidence or the advice.
    #[track_caller]
    fn has(self, severity: &str, code: &str, text: &str) -> Self {
        let matches = |finding: &Value| {
            let said = format!("{} {}", finding["evidence"], finding["advice"]);
            finding["code"] == code && finding["severity"] == severity && said.contains(text)
        };
        assert!(
            self.0.iter().any(matches),
            "expected {severity} {code} with {text:?} in {self:#?}"
        );
        self
    }

    #[track_caller]
    fn lacks(self, code: &str) -> Self {
        assert!(
            !self.codes().contains(&code),
            "expected no {code} in {self:#?}"
        );
        self
    }
}
