//! Which groups and partitions a command is about.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};

use crate::model::cluster::names::{GroupId, Topic, TopicPartition};
use crate::model::group::{Group, GroupType};

#[derive(Clone, Debug)]
pub struct Selection {
    pub names: Names,
    /// The groups that match any of these are left out.
    pub excluded: Vec<Pattern>,
    /// An empty list allows any type. A named group of another type is an error.
    pub types: Vec<GroupType>,
}

#[derive(Clone, Debug)]
pub enum Names {
    Exactly(BTreeSet<GroupId>),
    /// The groups that match any of the patterns.
    Matching(Vec<Pattern>),
    All,
}

impl Selection {
    pub fn all() -> Self {
        Self {
            names: Names::All,
            excluded: Vec::new(),
            types: Vec::new(),
        }
    }

    pub fn named(groups: impl IntoIterator<Item = GroupId>) -> Self {
        Self {
            names: Names::Exactly(groups.into_iter().collect()),
            excluded: Vec::new(),
            types: Vec::new(),
        }
    }

    pub fn one(group: GroupId) -> Self {
        Self::named([group])
    }

    pub fn is_named(&self) -> bool {
        matches!(self.names, Names::Exactly(_))
    }

    pub fn names_one_group(&self) -> bool {
        matches!(&self.names, Names::Exactly(names) if names.len() == 1)
    }

    /// Whether it gives neither names nor types. Scripts that were written for consumer groups
    /// select like this, so other types of group must not make them fail or change more.
    pub fn is_bare_pattern(&self) -> bool {
        !self.is_named() && self.types.is_empty()
    }

    pub fn includes(&self, group: &GroupId) -> bool {
        if self.excluded.iter().any(|pattern| pattern.matches(group)) {
            return false;
        }
        match &self.names {
            Names::Exactly(names) => names.contains(group),
            Names::Matching(patterns) => patterns.iter().any(|pattern| pattern.matches(group)),
            Names::All => true,
        }
    }

    pub fn admits_type_of(&self, group: &Group) -> bool {
        self.types.is_empty() || self.types.contains(&group.type_or_classic())
    }
}

/// A glob over the whole of a group's name.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    matcher: GlobMatcher,
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    fn matches(&self, group: &GroupId) -> bool {
        self.matcher.is_match(group.as_str())
    }
}

impl FromStr for Pattern {
    type Err = globset::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let glob = GlobBuilder::new(text).backslash_escape(true).build()?;
        Ok(Self {
            text: text.into(),
            matcher: glob.compile_matcher(),
        })
    }
}

/// One `--topic` value: `t`, or `t:0,2`.
#[derive(Clone, Debug)]
pub struct TopicChoice {
    topic: Topic,
    partitions: Partitions,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Partitions {
    All,
    Only(BTreeSet<i32>),
}

impl FromStr for TopicChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some((topic, numbers)) = text.split_once(':') else {
            return Ok(Self {
                topic: text.parse()?,
                partitions: Partitions::All,
            });
        };
        let number = |word: &str| {
            let partition = word.trim().parse().ok().filter(|&partition| partition >= 0);
            partition.ok_or_else(|| {
                format!("'{word}' is not a partition number; write {topic} or {topic}:0,2")
            })
        };
        let partitions = numbers.split(',').map(number).collect::<Result<_, _>>()?;
        Ok(Self {
            topic: topic.parse()?,
            partitions: Partitions::Only(partitions),
        })
    }
}

/// The union of the `--topic` values. Without any, it lets everything through.
#[derive(Clone, Debug, Default)]
pub struct TopicFilter(BTreeMap<Topic, Partitions>);

impl TopicFilter {
    pub fn is_unfiltered(&self) -> bool {
        self.0.is_empty()
    }

    pub fn topics(&self) -> impl Iterator<Item = &Topic> {
        self.0.keys()
    }

    pub fn admits_topic(&self, topic: &Topic) -> bool {
        self.is_unfiltered() || self.0.contains_key(topic)
    }

    pub fn admits(&self, tp: &TopicPartition) -> bool {
        match self.0.get(&tp.topic) {
            Some(Partitions::Only(numbers)) => numbers.contains(&tp.partition),
            Some(Partitions::All) => true,
            None => self.is_unfiltered(),
        }
    }

    /// Returns the partitions that were asked for by number, and partition 0 of each whole topic. If
    /// all of these exist, so does everything that the filter names.
    pub fn partitions_to_validate(&self) -> impl Iterator<Item = TopicPartition> {
        self.0.iter().flat_map(|(topic, partitions)| {
            let numbers = match partitions {
                Partitions::All => vec![0],
                Partitions::Only(numbers) => numbers.iter().copied().collect(),
            };
            numbers.into_iter().map(|number| topic.partition(number))
        })
    }
}

impl FromIterator<TopicChoice> for TopicFilter {
    fn from_iter<I: IntoIterator<Item = TopicChoice>>(choices: I) -> Self {
        let mut topics = BTreeMap::new();
        for TopicChoice { topic, partitions } in choices {
            let known = topics
                .entry(topic)
                .or_insert(Partitions::Only(BTreeSet::new()));
            match (known, partitions) {
                (Partitions::Only(known), Partitions::Only(more)) => known.extend(more),
                (known, _) => *known = Partitions::All,
            }
        }
        Self(topics)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{filter, tp};

    #[test]
    fn topic_choices_add_up() {
        let chosen = filter(&["a:0,2,2", "a:3", "b:1", "b", "b:2"]);
        let admitted = |topic| {
            (0..4)
                .filter(|&number| chosen.admits(&tp(topic, number)))
                .collect::<Vec<_>>()
        };
        assert_eq!(admitted("a"), [0, 2, 3]);
        assert_eq!(admitted("b"), [0, 1, 2, 3]);
        assert_eq!(admitted("c"), [0; 0]);
    }

    #[test]
    fn malformed_topic_choices_are_refused() {
        for text in [
            "",
            "a:",
            ":0",
            "a:-1",
            "a:0-2",
            "a:x",
            "a,b",
            "a b",
            "a:0:1",
            "a:2147483648",
        ] {
            assert!(text.parse::<TopicChoice>().is_err(), "{text}");
        }
    }

    #[test]
    fn patterns_match_whole_names() {
        let cases = [
            ("or*", "or/der\n", true),
            ("or", "order", false),
            ("a?c", "abc", true),
            (r"\[x\]", "[x]", true),
        ];
        for (pattern, name, expected) in cases {
            assert_eq!(
                pattern.parse::<Pattern>().unwrap().matches(&name.into()),
                expected,
                "{pattern}"
            );
        }
    }
}
