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
