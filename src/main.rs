// Linking this replaces musl's slow `malloc`, for Rust and for the C libraries alike.
#[cfg(target_env = "musl")]
use libmimalloc_sys as _;

fn main() {
    kcg::main()
}
