//! The start and the end of the process, which need the C library.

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
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
#[used]
static LOOK_BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn look() {
        // SAFETY: F_GETFD only reads a descriptor's flags.
        WITHOUT_STDOUT
            .store(unsafe { libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFD) } < 0, Ordering::Relaxed);
    }
    look
};
