//! The stored format of a datatype, which docs/encoding.md specifies.

mod decode;
mod encode;

use crate::{Float, Predefined, Scalar};

const MAGIC: &[u8; 3] = b"PJT";
const VERSION: u8 = 1;

/// The tag of a predefined type's record. Other records are tagged with their constructor's number.
const PREDEFINED: u8 = 0;

/// The names of the formats, by their stored number.
const FORMATS: [&str; 12] = [
    "opaque data",
    "signed integer",
    "unsigned integer",
    "logical",
    "character",
    "wide character",
    "binary16",
    "bfloat16",
    "binary32",
    "binary64",
    "binary128",
    "x87 extended precision",
];

/// The format's number and the size, for each basic element of `predefined` on this platform.
fn element_formats(predefined: Predefined) -> impl Iterator<Item = [u8; 2]> {
    let members = predefined.members().into_iter().flatten().map(|(_, member)| member);
    members.chain([predefined]).filter_map(Predefined::scalar).map(|scalar| {
        let format = match scalar {
            Scalar::Byte => 0,
            Scalar::Signed(_) => 1,
            Scalar::Unsigned(_) => 2,
            Scalar::Logical(_) => 3,
            Scalar::Character => 4,
            Scalar::WideCharacter => 5,
            Scalar::Real(part) | Scalar::Complex(part) => match part {
                Float::Binary16 => 6,
                Float::Bfloat16 => 7,
                Float::Binary32 => 8,
                Float::Binary64 => 9,
                Float::Binary128 => 10,
                Float::X87 => 11,
            },
        };
        [format, scalar.size() as u8]
    })
}
