//! What is done to the selected bytes.

use std::fmt;

/// How [`Operation::Accumulate`] combines a packed value with the one in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Reduction {
    /// The sum. Integers wrap.
    Sum,
    /// The product. Integers wrap.
    Product,
    /// The lesser value, or the one in memory if they are unordered.
    Min,
    /// The greater value, or the one in memory if they are unordered.
    Max,
    /// 1 if both are non-zero, else 0.
    LogicalAnd,
    /// 1 if either is non-zero, else 0.
    LogicalOr,
    /// 1 if exactly one is non-zero, else 0.
    LogicalXor,
    /// The bits that both have.
    BitwiseAnd,
    /// The bits that either has.
    BitwiseOr,
    /// The bits that exactly one has.
    BitwiseXor,
    /// The pair with the lesser value; of equal values, the lesser index.
    MinLoc,
    /// The pair with the greater value; of equal values, the lesser index.
    MaxLoc,
    /// The packed value: a plain unpack.
    Replace,
}

/// Every operation has two sides: *user* memory, laid out as described, and the *packed* side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// From user memory to the packed stream.
    Pack,
    /// From the packed stream to user memory.
    Unpack,
    /// Like `Unpack`, but the packed side is a second buffer with the same layout.
    Copy,
    /// Like `Unpack`, but combined with what is there.
    Accumulate(Reduction),
}

impl Operation {
    pub(crate) fn writes_user_memory(self) -> bool {
        self != Self::Pack
    }

    /// Puts a user-side and a packed-side thing in the order (destination, source).
    #[inline]
    pub(crate) fn destination_first<T>(self, user: T, packed: T) -> (T, T) {
        if self.writes_user_memory() { (user, packed) } else { (packed, user) }
    }

    /// Of a distance in user memory and one in the packed stream, the one that the packed side moves by.
    #[inline]
    pub(crate) fn packed_side<T>(self, user: T, packed: T) -> T {
        if self == Self::Copy { user } else { packed }
    }

    /// What the destination and the source move by, for a distance in user memory and one in the packed stream.
    pub(crate) fn sides<T: Copy>(self, user: T, packed: T) -> [T; 2] {
        self.destination_first(user, self.packed_side(user, packed)).into()
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pack => f.write_str("pack"),
            Self::Unpack => f.write_str("unpack"),
            Self::Copy => f.write_str("copy"),
            Self::Accumulate(reduction) => write!(f, "accumulate_{reduction}"),
        }
    }
}
