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
use crate::model::group::selection::Selection;
use crate::output::{CliStyle, Format};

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

    /// Every partition of the topics on which the group has a commit
    #[arg(long, conflicts_with = "topics")]
    pub all_topics: bool,

    /// Print the new offsets as CSV that --from-file reads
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
        let (mut selection, filter) = (self.groups.selection(), self.topics.filter());
        if filter.is_unfiltered() && !self.all_topics && !self.scenario.names_partitions() {
            bail!(
                Exit::Usage
                    .because("no partitions are selected; add --topic TOPIC or --all-topics")
            );
        }
        if self.export && context.ui.format() == Format::Json {
            bail!(Exit::Usage.because("--export prints CSV; leave it out to get the plan as JSON"));
        }
        let java = context.ui.style() != CliStyle::Native;
        let mut admin = context.admin()?;
        let target = self.scenario.target(&mut admin, self.clamp, java)?;

        let mut create = self.create;
        let with_groups = !selection.names_one_group();
        match &target {
            // A name that the file repeats is no typo, so the Java spelling makes that group as Java does.
            Target::Given { offsets: GivenOffsets::PerGroup(_), .. } if selection.is_named() => create |= java,
            Target::Given { offsets: GivenOffsets::PerGroup(in_file), .. } => {
                selection = Selection::Named(in_file.keys().filter(|group| selection.includes(group)).cloned().collect());
            }
            Target::Given { source: Source::File, .. } if with_groups => bail!(Exit::Usage.because(
                "the file has no group column, so it fits exactly one group; name one, or use group,topic,partition,offset rows"
            )),
            _ => {}
        }

        let copy = self.export && !self.flags.execute && matches!(target, Target::Current);
        let mut request = ChangeRequest {
            create,
            clamp: self.clamp,
            ..self.flags.request(Change::Reset(target), selection, filter)
        };
        if copy {
            request.mode = Mode::Copy;
        }
        carry_out(
            context,
            admin,
            &request,
            if self.export {
                Print::Export { with_groups }
            } else {
                Print::Report
            },
        )
    }
}
