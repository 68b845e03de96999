//! What a person sees, read from an emulated terminal.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use lab::{BaseRecord, Denied, Protocol, wait_for, wait_until};
use portable_pty::{Child, CommandBuilder, PtySize, native_pty_system};

use crate::first_use::stage_big_and_old;
use crate::support::{Case, GLACIAL, is_wait_notice};

const ROWS: u16 = 40;

struct Terminal {
    program: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    emulator: Arc<Mutex<vt100::Parser>>,
    painter: JoinHandle<()>,
}

impl Terminal {
    fn running(command: &Command) -> Self {
        Self::of_width(160, command)
    }

    fn of_width(columns: u16, command: &Command) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        for (name, value) in command.get_envs() {
            builder.env(name, value.unwrap());
        }
        builder.env("TERM", "xterm");

        let size = PtySize {
            rows: ROWS,
            cols: columns,
            ..PtySize::default()
        };
        let pty = native_pty_system().openpty(size).unwrap();
        let [rows, columns] = [ROWS, columns].map(|cells| cells.try_into().unwrap());
        let emulator = Arc::new(Mutex::new(vt100::Parser::new(rows, columns, 0)));
        let mut output = pty.master.try_clone_reader().unwrap();
        let screen = emulator.clone();
        let painter = std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut bytes) {
                screen.lock().unwrap().process(&bytes[..length]);
            }
        });
        let program = pty.slave.spawn_command(builder).unwrap();
        Self {
            program,
            keyboard: pty.master.take_writer().unwrap(),
            emulator,
            painter,
        }
    }

    fn contents(&self) -> String {
        self.emulator.lock().unwrap().screen().contents()
    }

    fn shows(&self, text: &str) -> bool {
        self.contents().contains(text)
    }

    #[track_caller]
    fn await_text(&self, text: &str) {
        wait_until(&format!("{text:?} on the screen"), || self.shows(text));
    }

    fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// The screen that the program leaves behind.
    #[track_caller]
    fn succeeds(self) -> vt100::Screen {
        self.exits(0)
    }

    #[track_caller]
    fn exits(mut self, code: u32) -> vt100::Screen {
        let status = wait_for("the end", || self.program.try_wait().unwrap());
        self.painter.join().unwrap();
        let screen = self.emulator.lock().unwrap().screen().clone();
        assert_eq!(status.exit_code(), code, "{}", screen.contents());
        screen
    }
}

#[test]
fn a_slow_reading_shows_progress_that_gives_way_to_the_table_and_its_total() {
    let case = Case::shared().with_orders();
    let describe = format!(
        "-b {} describe @worker --timeout 60s",
        case.kafka.address(GLACIAL)
    );
    let terminal = Terminal::running(&case.command(&describe));
    terminal.await_text("Reading groups");
    let screen = terminal.succeeds();

    let contents = screen.contents();
    let lines: Vec<_> = contents.lines().collect();
    let top = lines.iter().take_while(|line| is_wait_notice(line)).count();
    let lines = &lines[top..];
    assert!(
        lines[0].starts_with("Group: ") && !contents.contains("Reading"),
        "{contents}"
    );
    assert_eq!(lines[6], "Total lag: 810 offsets on 3 partitions");
    let last_digit_of_lag = lines[1].find(" LAG ").unwrap() as u16 + 3;
    let colour = |row: u16| {
        let cell = screen.cell(top as u16 + row, last_digit_of_lag);
        cell.unwrap().fgcolor()
    };
    assert!(
        colour(2) == colour(3) && colour(3) != colour(4),
        "lag and no lag differ in colour"
    );
}

#[test]
fn the_live_view_follows_the_lag_and_gives_the_screen_back() {
    let case = Case::shared().with_orders();
    for ending in ["q", "\x03"] {
        case.commit("@worker", "@orders", &[90, 200, 100]);
        let mut terminal = Terminal::running(&case.command("watch @worker --interval 100ms"));
        terminal.await_text(" 810 ");
        case.commit("@worker", "@orders", &[90, 323, 100]);
        terminal.await_text(" 687 ");
        terminal.press(ending);
        let screen = terminal.succeeds();
        assert!(!screen.alternate_screen() && !screen.hide_cursor());
    }
}

#[test]
fn tables_fit_from_80_columns_with_a_java_consumers_ids() {
    let case = Case::shared().with_orders();
    let group = "@payments-settlement-reconciliation";
    case.commit(group, "@orders", &[90, 200, 100]);
    let client_id = case.name(&format!("consumer-{group}-1"));
    let join = || {
        let settings = [("client.id", client_id.as_str())];
        case.kafka.consumer(
            Protocol::Classic,
            &case.name(group),
            &[&case.name("@orders")],
            &settings,
        )
    };
    let _members = [join(), join(), join()].map(|member| member.owning(1));
    let lines_at = |width, line: &str| {
        // The emulator joins the rows of a line that the terminal had to wrap.
        let mut shell = case.prepare(Command::new("bash"), "-c");
        shell.arg(case.name(&format!("kcg {line} 2>/dev/null")));
        let contents = Terminal::of_width(width, &shell).succeeds().contents();
        Vec::from_iter(contents.lines().map(String::from))
    };

    for width in [80, 120, 200] {
        for command in [
            "list --time-lag --match '@*'",
            "describe --match '@*' --time-lag",
            "describe --match '@*' --time-lag --verbose",
            "describe --match '@*' --by member",
            "members --match '@*' --verbose",
            "state --match '@*' --verbose",
            "diagnose --match '@*' --window 200ms",
            "watch --match '@*' --count 1 --time-lag",
            "reset-offsets @worker --all-topics --to-offset 150 --clamp",
        ] {
            let lines = lines_at(width, command);
            let fits = |line: &String| line.chars().count() <= width.into();
            assert!(
                lines.len() > 1 && lines.iter().all(fits),
                "{command}: {lines:#?}"
            );
        }
        let lines = lines_at(width, &format!("describe {group}"));
        let owners = lines.iter().filter_map(|line| line.rsplit_once('#'));
        let id_tails: std::collections::BTreeSet<_> = owners.map(|(_, tail)| tail).collect();
        assert_eq!(id_tails.len(), 3, "{lines:#?}");
    }

    let describe = format!("describe {group}");
    let words = |text: &str| Vec::from_iter(text.split_whitespace().map(String::from));
    let piped = case.command(&describe).output().unwrap().stdout;
    let wide = lines_at(400, &format!("{describe} --wide"));
    assert_eq!(
        words(&wide[..4].join("\n")),
        words(str::from_utf8(&piped).unwrap())
    );

    let java = format!("--describe --group {group}");
    let piped = case.command(&java).output().unwrap().stdout;
    assert_eq!(
        words(&lines_at(80, &java).join("\n")),
        words(str::from_utf8(&piped).unwrap())
    );
}

#[test]
fn a_person_gets_plain_words_and_marked_lower_bounds() {
    let case = Case::shared().with_orders();
    case.commit("@g", "@orders", &[10]);
    case.kafka.delete_records(&case.name("@orders"), 0, 50);
    let _member = case
        .kafka
        .join(&case.name("@g"), &case.name("@orders"), &[0, 1]);
    for (line, expected) in [
        ("describe @g --by group", "#LAG-UNKNOWN"),
        ("describe @g --verbose", "  below log start\n"),
        ("members @g --verbose", "≥90"),
    ] {
        let contents = Terminal::running(&case.command(line)).succeeds().contents();
        assert!(contents.contains(expected), "{contents}");
    }
}

#[test]
fn peek_shows_an_avro_record_as_hex_and_keeps_raw_bytes_off_the_terminal() {
    let case = Case::shared();
    case.topic("@t", &[0]);
    let topic = case.name("@t");
    case.kafka
        .produce_records([BaseRecord::to(&topic).payload(&b"\0\0\0\0*\x0eorder-7"[..])]);
    case.commit("@g", "@t", &[0]);
    let block = Terminal::of_width(80, &case.command("peek @g"))
        .succeeds()
        .contents();
    for expected in [
        "13 bytes, schema 42",
        "00 00 00 00 2a 0e 6f 72 64 65 72 2d 37",
        "....*.order-7",
    ] {
        assert!(block.contains(expected), "{block}");
    }
    let refusal = Terminal::running(&case.command("peek @g --raw"))
        .exits(2)
        .contents();
    assert!(
        refusal.starts_with("Error: --raw") && refusal.lines().count() == 1,
        "{refusal}"
    );
}

#[test]
fn the_live_view_puts_the_oldest_backlog_first_filters_and_diagnoses() {
    let case = Case::shared();
    stage_big_and_old(&case);
    let mut terminal = Terminal::of_width(80, &case.command("watch --match '@*' --interval 200ms"));
    terminal.await_text(&case.name("Partitions of @old"));
    terminal.await_text("not moving");
    let screen = terminal.contents();
    let places = ["@old ", "@big ", "@done "].map(|group| screen.find(&case.name(group)).unwrap());
    assert!(
        places.is_sorted() && screen.contains("TIME-LAG"),
        "{screen}"
    );

    terminal.press("/BIG\r");
    terminal.await_text(&case.name("Partitions of @big"));
    wait_until("the filter", || !terminal.shows(&case.name("@old")));
    terminal.press("\r");
    terminal.await_text("no-consumers");
    terminal.press("q");
    terminal.succeeds();
}

#[test]
fn the_live_view_says_why_a_time_lag_is_unknown_and_gives_owners_the_spare_width() {
    let case = Case::shared().with_orders();
    let topic = case.name("@orders");
    let client_id = "consumer-payments-enricher-1";
    let _member = case
        .kafka
        .consumer(
            Protocol::Classic,
            &case.name("@worker"),
            &[&topic],
            &[("client.id", client_id)],
        )
        .owning(3);
    case.kafka.deny(Denied::TopicRead, &topic);
    let mut terminal = Terminal::of_width(120, &case.command("watch @worker"));
    terminal.await_text("missing ACL: Read on the topic");
    terminal.await_text(&format!("{client_id}@127.0.0.1"));
    terminal.press("q");
    terminal.succeeds();
}

#[test]
fn zsh_completes_a_name_and_quotes_it() {
    let case = Case::shared().with_orders();
    case.idle_group("@x:$(id)", "@orders", &[1]);
    let mut zsh = Terminal::running(&case.prepare(Command::new("zsh"), "-f"));
    zsh.press("autoload compinit; compinit -u; source <(kcg completions zsh); echo LOAD''ED\n");
    zsh.await_text("LOADED");
    // A busy machine may need more than the half second, and then nothing is offered. zsh reads the
    // marker only after the completion has ended, so the marker shows when to look.
    let mut attempt = 0;
    wait_until("the name", || {
        attempt += 1;
        zsh.press(&case.name(&format!("\x15kcg describe @x\t#attempt{attempt}")));
        zsh.await_text(&format!("#attempt{attempt}"));
        zsh.shows(&case.name(r"kcg describe @x:\$\(id\)"))
    });
    zsh.press("\x15exit 0\n");
    zsh.succeeds();
}
