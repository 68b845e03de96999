//! Prometheus's text format.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use super::text::printable;

/// Gauges, each followed by its samples.
#[derive(Default)]
pub struct Metrics(String);

/// The gauge that was declared last. The format wants all of a gauge's samples together.
pub struct Gauge<'a> {
    name: &'static str,
    text: &'a mut String,
}

impl Metrics {
    pub fn gauge(&mut self, name: &'static str, help: &str) -> Gauge<'_> {
        let _ = writeln!(self.0, "# HELP {name} {help}\n# TYPE {name} gauge");
        Gauge {
            name,
            text: &mut self.0,
        }
    }

    pub fn write(&self, out: &mut impl Write, to_terminal: bool) -> io::Result<()> {
        if !to_terminal {
            return out.write_all(self.0.as_bytes());
        }
        for line in self.0.lines() {
            writeln!(out, "{}", printable(line))?;
        }
        Ok(())
    }
}

impl Gauge<'_> {
    /// Each label is a name and its value.
    pub fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) {
        self.text.push_str(self.name);
        for (index, (name, value)) in labels.iter().enumerate() {
            self.text.push(if index == 0 { '{' } else { ',' });
            self.text.push_str(name);
            self.text.push_str("=\"");
            for c in value.chars() {
                match c {
                    '\\' | '"' => self.text.extend(['\\', c]),
                    '\n' => self.text.push_str(r"\n"),
                    _ => self.text.push(c),
                }
            }
            self.text.push('"');
        }
        if !labels.is_empty() {
            self.text.push('}');
        }
        let _ = writeln!(self.text, " {value}");
    }
}
