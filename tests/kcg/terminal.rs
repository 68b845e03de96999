//! What a person sees, read from an emulated terminal.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use lab::{wait_for, wait_until};
use portable_pty::{Child, CommandBuilder, PtySize, native_pty_system};

use crate::support::{Case, GLACIAL};

const SIZE: PtySize = PtySize {
    rows: 30,
    cols: 160,
    pixel_width: 0,
    pixel_height: 0,
};

struct Terminal {
    program: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    emulator: Arc<Mutex<vt100::Parser>>,
    painter: JoinHandle<()>,
}

impl Terminal {
    fn running(command: &Command) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        for (name, value) in command.get_envs() {
            builder.env(name, value.unwrap());
        }
        builder.env("TERM", "xterm");

        let pty = native_pty_system().openpty(SIZE).unwrap();
        let [rows, columns] = [SIZE.rows, SIZE.cols].map(|cells| cells.try_into().unwrap());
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

    fn shows(&self, text: &str) -> bool {
        self.emulator
            .lock()
            .unwrap()
            .screen()
            .contents()
            .contains(text)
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
    fn succeeds(mut self) -> vt100::Screen {
        let status = wait_for("the end", || self.program.try_wait().unwrap());
        self.painter.join().unwrap();
        let screen = self.emulator.lock().unwrap().screen().clone();
        assert!(status.success(), "{status}\n{}", screen.contents());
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
    assert!(
        lines[0].starts_with("Group: ") && !contents.contains("Reading"),
        "{contents}"
    );
    assert_eq!(lines[6], "Total lag: 810 offsets on 3 partitions");
    let last_digit_of_lag = lines[1].find(" LAG ").unwrap() as u16 + 3;
    let colour = |row| screen.cell(row, last_digit_of_lag).unwrap().fgcolor();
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
