//! Any text is a type that can be used, or an error that can be printed.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| match packjit::Datatype::parse(text) {
    Ok(datatype) => packjit_testkit::examine(&datatype),
    Err(error) => assert!(!error.to_string().is_empty()),
});
