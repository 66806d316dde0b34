//! The memory contract, where comparing buffers after a call cannot show it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::time::Duration;
use std::{ptr, thread};

use packjit::{Datatype, Destination, Error, Reduction, Source};
use packjit_testkit::oracle::{TypeMap, is_defined};
use packjit_testkit::random::for_cases;
use packjit_testkit::{Guarded, every_engine};

/// A store that puts back what it had loaded would undo one of the other thread's increments.
#[test]
fn another_thread_may_own_the_gaps() {
    for_cases(60, 1 << 7..1 << 12, |case, dice| {
        let ((len, base), count) = (case.buffer(), case.count);
        let memory: Vec<_> = (0..len).map(|_| AtomicU8::new(0)).collect();
        let owned: Vec<_> = TypeMap::new(case).gaps().iter().take(500).map(|gap| gap.start).collect();
        let (packed, other) = (vec![0u8; 2 * case.size()], dice.bytes(len));
        let can_sum = case.datatype.element_type().is_some_and(|basic| is_defined(Reduction::Sum, basic));
        // SAFETY: the other thread touches only gaps.
        let user = || unsafe { Destination::from_raw(memory.as_ptr().cast_mut().wrapping_offset(base)) };
        let (packers, rounds) = (every_engine(&case.datatype), AtomicUsize::new(0));
        thread::scope(|scope| {
            let writer = scope.spawn(|| {
                for packer in &packers {
                    let write = || {
                        packer.unpack(&packed, user(), count).unwrap();
                        packer.unpack_range(&packed[..case.size() - 2], 1, user(), count).unwrap();
                        packer.copy(Source::at(&other, base), user(), count).unwrap();
                        packer.unpack_external(&packed, user(), count).unwrap();
                        assert_eq!(
                            packer.accumulate(&packed, user(), count, Reduction::Sum).is_ok(),
                            can_sum
                        );
                    };
                    // The first calls compile.
                    write();
                    let end = rounds.load(Relaxed) + 20;
                    while rounds.load(Relaxed) < end {
                        write();
                    }
                }
            });
            // Waking from a sleep interrupts the writer anywhere, even where both share one core.
            let mut lost = None;
            while !writer.is_finished() {
                thread::sleep(Duration::from_micros(1));
                let round = rounds.fetch_add(1, Relaxed) as u8;
                let is_lost = |&&gap: &&usize| memory[gap].swap(round.wrapping_add(1), Relaxed) != round;
                lost = lost.or(owned.iter().filter(is_lost).min());
            }
            assert_eq!(lost, None, "a gap was written");
        });
    });
}

#[test]
fn one_type_may_span_separate_allocations_from_a_null_base() {
    for_cases(60, 1..1 << 12, |case, dice| {
        let (map, (len, base), size) = (TypeMap::new(case), case.buffer(), case.size());
        let mut arrays = [(); 3].map(|()| Guarded::new(len));
        let addresses =
            arrays.each_mut().map(|array| array.as_mut_ptr().expose_provenance() as i64 + base as i64);
        let absolute = Datatype::hindexed_block(case.count as i64, &addresses, &case.datatype).unwrap();
        for packer in every_engine(&absolute) {
            let (sent, mut packed) = (dice.bytes(3 * size), vec![0u8; 3 * size]);
            let before = arrays.each_ref().map(|array| array.to_vec());
            // SAFETY: the addresses are those of the arrays, which nothing else uses meanwhile.
            let (source, destination) = unsafe {
                (Source::from_raw(ptr::null::<u8>()), Destination::from_raw(ptr::null_mut::<u8>()))
            };
            packer.unpack(&sent, destination, 1).unwrap();
            packer.pack(source, 1, &mut packed).unwrap();
            for (i, array) in arrays.iter().enumerate() {
                assert!(**array == map.unpack(&sent[i * size..][..size], 0, &before[i]));
                assert!(packed[i * size..][..size] == map.pack(array));
            }
        }
    });
}

#[test]
fn a_call_on_a_short_buffer_fails_and_writes_nothing() {
    for_cases(150, 1..1 << 10, |case, dice| {
        let ((len, base), count, size) = (case.buffer(), case.count, case.size());
        let before = (dice.bytes(len), dice.bytes(size));
        let (mut memory, mut packed) = before.clone();
        for packer in every_engine(&case.datatype) {
            let short = Err(Error::PackedTooShort { needed: size, len: size - 1 });
            assert_eq!(packer.pack(Source::at(&memory, base), count, &mut packed[1..]), short);
            assert_eq!(packer.unpack(&packed[1..], Destination::at(&mut memory, base), count), short);
            let past_end = Err(Error::RangePastEnd { offset: 1, len: size, size });
            assert_eq!(packer.pack_range(Source::at(&memory, base), count, 1, &mut packed), past_end);
            assert_eq!(packer.unpack_range(&packed, 1, Destination::at(&mut memory, base), count), past_end);

            let whole = Source::at(&before.0, base);
            for (kept, base) in [(0..len - 1, base), (1..len, base - 1)] {
                let memory = &mut memory[kept];
                for outcome in [
                    packer.pack(Source::at(&*memory, base), count, &mut packed).map(drop),
                    packer.unpack(&packed, Destination::at(&mut *memory, base), count).map(drop),
                    packer.pack_range(Source::at(&*memory, base), count, 0, &mut packed),
                    packer.unpack_range(&packed, 0, Destination::at(&mut *memory, base), count),
                    packer.copy(whole, Destination::at(&mut *memory, base), count),
                    packer.unpack_external(&packed, Destination::at(&mut *memory, base), count).map(drop),
                ] {
                    assert!(matches!(outcome, Err(Error::OutsideBuffer { .. })), "{outcome:?}");
                }
            }
            for huge in [usize::MAX, usize::MAX / size + usize::from(size > 1), 1 << 63] {
                assert!(packer.unpack(&packed, Destination::at(&mut memory, base), huge).is_err());
            }
            assert!((&memory, &packed) == (&before.0, &before.1));
        }
    });
}
