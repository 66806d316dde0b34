use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};

use packjit::Error;

use crate::{commit, corpus};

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
