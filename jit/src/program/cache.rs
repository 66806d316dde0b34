//! Code by layout, so that a layout is compiled once however often and however it is written.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use quick_cache::Weighter;
use quick_cache::unsync::Cache;

use super::Fallback;
use crate::compile::{Code, compile};
use crate::cpu::{Architecture, Cpu, CpuLevel};
use crate::description::Node;
use crate::plan::{Items, Plan, Routine};

/// What the cache may keep alive beyond what programs still use.
const CAPACITY_BYTES: u64 = 64 << 20;
/// Roughly what a node, and each trip that it lists, take in memory.
const NODE_BYTES: u64 = 512;
const LISTED_TRIP_BYTES: u64 = 24;

/// Compiling takes about this long, and this much more for each listed trip...
const COMPILE_NANOSECONDS: u64 = 150_000;
const COMPILE_NANOSECONDS_PER_TRIP: u64 = 10;
/// ...and saves about this much on each call, and half a nanosecond on each run.
const SAVED_NANOSECONDS_PER_CALL: u64 = 10;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub item: Node,
    pub extent: i64,
    pub routine: Routine,
    pub level: CpuLevel,
}

/// One routine of one layout, compiled or not yet.
pub(super) struct Slot {
    key: Key,
    pub items: Items,
    code: OnceLock<Result<Code, Fallback>>,
    listed_trips: u64,
    description_bytes: u64,
    /// What compiled code would have saved so far, in nanoseconds.
    forgone: AtomicU64,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, (Arc<Slot>, u64)> for ByBytes {
    fn weight(&self, _: &Key, (_, bytes): &(Arc<Slot>, u64)) -> u64 {
        *bytes
    }
}

type Slots = Cache<Key, (Arc<Slot>, u64), ByBytes>;

fn lock() -> MutexGuard<'static, Slots> {
    static CACHE: LazyLock<Mutex<Slots>> = LazyLock::new(|| {
        Mutex::new(Cache::with_weighter(CAPACITY_BYTES as usize >> 13, CAPACITY_BYTES, ByBytes))
    });
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Slot {
    /// A slot that the cache does not know.
    pub fn private(key: Key) -> Arc<Self> {
        let nodes = key.item.reachable();
        let listed_trips = nodes.iter().map(|node| node.listed_trips()).sum();
        let description_bytes = NODE_BYTES * (nodes.len() as u64 + 1) + LISTED_TRIP_BYTES * listed_trips;
        let items = Items::new(&key.item, key.extent);
        Arc::new(Self {
            key,
            items,
            code: OnceLock::new(),
            listed_trips,
            description_bytes,
            forgone: AtomicU64::new(0),
        })
    }

    pub fn shared(key: Key) -> Arc<Self> {
        if let Some((slot, _)) = lock().get(&key) {
            return slot.clone();
        }
        let slot = Self::private(key.clone());
        let Ok(kept) = lock()
            .get_or_insert_with(&key, || {
                Ok::<_, std::convert::Infallible>((slot.clone(), slot.description_bytes))
            })
            .map(|kept| kept.map(|(slot, _)| slot.clone()));
        kept.unwrap_or(slot)
    }

    #[inline]
    pub fn outcome(&self) -> Option<&Result<Code, Fallback>> {
        self.code.get()
    }

    /// Notes an interpreted call over `runs` runs, and says whether compiling would have paid by now.
    pub fn has_earned_compiling(&self, runs: u64) -> bool {
        let saving = SAVED_NANOSECONDS_PER_CALL + runs / 2;
        let cost = COMPILE_NANOSECONDS + COMPILE_NANOSECONDS_PER_TRIP * self.listed_trips;
        self.forgone.fetch_add(saving, Ordering::Relaxed).saturating_add(saving) >= cost
    }

    /// Compiles, unless that has been tried. `sabotage` makes the compiler panic.
    pub fn compile(self: &Arc<Self>, sabotage: bool) {
        let mut is_first = false;
        let outcome = self.code.get_or_init(|| {
            is_first = true;
            let cpu = Cpu::new(Architecture::HOST.ok_or(Fallback::UnknownCpu)?, self.key.level);
            let attempt = catch_unwind(AssertUnwindSafe(|| {
                assert!(!sabotage, "a failure was injected");
                let label = self.key.item.structure_hash() as u32;
                compile(Plan::new(&self.items, self.key.routine, cpu), cpu, label)
            }));
            attempt.map_err(Fallback::from_panic)?.map_err(|error| Fallback::from_error(*error))
        });
        match outcome {
            _ if !is_first || sabotage => {}
            Ok(code) => {
                lock().insert(self.key.clone(), (self.clone(), self.description_bytes + code.bytes as u64))
            }
            // The cause may pass, so the next commit tries again.
            Err(_) => drop(lock().remove(&self.key)),
        }
    }
}
