//! Drives the built `kcg` against real Kafka.

mod backup;
mod bulk;
mod command_line;
mod completion;
mod deletes;
mod evict;
mod faults;
mod first_use;
mod group_types;
mod guard;
mod insight;
mod java_tool;
mod manual;
mod metrics;
mod names;
mod offset_files;
mod oldest_kafka;
mod production;
mod reads;
mod record_batches;
mod resets;
mod security;
mod snapshots;
mod support;
mod terminal;
mod undo;
