//! Where in memory a range of the packed stream lies.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;

use libc::iovec;

use crate::boundary::{answer, output, required};
use crate::operations::placed;
use crate::packer::{Packer, committed};
use crate::status::guard;
use crate::types::{Type, packjit_type_predefined};

/// Called with `len` bytes at a displacement from the base. It returns whether to go on.
pub type PieceCallback =
    Option<unsafe extern "C" fn(displacement: i64, len: usize, context: *mut c_void) -> bool>;

/// Called with `count` of a predefined type that is not a pair. It returns whether to go on.
pub type TypedPieceCallback = Option<
    unsafe extern "C" fn(displacement: i64, element: *const Type, count: usize, context: *mut c_void) -> bool,
>;

/// An end that would overflow is past any stream.
fn range(offset: usize, len: usize) -> Range<usize> {
    offset..offset.saturating_add(len)
}

/// The number of contiguous blocks that hold bytes `offset..offset + len` of the packed stream of `count` items.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_piece_count(
    packer: Option<&Packer>,
    count: usize,
    offset: usize,
    len: usize,
    pieces: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(pieces, || Ok(committed(packer)?.piece_count(count, range(offset, len))?))
}

/// Visits those blocks in order, with neighbours merged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_for_each_piece(
    packer: Option<&Packer>,
    count: usize,
    offset: usize,
    len: usize,
    visit: PieceCallback,
    context: *mut c_void,
) -> c_int {
    guard(|| {
        let visit = required(visit, "visit")?;
        let mut pieces = committed(packer)?.pieces(count, range(offset, len))?;
        // SAFETY: the caller vouches for its callback.
        pieces.all(|piece| unsafe { visit(piece.offset, piece.len, context) });
        Ok(())
    })
}

/// Visits runs of one basic type in order. An element must start at `offset`, and one that the end cuts is left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_for_each_typed_piece(
    packer: Option<&Packer>,
    count: usize,
    offset: usize,
    len: usize,
    visit: TypedPieceCallback,
    context: *mut c_void,
) -> c_int {
    guard(|| {
        let visit = required(visit, "visit")?;
        committed(packer)?.typed_pieces(count, range(offset, len))?.all(|piece| {
            let element = packjit_type_predefined(piece.predefined.code().into());
            // SAFETY: the caller vouches for its callback.
            unsafe { visit(piece.offset, element, piece.count, context) }
        });
        Ok(())
    })
}

/// Lists up to `max_vectors` of those blocks for `writev` or `readv`. `filled` gets their number and `covered`
/// their bytes: go on from `offset + *covered`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_iovec(
    packer: Option<&Packer>,
    base: *const c_void,
    count: usize,
    offset: usize,
    len: usize,
    vectors: *mut iovec,
    max_vectors: usize,
    filled: Option<&mut MaybeUninit<usize>>,
    covered: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    guard(|| {
        let pieces = placed(packer, base, count)?.pieces(count, range(offset, len))?;
        // SAFETY: the caller passes room for `max_vectors`.
        let vectors = unsafe { output(vectors, max_vectors, "vectors") }?;
        let (filled, covered) = (required(filled, "filled")?, required(covered, "covered")?);
        let (filled, covered) = (filled.write(0), covered.write(0));
        for (vector, piece) in vectors.iter_mut().zip(pieces) {
            let iov_base = base.wrapping_byte_offset(piece.offset as isize).cast_mut();
            vector.write(iovec { iov_base, iov_len: piece.len });
            *filled += 1;
            *covered += piece.len;
        }
        Ok(())
    })
}
