//! Groups, lag and plans as plain values and pure functions. Nothing here does I/O.

pub mod change;
pub mod exit;
pub mod fault;
pub mod group;
pub mod journal;
pub mod lag;
pub mod logs;
pub mod names;
pub mod offset_file;
pub mod outcome;
pub mod plan;
pub mod problem;
pub mod progress;
pub mod reset;
pub mod selection;
pub mod snapshot;
pub mod time;

#[cfg(test)]
pub mod testing;
