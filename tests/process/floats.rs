//! No call raises a floating-point exception that the user's own data does not.

use std::ffi::c_int;
use std::hint::black_box;

use packjit::{Datatype, Options, Reduction, Routine, Stage};
use packjit_testkit::random::for_cases;
use packjit_testkit::{compiled, every_engine, levels};

use crate::alone;

/// The C library ignores the bits that stand for no exception.
const EVERY_EXCEPTION: c_int = 0x3f;

unsafe extern "C" {
    safe fn feclearexcept(exceptions: c_int) -> c_int;
    safe fn fetestexcept(exceptions: c_int) -> c_int;
    safe fn feenableexcept(exceptions: c_int) -> c_int;
    safe fn fedisableexcept(exceptions: c_int) -> c_int;
    safe fn fegetexcept() -> c_int;
}

/// Runs `calls` with every trap on, where the processor has traps, and looks at the flags afterwards.
#[track_caller]
fn assert_raises_nothing(calls: impl FnOnce()) {
    feclearexcept(EVERY_EXCEPTION);
    feenableexcept(EVERY_EXCEPTION);
    let traps = fegetexcept();
    calls();
    assert_eq!((fetestexcept(EVERY_EXCEPTION), fegetexcept()), (0, traps));
    fedisableexcept(EVERY_EXCEPTION);
}

fn compile_every_routine(datatype: &Datatype) {
    for level in levels() {
        let packer = compiled(datatype, level);
        for routine in [Routine::PackRange, Routine::UnpackRange, Routine::Copy, Routine::External32] {
            assert!(packer.prepare(routine).unwrap().is_compiled());
        }
        assert!(!packer.dump(Stage::Asm).is_empty());
    }
}

#[test]
fn compiling_raises_nothing() {
    alone(|| {
        for (length, stride) in
            (1..=4).flat_map(|length| (length + 1..=12).map(move |stride| (length, stride)))
        {
            assert_raises_nothing(|| {
                compile_every_routine(&Datatype::vector(500, length, stride, &Datatype::DOUBLE).unwrap());
            });
        }
        for_cases(30, 1..1 << 16, |case, _| assert_raises_nothing(|| compile_every_routine(&case.datatype)));
    });
}

#[test]
fn compiling_keeps_the_flags_that_the_caller_has_raised() {
    alone(|| {
        feclearexcept(EVERY_EXCEPTION);
        black_box(1.0 / black_box(0.0_f64));
        let raised = fetestexcept(EVERY_EXCEPTION);
        compile_every_routine(&Datatype::vector(500, 1, 4, &Datatype::DOUBLE).unwrap());
        assert!(raised != 0 && fetestexcept(EVERY_EXCEPTION) == raised);
    });
}

#[test]
fn signalling_nans_raise_nothing_in_gaps_or_when_they_are_only_moved() {
    const ONE_DOUBLE: u64 = 0x7ff0_0000_0000_0001;
    const TWO_FLOATS: u64 = 0x7f80_0001_7f80_0001;
    let elements = [
        (Datatype::DOUBLE, ONE_DOUBLE, 2.0_f64.to_ne_bytes().to_vec()),
        (Datatype::C_DOUBLE_COMPLEX, ONE_DOUBLE, 2.0_f64.to_ne_bytes().to_vec()),
        (Datatype::FLOAT, TWO_FLOATS, 2.0_f32.to_ne_bytes().to_vec()),
        (Datatype::C_FLOAT_COMPLEX, TWO_FLOATS, 2.0_f32.to_ne_bytes().to_vec()),
    ];
    alone(|| {
        for (element, poison, two) in elements {
            for length in [1, 2, 3, 5, 19] {
                let rows = Datatype::vector(37, length, length + 1, &element).unwrap();
                let (twos, mut packed) = (two.repeat(rows.size() / two.len()), vec![0u8; rows.size()]);
                let verifying = rows.commit_with(&Options::new().verify(true)).unwrap();
                for packer in every_engine(&rows).into_iter().chain([verifying]) {
                    let mut memory = vec![poison; rows.extent() as usize / 8 + 1];
                    assert_raises_nothing(|| {
                        packer.pack(&memory, 1, &mut packed).unwrap();
                        packer.pack_external(&memory, 1, &mut packed).unwrap();
                        packer.unpack_external(&packed, &mut memory, 1).unwrap();
                        packer.unpack(&twos, &mut memory, 1).unwrap();
                        packer.accumulate(&twos, &mut memory, 1, Reduction::Sum).unwrap();
                        packer.accumulate(&twos, &mut memory, 1, Reduction::Product).unwrap();
                        let _undefined_on_complex = packer.accumulate(&twos, &mut memory, 1, Reduction::Max);
                    });
                }
            }
        }
    });
}
