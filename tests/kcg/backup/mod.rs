//! `backup` and `restore`, `--idle`, `--wait`, and the recipes that use them.

mod idle;
mod other_cluster;
mod recipes;
mod same_cluster;
mod waiting;

use std::sync::LazyLock;

use lab::{Kafka, Listener, Spec};

use crate::support::{Case, Run};

/// The cluster to which groups are moved. It compacts a log as soon as it can.
static SECOND: LazyLock<Kafka> = LazyLock::new(|| {
    let kafka = Kafka::start(Spec {
        listeners: vec![Listener::PRODUCTION],
        settings: vec![
            "log.cleaner.backoff.ms=100".into(),
            "offsets.topic.num.partitions=3".into(),
        ],
        ..Spec::default()
    });
    kafka.add_production_user(&["case"]);
    kafka
});

/// Runs a script in which the production user has the profile `old` for the case's own cluster,
/// and `new` for the second one.
fn with_profiles(case: &Case, script: &str) -> Run {
    std::fs::create_dir_all(case.home().join(".config/kcg")).unwrap();
    for (profile, kafka) in [("old", case.kafka), ("new", &SECOND)] {
        let file = format!(".config/kcg/{profile}.properties");
        case.write(&file, &kafka.production_properties());
    }
    case.shell(&format!("unset KCG_BOOTSTRAP_SERVER\n{script}"))
}
