//! `packjit pack` and `packjit unpack`.

mod disk;
mod pack;
mod placement;
mod replace;
mod transfer;
mod unpack;

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use pack::Pack;
pub use unpack::Unpack;

/// Opens the unpacked file, which `role` names, so that it can be mapped.
fn open_unpacked(path: &Path, role: &str, write: bool) -> Result<File> {
    const REASON: &str = "the type picks bytes from anywhere in it, so it cannot be a stream";
    ensure!(path != Path::new("-"), "{role} cannot be `-`: {REASON}. Use a regular file");
    let cannot = || format!("cannot {} {path:?}", if write { "write" } else { "read" });
    let metadata = fs::metadata(path).with_context(cannot)?;
    ensure!(!metadata.is_dir(), "{path:?} must be a regular file, but is a folder");
    ensure!(metadata.is_file(), "{path:?} must be a regular file: {REASON}");
    File::options().read(true).write(write).open(path).with_context(cannot)
}

fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

/// Where `path` leads through symbolic links, also if nothing is there yet.
fn link_target(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::from_raw_os_error(libc::ELOOP))
}

fn warn(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "warning: {message}");
}
