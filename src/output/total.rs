//! A sum of lag that may leave partitions out.

use super::table::{Cell, Tone};
use crate::model::lag::Total;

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
