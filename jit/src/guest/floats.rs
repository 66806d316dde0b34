//! Hides our own floating-point arithmetic from the caller.
//!
//! A program built with `gfortran -ffpe-trap` dies of the first exception, and others read the flags.
//! Cranelift's register allocator and the caches both compute with floats.

use std::ffi::c_int;
use std::hint::black_box;

/// Room for any platform's `fenv_t`. The largest, on x86-64 Linux, takes 32 bytes.
type Environment = [u64; 8];

#[link(name = "m")]
unsafe extern "C" {
    fn feholdexcept(saved: *mut Environment) -> c_int;
    fn fesetenv(saved: *const Environment) -> c_int;
}

/// The caller's traps and flags, which are put back when this is dropped.
struct Saved(Environment);

impl Drop for Saved {
    fn drop(&mut self) {
        // SAFETY: `feholdexcept` has filled it.
        unsafe { fesetenv(&self.0) };
    }
}

/// Runs `work` with every floating-point trap off, and forgets the exceptions that it raises.
pub fn holding_float_exceptions<T>(work: impl FnOnce() -> T) -> T {
    let mut saved = Saved(Environment::default());
    // SAFETY: there is room for a `fenv_t`.
    unsafe { feholdexcept(&mut saved.0) };
    // The optimiser takes arithmetic to have no effects, and could otherwise move it out of here.
    black_box(black_box(work)())
}
