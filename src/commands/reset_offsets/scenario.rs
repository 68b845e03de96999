//! The flags that say where a reset goes, and the target that each stands for.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};

use crate::admin::{Admin, Depth, Query};
use crate::commands::CliStyle;
use crate::model::change::offset_file;
use crate::model::change::reset::{GivenOffsets, Offsets, Source, Target};
use crate::model::cluster::names::GroupId;
use crate::model::exit::{Exit, ExitError};
use crate::model::group::selection::{Selection, TopicFilter};
use crate::model::time::{Clock, parse_signed_duration};
use crate::small_file;

const MAX_FILE_SIZE: u64 = 64 << 20;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
#[command(next_help_heading = "Target")]
pub struct Scenario {
    /// The log start: read everything again
    #[arg(long)]
    to_earliest: bool,

    /// The log end: skip the backlog
    #[arg(long)]
    to_latest: bool,

    /// This offset
    #[arg(long, value_name = "OFFSET", allow_negative_numbers = true)]
    to_offset: Option<i64>,

    /// The committed offset plus N, which may be negative
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    shift_by: Option<i64>,

    /// The first record at or after a time, such as 2027-01-31T09:30:00Z or '2027-01-31 09:30+05:30'
    #[arg(long, value_name = "TIME")]
    to_datetime: Option<String>,

    /// The first record at or after this long ago, such as 2h or PT30M
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true, value_parser = parse_signed_duration)]
    by_duration: Option<SignedDuration>,

    /// The present commits; with --export, it works on an active group
    #[arg(long)]
    to_current: bool,

    /// The offsets in a CSV of [group,]topic,partition,offset, or - for standard input; to move a group
    /// to another cluster, use `kcg backup` and `kcg restore`
    #[arg(long, value_name = "FILE")]
    from_file: Option<PathBuf>,

    /// The commits of another group, which may be active
    #[arg(long, value_name = "GROUP")]
    from_group: Option<GroupId>,
}

impl Scenario {
    pub fn names_partitions(&self) -> bool {
        self.from_file.is_some() || self.from_group.is_some()
    }

    pub fn reads_file(&self) -> bool {
        self.from_file.is_some()
    }

    pub(super) fn target(self, admin: &mut Admin, clamp: bool, style: CliStyle) -> Result<Target> {
        let clock = || Clock {
            now: Timestamp::now(),
            local_zone: style.local_zone(),
        };
        let target = if self.to_earliest {
            Target::Earliest
        } else if self.to_latest {
            Target::Latest
        } else if let Some(offset) = self.to_offset {
            offset_target(offset, clamp)?
        } else if let Some(by) = self.shift_by {
            Target::Shift(by)
        } else if let Some(text) = self.to_datetime {
            time_target(clock().parse_instant(&text), clamp)?
        } else if let Some(duration) = self.by_duration {
            time_target(clock().ago(duration), clamp)?
        } else if let Some(path) = self.from_file {
            Target::Given {
                source: Source::File,
                offsets: read_offset_file(&path)?,
            }
        } else if let Some(group) = self.from_group {
            Target::Given {
                offsets: commits_of(admin, &group)?,
                source: Source::Group(group),
            }
        } else {
            Target::Current
        };
        Ok(target)
    }
}

fn offset_target(offset: i64, clamp: bool) -> Result<Target, ExitError> {
    // ListOffsets uses -1 for the log end, so a user may mean that, but clamping gives the log start.
    if offset < 0 && !clamp {
        return Err(Exit::Usage
            .because("an offset cannot be negative")
            .with_hint("use --to-earliest, --to-latest or --shift-by"));
    }
    Ok(Target::Offset(offset))
}

fn time_target(time: Result<Timestamp, String>, clamp: bool) -> Result<Target, ExitError> {
    let time = time.map_err(|cause| Exit::Usage.because(cause))?;
    if time > Timestamp::now() && !clamp {
        let cause = format!("{time:.0} is in the future, so the whole backlog would be skipped");
        return Err(Exit::Usage
            .because(cause)
            .with_hint("correct the time, or add --clamp"));
    }
    Ok(Target::Time(time))
}

fn read_offset_file(path: &Path) -> Result<GivenOffsets> {
    let invalid = |cause: &str| Exit::Usage.because(format!("{}: {cause}", path.display()));
    let Some(bytes) = small_file::read_input(path, MAX_FILE_SIZE)? else {
        bail!(invalid("it is over the limit of 64 MiB"));
    };
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    Ok(offset_file::parse(&text).map_err(|cause| invalid(&cause))?)
}

fn commits_of(admin: &mut Admin, group: &GroupId) -> Result<GivenOffsets> {
    let mut snapshot = admin.snapshot(&Query::new(
        Selection::one(group.clone()),
        TopicFilter::default(),
        Depth::Commits,
    ))?;
    if let Some(failure) = snapshot.failures.pop() {
        bail!(ExitError::from(failure));
    }
    let commits = snapshot.groups.into_iter().flat_map(|group| group.commits);
    let offsets: Offsets = commits.map(|(tp, commit)| (tp, commit.offset)).collect();
    if offsets.is_empty() {
        bail!(Exit::NotFound.because(format!("group '{group}' has no commits to copy")));
    }
    Ok(GivenOffsets::ForAnyGroup(offsets))
}
