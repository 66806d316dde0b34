use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};

use packjit::Error;

use crate::{Case, Dice, commit, corpus};

#[test]
fn reading_any_range_gives_those_bytes() {
    for case in corpus() {
        let mut reader = case.packer.reader(case.source(), case.count).unwrap();
        for range in case.ranges() {
            let mut bytes = vec![0; range.len()];
            reader.seek(SeekFrom::Start(range.start as u64)).unwrap();
            reader.read_exact(&mut bytes).unwrap();
            assert_eq!(bytes, case.packed[range.clone()], "{} {range:?}", case.name);
            assert_eq!(reader.position(), range.end as u64);
        }
    }
}

#[test]
fn writing_in_pieces_equals_one_unpack() {
    for case in corpus() {
        // Reversed, so that a byte which is named twice gets two values.
        let packed: Vec<u8> = case.packed.iter().rev().copied().collect();
        for piece in [1 + packed.len() / 500, 7 + packed.len() / 50, 1 + packed.len()] {
            let memory = case.written(|destination| {
                let mut writer = case.packer.writer(destination, case.count).unwrap();
                packed.chunks(piece).for_each(|chunk| writer.write_all(chunk).unwrap());
                assert_eq!(writer.remaining(), 0);
            });
            assert!(memory == case.unpacked(&packed), "{} in pieces of {piece}", case.name);
        }
    }
}

#[test]
fn the_ends_behave_like_those_of_a_slice() {
    let (packer, mut memory) = (commit("vector(2, 1, 2, byte)"), *b"...");
    let mut writer = packer.writer(&mut memory, 1).unwrap();
    assert_eq!(writer.write_all(b"abc").unwrap_err().kind(), ErrorKind::WriteZero);
    assert_eq!(writer.seek(SeekFrom::Current(-3)).unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(writer.position(), 2);
    assert_eq!(&memory, b"a.b");

    let mut reader = packer.reader(&memory, 1).unwrap();
    reader.seek(SeekFrom::Start(u64::MAX)).unwrap();
    assert_eq!(reader.read(&mut [0; 4]).unwrap(), 0);
    assert!(reader.seek(SeekFrom::Current(1)).is_err());
    assert!(matches!(packer.reader(&memory, 2), Err(Error::OutsideBuffer { .. })));
}

#[test]
fn offsets_past_4_gib_work() {
    let (packer, mut memory) = (commit("hvector(10000000000, 1, 0, vector(3, 1, 2, byte))"), *b"a-b-c");
    let (mut reader, mut bytes) = (packer.reader(&memory, 1).unwrap(), [0; 5]);
    assert_eq!(reader.seek(SeekFrom::End(-5)).unwrap(), 29_999_999_995);
    reader.read_exact(&mut bytes).unwrap();
    assert_eq!(&bytes, b"bcabc");

    let mut writer = packer.writer(&mut memory, 1).unwrap();
    writer.seek(SeekFrom::Start((1 << 32) + 1)).unwrap();
    writer.write_all(b"ZX").unwrap();
    assert_eq!(&memory, b"X-b-Z");
}

#[test]
fn short_reads_of_a_transpose_are_packed_ahead_and_survive_seeks() {
    let case = Case::new("transpose", commit("resized(0, 4, vector(300, 1, 250, float))"), 250);
    assert_eq!(case.packer.natural_range(case.count), Ok(64 * 1200));
    let (mut reader, mut dice) = (case.packer.reader(case.source(), case.count).unwrap(), Dice::seeded(4));
    for _ in 0..3000 {
        if dice.one_in(40) || reader.remaining() == 0 {
            reader.seek(SeekFrom::Start(dice.within(0..=case.packed.len() as i64) as u64)).unwrap();
        }
        let (start, mut bytes) = (reader.position() as usize, vec![0; dice.size(30_000) as usize]);
        let end = case.packed.len().min(start + bytes.len());
        assert_eq!(reader.read(&mut bytes).unwrap(), end - start);
        assert!(bytes[..end - start] == case.packed[start..end], "from {start}");
    }
}

#[test]
fn the_natural_range_is_short_unless_columns_share_cache_lines() {
    for (count, text, bytes) in [
        (0, "int", 0),
        (3, "vector(5, 1, 2, int)", 60),
        (1, "vector(100000, 1, 2, int)", 16 << 10),
        (1, "hvector(1000, 1, 8, vector(1000, 1, 1000, double))", 32 * 8000),
        (7, "hvector(1000, 1, 256, vector(1000, 32, 32000, double))", 16 << 10),
    ] {
        assert_eq!(commit(text).natural_range(count), Ok(bytes), "{count} of {text}");
    }
    assert!(matches!(commit("int").natural_range(usize::MAX), Err(Error::Overflow { .. })));
}
