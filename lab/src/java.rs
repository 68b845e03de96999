//! Apache's jars, and processes that cannot outlive their caller.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

const DEFAULT_VERSION: &str = "4.4.0";
/// A copy is kept beside the jars, so that a cache from before a change to it is noticed.
const POM: &str = include_str!("../pom.xml");
/// JVM flags for a process that lives for seconds.
pub(crate) const QUICK_START: &[&str] =
    &["-Xmx256M", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"];

/// One release of Apache Kafka, downloaded with Maven on first use.
#[derive(Clone)]
pub struct Release {
    version: String,
    jars: PathBuf,
}

impl Release {
    /// The release that `KAFKA_VERSION` names, or the default.
    pub fn chosen() -> Self {
        Self::of(&std::env::var("KAFKA_VERSION").unwrap_or_else(|_| DEFAULT_VERSION.into()))
    }

    /// The Java tool is always this release, so that its output has one form.
    pub fn newest() -> Self {
        Self::of(DEFAULT_VERSION)
    }

    /// The oldest release that kcg is tested on.
    pub fn oldest() -> Self {
        Self::of("2.8.2")
    }

    pub(crate) fn needs_zookeeper(&self) -> bool {
        self.version.starts_with("2.")
    }

    fn of(version: &str) -> Self {
        static DOWNLOADING: Mutex<()> = Mutex::new(());
        let _one_at_a_time = DOWNLOADING.lock().unwrap();
        let jars = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../target/kafka/{version}"));
        if !fs::read_to_string(jars.join("pom.xml")).is_ok_and(|cached| cached == POM) {
            download(version, &jars);
        }
        Self {
            version: version.into(),
            jars,
        }
    }

    pub fn version(&self) -> &str {
        &self.version
    }

    pub fn is_3x(&self) -> bool {
        self.version.starts_with("3.")
    }

    pub fn command(&self, jvm_flags: &[impl AsRef<str>], class: &str) -> Command {
        let mut java = Command::new("java");
        java.args(jvm_flags.iter().map(AsRef::as_ref))
            .arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
            .arg("-cp")
            .arg(self.jars.join("*"))
            .arg(class);
        java
    }

    /// `kafka-consumer-groups.sh`, with the JVM flags that Apache's launcher gives it.
    pub fn consumer_groups_tool(&self, more_jvm_flags: &[&str]) -> Command {
        let class = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand";
        self.command(
            &[&["-Xmx256M", "-XX:+UseG1GC"], more_jvm_flags].concat(),
            class,
        )
    }

    /// `kafka-groups.sh`.
    pub fn groups_tool(&self) -> Command {
        self.command(QUICK_START, "org.apache.kafka.tools.GroupsCommand")
    }

    /// `kafka-streams-groups.sh`.
    pub fn streams_groups_tool(&self) -> Command {
        self.command(
            QUICK_START,
            "org.apache.kafka.tools.streams.StreamsGroupCommand",
        )
    }

    /// `kafka-share-groups.sh`.
    pub fn share_groups_tool(&self) -> Command {
        self.command(
            QUICK_START,
            "org.apache.kafka.tools.consumer.group.ShareGroupCommand",
        )
    }
}

fn download(version: &str, jars: &Path) {
    eprintln!("Downloading Apache Kafka {version} with Maven");
    let cache = jars.parent().unwrap();
    fs::create_dir_all(cache).unwrap();
    let staging = tempfile::tempdir_in(cache).unwrap();
    fs::write(staging.path().join("pom.xml"), POM).unwrap();
    let output = Command::new("mvn")
        .args([
            "-q",
            "-B",
            "dependency:copy-dependencies",
            "-DoutputDirectory=jars",
        ])
        .args([
            "-DincludeScope=runtime",
            "-DexcludeArtifactIds=slf4j-reload4j",
        ])
        .arg(format!("-Dkafka.version={version}"))
        .current_dir(&staging)
        .output()
        .expect("Maven is installed (scripts/setup installs it)");
    assert!(
        output.status.success(),
        "Maven failed: {}",
        String::from_utf8_lossy(&output.stdout)
    );
    // The jars move in one by one, since another process may be running from the directory or
    // filling it too. The POM comes last, as it marks the download as whole.
    fs::create_dir_all(jars).unwrap();
    for jar in fs::read_dir(staging.path().join("jars")).unwrap() {
        let jar = jar.unwrap();
        fs::rename(jar.path(), jars.join(jar.file_name())).unwrap();
    }
    fs::rename(staging.path().join("pom.xml"), jars.join("pom.xml")).unwrap();
}

/// Runs a shell clean-up once this process ends or drops the child's stdin, however that happens.
///
/// The shell waits on a pipe that the kernel closes, and sits in a process group of its own so
/// that Ctrl-C does not end it first.
pub(crate) fn watchdog(script: &str) -> Command {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", script, "watchdog"])
        .stdin(Stdio::piped())
        .process_group(0);
    shell
}

/// Starts `program` so that it is killed when this process ends or the child's stdin is dropped.
/// Its output is appended to `log`, and its process id is the first line of the child's stdout.
pub fn supervised(program: &Command, log: &Path) -> Child {
    let script =
        r#"log=$1; shift; "$@" >>"$log" 2>&1 </dev/null & echo $!; read _; kill -9 $!; wait"#;
    watchdog(script)
        .arg(log)
        .arg(program.get_program())
        .args(program.get_args())
        .envs(
            program
                .get_envs()
                .filter_map(|(key, value)| Some((key, value?))),
        )
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

/// `signal` is as `kill` takes it, such as `-TERM`. False if there is no such process.
pub fn send_signal(process: u32, signal: &str) -> bool {
    Command::new("sh")
        .args(["-c", &format!("kill {signal} {process}")])
        .output()
        .unwrap()
        .status
        .success()
}
