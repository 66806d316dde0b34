//! The operations that move bytes as they are.

use std::ops::Range;

use packjit::{Datatype, Destination, Part, Parts, Routine, Source};

use super::{Trial, packing, unpacking};
use crate::Case;
use crate::oracle::TypeMap;

impl Trial<'_> {
    pub(super) fn whole(&mut self) {
        let (count, size) = (self.case.count, self.case.size());
        let (memory, noise) = (self.dice.bytes(self.len), self.dice.bytes(size));
        let (packed, unpacked) = (self.map.pack(&memory), self.map.unpack(&noise, 0, &memory));
        let routine = Routine::PackAndUnpack;
        self.expect(routine, packing(&memory, &noise, &packed), Ok(size), |packer, user, packed| {
            packer.pack(user, count, packed)
        });
        self.expect(routine, unpacking(&noise, &memory, &unpacked), Ok(size), |packer, user, packed| {
            packer.unpack(packed, user, count)
        });
    }

    /// Packs and unpacks each of these ranges of the stream, on its own.
    pub fn ranges(&mut self, ranges: impl IntoIterator<Item = Range<usize>>) {
        let (count, memory) = (self.case.count, self.dice.bytes(self.len));
        let stream = self.map.pack(&memory);
        for range in ranges {
            let (offset, noise) = (range.start, self.dice.bytes(range.len()));
            let unpacked = self.map.unpack(&noise, offset, &memory);
            let (pack, unpack) =
                (packing(&memory, &noise, &stream[range]), unpacking(&noise, &memory, &unpacked));
            crate::blaming(
                move || format!("the range from {offset}"),
                || {
                    self.expect(Routine::PackRange, pack, Ok(()), |packer, user, packed| {
                        packer.pack_range(user, count, offset, packed)
                    });
                    self.expect(Routine::UnpackRange, unpack, Ok(()), |packer, user, packed| {
                        packer.unpack_range(packed, offset, user, count)
                    });
                },
            );
        }
    }

    /// The parts run last to first, which shows if one needs another to have run.
    pub(super) fn parts(&mut self) {
        let (count, base, parts) = (self.case.count, self.base, self.dice.pick(&[2, 2, 3, 4, 7, 64]));
        let (memory, noise) = (self.dice.bytes(self.len), self.dice.bytes(self.case.size()));
        let (packed, unpacked) = (self.map.pack(&memory), self.map.unpack(&noise, 0, &memory));
        let copied = self.map.unpack(&packed, 0, &unpacked);
        let backwards = |parts: Parts| Vec::from_iter(parts).into_iter().rev().try_for_each(Part::run);
        let routine = Routine::PackAndUnpack;
        self.expect(routine, packing(&memory, &noise, &packed), Ok(()), |packer, user, packed| {
            backwards(packer.pack_parts(user, count, packed, parts)?)
        });
        self.expect(routine, unpacking(&noise, &memory, &unpacked), Ok(()), |packer, user, packed| {
            backwards(packer.unpack_parts(packed, user, count, parts)?)
        });
        self.expect(routine, unpacking(&memory, &unpacked, &copied), Ok(()), |packer, user, other| {
            backwards(packer.copy_parts(Source::at(&*other, base), user, count, parts)?)
        });
    }

    pub(super) fn pieces(&mut self) {
        let (packer, count, range) = (&self.packers[0], self.case.count, self.any_range(self.case.size()));
        let expected: Vec<_> = self.map.blocks_in(range.clone()).collect();
        let found = packer.pieces(count, range.clone()).unwrap().map(|piece| {
            let start = (piece.offset + self.base as i64) as usize;
            start..start + piece.len
        });
        assert_eq!(found.collect::<Vec<_>>(), expected, "the pieces of {range:?}");
        assert_eq!(packer.piece_count(count, range), Ok(expected.len()));
    }

    pub(super) fn copies(&mut self) {
        let (count, base, len) = (self.case.count, self.base, self.len);
        let (source, before) = (self.dice.bytes(len), self.dice.bytes(len));
        let after = self.map.unpack(&self.map.pack(&source), 0, &before);
        self.expect(Routine::Copy, unpacking(&source, &before, &after), Ok(()), |packer, user, other| {
            packer.copy(Source::at(&*other, base), user, count)
        });
        // Only the user's side has its gaps hidden, so let that be the source too.
        if !self.wide_gaps.is_empty() {
            self.expect(Routine::Copy, packing(&source, &before, &after), Ok(()), |packer, user, other| {
                packer.copy(user, Destination::at(other, base), count)
            });
        }

        let distance = self.dice.size(len as i64 + 2) as usize - 1;
        let (from, to) = self.dice.pick(&[(0, distance), (distance, 0)]);
        let before = self.dice.bytes(len + distance);
        let moved = self.map.unpack(&self.map.pack(&before[from..]), 0, &before[to..]);
        let after = [&before[..to], &moved].concat();
        self.expect(Routine::Copy, unpacking(&[], &before, &after), Ok(()), |packer, user, _| {
            packer.copy_within(user, from as isize, to as isize, count)
        });
    }

    pub(super) fn copies_between(&mut self) {
        let Some(other) = self.other_nest() else { return };
        let (other_packer, other_map, (other_len, other_base)) =
            (other.datatype.commit().unwrap(), TypeMap::new(&other), other.buffer());
        let (count, ours, theirs) = (self.case.count, self.dice.bytes(self.len), self.dice.bytes(other_len));
        let after = other_map.unpack(&self.map.pack(&ours), 0, &theirs);
        self.expect(Routine::Copy, packing(&ours, &theirs, &after), Ok(()), |packer, user, memory| {
            packer.copy_to(user, count, &other_packer, Destination::at(memory, other_base), other.count)
        });
        let after = self.map.unpack(&other_map.pack(&theirs), 0, &ours);
        self.expect(Routine::Copy, unpacking(&theirs, &ours, &after), Ok(()), |packer, user, memory| {
            other_packer.copy_to(Source::at(&*memory, other_base), other.count, packer, user, count)
        });
    }

    /// As many elements of the same type, as an array with random sides, padding and order of axes.
    fn other_nest(&mut self) -> Option<Case> {
        let element = Datatype::from(self.case.datatype.element_type().filter(|_| self.case.size() > 0)?);
        let (mut left, mut axes, mut pitch) =
            ((self.case.size() / element.size()) as i64, Vec::new(), element.extent());
        while left > 1 {
            let least = if axes.len() < 3 { self.dice.size(left).max(2) } else { left };
            let trips = (least..=left).find(|trips| left % trips == 0)?;
            pitch += self.dice.pick(&[0, 0, 0, element.extent(), 3]);
            axes.push((trips, pitch * self.dice.pick(&[1, 1, 1, -1])));
            (left, pitch) = (left / trips, pitch * trips);
        }
        if self.dice.one_in(2) {
            self.dice.shuffle(&mut axes);
        }
        let datatype = axes
            .iter()
            .try_fold(element, |inner, &(trips, stride)| Datatype::hvector(trips, 1, stride, &inner));
        Some(Case { datatype: datatype.ok()?, count: 1 })
    }
}
