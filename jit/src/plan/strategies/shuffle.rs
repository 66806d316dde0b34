//! Small records and narrow strides, either way up: several trips are one byte shuffle.

use super::strided::{UNREADABLE_GAP, unless_fewer};
use super::{Method, Planner, Site};
use crate::cpu::CpuLevel;
use crate::description::{Element, Kind, Node};
use crate::kernels::Window;
use crate::kernels::shuffle::{self, Group, MOST_WINDOWS, PREFETCH_DISTANCE};
use crate::lower::Symbol;
use crate::operation::Operation;

/// Calling the kernel and loading its masks takes as long as this many scalar moves, on Zen 5.
const MOVES_PER_CALL: f64 = 24.0;

pub(super) fn plan(planner: &mut Planner, site: Site) -> Option<Method> {
    let Kind::Loop { count, stride, body } = site.node.kind() else { return None };
    let widths: &[usize] = match (planner.cpu.level, planner.operation) {
        (CpuLevel::Baseline, _) | (_, Operation::Accumulate(_)) => return None,
        (CpuLevel::Avx512, _) => &[64],
        (CpuLevel::Avx2, Operation::Pack) => &[32, 16],
        (_, Operation::Pack) => &[16],
        _ => return None,
    };
    let record = byte_offsets(body, widths[0])?;
    let plain_cost = planner.moves(body, 64)?.cost();
    if (*count as f64) * plain_cost < MOVES_PER_CALL {
        return None;
    }
    let candidates = widths.iter().filter_map(|&width| best_grouping(&record, *stride, *count, width));
    let best = candidates.min_by(|a, b| a.cost().total_cmp(&b.cost()))?;
    let saving = Some(plain_cost - best.cost()).filter(|&saving| saving >= plain_cost / 10.0)?;
    let worthwhile = (MOVES_PER_CALL / saving).ceil() as u64;
    if *count < worthwhile || !planner.may_reorder(site.node) {
        return None;
    }

    let (operation, records) = (planner.operation, best.records);
    let packed_stride = operation.packed_side(*stride, body.size() as i64) as isize;
    let group = Group {
        windows: best.windows(&record, *stride, operation),
        records,
        stride: *stride as isize,
        packed_stride,
        ahead: prefetch_distance(site, *stride) as isize,
    };
    let kernel =
        Symbol { name: "shuffle", address: shuffle::kernel(operation, best.width, best.starts.len()) };
    let (group, fewest) = (planner.table("masks", vec![group]), worthwhile.max(records as u64));
    let method = unless_fewer(planner, site, fewest, move |emitter, at, trips| {
        emitter.call_loop_kernel(kernel, group, at, trips)
    })?;
    Some(method.detail(format_args!("{records} trips in {} x {} bytes", best.starts.len(), best.width)))
}

/// Further along the loop or, if that is short, at the same place in a later trip of the one around it.
fn prefetch_distance(site: Site, stride: i64) -> i64 {
    let (span, distance) = (site.node.summary().span(), PREFETCH_DISTANCE as u64);
    match site.outer_stride {
        Some(outer) if span <= 2 * distance => outer.wrapping_mul(distance.div_ceil(span) as i64),
        _ => distance as i64 * stride.signum(),
    }
}

/// Where each packed byte of a record lies, if there are at most `limit` and none is converted.
fn byte_offsets(record: &Node, limit: usize) -> Option<Vec<i64>> {
    let runs = record.few_runs(limit as u64).filter(|_| record.size() <= limit as u64)?;
    let mut offsets = Vec::new();
    for run in runs {
        let flip = match run.element {
            Element::Byte => 0,
            Element::Swapped(size) => i64::from(size) - 1,
            _ => return None,
        };
        offsets.extend((0..run.end() - run.offset).map(|byte| run.offset + (byte ^ flip)));
    }
    Some(offsets)
}

/// Some records, and windows that cover them.
struct Grouping {
    records: usize,
    width: usize,
    starts: Vec<i64>,
}

fn group_offsets(record: &[i64], stride: i64, records: usize) -> impl Iterator<Item = i64> {
    (0..records as i64).flat_map(move |trip| record.iter().map(move |offset| trip * stride + offset))
}

/// For each number of windows, the most records that they cover; and of those the cheapest.
fn best_grouping(record: &[i64], stride: i64, count: u64, width: usize) -> Option<Grouping> {
    let most = (width / record.len()).min(count.try_into().unwrap_or(usize::MAX));
    // AVX2 shuffles whole words.
    let is_word = |word: &[i64]| word[0] % 4 == 0 && word.iter().copied().eq(word[0]..word[0] + 4);
    if width == 32 && !(stride % 4 == 0 && record.chunks(4).all(is_word)) {
        return None;
    }
    let mut bytes: Vec<(i64, usize)> = group_offsets(record, stride, most)
        .enumerate()
        .map(|(byte, offset)| (offset, byte / record.len()))
        .collect();
    bytes.sort_unstable();
    let cover = |records| {
        let mut selected = bytes.iter().filter(|&&(_, trip)| trip < records).map(|&(offset, _)| offset);
        let (mut starts, mut previous) = (vec![selected.next()?], None);
        for offset in selected {
            let before = previous.replace(offset).unwrap_or(starts[0]);
            if width < 64 && offset - before >= UNREADABLE_GAP {
                return None;
            }
            if offset - starts[starts.len() - 1] >= width as i64 {
                if starts.len() == MOST_WINDOWS {
                    return None;
                }
                starts.push(offset);
            }
        }
        // A load without a mask may not run on past the last selected byte.
        if width < 64 {
            let last = previous? + 1 - width as i64;
            (last >= starts[0]).then(|| *starts.last_mut().expect("there is one") = last)?;
        }
        Some(Grouping { records, width, starts })
    };
    (1..=most).rev().filter_map(cover).min_by(|a, b| a.cost().total_cmp(&b.cost()))
}

impl Grouping {
    /// The time for each record, in scalar moves. On Zen 5 a vector access, which mostly straddles
    /// two cache lines, takes as long as 1.6 of those.
    fn cost(&self) -> f64 {
        1.6 * (self.starts.len() + 1) as f64 / self.records as f64
    }

    fn windows(&self, record: &[i64], stride: i64, operation: Operation) -> [Window; MOST_WINDOWS] {
        let mut windows = [Window::EMPTY; MOST_WINDOWS];
        for (packed, offset) in group_offsets(record, stride, self.records).enumerate() {
            let index = self.starts.partition_point(|&start| start <= offset) - 1;
            let (window, user) = (&mut windows[index], (offset - self.starts[index]) as usize);
            let (to, from) = operation.destination_first(user, packed);
            window.indices[to] = from as u8;
            window.offset = self.starts[index] as isize;
            window.user_mask |= 1 << user;
            window.packed_mask |= 1 << packed;
        }
        windows
    }
}
