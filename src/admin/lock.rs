//! Makes runs of kcg that share a state directory take turns at changing a group.
//!
//! OffsetCommit has no compare-and-set. Without the lock, two runs could plan from the same offsets,
//! both report success, and journal the same old offsets, although one had overwritten the other.

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use super::Admin;
use super::state_dir::{self, hash};
use crate::kafka::Deadline;
use crate::model::cluster::names::Cluster;
use crate::model::exit::Exit;
use crate::model::group::selection::{Names, Selection};

/// Groups share this many lock files, because a lock file can never be removed safely.
const GROUP_LOCKS: u64 = 64;
const RETRY_PAUSE: Duration = Duration::from_millis(10);

/// The system releases it when this is dropped, or when the process dies.
pub struct ChangeLock {
    _files: Vec<File>,
}

type TryLock = fn(&File) -> Result<(), TryLockError>;

impl Admin {
    /// A change to one named group locks that group, and any other change locks the whole cluster.
    ///
    /// It goes on without a lock where files cannot be made or locked, because `--no-backup` has to
    /// work without a state directory.
    pub(super) fn lock(&self, cluster: &Cluster, selection: &Selection) -> Result<ChangeLock> {
        let Ok(directory) = state_dir::locate().map(|state| state.join("locks")) else {
            return Ok(ChangeLock { _files: Vec::new() });
        };
        let name = format!("{:016x}", hash(&cluster.id));
        let cluster_file = directory.join(&name);
        let deadline = self.deadline();
        let mut files = Vec::new();
        match &selection.names {
            Names::Exactly(groups) if groups.len() == 1 => {
                let group_file = directory.join(format!("{name}-{}", hash(groups) % GROUP_LOCKS));
                files.extend(self.lock_file(&cluster_file, File::try_lock_shared, deadline)?);
                files.extend(self.lock_file(&group_file, File::try_lock, deadline)?);
            }
            _ => files.extend(self.lock_file(&cluster_file, File::try_lock, deadline)?),
        }
        Ok(ChangeLock { _files: files })
    }

    fn lock_file(
        &self,
        path: &Path,
        try_lock: TryLock,
        deadline: Deadline,
    ) -> Result<Option<File>> {
        let Some(file) = open(path) else {
            return Ok(None);
        };
        while let Err(TryLockError::WouldBlock) = try_lock(&file) {
            if deadline.has_passed() {
                bail!(
                    Exit::Failed
                        .because("nothing was written, because another kcg is still changing groups on this cluster")
                        .with_hint("try again when it has finished, or raise --timeout")
                );
            }
            self.progress
                .working("Waiting for another kcg to finish its change", 0, 0);
            std::thread::sleep(RETRY_PAUSE);
        }
        self.progress.idle();
        Ok(Some(file))
    }
}

fn open(path: &Path) -> Option<File> {
    state_dir::create_synced(path.parent()?).ok()?;
    // Anyone who could open the file could hold the lock, and so block every change.
    let mut options = File::options();
    options.read(true).append(true).create(true).mode(0o600);
    options.open(path).ok()
}
