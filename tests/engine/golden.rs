//! What typical types turn into. `PACKJIT_BLESS=1 cargo test --test engine golden` rewrites the files.

use std::{env, fs};

use packjit::{Architecture, CpuLevel, Mode, Options, Routine, Stage};
use packjit_testkit::Case;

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

/// Those whose code is kept as well. None has a table, whose address would be in a leaf's code.
const WITH_CODE: &[(&str, Stage, CpuLevel)] = &[
    ("record", Stage::Asm, CpuLevel::Avx512),
    ("channel", Stage::Asm, CpuLevel::Avx512),
    ("reversed", Stage::Asm, CpuLevel::Avx2),
    ("rows", Stage::Clif, CpuLevel::Simd128),
    ("contiguous", Stage::Clif, CpuLevel::Avx2),
];

#[test]
fn typical_types_have_the_loops_plan_and_code_of_their_golden_files() {
    for (name, text) in TYPES {
        // The costs in a plan depend on the caches.
        let options = Options::new().mode(Mode::Interpret).assume_caches(32 << 10, 1 << 20, 32 << 20);
        let (packer, mut found) =
            (Case::parse(1, text).datatype.commit_with(&options).unwrap(), format!("{text}\n"));
        let plans = [CpuLevel::Avx512, CpuLevel::Avx2, CpuLevel::Simd128].map(|level| (Stage::Plan, level));
        let code =
            WITH_CODE.iter().filter(|(wanted, ..)| wanted == name).map(|&(_, stage, level)| (stage, level));
        for (stage, level) in [(Stage::Loops, CpuLevel::Avx2)].into_iter().chain(plans).chain(code) {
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
