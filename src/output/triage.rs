//! `diagnose` of several groups: one line for each that needs attention, worst first.

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use super::diagnosis::{DiagnosisReport, tone, word};
use super::table::{Cell, Table, push, shorten};
use super::text::{printable, shortened};
use super::total;
use super::ui::{Report, Ui};
use crate::model::cluster::names::{counted, first_few};
use crate::model::diagnosis::{Diagnosis, Finding, Severity};
use crate::model::group::Group;

/// The width of the columns SEVERITY and TIME-LAG, and of the gaps between all five.
const FIXED_WIDTH: usize = 8 + 8 + 8;
/// A long group name is shortened before the cause is cut to less than this.
const SHORTEST_CAUSE: usize = 28;

pub fn show(ui: &Ui, report: &DiagnosisReport) -> Result<()> {
    let mut sick: Vec<_> = report.diagnoses.iter().collect();
    sick.retain(|diagnosis| diagnosis.reaches(Severity::Warning));
    sick.sort_by_cached_key(|diagnosis| diagnosis.triage_order());

    let mut cause_width = usize::MAX;
    let mut short_names = HashMap::new();
    let names: Vec<_> = sick
        .iter()
        .map(|diagnosis| printable(diagnosis.lag.group.id.as_str()))
        .collect();
    if let Some(screen) = ui.terminal_width()
        && ui.fits_to_terminal()
    {
        // The table would otherwise wrap the causes, and a group would take more than one line.
        let room = usize::from(screen).saturating_sub(FIXED_WIDTH + lag_width(&sick));
        let longest_name = names
            .iter()
            .map(|name| name.width())
            .fold("GROUP".len(), usize::max);
        let name_width = longest_name.min(room.saturating_sub(SHORTEST_CAUSE).max(room / 3));
        short_names = shorten::names(&names.iter().map(|name| &**name).collect(), name_width);
        cause_width = room.saturating_sub(name_width);
    }
    let mut table = Table::new(&["SEVERITY", "GROUP", "TIME-LAG", "LAG", "CAUSE"]);
    for (diagnosis, name) in sick.iter().zip(&names) {
        let first = &diagnosis.findings[0];
        let lag = diagnosis.lag.total();
        push!(table; Cell::from(first.severity.name()).toned(tone(first.severity)));
        push!(table; short_names.get(&**name).map_or(&**name, String::as_str), diagnosis.time_lag);
        push!(table; total::cell(lag.lag, &lag, ui.shows_table_to_person()));
        push!(table; cause(&diagnosis.findings, diagnosis.lag.group, cause_width));
    }
    ui.print(|out| {
        ui.write_rows(out, &table)?;
        if !ui.header() {
            return Ok(());
        }
        if !sick.is_empty() {
            writeln!(out)?;
        }
        for line in closing_lines(report, &sick) {
            let line = printable(&line);
            match ui.terminal_width() {
                Some(width) => writeln!(out, "{}", wrapped(&line, width.into()))?,
                None => writeln!(out, "{line}")?,
            }
        }
        if let Some(worst) = sick.first()
            && ui.shows_table_to_person()
            && let Some(command) = report.command(&worst.lag.group.id, &["diagnose".into()])
        {
            writeln!(out, "\nFor a group's evidence and next step:\n  {command}")?;
        }
        Ok(())
    })?;
    ui.notes(report.notes());
    Ok(())
}

fn wrapped(line: &str, width: usize) -> String {
    let options =
        textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(line, options)
}

/// It leaves room for the sign of a lower bound.
fn lag_width(sick: &[&Diagnosis]) -> usize {
    let lags = sick
        .iter()
        .filter_map(|diagnosis| diagnosis.lag.total().lag);
    "LAG"
        .len()
        .max(lags.max().unwrap_or(0).to_string().len() + 1)
}

/// Gives the first finding, and the codes of the other warnings. To fit a width it leaves those
/// out, and then the last clauses of the summary, so that no name or number is cut.
fn cause(findings: &[Finding], group: &Group, width: usize) -> String {
    let first = &findings[0];
    let mut others: Vec<_> = findings[1..]
        .iter()
        .filter(|finding| finding.severity >= Severity::Warning && finding.code != first.code)
        .map(|finding| finding.code.name())
        .collect();
    others.dedup();
    let mut cause = format!("{}: {}", first.code.name(), word(first, group).summary);
    if !others.is_empty() {
        let whole = format!("{cause}; also {}", others.join(", "));
        if whole.width() <= width {
            return whole;
        }
    }
    while cause.width() > width
        && let Some(end) = cause.rfind(", ").or(cause.find(": "))
    {
        cause.truncate(end);
    }
    cause
}

/// A group that could not be judged is never counted as healthy.
fn closing_lines(report: &DiagnosisReport, sick: &[&Diagnosis]) -> Vec<String> {
    let mut undecided: Vec<_> = report.diagnoses.iter().collect();
    undecided
        .retain(|diagnosis| !diagnosis.reaches(Severity::Warning) && diagnosis.is_inconclusive());
    undecided.sort_by_key(|diagnosis| std::cmp::Reverse(diagnosis.time_lag));
    let failed = report.observation.latest().failures.len();
    let healthy = report.diagnoses.len() - sick.len() - undecided.len();

    let all = counted(report.diagnoses.len() + failed, "group");
    let mut lines = vec![format!("{healthy} healthy of {all}.")];
    if failed > 0 {
        lines.push(format!("{failed} could not be read."));
    }
    if !undecided.is_empty() {
        let names = undecided
            .iter()
            .map(|diagnosis| shortened(diagnosis.lag.group.id.as_str(), 60));
        lines.push(format!(
            "{} inconclusive: {}.",
            undecided.len(),
            first_few(names)
        ));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::diagnosis::evidence::{Evidence, Loss};
    use crate::model::testing::{group, tp};

    #[test]
    fn a_cause_gives_up_whole_clauses_and_never_its_code() {
        let loss = Loss {
            tp: tp("t", 1),
            offsets: 5000,
            skipped: None,
        };
        let findings = [
            Finding::new(Severity::Critical, Evidence::RecordsLost(vec![loss])),
            Finding::new(Severity::Warning, Evidence::NoCommit(vec![tp("t", 2)])),
            Finding::new(Severity::Info, Evidence::EagerAssignor("range".into())),
        ];
        for (width, expected) in [
            (80, "records-lost: 5000 offsets, on t:1; also no-commit"),
            (34, "records-lost: 5000 offsets, on t:1"),
            (28, "records-lost: 5000 offsets"),
            (17, "records-lost"),
        ] {
            assert_eq!(cause(&findings, &group(&[]), width), expected);
        }
    }
}
