//! Turns a full or failing disk into an error, and as early as possible.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::ops::Range;

use tempfile::SpooledTempFile;

/// A longer message that has to be held whole goes to a temporary file.
const MOST_BYTES_IN_MEMORY: usize = 64 << 20;

/// Said of an error while a [`spool`] is filled.
pub const SPOOL_ADVICE: &str = "a long one is held in $TMPDIR until it is complete";

/// Somewhere to hold a whole message.
pub fn spool() -> SpooledTempFile {
    SpooledTempFile::new(MOST_BYTES_IN_MEMORY)
}

/// Has the file system find room for `bytes` of the file, if it can be asked. No byte changes, nor the length.
#[cfg(target_os = "linux")]
pub fn reserve(file: &File, bytes: Range<u64>) -> io::Result<()> {
    use rustix::fs::{FallocateFlags, fallocate};
    match fallocate(file, FallocateFlags::KEEP_SIZE, bytes.start, bytes.end - bytes.start) {
        Err(error) if error != rustix::io::Errno::OPNOTSUPP && !bytes.is_empty() => Err(error.into()),
        _ => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn reserve(_: &File, _: Range<u64>) -> io::Result<()> {
    Ok(())
}

/// The kernel reports trouble with a mapped file, and the limit on a file's size, by deadly signals.
pub fn turn_signals_into_errors() {
    extern "C" fn report(_: c_int) {
        const MESSAGE: &str = "error: the unpacked file failed while it was in use: its disk is full or faulty, or \
                               another program cut it short. If it was OUT, some of its selected bytes may have changed\n";
        // SAFETY: both calls may be made from a signal handler.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(2);
        }
    }
    // SAFETY: the handler touches none of the program's state.
    unsafe {
        libc::signal(libc::SIGBUS, report as extern "C" fn(c_int) as libc::sighandler_t);
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}
