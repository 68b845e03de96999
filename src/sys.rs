//! The little that needs the C library.

use crate::model::exit::Exit;

/// Ends the process without running C exit handlers, because OpenSSL's would free what
/// librdkafka's threads are still using. The caller has flushed its output.
pub fn exit(exit: Exit) -> ! {
    // SAFETY: `_exit` may be called at any time, from any thread.
    unsafe { libc::_exit(exit as libc::c_int) }
}

/// glibc otherwise moves large buffers into its heap once one has been freed, and keeps the space
/// that they leave. `describe` of 5,000 groups peaks at 33 MB that way, and at 29 MB with this.
pub fn return_large_buffers_when_freed() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only sets a parameter of the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 64 << 10);
    }
}

/// Returns the value of `ulimit -n`.
pub fn open_file_limit() -> usize {
    let mut limit = NOTHING_ALLOWED;
    // SAFETY: the call only fills in the live struct.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    limit.rlim_cur.try_into().unwrap_or(usize::MAX)
}

/// Whether `ulimit -v` is set.
pub fn address_space_is_limited() -> bool {
    let mut limit = NOTHING_ALLOWED;
    // SAFETY: the call only fills in the live struct.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur != libc::RLIM_INFINITY
}

/// A limit that cannot be read stays at this, which is the cautious guess.
const NOTHING_ALLOWED: libc::rlimit = libc::rlimit {
    rlim_cur: 0,
    rlim_max: 0,
};
