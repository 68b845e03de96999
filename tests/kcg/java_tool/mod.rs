//! The real kafka-consumer-groups.sh and kcg, given the same command lines on the same cluster.

mod changes;
mod command_lines;
mod reads;

use lab::Release;

use crate::support::{Case, Run};

impl Case<'_> {
    fn java_line(&self, line: &str) -> String {
        format!("--bootstrap-server {} {line}", self.kafka.bootstrap())
    }

    fn java(&self, line: &str) -> Run {
        let tool = Release::newest().consumer_groups_tool(&["-XX:TieredStopAtLevel=1"]);
        self.finish(&mut self.prepare(tool, &self.java_line(line)))
    }

    /// Runs each tool from the state that `arrange` makes. Both must print the same bytes,
    /// and leave the same `state` behind.
    #[track_caller]
    fn compare<S: PartialEq + std::fmt::Debug>(
        &self,
        line: &str,
        code: i32,
        arrange: impl Fn(),
        state: impl Fn() -> S,
    ) -> S {
        arrange();
        let java = self.java(line);
        let left_by_java = state();
        arrange();
        let kcg = self.run(&self.java_line(line)).exits(code);
        let left_by_kcg = state();
        assert_eq!(
            comparable(&kcg),
            comparable(&java),
            "{line}\n{java:#?}\n{kcg:#?}"
        );
        assert_eq!(left_by_kcg, left_by_java, "{line}");
        let is_notice = |line: &&str| {
            line.starts_with("Consumer group") || line.starts_with("Warning: Consumer group")
        };
        for notice in java.stderr.lines().filter(is_notice) {
            assert!(
                kcg.stderr.contains(&format!("\n{notice}\n")),
                "{line}: {notice:?} in {kcg:#?}"
            );
        }
        left_by_kcg
    }

    #[track_caller]
    fn compare_read(&self, line: &str, code: i32) {
        self.compare(line, code, || {}, || {});
    }
}

/// Each paragraph of stdout, byte for byte, but with what the Java tool prints in hash order sorted:
/// the rows, and the quoted names in a sentence.
fn comparable(run: &Run) -> Vec<Vec<String>> {
    let sort_names = |line: &str| {
        let (Some(start), Some(end)) = (line.find('\''), line.rfind('\'')) else {
            return line.to_owned();
        };
        let mut names: Vec<_> = line[start..=end].split(", ").collect();
        names.sort();
        [&line[..start], &names.join(", "), &line[end + 1..]].concat()
    };
    let paragraph = |text: &str| {
        let mut lines: Vec<_> = text.split('\n').map(sort_names).collect();
        lines.sort();
        lines
    };
    run.stdout.split("\n\n").map(paragraph).collect()
}
