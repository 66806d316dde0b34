//! Converts between records of two to four equal fields and one plane for each field.

use super::shuffle::MOST_WINDOWS;
use super::vector::{Vector, Window, prefetch};
use super::{Kernel, for_avx2, for_avx512, for_simd128};

pub(crate) const MOST_PLANES: usize = MOST_WINDOWS;

/// A group is one vector of each plane, and as many vectors of records. Neither side has gaps.
pub(crate) struct Planes {
    /// What each vector of the destination picks from each of the source.
    picks: [[Window; MOST_PLANES]; MOST_PLANES],
    to: Side,
    from: Side,
    records_per_group: usize,
}

/// Where each vector of a group is, and how far they move for each record.
#[derive(Clone, Copy)]
struct Side {
    offsets: [isize; MOST_PLANES],
    step: usize,
}

impl Planes {
    /// For fields of `size` bytes, planes at `starts`, and vectors of `width` bytes.
    pub fn new(size: usize, starts: &[isize], width: usize, makes_records: bool) -> Self {
        let mut picks = [[Window::EMPTY; MOST_PLANES]; MOST_PLANES];
        for byte in 0..starts.len() * width {
            let (record, field) = (byte / size / starts.len(), byte / size % starts.len());
            let (in_records, in_planes) =
                ((byte / width, byte % width), (field, record * size + byte % size));
            let (to, from) = if makes_records { (in_records, in_planes) } else { (in_planes, in_records) };
            picks[to.0][from.0].indices[to.1] = from.1 as u8;
            picks[to.0][from.0].packed_mask |= 1 << to.1;
        }
        let records =
            Side { offsets: std::array::from_fn(|i| (i * width) as isize), step: size * starts.len() };
        let planes = Side { offsets: std::array::from_fn(|i| starts[i % starts.len()]), step: size };
        let (to, from) = if makes_records { (records, planes) } else { (planes, records) };
        Self { picks, to, from, records_per_group: width / size }
    }
}

/// The kernel for vectors of `width` bytes. Its `count` is in records, and at least one group.
pub(crate) fn kernel(planes: usize, width: usize) -> usize {
    fn with<const N: usize>(width: usize) -> usize {
        match width {
            16 => for_simd128::<Interleave<N>>(),
            32 => for_avx2::<Interleave<N>>(),
            _ => for_avx512::<Interleave<N>>(),
        }
    }
    [with::<2>, with::<3>, with::<MOST_PLANES>][planes - 2](width)
}

struct Interleave<const N: usize>;

impl<const N: usize> Kernel for Interleave<N> {
    type Parameters = Planes;

    #[inline(always)]
    unsafe fn run<V: Vector>(
        to: *mut u8,
        from: *const u8,
        count: usize,
        planes: &Planes,
        _: usize,
        _: usize,
    ) {
        let (last, mut record) = (count - planes.records_per_group, 0);
        // SAFETY: each group lies within the `count` records, since the last one backs up.
        unsafe {
            let mut pickers = [[V::picker(&planes.picks[0][0]); N]; N];
            for pick in 0..N * N {
                pickers[pick / N][pick % N] = V::picker(&planes.picks[pick / N][pick % N]);
            }
            loop {
                let (target, source) =
                    (to.wrapping_add(record * planes.to.step), from.wrapping_add(record * planes.from.step));
                let mut inputs = [V::zero(); N];
                for (input, offset) in inputs.iter_mut().zip(planes.from.offsets) {
                    *input = V::load(source.wrapping_offset(offset));
                    prefetch(source.wrapping_offset(offset + 2048));
                }
                for (pickers, offset) in pickers.iter().zip(planes.to.offsets) {
                    let mut output = inputs[0].permute(pickers[0]);
                    for further in 1..N {
                        output = output.pick(inputs[further], pickers[further]);
                    }
                    output.store(target.wrapping_offset(offset));
                }
                if record == last {
                    return;
                }
                record = last.min(record + planes.records_per_group);
            }
        }
    }
}
