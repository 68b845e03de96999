//! Drives the built `kcg` against real Kafka.

mod reads;
mod support;
