//! `--export` and `--from-file`: the offset file that kcg and the Java tool both write and read.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context, Result};

use super::change::ChangeView;
use super::notes::Note;
use super::text::{printable, shortened};
use super::ui::{Report, Ui};
use crate::model::change::offset_file::push_row;
use crate::model::change::outcome::Outcome;
use crate::model::change::reset::Offsets;
use crate::model::cluster::names::{GroupId, counted, first_few};
use crate::model::group::selection::Selection;

impl Ui {
    /// Unlike other output, an export fails on a closed pipe: a backup that is cut short must not
    /// look whole.
    pub fn export(&self, view: &ChangeView, with_groups: bool) -> Result<()> {
        let mut csv = String::new();
        let mut remarks = Vec::new();
        for plan in &view.report.plans {
            let group = if with_groups { Some(&plan.group) } else { None };
            for step in &plan.steps {
                if let Some(remark) = step.remark {
                    remarks.push(format!("{} of '{}' ({remark})", step.tp, plan.group));
                }
                if let Outcome::Planned | Outcome::Unchanged | Outcome::Done = step.outcome
                    && let Some(offset) = step.new_offset()
                {
                    push_row(&mut csv, group, &step.tp, offset);
                }
            }
        }
        let printed = self.try_print(|out| {
            if !self.to_terminal() {
                return writeln!(out, "{csv}");
            }
            csv.lines()
                .try_for_each(|line| writeln!(out, "{}", printable(line)))
        });
        if !remarks.is_empty() {
            self.notes([Note::Info(format!("Take note of {}.", first_few(remarks)))]);
        }
        self.notes(view.notes());
        printed.context("the export is incomplete: cannot write to standard output")
    }
}

/// Names the groups of an offset file that are not selected. One may be a selected group whose name
/// was damaged, which would otherwise lose some of its rows unnoticed.
pub fn ignored_rows(file: &BTreeMap<GroupId, Offsets>, selection: &Selection) -> Option<Note> {
    let mut row_count = 0;
    let mut names = Vec::new();
    for (group, offsets) in file {
        if !selection.includes(group) {
            row_count += offsets.len();
            names.push(format!("'{}'", shortened(group.as_str(), 100)));
        }
    }
    if names.is_empty() {
        return None;
    }
    Some(Note::Info(format!(
        "Ignoring {} of the file, for {} not selected: {}.",
        counted(row_count, "row"),
        counted(names.len(), "group"),
        first_few(names)
    )))
}
