//! `describe -o prometheus`: the text format, under kafka_exporter's names where it has one.
//!
//! What is unknown has no sample.

use std::fmt::Display;
use std::io::{self, Write};

use super::lag::LagReport;
use super::text::printable;
use crate::model::cluster::names::GroupId;
use crate::model::lag::{LagRow, Total};

pub(super) fn write(out: &mut impl Write, report: &LagReport, to_terminal: bool) -> io::Result<()> {
    let mut page = Page {
        out,
        report,
        to_terminal,
    };
    page.by_partition(
        "kafka_consumergroup_current_offset",
        "The committed offset.",
        |row| row.offset(),
    )?;
    page.by_partition(
        "kafka_consumergroup_lag",
        "The log end offset minus the committed offset.",
        |row| row.lag(),
    )?;
    // A sum that fell because a broker did would look like good news.
    page.by_topic(
        "kafka_consumergroup_lag_sum",
        "The lag on a topic's committed partitions.",
        |rows| {
            Total::of(rows)
                .lag
                .filter(|_| rows.iter().all(|row| row.log.is_ok()))
        },
    )?;
    let name = page.declare("kafka_consumergroup_members", "The members of the group.")?;
    for lag in report.groups {
        if let Some(count) = lag.group.member_count() {
            writeln!(
                page.out,
                "{name}{{{}}} {count}",
                page.group_label(&lag.group.id)
            )?;
        }
    }
    page.by_topic(
        "kcg_consumergroup_uncounted_partitions",
        "Partitions whose lag is unknown or negative.",
        |rows| Some(Total::of(rows).uncounted),
    )?;
    if let Some(backlog) = report.backlog {
        page.by_partition(
            "kcg_consumergroup_time_lag_seconds",
            "The age of the first unconsumed record.",
            |row| backlog.time_lag(row).ok().map(|age| age.as_secs_f64()),
        )?;
    }
    let name = page.declare(
        "kcg_describe_errors",
        "Groups that could not be read, and gaps in the list of groups.",
    )?;
    writeln!(
        page.out,
        "{name} {}",
        report.snapshot.failures.len() + report.snapshot.gaps.len()
    )
}

struct Page<'a, W> {
    out: &'a mut W,
    report: &'a LagReport<'a>,
    to_terminal: bool,
}

impl<W: Write> Page<'_, W> {
    fn declare(&mut self, name: &'static str, help: &str) -> io::Result<&'static str> {
        writeln!(self.out, "# HELP {name} {help}\n# TYPE {name} gauge").map(|()| name)
    }

    fn group_label(&self, group: &GroupId) -> String {
        format!("consumergroup=\"{}\"", self.escaped(group.as_str()))
    }

    fn escaped(&self, text: &str) -> String {
        let text = if self.to_terminal {
            printable(text)
        } else {
            text.into()
        };
        text.replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('\n', r"\n")
    }

    fn by_partition<T: Display>(
        &mut self,
        name: &'static str,
        help: &str,
        value: impl Fn(&LagRow) -> Option<T>,
    ) -> io::Result<()> {
        self.declare(name, help)?;
        for lag in self.report.groups {
            let group = self.group_label(&lag.group.id);
            for (tp, value) in lag
                .rows
                .iter()
                .filter_map(|row| Some((&row.tp, value(row)?)))
            {
                let topic = self.escaped(tp.topic.as_str());
                writeln!(
                    self.out,
                    "{name}{{{group},partition=\"{}\",topic=\"{topic}\"}} {value}",
                    tp.partition
                )?;
            }
        }
        Ok(())
    }

    /// The rows are in the order of their names.
    fn by_topic<T: Display>(
        &mut self,
        name: &'static str,
        help: &str,
        value: impl Fn(&[LagRow]) -> Option<T>,
    ) -> io::Result<()> {
        self.declare(name, help)?;
        for lag in self.report.groups {
            let group = self.group_label(&lag.group.id);
            for rows in lag.rows.chunk_by(|a, b| a.tp.topic == b.tp.topic) {
                if let Some(value) = value(rows) {
                    writeln!(
                        self.out,
                        "{name}{{{group},topic=\"{}\"}} {value}",
                        self.escaped(rows[0].tp.topic.as_str())
                    )?;
                }
            }
        }
        Ok(())
    }
}
