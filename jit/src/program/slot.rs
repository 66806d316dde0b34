//! A job, and its code once it has been compiled.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Fallback;
use crate::compile::Code;
use crate::guest::holding_off_fork;
use crate::plan::{Job, Message};

/// Roughly what a node, and each trip that it lists, take in memory.
const NODE_BYTES: u64 = 512;
const LISTED_TRIP_BYTES: u64 = 24;

/// Compiled code saves about this much on each call, and half a nanosecond on each run.
const SAVED_NANOSECONDS_PER_CALL: u64 = 10;

/// About how long it takes to compile some routines of a layout whose lists have so many entries in all.
/// Whoever waits until compiling pays weighs this against what it would save.
pub const fn compiling_nanoseconds(routines: u64, entries: u64) -> u64 {
    80_000 * routines + 10 * entries
}

pub(super) struct Slot {
    pub job: Job,
    pub message: Message,
    /// Threads wait here for the one that compiles, so it is filled while `fork` is held off.
    outcome: OnceLock<Result<Code, Fallback>>,
    nodes: u64,
    listed_trips: u64,
    /// What compiled code would have saved so far, in nanoseconds.
    forgone: AtomicU64,
}

impl Slot {
    pub fn new(job: Job) -> Self {
        let nodes = job.item.reachable();
        let (nodes, listed_trips) = (nodes.len() as u64, nodes.iter().map(|node| node.listed_trips()).sum());
        Self {
            message: Message::new(&job),
            job,
            outcome: OnceLock::new(),
            nodes,
            listed_trips,
            forgone: AtomicU64::new(0),
        }
    }

    /// `None` until compiling has been tried.
    #[inline]
    pub fn outcome(&self) -> Option<&Result<Code, Fallback>> {
        self.outcome.get()
    }

    #[inline]
    pub fn code(&self) -> Option<&Code> {
        self.outcome()?.as_ref().ok()
    }

    /// Stores what `compile` gives, unless another thread has got there first. Returns whether it was this one.
    pub fn fill(&self, compile: impl FnOnce() -> Result<Code, Fallback>) -> bool {
        let mut is_first = false;
        let first_try = || {
            is_first = true;
            compile()
        };
        holding_off_fork(|| self.outcome.get_or_init(first_try));
        is_first
    }

    /// The memory that it keeps alive.
    pub fn bytes(&self) -> u64 {
        NODE_BYTES * (self.nodes + 1)
            + LISTED_TRIP_BYTES * self.listed_trips
            + self.code().map_or(0, |code| code.bytes as u64)
    }

    /// Notes a call on `bytes` packed bytes that had no code, and says whether compiling would have paid by now.
    pub fn has_earned_compiling(&self, bytes: u64) -> bool {
        let item = self.job.item.summary();
        let saving = SAVED_NANOSECONDS_PER_CALL + bytes / (item.size / item.runs) / 2;
        let cost = compiling_nanoseconds(1, self.listed_trips);
        self.forgone.fetch_add(saving, Ordering::Relaxed).saturating_add(saving) >= cost
    }
}
