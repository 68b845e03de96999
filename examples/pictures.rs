//! What `scripts/pictures` runs: it renders the README's pictures from kcg's real screens on the
//! demo cluster. The first argument is the kcg binary.

use std::fmt::Write as _;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lab::{Kafka, Spec};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use vt100::{Cell, Color, Screen};

const COLUMNS: u16 = 110;
const ROWS: u16 = 16;
const CELL_WIDTH: f32 = 8.4;
const CELL_HEIGHT: f32 = 19.0;
const MARGIN: f32 = 14.0;
const BACKGROUND: &str = "#16181d";
const FOREGROUND: &str = "#d8dee9";
/// The eight colours of a terminal.
const PALETTE: [&str; 8] = [
    "#16181d", "#f47067", "#7ece80", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", "#d8dee9",
];
const BARS: &str = "▁▂▃▄▅▆▇█";
/// In this time `watch` fills its sparklines, and a stuck partition has clearly stopped.
const WATCHED: Duration = Duration::from_secs(45);

fn main() {
    let kcg = std::env::args().nth(1).expect("the path of kcg");
    let kafka = Kafka::start(Spec::default());
    let _running = kafka.stage_demo();
    let _incident = kafka.stage_incident();
    for (command, quit_after) in [("watch", Some(WATCHED)), ("diagnose", None)] {
        let screen = screen_of(&kcg, &kafka, command, quit_after);
        let path = format!("{}/docs/{command}.svg", env!("CARGO_MANIFEST_DIR"));
        std::fs::write(&path, svg(&screen)).unwrap();
        println!("{}\n\nWrote {path}.", screen.contents());
    }
}

/// Returns the screen when the command ends, or just before it is told to quit.
fn screen_of(kcg: &str, kafka: &Kafka, command: &str, quit_after: Option<Duration>) -> Screen {
    let mut builder = CommandBuilder::new(kcg);
    builder.arg(command);
    builder.env_clear();
    builder.env("TERM", "xterm");
    builder.env("KCG_BOOTSTRAP_SERVER", kafka.bootstrap());
    let size = PtySize {
        rows: ROWS,
        cols: COLUMNS,
        ..PtySize::default()
    };
    let pty = native_pty_system().openpty(size).unwrap();
    let mut program = pty.slave.spawn_command(builder).unwrap();
    drop(pty.slave);

    let [rows, columns] = [ROWS, COLUMNS].map(|cells| cells.try_into().unwrap());
    let mut emulator = vt100::Parser::new(rows, columns, 0);
    emulator.process(format!("$ kcg {command}\r\n").as_bytes());
    let emulator = Arc::new(Mutex::new(emulator));
    let mut output = pty.master.try_clone_reader().unwrap();
    let painted = emulator.clone();
    let painter = std::thread::spawn(move || {
        let mut bytes = [0; 65536];
        while let Ok(length @ 1..) = output.read(&mut bytes) {
            painted.lock().unwrap().process(&bytes[..length]);
        }
    });

    let mut before_quitting = None;
    let mut keyboard = pty.master.take_writer().unwrap();
    if let Some(time) = quit_after {
        std::thread::sleep(time);
        before_quitting = Some(emulator.lock().unwrap().screen().clone());
        keyboard.write_all(b"q").unwrap();
    }
    assert!(program.wait().unwrap().success(), "kcg {command} failed");
    painter.join().unwrap();
    before_quitting.unwrap_or_else(|| emulator.lock().unwrap().screen().clone())
}

fn svg(screen: &Screen) -> String {
    let rows = screen.contents().trim_end().lines().count();
    let width = f32::from(COLUMNS) * CELL_WIDTH + 2.0 * MARGIN;
    let height = rows as f32 * CELL_HEIGHT + 2.0 * MARGIN;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width:.0}' height='{height:.0}' \
         viewBox='0 0 {width:.0} {height:.0}' font-size='14' \
         font-family='Menlo, Consolas, DejaVu Sans Mono, monospace'>\n\
         <rect width='100%' height='100%' rx='6' fill='{BACKGROUND}'/>\n"
    );
    for row in 0..rows {
        let cells: Vec<_> = (0..COLUMNS)
            .filter_map(|column| screen.cell(row as u16, column))
            .collect();
        let y = MARGIN + row as f32 * CELL_HEIGHT;
        if cells[0].inverse() {
            let width = width - 2.0 * MARGIN;
            rectangle(&mut svg, [MARGIN, y, width, CELL_HEIGHT], FOREGROUND);
        }
        // Each word is placed by itself, so that columns line up in any font.
        let mut x = MARGIN;
        for word in cells.chunk_by(|a, b| is_letter(a) && is_letter(b) && look(a) == look(b)) {
            draw(&mut svg, word, x, y);
            x += word.len() as f32 * CELL_WIDTH;
        }
    }
    svg + "</svg>\n"
}

fn is_letter(cell: &Cell) -> bool {
    let text = cell.contents();
    !text.trim().is_empty() && !BARS.contains(text) && text != "─"
}

fn colour(cell: &Cell) -> &'static str {
    match cell.fgcolor() {
        _ if cell.inverse() => BACKGROUND,
        Color::Idx(index) => PALETTE[usize::from(index) % PALETTE.len()],
        _ if cell.dim() => "#7d8590",
        _ => FOREGROUND,
    }
}

fn look(cell: &Cell) -> String {
    let weight = if cell.bold() {
        " font-weight='bold'"
    } else {
        ""
    };
    format!("fill='{}'{weight}", colour(cell))
}

/// Bars and lines are drawn as shapes, since fonts give them different widths.
fn draw(svg: &mut String, word: &[&Cell], x: f32, y: f32) {
    let first = word[0];
    let text: String = word.iter().map(|cell| cell.contents()).collect();
    if let Some(level) = BARS.chars().position(|bar| text.starts_with(bar)) {
        let height = (level + 1) as f32 / 8.0 * (CELL_HEIGHT - 4.0);
        let top = y + CELL_HEIGHT - 2.0 - height;
        rectangle(svg, [x, top, CELL_WIDTH - 1.0, height], colour(first));
    } else if text == "─" {
        rectangle(
            svg,
            [x, y + CELL_HEIGHT / 2.0, CELL_WIDTH, 1.0],
            colour(first),
        );
    } else if is_letter(first) {
        let text = text.replace('&', "&amp;").replace('<', "&lt;");
        let baseline = y + CELL_HEIGHT - 5.0;
        let look = look(first);
        writeln!(svg, "<text x='{x:.1}' y='{baseline}' {look}>{text}</text>").unwrap();
    }
}

fn rectangle(svg: &mut String, [x, y, width, height]: [f32; 4], fill: &str) {
    let place = format!("x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height:.1}'");
    writeln!(svg, "<rect {place} fill='{fill}'/>").unwrap();
}
