//! Moves a list of short blocks of different lengths, without a branch on any length.
//!
//! The blocks are cut into *fragments* at commit. With AVX-512 a fragment is a masked vector. Elsewhere it has
//! one of a few sizes, and each size has a loop of its own.

use std::ops::Range;
use std::ptr;

use crate::description::Node;
use crate::guest::memory;
use crate::operation::Operation;

/// How many masked fragments ahead a large message is prefetched.
#[cfg(target_arch = "x86_64")]
const LOOKAHEAD: usize = 48;
/// The packed bytes for which each size's loop runs in turn. They stay in the first cache meanwhile, and each
/// loop still runs long enough to pay for its one mispredicted exit.
const TURN_BYTES: u32 = 4096;
/// The sizes are the powers of two up to 32 bytes.
const SIZES: usize = 6;

/// Where a fragment lies in user memory and in the packed stream.
#[derive(Clone, Copy)]
struct Place {
    user: i32,
    packed: u32,
}

/// Up to 64 bytes of user memory, of which `mask` are selected.
#[derive(Clone, Copy)]
struct Masked {
    mask: u64,
    place: Place,
}

/// The fragments of a table or a ragged table of plain bytes, whose span and size fit an `i32`.
pub(crate) struct Fragments {
    node: Node,
    masked: Vec<Masked>,
    by_size: [Vec<Place>; SIZES],
}

impl Fragments {
    /// With `joins`, a block shares the vector of the one before if it lies above that one's bytes. Otherwise
    /// vectors have 32 bytes: on Ice Lake a masked store of 64 that straddles two lines takes five cycles.
    pub fn masked(node: &Node, joins: bool) -> Self {
        let (mut masked, mut packed, width) = (Vec::<Masked>::new(), 0, if joins { 64 } else { 32 });
        for block in node.children() {
            let (mut user, end) = (block.offset, block.offset + block.trips as i64);
            while user < end {
                let has_room = |last: &Masked| {
                    (i64::from(64 - last.mask.leading_zeros())..64)
                        .contains(&(user - i64::from(last.place.user)))
                };
                if !masked.last().is_some_and(|last| joins && has_room(last)) {
                    memory::push(&mut masked, Masked { mask: 0, place: Place { user: user as i32, packed } });
                }
                let last = masked.last_mut().expect("there is one by now");
                let start = user - i64::from(last.place.user);
                let length = (end - user).min(width - start);
                last.mask |= u64::MAX >> (64 - length) << start;
                (user, packed) = (user + length, packed + length as u32);
            }
        }
        Self { node: node.clone(), masked, by_size: Default::default() }
    }

    /// The last fragment of a block may back up over the one before it.
    pub fn by_size(node: &Node) -> Self {
        let (mut by_size, mut packed) = (<[Vec<Place>; SIZES]>::default(), 0);
        for block in node.children() {
            let mut done = 0;
            while done < block.trips {
                let rest = block.trips - done;
                let size =
                    if done > 0 { rest.next_power_of_two() } else { 1 << rest.ilog2() }.min(1 << (SIZES - 1));
                let start = done.min(block.trips - size);
                let place =
                    Place { user: (block.offset + start as i64) as i32, packed: (packed + start) as u32 };
                memory::push(&mut by_size[size.ilog2() as usize], place);
                done = start + size;
            }
            packed += block.trips;
        }
        Self { node: node.clone(), masked: Vec::new(), by_size }
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        let places = self.by_size.iter().map(Vec::capacity).sum::<usize>();
        self.masked.capacity() * size_of::<Masked>() + places * size_of::<Place>()
    }

    /// The packed bytes of some blocks.
    #[inline(always)]
    fn packed(&self, first: usize, count: usize) -> Range<u32> {
        self.node.packed_offset(first as u64) as u32..self.node.packed_offset((first + count) as u64) as u32
    }
}

/// The operations that move plain bytes, as a const parameter.
const PACK: u8 = 0;
const UNPACK: u8 = 1;
const COPY: u8 = 2;

/// The two sides of a call, in which the packed side starts at byte number `start`.
#[derive(Clone, Copy)]
struct Ends<const WAY: u8>(usize, usize);

impl<const WAY: u8> Ends<WAY> {
    #[inline(always)]
    fn new(to: usize, from: usize, start: u32) -> Self {
        let back = |packed: usize, is_packed| packed.wrapping_sub(if is_packed { start as usize } else { 0 });
        Self(back(to, WAY == PACK), back(from, WAY == UNPACK))
    }

    #[inline(always)]
    fn at(self, Place { user, packed }: Place) -> (*mut u8, *const u8) {
        let at = |base: usize, is_packed| {
            base.wrapping_add(if is_packed { packed as usize } else { user as usize })
        };
        (
            ptr::with_exposed_provenance_mut(at(self.0, WAY == PACK)),
            ptr::with_exposed_provenance(at(self.1, WAY == UNPACK)),
        )
    }
}

macro_rules! address_for {
    ($operation:expr, $kernel:ident $(, $more:expr)*) => {
        match $operation {
            Operation::Pack => $kernel::<PACK $(, $more)*> as *const () as usize,
            Operation::Copy => $kernel::<COPY $(, $more)*> as *const () as usize,
            _ => $kernel::<UNPACK $(, $more)*> as *const () as usize,
        }
    };
}

/// The kernel for [`Fragments::by_size`], which changes the order of the moves.
pub(crate) fn by_size_kernel(operation: Operation) -> usize {
    address_for!(operation, run_by_size)
}

unsafe extern "C" fn run_by_size<const WAY: u8>(
    to: usize,
    from: usize,
    count: usize,
    first: usize,
    list: &Fragments,
) {
    let Range { start, end } = list.packed(first, count);
    let (ends, mut limit) = (Ends::<WAY>::new(to, from, start), start);
    let skipped =
        |places: &[Place]| if start == 0 { 0 } else { places.partition_point(|place| place.packed < start) };
    let mut rests = list.by_size.each_ref().map(|places| &places[skipped(places)..]);
    while limit < end {
        limit = end.min(limit + TURN_BYTES);
        macro_rules! turn {
            ($($power:literal)*) => {$(
                while let [place, later @ ..] = rests[$power] && place.packed < limit {
                    let (to, from) = ends.at(*place);
                    // SAFETY: the fragment lies within one of the blocks that the caller vouches for.
                    unsafe { to.copy_from_nonoverlapping(from, 1 << $power) };
                    rests[$power] = later;
                }
            )*};
        }
        turn!(5 4 3 2 1 0);
    }
}

/// The kernel for [`Fragments::masked`]. It needs AVX-512, and VBMI2 if fragments are joined.
#[cfg(target_arch = "x86_64")]
pub(crate) fn masked_kernel(operation: Operation, joins: bool, prefetches: bool) -> usize {
    #[target_feature(enable = "avx512f,avx512bw,avx512vl,bmi2,popcnt")]
    unsafe extern "C" fn apart<const WAY: u8, const PREFETCH: bool>(
        to: usize,
        from: usize,
        count: usize,
        first: usize,
        list: &Fragments,
    ) {
        // SAFETY: passed on from the caller.
        unsafe { run_masked::<WAY, false, PREFETCH>(to, from, count, first, list) }
    }
    #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi2,bmi2,popcnt")]
    unsafe extern "C" fn joined<const WAY: u8, const PREFETCH: bool>(
        to: usize,
        from: usize,
        count: usize,
        first: usize,
        list: &Fragments,
    ) {
        // SAFETY: passed on from the caller.
        unsafe { run_masked::<WAY, true, PREFETCH>(to, from, count, first, list) }
    }
    match (joins, prefetches) {
        (false, false) => address_for!(operation, apart, false),
        (false, true) => address_for!(operation, apart, true),
        (true, false) => address_for!(operation, joined, false),
        (true, true) => address_for!(operation, joined, true),
    }
}

/// Only a dump asks for it here.
#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn masked_kernel(_: Operation, _: bool, _: bool) -> usize {
    0
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn run_masked<const WAY: u8, const JOINED: bool, const PREFETCH: bool>(
    to: usize,
    from: usize,
    count: usize,
    first: usize,
    list: &Fragments,
) {
    use std::arch::x86_64::*;

    let (mut fragments, mut ends) = (&list.masked[..], Ends::<WAY>::new(to, from, 0));
    macro_rules! make {
        ($fragment:expr) => { 'made: {
            let Masked { mask, place } = $fragment;
            let (to, from) = ends.at(place);
            // SAFETY: the masks name only bytes of the caller's blocks, on both sides.
            unsafe {
                if !JOINED {
                    _mm256_mask_storeu_epi8(to.cast(), mask as u32, _mm256_maskz_loadu_epi8(mask as u32, from.cast()));
                    break 'made;
                }
                let dense = _bzhi_u64(u64::MAX, mask.count_ones());
                let bytes = _mm512_maskz_loadu_epi8(if WAY == UNPACK { dense } else { mask }, from.cast());
                // These merge into their input: on Zen the zeroing forms wait for the register's last value.
                let bytes = match WAY {
                    PACK => _mm512_mask_compress_epi8(bytes, mask, bytes),
                    UNPACK => _mm512_mask_expand_epi8(bytes, mask, bytes),
                    _ => bytes,
                };
                _mm512_mask_storeu_epi8(to.cast(), if WAY == PACK { dense } else { mask }, bytes);
            }
        }};
    }
    let (mut skipped, mut last) = (0, None);
    if count as u64 != list.node.trips() {
        let Range { start, end } = list.packed(first, count);
        // A joined fragment may reach outside the range, so those at its ends are trimmed.
        let trimmed = |Masked { mask, place }: Masked| {
            let below = |byte: u32| u64::MAX.unbounded_shr(64 - byte.saturating_sub(place.packed).min(64));
            // SAFETY: the caller's processor has BMI2.
            let mask = unsafe { _pdep_u64(below(end) & !below(start), mask) };
            Masked { mask, place: Place { packed: place.packed.max(start), ..place } }
        };
        skipped = fragments.partition_point(|one| one.place.packed <= start);
        fragments = &fragments[skipped - 1..];
        // The end is near, so the search for it need not jump about in the whole list.
        let bound = (5..)
            .map(|power| 1 << power)
            .find(|&bound| fragments.get(bound).is_none_or(|one: &Masked| one.place.packed >= end));
        fragments = &fragments[..fragments.len().min(bound.unwrap_or(usize::MAX))];
        fragments = &fragments[..fragments.partition_point(|one| one.place.packed < end)];
        ends = Ends::new(to, from, start);
        make!(trimmed(fragments[0]));
        let Some((end, middle)) = fragments[1..].split_last() else { return };
        (fragments, last) = (middle, Some(trimmed(*end)));
    }
    // It looks past the end of a range, where the next one is likely to start.
    let ahead = list.masked.get(skipped + LOOKAHEAD..).filter(|_| PREFETCH).unwrap_or_default();
    let (early, late) = fragments.split_at(fragments.len().min(ahead.len()));
    for (fragment, ahead) in early.iter().zip(ahead) {
        let (to, from) = ends.at(ahead.place);
        // SAFETY: a prefetch cannot fault.
        unsafe { (_mm_prefetch::<_MM_HINT_T0>(to.cast()), _mm_prefetch::<_MM_HINT_T0>(from.cast())) };
        make!(*fragment);
    }
    for fragment in late {
        make!(*fragment);
    }
    if let Some(last) = last {
        make!(last);
    }
}
