//! Groups, lag and plans as plain values and pure functions. Nothing here does I/O.

pub mod backlog;
pub mod board;
pub mod change;
pub mod check;
pub mod diagnosis;
pub mod exit;
pub mod fault;
pub mod group;
pub mod history;
pub mod journal;
pub mod lag;
pub mod logs;
pub mod names;
pub mod offset_file;
pub mod outcome;
pub mod plan;
pub mod problem;
pub mod progress;
pub mod reconcile;
pub mod record;
pub mod reset;
pub mod sample;
pub mod selection;
pub mod snapshot;
pub mod time;
pub mod trend;

#[cfg(test)]
pub mod testing;
