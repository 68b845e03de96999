//! The three views of `--describe`.

use lab::{Protocol, wait_until};

use crate::support::Case;

#[test]
fn describe_agrees_on_live_groups() {
    let case = Case::shared().with_orders();
    // The Java tool lists this topic before `@orders` in an assignment.
    case.topic("@orders-audit", &[5]);
    case.topic("@retired", &[5]);
    let orders = case.name("@orders");
    let audit = case.name("@orders-audit");
    let mut consumers = Vec::new();
    let mut groups = String::new();
    for &protocol in case.kafka.protocols() {
        let group = case.name(&format!("@{}", protocol.name()));
        groups += &format!(" --group={group}");
        case.kafka.commit(&group, &orders, &[90, 200]);
        case.kafka
            .commit_annotated(&group, &case.name("@retired"), 0, 50, b"");
        let assignor = match protocol {
            Protocol::Classic => ("partition.assignment.strategy", "roundrobin"),
            Protocol::Consumer => ("group.remote.assignor", "range"),
        };
        for pod in ["a", "b", "c", "d", "e"] {
            let identity = if protocol == Protocol::Classic {
                "group.instance.id"
            } else {
                "client.id"
            };
            consumers.push(case.kafka.consumer(
                protocol,
                &group,
                &[&orders, &audit],
                &[assignor, (identity, pod)],
            ));
        }
        wait_until("five members", || {
            case.run(&format!("state {group}")).exits(0).rows()[1].ends_with("Stable 5")
        });
    }
    for view in [
        "",
        "--offsets --verbose",
        "--members",
        "--members --verbose",
        "--state",
        "--state --verbose",
    ] {
        case.compare_read(&format!("--describe {groups} {view}"), 0);
    }
}

#[test]
fn describe_agrees_on_idle_and_missing_groups() {
    let case = Case::shared().with_orders();
    case.commit("@simple", "@orders", &[1]);
    case.kafka
        .join(&case.name("@bare"), &case.name("@orders"), &[])
        .leave();
    for view in ["", "--members", "--state"] {
        case.compare_read(
            &format!(
                "--describe --group @worker --group @simple --group @bare {view} --timeout 20000"
            ),
            0,
        );
        case.run(&format!("--describe --group @missing {view}"))
            .exits(4)
            .prints("Group @missing not found.");
    }
    // An older broker makes the Java tool choose an older phrase.
    if !case.kafka.release().is_3x() {
        case.compare_read("--describe --group @missing", 4);
    }
    case.run("--describe --group @missing --group @worker")
        .exits(6)
        .prints("800")
        .prints("Group @missing not found.");
}

#[test]
fn a_group_between_protocols_shows_all_its_members() {
    let case = Case::with_kip_848().with_orders();
    let join = |protocol: Protocol| {
        case.kafka.consumer(
            protocol,
            &case.name("@worker"),
            &[&case.name("@orders")],
            &[("client.id", protocol.name())],
        )
    };
    let _modern = join(Protocol::Consumer).owning(3);
    let _classic = join(Protocol::Classic);
    wait_until("two members", || {
        case.run("state @worker").rows()[1].ends_with("Stable 2")
    });
    let members = "--describe --group @worker --members --verbose";
    case.compare_read(members, 0);
    let mut upgraded = case.run(members).column("UPGRADED");
    upgraded.sort();
    assert_eq!(upgraded, ["false", "true"]);
}
