//! The layer's messages to the user.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

/// One write, so that the ranks' lines do not mingle.
pub fn say(message: impl Display) {
    // SAFETY: the descriptor is not closed. `io::stderr` has a lock, which a child of `fork` could inherit.
    let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    _ = stderr.write_all(format!("packjit: {message}\n").as_bytes());
}

/// For when going on could lose data.
#[cold]
pub fn fail(message: impl Display) -> ! {
    say(message);
    std::process::abort()
}
