//! Keeps one slot for each job, so that a layout is compiled once however often and however it is written.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::unsync::Cache;

use super::slot::Slot;
use crate::guest::{Lock, holding_float_exceptions, on_own_stack};
use crate::plan::Job;

/// What the cache may keep alive beyond what programs still use.
const CAPACITY_BYTES: u64 = 64 << 20;

#[derive(Clone)]
struct ByBytes;

/// A slot grows when it gets its code, so its weight is noted beside it.
type Slots = Cache<Job, (Arc<Slot>, u64), ByBytes>;

impl Weighter<Job, (Arc<Slot>, u64)> for ByBytes {
    fn weight(&self, _: &Job, (_, bytes): &(Arc<Slot>, u64)) -> u64 {
        *bytes
    }
}

static CACHE: Lock<Option<Slots>> = Lock::new(None);

fn with_cache<T>(work: impl FnOnce(&mut Slots) -> T) -> T {
    let new = || Cache::with_weighter(CAPACITY_BYTES as usize >> 13, CAPACITY_BYTES, ByBytes);
    CACHE.with(|cache| work(cache.get_or_insert_with(|| holding_float_exceptions(new))))
}

/// The slot that all programs share for `job`.
pub(super) fn slot_for(job: Job) -> Arc<Slot> {
    let find = |cache: &mut Slots, job: &Job| cache.get(job).map(|(slot, _)| slot.clone());
    with_cache(|cache| find(cache, &job)).unwrap_or_else(|| {
        let slot = Arc::new(Slot::new(job));
        with_cache(|cache| {
            find(cache, &slot.job).unwrap_or_else(|| {
                cache.insert(slot.job.clone(), (slot.clone(), slot.bytes()));
                slot
            })
        })
    })
}

/// Weighs a slot again, now that it has code.
pub(super) fn reweigh(slot: &Arc<Slot>) {
    with_cache(|cache| cache.insert(slot.job.clone(), (slot.clone(), slot.bytes())));
}

pub(super) fn forget(slot: &Slot) {
    drop(with_cache(|cache| cache.remove(&slot.job)));
}

/// Frees every slot that no program uses.
pub(crate) fn release_cache() {
    if let Some(cache) = CACHE.with(Option::take) {
        // Dropping recurses as deep as the types nest.
        let _ = on_own_stack(|| drop(cache));
    }
}
