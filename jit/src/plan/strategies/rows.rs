//! Runs that are longer than Cranelift's vectors suit.

use super::{Method, Planner, Site};
use crate::cpu::CpuLevel;
use crate::description::{Element, Kind, Node};
use crate::kernels::rows::{self, GATHERED, Rows, SCATTERED, SHORTEST_MEMCPY, STRETCHES, STRIDED};
use crate::lower::{Count, Symbol, Trips};
use crate::operation::Operation;

/// Shorter rows are two of Cranelift's moves.
const SHORTEST_ROW: u64 = 33;
/// A nest with at most this many rows is listed, so that one call takes them all.
const MOST_ROWS_LISTED: u64 = 256;
/// With 32 MiB of L3, streaming lost 40% on 6 MiB and gained 15 to 45% from 16 MiB on. It took
/// three times as long on rows of 300 bytes.
const SMALLEST_STREAMED_MESSAGE: u64 = 16 << 20;
const SHORTEST_STREAMED_RUN: u64 = 4096;

/// Rows of one length go to a kernel with the widest vectors.
pub(super) fn wide(planner: &mut Planner, site: Site) -> Option<Method> {
    let summary = site.node.summary();
    let length = summary.size / summary.runs;
    if planner.cpu.level < CpuLevel::Avx2
        || summary.element != Some(Element::Byte)
        || length < SHORTEST_ROW
        || is_streamed(planner, length)
    {
        return None;
    }
    let operation = planner.operation;
    let is_run = |node: &Node| matches!(node.kind(), Kind::Run { .. });
    let one_by_one = if operation == Operation::Pack { GATHERED } else { SCATTERED };
    let (walk, stride, list) = match site.node.kind() {
        Kind::Loop { stride, body, .. } if is_run(body) => (STRIDED, *stride, Vec::new()),
        Kind::Run { .. } if site.is_whole && length < SHORTEST_MEMCPY as u64 => (STRIDED, 0, Vec::new()),
        Kind::Table { offsets, body } if is_run(body) && operation != Operation::Copy => {
            (one_by_one, 0, offsets.iter().map(|&offset| offset.try_into().ok()).collect::<Option<_>>()?)
        }
        _ => {
            let (stride, list) = site.is_whole.then(|| stretches(site.node, length, operation))??;
            (STRETCHES, stride, list)
        }
    };
    let packed_step = operation.packed_side(stride, length as i64);
    let (to_step, from_step) = operation.destination_first(stride as isize, packed_step as isize);
    let kernel = Symbol { name: "rows", address: rows::kernel(length as usize, walk, planner.cpu.level) };
    let all = site.is_whole.then(|| Trips::from_start(Count::Fixed(summary.runs)));
    planner.count_bytes(size_of_val(&list[..]));
    let rows = planner.table("rows", vec![Rows { length: length as usize, to_step, from_step, list }]);
    let method = Method::new(move |emitter, at, trips| {
        emitter.call_loop_kernel(kernel, rows, at, all.unwrap_or(trips))
    });
    Some(method.detail(format_args!("{length} bytes each")))
}

/// A small nest as stretches of rows, all at the stride of its first two, so that one call takes it.
fn stretches(node: &Node, length: u64, operation: Operation) -> Option<(i64, Vec<i32>)> {
    let runs = node.few_runs(MOST_ROWS_LISTED).filter(|runs| runs.iter().all(|run| run.count == length))?;
    let (stride, mut list, mut packed) = (runs.get(1)?.offset, Vec::new(), 0_u64);
    for stretch in runs.chunk_by(|a, b| b.offset - a.offset == stride) {
        let user = i32::try_from(stretch[0].offset).ok()?;
        let (to, from) =
            operation.destination_first(user, operation.packed_side(user, packed.try_into().ok()?));
        list.extend([to, from, stretch.len() as i32]);
        packed += stretch.len() as u64 * length;
    }
    Some((stride, list))
}

/// The long runs of a message that is larger than the caches are written past them.
pub(super) fn streamed(planner: &mut Planner, site: Site) -> Option<Method> {
    let Kind::Run { element: Element::Byte, count } = *site.node.kind() else { return None };
    if !is_streamed(planner, count) {
        return None;
    }
    let kernel = Symbol { name: "streaming copy", address: rows::streaming_kernel(planner.cpu.level) };
    let nothing = planner.table("nothing", vec![()]);
    Some(Method::new(move |emitter, at, trips| {
        emitter.call_loop_kernel(kernel, nothing, at, trips);
        emitter.needs_fence = true;
    }))
}

fn is_streamed(planner: &Planner, length: u64) -> bool {
    // One contiguous message is `memcpy`'s business.
    let is_one_of_many = (SHORTEST_STREAMED_RUN..planner.message_size).contains(&length);
    planner.may_stream() && planner.message_size >= SMALLEST_STREAMED_MESSAGE && is_one_of_many
}
