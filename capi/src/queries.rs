//! What a type answers about its size, its bounds and its elements.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use crate::boundary::answer;
use crate::types::{Type, datatype};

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
