//! The groups of the fleet, and what is truly the matter with each.

use lab::Behaviour::{self, *};
use lab::Library::{self, Java, Librdkafka};
use lab::Protocol::{self, Classic, Consumer};
use lab::WorkerSpec;

/// At 20 records a second, the faults begin 25 s into the traffic.
pub const FAULT_OFFSET: i64 = 500;
const FAST: Behaviour = Works(0);

pub type Client = (Library, Protocol);
pub const PLAIN: Client = (Librdkafka, Classic);
const ALL_CLIENTS: [Client; 4] = [
    PLAIN,
    (Librdkafka, Consumer),
    (Java, Classic),
    (Java, Consumer),
];
const TWO_CLIENTS: [Client; 2] = [(Librdkafka, Consumer), (Java, Classic)];
const OTHER_TWO_CLIENTS: [Client; 2] = [PLAIN, (Java, Consumer)];

pub struct FleetGroup {
    pub name: String,
    pub kind: &'static str,
    /// The code that its first finding must have, or `None` if it must have no warning.
    pub cause: Option<&'static str>,
    /// Whether it can be told from other groups only with the history or the retention settings.
    pub needs_more_acls: bool,
    pub workers: Vec<WorkerSpec>,
}

impl FleetGroup {
    fn new(kind: &'static str, cause: Option<&'static str>, client: Client) -> Self {
        let library = if client.0 == Java { "java" } else { "rdkafka" };
        Self {
            name: format!("app-{kind}-{library}-{}", client.1.name()),
            kind,
            cause,
            needs_more_acls: false,
            workers: Vec::new(),
        }
    }

    fn with(mut self, key: &'static str, value: &str) -> Self {
        for worker in &mut self.workers {
            worker.settings.push((key, value.into()));
        }
        self
    }

    fn needing_more_acls(mut self) -> Self {
        self.needs_more_acls = true;
        self
    }
}

pub fn worker(group: &str, client: Client, topic: &str, behaviour: Behaviour) -> WorkerSpec {
    WorkerSpec {
        library: client.0,
        protocol: client.1,
        group: group.into(),
        topic: format!("app-{topic}"),
        behaviour,
        settings: Vec::new(),
    }
}

fn group(
    kind: &'static str,
    cause: Option<&'static str>,
    client: Client,
    topic: &str,
    members: &[Behaviour],
) -> FleetGroup {
    let mut group = FleetGroup::new(kind, cause, client);
    for &behaviour in members {
        group
            .workers
            .push(worker(&group.name, client, topic, behaviour));
    }
    group
}

/// The groups without workers here are staged by hand.
pub fn sick() -> Vec<FleetGroup> {
    let sick = |kind, cause, client, topic, members: &[Behaviour]| {
        group(kind, Some(cause), client, topic, members)
    };
    let mut groups = Vec::new();
    for client in ALL_CLIENTS {
        groups.extend([
            sick("poison", "stalled", client, "even", &[Blocks(FAULT_OFFSET)]),
            sick("paused", "stalled", client, "even", &[Pauses(FAULT_OFFSET)]),
            sick("slow", "falling-behind", client, "even", &[Works(45); 2]),
        ]);
    }
    for client in TWO_CLIENTS {
        let mut storm = sick("storm", "rebalancing", client, "even", &[Works(7000)])
            .with("max.poll.interval.ms", "4000")
            .with("enable.auto.commit", "false");
        if client.0 == Java {
            storm = storm.with("max.poll.records", "1");
        }
        groups.extend([
            storm,
            sick(
                "hot-key",
                "hot-partition",
                client,
                "skewed",
                &[Works(20); 3],
            ),
            sick("off-by-one", "stalled", client, "quiet", &[CommitsLastRead])
                .with("enable.auto.commit", "false"),
            sick("held-back", "open-transaction", client, "hanging", &[FAST])
                .with("isolation.level", "read_committed"),
        ]);
    }
    for client in OTHER_TWO_CLIENTS {
        let mut gone = sick(
            "static-gone",
            "stalled",
            client,
            "even",
            &[Stops(FAULT_OFFSET)],
        )
        .with("group.instance.id", "pod-0");
        if client.1 == Classic {
            gone = gone.with("session.timeout.ms", "300000");
        }
        let mut slow_host = sick(
            "slow-host",
            "uneven-assignment",
            client,
            "even",
            &[FAST, Works(50)],
        );
        // Java commits between batches of 500, which take this member longer than the window.
        slow_host.needs_more_acls = client.0 == Java;
        groups.extend([
            gone,
            slow_host,
            sick(
                "stopped",
                "no-consumers",
                client,
                "even",
                &[Stops(FAULT_OFFSET)],
            ),
        ]);
    }
    groups.extend([
        sick(
            "two-owners",
            "duplicate-owner",
            (Java, Classic),
            "pair",
            &[ClaimsEverything; 2],
        ),
        sick(
            "few-partitions",
            "idle-members",
            PLAIN,
            "pair",
            &[Works(100); 3],
        ),
        sick(
            "old-backlog",
            "retention-risk",
            PLAIN,
            "expiring",
            &[Works(200)],
        )
        .needing_more_acls(),
        sick(
            "pending-commit",
            "open-transaction",
            (Java, Classic),
            "ledger",
            &[FAST],
        ),
        sick("never-commits", "no-commit", PLAIN, "even", &[FAST])
            .with("enable.auto.commit", "false"),
        sick("dropped-topic", "abandoned-topic", PLAIN, "pair", &[FAST]),
        sick("overtaken", "records-lost", PLAIN, "purged", &[]).needing_more_acls(),
        sick("reset-too-far", "commit-ahead", PLAIN, "quiet", &[]),
    ]);
    groups
}

pub fn healthy() -> Vec<FleetGroup> {
    let healthy =
        |kind, client, topic, members: &[Behaviour]| group(kind, None, client, topic, members);
    let mut groups = Vec::new();
    for client in ALL_CLIENTS {
        groups.push(healthy("steady", client, "even", &[Works(2); 2]));
    }
    for (client, interval) in TWO_CLIENTS.into_iter().zip(["30000", "60000"]) {
        groups.extend([
            healthy("slow-commits", client, "skewed", &[FAST])
                .with("auto.commit.interval.ms", interval),
            healthy("standby", client, "pair", &[FAST; 3]),
            healthy("transactional", client, "transactional", &[FAST])
                .with("isolation.level", "read_committed"),
            healthy("compacted", client, "compacted", &[FAST]),
        ]);
    }
    for client in OTHER_TWO_CLIENTS {
        let mut backfill = healthy("backfill", client, "archive", &[Works(20)]);
        // A batch takes as long as the window, which may therefore hold no commit.
        backfill.needs_more_acls = client.0 == Java;
        groups.extend([
            healthy("uneven-topic", client, "skewed", &[FAST; 2]),
            healthy("uncommitted", client, "hanging", &[FAST])
                .with("isolation.level", "read_uncommitted"),
            backfill,
        ]);
    }
    groups.extend([
        healthy("deploying", PLAIN, "even", &[]),
        healthy("deploying", (Librdkafka, Consumer), "even", &[]),
        healthy("cron-job", PLAIN, "even", &[]).needing_more_acls(),
        healthy("drained-job", PLAIN, "quiet", &[]),
        healthy("by-hand", PLAIN, "single", &[]),
    ]);
    groups
}
