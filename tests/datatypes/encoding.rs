use packjit::{Datatype, Error, Predefined};
use packjit_testkit::corpus;

use crate::parse;

/// Each row is an encoding in version 1, and its type. Every later release must read them.
fn golden() -> impl Iterator<Item = (Vec<u8>, Datatype)> {
    include_str!("../data/encoded-v1.tsv").lines().map(|line| {
        let (hex, text) = line.split_once('\t').unwrap();
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        ((0..hex.len()).step_by(2).map(byte).collect(), parse(text))
    })
}

/// Puts the header and a right checksum round `records`.
fn sealed(records: &[u8]) -> Vec<u8> {
    let bytes = [b"PJT\x01", records].concat();
    [&bytes[..], &crc32fast::hash(&bytes).to_le_bytes()].concat()
}

#[test]
fn version_1_stays_as_it_is() {
    assert!(golden().count() >= 12);
    for (bytes, datatype) in golden() {
        assert_eq!(datatype.encode(), bytes, "{datatype}");
        assert_eq!(Datatype::decode(&bytes), Ok(datatype));
    }
}

#[test]
fn every_type_comes_back_and_encodes_as_before() {
    let predefined = Predefined::ALL.iter().map(|predefined| predefined.name());
    for text in corpus::rows().map(|row| row.text).chain(predefined) {
        let datatype = parse(text);
        let bytes = datatype.encode();
        let decoded = Datatype::decode(&bytes).unwrap();
        assert_eq!((decoded.encode(), datatype.encoded_len()), (bytes.clone(), bytes.len()), "{text}");
        assert_eq!(
            (decoded.size(), decoded.lb(), decoded.ub()),
            (datatype.size(), datatype.lb(), datatype.ub())
        );
        assert_eq!(decoded == datatype, !text.contains("dup"), "{text}");
    }
}

#[test]
fn dup_takes_no_space() {
    let plain = parse("let a = contiguous(2, int); struct([1, 1], [0, 16], [a, a])");
    let duplicated =
        parse("let a = dup(contiguous(2, dup(int))); dup(dup(struct([1, 1], [0, 16], [dup(a), a])))");
    assert_eq!(plain.encode(), duplicated.encode());
}

#[test]
fn every_truncation_extension_and_flipped_bit_is_an_error() {
    for (bytes, _) in golden() {
        assert!(Datatype::decode(&[&bytes[..], &[0]].concat()).is_err());
        for at in 0..bytes.len() {
            assert!(Datatype::decode(&bytes[..at]).is_err());
            for bit in 0..8 {
                let mut damaged = bytes.clone();
                damaged[at] ^= 1 << bit;
                assert!(Datatype::decode(&damaged).is_err());
            }
        }
    }
}

#[test]
fn damage_under_a_right_checksum_gives_an_error_or_a_valid_type() {
    for (bytes, _) in golden() {
        let records = &bytes[4..bytes.len() - 4];
        for (at, value) in
            (0..records.len()).flat_map(|at| [0, 1, 9, 11, 0x3f, 0x7f, 0x80, 0xff].map(|value| (at, value)))
        {
            let mut damaged = records.to_vec();
            damaged[at] = value;
            if let Ok(datatype) = Datatype::decode(&sealed(&damaged)) {
                assert_eq!(parse(&datatype.to_string()), datatype);
            }
        }
    }
}

#[test]
fn refusals_name_their_cause() {
    let long_double = Predefined::LongDouble.code();
    for (bytes, message) in [
        (b"vector(1,1,1,int)".to_vec(), "do not start with `PJT`"),
        (b"PJT\x02".to_vec(), "version 2"),
        (sealed(&[]), "no record"),
        (sealed(&[0, long_double, 11, 12]), "`long_double` is 12 bytes of x87 extended precision where"),
        (sealed(&[0, 255]), "a predefined type is unknown"),
        (sealed(&[2, 1, 0]), "not an earlier record"),
        (sealed(&[0, 0, 0, 1, 2, 0x7f, 1]), "count must be at least 0"),
        // A list of 2^56 entries is not allocated.
        (sealed(&[5, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 1]), "end too early"),
        (sealed(&[&[0, 0, 0, 1][..], &[2, 1, 1].repeat(100_000)].concat()), "levels deep"),
    ] {
        let error = Datatype::decode(&bytes).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_long_double_is_read_only_in_this_platforms_format() {
    let read = [[11, 16], [10, 16], [9, 8]]
        .map(|[format, size]| Datatype::decode(&sealed(&[0, Predefined::LongDouble.code(), format, size])));
    assert_eq!(read.iter().filter(|result| matches!(result, Err(Error::ForeignFormat { .. }))).count(), 2);
    assert!(read.contains(&Ok(Datatype::LONG_DOUBLE)));
}
