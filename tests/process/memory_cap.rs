//! Under a cap on memory, calls on long lists succeed or return the error. None ends the process.

use std::fmt::Write;

use packjit::{Datatype, Error, Options, Reduction, Result, Routine};

use crate::{alone, bytes_in_status, in_child, shuffled_places};

/// A list takes more than the memory that packjit keeps in hand, so that this alone cannot save a call.
const BLOCKS: usize = 1_500_000;
const STEP_BYTES: usize = 10 << 20;

/// Tries `calls` with ever more memory to spare, from none until they succeed.
#[track_caller]
fn assert_fails_then_succeeds(calls: impl Fn() -> Result<()>) {
    let succeeds_with = |spare: usize| {
        in_child(|| {
            let cap = (bytes_in_status("VmData:") + spare) as u64;
            let limit = libc::rlimit { rlim_cur: cap, rlim_max: cap };
            // SAFETY: the call only reads the struct.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &raw const limit) }, 0);
            calls()
                .inspect_err(|error| assert!(matches!(error, Error::OutOfMemory { .. }), "{error}"))
                .is_ok()
        })
    };
    let failures = (0..100).position(|step| succeeds_with((1 << 20) + step * STEP_BYTES));
    assert!(failures.is_some_and(|failures| failures > 0), "{failures:?}");
}

fn ragged_list() -> Datatype {
    let places: Vec<i64> = shuffled_places(BLOCKS).iter().map(|place| 4 * place).collect();
    let lengths: Vec<i64> = places.iter().map(|place| 1 + place % 7).collect();
    Datatype::indexed(&lengths, &places, &Datatype::SHORT).unwrap()
}

/// A struct whose members are all different, each of which is an allocation of its own.
fn wide_struct(members: usize) -> Datatype {
    let member =
        |i: usize| Datatype::vector(2, 1, 2 + i as i64, [&Datatype::INT, &Datatype::SHORT][i % 2]).unwrap();
    Datatype::structure(
        &vec![1; members],
        &shuffled_places(members),
        &(0..members).map(member).collect::<Vec<_>>(),
    )
    .unwrap()
}

#[test]
fn constructing_parsing_and_decoding() {
    alone(|| {
        let (places, ones, types) = (shuffled_places(BLOCKS), vec![1; BLOCKS], vec![Datatype::INT; BLOCKS]);
        assert_fails_then_succeeds(|| Datatype::indexed_block(1, &places, &Datatype::INT).map(drop));
        assert_fails_then_succeeds(|| Datatype::structure(&ones, &places, &types).map(drop));
        for datatype in [ragged_list(), wide_struct(200_000)].iter() {
            let (text, bytes) = (datatype.to_string(), datatype.encode());
            assert_fails_then_succeeds(|| Datatype::parse(&text).map(|read| assert!(read == *datatype)));
            assert_fails_then_succeeds(|| Datatype::decode(&bytes).map(|read| assert!(read == *datatype)));
        }
    });
}

#[test]
fn encoding_printing_and_counting_blocks() {
    struct Nowhere;
    impl Write for Nowhere {
        fn write_str(&mut self, _: &str) -> std::fmt::Result {
            Ok(())
        }
    }
    alone(|| {
        let (list, members) = (ragged_list(), wide_struct(300_000));
        let _shared = members.children().to_vec();
        assert_fails_then_succeeds(|| {
            assert_eq!(list.block_count(), BLOCKS);
            list.try_encode().and_then(|_| members.try_encode()).map(drop)
        });
        assert_fails_then_succeeds(|| {
            write!(Nowhere, "{members}").map_err(|_| Error::OutOfMemory { bytes: 0 })
        });
    });
}

#[test]
fn committing_gives_an_error_or_a_packer_that_works() {
    alone(|| {
        let places = shuffled_places(BLOCKS);
        let list = Datatype::indexed_block(1, &places, &Datatype::INT).unwrap();
        let (memory, packed): (Vec<i32>, _) =
            ((0..2 * BLOCKS as i32).collect(), std::cell::RefCell::new(vec![0; BLOCKS]));
        assert_fails_then_succeeds(|| {
            let (packer, mut packed) = (list.commit()?, packed.borrow_mut());
            packer.pack(&memory, 1, &mut packed[..])?;
            assert!(places.iter().zip(&*packed).all(|(&place, &value): (_, &i32)| place == value.into()));
            packer.engine().is_compiled().then_some(()).ok_or(Error::OutOfMemory { bytes: 0 })
        });
        for datatype in [ragged_list(), wide_struct(100_000)].iter() {
            assert_fails_then_succeeds(|| datatype.commit().map(drop));
        }
    });
}

#[test]
fn the_first_use_of_each_routine() {
    alone(|| {
        let packer = ragged_list().commit().unwrap();
        assert_fails_then_succeeds(|| {
            packer.piece_count(1, 1000..BLOCKS)?;
            packer.prepare(Routine::PackRange)?;
            packer.prepare(Routine::External32)?;
            packer.prepare(Routine::Accumulate(Reduction::Sum))?;
            packer.typed_pieces(1, ..).map(drop)
        });
    });
}

#[test]
fn comparing_signatures_and_verifying_write_nothing_when_they_fail() {
    alone(|| {
        let options = Options::new().mode(packjit::Mode::Interpret).verify(true);
        let [from, to] =
            [wide_struct(100_000), wide_struct(100_000)].map(|wide| wide.commit_with(&options).unwrap());
        let rows =
            Datatype::vector(BLOCKS as i64, 1, 2, &Datatype::INT).unwrap().commit_with(&options).unwrap();
        let (ones, memory) = (vec![1u8; 8 * BLOCKS], std::cell::RefCell::new(vec![0u8; 8 * BLOCKS]));
        let untouched_unless_ok = |call: &dyn Fn(&mut [u8]) -> Result<()>| {
            let mut memory = memory.borrow_mut();
            let outcome = call(&mut memory);
            assert_eq!(memory.contains(&1), outcome.is_ok());
            outcome
        };
        assert_fails_then_succeeds(|| untouched_unless_ok(&|memory| from.copy_to(&ones, 1, &to, memory, 1)));
        assert_fails_then_succeeds(|| untouched_unless_ok(&|memory| rows.unpack(&ones, memory, 1).map(drop)));
    });
}
