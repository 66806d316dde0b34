//! The parameters of each constructor, which drive checking, the notation and the stored format alike.

use packjit_jit::guest::memory;
use smallvec::{Array, SmallVec};

use super::{Datatype, Integers};
use crate::error::{Error, Result, at_least};

/// One of MPI's type constructors. The numbers stand for them in encoded types and in C, and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::FromRepr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[repr(u8)]
#[allow(missing_docs, reason = "each is documented at the function of the same name")]
pub enum Constructor {
    Dup = 1,
    Contiguous = 2,
    Vector = 3,
    Hvector = 4,
    Indexed = 5,
    Hindexed = 6,
    IndexedBlock = 7,
    HindexedBlock = 8,
    Struct = 9,
    Subarray = 10,
    Darray = 11,
    Resized = 12,
}

/// The block size of a darray's dimension that asks for the default.
pub(crate) const DEFAULT_BLOCK: i64 = -1;

/// What one integer argument may be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Any,
    AtLeast(i64),
    /// An index into these words.
    Keyword(&'static [&'static str]),
    /// Positive, or [`DEFAULT_BLOCK`].
    BlockSize,
}

/// A parameter that takes integers. The types follow them all.
#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    pub name: &'static str,
    /// How a message speaks of one value.
    pub entry: &'static str,
    pub kind: Kind,
    pub is_list: bool,
}

const fn one(name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, entry: name, kind, is_list: false }
}

const fn list(name: &'static str, entry: &'static str, kind: Kind) -> Parameter {
    Parameter { name, entry, kind, is_list: true }
}

const NATURAL: Kind = Kind::AtLeast(0);
const COUNT: Parameter = one("count", NATURAL);
const LENGTH: Parameter = one("length", NATURAL);
const LENGTHS: Parameter = list("lengths", "a length", NATURAL);
const DISPLACEMENTS: Parameter = list("displacements", "a displacement", Kind::Any);
const BYTE_DISPLACEMENTS: Parameter = list("byte_displacements", "a displacement", Kind::Any);
const SIZES: Parameter = list("sizes", "a size", NATURAL);
const ORDER: Parameter = one("order", Kind::Keyword(&["c", "fortran"]));
const SUBARRAY: &[Parameter] =
    &[SIZES, list("subsizes", "a subsize", NATURAL), list("starts", "a start", NATURAL), ORDER];
const DARRAY: &[Parameter] = &[
    one("size", Kind::AtLeast(1)),
    one("rank", NATURAL),
    SIZES,
    list("distributions", "a distribution", Kind::Keyword(&["block", "cyclic", "none"])),
    list("block_sizes", "a block size", Kind::BlockSize),
    list("processes", "a number of processes", Kind::AtLeast(1)),
    ORDER,
];

impl Constructor {
    pub(crate) const fn parameters(self) -> &'static [Parameter] {
        match self {
            Constructor::Dup => &[],
            Constructor::Contiguous => &[COUNT],
            Constructor::Vector => const { &[COUNT, LENGTH, one("stride", Kind::Any)] },
            Constructor::Hvector => const { &[COUNT, LENGTH, one("byte_stride", Kind::Any)] },
            Constructor::Indexed => &[LENGTHS, DISPLACEMENTS],
            Constructor::Hindexed | Constructor::Struct => &[LENGTHS, BYTE_DISPLACEMENTS],
            Constructor::IndexedBlock => &[LENGTH, DISPLACEMENTS],
            Constructor::HindexedBlock => &[LENGTH, BYTE_DISPLACEMENTS],
            Constructor::Subarray => SUBARRAY,
            Constructor::Darray => DARRAY,
            Constructor::Resized => const { &[one("lb", Kind::Any), one("extent", Kind::Any)] },
        }
    }

    pub(crate) fn takes_lists(self) -> bool {
        self.parameters().iter().any(|parameter| parameter.is_list)
    }

    pub(crate) fn is_array(self) -> bool {
        matches!(self, Constructor::Subarray | Constructor::Darray)
    }
}

impl Parameter {
    #[inline]
    fn check(&self, values: &[i64]) -> Result<()> {
        let mut values = values.iter().copied();
        match self.kind {
            Kind::Any => Ok(()),
            Kind::AtLeast(least) => at_least(least, self.entry, values.min().unwrap_or(least)),
            Kind::BlockSize => {
                at_least(1, self.entry, values.filter(|&n| n != DEFAULT_BLOCK).min().unwrap_or(1))
            }
            Kind::Keyword(words) => values
                .find(|&value| !(0..words.len() as i64).contains(&value))
                .map_or(Ok(()), |value| Err(Error::UnknownKeyword { argument: self.name, value })),
        }
    }
}

/// A constructor with arguments that suit its parameters.
pub(crate) struct Call {
    pub constructor: Constructor,
    /// The length that all its lists have.
    pub list_len: usize,
    /// The integer arguments, end to end.
    pub integers: Integers,
    /// One type for each block of a struct, and otherwise one in all.
    pub types: SmallVec<[Datatype; 1]>,
}

impl Call {
    /// `arguments` holds one slice for each parameter, of a single value unless it takes a list.
    #[inline]
    pub fn new(
        constructor: Constructor,
        arguments: &[impl AsRef<[i64]>],
        types: &[Datatype],
    ) -> Result<Call> {
        let mut first_list = None;
        let mut check_len = |second, second_len| match *first_list.get_or_insert((second, second_len)) {
            (_, first_len) if first_len == second_len => Ok(()),
            (first, first_len) => Err(Error::UnequalLists { first, first_len, second, second_len }),
        };
        let arguments = arguments.iter().map(AsRef::as_ref);
        let mut integers: Integers = with_capacity(arguments.clone().map(<[i64]>::len).sum());
        for (parameter, values) in constructor.parameters().iter().zip(arguments) {
            if parameter.is_list {
                check_len(parameter.name, values.len())?;
            }
            parameter.check(values)?;
            integers.extend_from_slice(values);
        }
        if constructor == Constructor::Struct {
            check_len("types", types.len())?;
        }
        let list_len = first_list.map_or(0, |(_, len)| len);
        let mut call = Call { constructor, list_len, integers, types: with_capacity(types.len()) };
        call.types.extend(types.iter().cloned());
        Ok(call)
    }

    /// Each parameter with its values.
    pub fn arguments(&self) -> impl Iterator<Item = (&'static Parameter, &[i64])> {
        let mut rest = self.integers.as_slice();
        self.constructor.parameters().iter().map(move |parameter| {
            let (values, later) = rest.split_at(if parameter.is_list { self.list_len } else { 1 });
            rest = later;
            (parameter, values)
        })
    }

    /// The values of the first `N` parameters.
    pub fn lists<const N: usize>(&self) -> [&[i64]; N] {
        let mut arguments = self.arguments();
        std::array::from_fn(|_| arguments.next().map_or(&[][..], |(_, values)| values))
    }
}

#[inline]
fn with_capacity<A: Array>(capacity: usize) -> SmallVec<A> {
    if capacity <= A::size() { SmallVec::new() } else { SmallVec::from_vec(memory::with_capacity(capacity)) }
}
