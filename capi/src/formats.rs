//! A type as text and in its stored form, so that it can leave the process and come back.

use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;

use packjit::Datatype;
use packjit_jit::guest::memory;

use crate::boundary::{answer, first, input, long_c_string, output, string};
use crate::status::guard;
use crate::types::{Type, datatype};

/// Reads a type in the notation, such as `"vector(4, 1, 5, double)"`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_parse(
    text: *const c_char,
    r#type: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    // SAFETY: the caller passes a string.
    answer(r#type, || Ok(Type::handle(unsafe { string(text, "text") }?.to_string_lossy().parse()?)))
}

/// Writes a type in the notation. Free the text with `packjit_string_free`.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_print(
    r#type: Option<&Type>,
    text: Option<&mut MaybeUninit<*mut c_char>>,
) -> c_int {
    answer(text, || long_c_string(datatype(r#type)?))
}

/// The exact length of a type's stored form.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_encoded_len(
    r#type: Option<&Type>,
    len: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(len, || {
        let datatype = datatype(r#type)?;
        Ok(memory::catching(|| datatype.encoded_len())?)
    })
}

/// Writes a type's stored form, which any process can decode, at the start of `bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_encode(r#type: Option<&Type>, bytes: *mut c_void, len: usize) -> c_int {
    guard(|| {
        // SAFETY: the caller passes room for `len` bytes.
        let room = unsafe { output(bytes.cast::<u8>(), len, "bytes") }?;
        let encoded = datatype(r#type)?.try_encode()?;
        first(encoded.len(), room, "bytes")?.write_copy_of_slice(&encoded);
        Ok(())
    })
}

/// Rebuilds a type from exactly the bytes of its stored form, which need not be trusted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_decode(
    bytes: *const c_void,
    len: usize,
    r#type: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    // SAFETY: the caller passes `len` bytes.
    answer(r#type, || Ok(Type::handle(Datatype::decode(unsafe { input(bytes.cast(), len, "bytes") }?)?)))
}
