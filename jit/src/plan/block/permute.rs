//! Writes a block that loads whole vectors, rearranges them, and stores whole vectors.
//!
//! It is told only which byte goes where, so the same code serves records, strided rows, planes and the tiles
//! of a transpose. The moves are cut into equal *units*. Windows are laid over the units on each side, and
//! each window of the destination, an *output*, is then put together by shuffles of two vectors at a time.

use smallvec::SmallVec;

use super::{Block, LANE, Lanes, Move, Op, Pattern, Readable, Target, Value, Window, first_bytes};
use crate::description::Element;
use crate::plan::{FROM, Sides, TO};

/// Bounds the time that this takes, and the registers that the block spills.
const MOST_UNITS: u64 = 1024;
const MOST_WINDOWS: usize = 64;

/// A block for vectors of `width` bytes, or `None` if it would gain nothing or cannot be right.
pub fn write(moves: &[Move], width: u64, lanes: Lanes, target: Target) -> Option<Block> {
    let (size, element, mut units) = cut_into_units(moves, target)?;
    if size >= width || (size == 1 && width > LANE && !target.cpu.has_byte_permutes) {
        return None;
    }
    let shape = Shape { size: size as i64, width, has_masks: target.has_masks() && lanes.count == 1 };
    units.sort_unstable_by_key(|unit| unit[TO]);
    if units.windows(2).any(|pair| pair[0][TO] == pair[1][TO]) {
        return None;
    }
    let outputs = shape.outputs(&units, element, target)?;
    let inputs = shape.inputs(&units)?;
    // Lanes that are not side by side are loaded and stored whole.
    let is_partial = |window: &Window| lanes.count > 1 && window.width < LANE;
    if inputs.len() + outputs.len() >= 2 * moves.len() && element == moves[0].element
        || inputs.iter().chain(&outputs).any(is_partial)
    {
        return None;
    }
    let width = inputs.iter().chain(&outputs).fold(LANE, |widest, window| widest.max(window.width));
    let mut router = Router::new(Block::new(width, lanes), size, element, outputs);
    let mut needs = router.needs(&units, &inputs);
    // Outputs that share no vector are finished one group after another, which needs fewer registers.
    let mut rest = &mut needs[..];
    while !rest.is_empty() {
        let mut highest = 0;
        let ends_group = |pair: &[Need]| {
            highest = pair[0].value.max(highest);
            pair[0].output != pair[1].output && router.lowest_inputs[usize::from(pair[1].output)] > highest
        };
        let group;
        (group, rest) =
            rest.split_at_mut(rest.windows(2).position(ends_group).map_or(rest.len(), |last| last + 1));
        router.route(group);
    }
    Some(router.block)
}

/// The size of a unit, what is done to the outputs as they are stored, and where each unit lies.
fn cut_into_units(moves: &[Move], target: Target) -> Option<(u64, Element, Vec<Sides<i64>>)> {
    let Move { at: first, element, .. } = moves[0];
    let bits = |one: &Move| one.bytes | (one.at[TO] - first[TO]) as u64 | (one.at[FROM] - first[FROM]) as u64;
    let size = 1 << moves.iter().fold(LANE, |all, one| all | bits(one)).trailing_zeros();
    let is_uniform = moves.iter().all(|one| one.element == element);
    let stays_whole = is_uniform && size >= element.size() && target.has_vector_form(element);
    // Otherwise the shuffles themselves swap the bytes.
    let (size, element) = if stays_whole { (size, element) } else { (1, Element::Byte) };
    let count = moves.iter().map(|one| one.bytes).sum::<u64>() / size;
    if !target.cpu.has_shuffles || count > MOST_UNITS {
        return None;
    }
    let mut units = Vec::with_capacity(count as usize);
    for one in moves {
        let flip = match one.element {
            same if same == element => 0,
            Element::Swapped(size) => i64::from(size) - 1,
            _ => return None,
        };
        let offsets = (0..one.bytes as i64).step_by(size as usize);
        units.extend(offsets.map(|offset| [one.at[TO] + offset, one.at[FROM] + (offset ^ flip)]));
    }
    Some((size, element, units))
}

/// What windows may look like.
#[derive(Clone, Copy)]
struct Shape {
    /// Of a unit.
    size: i64,
    width: u64,
    has_masks: bool,
}

impl Shape {
    /// Where a window starts that holds the first of the sorted `places`, which of them it holds, and its
    /// narrowest width. On the grid, a window starts at a multiple of its width.
    fn within_reach(self, places: &[i64], is_on_grid: bool) -> (i64, &[i64], u64) {
        let start = |width: u64| if is_on_grid { places[0] & -(width as i64) } else { places[0] };
        let held = &places
            [..places.iter().take_while(|&&place| place - start(self.width) < self.width as i64).count()];
        let last = held[held.len() - 1] + self.size - 1;
        let width = (if is_on_grid { last ^ held[0] } else { last - held[0] } as u64 + 1).next_power_of_two();
        let width =
            if is_on_grid && width != held.len() as u64 * self.size as u64 { width.max(LANE) } else { width };
        (start(width), held, width)
    }

    /// Whether to lay masked windows on the grid, where a loop can align them. That must not take more of them.
    fn prefers_grid(self, places: &[i64]) -> bool {
        let is_sparse =
            places.windows(2).any(|pair| (self.size + 1..self.width as i64).contains(&(pair[1] - pair[0])));
        let count = |is_on_grid| {
            let next = |&done: &usize| {
                Some(done + self.within_reach(&places[done..], is_on_grid).1.len())
                    .filter(|&done| done < places.len())
            };
            std::iter::successors(Some(0), next).count()
        };
        self.has_masks && places[0] % self.size == 0 && is_sparse && count(true) <= count(false)
    }

    fn masked(self, start: i64, held: &[i64], width: u64) -> Window {
        let mask = held.iter().fold(0, |mask, place| mask | first_bytes(self.size as u64) << (place - start));
        match mask == first_bytes(width) {
            true => Window::whole(start, width),
            false => Window { place: start, width: width.max(LANE), mask: Some(mask) },
        }
    }

    /// Windows that cover the destination, and none of its gaps.
    fn outputs(self, units: &[Sides<i64>], element: Element, target: Target) -> Option<Vec<Window>> {
        let places: Vec<_> = units.iter().map(|unit| unit[TO]).collect();
        // The bytes of a vector that are not stored must take no part in arithmetic, which could trap on them.
        let (mut windows, is_reduced) = (Vec::new(), !target.may_repeat());
        if self.has_masks {
            let (mut rest, is_on_grid) = (&places[..], !is_reduced && self.prefers_grid(&places));
            while !rest.is_empty() {
                let (start, held, width) = self.within_reach(rest, is_on_grid);
                windows.push(self.masked(start, held, if is_reduced { width.max(LANE) } else { width }));
                rest = &rest[held.len()..];
            }
        } else {
            for dense in places.chunk_by(|a, b| b - a == self.size) {
                let (bytes, mut done) = (dense.len() as u64 * self.size as u64, 0);
                while done < bytes {
                    let rounded = (bytes - done).next_power_of_two().min(self.width);
                    let backs_up = target.may_repeat() && rounded <= bytes;
                    let width = if backs_up { rounded } else { self.width.min(1 << (bytes - done).ilog2()) };
                    done = bytes.min(done + width);
                    windows.push(Window::whole(dense[0] + (done - width) as i64, width));
                }
            }
        }
        // Cranelift converts half vectors and whole ones.
        let narrowest = if is_reduced {
            LANE
        } else if target.is_wide || element == Element::Byte {
            1
        } else {
            8
        };
        let is_storable = |window: &Window| window.width >= narrowest;
        (windows.len() <= MOST_WINDOWS && windows.iter().all(is_storable)).then_some(windows)
    }

    /// Windows that cover the source, in order. They may cover gaps that can be read.
    fn inputs(self, units: &[Sides<i64>]) -> Option<Vec<Window>> {
        let mut places: Vec<_> = units.iter().map(|unit| unit[FROM]).collect();
        places.sort_unstable();
        let readable = Readable::new(places.iter().map(|&place| (place, place + self.size)));
        places.dedup();
        let (mut rest, mut windows, is_on_grid) = (&places[..], Vec::new(), self.prefers_grid(&places));
        while !rest.is_empty() {
            let ((place, held, width), (start, end)) =
                (self.within_reach(rest, is_on_grid), readable.around(rest[0]));
            let window = if self.has_masks && (place < start || place + width as i64 > end) {
                self.masked(place, held, width)
            } else {
                let width = width.min(1 << (end - start).ilog2());
                Window::whole(place.min(end - width as i64), width)
            };
            rest = &rest[rest.partition_point(|&place| place < window.place + window.width as i64)..];
            windows.push(window);
        }
        (windows.len() <= 2 * MOST_WINDOWS).then_some(windows)
    }
}

/// One unit of one output, and where that unit is now. Positions count units from the start of a vector.
#[derive(Clone, Copy)]
struct Need {
    output: u8,
    final_position: u8,
    value: u16,
    position: u8,
}

struct Router {
    block: Block,
    size: u64,
    element: Element,
    outputs: Vec<Window>,
    /// The lowest input that each output draws on.
    lowest_inputs: Vec<u16>,
    /// The inputs, which are the first values. Each is taken out as it is loaded.
    unloaded: Vec<Option<Window>>,
    /// By value. It is kept only to be reused, and is blank between calls of `merges`.
    shares: Vec<Share>,
}

/// What a group of outputs needs of one value.
#[derive(Clone, Copy, Default)]
struct Share {
    bytes: u64,
    /// A bit for each output that needs it.
    outputs: u64,
    /// The shuffle that merges it with another value, and whether it is the second source.
    merged: Option<(usize, bool)>,
}

impl Router {
    fn new(block: Block, size: u64, element: Element, outputs: Vec<Window>) -> Self {
        Self {
            block,
            size,
            element,
            outputs,
            lowest_inputs: Vec::new(),
            unloaded: Vec::new(),
            shares: Vec::new(),
        }
    }

    /// Numbers the inputs as the outputs first need them, and lists the needs so that outputs which draw on
    /// the same inputs are neighbours.
    fn needs(&mut self, units: &[Sides<i64>], inputs: &[Window]) -> Vec<Need> {
        let (mut needs, mut values) = (Vec::with_capacity(units.len()), vec![None; inputs.len()]);
        for (output, window) in (0..).zip(&self.outputs) {
            let first = units.partition_point(|unit| unit[TO] < window.place);
            let mut lowest = u16::MAX;
            for unit in units[first..].iter().take_while(|unit| unit[TO] < window.place + window.width as i64)
            {
                let input = inputs.partition_point(|input| input.place + input.width as i64 <= unit[FROM]);
                let value = *values[input].get_or_insert_with(|| {
                    self.unloaded.push(Some(inputs[input]));
                    self.unloaded.len() as u16 - 1
                });
                let [final_position, position] = [unit[TO] - window.place, unit[FROM] - inputs[input].place]
                    .map(|bytes| bytes >> self.size.ilog2());
                needs.push(Need {
                    output,
                    final_position: final_position as u8,
                    value,
                    position: position as u8,
                });
                lowest = lowest.min(value);
            }
            self.lowest_inputs.push(lowest);
        }
        self.block.values = self.unloaded.len();
        needs.sort_by_key(|need| self.lowest_inputs[usize::from(need.output)]);
        needs
    }

    /// Stores a group of outputs. It halves the group, and merges the vectors that each half shares, so that
    /// `n` outputs which all draw on `n` inputs take `n log n` shuffles.
    fn route(&mut self, needs: &mut [Need]) {
        loop {
            let merges = self.merges(needs);
            if merges.is_empty() {
                break;
            }
            merges.into_iter().for_each(|merge| self.push(merge));
        }
        let outputs: SmallVec<[_; MOST_WINDOWS]> =
            needs.chunk_by(|a, b| a.output == b.output).map(<[Need]>::len).collect();
        if outputs.len() == 1 {
            return self.finish(needs);
        }
        let (low, high) = needs.split_at_mut(outputs[..outputs.len() / 2].iter().sum());
        // The two halves mostly merge the same pairs, which are free again once both have.
        let mut merges = self.merges(low);
        merges.extend(self.merges(high));
        merges.sort_by_key(|(_, sources, _)| sources[0]);
        merges.into_iter().for_each(|merge| self.push(merge));
        self.route(low);
        self.route(high);
    }

    /// Shuffles that each put what is needed of two values into one, where that saves shuffles later.
    /// `needs` then refer to the results.
    fn merges(&mut self, needs: &mut [Need]) -> Vec<(Value, [Value; 2], Pattern)> {
        let (mut shares, mut values) = (std::mem::take(&mut self.shares), SmallVec::<[Value; 64]>::new());
        shares.resize(self.block.values, Share::default());
        for need in &*needs {
            let share = &mut shares[usize::from(need.value)];
            if share.bytes == 0 {
                values.push(need.value.into());
            }
            share.bytes += self.size;
            share.outputs |= 1 << need.output;
        }
        let is_one_output = needs[0].output == needs[needs.len() - 1].output;
        let (mut merges, mut rest) = (Vec::new(), &values[..]);
        // The last two values of an output are left to `finish`.
        while let (&[a, b, ..], false) = (rest, is_one_output && values.len() == 2) {
            let pays = is_one_output || (shares[a].outputs & shares[b].outputs).count_ones() >= 2;
            let is_merged = pays && shares[a].bytes + shares[b].bytes <= self.block.width;
            if is_merged {
                (shares[a].merged, shares[b].merged) =
                    (Some((merges.len(), false)), Some((merges.len(), true)));
                merges.push((
                    self.block.values + merges.len(),
                    [a, b],
                    Pattern::new(self.size, self.block.width),
                ));
            }
            rest = &rest[1 + usize::from(is_merged)..];
        }
        // Units go into the result in the destination's order, which makes the shuffles of a transpose zips.
        let mut filled = [0; 64];
        for need in needs.iter_mut().take(if merges.is_empty() { 0 } else { usize::MAX }) {
            let Some((merge, is_second)) = shares[usize::from(need.value)].merged else { continue };
            self.pick(&mut merges[merge].2, filled[merge], need, is_second);
            (need.value, need.position) = (merges[merge].0 as u16, filled[merge]);
            filled[merge] += 1;
        }
        values.into_iter().for_each(|value| shares[value] = Share::default());
        (self.shares, self.block.values) = (shares, self.block.values + merges.len());
        merges
    }

    /// Stores an output that draws on at most two values.
    fn finish(&mut self, needs: &[Need]) {
        let (first, mut pattern) = (needs[0].value, Pattern::new(self.size, self.block.width));
        let second = needs.iter().map(|need| need.value).find(|&value| value != first).unwrap_or(first);
        needs.iter().for_each(|need| self.pick(&mut pattern, need.final_position, need, need.value != first));
        let mut value = first.into();
        if pattern.is_identity() {
            self.load(value);
        } else {
            (value, self.block.values) = (self.block.values, self.block.values + 1);
            self.push((value, [first.into(), second.into()], pattern));
        }
        let to = self.outputs[usize::from(needs[0].output)];
        self.block.push(Op::Store { to, value, element: self.element });
    }

    /// Makes `pattern` put the unit of `need` at `position`.
    fn pick(&self, pattern: &mut Pattern, position: u8, need: &Need, is_second: bool) {
        pattern.indices[usize::from(position)] =
            need.position + if is_second { (self.block.width >> self.size.ilog2()) as u8 } else { 0 };
    }

    fn push(&mut self, (value, sources, pattern): (Value, [Value; 2], Pattern)) {
        sources.into_iter().for_each(|source| self.load(source));
        self.block.push(Op::Shuffle { value, sources, pattern });
    }

    fn load(&mut self, value: Value) {
        if let Some(from) = self.unloaded.get_mut(value).and_then(Option::take) {
            self.block.push(Op::Load { value, from });
        }
    }
}
