use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use packjit::{Destination, Reduction, Source};
use packjit_testkit::every_engine;
use packjit_testkit::random::for_cases;

struct Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it only passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: passed on from the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: passed on from the caller.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn a_call_does_not_allocate_after_the_first() {
    for_cases(80, 2..1 << 14, |case, _| {
        let ((len, base), count, size) = (case.buffer(), case.count, case.size());
        let (other, mut memory, mut packed) = (vec![0u8; len], vec![0u8; len], vec![0u8; size]);
        let (source, mut destination) = (Source::at(&other, base), Destination::at(&mut memory, base));
        for packer in every_engine(&case.datatype) {
            let mut allocations = |offset: usize| {
                let before = ALLOCATIONS.get();
                packer.pack(source, count, &mut packed).unwrap();
                packer.unpack(&packed, &mut destination, count).unwrap();
                packer.pack_range(source, count, offset, &mut packed[..size / 2]).unwrap();
                packer.unpack_range(&packed[..size / 2], offset, &mut destination, count).unwrap();
                packer.copy(source, &mut destination, count).unwrap();
                packer.pack_external(source, count, &mut packed).unwrap();
                packer.unpack_external(&packed, &mut destination, count).unwrap();
                let _defined_or_not = packer.accumulate(&packed, &mut destination, count, Reduction::Sum);
                packer.pack_indexed(source, count, &[count - 1], &mut packed).unwrap();
                packer.unpack_indexed(&packed, &mut destination, count, &[0_u32]).unwrap();
                packer
                    .pack_parts(source, count, &mut packed, 2)
                    .unwrap()
                    .for_each(|part| part.run().unwrap());
                ALLOCATIONS.get() - before
            };
            assert!(allocations(0) > 0, "the first use is counted");
            assert_eq!(allocations(size / 3), 0, "{}", packer.engine());
        }
    });
}
