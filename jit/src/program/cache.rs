//! Code by layout, so that a layout is compiled once however often and however it is written.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use quick_cache::Weighter;
use quick_cache::unsync::Cache;

use super::Fallback;
use crate::compile::{Code, compile};
use crate::cpu::{Architecture, Cpu, CpuLevel};
use crate::description::Node;
use crate::guest::{Lock, holding_float_exceptions, holding_off_fork, memory, on_own_stack};
use crate::plan::{Items, Plan, Routine};

/// What the cache may keep alive beyond what programs still use.
const CAPACITY_BYTES: u64 = 64 << 20;
/// Roughly what a node, and each trip that it lists, take in memory.
const NODE_BYTES: u64 = 512;
const LISTED_TRIP_BYTES: u64 = 24;
/// The most that planning takes for each of those trips.
const PLANNING_BYTES_PER_TRIP: u64 = 64;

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
    /// Threads wait here for the one that compiles, so it is filled while `fork` is held off.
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

static CACHE: Lock<Option<Slots>> = Lock::new(None);

fn with_cache<T>(work: impl FnOnce(&mut Slots) -> T) -> T {
    let new = || Cache::with_weighter(CAPACITY_BYTES as usize >> 13, CAPACITY_BYTES, ByBytes);
    CACHE.with(|cache| work(cache.get_or_insert_with(|| holding_float_exceptions(new))))
}

/// Frees every slot that no program uses.
pub(crate) fn release_cache() {
    if let Some(cache) = CACHE.with(Option::take) {
        // Dropping recurses as deep as the types nest.
        let _ = on_own_stack(|| drop(cache));
    }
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
        let find = |cache: &mut Slots| cache.get(&key).map(|(slot, _)| slot.clone());
        with_cache(find).unwrap_or_else(|| {
            let slot = Self::private(key.clone());
            with_cache(|cache| {
                find(cache).unwrap_or_else(|| {
                    cache.insert(key.clone(), (slot.clone(), slot.description_bytes));
                    slot
                })
            })
        })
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
    ///
    /// Without memory for a stack nothing is tried, and the slot stays as it is.
    pub fn compile(self: &Arc<Self>, sabotage: bool) {
        let _ = on_own_stack(|| {
            let mut is_first = false;
            let first_try = || {
                is_first = true;
                self.generate(sabotage)
            };
            match holding_off_fork(|| self.code.get_or_init(first_try)) {
                _ if !is_first || sabotage => {}
                Ok(code) => {
                    let weighed = (self.clone(), self.description_bytes + code.bytes as u64);
                    with_cache(|cache| cache.insert(self.key.clone(), weighed));
                }
                // The cause may pass, so the next commit tries again.
                Err(_) => drop(with_cache(|cache| cache.remove(&self.key))),
            }
        });
    }

    fn generate(&self, sabotage: bool) -> Result<Code, Fallback> {
        let cpu = Cpu::new(Architecture::HOST.ok_or(Fallback::UnknownCpu)?, self.key.level);
        let plan_and_compile = || {
            assert!(!sabotage, "a failure was injected");
            compile(self.plan(cpu), cpu, self.key.item.structure_hash() as u32)
        };
        catch_unwind(AssertUnwindSafe(|| memory::catching(|| holding_float_exceptions(plan_and_compile))))
            .map_err(Fallback::from_panic)?
            .map_err(|_| Fallback::OutOfMemory)?
            .map_err(|error| Fallback::from_error(*error))
    }

    pub fn plan(&self, cpu: Cpu) -> Plan {
        memory::will_allocate((PLANNING_BYTES_PER_TRIP * self.listed_trips) as usize);
        Plan::new(&self.items, self.key.routine, cpu)
    }
}
