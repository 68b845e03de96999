//! `kcg peek`.

use std::io::Write;
use std::num::NonZeroUsize;

use anyhow::{Result, bail};
use jiff::Timestamp;

use super::Context;
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::{Depth, Query};
use crate::model::cluster::names::{Offset, first_few};
use crate::model::exit::Exit;
use crate::model::group::snapshot::GroupLag;
use crate::output::peek::PeekReport;
use crate::output::{Format, Report};

/// Show the next records that a group would read
///
/// It reads as a read_committed consumer does, without joining the group or committing. A consumer
/// that is stuck is on the first record after its commit, or within one batch of it. -o json has
/// the exact bytes in base64.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kcg peek order-worker
  kcg peek order-worker --topic orders:1 --count 10 -o json
  kcg peek order-worker --topic orders:1 --offset 250 --raw > value.bin")]
pub struct Peek {
    #[command(flatten)]
    groups: GroupFlags,

    #[command(flatten)]
    topics: TopicFlags,

    /// How many records to show from each partition
    #[arg(short = 'n', long, value_name = "N", default_value = "3", value_parser = super::parse_count)]
    count: NonZeroUsize,

    /// Start at this offset of one partition, instead of at the group's commit
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    offset: Option<i64>,

    /// Write the exact bytes of one record's value, for a pipe or a file
    #[arg(long, conflicts_with = "count")]
    raw: bool,
}

impl Peek {
    pub fn run(self, context: &Context) -> Result<Exit> {
        if self.raw {
            check_raw_output(context)?;
        }
        let query = Query::new(self.groups.selection(), self.topics.filter(), Depth::Lag);
        let mut admin = context.admin()?;
        let snapshot = &super::unless_empty(admin.snapshot(&query)?, &query)?;
        let groups = &snapshot.lag();
        let start = self.offset.map(Offset);
        if let Some(offset) = start {
            check_offset(offset, groups)?;
        }
        let count = if self.raw { 1 } else { self.count.get() };
        let mut peeks = Vec::new();
        for lag in groups {
            peeks.push(admin.peek(&snapshot.logs, &lag.rows, start, count)?);
        }
        let report = PeekReport {
            snapshot,
            groups,
            peeks: &peeks,
            start,
            as_blocks: context.ui.fits_to_terminal(),
            now: Timestamp::now(),
        };
        let unreadable = peeks.iter().any(|peek| !peek.unreadable.is_empty());
        let exit = snapshot
            .completeness(groups)
            .with_holes_if(unreadable)
            .exit();
        if !self.raw {
            context.ui.show(&report)?;
            return Ok(exit);
        }
        context.ui.notes(report.notes());
        // What could not be read may hold the record that was meant, so no other is written.
        if exit == Exit::Partial {
            return Ok(Exit::Failed);
        }
        if exit == Exit::Done {
            let value = report.only_value()?;
            context.ui.print(|out| out.write_all(value))?;
        }
        Ok(exit)
    }
}

fn check_raw_output(context: &Context) -> Result<()> {
    if context.ui.format() != Format::Table {
        bail!(Exit::Usage.because("--raw cannot be used with -o"));
    }
    if context.ui.to_terminal() {
        bail!(
            Exit::Usage
                .because("--raw writes bytes that could garble a terminal")
                .with_hint("pipe it into a decoder, or add `> FILE`")
        );
    }
    Ok(())
}

/// An offset means something on one partition only, and must lie within its log.
fn check_offset(offset: Offset, groups: &[GroupLag]) -> Result<()> {
    let mut rows: Vec<_> = groups.iter().flat_map(|lag| &lag.rows).collect();
    rows.sort_by_key(|row| &row.tp);
    rows.dedup_by_key(|row| &row.tp);
    match rows[..] {
        [] => Ok(()),
        [row] => match row.log {
            Ok(log) if !(log.start..log.end).contains(&offset) => bail!(Exit::NotFound.because(
                format!(
                    "{} has no offset {offset}: its log start offset is {}, and its log end offset {}",
                    row.tp, log.start, log.end
                )
            )),
            _ => Ok(()),
        },
        [first, ..] => bail!(
            Exit::Usage
                .because(format!(
                    "--offset is for one partition, not {}",
                    first_few(rows.iter().map(|row| &row.tp))
                ))
                .with_hint(format!("choose one, as in --topic {}", first.tp))
        ),
    }
}
