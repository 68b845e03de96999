//! librdkafka asks OpenSSL for a few random bytes in each thread, to jitter its pauses. Setting up
//! OpenSSL's generator for that takes a tenth of a short command that needs no cryptography.

use std::ffi::c_int;
use std::sync::Once;

type Fill = unsafe extern "C" fn(*mut u8, c_int) -> c_int;
type Unused = Option<unsafe extern "C" fn()>;

/// OpenSSL's `RAND_METHOD`, of which any function may be null.
#[repr(C)]
struct Method {
    seed: Unused,
    bytes: Fill,
    cleanup: Unused,
    add: Unused,
    pseudorand: Fill,
    status: Unused,
}

unsafe extern "C" {
    fn RAND_set_rand_method(method: *const Method) -> c_int;
}

/// Has OpenSSL pass on the kernel's random bytes, from which it would otherwise seed its own.
pub fn take_from_the_kernel() {
    static KERNEL: Method = Method {
        seed: None,
        bytes: fill,
        cleanup: None,
        add: None,
        pseudorand: fill,
        status: None,
    };
    static SET: Once = Once::new();
    // SAFETY: the table has the layout that OpenSSL expects, and lives as long as the process.
    SET.call_once(|| _ = unsafe { RAND_set_rand_method(&KERNEL) });
}

/// Returns 1 on success.
///
/// # Safety
/// `buffer` has room for `length` bytes.
unsafe extern "C" fn fill(buffer: *mut u8, length: c_int) -> c_int {
    let Ok(length @ 1..) = usize::try_from(length) else {
        return (length == 0).into();
    };
    // SAFETY: the caller vouches for the room, which is not assumed to be initialised.
    getrandom::fill_uninit(unsafe { std::slice::from_raw_parts_mut(buffer.cast(), length) })
        .is_ok()
        .into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn openssl_still_gives_different_bytes_each_time() {
        super::take_from_the_kernel();
        let draw = || {
            let mut bytes = [0; 1000];
            openssl::rand::rand_priv_bytes(&mut bytes).unwrap();
            bytes
        };
        assert_ne!(draw()[984..], draw()[984..]);
    }
}
