//! Which field of a line is which value.

use super::lines::{Line, whole_number};
use crate::model::cluster::names::{GroupId, Offset, TopicPartition, counted};

pub const SHAPES: &str = "a row is topic,partition,offset or group,topic,partition,offset";

// A header's names are compared with these in lower case, without spaces and punctuation.
const GROUP_NAMES: &[&str] = &[
    "group",
    "groupid",
    "groupname",
    "consumergroup",
    "consumergroupid",
    "consumergroupname",
];
const TOPIC_NAMES: &[&str] = &["topic", "topicname"];
const PARTITION_NAMES: &[&str] = &[
    "partition",
    "partitionid",
    "partitionindex",
    "partitionnumber",
    "partitionno",
];
const OFFSET_NAMES: &[&str] = &[
    "offset",
    "newoffset",
    "targetoffset",
    "currentoffset",
    "committedoffset",
];

#[derive(Clone, Copy)]
pub struct Columns {
    group: Option<usize>,
    topic: usize,
    partition: usize,
    offset: usize,
    /// How many columns the header names, if there is one. Its other columns are ignored.
    header_width: Option<usize>,
}

pub struct Row {
    pub group: Option<GroupId>,
    pub tp: TopicPartition,
    pub offset: Offset,
}

impl Columns {
    /// `None` unless the line is a header.
    pub fn named_by(line: &Line) -> Option<Result<Self, String>> {
        if line.fields.iter().any(|name| name.parse::<f64>().is_ok()) {
            return None;
        }
        let names: Vec<_> = line.fields.iter().map(|name| name.to_lowercase()).collect();
        let named = |word: &str| -> Vec<usize> {
            (0..names.len())
                .filter(|&column| names[column].contains(word))
                .collect()
        };
        let topic = *named("topic").first()?;
        let partition = *named("partition").first()?;
        let offsets = named("offset");
        // A title, or a row's own names, may hold these words too, but not in a column each.
        if topic == partition || offsets.contains(&topic) || offsets.contains(&partition) {
            return None;
        }
        if offsets.len() != 1 {
            return Some(Err(format!(
                "the header must have exactly one offset column; {SHAPES}"
            )));
        }
        Some(Self::of_header(&names))
    }

    /// A name such as `offset_lag` or `partition_count` holds the right word and other numbers, so
    /// only the usual names are taken.
    fn of_header(names: &[String]) -> Result<Self, String> {
        let find = |word: &str, usual_names: &[&str]| {
            let is_usual = |name: &String| {
                let letters = name.replace(|c: char| !c.is_alphanumeric(), "");
                usual_names.contains(&letters.as_str())
            };
            let columns: Vec<_> = (0..names.len())
                .filter(|&column| is_usual(&names[column]))
                .collect();
            match (&columns[..], names.iter().find(|name| name.contains(word))) {
                (&[column], _) => Ok(Some(column)),
                ([], None) => Ok(None),
                ([], Some(name)) => Err(format!(
                    "the column '{name}' may not hold the {word}; if it does, name it '{word}'"
                )),
                _ => Err(format!("the header has more than one {word} column")),
            }
        };
        let required = |word, usual_names| find(word, usual_names)?.ok_or(SHAPES.to_owned());
        let group = find("group", GROUP_NAMES)?;
        if group.is_none()
            && let Some(name) = names.iter().find(|name| name.contains("consumer"))
        {
            return Err(format!(
                "the column '{name}' may hold the group; if it does, name it 'group', and if not, remove it"
            ));
        }
        Ok(Self {
            group,
            topic: required("topic", TOPIC_NAMES)?,
            partition: required("partition", PARTITION_NAMES)?,
            offset: required("offset", OFFSET_NAMES)?,
            header_width: Some(names.len()),
        })
    }

    /// Goes by the first row of a file without a header. A spreadsheet may have left empty columns
    /// between the values.
    pub fn counted_in(line: &Line) -> Result<Self, String> {
        let is_number = |column: usize| whole_number(&line.fields[column]).is_some();
        let columns = |group, topic, partition, offset| Self {
            group,
            topic,
            partition,
            offset,
            header_width: None,
        };
        let filled: Vec<_> = line.filled_columns().collect();
        match filled[..] {
            [_, second, third] if !is_number(second) && is_number(third) => Err(format!(
                "the offset is missing, or '{}' is meant as the partition and is not a whole number; {SHAPES}",
                line.fields[second]
            )),
            [_, _, _] | [_, _, _, _] if !filled.iter().copied().any(is_number) => Err(format!(
                "it has no partition or offset in digits, and is no header that names topic, partition and offset; {SHAPES}"
            )),
            [topic, partition, offset] => Ok(columns(None, topic, partition, offset)),
            [group, topic, partition, offset] => Ok(columns(Some(group), topic, partition, offset)),
            [_, second] if is_number(second) => Err(format!("the offset is missing; {SHAPES}")),
            _ => Err(format!(
                "it has {}; {SHAPES}, and a line that starts with '# ' is a comment",
                counted(filled.len(), "value")
            )),
        }
    }

    pub fn read(self, line: &Line) -> Result<Row, String> {
        if let Some(column) = line.filled_columns().find(|&column| !self.expects(column)) {
            return Err(format!(
                "column {} holds '{}', where earlier lines have nothing",
                column + 1,
                line.fields[column]
            ));
        }
        let offset = Offset(number(line, self.offset, "offset")?);
        let partition = number(line, self.partition, "partition")?;
        let tp = TopicPartition {
            topic: field(line, self.topic, "topic")?.parse()?,
            partition: partition
                .try_into()
                .map_err(|_| "the partition is too large")?,
        };
        let group = match self.group {
            Some(column) => Some(field(line, column, "group")?.into()),
            None => None,
        };
        Ok(Row { group, tp, offset })
    }

    fn expects(self, column: usize) -> bool {
        match self.header_width {
            Some(width) => column < width,
            None => {
                self.group == Some(column)
                    || [self.topic, self.partition, self.offset].contains(&column)
            }
        }
    }
}

fn field<'a>(line: &'a Line, column: usize, what: &str) -> Result<&'a str, String> {
    if !line.filled_columns().any(|filled| filled == column) {
        return Err(format!("the {what} is missing; {SHAPES}"));
    }
    Ok(&line.fields[column])
}

fn number(line: &Line, column: usize, what: &str) -> Result<i64, String> {
    let text = field(line, column, what)?;
    match whole_number(text) {
        Some(number @ 0..) => Ok(number),
        _ => Err(format!(
            "the {what} '{text}' is not a whole number of 0 or more in plain digits"
        )),
    }
}
