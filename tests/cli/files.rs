use std::fs;
use std::os::unix::fs::FileExt;
use std::process::Command;

use crate::{Folder, PAIRS};

#[test]
fn unpack_undoes_pack_and_keeps_the_gaps() {
    let folder = Folder::with(&[("in", b"ab-cd---ef-gh---"), ("out", b"..................")]);
    folder.succeeds(&["pack", "-n", "2", PAIRS, "in", "packed"]);
    assert_eq!(folder.read("packed"), b"abcdefgh");
    folder.succeeds(&["unpack", "-n", "2", PAIRS, "packed", "out"]);
    assert_eq!(folder.read("out"), b"ab.cd...ef.gh.....");
    folder.succeeds(&["unpack", "-n", "2", PAIRS, "packed", "new"]);
    assert_eq!(folder.read("new"), b"ab\0cd\0\0\0ef\0gh\0\0\0");
    folder.succeeds(&["pack", "-n", "0", PAIRS, "in", "packed"]);
    assert_eq!(folder.read("packed"), b"");
}

#[test]
fn the_packed_side_can_be_a_stream() {
    let folder = Folder::with(&[("in", b"ab-cd"), ("out", b".....")]);
    assert_eq!(folder.succeeds(&["pack", PAIRS, "in", "-"]), "abcd");
    folder.succeeds(&["pack", PAIRS, "in", "/dev/null"]);
    for (input, status, result) in [("wxy", 2, "....."), ("vwxyz", 2, "....."), ("wxyz", 0, "wx.yz")] {
        assert_eq!(folder.feed(input.as_bytes(), &["unpack", PAIRS, "-", "out"]).status.code(), Some(status));
        assert_eq!(folder.read("out"), result.as_bytes());
    }
}

#[test]
fn the_base_can_be_anywhere() {
    let folder = Folder::with(&[("in", b"abcde")]);
    folder.refuses(&["pack", "vector(3,1,-2,char)", "in", "-"], "--base must be at least 4");
    assert_eq!(folder.succeeds(&["pack", "--base", "4", "vector(3,1,-2,char)", "in", "-"]), "eca");
    assert_eq!(folder.succeeds(&["pack", "--base", "-100", "hindexed([2],[101],char)", "in", "-"]), "bc");
}

/// Five packed bytes an item, so that the ends of chunks cut elements.
const RECORD: &str = "struct([1,1], [0,8], [char,long])";
const RECORDS: i64 = 1_000_000;

fn records() -> Vec<u8> {
    (0..RECORDS).flat_map(|i| [i & 0x7f, -i]).flat_map(i64::to_le_bytes).collect()
}

#[test]
fn external32_streams_across_chunks() {
    let (folder, count) = (Folder::with(&[("in", &records())]), RECORDS.to_string());
    folder.succeeds(&["pack", "--external32", "-n", &count, RECORD, "in", "packed"]);
    let expected = (0..RECORDS as i32).flat_map(|i| [i as u8 & 0x7f].into_iter().chain((-i).to_be_bytes()));
    assert!(folder.read("packed").into_iter().eq(expected));
    folder.succeeds(&["unpack", "--external32", "-n", &count, RECORD, "packed", "out"]);
    assert!(folder.read("out") == records());
}

#[test]
fn a_failure_leaves_the_output_as_it_was() {
    let mut misfit = records();
    *misfit.last_mut().unwrap() = 1;
    let folder = Folder::with(&[("in", &misfit), ("four", b"abcd"), ("eight", b"abcdefgh"), ("out", b"old")]);
    folder.refuses(&["pack", "--external32", "-n", &RECORDS.to_string(), RECORD, "in", "out"], "too large");
    folder.refuses(&["pack", PAIRS, "four", "out"], "has 4 bytes, but the type needs 5");
    folder.refuses(&["pack", PAIRS, "missing", "out"], "cannot read \"missing\"");
    folder.refuses(&["pack", PAIRS, ".", "out"], "must be a regular file");
    folder.refuses(&["pack", PAIRS, "in", "missing/out"], "cannot write \"missing/out\"");
    folder.refuses(&["unpack", PAIRS, "four", "out"], "has 3 bytes, but the type needs 5");
    folder.refuses(&["unpack", PAIRS, "eight", "out"], "did you mean --count 2?");
    assert_eq!(folder.read("out"), b"old");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 4);
}

#[test]
fn the_base_may_be_hexadecimal() {
    let folder = Folder::with(&[("in", b"0123456789abcdefghij")]);
    assert_eq!(folder.succeeds(&["pack", "--base", "0x10", "contiguous(2, char)", "in", "-"]), "gh");
    assert_eq!(folder.succeeds(&["pack", "--base", "-0XA", "hindexed([2], [11], char)", "in", "-"]), "12");
    folder.refuses(&["pack", "--base", "0x-1", "char", "in", "-"], "write it as 512 or 0x200");
}

#[test]
fn the_input_can_decide_the_count() {
    let folder = Folder::with(&[("in", b"ab-cd---ef-gh---"), ("odd", b"ab-cd---ef"), ("empty", b"")]);
    let pack_all =
        |arguments: &[&str]| folder.succeeds(&[&["pack", "-n", "all"], arguments, &["-"]].concat());
    assert_eq!(pack_all(&[PAIRS, "in"]), "abcdefgh");
    assert_eq!(pack_all(&["resized(0, 1, vector(2, 1, 8, char))", "in"]), "aebf--cgdh------");
    assert_eq!(pack_all(&["--base", "9", "resized(0, -4, char)", "in"]), "f-b");
    assert_eq!(pack_all(&[PAIRS, "empty"]), "");
    assert_eq!(folder.warns(&["pack", "-n", "all", PAIRS, "odd", "-"], "1 item and then 2 bytes"), b"abcd");
    folder.refuses(&["pack", "-n", "all", "resized(0, 0, char)", "in", "-"], "has data and an extent");
    folder.refuses(&["pack", "-n", "all", "contiguous(99, char)", "in", "-"], "the type needs 99");

    assert!(folder.feed(b"stuvwxyz", &["unpack", "-n", "all", PAIRS, "-", "in"]).status.success());
    assert_eq!(folder.read("in"), b"st-uv---wx-yz---");
    folder.refuses(&["unpack", "-n", "all", PAIRS, "odd", "in"], "not a whole number of items of 4 bytes");
    folder.refuses(&["show", "-n", "all", PAIRS], "only `pack` and `unpack`");
}

#[test]
fn the_unpacked_side_cannot_be_a_stream() {
    let folder = Folder::with(&[("in", b"abcd")]);
    folder.refuses(&["pack", PAIRS, "-", "out"], "IN cannot be `-`: the type picks bytes from anywhere");
    folder.refuses(&["unpack", PAIRS, "in", "-"], "OUT cannot be `-`: the type picks bytes from anywhere");
    folder.refuses(&["pack", PAIRS, "/dev/null", "out"], "cannot be a stream");
}

#[test]
fn an_array_that_is_not_the_size_of_the_file_is_pointed_out() {
    let folder = Folder::with(&[("grid", &[7; 4 * 4 * 4]), ("row", &[1; 8])]);
    let row = |start, element| format!("subarray([4, 4], [1, 4], [{start}, 0], c, {element})");
    assert_eq!(folder.succeeds(&["pack", &row(0, "float"), "grid", "-"]).len(), 16);
    let doubt = "the whole array takes 128. Is the element type right? It has 8 bytes, and 4 would match";
    assert_eq!(folder.warns(&["pack", &row(0, "double"), "grid", "-"], doubt).len(), 32);
    folder.refuses(&["pack", &row(3, "double"), "grid", "-"], doubt);
    folder.warns(&["unpack", &row(0, "short"), "row", "grid"], "It has 2 bytes, and 4 would match");
    folder.warns(&["pack", "--base", "3", &row(0, "float"), "grid", "-"], "64 after the base at 3");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs `ulimit -v`")]
fn a_file_larger_than_the_address_space_streams() {
    const ROW: u64 = 1 << 20;
    let folder = Folder::with(&[]);
    let matrix = fs::File::create(folder.0.path().join("matrix")).unwrap();
    matrix.set_len(1024 * ROW).unwrap();
    (0..1024_u32).for_each(|row| matrix.write_all_at(&row.to_le_bytes(), u64::from(row) * ROW + 8).unwrap());
    let script = format!(
        "ulimit -v 500000 && \"$0\" pack --base 8 \"$1\" matrix column && \"$0\" unpack --base {} \"$2\" column flipped",
        1023 * ROW
    );
    let [down, up] = ["", "-"].map(|sign| format!("hvector(1024, 1, {sign}{ROW}, int)"));
    let arguments = ["-c", &script, env!("CARGO_BIN_EXE_packjit"), &down, &up];
    assert!(Command::new("sh").args(arguments).current_dir(&folder.0).status().unwrap().success());
    assert!(folder.read("column").into_iter().eq((0..1024_u32).flat_map(u32::to_le_bytes)));
    folder.succeeds(&["pack", &down, "flipped", "column"]);
    assert!(folder.read("column").into_iter().eq((0..1024_u32).rev().flat_map(u32::to_le_bytes)));
}
