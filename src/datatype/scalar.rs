//! What the bytes of a basic type mean.

/// The format of a floating-point number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Float {
    /// IEEE 754 half precision.
    Binary16,
    /// The upper half of a binary32.
    Bfloat16,
    /// IEEE 754 single precision.
    Binary32,
    /// IEEE 754 double precision.
    Binary64,
    /// IEEE 754 quadruple precision.
    Binary128,
    /// The 80 bits of x87 extended precision, padded to 16 bytes.
    X87,
}

impl Float {
    /// The bytes that a number takes in memory, with its padding.
    pub const fn size(self) -> usize {
        match self {
            Float::Binary16 | Float::Bfloat16 => 2,
            Float::Binary32 => 4,
            Float::Binary64 => 8,
            Float::Binary128 | Float::X87 => 16,
        }
    }
}

/// The format of a basic type on this platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// A two's complement integer of so many bytes.
    Signed(u8),
    /// An unsigned integer of so many bytes.
    Unsigned(u8),
    /// A floating-point number.
    Real(Float),
    /// A real part and then an imaginary part.
    Complex(Float),
    /// A C `bool` or Fortran `logical` of so many bytes: 0 is false, and 1 is true.
    Logical(u8),
    /// A one-byte character.
    Character,
    /// A four-byte `wchar_t`.
    WideCharacter,
    /// A byte with no meaning.
    Byte,
}

impl Scalar {
    /// The bytes that a value takes in memory.
    pub const fn size(self) -> usize {
        match self {
            Scalar::Signed(bytes) | Scalar::Unsigned(bytes) | Scalar::Logical(bytes) => bytes as usize,
            Scalar::Real(part) => part.size(),
            Scalar::Complex(part) => 2 * part.size(),
            Scalar::Character | Scalar::Byte => 1,
            Scalar::WideCharacter => 4,
        }
    }

    /// The alignment that C and gfortran give a value.
    pub const fn alignment(self) -> usize {
        match self {
            Scalar::Complex(part) => part.size(),
            _ => self.size(),
        }
    }
}

/// The groups by which the MPI standard says which reductions a type has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReductionClass {
    /// Min, max, sum, product, and the logical and bitwise operations.
    CInteger,
    /// Min, max, sum, product, and the bitwise operations.
    FortranInteger,
    /// Min, max, sum and product.
    Floating,
    /// The logical operations.
    Logical,
    /// Sum and product.
    Complex,
    /// The bitwise operations.
    Byte,
    /// `aint`, `offset` and `count`: min, max, sum, product, and the bitwise operations.
    MultiLanguage,
    /// Minloc and maxloc.
    Pair,
    /// No reduction but replace.
    None,
}
