//! Random types through every operation, interpreted and compiled, against the oracle.
#![no_main]

use packjit_testkit::random::{Dice, case};
use packjit_testkit::{Trial, blaming, compiled, interpreted, levels, planned_at_random};

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let mut dice = Dice::scripted(script);
    let (level, most) = (dice.pick(&levels().collect::<Vec<_>>()), dice.pick(&[1 << 9, 1 << 12, 1 << 15]));
    let case = case(&mut dice, 0..most);
    let blamed = case.clone();
    blaming(
        move || blamed.to_string(),
        || {
            let packers = [
                interpreted(&case.datatype),
                compiled(&case.datatype, level),
                planned_at_random(&case.datatype, level, &mut dice),
            ];
            Trial::new(&case, &packers, &mut dice).check_all();
        },
    );
});
