//! `pack` and `unpack` change nothing that they were not asked to, whether they succeed or fail.

use std::fs::{self, File, Permissions};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, symlink};
use std::process::{Command, Stdio};

use crate::{Folder, PAIRS};

const ACL: &str = "system.posix_acl_access";

/// An access control list, as Linux stores it, that lets user 12345 in and keeps the file's group out.
fn acl() -> Vec<u8> {
    let entries = [(0x01, 6, !0), (0x02, 6, 12345), (0x04, 0, !0), (0x10, 6, !0), (0x20, 0, !0)];
    let words = entries.into_iter().flat_map(|(tag, access, id): (u32, u32, u32)| [tag | access << 16, id]);
    [2].into_iter().chain(words).flat_map(u32::to_le_bytes).collect()
}

/// Runs `script` in the folder, with `packjit` as `$0`, and returns its exit status and standard error.
fn shell(folder: &Folder, launcher: &[&str], script: &str) -> (Option<i32>, String) {
    let words = [launcher, &["sh", "-c", script, env!("CARGO_BIN_EXE_packjit")]].concat();
    let output = Command::new(words[0]).args(&words[1..]).current_dir(&folder.0).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn unpacks_of_different_faces_at_once_all_arrive() {
    const FACES: u8 = 8;
    for exists in [true, false] {
        let folder = Folder::with(&[]);
        if exists {
            fs::write(folder.path("grid"), vec![0xff; 100_000 * usize::from(FACES)]).unwrap();
        }
        // All have started, and wait for the end of their input, before any of them writes.
        let start = |face: u8| {
            let datatype = format!("subarray([100000, {FACES}], [100000, 1], [0, {face}], c, byte)");
            let mut child =
                folder.command(&["unpack", &datatype, "-", "grid"]).stdin(Stdio::piped()).spawn().unwrap();
            std::io::copy(&mut std::io::repeat(face + 1).take(100_000), child.stdin.as_mut().unwrap())
                .unwrap();
            child
        };
        let mut children: Vec<_> = (0..FACES).map(start).collect();
        children.iter_mut().for_each(|child| drop(child.stdin.take()));
        assert!(children.iter_mut().all(|child| child.wait().unwrap().success()));
        assert!(folder.read("grid") == Vec::from_iter(1..=FACES).repeat(100_000));
        assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 1);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's access control lists")]
fn an_existing_output_keeps_its_permissions_attributes_and_links() {
    for (command, input, result) in [("pack", "ab-cd", "abcd"), ("unpack", "abcd", "ab.cd...")] {
        for is_linked in [false, true] {
            let folder = Folder::with(&[("in", input.as_bytes()), ("out", b"........")]);
            xattr::set(folder.path("out"), "user.units", b"kelvin").unwrap();
            xattr::set(folder.path("out"), ACL, &acl()).unwrap();
            // Only root can give a file away.
            let _ = std::os::unix::fs::chown(folder.path("out"), Some(12346), Some(12347));
            if is_linked {
                fs::hard_link(folder.path("out"), folder.path("twin")).unwrap();
            }
            symlink("out", folder.path("link")).unwrap();
            let describe = || {
                let file = fs::metadata(folder.path("out")).unwrap();
                let attributes =
                    ["user.units", ACL].map(|name| xattr::get(folder.path("out"), name).unwrap());
                (file.mode(), file.uid(), file.gid(), file.nlink(), attributes)
            };
            let before = describe();
            folder.succeeds(&[command, PAIRS, "in", "link"]);
            assert_eq!((describe(), folder.read("out")), (before, result.into()));
            assert!(
                folder.path("link").is_symlink() && (!is_linked || folder.read("twin") == result.as_bytes())
            );
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's access control lists")]
fn an_existing_output_inherits_no_access_from_its_folder() {
    let folder = Folder::with(&[("in", b"ab-cd"), ("out", b"old")]);
    fs::set_permissions(folder.path("out"), Permissions::from_mode(0o640)).unwrap();
    xattr::set(&folder.0, "system.posix_acl_default", &acl()).unwrap();
    folder.succeeds(&["pack", PAIRS, "in", "out"]);
    assert_eq!(xattr::get(folder.path("out"), ACL).unwrap(), None);
    assert_eq!(fs::metadata(folder.path("out")).unwrap().mode() & 0o777, 0o640);
}

#[test]
fn a_dangling_link_is_written_through() {
    for (command, input, result) in [("pack", "ab-cd", "abcd"), ("unpack", "abcd", "ab\0cd\0\0\0")] {
        let folder = Folder::with(&[("in", input.as_bytes())]);
        fs::create_dir(folder.path("runs")).unwrap();
        for (target, link) in [("runs/latest", "link"), ("first", "runs/latest"), ("loop", "loop")] {
            symlink(target, folder.path(link)).unwrap();
        }
        folder.succeeds(&[command, PAIRS, "in", "link"]);
        assert!(folder.path("link").is_symlink() && folder.read("runs/first") == result.as_bytes());
        let mode = |name| fs::metadata(folder.path(name)).unwrap().mode();
        assert_eq!(mode("runs/first"), mode("in"));
        folder.refuses(&[command, PAIRS, "in", "loop"], "symbolic links");
    }
}

#[test]
fn pack_refuses_to_write_over_its_input() {
    let folder = Folder::with(&[("grid", b"ab-cd")]);
    symlink("grid", folder.path("link")).unwrap();
    fs::hard_link(folder.path("grid"), folder.path("twin")).unwrap();
    for output in ["grid", "./grid", "link", "twin"] {
        folder.refuses(&["pack", PAIRS, "grid", output], "IN and OUT are the same file");
    }
    assert_eq!(shell(&folder, &[], "$0 pack char grid - >> grid").0, Some(2));
    assert_eq!(folder.read("grid"), b"ab-cd");
}

#[test]
fn unpack_may_rearrange_a_file_within_itself() {
    // Long enough that its start is written before its end is read.
    let words = || 0..3_000_000_u32;
    let folder = Folder::with(&[("file", &words().flat_map(u32::to_le_bytes).collect::<Vec<_>>())]);
    folder.succeeds(&["unpack", "--base", "11999996", "vector(3000000, 1, -1, int)", "file", "file"]);
    assert!(folder.read("file").into_iter().eq(words().rev().flat_map(u32::to_le_bytes)));
}

#[test]
fn unpack_writes_only_the_pages_that_it_selects() {
    let folder = Folder::with(&[("in", b"--abcdefgh")]);
    let output = File::create_new(folder.path("out")).unwrap();
    output.set_len(1 << 36).unwrap();
    // Standard input starts where its file has got to.
    let mut input = File::open(folder.path("in")).unwrap();
    input.seek(SeekFrom::Start(2)).unwrap();
    let mut unpack = folder.command(&["unpack", "hvector(2, 4, 0x800000000, char)", "-", "out"]);
    assert!(unpack.stdin(input).status().unwrap().success());
    let mut far = [0; 5];
    output.read_exact_at(&mut far, 1 << 35).unwrap();
    assert!(&far == b"efgh\0" && output.metadata().unwrap().blocks() * 512 < 8 << 20);
}

#[test]
fn a_long_stream_of_the_wrong_length_changes_nothing() {
    const LEN: usize = 70 << 20;
    let (folder, datatype) = (Folder::with(&[]), format!("contiguous({LEN}, byte)"));
    File::create_new(folder.path("out")).unwrap().set_len(LEN as u64).unwrap();
    let ones = vec![1; LEN + 1];
    for (len, status, byte) in [(LEN - 1, 2, 0), (LEN + 1, 2, 0), (LEN, 0, 1)] {
        assert_eq!(folder.feed(&ones[..len], &["unpack", &datatype, "-", "out"]).status.code(), Some(status));
        assert!(folder.read("out") == vec![byte; LEN]);
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs an x87 `long double`")]
fn a_value_that_does_not_fit_at_the_end_of_a_message_changes_nothing() {
    let one = 0x3fff_u128 << 112;
    let largest = (0x7fff_u128 << 112) - 1;
    let message: Vec<u8> =
        std::iter::repeat_n(one, 300_000).chain([largest]).flat_map(u128::to_be_bytes).collect();
    let folder = Folder::with(&[("in", &message), ("out", &vec![7; message.len()])]);
    for output in ["out", "missing"] {
        folder
            .refuses(&["unpack", "--external32", "-n", "all", "dup(long_double)", "in", output], "too large");
    }
    assert!(folder.read("out") == vec![7; message.len()] && !folder.path("missing").exists());
}

#[test]
fn a_limit_on_the_size_of_files_is_an_error() {
    let folder = Folder::with(&[("in", &[1; 100_000]), ("out", b"old")]);
    for command in ["pack -n all byte in out", "unpack -n all byte in missing"] {
        let (status, message) = shell(&folder, &[], &format!("ulimit -f 8 && $0 {command}"));
        assert!(status == Some(2) && message.contains("too large"), "{message}");
    }
    assert!(folder.read("out") == b"old" && fs::read_dir(&folder.0).unwrap().count() == 2);
}

#[test]
fn an_input_that_is_cut_short_meanwhile_is_an_error() {
    let folder = Folder::with(&[("in", &vec![1; 16 << 20])]);
    let mut pack = folder.command(&["pack", "-n", "all", "byte", "in", "-"]);
    let mut child = pack.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    File::create(folder.path("in")).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("cut it short")
    );
}

#[test]
#[ignore = "needs the right to mount a small disk in a namespace of its own"]
fn a_full_disk_is_an_error_before_a_byte_changes() {
    let folder = Folder::with(&[("in", &vec![1; 2 << 20]), ("few", &[1; 512])]);
    let script = r#"
        set -e; mkdir disk; mount -t tmpfs -o size=1m none disk
        truncate -s 4M disk/out; echo old > disk/linked; ln disk/linked disk/twin
        refused() { status=0; "$0" "$@" || status=$?; [ $status = 2 ]; }
        refused unpack -n all byte in disk/out
        refused unpack 'vector(512, 1, 8192, byte)' few disk/out
        refused unpack -n all byte in disk/missing
        refused pack -n all byte in disk/out
        refused pack -n all byte in disk/linked
        head -c 4M /dev/zero | cmp - disk/out; echo old | cmp - disk/twin; [ $(ls -A disk | wc -l) = 3 ]
    "#;
    let (status, message) = shell(&folder, &["unshare", "--map-root-user", "--mount"], script);
    assert!(status == Some(0) && message.matches("No space left").count() == 5, "{message}");
}
