use serde_json::{Value, json};

use crate::{Folder, HALO, packjit};

#[test]
fn show_gives_the_bounds() {
    let report: Value = packjit(&["show", "--json", "-n", "2", "vector(3,1,-2,int)"]).parse().unwrap();
    let found =
        ["size", "lb", "extent", "blocks", "element_type", "packed_size", "span"].map(|key| &report[key]);
    assert_eq!(json!(found), json!([12, -16, 20, 3, "int", 24, [-16, 24]]));
    assert!(packjit(&["show", HALO]).contains("1,024 bytes, in 128 elements of double"));
}

#[test]
fn show_draws_rows_and_folds_repeats() {
    for (datatype, picture) in [
        (
            HALO,
            "    0  ··········\n    ⋮  that row 10 more times\n  880  ·██·······\n    ⋮  that row 7 more times\n",
        ),
        (
            "darray(4, 1, [12,16], [cyclic,cyclic], [2,3], [2,2], c, int)",
            " 64  ···███···███···█\n128  ················\n192  ················\n  ⋮  the last 4 rows 2 more times\n",
        ),
        ("struct([1,1,1], [0,8,16], [int,double,char])", " 0  aaaa····bbbbbbbbc·······\n"),
        ("vector(2, 2, -7, int)", "-28  ██·····\n  0  ██\n"),
        ("vector(1000000000000, 1, 2, byte)", "Only the first 4,000,000 blocks"),
        (
            "resized(-9223372036854775808, 9223372036854775807, hindexed([1,1], [0,9000000000000000000], int))",
            "▒",
        ),
    ] {
        let shown = packjit(&["show", datatype]);
        assert!(shown.contains(picture), "{shown}");
    }
}

#[test]
fn a_type_file_is_read_however_it_was_saved() {
    let text = "\u{feff}# größe\r\nvector(3, 1,\r\n  2, int)\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = Folder::with(&[
        ("8", text.as_bytes()),
        ("16", &utf16),
        ("1252", b"# gr\xf6\xdfe\nvector(3,1,2,int)"),
    ]);
    for file in ["@8", "@16", "@1252"] {
        assert_eq!(folder.succeeds(&["show", file]), packjit(&["show", "vector(3,1,2,int)"]));
    }
}

#[test]
fn bad_input_names_the_cause_and_the_place() {
    let folder = Folder::with(&[("face", b"dup(\n  vector(1, 1, 1, innt))")]);
    folder.refuses(&["show", "@face"], "\"face\": line 2, column 19");
    folder.refuses(&["show", "face"], "put @ before its name");
    folder.refuses(&["verify", "@missing"], "cannot read \"missing\"");
    folder.refuses(&["dump", "contiguous(-1,int)"], "count must be at least 0");
    folder.refuses(&["dump", "--target", "sparc", "int"], "x86_64 or aarch64");
    folder.refuses(&["dump", "--routine", "bitwise_or", "float"], "does not define");
    folder.refuses(&["bench", "-n", "0", "int"], "nothing to measure");
    folder.refuses(&["bench", "hvector(2,1,1000000000000000,int)"], "no memory");
    folder.refuses(&["show", "-n", "18446744073709551615", "int"], "overflows");
}

#[test]
fn dump_prints_each_stage_for_either_architecture() {
    let dump = |options: &[&str]| packjit(&[&["dump", "vector(1000,1,3,double)"], options].concat());
    assert!(dump(&[]).contains("1000"));
    assert_ne!(dump(&["--emit", "plan"]), dump(&[]));
    assert!(dump(&["--emit", "clif"]).contains("block0"));
    assert!(dump(&["--emit", "asm", "--target", "x86_64"]).contains("%r"));
    assert!(dump(&["--emit", "asm", "--target", "aarch64-unknown-linux-gnu"]).contains("x0"));
}

#[test]
fn verify_tries_the_operations_that_the_type_has() {
    let halo = packjit(&["verify", HALO]);
    assert!(
        halo.contains("external32, sum") && !halo.contains("bitwise_or") && halo.contains("agrees"),
        "{halo}"
    );
    let record = packjit(&[
        "verify",
        "-n",
        "33",
        "resized(0,-40,struct([1,1,2],[-8,0,16],[long,long_double_int,wchar]))",
    ]);
    assert!(record.contains("copy") && !record.contains("sum"), "{record}");
}

#[test]
fn bench_reports_every_contender() {
    let report: Value = packjit(&["bench", "--seconds", "0.01", "--json", HALO]).parse().unwrap();
    assert_eq!(report["packed_size"], 1024);
    for path in [
        "/compiled/pack/seconds",
        "/interpreter/unpack/bytes_per_second",
        "/memcpy/seconds",
        "/commit_seconds",
    ] {
        assert!(report.pointer(path).and_then(Value::as_f64) > Some(0.0), "{path} in {report}");
    }
    assert!(packjit(&["bench", "--seconds", "0.01", HALO]).contains("GB/s"));
}

#[test]
fn help_has_examples_and_completions_know_the_options() {
    for command in ["help", "show", "dump", "verify", "bench", "pack", "unpack"] {
        let arguments = if command == "help" { vec!["--help"] } else { vec![command, "--help"] };
        assert!(packjit(&arguments).contains("\n  packjit "), "{command}");
    }
    assert!(packjit(&["completions", "bash"]).contains("--external32"));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::with(&[("in", &[0; 8000])]);
    for arguments in [&["show", HALO][..], &["completions", "zsh"], &["pack", HALO, "in", "-"]] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = folder.command(arguments).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}
