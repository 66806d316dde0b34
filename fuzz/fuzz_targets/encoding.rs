//! Any records, with a right checksum, are a type that can be used or an error.
#![no_main]

libfuzzer_sys::fuzz_target!(|records: &[u8]| {
    let mut bytes = [b"PJT\x01", records].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    for bytes in [records, &bytes] {
        if let Ok(datatype) = packjit::Datatype::decode(bytes) {
            packjit_testkit::examine(&datatype);
        }
    }
});
