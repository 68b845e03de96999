//! Starts, breaks and restarts a cluster.

use std::collections::{BTreeMap, HashSet};
use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use crate::java::{Release, send_signal, supervised, watchdog};
use crate::{proxy, wait_until};

const PLAIN: &str = "PLAIN";
const JVM_FLAGS: [&str; 3] = [
    "-Xmx2g",
    "-XX:+UseSerialGC",
    "-Dorg.slf4j.simpleLogger.log.kafka.authorizer.logger=info",
];

pub struct Spec {
    pub release: Release,
    /// Broker 0 is also the only controller, so faults belong on the others.
    pub brokers: usize,
    /// Listeners besides the plaintext one that the lab's own clients use.
    pub listeners: Vec<Listener>,
    /// Broker settings as `key=value`, which override the lab's.
    pub settings: Vec<String>,
    pub jvm_flags: Vec<String>,
    /// Extra arguments of the storage tool's `format`, such as SCRAM users.
    pub format_arguments: Vec<String>,
}

impl Default for Spec {
    fn default() -> Self {
        Self {
            release: Release::chosen(),
            brokers: 1,
            listeners: Vec::new(),
            settings: Vec::new(),
            // The optimising compiler would compete with short tests for the processors.
            jvm_flags: vec!["-XX:TieredStopAtLevel=1".into()],
            format_arguments: Vec::new(),
        }
    }
}

pub struct Listener {
    /// Upper case, as in `listener.security.protocol.map`.
    pub name: &'static str,
    pub security_protocol: &'static str,
    pub advertised: Advertised,
}

impl Listener {
    /// A plaintext listener behind a network with this round-trip time.
    pub fn delayed(name: &'static str, round_trip: Duration) -> Self {
        Self {
            name,
            security_protocol: "PLAINTEXT",
            advertised: Advertised::Delayed(round_trip),
        }
    }
}

pub enum Advertised {
    /// The listener's own port, on this host name.
    Host(&'static str),
    /// A proxy that adds this round-trip time.
    Delayed(Duration),
    /// A loopback port on which nothing listens.
    ClosedPort,
}

pub struct Kafka {
    release: Release,
    directory: PathBuf,
    jvm_flags: Vec<String>,
    brokers: Vec<Broker>,
    zookeeper: Option<Process>,
    directory_remover: Child,
}

struct Broker {
    /// Where a client first connects, by listener name.
    addresses: BTreeMap<&'static str, String>,
    process: Mutex<Option<Process>>,
}

struct Process {
    id: u32,
    watchdog: Child,
}

impl Process {
    fn start(program: &Command, log: &Path) -> Self {
        let mut watchdog = supervised(program, log);
        let mut id = String::new();
        BufReader::new(watchdog.stdout.take().unwrap())
            .read_line(&mut id)
            .unwrap();
        Self {
            id: id.trim().parse().unwrap(),
            watchdog,
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes the watchdog's stdin, which is its signal to kill.
        let _ = self.watchdog.wait();
    }
}

/// A loopback port that was free just now and that this process has not handed out before.
///
/// It lies below the range of outgoing connections, which could otherwise take it first.
pub fn free_port() -> u16 {
    static TAKEN: LazyLock<Mutex<HashSet<u16>>> = LazyLock::new(Mutex::default);
    let mut taken = TAKEN.lock().unwrap();
    let first = 10_000 + (std::process::id() % 100) as u16 * 200;
    (first..32_000)
        .find(|&port| taken.insert(port) && TcpListener::bind(("127.0.0.1", port)).is_ok())
        .expect("a free port")
}

impl Kafka {
    pub fn start(spec: Spec) -> Self {
        let directory = tempfile::Builder::new()
            .prefix("kcg-lab-")
            .tempdir()
            .unwrap()
            .keep();
        let remove = r#"read _; sleep 1; rm -rf "$1""#;
        let mut kafka = Self {
            release: spec.release.clone(),
            directory_remover: watchdog(remove).arg(&directory).spawn().unwrap(),
            directory,
            jvm_flags: [&JVM_FLAGS.map(String::from), &*spec.jvm_flags].concat(),
            brokers: Vec::new(),
            zookeeper: None,
        };
        let controller_port = free_port();
        let controller = format!("127.0.0.1:{controller_port}");
        if spec.release.needs_zookeeper() {
            kafka.zookeeper = Some(kafka.start_zookeeper(controller_port));
        }
        kafka.brokers = (0..spec.brokers)
            .map(|id| kafka.configure(id, &controller, &spec))
            .collect();
        std::thread::scope(|threads| {
            for id in 0..spec.brokers {
                let (kafka, spec) = (&kafka, &spec);
                threads.spawn(move || {
                    if kafka.zookeeper.is_none() {
                        kafka.format(id, spec);
                    }
                    kafka.restart(id);
                });
            }
        });
        kafka
    }

    fn configure(&self, id: usize, controller: &str, spec: &Spec) -> Broker {
        let plain = Listener {
            name: PLAIN,
            security_protocol: "PLAINTEXT",
            advertised: Advertised::Host("127.0.0.1"),
        };
        let mut addresses = BTreeMap::new();
        let (mut bound, mut advertised) = (Vec::new(), Vec::new());
        let mut protocols = vec!["CONTROLLER:PLAINTEXT".to_owned()];
        for listener in [&plain].into_iter().chain(&spec.listeners) {
            let (name, port) = (listener.name, free_port());
            let own = format!("127.0.0.1:{port}");
            let public = match listener.advertised {
                Advertised::Host(host) => format!("{host}:{port}"),
                Advertised::Delayed(round_trip) => proxy::start(own.clone(), round_trip),
                Advertised::ClosedPort => format!("127.0.0.1:{}", free_port()),
            };
            bound.push(format!("{name}://{own}"));
            advertised.push(format!("{name}://{public}"));
            protocols.push(format!("{name}:{}", listener.security_protocol));
            let unreachable = matches!(listener.advertised, Advertised::ClosedPort);
            addresses.insert(name, if unreachable { own } else { public });
        }
        let metadata_store = if self.zookeeper.is_some() {
            format!(
                "broker.id={id}\nzookeeper.connect={controller}\n\
                 authorizer.class.name=kafka.security.authorizer.AclAuthorizer"
            )
        } else {
            let mut roles = "broker";
            if id == 0 {
                roles = "broker,controller";
                bound.push(format!("CONTROLLER://{controller}"));
            }
            format!(
                "node.id={id}\nprocess.roles={roles}\ncontroller.quorum.voters=0@{controller}\n\
                 controller.listener.names=CONTROLLER\n\
                 authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer"
            )
        };
        let settings = [
            include_str!("../broker.properties").to_owned(),
            metadata_store,
            format!("listeners={}", bound.join(",")),
            format!("advertised.listeners={}", advertised.join(",")),
            format!("listener.security.protocol.map={}", protocols.join(",")),
            format!("log.dirs={}", self.file(id, "data").display()),
            format!("offsets.topic.replication.factor={}", spec.brokers),
            spec.settings.join("\n"),
        ];
        std::fs::write(self.file(id, "properties"), settings.join("\n")).unwrap();
        Broker {
            addresses,
            process: Mutex::default(),
        }
    }

    fn start_zookeeper(&self, port: u16) -> Process {
        let settings = format!(
            "clientPortAddress=127.0.0.1\nclientPort={port}\nadmin.enableServer=false\nforceSync=no\ndataDir={}",
            self.directory.join("zookeeper").display()
        );
        let file = self.directory.join("zookeeper.properties");
        std::fs::write(&file, settings).unwrap();
        let mut java = self.release.command(
            &self.jvm_flags,
            "org.apache.zookeeper.server.ZooKeeperServerMain",
        );
        let zookeeper = Process::start(java.arg(file), &self.directory.join("zookeeper.log"));
        wait_until("ZooKeeper to listen", || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        zookeeper
    }

    fn format(&self, id: usize, spec: &Spec) {
        let output = (self
            .release
            .command(&self.jvm_flags, "kafka.tools.StorageTool"))
        .args(["format", "--cluster-id", &self.cluster_id(), "--config"])
        .arg(self.file(id, "properties"))
        .args(&spec.format_arguments)
        .output()
        .expect("Java is installed (scripts/setup installs it)");
        assert!(
            output.status.success(),
            "formatting broker {id} failed: {output:?}"
        );
    }

    fn file(&self, broker: usize, extension: &str) -> PathBuf {
        self.directory.join(format!("{broker}.{extension}"))
    }

    /// Differs between clusters, since it holds the random part of the directory's name.
    pub fn cluster_id(&self) -> String {
        format!(
            "{:A<22}",
            self.directory.file_name().unwrap().to_str().unwrap()
        )
    }

    /// It is removed with the cluster.
    pub fn scratch_directory(&self) -> &Path {
        &self.directory
    }

    pub fn release(&self) -> &Release {
        &self.release
    }

    /// The plaintext address of broker 0.
    pub fn bootstrap(&self) -> &str {
        self.address(PLAIN)
    }

    /// The address of broker 0 on a listener of the [`Spec`].
    pub fn address(&self, listener: &str) -> &str {
        &self.brokers[0].addresses[listener]
    }

    pub fn broker_address(&self, broker: usize) -> &str {
        &self.brokers[broker].addresses[PLAIN]
    }

    /// Starts a broker that is not running, and waits until the cluster offers it to clients.
    pub fn restart(&self, broker: usize) {
        let mut java = self.release.command(&self.jvm_flags, "kafka.Kafka");
        let log = self.file(broker, "log");
        let process = Process::start(java.arg(self.file(broker, "properties")), &log);
        *self.brokers[broker].process.lock().unwrap() = Some(process);
        wait_until("a broker to listen", || {
            let log = || std::fs::read_to_string(&log).unwrap();
            assert!(
                self.signal(broker, "-0"),
                "broker {broker} died:\n{}",
                log()
            );
            TcpStream::connect(self.broker_address(broker)).is_ok()
        });
        wait_until("a broker to join", || self.live_brokers().contains(&broker));
    }

    /// All that the brokers have logged, one after the other.
    pub(crate) fn logs(&self) -> String {
        let log = |broker| std::fs::read_to_string(self.file(broker, "log")).unwrap();
        (0..self.brokers.len()).map(log).collect()
    }

    pub fn is_running(&self, broker: usize) -> bool {
        self.brokers[broker].process.lock().unwrap().is_some()
    }

    pub fn kill(&self, broker: usize) {
        self.brokers[broker]
            .process
            .lock()
            .unwrap()
            .take()
            .expect("a running broker");
    }

    /// Stops the process without closing its sockets, as a hung machine does.
    pub fn freeze(&self, broker: usize) {
        assert!(self.signal(broker, "-STOP"));
    }

    pub fn thaw(&self, broker: usize) {
        assert!(self.signal(broker, "-CONT"));
    }

    fn signal(&self, broker: usize, signal: &str) -> bool {
        let process = self.brokers[broker].process.lock().unwrap();
        send_signal(process.as_ref().expect("a running broker").id, signal)
    }
}

impl Drop for Kafka {
    fn drop(&mut self) {
        self.brokers.clear();
        self.zookeeper = None;
        drop(self.directory_remover.stdin.take());
    }
}
