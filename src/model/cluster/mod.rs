//! Brokers, topics and partitions, and the errors that Kafka gives about them.

pub mod error;
pub mod logs;
pub mod names;
pub mod retention;
pub mod transactions;
