//! Lists of indices that are given at the call, against a loop with constant sizes that checks nothing.

use std::hint::black_box;

use packjit::Datatype;
use packjit_testkit::random::Dice;
use packjit_testkit::shapes::Size;

use super::{Contest, Timer};

/// Moves the first `SIZE` bytes of each item that `indices` name.
///
/// # Safety
/// Each names an item of `memory`, and `packed` has room for them all.
#[inline(never)]
unsafe fn by_hand<const SIZE: usize, const EXTENT: usize, const IS_PACK: bool>(
    memory: *mut u8,
    indices: &[u32],
    packed: *mut u8,
) {
    for (number, &index) in indices.iter().enumerate() {
        // SAFETY: passed on from the caller.
        unsafe {
            let (item, packed) = (memory.add(index as usize * EXTENT), packed.add(number * SIZE));
            if IS_PACK {
                packed.copy_from_nonoverlapping(item, SIZE)
            } else {
                item.copy_from_nonoverlapping(packed, SIZE)
            }
        }
    }
}

fn contests<const SIZE: usize, const EXTENT: usize>(timer: &mut impl Timer) {
    let item = Datatype::parse(&format!("resized(0, {EXTENT}, contiguous({SIZE}, byte))")).unwrap();
    let (packer, mut dice) = (item.commit().unwrap(), Dice::seeded(3));
    let lists = [(Size::Small, 8), (Size::Small, 100), (Size::Medium, 10_000), (Size::Large, 1_000_000)];
    for (size, len) in lists {
        let (items, names) = match len {
            8 => (1000, ["pack 8 indices", "unpack 8 indices"]),
            _ => (3 * len, ["pack by indices", "unpack by indices"]),
        };
        let mut indices: Vec<_> = (0..len).map(|_| dice.within(0..=items as i64 - 1) as u32).collect();
        let (mut memory, mut packed) = (vec![1u8; items * EXTENT], vec![1u8; len * SIZE]);
        for order in ["random", "sorted"] {
            let shape = format!("{SIZE} of {EXTENT} bytes, {order}").leak();
            let [pack, unpack] =
                names.map(|operation| Contest { operation, shape, size, bytes: Some(len * SIZE) });
            timer.time(pack, "packjit", || {
                packer.pack_indexed(&memory, items, black_box(&indices), &mut packed).unwrap()
            });
            // SAFETY: packjit has checked the same arguments.
            timer.time(pack, "by hand", || unsafe {
                by_hand::<SIZE, EXTENT, true>(memory.as_mut_ptr(), black_box(&indices), packed.as_mut_ptr())
            });
            timer.time(unpack, "packjit", || {
                packer.unpack_indexed(&packed, &mut memory, items, black_box(&indices)).unwrap()
            });
            // SAFETY: as above.
            timer.time(unpack, "by hand", || unsafe {
                by_hand::<SIZE, EXTENT, false>(memory.as_mut_ptr(), black_box(&indices), packed.as_mut_ptr())
            });
            indices.sort_unstable();
        }
    }
}

pub fn run(timer: &mut impl Timer) {
    contests::<4, 4>(timer);
    contests::<8, 8>(timer);
    contests::<8, 24>(timer);
    contests::<12, 12>(timer);
    contests::<24, 24>(timer);
    contests::<37, 48>(timer);
    contests::<56, 80>(timer);
    contests::<100, 100>(timer);
}
