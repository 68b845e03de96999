//! `--export` and `--from-file`.

use crate::support::Case;

#[test]
fn an_active_group_exports_its_real_commits() {
    let case = Case::shared();
    case.topic("@t", &[10, 10, 10]);
    case.idle_group("@g", "@t", &[3, 50]);
    let _member = case
        .kafka
        .join(&case.name("@g"), &case.name("@t"), &[0, 1, 2]);
    for command in ["reset-offsets @g", "--reset-offsets --group @g"] {
        let run = case
            .run(&format!("{command} --all-topics --to-current --export"))
            .exits(0)
            .says("@t:2 of '@g' (left alone");
        assert_eq!(run.stdout, "@t,0,3\n@t,1,50\n\n");
        case.run(&format!("{command} --all-topics --to-earliest --export"))
            .exits(3);
    }
}

#[test]
fn many_groups_go_out_and_come_back() {
    let case = Case::shared().with_orders();
    case.idle_group("@my group,x", "@orders", &[1, 2]);
    let exported = case
        .run("reset-offsets --match '@*' --all-topics --to-current --export")
        .exits(0)
        .stdout;
    assert!(
        exported.starts_with("\"@my group,x\",@orders,0,1\n"),
        "{exported}"
    );
    case.write("all.csv", &exported);
    case.run("reset-offsets --match '@*' --all-topics --to-latest --execute")
        .exits(0);

    case.run("reset-offsets @worker --from-file all.csv --topic @orders:1 --execute")
        .exits(0);
    assert_eq!(case.offsets("@worker", "@orders"), [100, 200, 100]);
    assert_eq!(case.offsets("@my group,x", "@orders"), [100, 1000, 100]);
    case.run("delete @worker").exits(0);
    case.run("reset-offsets --all-groups --from-file all.csv --execute")
        .exits(6)
        .says("group '@worker' not found");
    assert_eq!(case.offsets("@my group,x", "@orders"), [1, 2, 100]);
    case.shell("kcg reset-offsets --all-groups --from-file - --create --execute < all.csv")
        .exits(0);
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
}

#[test]
fn a_file_from_a_spreadsheet_reads_like_a_clean_one() {
    let case = Case::shared().with_orders();
    let saved = case.name("\u{feff}Offsets before the incident;;\r\nTopic;Partition;Offset\r\n\r\n\"@orders\"; 0 ;7\r\n;;\r\n@orders;1;8\r\n");
    let utf16: Vec<_> = saved
        .replace(';', "\t")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [saved.into_bytes(), utf16] {
        case.commit("@worker", "@orders", &[90, 200, 100]);
        std::fs::write(case.home().join("saved.csv"), bytes).unwrap();
        case.run("reset-offsets @worker --from-file saved.csv --execute")
            .exits(0);
        assert_eq!(case.offsets("@worker", "@orders"), [7, 8, 100]);
    }
}

#[test]
fn a_bad_file_writes_nothing() {
    let case = Case::shared().with_orders();
    let import = "reset-offsets @worker --from-file bad.csv --execute";
    let cases = [
        (
            "@orders,0,1\n@orders,1\n",
            2,
            "bad.csv: line 2: the offset is missing",
        ),
        (
            "@orders,0,1\n\n@orders,1,ten\n",
            2,
            "line 3: the offset 'ten'",
        ),
        (
            "@orders,0,1\n@orders,0,2\n",
            2,
            "line 2: @orders:0 is given offset 2, but line 1 gave it 1",
        ),
        ("@orders,0,1\n@orders,1,10000\n", 2, "beyond the end"),
        (
            "@orders,0,1\n@orders,9,1\n",
            4,
            "@orders:9: the partition does not exist",
        ),
        (
            "@orders,0,1\n@ordres,0,1\n",
            4,
            "on topic '@ordres': the topic does not exist",
        ),
        ("@worker,@orders,,\n@worker,@orders,1,1\n", 2, "line 1: "),
        ("@orders,0,1\n#N/A,#N/A,#N/A\n", 2, "line 2: "),
    ];
    for (file, code, reason) in cases {
        case.write("bad.csv", file);
        case.run(import).fails_with(code, reason);
    }
    for (format, name) in [
        ("table", "the table that `describe` prints"),
        ("json", "JSON"),
    ] {
        case.shell(&format!("kcg describe @worker -o {format} > bad.csv"))
            .exits(0);
        case.run(import)
            .fails_with(2, &format!("bad.csv: it is {name}"));
    }
    case.write("bad.csv", "@other,@orders,0,1\n");
    case.run(import)
        .exits(4)
        .says("has no selected row in the file");
    case.write("bad.csv", "@orders,0,1\n");
    case.run("reset-offsets --match '@*' --from-file bad.csv --execute")
        .fails_with(2, "the file has no group column");
    case.run("reset-offsets @worker --from-file none.csv")
        .fails_with(1, "cannot read none.csv");

    std::fs::File::create(case.home().join("bad.csv"))
        .unwrap()
        .set_len((64 << 20) + 1)
        .unwrap();
    case.run(import).fails_with(2, "over the limit of 64 MiB");
    case.run("reset-offsets @worker --from-file /dev/zero")
        .fails_with(2, "over the limit of 64 MiB");
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
}

#[test]
fn rows_of_other_groups_are_counted_and_named() {
    let case = Case::shared().with_orders();
    let sound = case.name("@worker,@orders,0,7\n@other,@orders,0,1\n@other,@orders,1,1\n@work");
    let rest = case.name("r,@orders,1,8\n");
    let file = [sound.as_bytes(), b"\xe9", rest.as_bytes()].concat();
    std::fs::write(case.home().join("all.csv"), file).unwrap();
    let note =
        "Ignoring 3 rows of the file, for 2 groups not selected: '@other', '@work\u{fffd}r'.";
    for command in [
        "reset-offsets @worker",
        "reset-offsets --match '@*ker'",
        "--reset-offsets --group @worker",
    ] {
        case.run(&format!("{command} --from-file all.csv --execute"))
            .exits(0)
            .says(note);
        assert_eq!(case.offsets("@worker", "@orders"), [7, 200, 100]);
    }
}

#[test]
fn a_huge_wrong_file_is_refused_quickly() {
    let case = Case::shared().with_orders();
    let import = "reset-offsets @worker --from-file huge.csv --execute";
    let unknown: String = (0..100_000).map(|n| format!("@t{n},0,1\n")).collect();
    case.write("huge.csv", &unknown);
    // The time is mostly the broker's. A client that is slower than linear runs into the timeout.
    case.run(import)
        .exits(4)
        .says("on topic '@t0': the topic does not exist");

    // The limit on data is in KiB. Reading the commas as fields would take fifty times their size.
    case.write("huge.csv", &",".repeat(60_000_000));
    case.shell(&format!("ulimit -d 250000; kcg {import}"))
        .fails_with(2, "line 1: it is over the limit")
        .within(15);
}

#[test]
fn one_huge_group_name_lengthens_only_its_own_rows() {
    let case = Case::shared().with_orders();
    let huge = format!("@{}", "g".repeat(30_000));
    case.idle_group(&huge, "@orders", &[1]);
    let both = format!("--group @worker --group {huge}");
    let commands = [
        "list --match '@*'".into(),
        format!("describe {both}"),
        format!("describe {both} --color always"),
        format!("watch {both} --count 1"),
        format!("--describe {both}"),
        format!("--reset-offsets {both} --all-topics --to-latest --dry-run"),
    ];
    for command in commands {
        let run = case.run(&command).exits(0).prints(&huge);
        for line in run.stdout.lines() {
            assert!(line.contains(&huge) || line.len() < 300, "{:.20}", command);
        }
    }
    // Tests that list the whole cluster need not see it.
    case.run(&format!("delete {huge}")).exits(0);
}
