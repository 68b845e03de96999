//! One column of a table on a terminal, and how it gives way when the screen is narrow.

use std::borrow::Cow;
use std::collections::BTreeSet;

use anstyle::Style;
use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};
use unicode_width::UnicodeWidthStr;

use super::shorten::{self, Owner};
use super::widths::Need;
use super::{Kind, Table};

/// The columns that hold names, which are shortened. Other text may hold numbers, so it is wrapped.
const NAME_HEADERS: [&str; 9] = [
    "GROUP",
    "TOPIC",
    "CONSUMER-ID",
    "HOST",
    "CLIENT-ID",
    "GROUP-INSTANCE-ID",
    "COORDINATOR",
    "CLUSTER",
    "ASSIGNOR",
];
const MIN_NAME_WIDTH: usize = 12;
/// A word up to this wide is never broken. It holds any number, timestamp or journal id.
const MAX_UNBROKEN_WORD: usize = 26;
/// TIME-LAG and MAX-LAG stay on one line, so that only one column reads LAG.
const MAX_UNBROKEN_TITLE: usize = 8;
const MIN_SENTENCE_WIDTH: usize = 20;

pub struct Column<'a> {
    pub header: &'static str,
    /// The header as it is shown, on one line or two.
    pub title: Vec<&'static str>,
    pub cells: Vec<ShownCell<'a>>,
    pub is_right_aligned: bool,
    /// In the OWNER column, this holds the member of each row.
    owners: Vec<Option<Owner<'a>>>,
}

pub struct ShownCell<'a> {
    pub text: Cow<'a, str>,
    pub style: Style,
    is_known: bool,
}

impl<'a> Column<'a> {
    pub fn all_of(table: &'a Table) -> Vec<Self> {
        let mut columns: Vec<_> = table.headers.iter().copied().map(Self::empty).collect();
        for cell in table.cells(false) {
            let column = &mut columns[cell.column];
            column.is_right_aligned |= cell.kind == Kind::Number;
            column.cells.push(ShownCell {
                text: cell.shown(),
                style: cell.style(),
                is_known: cell.kind != Kind::Unknown,
            });
        }
        columns
    }

    fn empty(header: &'static str) -> Self {
        Self {
            header,
            title: vec![label(header)],
            cells: Vec::new(),
            is_right_aligned: false,
            owners: Vec::new(),
        }
    }

    /// Folds CONSUMER-ID, HOST and CLIENT-ID into one column.
    pub fn of_owners(groups: Option<&'a Column>, [ids, hosts, clients]: &'a [Column; 3]) -> Self {
        let mut column = Self::empty("OWNER");
        for (row, id) in ids.cells.iter().enumerate() {
            if !id.is_known {
                column.owners.push(None);
                continue;
            }
            column.owners.push(Some(Owner {
                group: groups.map_or("", |groups| &groups.cells[row].text),
                consumer_id: &id.text,
                host: &hosts.cells[row].text,
                client_id: &clients.cells[row].text,
            }));
        }
        for label in column.owner_labels(usize::MAX) {
            column.cells.push(ShownCell {
                text: label.into(),
                style: Style::new(),
                is_known: true,
            });
        }
        column
    }

    fn owner_labels(&self, width: usize) -> Vec<String> {
        let labels = shorten::owners(&self.owners.iter().flatten().copied().collect(), width);
        let label =
            |owner: &Option<Owner>| owner.map_or("-".into(), |owner| labels[&owner].clone());
        self.owners.iter().map(label).collect()
    }

    /// Returns the text that every row has, if they all have the same.
    pub fn sole_text(&self) -> Option<&str> {
        let first = self.cells.first()?;
        let is_sole = self.cells.iter().all(|cell| cell.text == first.text);
        if is_sole { Some(&first.text) } else { None }
    }

    /// Breaks the title into two lines, if that makes the column narrower.
    pub fn break_title(&mut self) {
        let title = self.title[0];
        let breaks = title.match_indices(['-', '/']).map(|(index, _)| {
            let (first, second) = title.split_at(index);
            [first, second.trim_start_matches('-')]
        });
        if title.len() > self.need_of_cells().least.max(MAX_UNBROKEN_TITLE)
            && let Some(lines) = breaks.min_by_key(|[first, second]| first.len().max(second.len()))
        {
            self.title = lines.into();
        }
    }

    pub fn abbreviate_title(&mut self) {
        match self.header {
            "PARTITION" => self.title = vec!["PART"],
            "#PARTITIONS" => self.title = vec!["#PARTS"],
            "PRODUCED/S" => self.title = vec!["IN/S"],
            "CONSUMED/S" => self.title = vec!["OUT/S"],
            _ => {}
        }
    }

    fn holds_names(&self) -> bool {
        NAME_HEADERS.contains(&self.header)
    }

    pub fn need(&self) -> Need {
        let title = self.title.iter().map(|line| line.len()).fold(0, usize::max);
        let cells = self.need_of_cells();
        Need {
            least: cells.least.max(title),
            whole: cells.whole.max(title),
            ..cells
        }
    }

    fn need_of_cells(&self) -> Need {
        let texts = self.cells.iter().map(|cell| &*cell.text);
        let whole = texts.clone().map(str::width).fold(0, usize::max);
        if self.is_right_aligned {
            return Need::exactly(whole);
        }
        if self.holds_names() || !self.owners.is_empty() {
            return Need::between(MIN_NAME_WIDTH, whole);
        }
        let word_widths = texts.flat_map(words).map(|word| word.word.width());
        let longest_word = word_widths.fold(MIN_SENTENCE_WIDTH, usize::max);
        Need {
            weight: 2,
            ..Need::between(longest_word.min(MAX_UNBROKEN_WORD), whole)
        }
    }

    /// Returns the lines of each cell at this width.
    pub fn lines(&self, width: usize) -> Vec<Vec<String>> {
        let texts = self.cells.iter().map(|cell| &*cell.text);
        if !self.owners.is_empty() {
            let labels = self.owner_labels(width);
            return labels.iter().map(|label| wrap(label, width)).collect();
        }
        if !self.holds_names() {
            return texts.map(|text| wrap(text, width)).collect();
        }
        let short = shorten::names(&texts.clone().collect::<BTreeSet<_>>(), width);
        let lines = |name| match short.get(name) {
            Some(short) => vec![short.clone()],
            None => wrap(name, width),
        };
        texts.map(lines).collect()
    }
}

/// Scripts rely on the headers, so plainer words for one are shown only to a person.
pub fn label(header: &'static str) -> &'static str {
    match header {
        "#UNCOUNTED" => "#LAG-UNKNOWN",
        _ => header,
    }
}

/// Splits at spaces, and also inside a long list such as `orders:0,1,2;payments:0`.
fn words(text: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let pieces = text.split_inclusive(' ').flat_map(|word| {
        let is_long = word.len() > MIN_SENTENCE_WIDTH;
        word.split_inclusive(move |character| is_long && matches!(character, ',' | ';'))
    });
    Box::new(pieces.map(Word::from))
}

pub fn wrap(text: &str, width: usize) -> Vec<String> {
    if text.width() <= width {
        return vec![text.into()];
    }
    let options = Options::new(width)
        .word_separator(WordSeparator::Custom(words))
        .word_splitter(WordSplitter::NoHyphenation);
    let lines = textwrap::wrap(text, options);
    lines.into_iter().map(Cow::into_owned).collect()
}
