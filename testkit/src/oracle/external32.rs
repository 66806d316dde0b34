//! The standard's section "External Data Representation: external32".

use std::ops::Range;

use packjit::{Float, Predefined, Scalar};

use super::{TypeMap, from_binary128, parts, read, signed, to_binary128, write};

impl TypeMap {
    /// For each number: its bytes in memory, its format there, and its bytes in the external32 stream.
    pub fn external_numbers(&self) -> impl Iterator<Item = (Range<usize>, Scalar, Range<usize>)> {
        let mut position = 0;
        let numbers = self.basic_elements().flat_map(|(at, basic)| parts(at, basic).map(move |n| (n, basic)));
        numbers.map(move |((bytes, scalar), basic)| {
            let size = match basic {
                Predefined::Long | Predefined::UnsignedLong => 4,
                Predefined::Wchar => 2,
                _ => scalar.size(),
            };
            position += size;
            (bytes, scalar, position - size..position)
        })
    }

    /// The external32 stream of `memory`.
    ///
    /// # Errors
    /// The place in the stream of the first value that does not fit.
    pub fn pack_external(&self, memory: &[u8]) -> Result<Vec<u8>, usize> {
        let mut stream = Vec::new();
        for (bytes, scalar, external) in self.external_numbers() {
            let value = read(&memory[bytes]);
            let fits = match scalar {
                Scalar::Signed(_) => signed(value, scalar.size()) == signed(value, external.len()),
                _ => value.checked_shr(8 * external.len() as u32).unwrap_or(0) == 0,
            };
            if !fits {
                return Err(external.start);
            }
            let value = if scalar == Scalar::Real(Float::X87) { to_binary128(value) } else { value };
            stream.extend_from_slice(&value.to_be_bytes()[16 - external.len()..]);
        }
        Ok(stream)
    }

    /// `memory`, after the whole numbers of `stream` within `range` have been unpacked.
    ///
    /// # Errors
    /// The place in the stream of the first value that does not fit.
    pub fn unpack_external(
        &self,
        stream: &[u8],
        range: Range<usize>,
        memory: &[u8],
    ) -> Result<Vec<u8>, usize> {
        let mut memory = memory.to_vec();
        for (bytes, scalar, external) in self.external_numbers() {
            if external.start < range.start || external.end > range.end {
                continue;
            }
            let value = stream[external.clone()].iter().fold(0, |value, &byte| value << 8 | u128::from(byte));
            let converted = match scalar {
                Scalar::Signed(_) => signed(value, external.len()) as u128,
                Scalar::Real(Float::X87) => from_binary128(value),
                _ => value,
            };
            let is_finite = |bits: u128, exponent_at: u32| (bits >> exponent_at) & 0x7fff != 0x7fff;
            if scalar == Scalar::Real(Float::X87) && is_finite(value, 112) && !is_finite(converted, 64) {
                return Err(external.start);
            }
            write(&mut memory[bytes], converted);
        }
        Ok(memory)
    }
}
