//! The operations that convert or combine elements.

use packjit::{Error, Float, Packer, Reduction, Routine, Scalar};
use strum::VariantArray;

use super::{Sides, Trial, User, packing, unpacking};
use crate::oracle::{self, parts, read, signed, write};

const X87: Scalar = Scalar::Real(Float::X87);
/// libgcc quietens NaNs, which packjit leaves as they are.
const QUIET_BINARY128: u128 = 1 << 111;

impl Trial<'_> {
    pub(super) fn external32(&mut self) {
        let size = self.map.external_numbers().last().map_or(0, |(.., external)| external.end);
        if let Err(error) = self.packers[0].external_size(self.case.count) {
            let is_double = packjit::Predefined::LongDouble.size() == 8;
            return assert!(error == Error::NoExternal32 && is_double, "{error}");
        }
        assert_eq!(self.packers[0].external_size(self.case.count), Ok(size));
        let range = self.any_range(size);
        let boundary =
            |at| self.map.external_numbers().map(|(.., n)| n.end).take_while(|&end| end <= at).last();
        let (start, end) = (boundary(range.start).unwrap_or(0), boundary(range.end).unwrap_or(0));
        self.pack_external(size, [start, end, range.end]);
        self.unpack_external(size, [start, end, range.end]);
    }

    /// The range is asked for from `start` to `cut`, and its last whole element ends at `end`.
    fn pack_external(&mut self, size: usize, [start, end, cut]: [usize; 3]) {
        let (count, mut memory, noise) = (self.case.count, self.dice.bytes(self.len), self.dice.bytes(size));
        let misfit = self.dice.one_in(4).then(|| self.dice.within(0..=size as i64) as usize);
        for (bytes, scalar, external) in self.map.external_numbers() {
            let (value, unused_bits) = (read(&memory[bytes.clone()]), 128 - 8 * external.len());
            let fitting = match scalar {
                X87 => oracle::from_binary128(value | QUIET_BINARY128) | value << 80,
                _ if misfit.is_some_and(|at| external.contains(&at)) => value,
                Scalar::Signed(_) => signed(value, external.len()) as u128,
                _ => value << unused_bits >> unused_bits,
            };
            write(&mut memory[bytes], fitting);
        }
        // Where elements overlap they can leave patterns that are no x87 number, and mean nothing.
        if self.map.external_numbers().any(|(_, scalar, _)| scalar == X87) && self.map.overlaps() {
            return;
        }
        let stream = self.map.pack_external(&memory);
        let sides = packing(&memory, &noise, stream.as_ref().unwrap_or(&noise));
        self.expect(Routine::External32, sides, outcome(&stream, size), |packer, user, packed| {
            packer.pack_external(user, count, packed)
        });
        if let Ok(stream) = stream {
            let after = [&stream[start..end], &noise[end..cut]].concat();
            let sides = packing(&memory, &noise[start..cut], &after);
            self.expect(Routine::External32, sides, Ok(end - start), |packer, user, packed| {
                packer.pack_external_range(user, count, start, packed)
            });
        }
    }

    fn unpack_external(&mut self, size: usize, [start, end, cut]: [usize; 3]) {
        let (count, memory, mut stream) = (self.case.count, self.dice.bytes(self.len), self.dice.bytes(size));
        for (_, _, external) in self.map.external_numbers().filter(|(_, scalar, _)| *scalar == X87) {
            stream[external.start + 2] |= (QUIET_BINARY128 >> 104) as u8;
        }
        let after = self.map.unpack_external(&stream, 0..size, &memory);
        let sides = unpacking(&stream, &memory, after.as_ref().unwrap_or(&memory));
        self.expect(Routine::External32, sides, outcome(&after, size), |packer, user, packed| {
            packer.unpack_external(packed, user, count)
        });
        let after = self.map.unpack_external(&stream, start..end, &memory);
        let sides = unpacking(&stream[start..cut], &memory, after.as_ref().unwrap_or(&memory));
        self.expect(Routine::External32, sides, outcome(&after, end - start), |packer, user, packed| {
            packer.unpack_external_range(packed, start, user, count)
        });
    }

    pub(super) fn any_reduction(&mut self) -> Option<Reduction> {
        let predefined = self.case.datatype.element_type()?;
        let mut reductions = Reduction::VARIANTS.to_vec();
        reductions.retain(|&reduction| oracle::is_defined(reduction, predefined));
        (!reductions.is_empty()).then(|| self.dice.pick(&reductions))
    }

    /// Checks a reduction that is defined on the type.
    pub fn accumulate(&mut self, reduction: Reduction) {
        let count = self.case.count;
        self.reduce(reduction, 0, |packer, user, packed| packer.accumulate(packed, user, count, reduction));
    }

    pub(super) fn accumulate_range(&mut self, reduction: Reduction) {
        let (count, size) = (self.case.count, self.case.size());
        let element = self.case.datatype.element_type().map_or(1, |predefined| predefined.size());
        let (bytes, is_cut_anywhere) = (self.any_range(size), reduction == Reduction::Replace);
        let (first, end) = (bytes.start / element, bytes.end / element);
        let cut = if is_cut_anywhere { 0 } else { bytes.end % element };
        self.with_map(self.map.of_elements(first..end), |trial| {
            trial.reduce(reduction, cut, |packer, user, packed| {
                packer.accumulate_range(packed, first * element, user, count, reduction)
            });
        });
    }

    /// Checks a call that combines each element of the oracle once, and ignores `spare` packed bytes after them.
    pub(super) fn reduce(
        &mut self,
        reduction: Reduction,
        spare: usize,
        call: impl Fn(&Packer, User, &mut [u8]) -> packjit::Result<usize>,
    ) {
        let (mut memory, mut packed) = (self.dice.bytes(self.len), Vec::new());
        for (bytes, scalar) in self.map.basic_elements().flat_map(|(offset, basic)| parts(offset, basic)) {
            packed.extend_from_slice(&self.dice.number(scalar).to_le_bytes()[..bytes.len()]);
            write(&mut memory[bytes], self.dice.number(scalar));
        }
        let size = packed.len();
        packed.extend(self.dice.bytes(spare));
        let (mut after, made_nan) = self.map.accumulate(reduction, &packed, &memory);
        if made_nan {
            // The processor's choice of NaN would leak into the elements that share its bytes.
            if self.map.has_torn_elements() {
                return;
            }
            self.map.unify_nans(&mut after);
        }
        self.run(
            Routine::Accumulate(reduction),
            Sides { user: &memory, packed: &packed },
            call,
            |map, outcome, user, input| {
                assert_eq!(outcome, Ok(size));
                if made_nan {
                    map.unify_nans(user);
                }
                user.assert_holds(&after, "the user's buffer");
                input.assert_holds(&packed, "the packed buffer");
            },
        );
    }
}

fn outcome(oracle: &Result<Vec<u8>, usize>, size: usize) -> packjit::Result<usize> {
    oracle.as_ref().map(|_| size).map_err(|&offset| Error::ValueDoesNotFit { offset })
}
