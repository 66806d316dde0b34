//! Rust types that know their datatype.

use std::marker::PhantomData;
use std::mem::offset_of;
use std::num::{NonZero, Saturating, Wrapping};

use crate::{Datatype, Error, Result};

/// A Rust type whose data can be packed. With the `derive` feature, `#[derive(Pack)]` implements it.
///
/// | Rust | Datatype | [`Unpack`] |
/// |---|---|---|
/// | `i8` to `i64`, `u8` to `u64`, `isize`, `usize` | `int8_t` to `uint64_t` | yes |
/// | `i128` (MPI has nothing for `u128`) | `integer16` | yes |
/// | `f32`, `f64` | `float`, `double` | yes |
/// | `bool`, `char`, `NonZero` | `c_bool`, `uint32_t`, the integer's | no |
/// | `Complex<f32>`, `Complex<f64>` (feature `num-complex`) | `c_float_complex`, `c_double_complex` | yes |
/// | arrays, tuples of up to four, `Wrapping`, `Saturating` | built from their members' | if their members are |
/// | `()`, `PhantomData` | no data | yes |
///
/// ```
/// use packjit::Pack;
///
/// let pair = <(u8, [f32; 2])>::datatype()?;
/// assert_eq!((pair.size(), pair.extent()), (9, 12));
/// # Ok::<(), packjit::Error>(())
/// ```
///
/// # Safety
/// The datatype's extent is `size_of::<Self>()`. Every byte that it selects lies within the value, is
/// initialised in every value, and cannot change behind a shared reference. Where [`Unpack`] is
/// derived, it selects only the fields that are not skipped.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be packed",
    label = "this has no datatype",
    note = "if the type is yours, add `#[derive(packjit::Pack)]` to it",
    note = "a field that points elsewhere, like a reference, `Vec` or `String`, needs `#[packjit(skip)]`"
)]
pub unsafe trait Pack: Sized {
    /// Where a value's data lies.
    ///
    /// # Errors
    /// What the constructors of [`Datatype`] give, and [`WrongRustLayout`](Error::WrongRustLayout).
    fn datatype() -> Result<Datatype>;
}

/// A Rust type that can be filled from unchecked bytes. With the `derive` feature,
/// `#[derive(Unpack)]` implements it.
///
/// # Safety
/// A value stays valid whatever is written to any of the bytes that its [datatype](Pack::datatype)
/// selects, and there is no pointer among them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be filled from unchecked bytes",
    label = "not every bit pattern is known to be valid for this",
    note = "if it is a struct of yours, add `#[derive(packjit::Unpack)]` to it",
    note = "receive a `bool`, `char` or enum as an integer and convert it, or mark the field `#[packjit(skip)]`"
)]
pub unsafe trait Unpack: Pack {}

/// The datatype of a `T` that has these fields, each at its offset.
#[doc(hidden)]
pub fn __fields<T>(fields: &[(usize, Datatype)]) -> Result<Datatype> {
    let (offsets, types): (Vec<_>, Vec<_>) =
        fields.iter().map(|(offset, field)| (*offset as i64, field.clone())).unzip();
    let data = Datatype::structure(&vec![1; types.len()], &offsets, &types)?;
    // A macro sees only the text of a type. Typed packers rely on this to stay within their values.
    if data.true_lb() < 0 || data.true_ub() > size_of::<T>() as i64 {
        return Err(wrong_layout::<T>());
    }
    Datatype::resized(0, size_of::<T>() as i64, &data)
}

/// The datatype of an enum `T` whose `repr`s name these integers. Rust does not say which of two holds.
#[doc(hidden)]
pub fn __discriminant<T>(integers: &[Datatype]) -> Result<Datatype> {
    match integers {
        [integer, others @ ..] if others.iter().all(|other| other == integer) => {
            __fields::<T>(&[(0, integer.clone())])
        }
        _ => Err(wrong_layout::<T>()),
    }
}

fn wrong_layout<T>() -> Error {
    Error::WrongRustLayout { rust_type: std::any::type_name::<T>(), size: size_of::<T>() }
}

/// Implements `Pack`, and `Unpack` too if a second list of parameters follows.
macro_rules! describe {
    ([$($generics:tt)*] $type:ty = $datatype:expr $(, Unpack[$($filled:tt)*])?) => {
        // SAFETY: each use below selects the numbers in the type, or its members by their own datatypes.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)*> Pack for $type {
            fn datatype() -> Result<Datatype> {
                $datatype
            }
        }
        $(
            // SAFETY: it is asked for only where the numbers, or all the members, take any bits.
            #[diagnostic::do_not_recommend]
            unsafe impl<$($filled)*> Unpack for $type {}
        )?
    };
}

macro_rules! integers {
    ($($integer:ty = $constant:ident),*) => {$(
        describe!([] $integer = Ok(Datatype::$constant), Unpack[]);
        describe!([] NonZero<$integer> = Ok(Datatype::$constant));
    )*};
}

macro_rules! tuples {
    ($(($($index:tt $member:ident),*))*) => {$(
        describe!(
            [$($member: Pack),*] ($($member,)*) =
                __fields::<Self>(&[$((offset_of!(Self, $index), $member::datatype()?)),*]),
            Unpack[$($member: Unpack),*]
        );
    )*};
}

integers!(i8 = INT8_T, i16 = INT16_T, i32 = INT32_T, i64 = INT64_T, isize = INT64_T, i128 = INTEGER16);
integers!(u8 = UINT8_T, u16 = UINT16_T, u32 = UINT32_T, u64 = UINT64_T, usize = UINT64_T);
const _: () = assert!(size_of::<usize>() == 8);
tuples!(() (0 A) (0 A, 1 B) (0 A, 1 B, 2 C) (0 A, 1 B, 2 C, 3 D));
describe!([] f32 = Ok(Datatype::FLOAT), Unpack[]);
describe!([] f64 = Ok(Datatype::DOUBLE), Unpack[]);
describe!([] bool = Ok(Datatype::C_BOOL));
describe!([] char = Ok(Datatype::UINT32_T));
describe!([T: ?Sized] PhantomData<T> = <()>::datatype(), Unpack[T: ?Sized]);
describe!([T: Pack] Wrapping<T> = T::datatype(), Unpack[T: Unpack]);
describe!([T: Pack] Saturating<T> = T::datatype(), Unpack[T: Unpack]);
// Only an array without bytes can be too long for an `i64`.
describe!(
    [T: Pack, const N: usize] [T; N] = Datatype::contiguous(N.try_into().unwrap_or(0), &T::datatype()?),
    Unpack[T: Unpack, const N: usize]
);
#[cfg(feature = "num-complex")]
describe!(
    [T: Pack] num_complex::Complex<T> = match T::datatype()? {
        part if part == Datatype::FLOAT => Ok(Datatype::C_FLOAT_COMPLEX),
        part if part == Datatype::DOUBLE => Ok(Datatype::C_DOUBLE_COMPLEX),
        part => Datatype::contiguous(2, &part),
    },
    Unpack[T: Unpack]
);
