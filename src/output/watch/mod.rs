//! `watch`: a live view for a person, and lines for a program.

mod draw;
mod lines;
mod live;
mod view;

pub use lines::Lines;
pub use live::show_live;

use crate::model::lag::trend::Outlook;
use crate::model::time::show_age;

fn show_outlook(outlook: Outlook) -> String {
    match outlook {
        Outlook::CaughtUp => "0s".into(),
        Outlook::CatchingUp(time) => show_age(time),
        Outlook::Steady => "steady".into(),
        Outlook::FallingBehind => "never".into(),
        Outlook::Unmoved => "unmoved".into(),
    }
}
