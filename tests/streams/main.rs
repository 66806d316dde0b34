//! Cursors, pieces and copies between types, against a plain pack of the whole message.

mod copies;
mod cursors;
mod pieces;

use std::ops::Range;

use packjit::{Datatype, Destination, Packer, Source};
use packjit_testkit::random::Dice;
use packjit_testkit::{corpus, interpreted};

fn parse(text: &str) -> Datatype {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

fn commit(text: &str) -> Packer {
    parse(text).commit().unwrap()
}

/// Some items in memory, and what they pack to.
struct Case {
    name: &'static str,
    packer: Packer,
    count: usize,
    memory: Vec<u8>,
    base: isize,
    packed: Vec<u8>,
}

impl Case {
    fn new(name: &'static str, packer: Packer, count: usize) -> Case {
        let span = packer.datatype().span(count).unwrap();
        let mut memory = Dice::seeded(1).bytes(span.clone().count());
        memory.iter_mut().for_each(|byte| *byte = 1.max(*byte));
        let (base, mut packed) = (-span.start as isize, Vec::new());
        packer.pack_append(Source::at(&memory, base), count, &mut packed).unwrap();
        Case { name, packer, count, memory, base, packed }
    }

    fn source(&self) -> Source<'_> {
        Source::at(&self.memory, self.base)
    }

    /// Zeroed memory after `write`.
    fn written(&self, write: impl FnOnce(Destination)) -> Vec<u8> {
        let mut memory = vec![0; self.memory.len()];
        write(Destination::at(&mut memory, self.base));
        memory
    }

    fn unpacked(&self, packed: &[u8]) -> Vec<u8> {
        self.written(|destination| _ = self.packer.unpack(packed, destination, self.count).unwrap())
    }

    /// Every range of a small stream, and a few of a large one.
    fn ranges(&self) -> Vec<Range<usize>> {
        let (size, mut dice) = (self.packed.len(), Dice::seeded(2));
        let mut cuts: Vec<_> = (0..=size.min(40)).collect();
        if size > 40 {
            cuts = (0..4).map(|_| dice.within(0..=size as i64) as usize).chain([0, size]).collect();
        }
        let pairs = cuts.iter().flat_map(|&start| cuts.iter().map(move |&end| start..end));
        pairs.filter(|range| range.start <= range.end).collect()
    }
}

/// The corpus. To save time, only its first rows, the pitfalls, are compiled.
fn corpus() -> impl Iterator<Item = Case> {
    corpus::rows().enumerate().map(|(index, row)| {
        let packer = if index < 40 { commit(row.text) } else { interpreted(&row.case.datatype) };
        Case::new(row.name, packer, row.case.count)
    })
}
