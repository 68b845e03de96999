//! The flags that choose groups and partitions, the same in every command.

use crate::model::cluster::names::GroupId;
use crate::model::group::GroupType;
use crate::model::group::selection::{Names, Pattern, Selection, TopicChoice, TopicFilter};

#[derive(clap::Args, Default)]
// --type and --exclude only narrow a selection, so that a script's unset variable cannot turn it into all groups.
#[group(skip)]
#[command(group(
    clap::ArgGroup::new("GroupFlags")
        .args(["names", "groups", "patterns", "all_groups"])
        .required(true)
        .multiple(true)
))]
pub struct GroupFlags {
    /// Groups, by their exact names
    #[arg(value_name = "GROUP")]
    pub names: Vec<GroupId>,

    /// A group by its exact name (repeatable); write --group=-x for one that starts with a dash
    #[arg(short, long = "group", value_name = "GROUP")]
    pub groups: Vec<GroupId>,

    /// The groups whose names match a glob such as 'orders-*' (repeatable)
    #[arg(long = "match", value_name = "GLOB", conflicts_with_all = ["names", "groups"])]
    pub patterns: Vec<Pattern>,

    /// Leave out the groups whose names match a glob (repeatable)
    #[arg(long = "exclude", value_name = "GLOB", conflicts_with_all = ["names", "groups"])]
    pub excluded: Vec<Pattern>,

    /// Every group
    #[arg(long, conflicts_with_all = ["names", "groups", "patterns"])]
    pub all_groups: bool,

    /// Only groups of these types: classic, consumer, streams or share. A change by pattern
    /// leaves out the last two unless they are given here
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    pub types: Vec<GroupType>,
}

impl GroupFlags {
    /// This is for a command that makes the `GroupFlags` argument group optional.
    pub fn selection_or_all(mut self) -> Selection {
        self.all_groups |=
            self.names.is_empty() && self.groups.is_empty() && self.patterns.is_empty();
        self.selection()
    }

    pub fn selection(self) -> Selection {
        let names = if self.all_groups {
            Names::All
        } else if self.patterns.is_empty() {
            Names::Exactly(self.names.into_iter().chain(self.groups).collect())
        } else {
            Names::Matching(self.patterns)
        };
        Selection {
            names,
            excluded: self.excluded,
            types: self.types,
        }
    }
}

#[derive(clap::Args, Default)]
pub struct TopicFlags {
    /// Only this topic, or these partitions of it, as in orders:0,2 (repeatable)
    #[arg(short, long = "topic", value_name = "TOPIC[:N,M]")]
    pub topics: Vec<TopicChoice>,
}

impl TopicFlags {
    pub fn filter(self) -> TopicFilter {
        self.topics.into_iter().collect()
    }
}
