//! The help, the man pages and the docs say what the binary does.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use lab::{Kafka, Spec};

use crate::support::Case;

const EXAMPLES: &str = "Examples:\n";
const EXAMPLE_ADDRESSES: [&str; 2] = ["localhost:9092", "kafka-1:9093"];
const EXAMPLE_JOURNAL_ID: &str = "20270131-093000-k7Qx2b";

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The definition of kcg itself, and then that of each subcommand.
fn commands() -> Vec<clap::Command> {
    let mut root = kcg::cli::definition().disable_help_subcommand(true);
    root.build();
    [root.clone()]
        .into_iter()
        .chain(root.get_subcommands().cloned())
        .collect()
}

fn examples(command: &clap::Command) -> Vec<String> {
    let help = command
        .get_after_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    help.split_once(EXAMPLES)
        .map_or("", |(_, lines)| lines)
        .lines()
        .map(|line| line.trim().to_owned())
        .collect()
}

fn verbatim(section: &str, text: &str) -> String {
    let escaped = text
        .replace('\\', r"\e")
        .replace('-', r"\-")
        .replace('\'', r"\(aq");
    format!(".SH {section}\n.nf\n{escaped}\n.fi\n")
}

fn man_page(command: &clap::Command) -> String {
    let man = clap_mangen::Man::new(command.clone().after_help(None::<&str>))
        .source(format!("kcg {}", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render_title(&mut page).unwrap();
    man.render_name_section(&mut page).unwrap();
    // The generated synopsis lists every flag, in a block that nobody can read.
    let usage = command
        .clone()
        .render_usage()
        .to_string()
        .replace("Usage: ", "");
    page.extend(verbatim("SYNOPSIS", &usage).bytes());
    man.render_description_section(&mut page).unwrap();
    if command.has_subcommands() {
        man.render_subcommands_section(&mut page).unwrap();
    }
    man.render_options_section(&mut page).unwrap();
    let examples = verbatim("EXAMPLES", &examples(command).join("\n"));
    let last = if command.has_subcommands() {
        include_str!("fixtures/man-sections.roff")
    } else {
        ".SH \"SEE ALSO\"\n\\fBkcg\\fR(1) for exit codes and the environment.\n"
    };
    format!("{}{examples}{last}", String::from_utf8(page).unwrap())
}

#[test]
fn man_pages_match_the_definitions() {
    let name = |command: &clap::Command| clap_mangen::Man::new(command.clone()).get_filename();
    let generated: BTreeMap<_, _> = commands()
        .iter()
        .map(|command| (name(command), man_page(command)))
        .collect();
    let directory = in_project("man");
    if std::env::var_os("UPDATE_MAN").is_some() {
        let _ = fs::remove_dir_all(&directory);
        fs::create_dir(&directory).unwrap();
        for (file, page) in &generated {
            fs::write(directory.join(file), page).unwrap();
        }
    }
    let read = |file: fs::DirEntry| {
        (
            file.file_name().into_string().unwrap(),
            fs::read_to_string(file.path()).unwrap(),
        )
    };
    let committed: BTreeMap<_, _> = fs::read_dir(directory)
        .unwrap()
        .flatten()
        .map(read)
        .collect();
    assert!(
        committed == generated,
        "man/ has drifted; run `UPDATE_MAN=1 scripts/test man_pages`"
    );
}

#[test]
fn each_help_opens_with_its_purpose_and_ends_with_examples() {
    let case = Case::shared();
    for command in commands() {
        let examples = examples(&command);
        assert!(
            matches!(examples.len(), 2 | 3),
            "{} has {examples:?}",
            command.get_name()
        );
        let name = if command.has_subcommands() {
            ""
        } else {
            command.get_name()
        };
        let help = case
            .run(&format!("{name} --help"))
            .exits(0)
            .rows()
            .join(" ");
        assert!(
            help.starts_with(&command.get_about().unwrap().to_string()),
            "{help}"
        );
        assert!(help.ends_with(&examples.join(" ")), "{help}");
    }
}

/// The kcg commands in each `sh` or `console` block of a page. Other blocks need more than a demo cluster.
fn documented_examples(page: &str) -> Vec<Vec<String>> {
    let blocks = page
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'));
    let commands = |(language, lines): (&str, &str)| {
        let prompt = match language {
            "sh" => "",
            "console" => "$ ",
            _ => return None,
        };
        let lines = lines.replace("\\\n", " ");
        let commands = lines
            .lines()
            .filter_map(|line| line.strip_prefix(prompt))
            .filter(|line| line.starts_with("kcg "));
        Some(commands.map(String::from).collect())
    };
    blocks.filter_map(commands).collect()
}

/// An example exits 0, unless it ends with a comment such as `# exits 3`.
#[test]
fn every_example_runs_on_the_demo_cluster() {
    let pages = fs::read_dir(in_project("docs"))
        .unwrap()
        .map(|file| file.unwrap().path())
        .chain([in_project("README.md")]);
    let mut blocks: Vec<_> = pages
        .flat_map(|page| documented_examples(&fs::read_to_string(page).unwrap()))
        .collect();
    blocks.extend(commands().iter().map(examples));
    blocks.retain(|block| !block.is_empty());
    assert!(blocks.len() > commands().len() + 5);

    let kafka = Kafka::start(Spec::default());
    let _running = kafka.stage_demo();
    for block in blocks {
        let case = Case::on(&kafka);
        kafka.stage_idle_groups();
        fs::create_dir_all(case.home().join(".config/kcg")).unwrap();
        for settings in ["client.properties", ".config/kcg/prod.properties"] {
            case.write(
                settings,
                &format!("bootstrap.servers={}", kafka.bootstrap()),
            );
        }
        for example in block {
            let mut line = EXAMPLE_ADDRESSES
                .iter()
                .fold(example.clone(), |line, address| {
                    line.replace(address, kafka.bootstrap())
                });
            if line.contains(EXAMPLE_JOURNAL_ID) {
                let change = case
                    .run("reset-offsets old-report --all-topics --shift-by 1 --execute -o json")
                    .json();
                line = line.replace(EXAMPLE_JOURNAL_ID, change["undo_id"].as_str().unwrap());
            }
            // Without --count, `watch` never ends.
            if line.starts_with("kcg watch") && !line.contains("--count") {
                line = line.replacen("kcg watch", "kcg watch --count 1", 1);
            }
            let expected = line
                .split_once("# exits ")
                .map_or(0, |(_, code)| code[..1].parse().unwrap());
            let run = case.shell(&line);
            assert_eq!(run.code, Some(expected), "{example}\n{}", run.stderr);
        }
    }
}
