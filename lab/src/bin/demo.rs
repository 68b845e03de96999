//! What `scripts/demo` runs. The first argument is the kcg binary.

use std::process::Command;

use lab::{Kafka, Spec};

struct Scene {
    caption: &'static str,
    line: &'static str,
    exit: i32,
}

const SCENES: [Scene; 8] = [
    Scene {
        caption: "Which groups are behind?",
        line: "list --lag",
        exit: 0,
    },
    Scene {
        caption: "On which partitions?",
        line: "describe order-worker",
        exit: 0,
    },
    Scene {
        caption: "Who owns what in a running group?",
        line: "members billing --verbose",
        exit: 0,
    },
    Scene {
        caption: "A running group is never changed.",
        line: "reset-offsets billing --all-topics --to-latest --execute",
        exit: 3,
    },
    Scene {
        caption: "A reset is a preview at first.",
        line: "reset-offsets order-worker --topic orders --to-earliest",
        exit: 0,
    },
    Scene {
        caption: "Now for real.",
        line: "reset-offsets order-worker --topic orders --to-earliest --execute",
        exit: 0,
    },
    Scene {
        caption: "Delete a group that nobody needs.",
        line: "delete old-report",
        exit: 0,
    },
    Scene {
        caption: "Both changes can be undone.",
        line: "undo",
        exit: 0,
    },
];

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (kcg, keep) = match &arguments[..] {
        [kcg] => (kcg, false),
        [kcg, flag] if flag == "--keep" => (kcg, true),
        _ => {
            eprintln!("Usage: scripts/demo [--keep]");
            std::process::exit(2);
        }
    };
    println!("Starting a local Kafka with three consumer groups.");
    let kafka = Kafka::start(Spec::default());
    let _running = kafka.stage_demo();
    // The user's own journal stays free of this cluster's changes.
    let state = kafka.scratch_directory();

    for Scene {
        caption,
        line,
        exit,
    } in SCENES
    {
        println!("\n# {caption}\n$ kcg {line}");
        let mut command = Command::new(kcg);
        command.args(line.split(' ')).env_remove("KCG_PROFILE");
        let status = command
            .env("KCG_BOOTSTRAP_SERVER", kafka.bootstrap())
            .env("KCG_STATE_DIR", state)
            .status();
        assert_eq!(
            status.unwrap().code(),
            Some(exit),
            "the exit code of `kcg {line}`"
        );
        if exit != 0 {
            println!("(exit code {exit})");
        }
    }
    if keep {
        println!("\nStarting four running groups, some of them sick.");
        let _incident = kafka.stage_incident();
        println!("Kafka stays up until Ctrl-C. In another shell:\n");
        println!(
            "  export KCG_BOOTSTRAP_SERVER={} KCG_STATE_DIR={}",
            kafka.bootstrap(),
            state.display()
        );
        println!("  {kcg} watch");
        println!("  {kcg} diagnose");
        loop {
            std::thread::park();
        }
    }
}
