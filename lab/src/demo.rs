//! The cluster that the demo shows, and that the examples in the docs are written for.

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
