//! MPI's type constructors.

use std::slice;
use std::sync::Arc;

use packjit_jit::guest::{Memo, memory};

use super::{Bounds, Call, Constructor, Datatype, Derived, Distribution, Integers, Order, Origin, array};
use crate::error::{Error, Result, fits};
use crate::limits::MAX_NESTING;

/// # Constructors
///
/// Arguments are in MPI's order, with the child last. A block is `length` children in a row. Strides and
/// displacements count in extents of the child unless their name says bytes, and may be zero or negative.
///
/// Each returns an [`Error`] for a negative count or length, lists of unequal length, a size or bound that
/// overflows 64 bits, nesting past [`MAX_NESTING`], or a lack of memory.
#[allow(clippy::missing_errors_doc, reason = "they are documented once, above")]
impl Datatype {
    /// `count` children in a row.
    pub fn contiguous(count: i64, child: &Datatype) -> Result<Datatype> {
        child.wrap(Constructor::Contiguous, &[&[count]])
    }

    /// `count` blocks that start `stride` children apart.
    pub fn vector(count: i64, length: i64, stride: i64, child: &Datatype) -> Result<Datatype> {
        child.wrap(Constructor::Vector, &[&[count], &[length], &[stride]])
    }

    /// `count` blocks that start `byte_stride` bytes apart.
    pub fn hvector(count: i64, length: i64, byte_stride: i64, child: &Datatype) -> Result<Datatype> {
        child.wrap(Constructor::Hvector, &[&[count], &[length], &[byte_stride]])
    }

    /// Blocks that each have their own length and displacement.
    pub fn indexed(lengths: &[i64], displacements: &[i64], child: &Datatype) -> Result<Datatype> {
        child.wrap(Constructor::Indexed, &[lengths, displacements])
    }

    /// Blocks that each have their own length and displacement in bytes.
    pub fn hindexed(lengths: &[i64], byte_displacements: &[i64], child: &Datatype) -> Result<Datatype> {
        child.wrap(Constructor::Hindexed, &[lengths, byte_displacements])
    }

    /// A block of one length at each displacement.
    pub fn indexed_block(length: i64, displacements: &[i64], child: &Datatype) -> Result<Datatype> {
        child.wrap(Constructor::IndexedBlock, &[&[length], displacements])
    }

    /// A block of one length at each displacement in bytes.
    pub fn hindexed_block(length: i64, byte_displacements: &[i64], child: &Datatype) -> Result<Datatype> {
        child.wrap(Constructor::HindexedBlock, &[&[length], byte_displacements])
    }

    /// Blocks that each have their own length, displacement in bytes and type: MPI's `struct`.
    ///
    /// ```
    /// use packjit::Datatype;
    ///
    /// // struct { double position[3]; int id; }
    /// let particle = Datatype::structure(&[3, 1], &[0, 24], &[Datatype::DOUBLE, Datatype::INT])?;
    /// assert_eq!((particle.size(), particle.extent()), (28, 32));
    /// # Ok::<(), packjit::Error>(())
    /// ```
    pub fn structure(lengths: &[i64], byte_displacements: &[i64], children: &[Datatype]) -> Result<Datatype> {
        memory::catching(|| {
            Datatype::construct(Constructor::Struct, &[lengths, byte_displacements], children)
        })?
    }

    /// The box of `subsizes` at `starts` in an array of `sizes`. Its bounds are those of the whole array.
    /// A box that does not fit is an error.
    ///
    /// ```
    /// use packjit::{Datatype, Order};
    ///
    /// let face = Datatype::subarray(&[66, 66, 66], &[64, 64, 1], &[1, 1, 1], Order::C, &Datatype::DOUBLE)?;
    /// assert_eq!((face.size(), face.extent()), (64 * 64 * 8, 66 * 66 * 66 * 8));
    /// # Ok::<(), packjit::Error>(())
    /// ```
    pub fn subarray(
        sizes: &[i64],
        subsizes: &[i64],
        starts: &[i64],
        order: Order,
        child: &Datatype,
    ) -> Result<Datatype> {
        child.wrap(Constructor::Subarray, &[sizes, subsizes, starts, &[order as i64]])
    }

    /// The share of an array of `sizes` that process `rank` owns, when it is distributed over a row-major
    /// grid of `processes` that holds `size` in all. Its bounds are those of the whole array.
    /// A wrong grid, and blocks that do not cover their dimension, are errors.
    ///
    /// ```
    /// use packjit::{Datatype, Distribution, Order};
    ///
    /// let cyclic = [Distribution::Cyclic(Some(2)); 2];
    /// let share = Datatype::darray(4, 1, &[8, 8], &cyclic, &[2, 2], Order::Fortran, &Datatype::DOUBLE)?;
    /// assert_eq!(share.element_count(), 16);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    pub fn darray(
        size: i64,
        rank: i64,
        sizes: &[i64],
        distributions: &[Distribution],
        processes: &[i64],
        order: Order,
        child: &Datatype,
    ) -> Result<Datatype> {
        // Refused before the list is copied, as it may be huge.
        if distributions.len() > MAX_NESTING {
            return Err(Error::TooDeep);
        }
        let (kinds, blocks): (Integers, Integers) =
            distributions.iter().map(|distribution| distribution.to_integers()).collect::<Result<_>>()?;
        child.wrap(
            Constructor::Darray,
            &[&[size], &[rank], sizes, &kinds, &blocks, processes, &[order as i64]],
        )
    }

    /// The child's data, with a lower bound of `lb` and an upper bound of `lb + extent`.
    pub fn resized(lb: i64, extent: i64, child: &Datatype) -> Result<Datatype> {
        child.wrap(Constructor::Resized, &[&[lb], &[extent]])
    }

    /// The child's data and bounds, without its name. `clone` is cheaper where
    /// [`contents`](Self::contents) need not show the step.
    pub fn dup(child: &Datatype) -> Result<Datatype> {
        child.wrap(Constructor::Dup, &[])
    }

    #[inline]
    fn wrap(&self, constructor: Constructor, arguments: &[&[i64]]) -> Result<Datatype> {
        memory::catching(|| Datatype::construct(constructor, arguments, slice::from_ref(self)))?
    }

    /// Calls any constructor, with arguments as [`Call::new`] takes them, within [`memory::catching`].
    #[inline]
    pub(crate) fn construct(
        constructor: Constructor,
        arguments: &[impl AsRef<[i64]>],
        types: &[Datatype],
    ) -> Result<Datatype> {
        let call = Call::new(constructor, arguments, types)?;
        let levels = if constructor.is_array() { call.list_len } else { 1 };
        let nesting = levels + types.iter().map(Datatype::nesting).max().unwrap_or(0);
        if nesting > MAX_NESTING {
            return Err(Error::TooDeep);
        }
        Datatype::derive(call, nesting)
    }

    pub(super) fn derive(call: Call, nesting: usize) -> Result<Datatype> {
        let (mut expansion, mut markers) = (None, None);
        match call.constructor {
            Constructor::Vector => {
                fits("the stride in bytes", call.integers[2].checked_mul(call.types[0].extent()))?;
            }
            Constructor::Resized => markers = Some((call.integers[0], call.integers[1])),
            Constructor::Subarray | Constructor::Darray => {
                let (data, extent) = array::expand(&call)?;
                (expansion, markers) = (Some(data), Some((0, extent)));
            }
            _ => {}
        }
        let mut bounds = fits("the size or a bound of the type", Bounds::of(call.shape(expansion.as_ref())))?;
        if let Some((lb, extent)) = markers {
            bounds = fits("the upper bound", bounds.resized(lb, extent))?;
        }
        memory::will_allocate(size_of::<Derived>());
        let derived = Derived {
            call,
            expansion,
            bounds,
            nesting,
            blocks: Memo::new(),
            encoded_len: Memo::new(),
            layout: Memo::new(),
        };
        Ok(Datatype { origin: Origin::Derived(Arc::new(derived)), name: None })
    }
}
