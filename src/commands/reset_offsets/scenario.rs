//! The flags that say where a reset goes, and the target that each stands for.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::admin::{Admin, Depth, Query};
use crate::commands::clock;
use crate::model::change::offset_file;
use crate::model::change::reset::{GivenOffsets, Offsets, Source, Target};
use crate::model::cluster::names::GroupId;
use crate::model::exit::{Exit, ExitError};
use crate::model::group::selection::{Selection, TopicFilter};
use crate::model::time::{Clock, parse_signed_duration};

const FILE_LIMIT: u64 = 64 << 20;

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

    /// So many offsets on from the commit, or back if negative
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    shift_by: Option<i64>,

    /// The first record at or after a time, such as 2027-01-31T09:30:00Z or '2027-01-31 09:30+05:30'
    #[arg(long, value_name = "TIME")]
    to_datetime: Option<String>,

    /// The first record of the last so long, such as 2h or PT30M
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true, value_parser = parse_signed_duration)]
    by_duration: Option<SignedDuration>,

    /// The present commits; with --export, a backup
    #[arg(long)]
    to_current: bool,

    /// The offsets in a CSV of [group,]topic,partition,offset; - is standard input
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

    pub(super) fn target(
        self,
        admin: &mut Admin,
        clamp: bool,
        zoneless_is_utc: bool,
    ) -> Result<Target> {
        let clock = || {
            if zoneless_is_utc {
                Clock {
                    now: Timestamp::now(),
                    local_zone: TimeZone::UTC,
                }
            } else {
                clock()
            }
        };
        let usage = |message: String| Exit::Usage.because(message);
        let past = |instant: Result<Timestamp, String>| match instant.map_err(usage)? {
            instant if instant > Timestamp::now() && !clamp => Err(usage(format!(
                "{instant:.0} is in the future, so the whole backlog would be skipped; correct the time, or add --clamp"
            ))),
            instant => Ok(Target::Time(instant)),
        };
        Ok(match self {
            Self {
                to_earliest: true, ..
            } => Target::Earliest,
            Self {
                to_latest: true, ..
            } => Target::Latest,
            // Kafka's own protocol uses -1 for the log end, while clamping makes it the log start.
            Self {
                to_offset: Some(..0),
                ..
            } if !clamp => {
                bail!(usage(
                    "an offset cannot be negative; use --to-earliest, --to-latest or --shift-by"
                        .into()
                ))
            }
            Self {
                to_offset: Some(offset),
                ..
            } => Target::Offset(offset),
            Self {
                shift_by: Some(by), ..
            } => Target::Shift(by),
            Self {
                to_datetime: Some(text),
                ..
            } => past(clock().parse_instant(&text))?,
            Self {
                by_duration: Some(duration),
                ..
            } => past(clock().ago(duration))?,
            Self {
                from_file: Some(path),
                ..
            } => Target::Given {
                source: Source::File,
                offsets: read_file(&path)?,
            },
            Self {
                from_group: Some(group),
                ..
            } => Target::Given {
                offsets: commits_of(admin, &group)?,
                source: Source::Group(group),
            },
            _ => Target::Current,
        })
    }
}

fn read_file(path: &Path) -> Result<GivenOffsets> {
    let invalid = |reason: &str| Exit::Usage.because(format!("{}: {reason}", path.display()));
    let too_large = || invalid("it is over the limit of 64 MiB");
    let unreadable = || format!("cannot read {}", path.display());
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        let file = File::open(path).with_context(unreadable)?;
        if file.metadata().with_context(unreadable)?.len() > FILE_LIMIT {
            bail!(too_large());
        }
        Box::new(file)
    };
    let mut bytes = Vec::new();
    if source
        .take(FILE_LIMIT + 1)
        .read_to_end(&mut bytes)
        .with_context(unreadable)? as u64
        > FILE_LIMIT
    {
        bail!(too_large());
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(offset_file::parse(&text).map_err(|reason| invalid(&reason))?),
        _ => bail!(invalid("it is not UTF-8 text; save it as CSV UTF-8")),
    }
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
