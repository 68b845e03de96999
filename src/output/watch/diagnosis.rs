//! The page that Enter opens: what `kcg diagnose` says of the selected group.

use crate::model::cluster::names::GroupId;
use crate::output::notes::Note;
use crate::output::prose::Prose;
use crate::output::table::Tone;
use crate::output::ui::Report;

pub struct DiagnosisPage {
    pub(super) group: GroupId,
    pub(super) prose: Prose,
}

impl DiagnosisPage {
    pub fn of(group: GroupId, report: &impl Report) -> Self {
        let mut prose = report.prose().unwrap_or_default();
        // The live view covers stderr, so the notes go on the page.
        for note in report.notes() {
            let tone = match note {
                Note::Info(_) => Tone::Plain,
                Note::Warning(_) => Tone::Warning,
                Note::Error(_) => Tone::Bad,
            };
            prose.heading(note.to_string(), tone);
        }
        Self { group, prose }
    }

    pub fn failed(group: GroupId, error: &anyhow::Error) -> Self {
        let mut prose = Prose::default();
        prose.heading(Note::Error(format!("{error:#}")).to_string(), Tone::Bad);
        Self { group, prose }
    }
}
