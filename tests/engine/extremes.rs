//! Types whose sizes and bounds come near 64 bits.

use packjit::{CpuLevel, Datatype, Result, Routine};
use packjit_testkit::random::{Dice, for_cases};
use packjit_testkit::{blaming, compiled, examine};

fn assert_survives(datatype: &Datatype) {
    examine(datatype);
    let packer = compiled(datatype, CpuLevel::detected());
    for routine in [Routine::PackRange, Routine::Copy] {
        assert_eq!(packer.prepare(routine), Ok(packer.engine()));
    }
}

fn stretched(child: &Datatype, dice: &mut Dice) -> Result<Datatype> {
    let most = i64::MAX / child.extent().saturating_abs().max(child.size() as i64).max(1);
    let mut number = |most: i64| match dice.within(0..=3) {
        0 => dice.within(0..=3),
        1 => dice.size(most / 2),
        _ => (most / dice.within(1..=4) - dice.within(0..=300)).max(0),
    };
    let ([count, length], far) = ([most; 2].map(&mut number), [i64::MAX; 3].map(number));
    let far = far.map(|distance| distance * dice.pick(&[1, -1]));
    match dice.within(0..=6) {
        0 => Datatype::contiguous(count, child),
        1 => Datatype::hvector(count.min(length), 1, far[0], child),
        2 => Datatype::hvector(count, 1, dice.within(-9..=9), child),
        3 => Datatype::hindexed_block(1, &far, child),
        4 => Datatype::hindexed(&[count, 1, length], &far, child),
        5 => Datatype::structure(&[1, count, 1], &far, &[child.clone(), Datatype::SHORT, child.clone()]),
        _ => Datatype::resized(far[0], far[1], child),
    }
}

#[test]
fn huge_types_are_refused_or_compile_and_seek() {
    for_cases(600, 1..1 << 8, |case, dice| {
        let mut datatype = case.datatype.clone();
        for _ in 0..5 {
            datatype = stretched(&datatype, dice).unwrap_or(datatype);
        }
        let blamed = datatype.clone();
        blaming(move || blamed.to_string(), || assert_survives(&datatype));
    });
}
