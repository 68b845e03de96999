//! The input is a file for `--from-file`, and also the name of a group that is exported.

use crate::model::change::offset_file::{parse, push_row};
use crate::model::change::reset::{GivenOffsets, Offsets};
use crate::model::cluster::names::{GroupId, Offset, Topic};

pub fn check(input: &[u8]) {
    let (text, _, _) = encoding_rs::UTF_8.decode(input);
    let parsed = parse(&text);
    match &parsed {
        Ok(given) => assert_eq!(parse(&export(given)).as_ref(), Ok(given)),
        Err(error) => check_line_number(error, &text),
    }

    // Only between quotes can a line end or a byte order mark be data.
    if !text.contains('"') {
        let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
        assert_eq!(parse(&windows).ok(), parsed.ok());
    }

    // Longer names are all written alike, in quotes.
    if text.len() <= 100 {
        let offsets = Offsets::from([(Topic::from("t").partition(0), Offset(1))]);
        let given = GivenOffsets::PerGroup([(GroupId::from(&*text), offsets)].into());
        assert_eq!(parse(&export(&given)), Ok(given));
    }
}

fn check_line_number(error: &str, text: &str) {
    if let Some(rest) = error.strip_prefix("line ") {
        let (number, _cause) = rest.split_once(':').unwrap();
        let lines = text.replace("\r\n", "\n").split(['\r', '\n']).count();
        assert!((1..=lines).contains(&number.parse().unwrap()), "{error}");
    }
}

fn export(given: &GivenOffsets) -> String {
    let mut csv = String::new();
    let mut push_rows = |group, offsets: &Offsets| {
        for (tp, &offset) in offsets {
            assert!(tp.partition >= 0 && offset.0 >= 0);
            push_row(&mut csv, group, tp, offset);
        }
    };
    match given {
        GivenOffsets::ForAnyGroup(offsets) => push_rows(None, offsets),
        GivenOffsets::PerGroup(groups) => {
            for (group, offsets) in groups {
                push_rows(Some(group), offsets);
            }
        }
    }
    csv
}
