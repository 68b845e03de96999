//! Runs a program that prints credentials.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

const OUTPUT_LIMIT: u64 = 1 << 20;

/// The program's stderr is dropped, because its traces and errors may hold secrets.
pub fn stdout_of(program: &str, arguments: &[&str], timeout: Duration) -> Result<String> {
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .with_context(|| format!("cannot run {program}"))?;
    let mut stdout = child
        .stdout
        .take()
        .expect("stdout is piped")
        .take(OUTPUT_LIMIT);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut printed = String::new();
        sender.send(stdout.read_to_string(&mut printed).map(|_| printed))
    });
    let Ok(printed) = receiver.recv_timeout(timeout) else {
        child.kill()?;
        child.wait()?;
        bail!("the command did not finish within {} s", timeout.as_secs());
    };
    let status = child.wait()?;
    ensure!(
        status.success(),
        "the command failed ({status}); run it by hand to see why"
    );
    Ok(printed?)
}
