//! The flags that choose groups and partitions, the same in every command.

use crate::model::cluster::names::GroupId;
use crate::model::group::selection::{Pattern, Selection, TopicChoice, TopicFilter};

#[derive(clap::Args, Default)]
#[group(required = true, multiple = true)]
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

    /// Every consumer group
    #[arg(long, conflicts_with_all = ["names", "groups", "patterns"])]
    pub all_groups: bool,
}

impl GroupFlags {
    pub fn selection(self) -> Selection {
        if self.all_groups {
            Selection::All
        } else if self.patterns.is_empty() {
            Selection::Named(self.names.into_iter().chain(self.groups).collect())
        } else {
            Selection::Matching(self.patterns)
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
