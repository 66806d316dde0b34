//! What the layer has learnt about a layout. It outlives the handles, since programs rebuild their types.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, OnceLock};

use packjit::{Datatype, Packer};
use packjit_mpi_host::Host;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::reason::Reason;
use crate::settings::SETTINGS;
use crate::trial::Trials;

/// The cache's bound, and what a layout and each argument of its constructors take with their code and
/// tables.
const CACHE_BYTES: u64 = 64 << 20;
const LAYOUT_BYTES: u64 = 8192;
const ARGUMENT_BYTES: u64 = 24;

/// What compiling costs, and roughly what the hosts take to pack, in nanoseconds.
const COMPILE_NS: u64 = 300_000;
const COMPILE_ARGUMENT_NS: u64 = 5;
const HOST_CALL_NS: u64 = 50;
const HOST_BLOCK_NS: u64 = 2;
/// MPICH takes 10 to 300 for each block of a message that it sends in pieces.
const MPICH_BLOCK_NS: u64 = 10;
const HOST_BYTES_PER_NS: u64 = 16;

/// However long they take, fewer calls may be all of one step, and the next step may have another layout.
const MIN_CALLS: u64 = 4;

static LAYOUTS: LazyLock<Cache<Datatype, Arc<Layout>, Footprint>> =
    LazyLock::new(|| Cache::with_weighter(32, CACHE_BYTES, Footprint));

#[derive(Clone)]
struct Footprint;

impl Weighter<Datatype, Arc<Layout>> for Footprint {
    fn weight(&self, _: &Datatype, layout: &Arc<Layout>) -> u64 {
        LAYOUT_BYTES + ARGUMENT_BYTES * layout.arguments
    }
}

/// What compiled code is wanted for.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Pack,
    Message,
    /// Whether or not the layout has earned it by use.
    Now,
}

pub struct Layout {
    pub datatype: Datatype,
    /// The type's own, kept at hand for the smallest packs.
    pub size: usize,
    pub true_lb: i64,
    /// The largest count whose data is one run of bytes, and so left to the host.
    contiguous_up_to: usize,
    blocks: u64,
    message_block_ns: u64,
    arguments: u64,
    /// The calls that the host has had with this layout so far, and their time.
    host_calls: AtomicU64,
    host_ns: AtomicU64,
    packer: OnceLock<Option<Packer>>,
    pub trials: Trials,
}

impl Layout {
    /// `arguments` is the length of the type's description.
    pub fn of(host: &Host, datatype: Datatype, arguments: usize) -> Result<Arc<Layout>, Reason> {
        LAYOUTS.get_or_insert_with(&datatype, || {
            let blocks = datatype.block_count() as u64;
            let contiguous_up_to = match blocks {
                0 => usize::MAX,
                // Forcing is for tests, which should reach all the staging that they can.
                _ if SETTINGS.force => 0,
                1 if datatype.extent() == datatype.size() as i64 => usize::MAX,
                _ => usize::from(blocks == 1),
            };
            if let Some(quirk) = host.quirk(&datatype).filter(|_| contiguous_up_to < usize::MAX) {
                return Err(Reason::Quirk(quirk));
            }

            Ok(Arc::new(Layout {
                datatype: datatype.clone(),
                size: datatype.size(),
                true_lb: datatype.true_lb(),
                contiguous_up_to,
                blocks,
                message_block_ns: if host.is_open_mpi() { HOST_BLOCK_NS } else { MPICH_BLOCK_NS },
                arguments: arguments as u64,
                host_calls: AtomicU64::new(0),
                host_ns: AtomicU64::new(0),
                packer: OnceLock::new(),
                trials: Trials::default(),
            }))
        })
    }

    #[inline]
    pub fn is_contiguous(&self, count: usize) -> bool {
        count <= self.contiguous_up_to
    }

    /// Whether the data is in runs shorter than a cache line, and at most an eighth of the memory that it
    /// spans.
    pub fn is_sparse(&self, count: usize) -> bool {
        let span = self.datatype.span(count).map_or(0, |span| span.end - span.start);
        self.mean_run() < 64 && span as usize / 8 >= self.size * count
    }

    /// Whether the blocks come mostly from tables, and not from loops.
    pub fn is_irregular(&self) -> bool {
        self.arguments > self.blocks / 8
    }

    pub fn mean_run(&self) -> usize {
        self.datatype.size() / self.blocks.max(1) as usize
    }

    /// The addresses that `count` elements at `base` span, unless they overflow.
    pub fn addresses(&self, base: *const c_void, count: usize) -> Option<Range<i64>> {
        let (span, base) = (self.datatype.span(count).ok()?, base as i64);
        Some(base.checked_add(span.start)?..base.checked_add(span.end)?)
    }

    /// The compiled code, once the host has spent as long on this layout as compiling takes.
    #[inline]
    pub fn packer(&self, count: usize, need: Need) -> Result<&Packer, Reason> {
        let packer = self.packer.get().or_else(|| self.compile(count, need));
        packer.ok_or(Reason::Cold)?.as_ref().ok_or(Reason::NoCompiler)
    }

    #[cold]
    fn compile(&self, count: usize, need: Need) -> Option<&Option<Packer>> {
        let block_ns = if need == Need::Message { self.message_block_ns } else { HOST_BLOCK_NS };
        let element_ns =
            self.blocks.saturating_mul(block_ns).saturating_add(self.size as u64 / HOST_BYTES_PER_NS);
        let call_ns = element_ns.saturating_mul(count as u64).min(u32::MAX.into()) + HOST_CALL_NS;
        let spent = self.host_ns.fetch_add(call_ns, Relaxed) + call_ns;
        let calls = self.host_calls.fetch_add(1, Relaxed) + 1;
        let has_paid = calls >= MIN_CALLS && spent >= COMPILE_NS + COMPILE_ARGUMENT_NS * self.arguments;
        let commit = || self.datatype.commit().ok().filter(|packer| packer.engine().is_compiled());
        (has_paid || need == Need::Now).then(|| self.packer.get_or_init(commit))
    }
}
