//! The right answers, worked out naively from the MPI standard's definitions.
//!
//! Of packjit it uses only the arguments of constructors, extents and the table of predefined
//! types, which the tests of datatypes check against other sources.

mod external32;
mod reduce;
mod x87;

use std::ops::Range;

use packjit::{Contents, Datatype, Distribution, Order, Predefined};

pub use reduce::is_defined;
pub use x87::{from_binary128, to_binary128};

use crate::Case;

/// Every element of a message, in order, in the smallest buffer that holds it.
pub struct TypeMap {
    /// Offsets in the buffer of arrays of a predefined type, with their lengths. A pair is one entry.
    arrays: Vec<(usize, Predefined, usize)>,
    /// The bytes of the buffer that are packed, in order, with neighbours merged.
    pub blocks: Vec<Range<usize>>,
}

impl TypeMap {
    /// Lists the elements of a message.
    pub fn new(case: &Case) -> Self {
        Self::of_arrays(case, [(0, case.count)])
    }

    /// Lists the elements of the items of a message that `indices` name.
    pub fn of_items(case: &Case, indices: &[usize]) -> Self {
        Self::of_arrays(case, indices.iter().map(|&index| (index, 1)))
    }

    fn of_arrays(case: &Case, firsts_and_lengths: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let (mut map, base) = (Self { arrays: Vec::new(), blocks: Vec::new() }, case.buffer().1 as i64);
        for (first, length) in firsts_and_lengths {
            map.add(base + first as i64 * case.datatype.extent(), length as i64, &case.datatype);
        }
        let mut blocks: Vec<Range<usize>> = Vec::new();
        for (offset, basic) in map.basic_elements() {
            match blocks.last_mut() {
                Some(last) if last.end == offset => last.end += basic.size(),
                _ => blocks.push(offset..offset + basic.size()),
            }
        }
        Self { blocks, ..map }
    }

    /// Only the elements that have these places in the message.
    pub fn of_elements(&self, places: Range<usize>) -> Self {
        let arrays =
            self.elements().take(places.end).skip(places.start).map(|(at, predefined)| (at, predefined, 1));
        Self { arrays: arrays.collect(), blocks: Vec::new() }
    }

    /// The offset and type of each element, with a pair as one.
    pub fn elements(&self) -> impl Iterator<Item = (usize, Predefined)> {
        self.arrays.iter().flat_map(|&(offset, predefined, length)| {
            let extent = predefined.extent();
            (0..length).map(move |i| (offset + i * extent, predefined))
        })
    }

    /// The same, with a pair as two.
    pub fn basic_elements(&self) -> impl Iterator<Item = (usize, Predefined)> {
        self.elements().flat_map(|(offset, predefined)| {
            let members = predefined.members().map_or([Some((0, predefined)), None], |pair| pair.map(Some));
            members.into_iter().flatten().map(move |(at, basic)| (offset + at, basic))
        })
    }

    /// The packed stream of `memory`.
    pub fn pack(&self, memory: &[u8]) -> Vec<u8> {
        let mut packed = Vec::new();
        self.blocks.iter().for_each(|block| packed.extend_from_slice(&memory[block.clone()]));
        packed
    }

    /// The bytes of the buffer that make up `range` of the stream.
    pub fn blocks_in(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut position = 0;
        self.blocks.iter().filter_map(move |block| {
            let [start, end] =
                [range.start, range.end].map(|at| at.saturating_sub(position).min(block.len()));
            position += block.len();
            (start < end).then_some(block.start + start..block.start + end)
        })
    }

    /// `memory`, after `packed` has been unpacked as the stream from `offset` on.
    pub fn unpack(&self, packed: &[u8], offset: usize, memory: &[u8]) -> Vec<u8> {
        let mut memory = memory.to_vec();
        self.unpack_in_place(packed, offset, &mut memory);
        memory
    }

    /// Unpacks `packed` as the stream from `offset` on.
    pub fn unpack_in_place(&self, mut packed: &[u8], offset: usize, memory: &mut [u8]) {
        for block in self.blocks_in(offset..offset + packed.len()) {
            memory[block.clone()].copy_from_slice(packed.split_off(..block.len()).unwrap());
        }
    }

    /// The bytes between the lowest and the highest that are not selected, in order of address.
    pub fn gaps(&self) -> Vec<Range<usize>> {
        let (mut blocks, mut gaps, mut covered) = (self.blocks.clone(), Vec::new(), 0);
        blocks.sort_unstable_by_key(|block| block.start);
        for block in blocks {
            gaps.extend((covered < block.start).then_some(covered..block.start));
            covered = covered.max(block.end);
        }
        gaps
    }

    /// Whether some byte is named twice.
    pub fn overlaps(&self) -> bool {
        let span = self.blocks.iter().map(|block| block.end).max().unwrap_or(0);
        self.blocks.iter().chain(&self.gaps()).map(Range::len).sum::<usize>() > span
    }

    fn add(&mut self, at: i64, length: i64, datatype: &Datatype) {
        match datatype.contents() {
            _ if length == 0 || datatype.size() == 0 => {}
            Contents::Predefined(predefined) => self.arrays.push((at as usize, predefined, length as usize)),
            _ => (0..length).for_each(|i| self.add_one(at + i * datatype.extent(), datatype.contents())),
        }
    }

    fn add_one(&mut self, at: i64, contents: Contents) {
        let mut block = |displacement: i64, length: i64, child| self.add(at + displacement, length, child);
        match contents {
            Contents::Predefined(_) => unreachable!("`add` takes these"),
            Contents::Dup { child } | Contents::Resized { child, .. } => block(0, 1, child),
            Contents::Contiguous { count, child } => block(0, count, child),
            Contents::Vector { count, length, stride, child } => {
                (0..count).for_each(|i| block(i * stride * child.extent(), length, child));
            }
            Contents::Hvector { count, length, byte_stride, child } => {
                (0..count).for_each(|i| block(i * byte_stride, length, child));
            }
            Contents::Indexed { lengths, displacements, child } => {
                lengths.iter().zip(displacements).for_each(|(&n, &d)| block(d * child.extent(), n, child));
            }
            Contents::Hindexed { lengths, byte_displacements, child } => {
                lengths.iter().zip(byte_displacements).for_each(|(&n, &d)| block(d, n, child));
            }
            Contents::IndexedBlock { length, displacements, child } => {
                displacements.iter().for_each(|&d| block(d * child.extent(), length, child));
            }
            Contents::HindexedBlock { length, byte_displacements, child } => {
                byte_displacements.iter().for_each(|&d| block(d, length, child));
            }
            Contents::Struct { lengths, byte_displacements, children } => {
                (0..children.len()).for_each(|i| block(byte_displacements[i], lengths[i], &children[i]));
            }
            Contents::Subarray { sizes, subsizes, starts, order, child } => {
                let owns = |d: usize, index| (starts[d]..starts[d] + subsizes[d]).contains(&index);
                cells(sizes, order, owns).into_iter().for_each(|cell| block(cell * child.extent(), 1, child));
            }
            Contents::Darray { rank, sizes, distributions, processes, order, child, .. } => {
                let owns = |d: usize, index: i64| {
                    // The grid of processes is row-major whatever the order of the array.
                    let coordinate = rank / processes[d + 1..].iter().product::<i64>() % processes[d];
                    let block = match distributions[d] {
                        Distribution::Block(n) => n.unwrap_or((sizes[d] + processes[d] - 1) / processes[d]),
                        Distribution::Cyclic(n) => n.unwrap_or(1),
                        Distribution::None => sizes[d],
                    };
                    index / block % processes[d] == coordinate
                };
                cells(sizes, order, owns).into_iter().for_each(|cell| block(cell * child.extent(), 1, child));
            }
        }
    }
}

/// The positions in an array of the cells whose index is owned in every dimension.
fn cells(sizes: &[i64], order: Order, owns: impl Fn(usize, i64) -> bool) -> Vec<i64> {
    let mut slowest_first: Vec<usize> = (0..sizes.len()).collect();
    if order == Order::Fortran {
        slowest_first.reverse();
    }
    slowest_first.into_iter().fold(vec![0], |cells, d| {
        let indices: Vec<i64> = (0..sizes[d]).filter(|&index| owns(d, index)).collect();
        cells.iter().flat_map(|cell| indices.iter().map(move |index| cell * sizes[d] + index)).collect()
    })
}

/// A little-endian number of up to 16 bytes.
pub(crate) fn read(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte))
}

pub(crate) fn write(bytes: &mut [u8], value: u128) {
    bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
}

/// The value of the low `size` bytes in two's complement.
pub(crate) fn signed(value: u128, size: usize) -> i128 {
    (value << (128 - 8 * size)) as i128 >> (128 - 8 * size)
}

/// The offset and format of each number in a basic type: two for a complex one.
pub(crate) fn parts(
    offset: usize,
    basic: Predefined,
) -> impl Iterator<Item = (Range<usize>, packjit::Scalar)> {
    let (count, scalar) = match basic.scalar().expect("a basic type") {
        packjit::Scalar::Complex(float) => (2, packjit::Scalar::Real(float)),
        scalar => (1, scalar),
    };
    (0..count).map(move |i| (offset + i * scalar.size()..offset + (i + 1) * scalar.size(), scalar))
}
