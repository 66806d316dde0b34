//! Cursors, pieces and copies between types, against a plain pack of the whole message.

mod copies;
mod cursors;
mod pieces;

use std::ops::Range;

use packjit::{Datatype, Destination, Mode, Options, Packer, Source};

fn parse(text: &str) -> Datatype {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

fn commit(text: &str) -> Packer {
    parse(text).commit().unwrap()
}

/// The same numbers on every run.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }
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
        let mut dice = Dice(1);
        let memory: Vec<u8> = span.clone().map(|_| 1 + dice.below(255) as u8).collect();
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
        let (size, mut dice) = (self.packed.len(), Dice(2));
        let mut cuts: Vec<_> = (0..=size.min(40)).collect();
        if size > 40 {
            cuts = (0..4).map(|_| dice.below(size)).chain([0, size]).collect();
        }
        let pairs = cuts.iter().flat_map(|&start| cuts.iter().map(move |&end| start..end));
        pairs.filter(|range| range.start <= range.end).collect()
    }
}

/// The corpus. To save time, only the pitfalls are compiled.
fn corpus() -> impl Iterator<Item = Case> {
    let files = [
        (include_str!("../data/pitfalls.tsv"), Mode::Compile),
        (include_str!("../data/random.tsv"), Mode::Interpret),
    ];
    files.into_iter().flat_map(|(file, mode)| {
        file.lines().filter(|line| !line.starts_with('#')).map(move |line| {
            let columns: Vec<_> = line.split('\t').collect();
            let packer = parse(columns[10]).commit_with(&Options::new().mode(mode)).unwrap();
            Case::new(columns[0], packer, columns[1].parse().unwrap())
        })
    })
}
