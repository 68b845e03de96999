//! Everything that kcg prints. Data goes to stdout; notes, errors and progress go to stderr.

pub mod backup;
pub mod change;
pub mod check;
pub mod diagnosis;
pub mod errors;
pub mod evict;
pub mod export;
pub mod groups;
pub mod java;
pub mod journal;
mod json;
pub mod lag;
mod lag_metrics;
pub mod members;
mod notes;
pub mod peek;
mod peek_blocks;
mod progress;
mod prometheus;
mod prose;
pub mod reconcile;
pub mod rollup;
mod table;
mod text;
pub mod timeline;
mod total;
pub mod triage;
mod ui;
pub mod watch;

pub use notes::Note;
pub use text::{command_line, printable};
pub use ui::{Format, OutputFlags, Report, Ui};
