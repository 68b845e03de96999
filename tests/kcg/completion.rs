//! Completion, through the shells' own scripts.

use std::net::TcpListener;

use crate::support::Case;

impl Case<'_> {
    /// What bash would offer, given the word that it has cut from the end of the line.
    fn in_bash(&self, line: &str, cut: &str) -> Vec<String> {
        self.write("line", line);
        let script = format!(
            "source <(kcg completions bash); COMP_LINE=$(cat line); COMP_POINT=${{#COMP_LINE}}
            _kcg kcg '{cut}'; IFS=$'\\n'; echo \"${{COMPREPLY[*]}}\""
        );
        self.shell(&script).exits(0).rows()
    }
}

#[test]
fn the_committed_scripts_are_the_ones_that_kcg_prints() {
    let case = Case::shared();
    for (shell, file) in [("bash", "kcg.bash"), ("zsh", "_kcg"), ("fish", "kcg.fish")] {
        let committed =
            std::fs::read_to_string(format!("{}/completions/{file}", env!("CARGO_MANIFEST_DIR")));
        assert_eq!(
            case.run(&format!("completions {shell}")).exits(0).stdout,
            committed.unwrap()
        );
        case.shell(&format!(
            "kcg completions {shell} > script && {shell} -n script"
        ))
        .exits(0);
    }
}

#[test]
fn every_subcommand_and_flag_is_offered() {
    let case = Case::shared();
    let subcommands = case.in_bash("kcg ", "");
    for command in kcg::cli::definition().get_subcommands() {
        let name = command.get_name();
        assert!(subcommands.iter().any(|offered| offered == name), "{name}");
        let flags = case.in_bash(&format!("kcg {name} --"), "--");
        for flag in command
            .get_arguments()
            .filter(|flag| !flag.is_hide_set())
            .filter_map(clap::Arg::get_long)
        {
            assert!(flags.contains(&format!("--{flag}")), "{name} --{flag}");
        }
    }
}

#[test]
fn live_names_are_offered_and_quoted() {
    let case = Case::shared().with_orders();
    case.idle_group("@x $(id)", "@orders", &[1]);
    case.idle_group("@x\u{1b}[2J", "@orders", &[1]);
    std::fs::create_dir_all(case.home().join(".config/kcg")).unwrap();
    case.write(
        ".config/kcg/prod.properties",
        &format!("bootstrap.servers={}", case.kafka.bootstrap()),
    );

    // A busy machine may need more than the half second, and then nothing is offered.
    let offered = |line: &str, cut| {
        lab::wait_for("names", || {
            Some(case.in_bash(line, cut)).filter(|names| !names.is_empty())
        })
    };
    assert_eq!(offered("kcg describe @", "@"), ["@worker", r"@x\ \$\(id\)"]);
    assert_eq!(
        offered(
            &format!("kcg -b {} members @w", case.kafka.bootstrap()),
            "@w"
        ),
        ["@worker"]
    );
    assert_eq!(
        offered("kcg --profile prod describe g --topic=@o", "@o"),
        ["@orders"]
    );
    assert_eq!(offered("kcg --describe --group @w", "@w"), ["@worker"]);
    assert_eq!(offered("kcg list --profile p", "p"), ["prod"]);

    let in_fish = "fish --no-config -c 'kcg completions fish | source; complete --do-complete \"kcg delete @w\"'";
    lab::wait_until("a name in fish", || {
        case.shell(in_fish).exits(0).rows() == ["@worker"]
    });
}

#[test]
fn a_cluster_that_does_not_answer_is_given_up_on_in_silence() {
    let case = Case::shared();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let run = case
        .run(&format!(
            "__complete 'kcg -b {} describe @'",
            silent.local_addr().unwrap()
        ))
        .exits(0)
        .within(5);
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("", ""));
}
