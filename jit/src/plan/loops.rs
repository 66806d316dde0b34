//! Costs the candidates for a nest, and builds the loops of the cheapest.

use std::rc::Rc;

use super::block::{Block, LANE, Target};
use super::candidates::{self, Candidate, Sweep};
use super::choice::Chooser;
use super::cost::{Cost, LINE, Traffic, times_repeated};
use super::hints::{Prefetcher, writes_whole_lines};
use super::nest::Nest;
use super::step::{Alignment, Hints, Level, Loop, Stage};
use super::tiles::{self, Tile};
use super::{FROM, Sides, Situation, TO, Trips};

/// Going round a loop once, and entering one.
const PASS_COST: Cost = 50;
const ENTRY_COST: Cost = 500;
/// No block is cheaper than this.
const LEAST_COST_OF_A_BYTE: Cost = 3;
/// Aligning a loop takes one more tile, which pays only if it has this many.
const FEWEST_ALIGNED_TILES: u64 = 5;

pub(super) struct LoopPlanner<'a> {
    nest: &'a Nest,
    target: Target,
    situation: Situation,
    /// The blocks written so far, by tile and by whether they read the list.
    written: Vec<(Tile, bool, Vec<Rc<Block>>)>,
}

/// A block that makes one tile, if it is repeated so many times.
struct Fitted {
    block: Rc<Block>,
    times: u64,
    distance: Sides<i64>,
    /// What the tile's address is a multiple of, on each side.
    alignments: Sides<u64>,
    cost: Cost,
}

impl<'a> LoopPlanner<'a> {
    pub fn new(nest: &'a Nest, target: Target, situation: Situation) -> Self {
        Self { nest, target, situation, written: Vec::new() }
    }

    pub fn plan(mut self, chooser: &mut Chooser) -> Level {
        let (nest, traffic) = (self.nest, Traffic::new(self.nest, self.target.cpu.caches, self.situation));
        let may_stream = self.situation.streams && self.target.is_wide && self.target.may_repeat();
        let with_misses = |candidate| {
            let misses = traffic.cost(&candidate);
            (candidate, misses)
        };
        let mut candidates: Vec<_> =
            candidates::all(nest, self.target, may_stream).into_iter().map(with_misses).collect();
        candidates.sort_by_key(|&(_, misses)| misses);

        // Writing blocks is the dear part, so none is written for a candidate that could hardly win.
        let least = times_repeated(LEAST_COST_OF_A_BYTE * nest.cell_bytes(), nest, &tiles::single(nest));
        let mut cheapest = None::<Cost>;
        candidates.retain_mut(|(candidate, cost)| {
            let is_in_the_running = chooser.wants_all()
                || cheapest.is_none_or(|best| cost.saturating_add(least) < best - best / 32);
            if is_in_the_running {
                *cost = cost.saturating_add(self.instructions(candidate));
                cheapest = Some(cheapest.map_or(*cost, |best| best.min(*cost)));
            }
            is_in_the_running
        });
        let chosen = chooser.choose(candidates);
        self.level(&chosen, chosen.loops.len(), chosen.tile.clone())
    }

    /// The cost of a candidate with all data in the first cache.
    fn instructions(&mut self, candidate: &Candidate) -> Cost {
        let each_pass = self.fit(candidate, &candidate.tile).cost + PASS_COST;
        let mut each_entry = candidate.tile.clone();
        candidate.loops.iter().take(1).for_each(|inner| each_entry[inner.axis] = inner.trips);
        times_repeated(each_pass, self.nest, &candidate.tile).saturating_add(times_repeated(
            ENTRY_COST,
            self.nest,
            &each_entry,
        ))
    }

    /// The cheapest block for `tile` in the loops of `candidate`.
    fn fit(&mut self, candidate: &Candidate, tile: &Tile) -> Fitted {
        let (nest, reads_list) = (self.nest, candidate.reads_list(self.nest));
        let (mut base, mut times, mut distance) = (tile.clone(), 1, [0; 2]);
        if let Some(&Sweep { axis, .. }) = candidate
            .loops
            .first()
            .filter(|inner| tile[inner.axis].is_multiple_of(candidate.base[inner.axis]))
        {
            (base[axis], times) = (candidate.base[axis], tile[axis] / candidate.base[axis]);
            distance = nest.distance(axis, base[axis], reads_list);
        }
        let known = self.written.iter().position(|(known, reads, _)| *known == base && *reads == reads_list);
        let number = known.unwrap_or_else(|| {
            let blocks =
                tiles::blocks(nest, &base, reads_list, self.target).into_iter().map(Rc::new).collect();
            self.written.push((base.clone(), reads_list, blocks));
            self.written.len() - 1
        });
        // Arrays mostly start at a multiple of 16 bytes.
        let natural = [TO, FROM].map(|side| {
            let step = |sweep: &Sweep| match nest.axes[sweep.axis].column(side) {
                Some(column) => column.alignment,
                None => nest.distance(sweep.axis, base[sweep.axis], false)[side] as u64,
            };
            candidate.loops.iter().map(step).fold(LANE, |bits, step| bits | step)
        });
        let fitted = |block: &Rc<Block>| {
            let mut fitted = Fitted { block: block.clone(), times, distance, alignments: natural, cost: 0 };
            let mut percent = 100;
            for (number, &Sweep { axis, .. }) in candidate.loops.iter().enumerate().take(2) {
                if let Some(aligned) = self.alignment(candidate, tile, number, &fitted) {
                    fitted.alignments[aligned.side] = LINE;
                    percent += 100 / (nest.axes[axis].trips.expected() / tile[axis]);
                }
            }
            if candidate.streams && *tile == candidate.tile && !fitted.can_stream() {
                percent *= 100;
            }
            Fitted { cost: times * block.cost(fitted.alignments) * percent / 100, ..fitted }
        };
        self.written[number]
            .2
            .iter()
            .map(fitted)
            .min_by_key(|fitted| fitted.cost)
            .expect("`rows` takes any moves")
    }

    /// How loop number `number` can keep one side's vectors from straddling cache lines, if it can.
    fn alignment(
        &self,
        candidate: &Candidate,
        tile: &Tile,
        number: usize,
        fitted: &Fitted,
    ) -> Option<Alignment> {
        let (nest, axis) = (self.nest, candidate.loops[number].axis);
        if !self.target.is_wide
            || !self.target.may_repeat()
            || nest.axes[axis].trips.expected() / tile[axis] < FEWEST_ALIGNED_TILES
        {
            return None;
        }
        // A store that straddles two lines costs almost as much as two loads that do.
        let [stores, loads] = [TO, FROM].map(|side| fitted.block.windows(side).len());
        let sides = if loads >= 2 * stores && !candidate.streams { [FROM, TO] } else { [TO, FROM] };
        sides.into_iter().find_map(|side| {
            // An array may well start 16 bytes into a line, and steps of 32 would never reach the next.
            let stride = u64::try_from(nest.axes[axis].strides[side])
                .ok()
                .filter(|stride| stride % (2 * LANE) != 0)?;
            let keeps_alignment =
                |sweep: &Sweep| nest.distance(sweep.axis, tile[sweep.axis], false)[side] % LINE as i64 == 0;
            let is_gainful = candidate.loops[..=number].iter().all(keeps_alignment)
                && fitted.distance[side] % 32 == 0
                && nest
                    .axes
                    .iter()
                    .filter_map(|axis| axis.column(side))
                    .all(|column| column.alignment >= LINE || !candidate.reads_list(nest))
                && fitted.block.gains_from_alignment(side);
            is_gainful.then(|| Alignment::new(side, stride))
        })
    }

    /// The innermost `depth` loops of `candidate`, around `tile`, which is smaller than its own in a remainder.
    fn level(&mut self, candidate: &Candidate, depth: usize, mut tile: Tile) -> Level {
        let fitted = self.fit(candidate, &tile);
        let Some(&Sweep { axis, trips }) = candidate.loops[..depth].last() else {
            return self.innermost(candidate, &tile, fitted);
        };
        let (first, all) = (tile[axis], self.nest.axes[axis].trips);
        if candidate.is_over_bands(depth - 1) {
            let alignment = self.alignment(candidate, &tile, 0, &fitted);
            let body = Box::new(self.level(candidate, depth - 1, tile));
            return Level::Bands { axis, trips: candidate.loops[0].trips, fewest: first, alignment, body };
        }
        let (alignment, is_fixed) =
            (self.alignment(candidate, &tile, depth - 1, &fitted), all == Trips::Exactly(trips));
        let wastes_little = match all {
            Trips::Exactly(_) => {
                !is_fixed || (1..=trips / 16).contains(&(trips.next_multiple_of(first) - trips))
            }
            Trips::Given(trips) => trips / first >= 8,
        };
        let overlaps = self.target.may_repeat() && first > 1 && (alignment.is_some() || wastes_little);
        let sizes: Vec<_> = match all {
            Trips::Exactly(_) if overlaps => vec![first],
            _ if is_fixed => [first, trips % first].into_iter().filter(|&size| size > 0).collect(),
            _ => std::iter::successors(Some(first), |&size| (size > 1).then(|| size.div_ceil(4))).collect(),
        };
        let stage = |size| {
            tile[axis] = size;
            Stage { tile: size, body: self.level(candidate, depth - 1, tile.clone()) }
        };
        let stages = sizes.into_iter().map(stage).collect();
        let applies_list = self.nest.axes[axis].list.is_some() && !candidate.reads_list(self.nest);
        Level::Loop(Loop { axis, stages, overlaps, applies_list, alignment })
    }

    fn innermost(&self, candidate: &Candidate, tile: &Tile, fitted: Fitted) -> Level {
        let (caches, footprint, streams) =
            (self.target.cpu.caches, self.situation.footprint, candidate.streams && fitted.can_stream());
        let Fitted { block, times, distance, alignments, .. } = fitted;
        let block = if times > 1 { Rc::new(block.repeated(times, distance)) } else { block };
        let mut hints = Hints { streams, ..Hints::default() };
        if self.target.is_wide && !candidate.loops.is_empty() && footprint > caches.l1 {
            let prefetcher = Prefetcher {
                block: &block,
                nest: self.nest,
                candidate,
                tile,
                alignments,
                is_near: footprint <= caches.l2,
            };
            hints.prefetched = [TO, FROM].map(|side| prefetcher.places(side));
        }
        Level::Block(block, hints)
    }
}

impl Fitted {
    fn can_stream(&self) -> bool {
        let shifted = |time: u64| {
            self.block.windows(TO).map(move |window| window.shifted(time as i64 * self.distance[TO]))
        };
        self.alignments[TO] == LINE && writes_whole_lines((0..self.times).flat_map(shifted))
    }
}
