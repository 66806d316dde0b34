//! The bounded cache of what is known about each pairing: its timings, and its packers once it has any.

use std::collections::BTreeMap;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::fast::RandomState;
use packjit::{Destination, Packer, Routine, Source};
use packjit_jit::guest::{Lock, Memo};
use pyo3::prelude::*;
use quick_cache::UnitWeighter;
use quick_cache::unsync::{Cache, DefaultLifecycle};

use super::pairing::Pairing;
use super::timings::Timings;
use crate::error::Result;
use crate::gil::release_if_large;
use crate::view::{self, Array};

const MOST_ROUTES: usize = 1024;

type Routes = Cache<Pairing, Arc<Route>, UnitWeighter, RandomState>;

static COMPILED_COPIES: AtomicU64 = AtomicU64::new(0);

/// What is known of the copies that have one pairing.
#[derive(Default)]
struct Route {
    timings: Timings,
    /// `None` if they are left to NumPy for good.
    packers: Memo<Option<Packers>>,
}

struct Packers {
    source: Packer,
    destination: Packer,
}

/// Copies `source` to `destination`, either with generated code or by calling `with_numpy`.
///
/// # Safety
/// `pairing` describes the arrays as they are now, and their memory does not overlap.
pub unsafe fn copy(
    pairing: Pairing,
    destination: &Array<'_>,
    source: &Array<'_>,
    with_numpy: impl FnOnce() -> PyResult<()>,
) -> Result<()> {
    let (route, size) = (find_or_add(&pairing), pairing.size());
    if !route.timings.favour_compiled(size) {
        return Ok(route.timings.time_numpy(with_numpy)?);
    }
    let Some(packers) = route.packers.get_or_try_init(|| compile(&pairing))? else {
        return Ok(with_numpy()?);
    };
    // NumPy refuses to resize an array that has other references.
    let _held = (destination.clone(), source.clone());
    // SAFETY: the packers select just the arrays' elements. Those of the destination are writable plain data.
    let (from, to) = unsafe {
        (
            Source::from_raw(with_exposed_provenance::<u8>(view::address(source))),
            Destination::from_raw(with_exposed_provenance_mut::<u8>(view::address(destination))),
        )
    };
    let copy = || packers.source.copy_to(from, 1, &packers.destination, to, 1);
    release_if_large(source.py(), size, || route.timings.time_compiled(copy))?;
    COMPILED_COPIES.fetch_add(1, Relaxed);
    Ok(())
}

/// `None` where no code can be generated, and for a destination that may name a byte twice: which value stays
/// there depends on the order in which NumPy happens to write.
fn compile(pairing: &Pairing) -> packjit::Result<Option<Packers>> {
    let (Ok(source), Ok(destination)) = (pairing.source(), pairing.destination()) else { return Ok(None) };
    let packers = Packers {
        source: source.commit_with(&pairing.options)?,
        destination: destination.commit_with(&pairing.options)?,
    };
    for packer in [&packers.source, &packers.destination] {
        if !packer.prepare(Routine::PackAndUnpack)?.is_compiled() {
            return Ok(None);
        }
    }
    Ok(packers.destination.is_disjoint(1).then_some(packers))
}

fn find_or_add(pairing: &Pairing) -> Arc<Route> {
    with_routes(|routes| {
        routes.get(pairing).cloned().unwrap_or_else(|| {
            let route = Arc::<Route>::default();
            routes.insert(pairing.clone(), route.clone());
            route
        })
    })
}

fn with_routes<T>(work: impl FnOnce(&mut Routes) -> T) -> T {
    static ROUTES: Lock<Option<Routes>> = Lock::new(None);
    let empty = || {
        Cache::with(
            MOST_ROUTES,
            MOST_ROUTES as u64,
            UnitWeighter,
            RandomState::default(),
            DefaultLifecycle::default(),
        )
    };
    ROUTES.with(|routes| work(routes.get_or_insert_with(empty)))
}

/// How many copies generated code has done, and how many pairs of layouts are remembered, of at most how many.
#[pyfunction]
pub fn copy_statistics() -> BTreeMap<&'static str, u64> {
    BTreeMap::from([
        ("compiled_copies", COMPILED_COPIES.load(Relaxed)),
        ("remembered", with_routes(|routes| routes.len()) as u64),
        ("capacity", MOST_ROUTES as u64),
    ])
}
