//! The instructions that leaves use. Lists go by the size of an element: 1, 2, 4 and 8 bytes.

use super::encode::Opcode;
use crate::description::Number;
use crate::operation::Reduction;

pub const PUSH: u8 = 0x50;
pub const POP: u8 = 0x58;
pub const LOAD_IMMEDIATE: u8 = 0xb8;
pub const LOAD_INTEGER: [&[u8]; 4] = [&[0x0f, 0xb6], &[0x0f, 0xb7], &[0x8b], &[0x8b]];
pub const LOAD_ADDRESS: &[u8] = &[0x8d];
pub const MULTIPLY: &[u8] = &[0x0f, 0xaf];
pub const MULTIPLY_BY_IMMEDIATE: &[u8] = &[0x69];
pub const PREFETCH: &[u8] = &[0x0f, 0x18];
pub const PREFETCH_TO_WRITE: &[u8] = &[0x0f, 0x0d];
pub const SFENCE: [u8; 3] = [0x0f, 0xae, 0xf8];
pub const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
pub const RETURN_ZERO: [u8; 3] = [0x31, 0xc0, 0xc3];

const fn op(bytes: u32) -> Opcode {
    Opcode::new(bytes)
}

pub const LOAD: Opcode = op(0xf3_0f_00_6f);
pub const STORE: Opcode = op(0xf3_0f_00_7f);
pub const STREAM: Opcode = op(0x66_0f_00_e7);
pub const LOAD_BYTES: Opcode = op(0xf2_0f_00_6f).evex();
pub const STORE_BYTES: Opcode = op(0xf2_0f_00_7f).evex();
pub const LOAD_MASK: Opcode = op(0x00_0f_00_90).always_w();
pub const LOAD_4: Opcode = op(0x66_0f_00_6e);
pub const LOAD_8: Opcode = op(0xf3_0f_00_7e).w();
/// The first two take the number of the element.
pub const STORE_FIRST: [Opcode; 4] =
    [op(0x66_0f_3a_14), op(0x66_0f_3a_15), op(0x66_0f_00_7e), op(0x66_0f_00_d6).w()];
pub const INSERT: [Opcode; 4] =
    [op(0x66_0f_3a_20), op(0x66_0f_00_c4), op(0x66_0f_3a_22), op(0x66_0f_3a_22).always_w()];
pub const INSERT_LANE: Opcode = op(0x66_0f_3a_38);
pub const EXTRACT_LANE: Opcode = op(0x66_0f_3a_39);

pub const ZIP_LOW: [Opcode; 4] =
    [op(0x66_0f_00_60), op(0x66_0f_00_61), op(0x66_0f_00_62), op(0x66_0f_00_6c).w()];
pub const ZIP_HIGH: [Opcode; 4] =
    [op(0x66_0f_00_68), op(0x66_0f_00_69), op(0x66_0f_00_6a), op(0x66_0f_00_6d).w()];
pub const SHUFFLE_WORDS: Opcode = op(0x00_0f_00_c6);
pub const SHUFFLE_BYTES: Opcode = op(0x66_0f_38_00);
pub const OR: Opcode = op(0x66_0f_00_eb);
pub const PERMUTE: [Opcode; 3] = [op(0x66_0f_38_8d).evex(), op(0x66_0f_38_8d).w().evex(), op(0x66_0f_38_36)];
/// Permutes of two sources, which overwrite the indices, or the first source.
pub const PERMUTE_OVER_INDICES: [Opcode; 3] =
    [op(0x66_0f_38_75).evex(), op(0x66_0f_38_75).w().evex(), op(0x66_0f_38_76).evex()];
pub const PERMUTE_OVER_SOURCE: [Opcode; 3] =
    [op(0x66_0f_38_7d).evex(), op(0x66_0f_38_7d).w().evex(), op(0x66_0f_38_7e).evex()];

/// What reduces a vector of new values, as the first source, with one of old values.
pub fn reducing(reduction: Reduction, number: Number) -> Opcode {
    let (Number::Signed(size) | Number::Unsigned(size) | Number::Float(size) | Number::Complex(size)) =
        number;
    let float = |code: u32| if size == 4 { op(0x00_0f_00_00 | code) } else { op(0x66_0f_00_00 | code).w() };
    let ordered = |codes: [u32; 3]| match size {
        8 => op(0x66_0f_00_00 | codes[2]).w().evex(),
        _ => op(0x66_0f_00_00 | codes[size.ilog2() as usize]),
    };
    match (reduction, number) {
        (Reduction::Sum, Number::Float(_) | Number::Complex(_)) => float(0x58),
        (Reduction::Product, Number::Float(_)) => float(0x59),
        // These give their second source if the two are unordered.
        (Reduction::Min, Number::Float(_)) => float(0x5d),
        (Reduction::Max, Number::Float(_)) => float(0x5f),
        (Reduction::Sum, _) if size == 8 => op(0x66_0f_00_d4).w(),
        (Reduction::Sum, _) => op(0x66_0f_00_fc + size.ilog2()),
        (Reduction::Product, _) => op(if size == 2 { 0x66_0f_00_d5 } else { 0x66_0f_38_40 }),
        (Reduction::Min, Number::Signed(_)) => ordered([0x38_38, 0xea, 0x38_39]),
        (Reduction::Max, Number::Signed(_)) => ordered([0x38_3c, 0xee, 0x38_3d]),
        (Reduction::Min, _) => ordered([0xda, 0x38_3a, 0x38_3b]),
        (Reduction::Max, _) => ordered([0xde, 0x38_3e, 0x38_3f]),
        (Reduction::BitwiseAnd, _) => op(0x66_0f_00_db),
        (Reduction::BitwiseOr, _) => OR,
        (Reduction::BitwiseXor, _) => op(0x66_0f_00_ef),
        _ => unreachable!("`Target::new` leaves the others to Cranelift"),
    }
}
