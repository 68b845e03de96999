//! Everything that talks to Kafka. No other module imports rdkafka or knows Kafka's protocol.
//!
//! A [`Client`] method chooses requests from `api`, and `dispatch` gets their answers over the
//! connections that `connection` provides.

mod api;
mod client;
mod connection;
mod diagnostic_reads;
mod dispatch;
mod group_reads;
mod group_writes;
mod listing;
mod log_reads;
mod records;

pub use api::fetch::Isolation;
pub use client::Client;
pub use connection::ConnectError;
pub use dispatch::Deadline;
pub use group_reads::OffsetsOf;
pub use group_writes::{Receipt, Write};
pub use records::{ReadTimeout, Unfinished};
