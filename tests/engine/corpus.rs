use packjit::Source;
use packjit_testkit::corpus::{byte_at, rows};
use packjit_testkit::{Check, every_engine};

use crate::try_case;

#[test]
fn every_row_packs_to_its_checksum_and_unpacks() {
    for row in rows() {
        let ((len, base), name) = (row.case.buffer(), row.name);
        let memory: Vec<u8> = (0..len as i64).map(|offset| byte_at(offset - base as i64)).collect();
        for packer in every_engine(&row.case.datatype) {
            let mut packed = Vec::new();
            packer.pack_append(Source::at(&memory, base), row.case.count, &mut packed).unwrap();
            assert_eq!(crc32fast::hash(&packed), row.crc32, "{name}, {}", packer.engine());
            assert!(!(row.overlaps && packer.is_disjoint(row.case.count)), "{name}");
        }
        try_case(&row.case, |trial| {
            let oracle = (crc32fast::hash(&trial.map.pack(&memory)), trial.map.overlaps());
            assert_eq!(oracle, (row.crc32, row.overlaps), "the oracle is wrong");
            trial.check(Check::Whole);
        });
    }
}

#[test]
fn every_row_goes_through_every_other_operation() {
    let checks =
        [Check::Ranges, Check::Pieces, Check::Copy, Check::External32, Check::Accumulate, Check::Parts];
    rows().for_each(|row| try_case(&row.case, |trial| checks.iter().for_each(|&check| trial.check(check))));
}
