//! Group names come from strangers.

use unicode_width::UnicodeWidthStr;

use crate::support::Case;

const NAMES: [&str; 9] = [
    "a,b@",
    "two words@",
    "[x]*@",
    "`id`$(id)@",
    "-dash@",
    "=1+1@",
    "\u{1b}[2Jline\nbreak@",
    "订单😀@",
    "\"quoted\"@",
];

#[test]
fn awkward_names_stay_whole_and_harmless() {
    let case = Case::shared().with_orders();
    NAMES
        .iter()
        .for_each(|name| case.idle_group(name, "@orders", &[1]));
    let all = "--match '?*@' --topic @orders:0";

    for name in NAMES {
        let run = case.finish(
            case.command("describe -o json")
                .arg(format!("--group={}", case.name(name))),
        );
        assert_eq!(run.exits(0).json()["groups"][0]["group"], name);
    }
    for styling in ["never", "always"] {
        let run = case
            .run(&format!("describe {all} --color {styling}"))
            .exits(0)
            .prints(r"\u{1b}[2Jline\nbreak@");
        assert!(!(run.stdout.clone() + &run.stderr).contains("\u{1b}[2J"));
        assert_eq!(run.stdout.lines().count(), 1 + NAMES.len());
    }
    let table = case.run(&format!("describe {all} --no-header")).stdout;
    let topic_columns: Vec<_> = table
        .lines()
        .map(|line| line[..line.find("@orders").unwrap()].width())
        .collect();
    assert_eq!(topic_columns, [topic_columns[0]; NAMES.len()], "{table}");

    let csv = case.run(&format!("describe {all} -o csv")).stdout;
    let mut cells: Vec<_> = csv::Reader::from_reader(csv.as_bytes())
        .records()
        .map(|row| row.unwrap()[0].to_owned())
        .collect();
    let mut expected = NAMES.map(|name| {
        if name.starts_with(['-', '=']) {
            format!("'{name}")
        } else {
            name.into()
        }
    });
    cells.sort();
    expected.sort();
    assert_eq!(cells, expected);

    case.shell(&format!(
        "kcg reset-offsets {all} --to-current --export > saved.csv"
    ))
    .exits(0);
    case.run("delete --match '?*@' --execute").exits(0);
    assert!(!NAMES.iter().any(|name| case.has_group(name)));
    case.run("reset-offsets --all-groups --from-file saved.csv --create --execute")
        .exits(0);
    assert!(
        NAMES
            .iter()
            .all(|name| case.offsets(name, "@orders") == [1])
    );
}

#[test]
fn a_name_is_not_cut_at_a_nul() {
    let case = Case::shared().with_orders();
    case.idle_group("@worker\0x", "@orders", &[5]);
    let _member = case
        .kafka
        .join(&case.name("@worker"), &case.name("@orders"), &[]);
    assert_eq!(
        case.run("list --match '@*' --no-header").exits(0).rows(),
        ["@worker classic Stable", r"@worker\u{0}x classic Empty"]
    );
    case.run("delete-offsets --match @worker --topic @orders --execute")
        .exits(3);
    case.run("delete --match '@worker?x' --execute").exits(0);
    assert!(!case.has_group("@worker\0x"));
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
}

#[test]
fn the_empty_name_is_a_group_and_an_endless_one_is_refused_at_once() {
    let case = Case::shared().with_orders();
    case.commit("", "@orders", &[5]);
    assert_eq!(
        case.run("describe '' -o json").exits(0).json()["groups"][0]["lag"],
        95
    );
    case.run("delete '' --settle 0s").exits(0);
    assert!(!case.has_group(""));

    for command in ["describe", "delete"] {
        case.run(&format!("{command} {} --timeout 10m", "x".repeat(32_768)))
            .fails_with(1, "longer than Kafka's limit of 32,767 bytes")
            .within(20);
    }
}
