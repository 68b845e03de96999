//! Everything that kcg prints. Data goes to stdout; notes, errors and progress go to stderr.

pub mod change;
pub mod export;
pub mod groups;
pub mod java;
pub mod journal;
mod json;
pub mod lag;
pub mod members;
mod notes;
mod progress;
pub mod rollup;
mod table;
mod text;
mod ui;

pub use notes::Note;
pub use text::{command_line, printable};
pub use ui::{Format, OutputFlags, Spelling, Ui};
