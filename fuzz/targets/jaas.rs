#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| kcg_fuzz::jaas::check(input));
