//! The words for why a group, or something about it, is missing from an answer or a change.

use std::fmt;

use super::evict;
use super::text::command_line;
use crate::model::cluster::error::{KafkaError, Operation};
use crate::model::cluster::names::{GroupId, Topic, counted, first_few};
use crate::model::exit::{Exit, ExitError};
use crate::model::group::error::{Activity, GroupError, GroupErrorKind, ListingGap};
use crate::model::group::selection::{Names, Pattern, Selection, TopicFilter};
use crate::model::group::{GroupType, State};
use crate::model::lag::Status;
use crate::model::lag::backlog::NoAge;

const LIST_HINT: &str = "`kcg list` shows the groups that you may see";

impl From<&GroupError> for ExitError {
    fn from(error: &GroupError) -> Self {
        let cause = format!("group '{}' {}", error.group, cause(&error.kind));
        let exit_error = error.exit().because(cause);
        match hint(error) {
            Some(hint) => exit_error.with_hint(hint),
            None => exit_error,
        }
    }
}

impl From<GroupError> for ExitError {
    fn from(error: GroupError) -> Self {
        Self::from(&error)
    }
}

impl fmt::Display for GroupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ExitError::from(self).fmt(f)
    }
}

/// Returns the rest of a sentence whose subject is the group.
fn cause(kind: &GroupErrorKind) -> String {
    match kind {
        GroupErrorKind::NotFound { .. } => "not found".into(),
        GroupErrorKind::ForeignProtocol(protocol) => {
            format!(
                "is not a consumer group: its protocol is '{protocol}', and it holds no offsets"
            )
        }
        GroupErrorKind::WrongType { found, wanted } if *wanted == GroupType::CONSUMER_GROUPS => {
            format!("is not a consumer group: its type is {found}")
        }
        GroupErrorKind::WrongType { found, wanted } => {
            let names: Vec<_> = wanted.iter().map(|wanted| wanted.name()).collect();
            format!("is of type {found}, not {}", names.join(" or "))
        }
        GroupErrorKind::PartOfShareTopic(_) => {
            "is a share group, whose offsets can be deleted only by whole topics".into()
        }
        GroupErrorKind::Unreadable(KafkaError::TopicDenied(Operation::Describe)) => {
            "cannot be described: missing ACL: Describe on a topic that it uses".into()
        }
        GroupErrorKind::Unreadable(error) => format!("cannot be read: {error}"),
        GroupErrorKind::Active(Activity::Joined { state, members }) => {
            if !members.is_empty() {
                let count = counted(members.len(), "member");
                format!("is active ({state}) with {count}: {}", first_few(members))
            } else if *state == State::Unknown {
                "may be active: the broker did not give its state".into()
            } else {
                format!("is active ({state})")
            }
        }
        GroupErrorKind::Active(Activity::Committing(partitions)) => format!(
            "is active: a consumer with manual assignment is committing on {}",
            first_few(partitions)
        ),
        GroupErrorKind::Partition(tp, error) if concerns_whole_topic(*error) => {
            format!("cannot be changed on topic '{}': {error}", tp.topic)
        }
        GroupErrorKind::Partition(tp, error) => format!("cannot be changed on {tp}: {error}"),
        GroupErrorKind::NothingInScope => "has nothing on the selected partitions".into(),
        GroupErrorKind::NotInFile => "has no selected row in the file".into(),
    }
}

fn hint(GroupError { group, kind }: &GroupError) -> Option<String> {
    Some(match kind {
        // A user with ACLs on a prefix is told that a name outside it is forbidden, not missing.
        GroupErrorKind::NotFound { .. }
        | GroupErrorKind::Unreadable(KafkaError::GroupDenied(_))
            if group.as_str().contains(['*', '?']) =>
        {
            let flag = command_line(["--match", group.as_str()]);
            format!("names are exact, so for a pattern use {flag}")
        }
        GroupErrorKind::NotFound { is_topic: true, .. } => {
            format!("it is a topic, and `kcg describe --topic {group}` shows the groups on it")
        }
        GroupErrorKind::NotFound { nearest, .. } if nearest.is_empty() => LIST_HINT.into(),
        GroupErrorKind::NotFound { nearest, .. } => {
            let names: Vec<_> = nearest.iter().map(GroupId::as_str).collect();
            format!("did you mean '{}'?", names.join("' or '"))
        }
        GroupErrorKind::WrongType { wanted, .. } if *wanted == GroupType::CONSUMER_GROUPS => {
            "kcg's own commands, such as `kcg describe`, take every type".into()
        }
        GroupErrorKind::Unreadable(_)
        | GroupErrorKind::ForeignProtocol(_)
        | GroupErrorKind::WrongType { .. } => return None,
        GroupErrorKind::PartOfShareTopic(topic) => format!("use --topic {topic}"),
        GroupErrorKind::Active(activity) => activity_hint(group, activity),
        GroupErrorKind::Partition(_, error) if concerns_whole_topic(*error) => return None,
        GroupErrorKind::Partition(tp, _) => {
            format!("--topic {}:N,M selects other partitions", tp.topic)
        }
        GroupErrorKind::NothingInScope => "`kcg describe` without --topic shows what it has".into(),
        GroupErrorKind::NotInFile => "check its group column".into(),
    })
}

fn activity_hint(group: &GroupId, activity: &Activity) -> String {
    let Activity::Joined { state, members } = activity else {
        return "stop it first".into();
    };
    if let Some(command) = evict::suggestion(group, members) {
        return format!(
            "stop the consumers first (a stopped static member stays until its session times out, \
             or `{command}` removes it)"
        );
    }
    let hint = if members.iter().any(|member| member.instance_id.is_some()) {
        "stop the consumers first (a stopped static member stays until its session times out)"
    } else if !members.is_empty() {
        "stop the consumers first"
    } else if *state == State::Unknown {
        "try again"
    } else {
        "try again when it is Empty"
    };
    hint.into()
}

fn concerns_whole_topic(error: KafkaError) -> bool {
    matches!(error, KafkaError::NoSuchTopic | KafkaError::TopicDenied(_))
}

impl fmt::Display for ListingGap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Backup(_) => "the backup is incomplete: ",
            _ => "the list of groups is incomplete: ",
        })?;
        match self {
            Self::Backup(error) => f.write_str(error),
            Self::History { groups, error } => {
                let count = counted(groups.len(), "group");
                write!(f, "the last activity of {count} is unknown, because ")?;
                match error {
                    Some(error) => write!(f, "{} cannot be read ({error})", Topic::OFFSETS),
                    None => write!(f, "no record was found in {}", Topic::OFFSETS),
                }?;
                write!(f, ": {}", first_few(groups))
            }
            Self::Broker(broker, error) => {
                write!(f, "those of broker {broker} are missing ({error})")
            }
            Self::NoCoordinator(partitions) => {
                let count = partitions.map_or("some partitions".into(), |count| {
                    counted(count, "partition")
                });
                write!(f, "no broker leads {count} of {}", Topic::OFFSETS)
            }
            Self::Topic(topic, error) => {
                write!(f, "those on topic '{topic}' may be missing ({error})")
            }
            Self::CoordinatorsMoving => f.write_str("groups were moving between brokers"),
        }
    }
}

impl fmt::Display for NoAge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Row(Status::Unavailable(error)) | Self::Unreadable(error) => error.fmt(f),
            Self::Row(Status::Ahead) => f.write_str("the commit is ahead of the log end"),
            Self::Row(_) => f.write_str("there is no commit"),
            Self::Unstamped => f.write_str("the next record has no timestamp"),
            Self::StampedInFuture => f.write_str("the next record's timestamp is in the future"),
        }
    }
}

/// Makes the error for a selection by pattern that found no group on these topics.
pub fn no_group_found(selection: &Selection, filter: &TopicFilter) -> ExitError {
    let mut cause = String::from("found no consumer group");
    if !selection.types.is_empty() && selection.types != GroupType::CONSUMER_GROUPS {
        let names: Vec<_> = selection.types.iter().map(|wanted| wanted.name()).collect();
        cause = format!("found no group of type {}", names.join(" or "));
    }
    if let Names::Matching(patterns) = &selection.names {
        let globs: Vec<_> = patterns.iter().map(Pattern::as_str).collect();
        cause += &format!(" matching '{}'", globs.join("' or '"));
    }
    if !selection.excluded.is_empty() {
        let globs: Vec<_> = selection.excluded.iter().map(Pattern::as_str).collect();
        cause += &format!(" outside '{}'", globs.join("' and '"));
    }
    if !filter.is_unfiltered() {
        let topics: Vec<_> = filter.topics().map(Topic::as_str).collect();
        cause += &format!(" on {}", topics.join(" or "));
    }
    Exit::NotFound.because(cause).with_hint(LIST_HINT)
}
