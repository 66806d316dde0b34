//! Turns C's arguments into Rust's, refusing what is null or out of range.

use std::ffi::{CStr, CString, c_char, c_int};
use std::fmt::Display;
use std::mem::MaybeUninit;

use packjit_jit::guest::memory::{self, MakeRoom};

use crate::status::{Failure, Outcome, Status, guard};

/// Refuses a null pointer.
#[inline]
pub(crate) fn required<T>(pointer: Option<T>, name: &'static str) -> Outcome<T> {
    pointer.ok_or_else(|| Failure::null(name))
}

/// The body of a function that has one result, which is written only on success.
#[inline]
pub(crate) fn answer<T>(result: Option<&mut MaybeUninit<T>>, body: impl FnOnce() -> Outcome<T>) -> c_int {
    guard(|| {
        required(result, "the pointer for the result")?.write(body()?);
        Ok(())
    })
}

/// Checks the pointer to an array, which may be null if it is empty.
#[inline]
pub(crate) fn checked<T>(start: *mut T, len: usize, name: &'static str) -> Outcome<*mut [T]> {
    #[cold]
    fn empty_or_refused(is_null: bool, is_aligned: bool, len: usize, name: &str) -> Outcome<()> {
        match len {
            0 => Ok(()),
            _ if is_null => Err(Failure::null(name)),
            _ if !is_aligned => Err(Failure::new(Status::Argument, format_args!("{name} is not aligned"))),
            _ => Err(Failure::new(Status::Argument, format_args!("{name} cannot have {len} entries"))),
        }
    }
    if start.is_null() || !start.is_aligned() || len > isize::MAX as usize / size_of::<T>() {
        empty_or_refused(start.is_null(), start.is_aligned(), len, name)?;
        return Ok(std::ptr::slice_from_raw_parts_mut(std::ptr::dangling_mut(), 0));
    }
    Ok(std::ptr::slice_from_raw_parts_mut(start, len))
}

/// # Safety
/// `start` is null or points at `len` values that do not change during `'a`.
#[inline]
pub(crate) unsafe fn input<'a, T>(start: *const T, len: usize, name: &'static str) -> Outcome<&'a [T]> {
    // SAFETY: `checked` refused a null or misaligned pointer and an impossible length; the caller vouches for the rest.
    Ok(unsafe { &*checked(start.cast_mut(), len, name)? })
}

/// # Safety
/// `start` is null or points at room for `len` values that nothing else uses during `'a`.
#[inline]
pub(crate) unsafe fn output<'a, T>(
    start: *mut T,
    len: usize,
    name: &'static str,
) -> Outcome<&'a mut [MaybeUninit<T>]> {
    // SAFETY: `checked` refused a null or misaligned pointer and an impossible length; the caller vouches for the rest.
    Ok(unsafe { &mut *checked(start.cast(), len, name)? })
}

/// The start of `room`, if it can hold `needed` values.
pub(crate) fn first<'a, T>(needed: usize, room: &'a mut [T], name: &str) -> Outcome<&'a mut [T]> {
    let len = room.len();
    room.get_mut(..needed).ok_or_else(|| {
        Failure::new(
            Status::Buffer,
            format_args!("{name} has room for {len} entries, but {needed} are needed"),
        )
    })
}

/// # Safety
/// `start` is null or points at a string that does not change during `'a`.
pub(crate) unsafe fn string<'a>(start: *const c_char, name: &'static str) -> Outcome<&'a CStr> {
    if start.is_null() {
        return Err(Failure::null(name));
    }
    // SAFETY: it is not null, and the caller vouches for the rest.
    Ok(unsafe { CStr::from_ptr(start) })
}

/// The member of `choices` that a C enumeration's `value` stands for.
pub(crate) fn choice<T: Copy>(choices: &[T], value: c_int, name: &str) -> Outcome<T> {
    let chosen = usize::try_from(value).ok().and_then(|index| choices.get(index));
    chosen
        .copied()
        .ok_or_else(|| Failure::new(Status::Argument, format_args!("{value} is not a valid {name}")))
}

/// Text for the caller to free, which may be too long for the memory that is left. It has no zero byte.
pub(crate) fn long_c_string(value: impl Display) -> Outcome<*mut c_char> {
    Ok(memory::catching(|| {
        let mut text = memory::to_string(value);
        text.make_room(1);
        CString::new(text).unwrap_or_default().into_raw()
    })?)
}

/// Frees a string that the library returned through a `char **`. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_string_free(text: *mut c_char) {
    if !text.is_null() {
        // SAFETY: every string that the library hands over comes from `CString::into_raw`.
        drop(unsafe { CString::from_raw(text) });
    }
}
