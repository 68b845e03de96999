//! How the tool is called.

use lab::Release;

use super::comparable;
use crate::support::Case;

#[test]
fn offline_actions_agree() {
    let case = Case::shared();
    case.compare_read("--validate-regex 'orders-.*'", 0);
    let invalid = "The regular expression `[a` is invalid: ";
    case.java("--validate-regex '[a'").prints(invalid);
    case.run("--validate-regex '[a'").exits(1).prints(invalid);
}

#[test]
fn a_link_with_the_java_tools_name_runs_a_runbook() {
    let case = Case::shared().with_orders();
    let runbook = format!(
        "set -e; ln -s \"$(command -v kcg)\" kafka-consumer-groups.sh; tool='./kafka-consumer-groups.sh --bootstrap-server {}'
        $tool --version
        $tool --describe --group @worker | awk '$1 == \"@worker\" {{ sum += $6 }} END {{ print \"lag\", sum }}'
        $tool --describe --group @worker --members --verbose
        $tool --group @worker --topic @orders --reset-offsets --to-earliest --dry-run
        $tool --group @worker --topic @orders --reset-offsets --to-earliest --execute
        $tool --delete --group @worker",
        case.kafka.bootstrap()
    );
    case.shell(&runbook)
        .exits(0)
        .prints(env!("CARGO_PKG_VERSION"))
        .prints("lag 810\n")
        .prints("('@worker') was successful.");
    assert!(!case.has_group("@worker"));
}

/// Each line packs several oddities, since starting Java takes seconds. The unit tests of the parser
/// have them one by one.
#[test]
fn loose_command_lines_agree() {
    let case = Case::shared().with_orders();
    case.idle_group("-@dashed", "@orders", &[1]);
    case.compare_read(
        "stray -describe -describe=yes -group -@dashed -group=@worker '' --all-topics \
         --to-latest --to-offset 1 --dry-run --execute -- --members",
        0,
    );

    let arrange = || case.commit("@worker", "@orders", &[90, 200, 100]);
    let state = || case.offsets("@worker", "@orders");
    let reset = "-reset-offsets -group @worker -topic @orders:0,1, -execute -execute=true '' \
                 -to-datetime '2020-1-2T 3:4:5.000' -timeout +20000";
    assert_eq!(case.compare(reset, 0, arrange, state), [0, 0, 100]);

    let (_, port) = case.kafka.bootstrap().rsplit_once(':').unwrap();
    let without_host = format!("-bootstrap-server :{port} -describe -group @worker");
    let tool = Release::newest().consumer_groups_tool(&["-XX:TieredStopAtLevel=1"]);
    let java = case.finish(&mut case.prepare(tool, &without_host));
    let kcg = case.run(&without_host).exits(0);
    assert_eq!(comparable(&kcg), comparable(&java));

    case.run("--describe --group @worker @other")
        .exits(0)
        .says("Warning: a word after --group belongs to no flag, and is ignored");
    case.run("--reset-offsets --group @worker --all-topics --to-latest --execute=false")
        .fails_with(2, "the value of --execute has no meaning");
    assert_eq!(state(), [0, 0, 100]);
}
