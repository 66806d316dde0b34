//! Gathers of short blocks that jump about in more memory than the caches and the TLB hold.

use super::move_list::MoveList;
use super::strided::Body;
use super::{Method, Planner, Site};
use crate::description::{Element, Kind, Node};
use crate::kernels::gather::{self, Blocks, LONGEST_BLOCK, LOOKAHEAD};
use crate::lower::Symbol;
use crate::operation::Operation;

/// On Zen 5, sorting a gather by address gained 1.3 to 2.7 times once its pages overflowed the TLB, and
/// lost a third on 8 MiB.
const SMALLEST_SORTED_SPAN: u64 = 16 << 20;
/// Prefetching gained a third on a message that takes 25 MB of cache, and lost a tenth on 10 MB.
const SMALLEST_PREFETCHED_FOOTPRINT: u64 = 16 << 20;
const FEWEST_BLOCKS: usize = 4096;

/// A table of short bodies, most of which lie far from the one before.
fn far_table(node: &Node) -> Option<(&[i64], &Node)> {
    let Kind::Table { offsets, body } = node.kind() else { return None };
    let jumps = || offsets.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) > 1 << 16).count();
    let is_far =
        offsets.len() >= FEWEST_BLOCKS && body.size() <= LONGEST_BLOCK && jumps() >= offsets.len() / 2;
    is_far.then_some((offsets, body))
}

/// Whether to go through the pages in order, and let the packed side, which is smaller, take the jumps.
/// That pays where each page is met more than once.
fn is_sorted(planner: &Planner, site: Site) -> bool {
    let span = site.node.summary().span();
    site.is_whole
        && span >= SMALLEST_SORTED_SPAN
        && span / site.node.trips() <= 4096
        && planner.may_reorder(site.node)
}

fn places(offsets: &[i64], body: &Node, sorted: bool) -> Vec<(i64, u64)> {
    let mut places: Vec<_> =
        offsets.iter().zip(0..).map(|(&offset, trip)| (offset, trip * body.size())).collect();
    if sorted {
        places.sort_unstable_by_key(|&(offset, _)| offset);
    }
    places
}

/// Plain runs go to a kernel, since Cranelift cannot prefetch.
pub(super) fn prefetched(planner: &mut Planner, site: Site) -> Option<Method> {
    /// A table may be sorted for one direction or one call and not for another.
    #[derive(Clone)]
    struct Table<const SORTED: bool>(Symbol);

    let (node, operation) = (site.node, planner.operation);
    let (offsets, body) =
        far_table(node).filter(|_| matches!(operation, Operation::Pack | Operation::Unpack))?;
    let fits = node.summary().span().max(node.size()) <= u32::MAX.into();
    if !fits || !matches!(body.kind(), Kind::Run { element: Element::Byte, .. }) {
        return None;
    }
    let (sorted, lowest) = (is_sorted(planner, site), node.summary().low);
    if !sorted && planner.footprint < SMALLEST_PREFETCHED_FOOTPRINT {
        return None;
    }
    let build = |planner: &mut Planner| {
        let narrow = |(user, packed): (i64, u64)| [user.abs_diff(lowest) as u32, packed as u32];
        let places: Vec<_> =
            places(offsets, body, sorted).into_iter().map(narrow).chain([[0; 2]; LOOKAHEAD]).collect();
        planner.count_bytes(size_of_val(&places[..]));
        planner
            .table("places", vec![Blocks { length: body.size() as usize, lowest: lowest as isize, places }])
    };
    let table = match sorted {
        true => planner.memo(node, |planner| Table::<true>(build(planner))).0,
        false => planner.memo(node, |planner| Table::<false>(build(planner))).0,
    };
    let kernel = Symbol { name: "gather", address: gather::kernel(operation, body.size()) };
    let method = Method::new(move |emitter, at, trips| emitter.call_loop_kernel(kernel, table, at, trips));
    Some(method.detail(if sorted { "by address" } else { "in order" }))
}

/// Any other short body is only sorted.
pub(super) fn by_address(planner: &mut Planner, site: Site) -> Option<Method> {
    let (offsets, body) = far_table(site.node).filter(|_| is_sorted(planner, site))?;
    let list = planner.memo(site.node, |planner| MoveList::new(planner, &places(offsets, body, true)));
    let body = Body::new(planner, body, None);
    let child = body.step.clone();
    let method = Method::new(move |emitter, at, trips| {
        list.emit(emitter, at, trips.first, trips.count, &body, body.unroll)
    });
    Some(method.using([child]))
}
