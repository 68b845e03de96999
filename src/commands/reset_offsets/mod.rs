mod scenario;

use anyhow::{Result, bail};

pub use scenario::Scenario;

use super::Context;
use super::change_args::{ChangeFlags, Print, carry_out};
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::{ChangeRequest, Mode};
use crate::model::change::Change;
use crate::model::change::reset::{GivenOffsets, Source, Target};
use crate::model::exit::Exit;
use crate::model::group::selection::{Names, Selection};
use crate::output::{Format, export};

/// Move an inactive group's offsets; a preview unless --execute is given
///
/// Choose the groups, one target, and --topic or --all-topics. The old offsets are saved before
/// anything is written, and every write is read back.
#[derive(clap::Args)]
#[command(
    override_usage = "kcg reset-offsets [OPTIONS] <GROUPS> <--topic TOPIC|--all-topics> <TARGET>",
    after_help = "Examples:
  kcg reset-offsets order-worker --topic orders --to-earliest
  kcg reset-offsets order-worker --all-topics --by-duration 2h --execute
  kcg reset-offsets order-worker --all-topics --to-current --export"
)]
pub struct ResetOffsets {
    #[command(flatten)]
    pub groups: GroupFlags,

    #[command(flatten)]
    pub topics: TopicFlags,

    /// Every topic on which the group has a commit, except a Streams app's repartition topics
    #[arg(long, conflicts_with = "topics")]
    pub all_topics: bool,

    /// Print the new offsets as CSV that --from-file reads; for a backup, use `kcg backup`
    #[arg(long)]
    pub export: bool,

    /// Create a named group that does not exist
    #[arg(long)]
    pub create: bool,

    /// Take an offset beyond the log end, or a future time, as the log end
    #[arg(long)]
    pub clamp: bool,

    #[command(flatten)]
    pub scenario: Scenario,

    #[command(flatten)]
    pub flags: ChangeFlags,
}

impl ResetOffsets {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut selection = self.groups.selection();
        let filter = self.topics.filter();
        if filter.is_unfiltered() && !self.all_topics && !self.scenario.names_partitions() {
            bail!(
                Exit::Usage
                    .because("no partitions are selected")
                    .with_hint("add --topic TOPIC or --all-topics")
            );
        }
        if self.export && context.ui.format() == Format::Json {
            bail!(
                Exit::Usage
                    .because("--export prints CSV")
                    .with_hint("leave it out to get the plan as JSON")
            );
        }
        let print = if self.export {
            Print::Export {
                with_groups: !selection.names_one_group(),
            }
        } else {
            Print::Report
        };
        let is_given_partitions = !filter.is_unfiltered() || self.scenario.reads_file();
        let create = self.create
            || (context.style.creates_named_groups()
                && selection.is_named()
                && is_given_partitions);
        let clamp = self.clamp || context.style.clamps();

        let mut admin = context.admin()?;
        let target = self.scenario.target(&mut admin, clamp, context.style)?;
        if let Target::Given {
            source: Source::File,
            offsets,
        } = &target
        {
            selection = match_file(context, selection, offsets)?;
        }

        let is_copy = self.export && !self.flags.execute && matches!(target, Target::Current);
        let mut request = ChangeRequest {
            create,
            clamp,
            spares_repartition_topics: context.style.spares_repartition_topics(),
            ..self.flags.request(Change::Reset(target), selection, filter)
        };
        if is_copy {
            request.mode = Mode::Copy;
        }
        carry_out(context, admin, &request, print)
    }
}

/// Narrows a pattern to the groups in the offset file, and reports the rows that are left out.
fn match_file(context: &Context, selection: Selection, file: &GivenOffsets) -> Result<Selection> {
    let GivenOffsets::PerGroup(groups) = file else {
        if !selection.names_one_group() {
            bail!(
                Exit::Usage
                    .because("the file has no group column, so it fits exactly one group")
                    .with_hint("name one, or use group,topic,partition,offset rows")
            );
        }
        return Ok(selection);
    };
    context.ui.notes(export::ignored_rows(groups, &selection));
    if selection.is_named() {
        return Ok(selection);
    }
    let selected = groups.keys().filter(|group| selection.includes(group));
    Ok(Selection {
        names: Names::Exactly(selected.cloned().collect()),
        ..selection
    })
}
