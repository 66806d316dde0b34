//! Safe code at its worst: extreme types, counts, bases and offsets, through every method.
//!
//! A call may fail, but it must not panic, hang, touch memory outside its buffers, or write before it fails.

use std::io::{Read, Seek, SeekFrom, Write};

use packjit::{
    Datatype, Destination, Error, Mode, Options, Order, Packer, Reduction, Result, Routine, Source, Stage,
};
use packjit_testkit::random::{Dice, for_cases};
use packjit_testkit::{Guarded, Placement, blaming};

const BUFFER_BYTES: usize = 256;
/// Calls that take no packed buffer move all that they are asked to, however long that takes.
const MOST_BYTES_COPIED: usize = 1 << 16;

/// Usually small, and otherwise next to a power of two at which arithmetic overflows.
fn extreme(dice: &mut Dice) -> i64 {
    if !dice.one_in(3) {
        return dice.pick(&[0, 0, 1, 1, 1, 2, 2, 3, 4, 8, 16, 40, -1, -8]);
    }
    let power = 1i64 << dice.pick(&[15, 31, 32, 40, 59, 60, 61, 62, 62, 63, 63]);
    power.wrapping_mul(dice.pick(&[1, -1])).wrapping_add(dice.pick(&[0, 0, -1, 1, -8, -20, -64]))
}

/// Whatever a constructor accepts, a stranger can send in encoded form.
fn extreme_type(dice: &mut Dice, depth: i64) -> Result<Datatype> {
    if depth == 0 {
        let basics =
            ["byte", "byte", "int", "long", "double", "short_int", "long_double", "wchar", "lb", "ub"];
        return dice.pick(&basics).parse();
    }
    let child = extreme_type(dice, depth - 1)?;
    let [a, b, c, d] = [(); 4].map(|()| extreme(dice));
    match dice.within(0..=8) {
        0 => Datatype::contiguous(a, &child),
        1 => Datatype::vector(a, b, c, &child),
        2 => Datatype::hvector(a, 1, b, &child),
        3 => Datatype::hindexed(&[a, 1, 2], &[b, c, d], &child),
        4 => Datatype::hindexed_block(1, &[a, b, c, d][..dice.within(1..=4) as usize], &child),
        5 => Datatype::structure(
            &[1, a, 1],
            &[b, c, d],
            &[child.clone(), extreme_type(dice, depth - 1)?, child],
        ),
        6 => Datatype::subarray(&[a, 3], &[b, 2], &[c, 1], Order::Fortran, &child),
        _ => Datatype::resized(a, b, &child),
    }
}

struct Buffers {
    source: Guarded,
    destination: Guarded,
    packed: Guarded,
}

impl Buffers {
    fn new() -> Self {
        let [source, destination, packed] = [(); 3].map(|()| Guarded::new(BUFFER_BYTES));
        Self { source, destination, packed }
    }

    /// Returns how many calls succeeded in writing something.
    fn call_everything(&mut self, packer: &Packer, dice: &mut Dice) -> usize {
        let datatype = packer.datatype();
        let count = if dice.one_in(2) { dice.within(1..=3) } else { extreme(dice) } as usize;
        let fitting = datatype.span(count).map_or(0, |span| span.start.wrapping_neg());
        let [from, to] =
            [(); 2].map(|()| fitting.wrapping_add(if dice.one_in(3) { extreme(dice) } else { 0 }) as isize);
        let size = datatype.packed_size(count).unwrap_or(0);
        let offset = if dice.one_in(2) {
            extreme(dice) as usize
        } else {
            size.wrapping_sub(dice.within(0..=32) as usize)
        };
        let len = dice.pick(&[0, 1, 4, 16, BUFFER_BYTES]);
        let reduction =
            dice.pick(&[Reduction::Sum, Reduction::MaxLoc, Reduction::BitwiseOr, Reduction::Replace]);
        let copied = if size > MOST_BYTES_COPIED { 0 } else { count };
        let (position, range) = (SeekFrom::Start(offset as u64), offset..offset.wrapping_add(len));

        _ = (packer.is_disjoint(count), packer.external_size(count), datatype.elements_in(offset));
        _ = (packer.piece_count(count, range.clone()), packer.piece_count(count, offset..));
        _ = packer.pieces(count, offset..).map(|pieces| pieces.take(5).count());
        _ = packer.typed_pieces(count, offset..).map(|pieces| pieces.take(5).count());

        type Call<'a> = &'a dyn Fn(Source, Destination, &mut [u8]) -> Result<usize>;
        let calls: [Call; 15] = [
            &|source, _, packed| packer.pack(source, count, packed),
            &|_, target, packed| packer.unpack(packed, target, count),
            &|source, _, packed| packer.pack_range(source, count, offset, packed).map(|()| 0),
            &|_, target, packed| packer.unpack_range(packed, offset, target, count).map(|()| 0),
            &|source, _, packed| packer.pack_external(source, count, packed),
            &|_, target, packed| packer.unpack_external(packed, target, count),
            &|source, _, packed| packer.pack_external_range(source, count, offset, packed),
            &|_, target, packed| packer.unpack_external_range(packed, offset, target, count),
            &|_, target, packed| packer.accumulate(packed, target, count, reduction),
            &|source, target, _| packer.copy(source, target, copied).map(|()| 0),
            &|_, target, _| packer.copy_within(target, 0, from.wrapping_sub(to), copied).map(|()| 0),
            &|source, target, _| {
                packer.copy_to(source, copied, &datatype.commit()?, target, copied).map(|()| 0)
            },
            &|source, _, packed| {
                let mut reader = packer.reader(source, count)?;
                Ok(reader.seek(position).and_then(|_| reader.read(packed)).unwrap())
            },
            &|_, target, packed| {
                let mut writer = packer.writer(target, count)?;
                Ok(writer.seek(position).and_then(|_| writer.write(packed)).unwrap())
            },
            &|_, target, _| {
                Ok(packer.io_slices_mut(target, count, range.clone())?.map(|mut slice| slice.fill(9)).count())
            },
        ];

        let placement = dice.pick(&[Placement::AfterGuard(0), Placement::BeforeGuard]);
        let before = [1, 2, 3].map(|byte| [byte; BUFFER_BYTES]);
        self.source.load(placement, &before[0]);
        let mut written = 0;
        for call in calls {
            self.destination.load(placement, &before[1]);
            self.packed.load(Placement::BeforeGuard, &before[2]);
            let (source, destination) =
                (Source::at(&self.source[..], from), Destination::at(&mut self.destination[..], to));
            let outcome = call(source, destination, &mut self.packed[BUFFER_BYTES - len..]);
            assert!(!matches!(outcome, Err(Error::EnginesDiffer { .. })), "{count} items from {offset}");
            let after = [self.destination.to_vec(), self.packed.to_vec()];
            let has_written = after != before[1..];
            assert!(outcome.is_ok() || !has_written, "{outcome:?}");
            assert!(after[1].iter().all(|&byte| byte < 4), "a byte from outside the source was packed");
            self.destination.assert_holds(&after[0], "the destination");
            self.packed.assert_holds(&after[1], "the packed buffer");
            written += usize::from(has_written);
        }
        written
    }

    fn try_type(&mut self, datatype: &Datatype, dice: &mut Dice) -> usize {
        let blamed = datatype.clone();
        let calls = || {
            let mode = if dice.one_in(6) { Mode::Compile } else { dice.pick(&[Mode::Interpret, Mode::Lazy]) };
            let packer = datatype.commit_with(&Options::new().mode(mode).verify(dice.one_in(2))).unwrap();
            if mode == Mode::Compile {
                for routine in [Routine::PackAndUnpack, Routine::PackRange, Routine::Copy] {
                    assert!(packer.prepare(routine).unwrap().is_compiled(), "{:?}", packer.prepare(routine));
                }
            }
            assert!(!packer.dump(Stage::Loops).is_empty());
            (0..6).map(|_| self.call_everything(&packer, dice)).sum()
        };
        blaming(move || blamed.to_string(), calls)
    }
}

#[test]
fn a_base_that_is_moved_again_and_again_gains_no_bytes() {
    let (byte, memory) = (Datatype::BYTE.commit().unwrap(), [7u8; 2]);
    let moves = [isize::MIN, isize::MIN + 1, -2, -1, 0, 1, 2, isize::MAX - 1, isize::MAX];
    for path in
        (0..moves.len().pow(4)).map(|n| [0, 1, 2, 3].map(|i| moves[n / moves.len().pow(i) % moves.len()]))
    {
        let source = path.into_iter().fold(Source::from(&memory), Source::at);
        let base: i128 = path.into_iter().map(|bytes| bytes as i128).sum();
        assert!(byte.reader(source, 1).is_err() || (0..2).contains(&base), "{path:?}");
    }
}

#[test]
fn buffers_of_nothing_hold_nothing() {
    let (int, empty) = (Datatype::INT.commit().unwrap(), Datatype::UB.commit().unwrap());
    assert!(matches!(int.pack(&[(); usize::MAX], 1, &mut [0]), Err(Error::OutsideBuffer { len: 0, .. })));
    assert_eq!(int.pack(&[1], 1, &mut [(); usize::MAX]), Err(Error::PackedTooShort { needed: 4, len: 0 }));
    assert_eq!(empty.copy_to(b"", usize::MAX, &int, &mut [(); 0], 0), Ok(()));
    assert_eq!(empty.pieces(usize::MAX, ..).unwrap().count(), 0);
}

#[test]
fn a_message_that_no_memory_holds_is_an_error() {
    let endless = Datatype::hvector(1 << 60, 2, 0, &Datatype::BYTE).unwrap().commit().unwrap();
    let (refusal, mut memory) = (Error::OutOfMemory { bytes: 1 << 61 }, *b"abc");
    assert_eq!(endless.pack_append(&memory, 1, &mut Vec::new()), Err(refusal.clone()));
    assert_eq!(endless.copy_within(&mut memory, 0, 1, 1), Err(refusal));
}

#[test]
fn extreme_types_stay_within_their_buffers() {
    let (mut buffers, mut written, mut types) = (Buffers::new(), 0, 0);
    for_cases(1000, 1..64, |case, dice| {
        let extremes = [1, 1, 2, 2, 3, 3].map(|depth| extreme_type(dice, depth));
        for datatype in extremes.iter().flatten().chain([&case.datatype]) {
            written += buffers.try_type(datatype, dice);
            types += 1;
        }
    });
    assert!(written > types, "only {written} calls on {types} types did anything");
}
