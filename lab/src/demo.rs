//! The cluster that the demo shows, and that the examples in the docs are written for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rdkafka::Message;

use crate::traffic::Traffic;
use crate::{Kafka, LiveConsumer, Protocol};

impl Kafka {
    /// `order-worker` and `old-report` are Empty. `billing` runs until the consumers are dropped.
    pub fn stage_demo(&self) -> [LiveConsumer; 2] {
        self.topic("orders", &[100, 1000, 100]);
        self.topic("payments", &[40, 40]);
        self.stage_idle_groups();
        self.idle_group("billing", "orders", &[100, 950, 100]);
        self.commit("billing", "payments", &[40, 25]);
        let join = |name| {
            let settings = [("client.id", name), ("group.instance.id", name)];
            self.consumer(
                Protocol::Classic,
                "billing",
                &["orders", "payments"],
                &settings,
            )
        };
        let [first, second] = ["billing-0", "billing-1"].map(join);
        [first.owning(3), second.owning(2)]
    }

    /// Also puts them back after a change.
    pub fn stage_idle_groups(&self) {
        self.idle_group("order-worker", "orders", &[90, 200, 100]);
        self.idle_group("old-report", "orders", &[5, 5, 5]);
    }
}

/// Traffic and consumers that run until this is dropped.
pub struct Incident {
    /// The consumer that is stuck must let go before it can be closed.
    is_over: Arc<AtomicBool>,
    _consumers: Vec<LiveConsumer>,
    _traffic: [Traffic; 3],
}

impl Drop for Incident {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
    }
}

impl Kafka {
    /// Running groups for `watch` and `diagnose` to look at. `fraud-check` is stuck on one record,
    /// `click-indexer` is too slow, `search-sync` is catching up, and `audit-log` is healthy.
    pub fn stage_incident(&self) -> Incident {
        self.backlog_of("transfers", 300, Duration::from_secs(14 * 60));
        self.backlog_of("clicks", 9000, Duration::from_secs(3 * 60));
        self.backlog_of("products", 30_000, Duration::from_secs(40 * 60));
        self.commit("fraud-check", "transfers", &[290, 17, 290]);
        self.commit("audit-log", "transfers", &[300, 300, 300]);
        let traffic = [
            self.traffic("transfers", &[5, 5, 5]),
            self.traffic("clicks", &[60, 60, 60]),
            self.traffic("products", &[10, 10, 10]),
        ];

        let is_over = Arc::new(AtomicBool::new(false));
        let mut consumers = Vec::new();
        for (group, topic, milliseconds_a_record) in [
            ("fraud-check", "transfers", 50),
            ("audit-log", "transfers", 0),
            ("click-indexer", "clicks", 28),
            ("search-sync", "products", 20),
        ] {
            // The Java client names itself like this, which makes for long member ids.
            let client_id = format!("consumer-{group}-1");
            let settings = [
                ("client.id", client_id.as_str()),
                ("enable.auto.commit", "true"),
                ("auto.commit.interval.ms", "1000"),
                ("max.poll.interval.ms", "86400000"),
            ];
            let is_balanced = Arc::new(AtomicBool::new(false));
            let members = [(); 3].map(|()| {
                let is_over = is_over.clone();
                let is_balanced = is_balanced.clone();
                self.worker(
                    Protocol::Classic,
                    group,
                    &[topic],
                    &settings,
                    move |record| {
                        thread::sleep(Duration::from_millis(milliseconds_a_record));
                        // A consumer that stopped polling any sooner would hold up the first rebalance.
                        while group == "fraud-check"
                            && record.partition() == 1
                            && is_balanced.load(Ordering::Relaxed)
                            && !is_over.load(Ordering::Relaxed)
                        {
                            thread::sleep(Duration::from_millis(100));
                        }
                    },
                )
            });
            consumers.extend(members.map(|member| member.owning(1)));
            is_balanced.store(true, Ordering::Relaxed);
        }
        Incident {
            is_over,
            _consumers: consumers,
            _traffic: traffic,
        }
    }

    /// Creates three partitions, each with records that are spread evenly over the last `span`.
    fn backlog_of(&self, topic: &str, records: u32, span: Duration) {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        let stamp = |number| Some((now - span + span * number / records).as_millis() as i64);
        let stamps: Vec<_> = (0..records).map(stamp).collect();
        self.topic(topic, &[0, 0, 0]);
        self.produce_timed(topic, &vec![stamps; 3]);
    }
}
