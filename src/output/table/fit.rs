//! Writes any table so that it fits a terminal. No number is cut, and no column's facts are dropped.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::Table;
use super::column::{Column, label, wrap};
use super::widths::{self, COLUMN_GAP, Need};

const MEMBER_HEADERS: [&str; 3] = ["CONSUMER-ID", "HOST", "CLIENT-ID"];

/// A terminal on which tables are written.
pub struct Screen {
    width: usize,
    colour: bool,
    header: bool,
    /// A later table lines up with the previous one where it can, and then needs no heading.
    previous_widths: Vec<usize>,
    previous_heading: String,
}

/// The columns that are shown, and the facts that have moved from columns to the line above them.
struct Layout<'a> {
    caption: Vec<String>,
    columns: Vec<Column<'a>>,
}

impl Layout<'_> {
    fn has(&self, header: &str) -> bool {
        self.columns.iter().any(|column| column.header == header)
    }

    fn fits_whole(&self, width: usize) -> bool {
        widths::line_width(self.columns.iter().map(|column| column.need().whole)) <= width
    }

    fn fits_shortened(&self, width: usize) -> bool {
        widths::line_width(self.columns.iter().map(|column| column.need().least)) <= width
    }

    /// Moves a column to the caption, if all its rows are the same.
    fn lift(&mut self, header: &str, label: &str) {
        let found = self
            .columns
            .iter()
            .position(|column| column.header == header);
        if let Some(index) = found
            && self.columns.len() > 1
            && let Some(text) = self.columns[index].sole_text()
        {
            self.caption.push(format!("{label}: {text}"));
            self.columns.remove(index);
        }
    }

    /// Gives up one thing after another, the least missed first, until the text fits whole.
    fn tighten(&mut self, screen: &Screen) {
        if screen.header {
            // In a list of groups, the name is the point of the row even if there is only one.
            let rows_are_parts = self.columns[0].cells.len() > 1
                || ["TOPIC", "OWNER", "CONSUMER-ID"]
                    .iter()
                    .any(|header| self.has(header));
            if rows_are_parts || !self.fits_whole(screen.width) {
                self.lift("GROUP", "Group");
            }
        }
        if !self.fits_whole(screen.width) {
            for column in &mut self.columns {
                column.break_title();
            }
        }
        if !self.fits_whole(screen.width) && screen.header {
            self.lift("TOPIC", "Topic");
        }
        if !self.fits_whole(screen.width) {
            for column in &mut self.columns {
                column.abbreviate_title();
            }
        }
        if screen.header && self.columns[0].cells.len() > 1 {
            // The columns on the right are the details, such as the epochs of classic members.
            let details = self
                .columns
                .iter()
                .rev()
                .filter(|column| !column.is_right_aligned);
            for header in Vec::from_iter(details.map(|column| column.header)) {
                if !self.fits_shortened(screen.width) {
                    self.lift(header, label(header));
                }
            }
        }
    }
}

impl Screen {
    pub fn new(width: usize, colour: bool, header: bool) -> Self {
        Self {
            width,
            colour,
            header,
            previous_widths: Vec::new(),
            previous_heading: String::new(),
        }
    }

    pub fn write(&mut self, out: &mut impl Write, table: &Table) -> io::Result<()> {
        let originals = Column::all_of(table);
        let mut layout = Layout {
            caption: Vec::new(),
            columns: Column::all_of(table),
        };
        // A list of members shows their ids whole if there is room, since they are its subject.
        if let Some(start) = table
            .headers
            .windows(3)
            .position(|run| run == MEMBER_HEADERS)
            && let Some(members) = originals[start..].first_chunk()
            && (layout.has("PARTITION") || !layout.fits_whole(self.width))
        {
            let groups = originals.iter().find(|column| column.header == "GROUP");
            let owners = Column::of_owners(groups, members);
            layout.columns.splice(start..start + 3, [owners]);
        }
        layout.tighten(self);

        let mut heading = String::new();
        for line in caption_lines(&layout.caption, self.width) {
            heading += &format!("{line}\n");
        }
        let widths = self.widths(&layout.columns);
        let fits = widths::line_width(widths.iter().copied()) <= self.width;
        if fits && self.header {
            heading += &self.titles(&layout.columns, &widths);
        }
        if heading != self.previous_heading {
            out.write_all(heading.as_bytes())?;
        }
        self.previous_heading = heading;
        if !fits {
            return self.write_labelled(out, &layout.columns);
        }
        self.write_rows(out, &layout.columns, &widths)?;
        self.previous_widths = widths;
        Ok(())
    }

    fn widths(&self, columns: &[Column]) -> Vec<usize> {
        let needs: Vec<Need> = columns.iter().map(Column::need).collect();
        let widths = widths::share(&needs, self.width);
        if self.previous_widths.len() != widths.len() {
            return widths;
        }
        let pairs = widths.iter().zip(&self.previous_widths);
        let lined_up: Vec<_> = pairs.map(|(&now, &before)| now.max(before)).collect();
        if widths::line_width(lined_up.iter().copied()) <= self.width {
            lined_up
        } else {
            widths
        }
    }

    fn styled(&self, text: &str, style: Style) -> String {
        if self.colour && !text.is_empty() {
            format!("{style}{text}{style:#}")
        } else {
            text.into()
        }
    }

    fn padded(&self, text: &str, style: Style, column: &Column, width: usize) -> String {
        let padding = " ".repeat(width.saturating_sub(text.width()));
        let text = self.styled(text, style);
        if column.is_right_aligned {
            padding + &text
        } else {
            text + &padding
        }
    }

    /// A title of one line stands on the lower line, next to its column's cells.
    fn titles(&self, columns: &[Column], widths: &[usize]) -> String {
        let heights = columns.iter().map(|column| column.title.len());
        let mut titles = String::new();
        for lines_below in (0..heights.fold(1, usize::max)).rev() {
            titles += &line_of(columns.iter().zip(widths).map(|(column, &width)| {
                let text = column.title.iter().nth_back(lines_below).unwrap_or(&"");
                self.padded(text, Style::new().bold(), column, width)
            }));
        }
        titles
    }

    fn write_rows(
        &self,
        out: &mut impl Write,
        columns: &[Column],
        widths: &[usize],
    ) -> io::Result<()> {
        let lines: Vec<_> = columns
            .iter()
            .zip(widths)
            .map(|(column, &width)| column.lines(width))
            .collect();
        for row in 0..columns[0].cells.len() {
            let heights = lines.iter().map(|cells| cells[row].len());
            for line in 0..heights.fold(1, usize::max) {
                let cells = columns.iter().enumerate().map(|(index, column)| {
                    let text = lines[index][row].get(line).map_or("", String::as_str);
                    self.padded(text, column.cells[row].style, column, widths[index])
                });
                out.write_all(line_of(cells).as_bytes())?;
            }
        }
        Ok(())
    }

    /// Where the columns cannot stand side by side, each row becomes a few lines of `HEADER value`.
    fn write_labelled(&self, out: &mut impl Write, columns: &[Column]) -> io::Result<()> {
        for row in 0..columns[0].cells.len() {
            let mut used = 0;
            for column in columns {
                let cell = &column.cells[row];
                let label = label(column.header);
                let room = self.width.saturating_sub(COLUMN_GAP + label.len() + 1);
                for text in wrap(&cell.text, room.max(1)) {
                    let width = label.len() + 1 + text.width();
                    if used > 0 {
                        if used + COLUMN_GAP + width > self.width {
                            writeln!(out)?;
                            used = 0;
                        }
                        write!(out, "{:COLUMN_GAP$}", "")?;
                        used += COLUMN_GAP;
                    }
                    let label = self.styled(label, Style::new().dimmed());
                    write!(out, "{label} {}", self.styled(&text, cell.style))?;
                    used += width;
                }
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

/// Keeps each label on one line with its value, where that is possible.
fn caption_lines(parts: &[String], width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for part in parts {
        match lines.last_mut() {
            Some(line) if line.width() + COLUMN_GAP + part.width() <= width => {
                *line += &format!("{:COLUMN_GAP$}{part}", "");
            }
            _ => lines.extend(wrap(part, width)),
        }
    }
    lines
}

fn line_of(cells: impl Iterator<Item = String>) -> String {
    let line = cells.collect::<Vec<_>>().join(&" ".repeat(COLUMN_GAP));
    format!("{}\n", line.trim_end_matches(' '))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::seeded;
    use crate::output::table::push;

    fn fitted(table: &Table, width: usize) -> String {
        let mut out = Vec::new();
        Screen::new(width, false, true)
            .write(&mut out, table)
            .unwrap();
        String::from_utf8(out).unwrap()
    }

    /// The table of `describe` for a Java consumer, whose default client id holds the group's name.
    fn described(groups: &[&str], topic: &str, offset: i64) -> Table {
        let mut table = Table::new(&["GROUP", "TOPIC", "PARTITION"])
            .and_if(true, &["CURRENT-OFFSET", "LOG-END-OFFSET", "LAG"])
            .and_if(true, &MEMBER_HEADERS);
        for &group in groups {
            for (partition, uuid_end) in [(0, "9c41"), (1, "07be")] {
                let client = format!("consumer-{group}-1");
                let id = format!("{client}-3f2b8c1e-5a77-4d0e-b1c9-52d6e8a0{uuid_end}");
                push!(table; group, topic, partition, offset, offset + 800, 800, id, "/10.4.17.203", client);
            }
        }
        table
    }

    #[test]
    fn one_group_moves_to_a_caption_and_its_members_to_one_column() {
        let table = described(&["order-enricher"], "orders", 1_204_200);
        let expected = "\
Group: order-enricher
TOPIC   PARTITION  CURRENT-OFFSET  LOG-END-OFFSET  LAG  OWNER
orders          0         1204200         1205000  800  consumer-order-enricher-1@10.4.17.203#9c41
orders          1         1204200         1205000  800  consumer-order-enricher-1@10.4.17.203#07be
";
        assert_eq!(fitted(&table, 120), expected);
        let expected = "\
Group: order-enricher  Topic: orders
           CURRENT  LOG-END
PARTITION   OFFSET   OFFSET  LAG  OWNER
        0  1204200  1205000  800  consumer-order-enricher-1@10.4.17.203#9c41
        1  1204200  1205000  800  consumer-order-enricher-1@10.4.17.203#07be
";
        assert_eq!(fitted(&table, 80), expected);
    }

    #[test]
    fn a_list_of_one_group_keeps_its_name_in_the_row() {
        let mut table = Table::new(&["GROUP", "STATE"]);
        push!(table; "billing", "Stable");
        assert_eq!(fitted(&table, 80), "GROUP    STATE\nbilling  Stable\n");
    }

    #[test]
    fn details_that_never_differ_move_up_before_rows_are_broken() {
        let mut table = Table::new(&["GROUP", "LAG", "STATUS", "ASSIGNOR"]);
        push!(table; "billing", 5, "ok", "range", "mailer", 5, "ahead", "range");
        let expected =
            "ASSIGNOR: range\nGROUP    LAG  STATUS\nbilling    5  ok\nmailer     5  ahead\n";
        assert_eq!(fitted(&table, 20), expected);
        let expected = "ASSIGNOR: range\nGROUP billing\n  LAG 5  STATUS ok\nGROUP mailer  LAG 5\n  STATUS ahead\n";
        assert_eq!(fitted(&table, 19), expected);
    }

    #[test]
    fn sentences_and_lists_wrap_between_their_numbers() {
        let mut table = Table::new(&["LAG", "DETAIL"]);
        push!(table; 7, "moved back from 1204200 to 1100000", 8, "orders:100,101,102,103,104,105");
        let expected = "\
LAG  DETAIL
  7  moved back from
     1204200 to 1100000
  8  orders:100,101,102,
     103,104,105
";
        assert_eq!(fitted(&table, 26), expected);
    }

    #[test]
    fn a_later_table_repeats_the_header_only_if_its_columns_move() {
        let mut screen = Screen::new(80, false, true);
        let mut out = Vec::new();
        for lag in [1000, 5, 20_000] {
            let mut table = Table::new(&["LAG"]);
            push!(table; lag);
            screen.write(&mut out, &table).unwrap();
        }
        assert_eq!(out, b" LAG\n1000\n   5\n  LAG\n20000\n");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_table_fits_with_whole_numbers_and_rows_that_differ(
            groups in prop::collection::btree_set("[ab订-]{1,90}", 1..4),
            topic in "[a-z.]{1,249}",
            digits in 0..19_u32,
            width in 60..220_usize,
        ) {
            let groups: Vec<_> = groups.iter().map(String::as_str).collect();
            let offset = 9 * 10_i64.pow(digits);
            let text = fitted(&described(&groups, &topic, offset), width);
            prop_assert!(text.lines().all(|line| line.width() <= width), "{text}");
            let count = |wanted: &str| text.split_whitespace().filter(|word| *word == wanted).count();
            prop_assert_eq!(count(&(offset + 800).to_string()), groups.len() * 2, "{}", text);
            let unwrapped = text.replace("\n  OWNER ", "");
            prop_assert_eq!(unwrapped.matches("#07be").count(), groups.len(), "{}", text);
        }
    }
}
