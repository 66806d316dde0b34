//! Transposes a matrix in square tiles, each in registers.

use super::vector::{Vector, fence, prefetch};
use super::{CACHE_LINE, Kernel, for_level};
use crate::cpu::CpuLevel;

/// The most vectors that one tile holds.
const TALLEST_TILE: usize = 16;

/// How many lines of the source are transposed together: the best of 16 to 1024 on Zen 5, and of 128
/// to 1024 bytes of the destination where they collide or the stores are streamed.
const BAND_LINES: usize = 256;
const NARROW_BAND_BYTES: usize = 256;

/// A matrix of up to this many bytes is over before aligning its tiles has paid.
const LARGEST_UNBANDED: usize = 8 << 10;

/// A matrix in user memory whose columns are packed one after another. The kernel's `count` is the
/// number of columns.
pub(crate) struct Matrix {
    pub rows: usize,
    /// From one row to the next in user memory, and from one column to the next when packed.
    pub stride: isize,
    pub packed_stride: isize,
    /// Whether the columns are taken from right to left.
    pub is_mirrored: bool,
    pub is_packing: bool,
    /// From how many columns on the result is written past the caches.
    pub streamed_from: usize,
}

/// The kernel for elements of `size` bytes, if there is one.
pub(crate) fn kernel(size: u64, level: CpuLevel) -> Option<usize> {
    // Narrower vectors for the smallest elements keep a tile within the registers.
    Some(match size {
        1 => for_level::<Transpose<1>>(CpuLevel::Baseline),
        2 => for_level::<Transpose<2>>(level.min(CpuLevel::Avx2)),
        4 => for_level::<Transpose<4>>(level),
        8 => for_level::<Transpose<8>>(level),
        16 => for_level::<Transpose<16>>(level),
        _ => return None,
    })
}

struct Transpose<const SIZE: usize>;

/// One side: where it starts, the distance between its lines, and how many elements each has.
#[derive(Clone, Copy)]
struct Side {
    start: *mut u8,
    stride: isize,
    length: usize,
}

impl Side {
    #[inline(always)]
    fn at<const SIZE: usize>(self, line: usize, element: usize) -> *mut u8 {
        self.start.wrapping_offset(line as isize * self.stride + (element * SIZE) as isize)
    }

    /// By how many elements to hold the tiles back so that they are aligned. On Zen 5 that halves
    /// the time, which pays for the extra tile once a line has four.
    #[inline(always)]
    fn lag<V: Vector, const SIZE: usize>(self) -> usize {
        let can_align = self.stride % V::BYTES as isize == 0 && self.length * SIZE >= 4 * V::BYTES;
        if can_align { self.start.addr() % V::BYTES / SIZE } else { 0 }
    }
}

/// Tiles that cover `first..end`. All but the first are held back by `lag`, and the last one overlaps
/// its neighbour instead of being smaller.
#[derive(Clone, Copy)]
struct Tiles {
    first: usize,
    lag: usize,
    end: usize,
}

impl Tiles {
    #[inline(always)]
    fn all(end: usize) -> Self {
        Self { first: 0, lag: 0, end }
    }
}

/// A macro, because a closure would not be compiled for the kernel's vectors.
macro_rules! for_each_tile {
    ($start:ident in $tiles:expr, $side:expr, $body:block) => {
        let (mut $start, mut next, last) = ($tiles.first, $tiles.first + $side - $tiles.lag, $tiles.end - $side);
        loop {
            $body
            if $start == last {
                break;
            }
            ($start, next) = (next.min(last), next + $side);
        }
    };
}

impl<const SIZE: usize> Kernel for Transpose<SIZE> {
    type Parameters = Matrix;

    #[inline(always)]
    unsafe fn run<V: Vector>(
        to: *mut u8,
        from: *const u8,
        count: usize,
        matrix: &Matrix,
        _: usize,
        _: usize,
    ) {
        let (user, packed) = if matrix.is_packing { (from.cast_mut(), to) } else { (to, from.cast_mut()) };
        let mut user = Side { start: user, stride: matrix.stride, length: count };
        let mut packed = Side { start: packed, stride: matrix.packed_stride, length: matrix.rows };
        if matrix.is_mirrored {
            user.start = user.start.wrapping_sub((count - 1) * SIZE);
            packed = Side { start: packed.at::<SIZE>(count - 1, 0), stride: -packed.stride, ..packed };
        }
        let (to, from) = if matrix.is_packing { (packed, user) } else { (user, packed) };
        let (shortest, stream) = (count.min(matrix.rows) * SIZE, count >= matrix.streamed_from);
        // SAFETY: the sides are the caller's, and each vector is used only if a tile of it fits.
        unsafe {
            if shortest >= V::BYTES && count * matrix.rows * SIZE > LARGEST_UNBANDED {
                Self::bands::<V>(to, from, stream);
            } else if shortest >= V::BYTES {
                Self::band::<V, false>(to, from, Tiles::all(to.length), Tiles::all(from.length));
            } else if shortest >= V::Half::BYTES {
                Self::bands::<V::Half>(to, from, false);
            } else if shortest >= 16 {
                Self::bands::<<V::Half as Vector>::Half>(to, from, false);
            } else {
                for (column, row) in
                    (0..count).flat_map(|column| (0..matrix.rows).map(move |row| (column, row)))
                {
                    let (user, packed) = (user.at::<SIZE>(row, column), packed.at::<SIZE>(column, row));
                    let (to, from) = if matrix.is_packing { (packed, user) } else { (user, packed) };
                    to.copy_from_nonoverlapping(from, SIZE);
                }
            }
        }
    }
}

impl<const SIZE: usize> Transpose<SIZE> {
    #[inline(always)]
    unsafe fn bands<V: Vector>(to: Side, from: Side, stream: bool) {
        let side = V::BYTES / SIZE;
        let (to_lag, lines) =
            (to.lag::<V, SIZE>(), Tiles { lag: from.lag::<V, SIZE>(), ..Tiles::all(from.length) });
        // Streaming needs whole cache lines, and few enough of them open at once.
        let stream = stream && to.stride % CACHE_LINE as isize == 0 && (V::BYTES == CACHE_LINE || side <= 8);
        // Lines 4 KiB apart fall into one set of the L1 cache, so few of them can be open at once.
        let height = if stream || from.stride % 4096 == 0 { NARROW_BAND_BYTES / SIZE } else { BAND_LINES };
        let mut start = 0;
        while start < to.length + to_lag {
            let end = (start + height - to_lag).min(to.length);
            let first = start.saturating_sub(to_lag).min(end - side);
            let elements = Tiles { first, lag: if start == 0 { to_lag } else { 0 }, end };
            // SAFETY: the band lies within the matrix, and is at least one tile high.
            unsafe {
                match stream {
                    true => Self::band::<V, true>(to, from, elements, lines),
                    false => Self::band::<V, false>(to, from, elements, lines),
                }
            }
            start += height;
        }
        if stream {
            fence();
        }
    }

    /// Goes along each of the destination's `lines`, over some of its `elements`.
    #[inline(always)]
    unsafe fn band<V: Vector, const STREAM: bool>(to: Side, from: Side, elements: Tiles, lines: Tiles) {
        let side = V::BYTES / SIZE;
        // Streamed bytes must not be written again before the fence, and the tiles at the edges overlap.
        let is_under_last = |start: usize, end: usize| start + side < end && end < start + 2 * side;
        for_each_tile!(line in lines, side, {
            let is_final = (line > 0 || lines.lag == 0) && !is_under_last(line, lines.end);
            for_each_tile!(element in elements, side, {
                let (target, source) = (to.at::<SIZE>(line, element), from.at::<SIZE>(element, line));
                // SAFETY: the tile lies within the matrix, and is streamed only if it is aligned.
                unsafe {
                    if STREAM && is_final && !is_under_last(element, to.length) && target.addr().is_multiple_of(V::BYTES) {
                        Self::tile::<V, true>(target, to.stride, source, from.stride);
                    } else {
                        Self::tile::<V, false>(target, to.stride, source, from.stride);
                    }
                }
            });
        });
    }

    #[inline(always)]
    unsafe fn tile<V: Vector, const STREAM: bool>(
        to: *mut u8,
        to_stride: isize,
        from: *const u8,
        from_stride: isize,
    ) {
        let (per_lane, lanes) = (16 / SIZE, V::BYTES / 16);
        // SAFETY: the caller vouches for a square of `lanes * per_lane` elements on both sides.
        unsafe {
            let mut rows = [V::zero(); TALLEST_TILE];
            for (i, row) in rows.iter_mut().enumerate().take(lanes * per_lane) {
                let source = from.wrapping_offset(i as isize * from_stride);
                *row = V::load(source);
                if STREAM {
                    prefetch(source.wrapping_add(4 * CACHE_LINE));
                }
            }
            // Each round of zips rotates the bits of (row, column) by one, within each lane's square.
            macro_rules! round {
                ($($needed:literal),*) => {$(
                    if per_lane >= $needed {
                        let before = rows;
                        for pair in 0..lanes * per_lane / 2 {
                            let first = pair / (per_lane / 2) * per_lane + pair % (per_lane / 2);
                            [rows[2 * pair], rows[2 * pair + 1]] = before[first].zip::<SIZE>(before[first + per_lane / 2]);
                        }
                    }
                )*};
            }
            round!(2, 4, 8, 16);
            for column in 0..per_lane {
                let mut square = [V::zero(); 4];
                for (lane, row) in square.iter_mut().enumerate().take(lanes) {
                    *row = rows[lane * per_lane + column];
                }
                for (lane, line) in V::transpose_lanes(square).into_iter().enumerate().take(lanes) {
                    let target = to.wrapping_offset((lane * per_lane + column) as isize * to_stride);
                    if STREAM { line.stream(target) } else { line.store(target) }
                }
            }
        }
    }
}
