//! Groups, lag and plans as plain values and pure functions. Nothing here does I/O.

pub mod backup;
pub mod change;
pub mod check;
pub mod cluster;
pub mod diagnosis;
pub mod exit;
pub mod group;
pub mod history;
pub mod lag;
pub mod progress;
pub mod record;
pub mod time;

#[cfg(test)]
pub mod testing;
