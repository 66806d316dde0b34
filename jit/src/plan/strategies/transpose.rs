//! Loops that step across a matrix outside and down it inside.

use super::{Method, Planner, Site};
use crate::description::{Element, Kind, Node};
use crate::kernels::transpose::{self, Matrix};
use crate::lower::{Count, Emitter, Place, Symbol, Trips};
use crate::operation::Operation;
use crate::plan::items::WIDEST_CELL;

/// A transposed message is written past the caches from this size on. On Zen 5 with 32 MiB of L3,
/// that lost a third at 4 MiB and gained a third at 16 MiB.
const SMALLEST_STREAMED: u64 = 8 << 20;
/// The columns that `tiled` takes down the matrix together. More would be more streams than an L1
/// cache has ways.
const STRIP: u64 = 8;

/// One loop of a nest.
#[derive(Clone, Copy)]
struct Axis {
    count: u64,
    stride: i64,
    packed_stride: i64,
}

/// A nest whose outermost loop has the shortest stride, down to the first body that is no loop or
/// that lies within one such stride.
struct Nest<'a> {
    across: Axis,
    down: Vec<Axis>,
    cell: &'a Node,
}

fn nest<'a>(planner: &Planner, node: &'a Node) -> Option<Nest<'a>> {
    let (mut axes, mut cell) = (Vec::<Axis>::new(), node);
    while let Kind::Loop { count, stride, body } = cell.kind()
        && axes.first().is_none_or(|across| stride.unsigned_abs() > across.stride.unsigned_abs())
    {
        let packed_stride = planner.operation.packed_side(*stride, body.size() as i64);
        axes.push(Axis { count: *count, stride: *stride, packed_stride });
        cell = body;
    }
    let (&across, down) = axes.split_first()?;
    let is_transposing = !down.is_empty() && cell.summary().span() <= across.stride.unsigned_abs();
    (is_transposing && planner.may_reorder(node)).then(|| Nest { across, down: down.to_vec(), cell })
}

fn for_each_row(emitter: &mut Emitter, at: Place, axes: &[Axis], row: &dyn Fn(&mut Emitter, Place)) {
    let Some((axis, inner)) = axes.split_first() else { return row(emitter, at) };
    let cursors = [(at.packed, axis.packed_stride), (at.user, axis.stride)];
    emitter.repeat(Count::Fixed(axis.count), cursors, |emitter, [packed, user]| {
        for_each_row(emitter, Place { user, packed }, inner, row);
        [packed, user]
    });
}

/// Dense columns of 1 to 16 bytes are transposed in registers.
pub(super) fn in_registers(planner: &mut Planner, site: Site) -> Option<Method> {
    let Nest { across, mut down, cell } = nest(planner, site.node)?;
    let (rows, size) = (down.pop()?, cell.size());
    let is_dense = matches!(cell.kind(), Kind::Run { element: Element::Byte, .. })
        && across.stride.unsigned_abs() == size;
    let fills_a_tile = rows.count.min(across.count) * size >= 16;
    if !is_dense || !fills_a_tile || planner.operation == Operation::Copy {
        return None;
    }
    let kernel = Symbol { name: "transpose", address: transpose::kernel(size, planner.cpu.level)? };
    let streamed_from = match site.is_whole {
        _ if !planner.may_stream() => u64::MAX,
        true if planner.message_size >= SMALLEST_STREAMED => 0,
        _ => SMALLEST_STREAMED.div_ceil(across.packed_stride as u64),
    };
    let matrix = Matrix {
        rows: rows.count as usize,
        stride: rows.stride as isize,
        packed_stride: across.packed_stride as isize,
        is_mirrored: across.stride < 0,
        is_packing: planner.operation == Operation::Pack,
        streamed_from: streamed_from as usize,
    };
    let matrix = planner.table("matrix", vec![matrix]);
    let method = Method::new(move |emitter, at, trips| {
        for_each_row(emitter, at, &down, &|emitter, at| emitter.call_loop_kernel(kernel, matrix, at, trips));
    });
    Some(method.detail(format_args!("{} rows of {size}-byte elements", rows.count)))
}

/// A copy has no packed order to keep, so it goes along the rows.
pub(super) fn interchanged(planner: &mut Planner, site: Site) -> Option<Method> {
    let Nest { across, down, cell } =
        nest(planner, site.node).filter(|_| planner.operation == Operation::Copy)?;
    let row = Node::repeat(across.count, across.stride, cell.clone()).normalised();
    let (step, trips_per_cell) = (planner.step(Site { node: &row, ..site }), row.trips() / across.count);
    let child = step.clone();
    let method = Method::new(move |emitter, at, trips| {
        let trips = Trips::from_start(emitter.scaled(trips.count, trips_per_cell as i64));
        for_each_row(emitter, at, &down, &|emitter, at| step.emit(emitter, at, trips));
    });
    Some(method.using([child]))
}

/// Any other short cell is taken a strip of columns at a time, so that each cache line is fetched once.
pub(super) fn tiled(planner: &mut Planner, site: Site) -> Option<Method> {
    let Nest { across, down, cell } = nest(planner, site.node)?;
    let moves = planner.moves(cell, 4)?;
    let (lines, shares_lines) =
        (down.iter().map(|axis| axis.count).product::<u64>(), across.stride.unsigned_abs() < WIDEST_CELL);
    // A column that stays in the L1 cache until the next one needs no help. Few lines do at a stride
    // that is a multiple of 1 KiB, because they fall into the same sets.
    let cached_lines = if down.iter().any(|axis| axis.stride % 1024 == 0) { 8 } else { 256 };
    if lines <= cached_lines || !shares_lines {
        return None;
    }
    let strip = STRIP.min(1 << across.count.ilog2());
    let method = Method::new(move |emitter, at, trips| {
        let columns = |emitter: &mut Emitter, strips, width: u64, at: Place| {
            let cursors =
                [(at.packed, across.packed_stride * width as i64), (at.user, across.stride * width as i64)];
            let [packed, user] = emitter.repeat(strips, cursors, |emitter, [packed, user]| {
                for_each_row(emitter, Place { user, packed }, &down, &|emitter, row| {
                    for column in 0..width as i64 {
                        let cell = emitter.shifted(
                            row,
                            column * across.stride,
                            (column * across.packed_stride) as u64,
                        );
                        moves.emit(emitter, cell);
                    }
                });
                [packed, user]
            });
            Place { user, packed }
        };
        let (strips, rest) = emitter.divided(trips.count, strip, false);
        let after = columns(emitter, strips, strip, at);
        columns(emitter, rest, 1, after);
    });
    Some(method.detail(format_args!("{strip} columns at a time")))
}
