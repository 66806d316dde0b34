//! Every operation that moves data, on every shape.

use std::hint::black_box;
use std::ops::{AddAssign, Range};

use packjit::{CpuLevel, Datatype, Options, Packer, Predefined, Reduction};
use packjit_testkit::shapes::{Size, shapes};
use packjit_testkit::{Case, compiled, interpreted};
use strum::VariantArray;
use zerocopy::{FromBytes, IntoBytes};

use super::{Contest, Timer};

const RANGE_BYTES: usize = 64 << 10;

/// A shape, committed, with its buffers. They are filled, so that every page is a real one.
struct Message {
    contest: Contest,
    packer: Packer,
    interpreter: Packer,
    count: usize,
    memory: Vec<u8>,
    other_memory: Vec<u8>,
    packed: Vec<u8>,
    other_packed: Vec<u8>,
}

pub fn run(timer: &mut impl Timer) {
    for &size in Size::VARIANTS {
        for (shape, case) in shapes(size) {
            let mut message = Message::new(shape, size, &case);
            message.whole(timer);
            message.ranges(timer);
            message.threads(timer);
            message.copy(timer);
            message.copy_between(timer);
            message.external32(timer);
            match case.datatype.element_type() {
                Some(Predefined::Float | Predefined::CFloatComplex) => message.sum::<f32>(timer),
                Some(Predefined::Double | Predefined::CDoubleComplex) => message.sum::<f64>(timer),
                Some(Predefined::Int) => message.sum::<i32>(timer),
                Some(Predefined::Uint8) => message.sum::<u8>(timer),
                _ => {}
            }
        }
    }
}

impl Message {
    fn new(shape: &'static str, size: Size, case: &Case) -> Self {
        let (len, bytes) = (case.datatype.span(case.count).unwrap().end as usize, case.size());
        Self {
            contest: Contest { operation: "", shape, size, bytes: Some(bytes) },
            packer: compiled(&case.datatype, CpuLevel::detected()),
            interpreter: interpreted(&case.datatype),
            count: case.count,
            memory: vec![1; len],
            other_memory: vec![1; len],
            packed: vec![1; bytes],
            other_packed: vec![1; bytes],
        }
    }

    fn contest(&self, operation: &'static str) -> Contest {
        Contest { operation, ..self.contest }
    }

    fn whole(&mut self, timer: &mut impl Timer) {
        let [pack, unpack, pieces] = ["pack", "unpack", "pieces"].map(|operation| self.contest(operation));
        let Self { count, memory, packed, other_packed, .. } = self;
        for (contender, packer) in [("packjit", &self.packer), ("interpreter", &self.interpreter)] {
            timer.time(pack, contender, || packer.pack(&*memory, *count, packed).unwrap());
            timer.time(unpack, contender, || packer.unpack(packed, &mut *memory, *count).unwrap());
        }
        for contest in [pack, unpack] {
            timer.time(contest, "memcpy", || black_box(&mut *other_packed).copy_from_slice(packed));
        }
        timer.time(pieces, "packjit", || self.packer.pieces(*count, ..).unwrap().map(black_box).count());
        timer.time(pieces, "interpreted pack", || self.interpreter.pack(&*memory, *count, packed).unwrap());
    }

    fn ranges(&mut self, timer: &mut impl Timer) {
        let [pack, unpack] =
            ["pack in 64 KiB ranges", "unpack in 64 KiB ranges"].map(|name| self.contest(name));
        let Self { packer, count, memory, packed, .. } = self;
        timer.time(pack, "packjit", || {
            for (index, range) in packed.chunks_mut(RANGE_BYTES).enumerate() {
                packer.pack_range(&*memory, *count, index * RANGE_BYTES, range).unwrap();
            }
        });
        timer.time(pack, "whole", || packer.pack(&*memory, *count, packed).unwrap());
        timer.time(unpack, "packjit", || {
            for (index, range) in packed.chunks(RANGE_BYTES).enumerate() {
                packer.unpack_range(range, index * RANGE_BYTES, &mut *memory, *count).unwrap();
            }
        });
        timer.time(unpack, "whole", || packer.unpack(packed, &mut *memory, *count).unwrap());
    }

    fn threads(&mut self, timer: &mut impl Timer) {
        let [pack, unpack] = ["pack on two threads", "unpack on two threads"].map(|name| self.contest(name));
        let shared = self.packer.datatype().commit_with(&Options::new().threads(2)).unwrap();
        let Self { count, memory, packed, .. } = self;
        for (contender, packer) in [("packjit", &shared), ("one thread", &self.packer)] {
            timer.time(pack, contender, || packer.pack(&*memory, *count, packed).unwrap());
            timer.time(unpack, contender, || packer.unpack(packed, &mut *memory, *count).unwrap());
        }
    }

    fn copy(&mut self, timer: &mut impl Timer) {
        let copy = self.contest("copy");
        let Self { packer, count, memory, other_memory, packed, .. } = self;
        timer.time(copy, "packjit", || packer.copy(&*memory, &mut *other_memory, *count).unwrap());
        timer.time(copy, "pack, unpack", || {
            packer.pack(&*memory, *count, packed).unwrap();
            packer.unpack(packed, &mut *other_memory, *count).unwrap()
        });
    }

    /// To every other element of an array, where the shape has one type of element.
    fn copy_between(&mut self, timer: &mut impl Timer) {
        let copy = self.contest("copy to another type");
        let Self { packer, count, memory, packed, .. } = self;
        let Some(element) = packer.datatype().element_type().map(Datatype::from) else { return };
        let spaced = Datatype::vector((packed.len() / element.size()) as i64, 1, 2, &element).unwrap();
        let (other, mut array) = (spaced.commit().unwrap(), vec![1u8; spaced.true_ub() as usize]);
        timer.time(copy, "packjit", || packer.copy_to(&*memory, *count, &other, &mut array, 1).unwrap());
        timer.time(copy, "pack, unpack", || {
            packer.pack(&*memory, *count, packed).unwrap();
            other.unpack(packed, &mut array, 1).unwrap()
        });
    }

    fn external32(&mut self, timer: &mut impl Timer) {
        let [pack, unpack] =
            ["pack external32", "unpack external32"].map(|operation| self.contest(operation));
        let Self { count, memory, packed, .. } = self;
        for (contender, packer) in [("packjit", &self.packer), ("interpreter", &self.interpreter)] {
            timer.time(pack, contender, || packer.pack_external(&*memory, *count, packed).unwrap());
            timer.time(unpack, contender, || packer.unpack_external(packed, &mut *memory, *count).unwrap());
        }
        timer.time(pack, "native", || self.packer.pack(&*memory, *count, packed).unwrap());
        timer.time(unpack, "native", || self.packer.unpack(packed, &mut *memory, *count).unwrap());
    }

    /// Without a fused sum a program adds block by block, or packs what it has and adds the streams.
    fn sum<T: FromBytes + IntoBytes + AddAssign + Copy>(&mut self, timer: &mut impl Timer) {
        let sum = self.contest("accumulate");
        let Self { packer, count, memory, other_memory, packed, other_packed, .. } = self;
        // Adding zeros keeps the values from overflowing.
        packed.fill(0);
        let add = |totals: &mut [u8], terms: &mut [u8], block: Range<usize>| {
            let [totals, terms] =
                [totals, terms].map(|side| <[T]>::mut_from_bytes(&mut side[block.clone()]).unwrap());
            totals.iter_mut().zip(terms).for_each(|(total, term)| *total += *term);
        };
        let pieces = packer.pieces(*count, ..).unwrap();
        let blocks: Vec<_> =
            pieces.map(|piece| piece.offset as usize..piece.offset as usize + piece.len).collect();
        timer.time(sum, "packjit", || {
            packer.accumulate(packed, &mut *memory, *count, Reduction::Sum).unwrap()
        });
        timer.time(sum, "unpack, add", || {
            packer.unpack(packed, &mut *other_memory, *count).unwrap();
            blocks.iter().for_each(|block| add(memory, other_memory, block.clone()));
        });
        timer.time(sum, "pack, add, unpack", || {
            let size = packer.pack(&*memory, *count, other_packed).unwrap();
            add(other_packed, packed, 0..size);
            packer.unpack(other_packed, &mut *memory, *count).unwrap()
        });
    }
}
