//! Shares the width of a screen among columns.

/// Between two columns there are this many spaces.
pub const COLUMN_GAP: usize = 2;

/// The widths that a column can do with.
#[derive(Clone, Copy)]
pub struct Need {
    pub least: usize,
    /// At this width nothing in the column is shortened or wrapped.
    pub whole: usize,
    /// How many parts of the spare width it takes for each part that an ordinary column takes.
    pub weight: usize,
}

impl Need {
    pub fn exactly(width: usize) -> Self {
        Self::between(width, width)
    }

    pub fn between(least: usize, whole: usize) -> Self {
        Self {
            least: least.min(whole),
            whole,
            weight: 1,
        }
    }
}

pub fn line_width(widths: impl IntoIterator<Item = usize>) -> usize {
    let with_gaps: usize = widths.into_iter().map(|width| width + COLUMN_GAP).sum();
    with_gaps.saturating_sub(COLUMN_GAP)
}

/// Starts each column at its least width, and widens the narrowest that has text left to show
/// until the screen is full. The result is too wide only if the least widths are.
pub fn share(needs: &[Need], screen: usize) -> Vec<usize> {
    let mut widths: Vec<_> = needs.iter().map(|need| need.least).collect();
    for _ in line_width(widths.iter().copied())..screen {
        let wanting = (0..needs.len()).filter(|&column| widths[column] < needs[column].whole);
        let Some(column) = wanting.min_by_key(|&column| widths[column] / needs[column].weight)
        else {
            break;
        };
        widths[column] += 1;
    }
    widths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spare_width_goes_only_to_columns_with_text_for_it() {
        let needs = [Need::between(5, 8), Need::exactly(10), Need::between(5, 60)];
        assert_eq!(share(&needs, 10), [5, 10, 5]);
        assert_eq!(share(&needs, 28), [7, 10, 7]);
        assert_eq!(share(&needs, 50), [8, 10, 28]);
        assert_eq!(share(&needs, 200), [8, 10, 60]);
    }
}
