//! The C library.
#![allow(missing_docs, clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks)]

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::slice;

use packjit::{Datatype, Destination, Packer, Source};

#[repr(C)]
pub struct Bounds {
    size: i64,
    lb: i64,
    extent: i64,
    true_lb: i64,
    true_extent: i64,
}

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

#[cold]
fn fail(error: impl ToString) -> c_int {
    LAST_ERROR.set(CString::new(error.to_string()).unwrap_or_default());
    1
}

fn deliver<T>(result: packjit::Result<T>, out: &mut *mut T) -> c_int {
    result.map(|value| *out = Box::into_raw(Box::new(value))).map_or_else(fail, |()| 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn packjit_last_error() -> *const c_char {
    LAST_ERROR.with_borrow(|error| error.as_ptr())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_parse(text: *const c_char, out: &mut *mut Datatype) -> c_int {
    deliver(unsafe { CStr::from_ptr(text) }.to_string_lossy().parse(), out)
}

#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_bounds(t: &Datatype, out: &mut MaybeUninit<Bounds>) -> c_int {
    out.write(Bounds {
        size: t.size() as i64,
        lb: t.lb(),
        extent: t.extent(),
        true_lb: t.true_lb(),
        true_extent: t.true_extent(),
    });
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_free(_: Option<Box<Datatype>>) {}

#[unsafe(no_mangle)]
pub extern "C" fn packjit_packer_free(_: Option<Box<Packer>>) {}

#[unsafe(no_mangle)]
pub extern "C" fn packjit_commit(datatype: &Datatype, out: &mut *mut Packer) -> c_int {
    deliver(datatype.commit(), out)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_pack(
    packer: &Packer,
    base: *const c_void,
    count: usize,
    packed: *mut c_void,
    len: usize,
) -> c_int {
    unsafe {
        packer.pack(
            Source::from_raw(base),
            count,
            slice::from_raw_parts_mut(packed.cast::<MaybeUninit<u8>>(), len),
        )
    }
    .map_or_else(fail, |_| 0)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_unpack(
    packer: &Packer,
    packed: *const c_void,
    len: usize,
    base: *mut c_void,
    count: usize,
) -> c_int {
    unsafe {
        packer.unpack(slice::from_raw_parts(packed.cast::<u8>(), len), Destination::from_raw(base), count)
    }
    .map_or_else(fail, |_| 0)
}
