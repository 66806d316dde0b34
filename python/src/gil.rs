//! When other Python threads may run beside a call.

use pyo3::Python;
use pyo3::marker::Ungil;

/// Getting the GIL back from a busy thread takes milliseconds, so short calls keep it.
const SMALLEST_RELEASING: usize = 64 << 10;

/// Runs `work`, which moves `bytes`, and releases the GIL meanwhile if that is a lot.
pub fn release_if_large<T: Ungil>(py: Python<'_>, bytes: usize, work: impl Ungil + FnOnce() -> T) -> T {
    if bytes < SMALLEST_RELEASING { work() } else { py.detach(work) }
}
