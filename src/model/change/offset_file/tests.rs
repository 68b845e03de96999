use proptest::prelude::*;

use super::*;
use crate::model::testing::{seeded, tp};

fn two_rows() -> Offsets {
    Offsets::from([
        (tp("orders", 0), Offset(90)),
        (tp("orders", 1), Offset(200)),
    ])
}

#[test]
fn three_columns_as_people_save_them() {
    let files = [
        "orders,0,90\norders,1,200\n\n",
        "orders,0,90\r\norders,1,200",
        "orders,0,90\rorders,1,200\r",
        "\n\norders;0;90\n;;\norders;1;200\n",
        "orders\t0\t90\t\t\norders\t1\t200\t\t\n",
        "\"orders\",\"0\",\"90\"\n orders , \"1\" , 200 \n   \n",
        "Topic,Partition,Offset\norders,0,90\norders,1,200\n",
        "Offsets, saved on 2027-01-02 10:00\n\nTOPIC;PARTITION;NEW-OFFSET\norders;0;90\norders;1;200\n",
        "sep=;\nOffsets before the incident;;\norders;0;90\norders;1;200\n",
        "Backup\nSaved 4 January\nExported 2027-01-02 10:00:00\norders,0,90\norders,1,200\n",
        "#backup\n# one, two, three\norders,0,90\n#####\norders,1,200\n",
        "orders 0 90\norders 1 200\n",
        "Saved offsets\nTOPIC   PARTITION  OFFSET\n# a short comment\n orders  0  90 \norders  1  200",
        "orders:0:90\norders:1:200\n",
        "\u{feff}# a comment\r\norders 0 90\r\n\u{feff}orders 1 200\r\n",
        "orders,0.0,90.0\norders,1.0,200.0\n",
        ",topic,partition,offset\n0,orders,0,90.0\n1,orders,1,200.0\n",
        "offset,partition,topic,comment\n90,0,orders,fine\n200,1,orders\n",
        "orders before the incident\nTopic Name,partitionId,committed_offset\norders,0,90\norders,1,200\n",
        "topic,partition_count,partition,offset\norders,2,0,90\norders,2,1,200\n",
        ",orders,,0,90\n,orders,,1,200\n",
        "# backup\norders,0,90\n# again\norders,0,90\norders,1,200\n",
    ];
    for file in files {
        assert_eq!(
            parse(file),
            Ok(GivenOffsets::ForAnyGroup(two_rows())),
            "{file:?}"
        );
    }
}

#[test]
fn four_columns_as_people_save_them() {
    let files = [
        "\"my group,x\",orders,0,90\n\"my group,x\",orders,1,200\n",
        "my group,x;orders;0;90\n\u{feff}my group,x;orders;1;200\n",
        "\"my group,x\",orders,0,90\n\u{feff}\"my group,x\",orders,1,200\n",
        "group;topic;partition;offset\r\nmy group,x;orders;0;90\r\nmy group,x;orders;1;200\r\n",
    ];
    for file in files {
        let expected = GivenOffsets::PerGroup([("my group,x".into(), two_rows())].into());
        assert_eq!(parse(file), Ok(expected), "{file:?}");
    }
}

#[test]
fn a_damaged_row_is_an_error_that_names_its_line() {
    let cases = [
        ("orders,0\norders,1,200", "line 1: the offset is missing"),
        ("orders,0,\norders,1,200", "line 1: the offset is missing"),
        (
            "g,orders,0\ng,orders,1,200",
            "line 1: the offset is missing",
        ),
        (
            "g,orders,0,1\r\n\r\n\r\ng,orders,1\r\n",
            "line 4: the offset is missing",
        ),
        (
            "orders,0,ninety\norders,1,200",
            "line 1: the offset 'ninety'",
        ),
        (
            "orders,O,9O\norders,1,200",
            "line 1: it has no partition or offset in digits",
        ),
        ("orders,0,12.000", "line 1: the offset '12.000'"),
        ("orders,0,12.00", "line 1: the offset '12.00'"),
        ("orders,0,1\rorders,1,x\r", "line 2: the offset 'x'"),
        (
            "Thema;Teil;Position\norders;0;90",
            "line 1: it has no partition or offset in digits",
        ),
        (
            "\"Monday's backup\norders,0,90\n\"\norders,1,200",
            "line 1: it has 1 value",
        ),
        (
            "# saved,\"Monday\norders,0,90\n\"\norders,1,200",
            "line 1: it has 2 values",
        ),
        ("orders,0,90\norders,1,-1", "line 2: the offset '-1'"),
        (
            "orders,0,90\norders,1,1.2E+07",
            "line 2: the offset '1.2E+07'",
        ),
        (
            "orders,0,90\norders,1,\"1,200\"",
            "line 2: the offset '1,200'",
        ),
        (
            "orders,0,90\norders,1,1,200",
            "line 2: column 4 holds '200'",
        ),
        (",orders,0,90\ng,orders,1,200", "line 2: column 1 holds 'g'"),
        (
            "orders,n/a,90",
            "line 1: the offset is missing, or 'n/a' is meant as the partition",
        ),
        ("orders;0;90\norders,1,200\norders,2,5", "line 1:"),
        ("orders 0 90\norders,1,200", "line 1:"),
        ("orders,0,90\nError: the group is active", "line 2:"),
        (
            "orders,0,90\n\norders,0,91",
            "line 3: orders:0 is given offset 91, but line 1 gave it 90",
        ),
        (
            "topic,partition,current-offset,new-offset\norders,0,1,2",
            "line 1: the header must have exactly one",
        ),
        (
            "topic,partition,offset_lag\norders,0,7",
            "line 1: the column 'offset_lag' may not hold the offset",
        ),
        (
            "topic,partition,log-end-offset\norders,0,7",
            "line 1: the column 'log-end-offset' may not hold",
        ),
        (
            "topic,partitions,offset\norders,3,7",
            "line 1: the column 'partitions' may not hold",
        ),
        (
            "group_state,topic,partition,offset\nEmpty,orders,0,7",
            "line 1: the column 'group_state' may not hold",
        ),
        (
            "consumer,topic,partition,offset\ng,orders,0,7",
            "line 1: the column 'consumer' may hold the group",
        ),
        (
            "topic,partition,partition,offset\norders,0,1,7",
            "line 1: the header has more than one partition",
        ),
        (
            "orders\norders,1,5",
            "line 1: it may be a damaged row of 'orders'",
        ),
        ("g\ng,orders,1,5", "line 1: it may be a damaged row of 'g'"),
        ("orders.0.5\norders,1,5", "line 1: it may be a damaged row"),
        ("orders-0: 5\norders,1,5", "line 1: it may be a damaged row"),
        (
            "orders 0 ninety\norders,1,5",
            "line 1: it may be a damaged row",
        ),
        ("orders O\norders 1 5", "line 1: it may be a damaged row"),
        ("", "it holds no offsets"),
        ("topic,partition,offset\n", "it holds no offsets"),
    ];
    for (file, expected) in cases {
        let error = parse(file).expect_err(file);
        assert!(error.starts_with(expected), "{file:?}: {error}");
    }
}

#[test]
fn a_row_with_any_of_its_values_damaged_is_never_skipped() {
    let damages = ["#N/A", "#REF!", "#NV", "###", "NaN", "null", "-", "?", ""];
    for separator in [",", ";", "\t", "|", ":", " "] {
        for row in [&["orders", "0", "90"][..], &["g", "orders", "0", "90"]] {
            let sound = row.join(separator);
            for damage in damages {
                for kept in 0..row.len() {
                    // An empty row is no damage, and spaces cannot show where a value is missing.
                    if damage.is_empty() && (kept == 0 || separator == " ") {
                        continue;
                    }
                    let mut cells = row.to_vec();
                    cells[kept..].fill(damage);
                    let damaged = cells.join(separator);
                    for (file, line) in [
                        (format!("{damaged}\n{sound}\n"), "line 1:"),
                        (format!("{sound}\n{damaged}\n"), "line 2:"),
                    ] {
                        let error = parse(&file).expect_err(&file);
                        assert!(error.starts_with(line), "{file:?}: {error}");
                    }
                }
            }
        }
    }
    for file in [
        "#N/A\norders,0,90",
        "orders,0,90\n#VALUE!",
        "orders 0\norders 1 5",
    ] {
        assert!(
            parse(file).expect_err(file).starts_with("line "),
            "{file:?}"
        );
    }
}

#[test]
fn other_output_that_was_saved_as_a_backup_is_named() {
    let describe = "it is the table that `describe` prints";
    let cases = [
        (
            r#"{"groups":[{"group":"g","lag":5}],"errors":[]}"#,
            "it is JSON",
        ),
        (
            "[\n  {\n    \"topic\": \"orders\",\n    \"partition\": 0\n  }\n]\n",
            "it is JSON",
        ),
        (
            "\nGROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG\ng t 0 1 2 1\n",
            describe,
        ),
        (
            "GROUP,TOPIC,PARTITION,CURRENT-OFFSET,LOG-END-OFFSET,LAG\ng,t,0,1,2,1\n",
            describe,
        ),
        (
            "GROUP  TOPIC  PARTITION  CURRENT-OFFSET  NEW-OFFSET  CHANGE\ng  t  0  1  2  1\n",
            "it is the table that a reset prints",
        ),
    ];
    for (file, expected) in cases {
        let error = parse(file).expect_err(file);
        assert!(error.starts_with(expected), "{file:?}: {error}");
    }
}

#[test]
fn an_endless_line_is_refused() {
    for piece in [",", "x", "\"\n\","] {
        let file = format!("orders,0,90\n{}", piece.repeat(200_000));
        let error = parse(&file).unwrap_err();
        assert!(error.starts_with("line 2: "), "{piece:?}: {error}");
        assert!(error.len() < 200, "{piece:?}: {error}");
    }
}

#[test]
fn endless_topics_are_refused() {
    let file: String = (0..=MAX_TOPICS).map(|n| format!("t{n},0,0\n")).collect();
    assert_eq!(
        parse(&file),
        Err("line 100001: the file is over the limit of 100,000 topics".into())
    );
}

#[test]
fn a_group_with_an_invisible_character_at_either_end_keeps_its_name() {
    for name in ["g\u{a0}", "\u{3000}g", "\u{85}", "\u{feff}g"] {
        let group = GroupId::from(name);
        let mut csv = String::new();
        for (tp, offset) in two_rows() {
            push_row(&mut csv, Some(&group), &tp, offset);
        }
        let expected = GivenOffsets::PerGroup([(group, two_rows())].into());
        assert_eq!(parse(&csv), Ok(expected), "{name:?}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_exported_reads_back(group in "[a-z0-9 ,;:|#\"\t\n=é订]{0,30}", topic in "[a-z0-9._-]{1,30}", offset in 0..=i64::MAX) {
        let (group, tp) = (GroupId::from(group.as_str()), tp(&topic, 3));
        let mut csv = String::new();
        push_row(&mut csv, Some(&group), &tp, Offset(offset));
        prop_assert_eq!(parse(&csv), Ok(GivenOffsets::PerGroup([(group, [(tp, Offset(offset))].into())].into())));
    }

    #[test]
    fn no_text_panics(text in "[a-z0-9 ,;:\"#\r\né\u{feff}]{0,60}") {
        if let Ok(GivenOffsets::ForAnyGroup(offsets)) = parse(&text) {
            prop_assert!(!offsets.is_empty());
        }
    }
}
