//! Tuning and ending the process, which need the C library.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::model::exit::Exit;

/// glibc grows each thread's heap a few pages at a time, with a system call that stalls the others.
pub fn grow_heaps_in_large_steps() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only sets a parameter of the allocator.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 4 << 20);
    }
}

/// glibc keeps the most that each thread's heap has ever held, and a long run has many threads.
pub fn release_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only hands pages that hold no allocation back to the system.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Keeps this thread, and those that it starts, from interrupting another each time that they wake.
/// librdkafka's threads wake each other several times for every request. Their share of the
/// processors stays the same, and a policy that the user chose is left alone.
pub(super) fn favour_throughput() {
    #[cfg(target_os = "linux")]
    // SAFETY: both calls concern only this thread's scheduling, and zero is the policy's one priority.
    unsafe {
        if libc::sched_getscheduler(0) == libc::SCHED_OTHER {
            libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed());
        }
    }
}

/// Zero if it cannot be read.
pub(super) fn open_file_limit() -> usize {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the call only fills in the live struct.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    limit.rlim_cur.try_into().unwrap_or(usize::MAX)
}

/// Ends the process without running C exit handlers: OpenSSL's would free what librdkafka's
/// threads are still using. The caller has flushed its output.
pub fn exit(exit: Exit) -> ! {
    // SAFETY: `_exit` may be called at any time, from any thread.
    unsafe { libc::_exit(exit as libc::c_int) }
}

/// Whether the process was started with `>&-`. Rust hides that by opening /dev/null in its place.
pub fn started_without_stdout() -> bool {
    WITHOUT_STDOUT.load(Ordering::Relaxed)
}

static WITHOUT_STDOUT: AtomicBool = AtomicBool::new(false);

// SAFETY: the loader calls each function in this section before `main`, and this one needs no runtime.
#[cfg_attr(
    target_vendor = "apple",
    unsafe(link_section = "__DATA,__mod_init_func")
)]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
#[used]
static LOOK_BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn look() {
        // SAFETY: F_GETFD only reads a descriptor's flags.
        WITHOUT_STDOUT.store(
            unsafe { libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFD) } < 0,
            Ordering::Relaxed,
        );
    }
    look
};
