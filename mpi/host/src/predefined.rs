//! The handles of the predefined types. Names will not do, since a program may change them.

use packjit::Predefined::{self, *};

use crate::{Abi, Handle, Library};

/// Each type with its symbol in Open MPI, its number in MPICH and its number in the standard ABI.
const TABLE: &[(Predefined, &str, usize, usize)] = &[
    (Byte, "mpi_byte", 0x4c00_010d, 0x247),
    (Packed, "mpi_packed", 0x4c00_010f, 0x207),
    (Char, "mpi_char", 0x4c00_0101, 0x243),
    (Wchar, "mpi_wchar", 0x4c00_040e, 0x23c),
    (SignedChar, "mpi_signed_char", 0x4c00_0118, 0x244),
    (UnsignedChar, "mpi_unsigned_char", 0x4c00_0102, 0x245),
    (Short, "mpi_short", 0x4c00_0203, 0x208),
    (UnsignedShort, "mpi_unsigned_short", 0x4c00_0204, 0x20c),
    (Int, "mpi_int", 0x4c00_0405, 0x209),
    (Unsigned, "mpi_unsigned", 0x4c00_0406, 0x20d),
    (Long, "mpi_long", 0x4c00_0807, 0x20a),
    (UnsignedLong, "mpi_unsigned_long", 0x4c00_0808, 0x20e),
    (LongLong, "mpi_long_long_int", 0x4c00_0809, 0x20b),
    (UnsignedLongLong, "mpi_unsigned_long_long", 0x4c00_0819, 0x20f),
    (Float, "mpi_float", 0x4c00_040a, 0x210),
    (Double, "mpi_double", 0x4c00_080b, 0x214),
    (LongDouble, "mpi_long_double", 0x4c00_100c, 0x220),
    (Int8, "mpi_int8_t", 0x4c00_0137, 0x240),
    (Int16, "mpi_int16_t", 0x4c00_0238, 0x248),
    (Int32, "mpi_int32_t", 0x4c00_0439, 0x250),
    (Int64, "mpi_int64_t", 0x4c00_083a, 0x258),
    (Uint8, "mpi_uint8_t", 0x4c00_013b, 0x241),
    (Uint16, "mpi_uint16_t", 0x4c00_023c, 0x249),
    (Uint32, "mpi_uint32_t", 0x4c00_043d, 0x251),
    (Uint64, "mpi_uint64_t", 0x4c00_083e, 0x259),
    (CBool, "mpi_c_bool", 0x4c00_013f, 0x238),
    (CFloatComplex, "mpi_c_float_complex", 0x4c00_0840, 0x212),
    (CDoubleComplex, "mpi_c_double_complex", 0x4c00_1041, 0x216),
    (CLongDoubleComplex, "mpi_c_long_double_complex", 0x4c00_2042, 0x224),
    (Aint, "mpi_aint", 0x4c00_0843, 0x201),
    (Offset, "mpi_offset", 0x4c00_0844, 0x203),
    (Count, "mpi_count", 0x4c00_0845, 0x202),
    (CxxBool, "mpi_cxx_bool", 0x4c00_0133, 0x239),
    (CxxFloatComplex, "mpi_cxx_cplex", 0x4c00_0834, 0x213),
    (CxxDoubleComplex, "mpi_cxx_dblcplex", 0x4c00_1035, 0x217),
    (CxxLongDoubleComplex, "mpi_cxx_ldblcplex", 0x4c00_2036, 0x225),
    (Character, "mpi_character", 0x4c00_011a, 0x21e),
    (Logical, "mpi_logical", 0x4c00_041d, 0x218),
    (Integer, "mpi_integer", 0x4c00_041b, 0x219),
    (Real, "mpi_real", 0x4c00_041c, 0x21a),
    (DoublePrecision, "mpi_dblprec", 0x4c00_081f, 0x21c),
    (Complex, "mpi_cplex", 0x4c00_081e, 0x21b),
    (DoubleComplex, "mpi_dblcplex", 0x4c00_1022, 0x21d),
    (Integer1, "mpi_integer1", 0x4c00_012d, 0x2c1),
    (Integer2, "mpi_integer2", 0x4c00_022f, 0x2c9),
    (Integer4, "mpi_integer4", 0x4c00_0430, 0x2d1),
    (Integer8, "mpi_integer8", 0x4c00_0831, 0x2d9),
    (Integer16, "mpi_integer16", 0x4c00_1032, 0x2e1),
    (Logical1, "mpi_logical1", 0x4c00_0147, 0x2c0),
    (Logical2, "mpi_logical2", 0x4c00_0248, 0x2c8),
    (Logical4, "mpi_logical4", 0x4c00_0449, 0x2d0),
    (Logical8, "mpi_logical8", 0x4c00_084a, 0x2d8),
    (Logical16, "mpi_logical16", 0x4c00_104b, 0x2e0),
    (Real2, "mpi_real2", 0x4c00_0226, 0x2ca),
    (Real4, "mpi_real4", 0x4c00_0427, 0x2d2),
    (Real8, "mpi_real8", 0x4c00_0829, 0x2da),
    (Real16, "mpi_real16", 0x4c00_102b, 0x2e2),
    (Complex4, "mpi_complex4", 0x4c00_042e, 0x2d3),
    (Complex8, "mpi_complex8", 0x4c00_0828, 0x2db),
    (Complex16, "mpi_complex16", 0x4c00_102a, 0x2e3),
    (Complex32, "mpi_complex32", 0x4c00_202c, 0x2eb),
    (ShortInt, "mpi_short_int", 0x8c00_0003, 0x22c),
    (LongInt, "mpi_long_int", 0x8c00_0002, 0x22a),
    (FloatInt, "mpi_float_int", 0x8c00_0000, 0x228),
    (DoubleInt, "mpi_double_int", 0x8c00_0001, 0x229),
    (LongDoubleInt, "mpi_longdbl_int", 0x8c00_0004, 0x22d),
    (TwoInt, "mpi_2int", 0x4c00_0816, 0x22b),
    (TwoInteger, "mpi_2integer", 0x4c00_0820, 0x232),
    (TwoReal, "mpi_2real", 0x4c00_0821, 0x230),
    (TwoDoublePrecision, "mpi_2dblprec", 0x4c00_1023, 0x231),
    (TwoComplex, "mpi_2cplex", 0, 0),
    (TwoDoubleComplex, "mpi_2dblcplex", 0, 0),
    (Lb, "mpi_lb", 0x4c00_0010, 0),
    (Ub, "mpi_ub", 0x4c00_0011, 0),
];

/// An older MPICH aborts on their handles.
const NEW_IN_MPICH_5: &[Predefined] = &[Real2, Complex4, Logical1, Logical2, Logical4, Logical8, Logical16];

/// Those that `library` defines.
pub(crate) fn handles(abi: Abi, library: Library) -> Vec<(Predefined, Handle)> {
    let is_old_mpich = abi == Abi::Mpich && library.symbol(c"PMPI_Abi_get_version").is_none();
    TABLE
        .iter()
        .filter(|row| !(is_old_mpich && NEW_IN_MPICH_5.contains(&row.0)))
        .map(|&(predefined, symbol, mpich, standard)| {
            (predefined, abi.handle(library, symbol, mpich, standard))
        })
        .filter(|&(_, handle)| handle != Handle(0))
        .collect()
}
