//! librdkafka behind safe, owned types. No other module imports rdkafka or holds `unsafe`.

mod cause;
mod client;
mod codes;
mod connection;
mod deadline;
mod dispatch;
mod ffi;
mod group_reads;
mod group_writes;
mod handle;
mod listing;
mod log_reads;
mod pace;
pub mod process;
mod records;
mod request;
mod security;
mod spares;
mod survey;
mod topology;
mod topology_reads;

pub use client::Client;
pub use connection::ConnectError;
pub use deadline::Deadline;
pub use group_writes::{Receipt, Write};
pub use records::{Purpose, ReadTimeout, Reader, Unfinished};
pub use survey::Survey;
