use std::process::Command;

use packjit::{Datatype, Predefined};

use crate::parse;

#[test]
fn names_and_codes_lead_back_to_their_type() {
    for &predefined in Predefined::ALL {
        assert_eq!(Predefined::from_code(predefined.code()), Some(predefined));
        assert_eq!(Predefined::from_name(&format!("MPI_{predefined}").to_uppercase()), Some(predefined));
        let datatype = parse(predefined.name());
        assert_eq!(datatype, Datatype::from(predefined));
        assert_eq!((datatype.size(), datatype.extent()), (predefined.size(), predefined.extent() as i64));
    }
}

#[test]
fn external32_sizes_are_the_standards() {
    let differing: Vec<_> = Predefined::ALL
        .iter()
        .filter(|predefined| !predefined.name().contains("long_double"))
        .filter(|predefined| predefined.external32_size() != predefined.size())
        .map(|predefined| (predefined.name(), predefined.external32_size()))
        .collect();
    assert_eq!(differing, [("wchar", 2), ("long", 4), ("unsigned_long", 4), ("long_int", 8)]);
    let long_doubles = [Predefined::LongDouble, Predefined::CLongDoubleComplex, Predefined::LongDoubleInt];
    assert_eq!(long_doubles.map(Predefined::external32_size), [16, 32, 20]);
}

/// Has `compiler` check `source`, whose assertions are made at compile time.
fn compile(compiler: &str, file: &str, source: &str) {
    let folder = env!("CARGO_TARGET_TMPDIR");
    std::fs::write(format!("{folder}/{file}"), source).unwrap();
    let output = Command::new(compiler).args(["-fsyntax-only", file]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn c_types_have_the_c_compilers_layout() {
    let mut source = String::from("#include <stddef.h>\n#include <stdint.h>\n");
    let c_name = |predefined: Predefined| match predefined.name() {
        "wchar" => "wchar_t".to_owned(),
        "aint" => "intptr_t".to_owned(),
        "c_bool" => "_Bool".to_owned(),
        name if name.ends_with("_t") => name.to_owned(),
        name => name.trim_start_matches("c_").replace('_', " ").replace("complex", "_Complex"),
    };
    let within = |range: std::ops::RangeInclusive<Predefined>| {
        Predefined::ALL.iter().filter(move |p| range.contains(p))
    };
    for &predefined in
        within(Predefined::Char..=Predefined::Aint).chain(within(Predefined::ShortInt..=Predefined::TwoInt))
    {
        let (name, extent, alignment) =
            (format!("t_{predefined}"), predefined.extent(), predefined.alignment());
        source += &match predefined.members() {
            None => format!("typedef {} {name};\n", c_name(predefined)),
            Some([(_, value), (offset, _)]) => format!(
                "typedef struct {{ {} v; int i; }} {name}; _Static_assert(offsetof({name}, i) == {offset}, \"\");\n",
                c_name(value)
            ),
        };
        source += &format!(
            "_Static_assert(sizeof({name}) == {extent} && _Alignof({name}) == {alignment}, \"\");\n"
        );
    }
    compile("cc", "predefined.c", &source);
}

#[test]
#[ignore = "needs gfortran"]
fn fortran_types_have_gfortrans_layout() {
    let mut source = String::new();
    // gfortran has no half precision.
    let known = |p: &&Predefined| ![Predefined::Real2, Predefined::Complex4].contains(p);
    for predefined in Predefined::ALL
        .iter()
        .filter(|p| (Predefined::Character..=Predefined::Complex32).contains(p))
        .filter(known)
    {
        let (kind, bytes) =
            predefined.name().split_at(predefined.name().trim_end_matches(char::is_numeric).len());
        let declared = if bytes.is_empty() { kind.replace('_', " ") } else { format!("{kind}*{bytes}") };
        let (bits, padded_bits) = (8 * predefined.size(), 8 * (predefined.alignment() + predefined.size()));
        // A wrong size divides by zero.
        source += &format!(
            "subroutine s_{predefined}\n type t\n character c\n {declared} v\n end type\n type(t) x\n \
             integer, parameter :: ok = 1 / merge(1, 0, storage_size(x%v) == {bits} .and. storage_size(x) == {padded_bits})\nend\n"
        );
    }
    compile("gfortran", "predefined.f90", &source);
}
