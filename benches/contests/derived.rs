//! A derived struct, against the untyped call on the same memory.

use std::hint::black_box;

use packjit::{Pack, SlicePacker, Source};
use packjit_testkit::shapes::Size;

use super::{Contest, Timer};

#[derive(Pack, Clone, Default)]
struct Particle {
    position: [f64; 3],
    #[packjit(skip)]
    _force: [f64; 3],
    id: u32,
    alive: bool,
}

pub fn run(timer: &mut impl Timer) {
    let typed = SlicePacker::<Particle>::new().unwrap();
    for (size, count) in [(Size::Small, 1), (Size::Medium, 3000), (Size::Large, 250_000)] {
        let particles = vec![Particle { id: 1, ..Particle::default() }; count];
        let mut packed = vec![1u8; typed.packed_size(&particles).unwrap()];
        let contest =
            Contest { operation: "pack derived", shape: "particles", size, bytes: Some(packed.len()) };
        timer
            .time(contest, "packjit", || black_box(&typed).pack(black_box(&particles), &mut packed).unwrap());
        // SAFETY: the type selects initialised fields of the particles, which do not change.
        let source = unsafe { Source::from_raw(particles.as_ptr()) };
        timer.time(contest, "untyped", || {
            black_box(typed.packer()).pack(black_box(source), black_box(count), &mut packed).unwrap()
        });
    }
}
