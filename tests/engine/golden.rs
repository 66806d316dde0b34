//! What typical types turn into. `PACKJIT_BLESS=1 cargo test --test engine golden` rewrites the files.

use std::{env, fs};

use packjit::{Architecture, CpuLevel, Routine, Stage};
use packjit_testkit::{Case, interpreted};

const TYPES: &[(&str, &str)] = &[
    ("contiguous", "contiguous(1000, double)"),
    ("column", "vector(1000, 1, 1000, double)"),
    ("halo", "subarray([66, 66, 66], [64, 64, 1], [1, 1, 1], c, double)"),
    ("rows", "vector(100, 20, 64, float)"),
    ("transpose", "contiguous(200, resized(0, 4, vector(200, 1, 200, float)))"),
    ("record", "struct([1, 1, 1], [0, 4, 8], [char, int, short])"),
    ("channel", "vector(4096, 1, 3, byte)"),
    ("reversed", "vector(500, 1, -1, float)"),
    (
        "gather",
        "indexed_block(1, [90, 4, 61, 17, 33, 2, 75, 48, 12, 99, 27, 56, 8, 83, 40, 69, 21, 95], double)",
    ),
    ("ragged", "indexed([9, 1, 12, 5, 30, 2, 11, 7, 16, 3], [0, 11, 14, 30, 40, 75, 80, 95, 110, 130], int)"),
    ("darray", "darray(4, 1, [100, 90], [cyclic, block], [8, default], [2, 2], c, double)"),
    ("fields", "let face = vector(50, 1, 9, double); struct([1, 1, 1], [0, 4000, 4096], [face, int, face])"),
];

#[test]
fn typical_types_have_the_loops_plan_and_code_of_their_golden_files() {
    for (name, text) in TYPES {
        let (packer, mut found) = (interpreted(&Case::parse(1, text).datatype), format!("{text}\n"));
        for (stage, level) in [
            (Stage::Loops, CpuLevel::Avx2),
            (Stage::Plan, CpuLevel::Avx512),
            (Stage::Plan, CpuLevel::Avx2),
            (Stage::Clif, CpuLevel::Avx2),
        ] {
            let dump = packer.dump_for(stage, Routine::PackAndUnpack, Architecture::X86_64, level).unwrap();
            found += &format!("\n== {stage}, for {level}\n{}\n", dump.trim_end());
        }
        let path = format!("{}/tests/golden/{name}.txt", env!("CARGO_MANIFEST_DIR"));
        if env::var_os("PACKJIT_BLESS").is_some() {
            fs::write(&path, &found).unwrap();
        }
        assert!(fs::read_to_string(&path).unwrap() == found, "{path} differs: bless it, and read `git diff`");
    }
}
