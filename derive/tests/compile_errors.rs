//! Misuse does not compile, and the message says what to do. `TRYBUILD=overwrite` renews the messages.

#[test]
fn misuse_is_explained() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
