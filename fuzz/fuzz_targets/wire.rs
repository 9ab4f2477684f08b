#![no_main]

use weir_fuzz::wire;

libfuzzer_sys::fuzz_target!(init: wire::write_seeds("corpus".as_ref()), |bytes: &[u8]| wire::check(bytes));
