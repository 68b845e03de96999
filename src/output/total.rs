//! A sum of lag that may leave partitions out.

use super::table::{Cell, Tone};
use crate::model::lag::Total;
use crate::model::lag::order::TimeLag;
use crate::model::time::show_age;

/// Shows `lag`, which is the sum or the maximum of `total`. A person sees a lower bound marked as one.
/// A script expects a plain number, so it gets none while a partition is unavailable.
pub(super) fn cell(lag: Option<i64>, total: &Total, to_person: bool) -> Cell<'static> {
    match lag {
        Some(lag) if to_person && total.uncounted > 0 => {
            Cell::quantity(format!("≥{lag}")).toned(Tone::Warning)
        }
        _ if total.has_unavailable => Cell::UNKNOWN,
        _ => Cell::lag(lag),
    }
}

/// A person sees a lower bound marked as one, and a script sees it as unknown.
pub(super) fn time_lag_cell(time_lag: TimeLag, to_person: bool) -> Cell<'static> {
    match time_lag.oldest {
        Some(age) if to_person && time_lag.is_partial && !age.is_zero() => {
            Cell::quantity(format!("≥{}", show_age(age))).toned(Tone::Warning)
        }
        _ => time_lag.exact().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::table::Table;

    #[test]
    fn a_lower_bound_never_passes_for_the_sum() {
        for (uncounted, has_unavailable, to_person, expected) in [
            (0, false, true, "180\n"),
            (1, true, true, "≥180\n"),
            (1, false, true, "≥180\n"),
            (1, true, false, "-\n"),
            (1, false, false, "180\n"),
        ] {
            let total = Total {
                uncounted,
                has_unavailable,
                ..Total::default()
            };
            let mut table = Table::new(&["LAG"]);
            table.push(cell(Some(180), &total, to_person));
            let mut out = Vec::new();
            table.write_aligned(&mut out, false).unwrap();
            assert_eq!(String::from_utf8(out).unwrap(), expected);
        }
    }
}
