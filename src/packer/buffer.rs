//! The user's side of a call: a base address, and how far from it memory may be touched.

use std::marker::PhantomData;
use std::ops::Range;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    /// An exposed address, because it may be null or lie outside the buffer.
    pub base: usize,
    /// The displacement of the buffer's first byte, and of the byte after its last.
    start: i64,
    end: i64,
}

impl Region {
    /// For checking only that a count does not overflow.
    pub const ANYWHERE: Self = Self::unbounded(0);

    #[inline]
    fn of<T>(elements: *const [T]) -> Self {
        Self { base: elements.expose_provenance(), start: 0, end: (elements.len() * size_of::<T>()) as i64 }
    }

    #[inline]
    const fn unbounded(base: usize) -> Self {
        Self { base, start: i64::MIN, end: i64::MAX }
    }

    /// The same memory, with its base `bytes` further on. Where a limit would overflow, it tightens.
    #[inline]
    pub fn rebased(self, bytes: isize) -> Self {
        let base = self.base.wrapping_add_signed(bytes);
        Self {
            base,
            start: self.start.saturating_sub(bytes as i64),
            end: self.end.saturating_sub(bytes as i64),
        }
    }

    #[inline]
    pub fn holds(&self, low: i64, high: i64) -> bool {
        self.start <= low && high <= self.end
    }

    #[inline]
    pub fn check(&self, span: &Range<i64>) -> Result<()> {
        if span.is_empty() || self.holds(span.start, span.end) {
            return Ok(());
        }
        let [from, to] = [span.start, span.end].map(|displacement| displacement.saturating_sub(self.start));
        Err(Error::OutsideBuffer { from, to, len: self.end.abs_diff(self.start) as usize })
    }
}

/// Memory that a datatype is read from.
///
/// Any slice, array or `Vec` of plain data converts to one, with the base at its start.
/// [`Source::at`] puts the base elsewhere, for a layout that reaches below it.
///
/// ```
/// use packjit::{Datatype, Source};
///
/// let backwards = Datatype::vector(3, 1, -1, &Datatype::UINT16_T)?.commit()?;
/// let mut packed = [0u16; 3];
/// backwards.pack(Source::at(&[1u16, 2, 3], 4), 1, &mut packed)?;
/// assert_eq!(packed, [3, 2, 1]);
/// # Ok::<(), packjit::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Source<'a>(pub(crate) Region, PhantomData<&'a [u8]>);

/// Memory that a datatype is written to. It is made in the same ways as a [`Source`].
#[derive(Debug)]
pub struct Destination<'a>(pub(crate) Region, PhantomData<&'a mut [u8]>);

impl<'a> Source<'a> {
    /// `buffer`, with the base `base` bytes from its start. The base itself need not be inside it.
    #[inline]
    pub fn at(buffer: impl Into<Self>, base: isize) -> Self {
        Self(buffer.into().0.rebased(base), PhantomData)
    }

    /// Memory whose bounds are not known. `base` is null where displacements are absolute addresses.
    ///
    /// # Safety
    /// Throughout `'a`, every byte that a call selects from `base` can be read and is not written by
    /// anything else, the call's own output included. The gaps need not exist. Bytes that end up in a
    /// slice of integers or an `IoSlice` are initialised.
    #[inline]
    pub unsafe fn from_raw<T>(base: *const T) -> Self {
        Self(Region::unbounded(base.expose_provenance()), PhantomData)
    }

    /// # Safety
    /// Every byte of `values` that a call selects is initialised, and does not change during `'a`.
    #[inline]
    pub(crate) unsafe fn from_values<T>(values: &'a [T]) -> Self {
        Self(Region::of(values), PhantomData)
    }
}

impl<'a> Destination<'a> {
    /// `buffer`, with the base `base` bytes from its start. The base itself need not be inside it.
    #[inline]
    pub fn at(buffer: impl Into<Self>, base: isize) -> Self {
        Self(buffer.into().0.rebased(base), PhantomData)
    }

    /// Memory whose bounds are not known. `base` is null where displacements are absolute addresses.
    ///
    /// # Safety
    /// Throughout `'a`, every byte that a call selects from `base` can be read and written, may hold
    /// any value, and is used by nothing else, the call's own input included. The gaps need not exist.
    /// Bytes that are accumulated into or lent as an `IoSliceMut` are initialised.
    #[inline]
    pub unsafe fn from_raw<T>(base: *mut T) -> Self {
        Self(Region::unbounded(base.expose_provenance()), PhantomData)
    }

    /// # Safety
    /// Every byte of `values` that a call selects is initialised, and may hold any value.
    #[inline]
    pub(crate) unsafe fn from_values<T>(values: &'a mut [T]) -> Self {
        Self(Region::of::<T>(&raw mut *values), PhantomData)
    }
}

/// Lends a destination to one call, so that it can be used again.
impl<'a> From<&'a mut Destination<'_>> for Destination<'a> {
    #[inline]
    fn from(destination: &'a mut Destination<'_>) -> Self {
        Self(destination.0, PhantomData)
    }
}

macro_rules! buffers {
    ($($buffer:ty $(where const $length:ident)?),*) => {$(
        impl<'a, T: IntoBytes + Immutable $(, const $length: usize)?> From<&'a $buffer> for Source<'a> {
            #[inline]
            fn from(buffer: &'a $buffer) -> Self {
                Self(Region::of::<T>(&buffer[..]), PhantomData)
            }
        }

        impl<'a, T: IntoBytes + FromBytes $(, const $length: usize)?> From<&'a mut $buffer> for Destination<'a> {
            #[inline]
            fn from(buffer: &'a mut $buffer) -> Self {
                Self(Region::of::<T>(&raw mut buffer[..]), PhantomData)
            }
        }
    )*};
}

buffers!([T], [T; N] where const N, Vec<T>, Box<[T]>);

/// The packed side of a call.
#[derive(Clone, Copy)]
pub(crate) struct Packed {
    pub address: usize,
    pub len: usize,
}

impl Packed {
    #[inline]
    pub fn input<P: IntoBytes + Immutable>(packed: &[P]) -> Self {
        Self { address: packed.as_ptr().expose_provenance(), len: size_of_val(packed) }
    }

    #[inline]
    pub fn output<P: FromBytes>(packed: &mut [P]) -> Self {
        Self { len: size_of_val(packed), address: packed.as_mut_ptr().expose_provenance() }
    }
}
