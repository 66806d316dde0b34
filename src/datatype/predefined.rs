//! The table of predefined types.

use super::{Datatype, Float, Origin, ReductionClass, Scalar};

/// The format of `long double` in the platform's C ABI.
const C_LONG_DOUBLE: Float = if cfg!(any(windows, all(target_vendor = "apple", target_arch = "aarch64"))) {
    Float::Binary64
} else if cfg!(target_arch = "x86_64") {
    Float::X87
} else {
    Float::Binary128
};

const _: () = assert!(size_of::<std::ffi::c_long>() == 8, "the table describes LP64 platforms");

#[derive(Clone, Copy)]
enum Form {
    /// A scalar that has the same size in external32.
    Basic(Scalar),
    /// A scalar, and its size in external32.
    Converted(Scalar, usize),
    /// The members of a C struct.
    Pair(Predefined, Predefined),
    Marker,
}

macro_rules! predefined {
    ($($code:literal $variant:ident $constant:ident $name:literal $(| $alias:literal)?,
        $form:expr, $class:ident, $doc:literal;)*) => {
        /// One of MPI's predefined types, as the platform's C compiler and gfortran lay it out.
        ///
        /// ```
        /// use packjit::Predefined;
        ///
        /// let pair = Predefined::from_name("MPI_DOUBLE_INT").unwrap();
        /// assert_eq!(pair.members(), Some([(0, Predefined::Double), (8, Predefined::Int)]));
        /// assert_eq!((pair.size(), pair.extent()), (12, 16));
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        #[repr(u8)]
        pub enum Predefined {
            $(#[doc = $doc] $variant = $code,)*
        }

        impl Predefined {
            /// Every predefined type, in the order of their codes.
            pub const ALL: &[Predefined] = &[$(Predefined::$variant,)*];

            /// MPI's name for the type, in lower case and without the prefix.
            pub const fn name(self) -> &'static str {
                match self { $(Predefined::$variant => $name,)* }
            }

            /// Which reductions MPI defines on the type.
            pub const fn reduction_class(self) -> ReductionClass {
                match self { $(Predefined::$variant => ReductionClass::$class,)* }
            }

            pub(crate) fn from_plain_name(name: &str) -> Option<Predefined> {
                match name {
                    $($name $(| $alias)? => Some(Predefined::$variant),)*
                    _ => None,
                }
            }

            const fn form(self) -> Form {
                use Predefined::{
                    Double, DoubleComplex, DoublePrecision, Float, Int, Integer, Long, LongDouble, Short,
                };
                use {super::Float::*, Form::*, Scalar::*};
                match self { $(Predefined::$variant => $form,)* }
            }
        }

        impl Datatype {
            $(#[doc = $doc] pub const $constant: Datatype =
                Datatype { origin: Origin::Predefined(Predefined::$variant), name: None };)*
        }
    };
}

// Codes are stored in encoded types and compiled into C programs: add rows at the end only.
predefined! {
    0 Byte BYTE "byte", Basic(Byte), Byte, "An uninterpreted byte.";
    1 Packed PACKED "packed", Basic(Byte), None, "A byte of packed data.";
    2 Char CHAR "char", Basic(Character), None, "C `char`, as text.";
    3 Wchar WCHAR "wchar", Converted(WideCharacter, 2), None, "C `wchar_t`.";
    4 SignedChar SIGNED_CHAR "signed_char", Basic(Signed(1)), CInteger, "C `signed char`.";
    5 UnsignedChar UNSIGNED_CHAR "unsigned_char", Basic(Unsigned(1)), CInteger, "C `unsigned char`.";
    6 Short SHORT "short", Basic(Signed(2)), CInteger, "C `short`.";
    7 UnsignedShort UNSIGNED_SHORT "unsigned_short", Basic(Unsigned(2)), CInteger, "C `unsigned short`.";
    8 Int INT "int", Basic(Signed(4)), CInteger, "C `int`.";
    9 Unsigned UNSIGNED "unsigned", Basic(Unsigned(4)), CInteger, "C `unsigned`.";
    10 Long LONG "long", Converted(Signed(8), 4), CInteger, "C `long`.";
    11 UnsignedLong UNSIGNED_LONG "unsigned_long", Converted(Unsigned(8), 4), CInteger, "C `unsigned long`.";
    12 LongLong LONG_LONG "long_long" | "long_long_int", Basic(Signed(8)), CInteger, "C `long long`.";
    13 UnsignedLongLong UNSIGNED_LONG_LONG "unsigned_long_long", Basic(Unsigned(8)), CInteger, "C `unsigned long long`.";
    14 Float FLOAT "float", Basic(Real(Binary32)), Floating, "C `float`.";
    15 Double DOUBLE "double", Basic(Real(Binary64)), Floating, "C `double`.";
    16 LongDouble LONG_DOUBLE "long_double", Converted(Real(C_LONG_DOUBLE), 16), Floating, "C `long double`.";
    17 Int8 INT8_T "int8_t", Basic(Signed(1)), CInteger, "C `int8_t`.";
    18 Int16 INT16_T "int16_t", Basic(Signed(2)), CInteger, "C `int16_t`.";
    19 Int32 INT32_T "int32_t", Basic(Signed(4)), CInteger, "C `int32_t`.";
    20 Int64 INT64_T "int64_t", Basic(Signed(8)), CInteger, "C `int64_t`.";
    21 Uint8 UINT8_T "uint8_t", Basic(Unsigned(1)), CInteger, "C `uint8_t`.";
    22 Uint16 UINT16_T "uint16_t", Basic(Unsigned(2)), CInteger, "C `uint16_t`.";
    23 Uint32 UINT32_T "uint32_t", Basic(Unsigned(4)), CInteger, "C `uint32_t`.";
    24 Uint64 UINT64_T "uint64_t", Basic(Unsigned(8)), CInteger, "C `uint64_t`.";
    25 CBool C_BOOL "c_bool", Basic(Logical(1)), Logical, "C `_Bool`.";
    26 CFloatComplex C_FLOAT_COMPLEX "c_float_complex" | "c_complex", Basic(Complex(Binary32)), Complex, "C `float _Complex`.";
    27 CDoubleComplex C_DOUBLE_COMPLEX "c_double_complex", Basic(Complex(Binary64)), Complex, "C `double _Complex`.";
    28 CLongDoubleComplex C_LONG_DOUBLE_COMPLEX "c_long_double_complex", Converted(Complex(C_LONG_DOUBLE), 32), Complex, "C `long double _Complex`.";
    29 Aint AINT "aint", Basic(Signed(8)), MultiLanguage, "`MPI_Aint`.";
    30 Offset OFFSET "offset", Basic(Signed(8)), MultiLanguage, "`MPI_Offset`.";
    31 Count COUNT "count", Basic(Signed(8)), MultiLanguage, "`MPI_Count`.";
    32 Float16 FLOAT16 "float16", Basic(Real(Binary16)), Floating, "C `_Float16`.";
    33 Bfloat16 BFLOAT16 "bfloat16", Basic(Real(Bfloat16)), Floating, "C `__bf16`.";
    34 CxxBool CXX_BOOL "cxx_bool", Basic(Logical(1)), Logical, "C++ `bool`.";
    35 CxxFloatComplex CXX_FLOAT_COMPLEX "cxx_float_complex", Basic(Complex(Binary32)), Complex, "C++ `complex<float>`.";
    36 CxxDoubleComplex CXX_DOUBLE_COMPLEX "cxx_double_complex", Basic(Complex(Binary64)), Complex, "C++ `complex<double>`.";
    37 CxxLongDoubleComplex CXX_LONG_DOUBLE_COMPLEX "cxx_long_double_complex", Converted(Complex(C_LONG_DOUBLE), 32), Complex, "C++ `complex<long double>`.";
    38 Character CHARACTER "character", Basic(Character), None, "Fortran `character`.";
    39 Logical LOGICAL "logical", Basic(Logical(4)), Logical, "Fortran `logical`.";
    40 Integer INTEGER "integer", Basic(Signed(4)), FortranInteger, "Fortran `integer`.";
    41 Real REAL "real", Basic(Real(Binary32)), Floating, "Fortran `real`.";
    42 DoublePrecision DOUBLE_PRECISION "double_precision", Basic(Real(Binary64)), Floating, "Fortran `double precision`.";
    43 Complex COMPLEX "complex", Basic(Complex(Binary32)), Complex, "Fortran `complex`.";
    44 DoubleComplex DOUBLE_COMPLEX "double_complex", Basic(Complex(Binary64)), Complex, "Fortran `double complex`.";
    45 Integer1 INTEGER1 "integer1", Basic(Signed(1)), FortranInteger, "Fortran `integer*1`.";
    46 Integer2 INTEGER2 "integer2", Basic(Signed(2)), FortranInteger, "Fortran `integer*2`.";
    47 Integer4 INTEGER4 "integer4", Basic(Signed(4)), FortranInteger, "Fortran `integer*4`.";
    48 Integer8 INTEGER8 "integer8", Basic(Signed(8)), FortranInteger, "Fortran `integer*8`.";
    49 Integer16 INTEGER16 "integer16", Basic(Signed(16)), FortranInteger, "Fortran `integer*16`.";
    50 Logical1 LOGICAL1 "logical1", Basic(Logical(1)), Logical, "Fortran `logical*1`.";
    51 Logical2 LOGICAL2 "logical2", Basic(Logical(2)), Logical, "Fortran `logical*2`.";
    52 Logical4 LOGICAL4 "logical4", Basic(Logical(4)), Logical, "Fortran `logical*4`.";
    53 Logical8 LOGICAL8 "logical8", Basic(Logical(8)), Logical, "Fortran `logical*8`.";
    54 Logical16 LOGICAL16 "logical16", Basic(Logical(16)), Logical, "Fortran `logical*16`.";
    55 Real2 REAL2 "real2", Basic(Real(Binary16)), Floating, "Fortran `real*2`.";
    56 Real4 REAL4 "real4", Basic(Real(Binary32)), Floating, "Fortran `real*4`.";
    57 Real8 REAL8 "real8", Basic(Real(Binary64)), Floating, "Fortran `real*8`.";
    58 Real16 REAL16 "real16", Basic(Real(Binary128)), Floating, "Fortran `real*16`.";
    59 Complex4 COMPLEX4 "complex4", Basic(Complex(Binary16)), Complex, "Fortran `complex*4`.";
    60 Complex8 COMPLEX8 "complex8", Basic(Complex(Binary32)), Complex, "Fortran `complex*8`.";
    61 Complex16 COMPLEX16 "complex16", Basic(Complex(Binary64)), Complex, "Fortran `complex*16`.";
    62 Complex32 COMPLEX32 "complex32", Basic(Complex(Binary128)), Complex, "Fortran `complex*32`.";
    63 ShortInt SHORT_INT "short_int", Pair(Short, Int), Pair, "C `struct { short; int; }`.";
    64 LongInt LONG_INT "long_int", Pair(Long, Int), Pair, "C `struct { long; int; }`.";
    65 FloatInt FLOAT_INT "float_int", Pair(Float, Int), Pair, "C `struct { float; int; }`.";
    66 DoubleInt DOUBLE_INT "double_int", Pair(Double, Int), Pair, "C `struct { double; int; }`.";
    67 LongDoubleInt LONG_DOUBLE_INT "long_double_int", Pair(LongDouble, Int), Pair, "C `struct { long double; int; }`.";
    68 TwoInt TWO_INT "2int", Pair(Int, Int), Pair, "Two of `int`.";
    69 TwoInteger TWO_INTEGER "2integer", Pair(Integer, Integer), Pair, "Two of `integer`.";
    70 TwoReal TWO_REAL "2real", Pair(Self::Real, Self::Real), Pair, "Two of `real`.";
    71 TwoDoublePrecision TWO_DOUBLE_PRECISION "2double_precision", Pair(DoublePrecision, DoublePrecision), Pair, "Two of `double_precision`.";
    72 TwoComplex TWO_COMPLEX "2complex", Pair(Self::Complex, Self::Complex), None, "Two of `complex`.";
    73 TwoDoubleComplex TWO_DOUBLE_COMPLEX "2double_complex", Pair(DoubleComplex, DoubleComplex), None, "Two of `double_complex`.";
    74 Lb LB "lb", Marker, None, "The marker of a lower bound.";
    75 Ub UB "ub", Marker, None, "The marker of an upper bound.";
}

impl Predefined {
    /// Finds a type by its name, in any letter case, with or without `MPI_`.
    pub fn from_name(name: &str) -> Option<Predefined> {
        let name = name.to_ascii_lowercase();
        Predefined::from_plain_name(name.strip_prefix("mpi_").unwrap_or(&name))
    }

    /// The number that stands for the type in encoded types and in C. It never changes.
    pub const fn code(self) -> u8 {
        self as u8
    }

    /// The type that has this [`code`](Self::code).
    pub fn from_code(code: u8) -> Option<Predefined> {
        Predefined::ALL.get(usize::from(code)).copied()
    }

    /// The format of a basic type. Pairs and markers have none.
    pub const fn scalar(self) -> Option<Scalar> {
        match self.form() {
            Form::Basic(scalar) | Form::Converted(scalar, _) => Some(scalar),
            Form::Pair(..) | Form::Marker => None,
        }
    }

    /// The offset and type of each member of a pair.
    pub const fn members(self) -> Option<[(usize, Predefined); 2]> {
        let Form::Pair(value, index) = self.form() else { return None };
        Some([(0, value), (value.size().next_multiple_of(index.alignment()), index)])
    }

    /// The bytes of data, which leaves out the padding of a pair.
    pub const fn size(self) -> usize {
        match self.form() {
            Form::Basic(scalar) | Form::Converted(scalar, _) => scalar.size(),
            Form::Pair(value, index) => value.size() + index.size(),
            Form::Marker => 0,
        }
    }

    /// C's `sizeof`: the distance between neighbours in an array.
    pub const fn extent(self) -> usize {
        self.data_end().next_multiple_of(self.alignment())
    }

    /// C's `_Alignof`.
    pub const fn alignment(self) -> usize {
        match self.form() {
            Form::Basic(scalar) | Form::Converted(scalar, _) => scalar.alignment(),
            Form::Pair(value, index) if value.alignment() > index.alignment() => value.alignment(),
            Form::Pair(_, index) => index.alignment(),
            Form::Marker => 1,
        }
    }

    /// The bytes that a value takes in MPI's external32 format.
    pub const fn external32_size(self) -> usize {
        match self.form() {
            Form::Converted(_, size) => size,
            Form::Pair(value, index) => value.external32_size() + index.external32_size(),
            Form::Basic(_) | Form::Marker => self.size(),
        }
    }

    /// The offset just past the last byte of data.
    pub(super) const fn data_end(self) -> usize {
        match self.members() {
            Some([_, (offset, index)]) => offset + index.size(),
            None => self.size(),
        }
    }
}

impl std::fmt::Display for Predefined {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}
