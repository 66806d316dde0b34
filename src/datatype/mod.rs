//! Datatypes: what users build, and what they can ask of one.

mod array;
mod blocks;
mod bounds;
mod constructors;
mod contents;
mod equality;
mod parameters;
mod predefined;
mod scalar;
mod shape;

use std::ops::Range;
use std::sync::Arc;

use packjit_jit::Layout;
use packjit_jit::guest::Memo;
use smallvec::SmallVec;

pub use array::{Distribution, Order};
use blocks::Blocks;
use bounds::{Bounds, Elements};
pub use contents::Contents;
pub use parameters::Constructor;
pub(crate) use parameters::{Call, DEFAULT_BLOCK, Kind, Parameter};
pub use predefined::Predefined;
pub use scalar::{Float, ReductionClass, Scalar};
pub(crate) use shape::{PerBlock, Shape};

use crate::error::{Result, fits};

/// The bytes that `count` items of `item_size` bytes pack into.
#[inline]
pub(crate) fn packed_size(item_size: usize, count: usize) -> Result<usize> {
    fits("the packed size", item_size.checked_mul(count).filter(|&size| i64::try_from(size).is_ok()))
}

/// A layout of typed elements in memory, as MPI's constructors describe it.
///
/// A datatype is immutable and cheap to clone. Two are equal if the same constructors made them from
/// the same arguments, whatever their names. `Display` and `FromStr` use the [notation](Self::parse).
///
/// ```
/// use packjit::Datatype;
///
/// // One column of a 4 × 5 matrix.
/// let column = Datatype::vector(4, 1, 5, &Datatype::DOUBLE)?;
/// assert_eq!((column.size(), column.extent()), (32, 128));
/// assert_eq!(column, "vector(4, 1, 5, double)".parse()?);
/// # Ok::<(), packjit::Error>(())
/// ```
#[derive(Clone)]
pub struct Datatype {
    origin: Origin,
    /// Behind a thin pointer, since a struct may hold millions of datatypes.
    name: Option<Arc<String>>,
}

#[derive(Clone)]
enum Origin {
    Predefined(Predefined),
    Derived(Arc<Derived>),
}

struct Derived {
    call: Call,
    /// The data of a subarray or darray, in simpler constructors.
    expansion: Option<Datatype>,
    bounds: Bounds,
    nesting: usize,
    blocks: Memo<Blocks>,
    encoded_len: Memo<usize>,
    layout: Memo<Layout>,
}

type Integers = SmallVec<[i64; 4]>;

/// Tells one constructed type from another for as long as both live. Clones share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Identity(usize);

impl Datatype {
    /// The bytes of data in one item.
    #[inline]
    pub fn size(&self) -> usize {
        self.bounds().size as usize
    }

    /// The lower bound.
    #[inline]
    pub fn lb(&self) -> i64 {
        self.bounds().lb
    }

    /// The upper bound.
    #[inline]
    pub fn ub(&self) -> i64 {
        self.bounds().ub
    }

    /// The distance from one item to the next, `ub - lb`. It can be zero or negative.
    #[inline]
    pub fn extent(&self) -> i64 {
        self.ub() - self.lb()
    }

    /// The displacement of the lowest byte of data, or 0 if there is none.
    #[inline]
    pub fn true_lb(&self) -> i64 {
        self.bounds().true_lb
    }

    /// The displacement just past the highest byte of data, or 0 if there is none.
    #[inline]
    pub fn true_ub(&self) -> i64 {
        self.bounds().true_ub
    }

    /// The bytes that the data of one item spans, `true_ub - true_lb`.
    #[inline]
    pub fn true_extent(&self) -> i64 {
        self.true_ub() - self.true_lb()
    }

    /// The largest alignment of any basic element.
    pub fn alignment(&self) -> usize {
        self.bounds().alignment.into()
    }

    /// The predefined type of all the data, if there is data and it has only one type.
    pub fn element_type(&self) -> Option<Predefined> {
        match self.bounds().elements {
            Elements::All(predefined) => Some(predefined),
            Elements::None | Elements::Mixed => None,
        }
    }

    /// The number of basic elements. A pair counts as two.
    pub fn element_count(&self) -> usize {
        self.bounds().element_count as usize
    }

    /// The bytes that `count` items pack into.
    ///
    /// # Errors
    /// [`Overflow`](crate::Error::Overflow) if that does not fit in an `i64`.
    pub fn packed_size(&self, count: usize) -> Result<usize> {
        packed_size(self.size(), count)
    }

    /// The displacements from the lowest to just past the highest byte that `count` items touch,
    /// or `0..0` if they touch none.
    ///
    /// # Errors
    /// [`Overflow`](crate::Error::Overflow) if either end, or their distance, does not fit in an `i64`.
    pub fn span(&self, count: usize) -> Result<Range<i64>> {
        if count == 0 || self.size() == 0 {
            return Ok(0..0);
        }
        fits("the span of memory", self.bounds().span(count))
    }

    /// The same type under a name. Names are for the caller's own use: they are not compared, printed
    /// or encoded.
    ///
    /// ```
    /// use packjit::Datatype;
    ///
    /// let point = Datatype::contiguous(3, &Datatype::FLOAT)?.with_name("point");
    /// assert_eq!(point.name(), Some("point"));
    /// assert_eq!(Datatype::FLOAT.name(), Some("float"));
    /// # Ok::<(), packjit::Error>(())
    /// ```
    #[must_use]
    pub fn with_name(&self, name: impl Into<String>) -> Datatype {
        Datatype { origin: self.origin.clone(), name: Some(Arc::new(name.into())) }
    }

    /// The name given by [`with_name`](Self::with_name), or else that of a predefined type.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref().map(String::as_str).or_else(|| self.call().err().map(Predefined::name))
    }

    /// A key for remembering the types that a traversal has seen.
    pub(crate) fn identity(&self) -> Identity {
        Identity(match &self.origin {
            // No allocation has so low an address.
            Origin::Predefined(predefined) => predefined.code().into(),
            Origin::Derived(derived) => Arc::as_ptr(derived).addr(),
        })
    }

    /// Whether a traversal could meet this derived type twice.
    pub(crate) fn is_shared(&self) -> bool {
        matches!(&self.origin, Origin::Derived(derived) if Arc::strong_count(derived) > 1)
    }

    /// The call that made a derived type, or else the predefined type.
    pub(crate) fn call(&self) -> Result<&Call, Predefined> {
        self.derived().map(|derived| &derived.call)
    }

    pub(crate) fn encoded_len_cache(&self) -> Option<&Memo<usize>> {
        self.derived().ok().map(|derived| &derived.encoded_len)
    }

    pub(crate) fn layout_cache(&self) -> Option<&Memo<Layout>> {
        self.derived().ok().map(|derived| &derived.layout)
    }

    #[inline]
    fn derived(&self) -> Result<&Derived, Predefined> {
        match &self.origin {
            Origin::Predefined(predefined) => Err(*predefined),
            Origin::Derived(derived) => Ok(derived),
        }
    }

    #[inline]
    fn bounds(&self) -> &Bounds {
        self.derived().map_or_else(Bounds::of_predefined, |derived| &derived.bounds)
    }

    fn nesting(&self) -> usize {
        self.derived().map_or(0, |derived| derived.nesting)
    }
}

impl From<Predefined> for Datatype {
    fn from(predefined: Predefined) -> Datatype {
        Datatype { origin: Origin::Predefined(predefined), name: None }
    }
}
