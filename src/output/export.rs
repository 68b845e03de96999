//! `--export`: the planned offsets as the CSV that `--from-file` and the Java tool read.

use std::io::Write;

use anyhow::{Context, Result};

use super::change::ChangeView;
use super::notes::Note;
use super::text::printable;
use super::ui::{Report, Ui};
use crate::model::change::offset_file::push_row;
use crate::model::change::outcome::Outcome;
use crate::model::cluster::names::first_few;

impl Ui {
    /// Unlike other output, it fails on a closed pipe: a backup that is cut short must not look whole.
    pub fn export(&self, view: &ChangeView, with_groups: bool) -> Result<()> {
        let mut csv = String::new();
        let mut remarks = Vec::new();
        for plan in &view.report.plans {
            for step in &plan.steps {
                remarks.extend(
                    step.remark
                        .map(|remark| format!("{} of '{}' ({remark})", step.tp, plan.group)),
                );
                if let (Some(offset), Outcome::Planned | Outcome::Unchanged | Outcome::Done) =
                    (step.new_offset(), step.outcome)
                {
                    push_row(
                        &mut csv,
                        with_groups.then_some(&plan.group),
                        &step.tp,
                        offset,
                    );
                }
            }
        }
        let printed = self.try_print(|out| match self.to_terminal() {
            true => csv
                .lines()
                .try_for_each(|line| writeln!(out, "{}", printable(line))),
            false => writeln!(out, "{csv}"),
        });
        self.notes(
            (!remarks.is_empty())
                .then(|| Note::Info(format!("Take note of {}.", first_few(remarks)))),
        );
        self.notes(view.notes());
        printed.context("the export is incomplete: cannot write to standard output")
    }
}
