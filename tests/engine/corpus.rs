use packjit::Source;
use packjit_testkit::corpus::{Row, byte_at, rows};
use packjit_testkit::random::{Dice, scaled};
use packjit_testkit::{Check, Trial, blaming, every_engine};

fn for_rows(rows: impl Iterator<Item = Row>, test: impl Fn(&Row, &[packjit::Packer], &mut Trial)) {
    for row in rows {
        blaming(
            move || format!("the row {}", row.name),
            || {
                let packers = every_engine(&row.case.datatype);
                test(
                    &row,
                    &packers,
                    &mut Trial::new(&row.case, &packers, &mut Dice::seeded(row.crc32.into())),
                );
            },
        );
    }
}

#[test]
fn every_row_packs_to_its_checksum_and_unpacks() {
    for_rows(rows(), |row, packers, trial| {
        let (len, base) = row.case.buffer();
        let memory: Vec<u8> = (0..len as i64).map(|offset| byte_at(offset - base as i64)).collect();
        assert_eq!(crc32fast::hash(&trial.map.pack(&memory)), row.crc32, "the oracle is wrong");
        assert_eq!(trial.map.overlaps(), row.overlaps, "the oracle is wrong");
        for packer in packers {
            let mut packed = Vec::new();
            packer.pack_append(Source::at(&memory, base), row.case.count, &mut packed).unwrap();
            assert_eq!(crc32fast::hash(&packed), row.crc32, "{}", packer.engine());
            assert!(!(row.overlaps && packer.is_disjoint(row.case.count)));
        }
        trial.check(Check::Whole);
    });
}

#[test]
fn rows_go_through_every_other_operation() {
    for_rows(rows().take(scaled(1461)), |_, _, trial| {
        for check in [Check::Ranges, Check::Copy, Check::External32, Check::Accumulate] {
            trial.check(check);
        }
    });
}
