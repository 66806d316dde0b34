//! A layout, and its way from the host's code to ours.
//!
//! Compiling and comparing take up to milliseconds. They are done once the host has spent about as long on
//! the layout, so a program that stops using it just then has lost no more than it had already spent.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use packjit::{Contents, Datatype, Destination, Packer, Source};
use packjit_jit::compiling_nanoseconds;
use packjit_jit::guest::{Memo, on_own_stack};
use packjit_mpi_host::{Comparison, Handle, signature};

use super::dense::{Dense, DenseTypes};
use super::owned::Owned;
use super::verify::verify;
use crate::device;
use crate::layer::{Buffer, Direction, Layer, by_host_alone};
use crate::reason::Reason;
use crate::report::{Row, abridge};

/// Whole messages of one item and of many, and ranges in each direction.
const ROUTINES: u64 = 4;
/// Roughly what comparing takes, and what the hosts take to pack, in nanoseconds.
const COMPARISON_PASSES: u64 = 2;
const COMPARISON_PAGE_NS: u64 = 300;
/// Where each block has a page to itself, any code waits on memory, so the comparison takes far longer to pay.
const LONE_PAGE_NS: u64 = 3000;
const HOST_CALL_NS: u64 = 100;
const OPEN_MPI_BLOCK_NS: u64 = 4;
/// MPICH takes 1 for a block of a small message, and up to 300 for a block of one that it sends in pieces.
const MPICH_BLOCK_NS: u64 = 12;
const HOST_BYTES_PER_NS: u64 = 8;

/// No data lies in the first page. A buffer that starts there is an error for the host to raise.
const FIRST_ADDRESS: i64 = 4096;

/// What the host takes to pack so many bytes, however they lie.
pub fn least_host_time(bytes: u64) -> u64 {
    HOST_CALL_NS + bytes / HOST_BYTES_PER_NS
}

/// Whether a single loop places all the blocks. MPICH is slowest at cutting such a type into pieces.
fn is_one_loop(datatype: &Datatype) -> bool {
    match datatype.contents() {
        Contents::Dup { child }
        | Contents::Resized { child, .. }
        | Contents::Contiguous { count: 1, child } => is_one_loop(child),
        Contents::Vector { child, .. } | Contents::Hvector { child, .. } => child.block_count() == 1,
        Contents::Subarray { sizes, .. } => sizes.len() <= 2,
        _ => false,
    }
}

pub struct Layout {
    /// No other layout has had it.
    pub(super) number: u64,
    pub is_predefined: bool,
    /// Whether a peer with the same type may fail on a long message that comes contiguous.
    pub needs_own_sender: bool,
    pub row: Option<&'static Row>,
    pub size: usize,
    /// The type as the host has it, or why the host keeps it for good.
    datatype: Result<Datatype, Reason>,
    true_lb: i64,
    blocks: u64,
    mean_run: usize,
    is_one_loop: bool,
    /// The largest count whose data is one run of bytes.
    contiguous_up_to: usize,
    words: u64,
    host_time: AtomicU64,
    is_compiling: AtomicBool,
    /// For one item and for several, since a host can be right about the first and wrong about the second.
    approved: [Memo<Result<Approved, Reason>>; 2],
    /// Whether its latest use gained enough to pay for recognising a new handle.
    is_worth_recognising: AtomicBool,
    dense: Memo<Option<Dense>>,
}

/// Code that has been compared with the host's.
struct Approved {
    packer: Packer,
    /// How much sooner than the host it packs or unpacks an item, if that was short enough to time.
    saves_picoseconds: Option<u64>,
}

/// A buffer that our code is to move.
#[derive(Clone, Copy)]
pub struct Taken<'a> {
    pub packer: &'a Packer,
    pub base: *mut c_void,
    pub count: usize,
    pub bytes: usize,
}

impl Layout {
    /// `words` is the length of its spelling, and `host_time` its credit so far. This needs a large stack.
    pub(super) fn new(
        layer: &Layer,
        read: Result<Datatype, Reason>,
        size: usize,
        name: String,
        words: u64,
        host_time: u64,
        is_predefined: bool,
    ) -> Layout {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let notation = || read.as_ref().map_or_else(|_| "an unreadable type".into(), abridge);
        let row = layer.settings.report.then(|| Row::of(name, notation(), size));
        let (blocks, true_lb) =
            read.as_ref().map_or((1, 0), |it| (it.block_count().max(1) as u64, it.true_lb()));
        let contiguous_up_to = match &read {
            // Forcing is for tests, which should reach all the code that they can.
            Ok(_) if layer.settings.force => 0,
            Ok(datatype) if datatype.is_contiguous() => usize::MAX,
            Ok(_) => usize::from(blocks == 1),
            Err(_) => 0,
        };
        let may_crash = |datatype| layer.open_mpi.is_none() && signature::has_empty_member(datatype);
        Layout {
            number: MADE.fetch_add(1, Relaxed),
            is_predefined,
            is_one_loop: read.as_ref().is_ok_and(is_one_loop),
            needs_own_sender: layer.is_mpich && read.as_ref().is_ok_and(signature::has_offset_block),
            row,
            size,
            datatype: if read.as_ref().is_ok_and(may_crash) { Err(Reason::EmptyMember) } else { read },
            true_lb,
            blocks,
            mean_run: size / blocks as usize,
            contiguous_up_to,
            words,
            host_time: host_time.into(),
            is_compiling: false.into(),
            approved: Default::default(),
            is_worth_recognising: true.into(),
            dense: Memo::new(),
        }
    }

    /// Whether any call with it might yet be accelerated.
    pub(super) fn has_hope(&self) -> bool {
        let is_refused = self.datatype.is_err() || self.approved[0].get().is_some_and(Result::is_err);
        !is_refused && self.contiguous_up_to < usize::MAX && self.is_worth_recognising.load(Relaxed)
    }

    #[inline]
    pub fn set_worth_recognising(&self, is_worth: bool) {
        // Threads share the layout's cache line for as long as nobody writes to it.
        if self.is_worth_recognising.load(Relaxed) != is_worth {
            self.is_worth_recognising.store(is_worth, Relaxed);
        }
    }

    /// The nanoseconds that our code saves on `count` items in the cache, if that has been timed.
    #[inline]
    pub fn saving(&self, count: usize) -> Option<u64> {
        let approved = self.approved(count).or(self.approved(2)).ok()?;
        Some(approved.saves_picoseconds?.saturating_mul(count as u64) / 1000)
    }

    #[inline]
    fn approved(&self, count: usize) -> Result<&Approved, Reason> {
        self.approved[usize::from(count > 1)].get().ok_or(Reason::Cold)?.as_ref().map_err(|&reason| reason)
    }

    pub fn extent(&self) -> Result<i64, Reason> {
        self.datatype.as_ref().map(Datatype::extent).map_err(|&reason| reason)
    }

    /// The packed size of `count` items. It saturates.
    #[inline]
    pub fn bytes(&self, count: i64) -> usize {
        self.size.saturating_mul(count as usize)
    }

    /// The mean length of its runs of bytes.
    pub fn mean_run(&self) -> usize {
        self.mean_run
    }

    /// Whether nested loops place its data, in short runs so far apart that any code waits on memory.
    pub fn is_sparse_nest(&self, count: usize) -> bool {
        let span = self.datatype.as_ref().ok().and_then(|datatype| datatype.span(count).ok()).unwrap_or(0..0);
        let is_sparse = span.end.abs_diff(span.start) / 8 >= self.bytes(count as i64) as u64;
        is_sparse && self.mean_run() < 64 && self.words < self.blocks / 16 && !self.is_one_loop
    }

    /// Whether `count` items need packing at all, and this is a layout that we could pack.
    #[inline]
    pub fn is_scattered(&self, count: i64) -> Result<(), Reason> {
        match self.datatype {
            Err(reason) => Err(reason),
            Ok(_) if count as usize <= self.contiguous_up_to => Err(Reason::Contiguous),
            Ok(_) => Ok(()),
        }
    }

    /// The code that has been approved for `count` items.
    #[inline]
    pub fn packer(&self, count: usize) -> Result<&Packer, Reason> {
        Ok(&self.approved(count)?.packer)
    }

    /// Takes a buffer of this layout over from the host, if our code is ready and may touch the memory.
    /// Each refusal brings the code nearer.
    ///
    /// # Safety
    /// The program has passed `buffer` to the call that is running. Its count is positive.
    #[inline(always)]
    pub unsafe fn take(
        &self,
        layer: &Layer,
        buffer: Buffer,
        direction: Direction,
    ) -> Result<Taken<'_>, Reason> {
        let (count, bytes) = (buffer.count as usize, self.bytes(buffer.count));
        let packer = match self.packer(count) {
            // SAFETY: passed on to the caller.
            Err(Reason::Cold) if unsafe { self.compile_if_due(layer, buffer.datatype, count) } => {
                self.packer(count)
            }
            known => known,
        }?;
        let lowest = (buffer.base as i64).wrapping_add(self.true_lb);
        if (0..FIRST_ADDRESS).contains(&lowest) || bytes > isize::MAX as usize {
            return Err(Reason::Arguments);
        }
        if !device::is_host_memory(lowest as usize, if layer.settings.force { usize::MAX } else { bytes }) {
            return Err(Reason::Device);
        }
        if layer.settings.verify && direction == Direction::Send {
            // SAFETY: the program is sending this data.
            unsafe { verify(layer.host, buffer, packer) };
        }
        Ok(Taken { packer, base: buffer.base, count, bytes })
    }

    /// Counts a use, and says whether the layout's fate for this count is now known.
    #[cold]
    unsafe fn compile_if_due(&self, layer: &Layer, handle: Handle, count: usize) -> bool {
        let ready = &self.approved[usize::from(count > 1)];
        let datatype = match &self.datatype {
            Ok(datatype) => datatype,
            &Err(reason) => return ready.get_or_init(|| Err(reason)).is_err(),
        };
        let block_ns = if layer.open_mpi.is_some() { OPEN_MPI_BLOCK_NS } else { MPICH_BLOCK_NS };
        let time = |count: usize| {
            let blocks = self.blocks.saturating_mul(count as u64).saturating_mul(block_ns);
            blocks.saturating_add(least_host_time(self.bytes(count as i64) as u64)).min(u32::MAX.into())
        };
        let comparison = Comparison::new(datatype, count);
        let pages = comparison.pages().min(u32::MAX as usize) as u64;
        let price = compiling_nanoseconds(ROUTINES, self.words)
            + COMPARISON_PASSES * time(comparison.count)
            + pages
                * if 2 * pages >= self.blocks * comparison.count as u64 {
                    LONE_PAGE_NS
                } else {
                    COMPARISON_PAGE_NS
                };
        let spent = self.host_time.fetch_add(time(count), Relaxed) + time(count);
        // Other threads go on with the host meanwhile.
        if spent < price && !layer.settings.force
            || !layer.host.is_running()
            || self.is_compiling.swap(true, Acquire)
        {
            return false;
        }
        let compile = || {
            let packer = Some(datatype.commit()?).filter(|packer| packer.engine().is_compiled());
            let packer = packer.ok_or(Reason::NoCompiler)?;
            // SAFETY: the caller vouches for the handle.
            let saves_picoseconds = by_host_alone(|| unsafe { comparison.run(layer.host, handle, &packer) })?;
            Ok(Approved { packer, saves_picoseconds })
        };
        let guarded = || catch_unwind(AssertUnwindSafe(|| on_own_stack(compile)?));
        ready.get_or_init(|| guarded().unwrap_or(Err(Reason::NoCompiler)));
        self.is_compiling.store(false, Release);
        true
    }

    /// The units in which its packed bytes can be given to the host.
    #[inline]
    pub fn dense(&self, layer: &'static Layer) -> Result<Dense, Reason> {
        let make =
            |types: &mut DenseTypes| on_own_stack(|| types.of_layout(self.datatype.as_ref().ok()?)).ok();
        let make = || Owned::get(layer).and_then(|owned| owned.with_dense_types(make)?).ok_or(());
        self.dense.get_or_try_init(make).ok().copied().flatten().ok_or(Reason::NoDenseType)
    }
}

impl Taken<'_> {
    /// Packs the bytes from `offset` on.
    ///
    /// # Safety
    /// The program's buffer is still valid, and `packed` is no part of it.
    #[inline(always)]
    pub unsafe fn pack(self, offset: usize, packed: &mut [u8]) -> packjit::Result<()> {
        // SAFETY: passed on to the caller.
        self.packer.pack_range(unsafe { Source::from_raw(self.base) }, self.count, offset, packed)
    }

    /// Unpacks the bytes from `offset` on.
    ///
    /// # Safety
    /// As for [`pack`](Self::pack).
    #[inline(always)]
    pub unsafe fn unpack(self, offset: usize, packed: &[u8]) -> packjit::Result<()> {
        // SAFETY: passed on to the caller.
        self.packer.unpack_range(packed, offset, unsafe { Destination::from_raw(self.base) }, self.count)
    }
}
