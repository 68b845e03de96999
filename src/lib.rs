//! The `kcg` command. This library is its inside, and makes no promise to other callers.
//!
//! Data flows `cli → commands → admin → kafka`, and back as `model` values into `output`.

mod admin;
mod auth;
pub mod cli;
mod commands;
mod config;
mod kafka;
mod model;
mod output;
mod small_file;
mod sys;

/// Runs the command line of this process, and ends the process with its exit code.
pub fn main() -> ! {
    sys::return_large_buffers_when_freed();
    let exit = match cli::parse(std::env::args_os().collect()) {
        Ok(invocation) => invocation.run(),
        Err(parsed) => parsed.show(),
    };
    sys::exit(exit)
}
