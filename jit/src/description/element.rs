//! What a run is made of.

use std::fmt;

/// The unit of a run. It says what must happen to the bytes, not which type the user named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// Copied as it is.
    Byte,
    /// A value of 2, 4, 8 or 16 bytes that is packed in the opposite byte order.
    Swapped(u8),
    /// An integer of 4 or 8 bytes that is packed big-endian in half as many.
    Narrowed {
        /// Whether unpacking extends the sign.
        signed: bool,
        /// Its size in user memory.
        size: u8,
    },
    /// An x87 number in 16 bytes that is packed as big-endian binary128.
    Extended,
    /// An operand of a reduction.
    Number(Number),
    /// An operand of `minloc` or `maxloc`, laid out as a C struct and packed without padding.
    Located {
        /// What is compared.
        value: Number,
        /// What goes with it.
        index: Number,
    },
    /// An element that is only listed, under a tag of the caller's choice, and never moved.
    Tagged {
        /// Keeps runs of different types apart.
        tag: u16,
        /// Its size in bytes.
        size: u8,
    },
}

/// The arithmetic formats that reductions work on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// Two's complement, of this many bytes.
    Signed(u8),
    /// Unsigned, of this many bytes.
    Unsigned(u8),
    /// IEEE 754 binary, of this many bytes.
    Float(u8),
    /// A real and an imaginary part, each a float of this many bytes.
    Complex(u8),
}

impl Number {
    /// Its size in bytes.
    pub fn size(self) -> u64 {
        match self {
            Self::Signed(size) | Self::Unsigned(size) | Self::Float(size) => size.into(),
            Self::Complex(part) => 2 * u64::from(part),
        }
    }

    /// Where `index` lies in a C struct that starts with `self`.
    pub(crate) fn offset_of(self, index: Self) -> u64 {
        self.size().next_multiple_of(index.size())
    }
}

impl Element {
    /// The bytes from its first to its last in user memory.
    #[inline]
    pub fn size(self) -> u64 {
        match self {
            Self::Byte => 1,
            Self::Swapped(size) | Self::Narrowed { size, .. } | Self::Tagged { size, .. } => size.into(),
            Self::Extended => 16,
            Self::Number(number) => number.size(),
            Self::Located { value, index } => value.offset_of(index) + index.size(),
        }
    }

    /// The bytes that it takes in the packed stream.
    #[inline]
    pub fn packed_size(self) -> u64 {
        match self {
            Self::Narrowed { size, .. } => u64::from(size) / 2,
            Self::Located { value, index } => value.size() + index.size(),
            _ => self.size(),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = match self {
            Self::Signed(_) => 'i',
            Self::Unsigned(_) => 'u',
            Self::Float(_) => 'f',
            Self::Complex(_) => 'c',
        };
        write!(f, "{letter}{}", 8 * self.size())
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Byte => f.write_str("byte"),
            Self::Swapped(size) => write!(f, "swapped{}", 8 * size),
            Self::Narrowed { signed: true, size } => write!(f, "narrowed {}", Number::Signed(size)),
            Self::Narrowed { signed: false, size } => write!(f, "narrowed {}", Number::Unsigned(size)),
            Self::Extended => f.write_str("x87"),
            Self::Number(number) => number.fmt(f),
            Self::Located { value, index } => write!(f, "({value}, {index})"),
            Self::Tagged { tag, .. } => write!(f, "type{tag}"),
        }
    }
}
