//! The handle of a type, its queries, and its text and stored forms.

use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;

use packjit::{Datatype, Predefined};
use packjit_jit::guest::{Lock, Memo, memory};

use crate::attributes::Attribute;
use crate::boundary::{answer, c_string, first, input, long_c_string, output, required, string};
use crate::status::{Outcome, guard};

/// A datatype. Only its name and attributes can change, and any thread may use it.
pub struct Type {
    pub(crate) datatype: Datatype,
    pub(crate) labels: Lock<Labels>,
}

/// What the user has attached to one handle.
#[derive(Default)]
pub(crate) struct Labels {
    name: Option<CString>,
    pub attributes: Vec<Attribute>,
}

static PREDEFINED: [Memo<Type>; Predefined::ALL.len()] = [const { Memo::new() }; Predefined::ALL.len()];

impl Type {
    fn new(datatype: Datatype) -> Type {
        Type { datatype, labels: Lock::default() }
    }

    /// The one handle of a predefined type, or a new one for a derived type.
    pub(crate) fn handle(datatype: Datatype) -> *mut Type {
        match datatype.contents() {
            packjit::Contents::Predefined(predefined) => packjit_type_predefined(predefined.code().into()),
            _ => Box::into_raw(Box::new(Type::new(datatype))),
        }
    }
}

/// Refuses a null type.
pub(crate) fn datatype(handle: Option<&Type>) -> Outcome<&Datatype> {
    Ok(&required(handle, "type")?.datatype)
}

/// The size and bounds of one element, in bytes.
#[repr(C)]
pub struct Bounds {
    /// The bytes of data.
    pub size: i64,
    /// The lower bound.
    pub lb: i64,
    /// The distance from one element to the next.
    pub extent: i64,
    /// The displacement of the lowest byte of data.
    pub true_lb: i64,
    /// The bytes that the data spans.
    pub true_extent: i64,
}

/// The displacements from the lowest byte touched to just past the highest.
#[repr(C)]
pub struct Span {
    /// The lowest.
    pub start: i64,
    /// Just past the highest.
    pub end: i64,
}

/// The predefined type with this code, or null if there is none. `PACKJIT_DOUBLE` and the like call it.
/// Each has one handle, which lives as long as the library is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_predefined(code: c_int) -> *mut Type {
    let predefined = u8::try_from(code).ok().and_then(Predefined::from_code);
    let handle =
        predefined.map(|one| PREDEFINED[usize::from(one.code())].get_or_init(|| Type::new(one.into())));
    handle.map_or(std::ptr::null_mut(), |handle| std::ptr::from_ref(handle).cast_mut())
}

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

/// Releases a type's attributes, the latest first, and frees it. Its parents and packers go on working.
/// Null and predefined types are ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_free(r#type: *mut Type) {
    // SAFETY: the caller passes null or a live handle.
    let Some(handle) = (unsafe { r#type.as_ref() }) else { return };
    if handle.datatype.constructor().is_some() {
        handle.release_attributes();
        // SAFETY: the handle of a derived type comes from `Box::into_raw`, and the caller gives it up.
        drop(unsafe { Box::from_raw(r#type) });
    }
}

/// The size and bounds of one element.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_bounds(
    r#type: Option<&Type>,
    bounds: Option<&mut MaybeUninit<Bounds>>,
) -> c_int {
    answer(bounds, || {
        let t = datatype(r#type)?;
        Ok(Bounds {
            size: t.size() as i64,
            lb: t.lb(),
            extent: t.extent(),
            true_lb: t.true_lb(),
            true_extent: t.true_extent(),
        })
    })
}

/// The largest alignment of any basic element.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_alignment(
    r#type: Option<&Type>,
    alignment: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(alignment, || Ok(datatype(r#type)?.alignment()))
}

/// The predefined type of all the data, or null if it has several or there is none.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_element(
    r#type: Option<&Type>,
    element: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    answer(element, || {
        Ok(datatype(r#type)?.element_type().map_or(std::ptr::null_mut(), |one| Type::handle(one.into())))
    })
}

/// The number of basic elements. A pair counts as two.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_element_count(
    r#type: Option<&Type>,
    elements: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(elements, || Ok(datatype(r#type)?.element_count()))
}

/// The basic elements in the first `bytes` of a packed stream, as `MPI_Get_elements` counts them, or -1 if the
/// bytes end inside one.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_elements_in(
    r#type: Option<&Type>,
    bytes: usize,
    elements: Option<&mut MaybeUninit<i64>>,
) -> c_int {
    answer(elements, || Ok(datatype(r#type)?.elements_in(bytes).map_or(-1, |elements| elements as i64)))
}

/// Whether the data of one element is a single run of bytes, in order.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_is_contiguous(
    r#type: Option<&Type>,
    contiguous: Option<&mut MaybeUninit<bool>>,
) -> c_int {
    answer(contiguous, || Ok(datatype(r#type)?.is_contiguous()))
}

/// The number of contiguous blocks in one element.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_block_count(
    r#type: Option<&Type>,
    blocks: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(blocks, || Ok(datatype(r#type)?.block_count()))
}

/// The bytes that `count` elements pack into.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_packed_size(
    r#type: Option<&Type>,
    count: usize,
    size: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(size, || Ok(datatype(r#type)?.packed_size(count)?))
}

/// The memory that `count` elements touch, or 0, 0 if they touch none.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_span(
    r#type: Option<&Type>,
    count: usize,
    span: Option<&mut MaybeUninit<Span>>,
) -> c_int {
    answer(span, || {
        Ok(datatype(r#type)?.span(count).map(|span| Span { start: span.start, end: span.end })?)
    })
}

/// Whether the same constructors made two types from the same arguments.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_equal(
    left: Option<&Type>,
    right: Option<&Type>,
    equal: Option<&mut MaybeUninit<bool>>,
) -> c_int {
    answer(equal, || Ok(datatype(left)? == datatype(right)?))
}

/// Names this handle. The name is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_set_name(r#type: *mut Type, name: *const c_char) -> c_int {
    guard(|| {
        // SAFETY: the caller passes a live handle and a string.
        let (handle, name) = unsafe { (required(r#type.as_ref(), "type")?, string(name, "name")?) };
        handle.labels.with(|labels| labels.name = Some(name.into()));
        Ok(())
    })
}

/// The name that was set, or else that of a predefined type, or else "". Free it with `packjit_string_free`.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_get_name(
    r#type: Option<&Type>,
    name: Option<&mut MaybeUninit<*mut c_char>>,
) -> c_int {
    answer(name, || {
        let handle = required(r#type, "type")?;
        let given = handle.labels.with(|labels| labels.name.clone());
        Ok(given.unwrap_or_else(|| c_string(handle.datatype.name().unwrap_or_default())).into_raw())
    })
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
