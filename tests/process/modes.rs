use packjit::{CpuLevel, Datatype, Engine, Error, Fallback, Mode, Options, Packer, Routine};
use packjit_jit::{Caches, Element, Failure, Layout, Operation, Program, Settings};
use packjit_testkit::random::for_cases;

use crate::{alone, alone_with, assert_does_everything, assert_moves_distinct, distinct};

const WAITING: Engine = Engine::Interpreter(Fallback::NotYetPaid);

fn lazily(text: &str) -> Packer {
    text.parse::<Datatype>().unwrap().commit_with(&Options::new().mode(Mode::Lazy)).unwrap()
}

#[test]
fn a_lazy_packer_compiles_once_it_has_been_used_enough() {
    alone(|| {
        let (packer, memory) = (lazily(&distinct(0).to_string()), &mut Vec::new());
        (0..100).for_each(|_| assert_moves_distinct(&packer, memory));
        assert_eq!(packer.engine(), WAITING);
        (0..100_000).for_each(|_| assert_moves_distinct(&packer, memory));
        assert!(packer.engine().is_compiled());
    });
}

/// A lazy packer has code from the start only if it found some in the cache.
#[test]
fn equal_layouts_share_their_code_and_others_do_not() {
    alone(|| {
        assert!(lazily("vector(4, 2, 6, int)").prepare(Routine::PackAndUnpack).unwrap().is_compiled());
        assert!(lazily("indexed([1, 1, 1, 1], [0, 3, 6, 9], double)").engine().is_compiled());
        assert_eq!(lazily("indexed([1, 1, 1, 1], [0, 3, 7, 9], double)").engine(), WAITING);
        assert_eq!(lazily("resized(0, 88, vector(4, 2, 6, int))").engine(), WAITING);
    });
}

#[test]
fn verified_calls_give_the_right_answers() {
    for_cases(150, 0..1 << 12, |case, _| {
        assert_does_everything(case.datatype.commit_with(&Options::new().verify(true)).unwrap(), case.count);
    });
}

#[test]
fn verification_finds_a_difference_and_undoes_the_call() {
    let bytes = |offsets: [i64; 3]| Layout::run(Element::Byte, 1).at_each(offsets.into_iter());
    let settings = Settings {
        mode: Mode::Compile,
        level: CpuLevel::detected(),
        caches: Caches::TYPICAL,
        rank: 0,
        threads: 1,
        dump: &[],
        sabotage: false,
    };
    let program = Program::new(bytes([0, 5, 2]).normalised(), 6, settings, Some(bytes([0, 2, 5])));
    for operation in [Operation::Pack, Operation::Unpack] {
        let (mut memory, mut packed) = (*b"abcdef", *b"xyz");
        let [user, stream] = [memory.as_mut_ptr(), packed.as_mut_ptr()].map(<*mut u8>::expose_provenance);
        // SAFETY: both layouts lie within the buffers.
        assert_eq!(unsafe { program.run(operation, user, stream, 1) }, Err(Failure::Mismatch { byte: 1 }));
        assert_eq!((&memory, &packed), (b"abcdef", b"xyz"));
    }
}

#[test]
fn the_environment_gives_the_defaults() {
    let engine = |options: Options| distinct(0).commit_with(&options).unwrap().engine();
    alone_with(&[("PACKJIT_MODE", " Interpret ")], || {
        assert_eq!(engine(Options::new()), Engine::Interpreter(Fallback::Requested));
        assert!(engine(Options::new().mode(Mode::Compile)).is_compiled());
    });
    alone_with(&[("PACKJIT_MODE", "lazy"), ("PACKJIT_CPU", "")], || {
        assert_eq!(engine(Options::new()), WAITING)
    });
    alone_with(&[("PACKJIT_CPU", "baseline")], || {
        assert_eq!(
            engine(Options::new().max_cpu_level(CpuLevel::Avx2)),
            Engine::Compiled(CpuLevel::Baseline)
        );
    });
    alone_with(&[("PACKJIT_VERIFY", "on")], || assert_does_everything(distinct(0).commit().unwrap(), 2));
    for variable in ["PACKJIT_MODE", "PACKJIT_CPU", "PACKJIT_VERIFY", "PACKJIT_THREADS", "PACKJIT_DUMP"] {
        alone_with(&[(variable, "fast")], || {
            let error = distinct(0).commit().unwrap_err();
            assert!(matches!(error, Error::BadEnvironment { .. }));
            assert!(error.to_string().starts_with(&format!("{variable} is \"fast\", but must be one of: ")));
        });
    }
}

#[test]
fn a_running_program_prints_the_stages_that_are_asked_for() {
    let printed = alone_with(&[("PACKJIT_DUMP", "loops, clif")], || drop(distinct(0).commit())).unwrap();
    assert!(printed.contains("loop 3 times, stride 5") && printed.contains("function u0:0("), "{printed}");
    assert!(!printed.contains("packjit: plan"), "{printed}");
}
