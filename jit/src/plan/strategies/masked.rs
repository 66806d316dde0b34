//! Short irregular blocks on AVX-512: a list of masks takes the place of a branch on each length.

use super::{Method, Planner, Site};
use crate::cpu::CpuLevel;
use crate::description::{Element, Kind, Node};
use crate::kernels::masked::{self, LOOKAHEAD, Piece};
use crate::lower::{Count, Symbol, Trips};
use crate::plan::tables::Column;

/// Above this average `memcpy` is as fast, and the list would outgrow the description.
const LONGEST_AVERAGE_BLOCK: u64 = 256;
/// The blocks between the places where a partial call can start.
const GRANULE: u64 = 16;

/// The pieces of a list, and which of them each granule starts with.
#[derive(Clone, Copy)]
struct List {
    pieces: Symbol,
    count: u64,
    has_gaps: bool,
    starts: Option<Column>,
}

pub(super) fn plan(planner: &mut Planner, site: Site) -> Option<Method> {
    let (Kind::Table { body: unit, .. } | Kind::Ragged { unit, .. }) = site.node.kind() else { return None };
    let summary = site.node.summary();
    let is_short = summary.size / summary.runs <= LONGEST_AVERAGE_BLOCK && summary.span() <= i32::MAX as u64;
    if planner.cpu.level < CpuLevel::Avx512
        || !matches!(unit.kind(), Kind::Run { element: Element::Byte, .. })
        || !is_short
    {
        return None;
    }
    let list = planner.memo(site.node, |planner| list(planner, site))?;
    let address = masked::kernel(planner.operation, list.has_gaps);
    let kernel = Symbol { name: "masked", address };
    let starts = list.starts.filter(|_| !site.is_whole);
    let method = Method::new(move |emitter, at, trips| {
        let pieces = match starts {
            Some(starts) => {
                let granules = emitter.granules(trips, GRANULE);
                let (first, step) = starts.cursor(emitter, granules.first);
                let end = emitter.indexed(first, granules.count, step);
                let (first, end) = (starts.read(emitter, first), starts.read(emitter, end));
                Trips { first: Count::Runtime(first), count: emitter.difference(end, first) }
            }
            None => Trips::from_start(Count::Fixed(list.count)),
        };
        emitter.call_loop_kernel(kernel, list.pieces, at, pieces);
    });
    let detail = format!("{} vectors{}", list.count, if list.has_gaps { ", compressed" } else { "" });
    Some(method.detail(detail).in_multiples_of(GRANULE))
}

/// `None` where plain moves are faster, which a table of one length has.
fn list(planner: &mut Planner, Site { node, outer_stride, .. }: Site) -> Option<List> {
    let is_table = matches!(node.kind(), Kind::Table { .. });
    let summary = node.summary();
    // Only a dense list can have several blocks to a vector, which is worth finding out before cutting it.
    let may_share = summary.span() / summary.runs < 64;
    let shared = may_share.then(|| cut(node, true, planner.is_for_ranges));
    // On Zen 5 compressing pays as soon as it saves a tenth of the vectors; plain moves of one length
    // are four times as fast as a vector.
    let most_pieces = if is_table { summary.runs / 4 } else { summary.runs - summary.runs / 10 };
    let shared = shared.filter(|(pieces, _)| pieces.len() as u64 <= most_pieces);
    let has_gaps = shared.is_some();
    let (mut pieces, starts) =
        shared.or_else(|| (!is_table).then(|| cut(node, false, planner.is_for_ranges)))?;
    let count = pieces.len() as u64;
    // These are only prefetched: they are where the next trips of the enclosing loop will be.
    for earlier in 0..LOOKAHEAD {
        let offset = pieces[earlier].offset.wrapping_add(outer_stride.unwrap_or(0) as i32);
        pieces.push(Piece { mask: 0, offset });
    }
    pieces.shrink_to_fit();
    planner.count_bytes(size_of_val(&pieces[..]));
    let starts = planner
        .is_for_ranges
        .then(|| Column::new(planner, "first pieces", starts.iter().copied().chain([count])));
    Some(List { pieces: planner.table("pieces", vec![pieces]), count, has_gaps, starts })
}

/// With `share`, a block joins the piece before it if it lies above that piece's bytes and within its vector.
fn cut(node: &Node, share: bool, in_granules: bool) -> (Vec<Piece>, Vec<u64>) {
    let (mut pieces, mut starts) =
        (Vec::<Piece>::with_capacity(node.trips() as usize + LOOKAHEAD), Vec::new());
    for (index, block) in node.children().enumerate() {
        let mut may_join = share;
        if in_granules && (index as u64).is_multiple_of(GRANULE) {
            starts.push(pieces.len() as u64);
            may_join = false;
        }
        let (mut offset, end) = (block.offset, block.offset + block.trips as i64);
        while offset < end {
            let is_free = |piece: &&mut Piece| {
                (i64::from(64 - { piece.mask }.leading_zeros())..64)
                    .contains(&(offset - i64::from(piece.offset)))
            };
            let piece = match pieces.last_mut().filter(|piece| may_join && is_free(piece)) {
                Some(piece) => piece,
                None => pieces.push_mut(Piece { mask: 0, offset: offset as i32 }),
            };
            let start = offset - i64::from(piece.offset);
            let length = (end - offset).min(64 - start);
            piece.mask |= u64::MAX >> (64 - length) << start;
            offset += length;
        }
    }
    (pieces, starts)
}
