use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::process::Command;

use crate::Folder;

const PAIRS: &str = "resized(0, 8, vector(2, 2, 3, byte))";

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
fn the_output_may_be_the_input_or_a_link_and_keeps_its_permissions() {
    let folder = Folder::with(&[("file", b"ab-cd")]);
    let path = |name| folder.0.path().join(name);
    fs::set_permissions(path("file"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("file", path("link")).unwrap();
    folder.succeeds(&["pack", PAIRS, "file", "link"]);
    assert_eq!(folder.read("file"), b"abcd");
    assert!(path("link").is_symlink());
    assert_eq!(fs::metadata(path("file")).unwrap().permissions().mode() & 0o777, 0o600);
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
