//! Compiles the one C file, against the private headers of the librdkafka that rdkafka-sys built.

use std::env;
use std::path::PathBuf;

const SOURCE: &str = "src/kafka/connection/raw_request.c";

fn main() {
    let librdkafka =
        env::var_os("DEP_RDKAFKA_ROOT").expect("rdkafka-sys names its build directory");
    let openssl = env::var_os("DEP_OPENSSL_INCLUDE").expect("openssl-sys names its headers");
    let zlib = env::var_os("DEP_Z_INCLUDE").expect("libz-sys names its headers");
    println!("cargo::rerun-if-changed={SOURCE}");
    cc::Build::new()
        .file(SOURCE)
        // As system headers, they raise no warnings that would hide this file's own.
        .flag("-isystem")
        .flag(PathBuf::from(librdkafka).join("src"))
        .include(openssl)
        .include(zlib)
        .flag("-Wno-unused-parameter")
        .compile("kcg_raw_request");
}
