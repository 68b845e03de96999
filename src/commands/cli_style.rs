//! What the spelling of a command line decides.

use jiff::tz::TimeZone;

use crate::model::group::GroupType;

/// The Java spelling keeps the habits of kafka-consumer-groups.sh, which runbooks rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CliStyle {
    Native,
    Java,
}

impl CliStyle {
    /// Whether an active group is left out, as with `--skip-active`, instead of refusing them all.
    pub fn skips_active_groups(self) -> bool {
        self == Self::Java
    }

    /// Whether a deletion of all groups goes ahead without `--execute`.
    pub fn deletes_at_once(self) -> bool {
        self == Self::Java
    }

    /// Whether a target outside the log means the nearest end of it, as with `--clamp`.
    pub fn clamps(self) -> bool {
        self == Self::Java
    }

    /// Whether a reset makes a missing `--group`, as with `--create`, if it is given partitions.
    pub fn creates_named_groups(self) -> bool {
        self == Self::Java
    }

    /// Whether `--all-topics` leaves out the repartition topics of a Streams app.
    pub fn spares_repartition_topics(self) -> bool {
        self == Self::Native
    }

    /// The types that a command is limited to if it names none. An empty list allows any.
    pub fn group_types(self) -> Vec<GroupType> {
        match self {
            Self::Native => Vec::new(),
            Self::Java => GroupType::CONSUMER_GROUPS.into(),
        }
    }

    /// Whether tables and errors are printed as the Java tool prints them.
    pub fn has_java_tables(self) -> bool {
        self == Self::Java
    }

    /// The zone in which the user may mean a time that names none.
    pub fn local_zone(self) -> TimeZone {
        match self {
            Self::Native => TimeZone::system(),
            Self::Java => TimeZone::UTC,
        }
    }
}
