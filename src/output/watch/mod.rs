//! `watch`: a live view for a person, and lines for a program.

mod diagnosis;
mod draw;
mod lines;
mod list;
mod live;
mod rows;
mod view;

pub use diagnosis::DiagnosisPage;
pub use lines::Lines;
pub use live::{Source, show_live};

use crate::model::lag::trend::Outlook;
use crate::model::time::show_age;

/// The word that scripts know.
fn outlook_name(outlook: Outlook) -> String {
    match outlook {
        Outlook::CaughtUp => "0s".into(),
        Outlook::CatchingUp(time) => show_age(time),
        Outlook::Steady => "steady".into(),
        Outlook::FallingBehind => "never".into(),
        Outlook::Unmoved => "unmoved".into(),
    }
}

fn show_outlook(outlook: Outlook) -> String {
    match outlook {
        Outlook::CaughtUp => "caught up".into(),
        Outlook::Unmoved => "not moving".into(),
        _ => outlook_name(outlook),
    }
}
