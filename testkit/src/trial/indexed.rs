//! The operations on the items that a list names.

use std::fmt::Debug;

use packjit::{Error, Index, Routine};

use super::{Trial, packing, unpacking};
use crate::oracle::TypeMap;

impl Trial<'_> {
    pub(super) fn indexed(&mut self) {
        let Some(last) = self.case.count.checked_sub(1) else { return };
        // A long list reaches the code that prefetches, and repeats indices.
        let longest = ((64 << 10) / self.case.datatype.size().max(1)).clamp(2, 400);
        let len = self.dice.within(0..=longest as i64);
        let mut indices: Vec<usize> = (0..len).map(|_| self.dice.within(0..=last as i64) as usize).collect();
        if self.dice.one_in(3) {
            indices.sort_unstable();
        }
        self.with_map(TypeMap::of_items(self.case, &indices), |trial| match trial.dice.within(0..=3) {
            0 => trial.listed::<u32>(&indices),
            1 => trial.listed::<i32>(&indices),
            2 => trial.listed::<usize>(&indices),
            _ => trial.listed::<i64>(&indices),
        });
    }

    fn listed<I: Index + TryFrom<i128, Error: Debug>>(&mut self, indices: &[usize]) {
        let mut list: Vec<I> = indices.iter().map(|&index| I::try_from(index as i128).unwrap()).collect();
        let (items, size) = (self.case.count, self.case.datatype.size() * list.len());
        let (memory, noise) = (self.dice.bytes(self.len), self.dice.bytes(size));
        let (packed, unpacked) = (self.map.pack(&memory), self.map.unpack(&noise, 0, &memory));
        let routine = Routine::PackAndUnpack;
        self.expect(routine, packing(&memory, &noise, &packed), Ok(size), |packer, user, packed| {
            packer.pack_indexed(user, items, &list, packed)
        });
        self.expect(routine, unpacking(&noise, &memory, &unpacked), Ok(size), |packer, user, packed| {
            packer.unpack_indexed(packed, user, items, &list)
        });
        if let Some(reduction) = self.any_reduction() {
            self.reduce(reduction, 0, |packer, user, packed| {
                packer.accumulate_indexed(packed, user, items, &list, reduction)
            });
        }

        let strays = [
            items as i128,
            -1,
            i32::MIN.into(),
            u32::MAX.into(),
            (1 << 32) + 1,
            i64::MIN.into(),
            u64::MAX.into(),
        ];
        let index = self.dice.pick(&strays);
        let (Ok(stray), Some(last)) = (I::try_from(index), list.len().checked_sub(1)) else { return };
        let position = self.dice.within(0..=last as i64) as usize;
        list[position] = stray;
        let refusal = Err(Error::IndexOutOfRange { index, position, items });
        self.expect(routine, unpacking(&noise, &memory, &memory), refusal, |packer, user, packed| {
            packer.unpack_indexed(packed, user, items, &list)
        });
    }
}
